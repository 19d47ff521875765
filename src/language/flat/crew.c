/* The calling thread owns the crew. During a wave, each task takes an idle worker under `lock`, and
 * has it and its own batch to itself. Between waves no task runs. */
#include "base/error.h"
#include "base/team.h"
#include "language/flat/step.h"

#include <math.h>
#include <sys/param.h>

#define BATCHES_PER_CORE 4
/* In operations, and the pairs whose columns fit the second-level cache. */
#define BATCH_WORK 4e5
#define BATCH_PAIRS 2048.0
#define FIRST_BATCH_STATES 16
/* Writing an entry, in operations. */
#define ENTRY_WORK 4

/* Bytes of marginals that a worker keeps; or, where few are used twice, lets pile up. */
#define LARGEST_STORE ((size_t)64 << 20)
#define LARGEST_IDLE_STORE ((size_t)256 << 10)

bool crew_start(crew *team, const flat_space *space, step_detail detail, const watch *limits,
                mdpd_error *error) {
    size_t most = BATCHES_PER_CORE * (size_t)team_cores();
    *team =
        (crew){.stop = {limits, pthread_self(), false, error},
               .expected_pairs = space->n_states ? 4.0 * space->n_states * space->n_actions : 1e4,
               .batch_states = FIRST_BATCH_STATES,
               .batches = mem_new_zero(step_batch, most),
               .most_batches = most,
               .lock = PTHREAD_MUTEX_INITIALIZER,
               .workers = mem_new(step_worker, most),
               .idle = mem_new(step_worker *, most)};
    return step_plan_make(&team->plan, space, detail, false, error) &&
           ((team->batches && team->workers && team->idle) || fail_memory(error));
}

void crew_free(crew *team) {
    for (size_t i = 0; i < team->n_workers; i++)
        worker_free(&team->workers[i]);
    for (size_t i = 0; team->batches && i < team->most_batches; i++)
        batch_free(&team->batches[i]);
    mem_free(team->workers);
    mem_free(team->idle);
    mem_free(team->batches);
    step_plan_free(&team->plan);
}

/* NULL when out of memory. */
static step_worker *take_worker(crew *team) {
    pthread_mutex_lock(&team->lock);
    step_worker *worker = team->n_idle ? team->idle[--team->n_idle] : NULL;
    if (!worker) {
        worker = &team->workers[team->n_workers];
        if (worker_start(worker, &team->plan, &team->stop, team->expected_pairs)) {
            team->n_workers++;
        } else {
            worker_free(worker);
            worker = NULL;
        }
    }
    pthread_mutex_unlock(&team->lock);
    return worker;
}

static void return_worker(crew *team, step_worker *worker) {
    pthread_mutex_lock(&team->lock);
    team->idle[team->n_idle++] = worker;
    pthread_mutex_unlock(&team->lock);
}

step_worker *crew_own_worker(crew *team) {
    step_worker *worker = take_worker(team);
    if (worker)
        return_worker(team, worker);
    return worker;
}

void crew_expect(crew *team, double pairs, double entries, double operations) {
    double states =
        fmin(BATCH_PAIRS / fmax(pairs, 1), BATCH_WORK / (operations + ENTRY_WORK * entries + 1));
    team->batch_states = fmin(fmax(states, 1), BATCH_PAIRS);
}

static void evaluate_batch(void *context, size_t index) {
    crew *team = context;
    step_batch *batch = &team->batches[index];
    step_worker *worker = team->stop.is_on ? NULL : take_worker(team);
    if (!worker) {
        batch_clear(batch);
        batch->result = team->stop.is_on ? FLAT_STOPPED : FLAT_NO_MEMORY;
        return;
    }
    batch_evaluate(batch, worker, team->stage);
    return_worker(team, worker);
}

void crew_trim_stores(crew *team) {
    size_t largest = MIN(LARGEST_STORE, mem_budget() / (16 * MAX(team->n_workers, 1)));
    for (step_worker *worker = team->workers; worker < team->workers + team->n_workers; worker++)
        if (worker->store.length >
            (2 * worker->misses > worker->lookups ? LARGEST_IDLE_STORE : largest))
            worker_forget(worker);
}

size_t crew_evaluate(crew *team, state_run states, uint32_t stage) {
    crew_trim_stores(team);
    team->stage = stage;
    if (2 * states.count < 3 * team->batch_states) /* the few left over do not repay a core */
        team->batch_states = MAX(team->batch_states, states.count);
    team->n_batches = MIN(howmany(states.count, team->batch_states), team->most_batches);
    for (size_t i = 0; i < team->n_batches; i++)
        team->batches[i].states = run_part(states, i * team->batch_states, team->batch_states);
    team_run(team->n_batches, evaluate_batch, team);

    double count = 0, pairs = 0, entries = 0, operations = 0;
    for (size_t i = 0; i < team->n_batches; i++) {
        step_batch *batch = &team->batches[i];
        if (batch->result == FLAT_STOPPED && !team->stop.is_on)
            evaluate_batch(team, i); /* a helper handed it back */
        if (batch->result)
            team->n_batches = i + 1;
        count += batch->states.count;
        pairs += batch->n_pairs;
        entries += batch->n_entries;
        operations += batch->operations;
    }
    size_t most = 2 * team->batch_states; /* later states may well have more to them */
    crew_expect(team, pairs / count, entries / count, operations / count);
    team->batch_states = MIN(team->batch_states, most);
    return count;
}

bool crew_goes_on(crew *team, mdpd_error *error) {
    for (const step_batch *batch = team->batches; batch < team->batches + team->n_batches; batch++)
        if (batch->result)
            return report_result(batch->result, team->plan.space, batch->states, team->stage,
                                 team->plan.detail, team->stop.limits, error);
    return !team->stop.is_on && watch_goes_on(team->stop.limits, error);
}
