/* The search is a pipeline of waves, each a run of states that have their numbers. While all cores
 * expand one wave into keys, one of them numbers the keys of the wave before, in order. That thread
 * alone touches the table's slots and its count, and it adds keys only past those being read.
 * Nothing that is shared moves or grows except between waves. */
#include "base/error.h"
#include "base/parallel.h"
#include "base/team.h"
#include "language/explore/step.h"
#include "model/column.h"

#include <math.h>
#include <sys/param.h>

#define BATCHES_A_CORE 4
#define MOST_BATCHES 64
/* A batch aims for between these outcomes: enough to be worth handing over, and few enough for a
 * wave to stay in the cache. */
#define LEAST_OUTCOMES 256
#define USUAL_OUTCOMES 4096
/* Slots are fetched this many outcomes before they are needed. */
#define LOOK_AHEAD 16

/* The chunks of a turn that are not expansions. They come first, as the first is the longest. */
enum {
    CHUNK_NUMBERING,
    CHUNK_COPYING,
    FIRST_EXPANSION
};

/* Apart, so that threads do not write to one cache line. */
typedef struct spaced_batch {
    batch rows;
    char gap[64];
} spaced_batch;

typedef struct wave {
    spaced_batch batches[MOST_BATCHES];
    uint32_t n_batches, n_states;
    size_t n_rows, n_outcomes;
} wave;

typedef struct search {
    const explore_plan *plan;
    model_draft *draft;
    key_table *states;
    const uint64_t *keys; /* of `states`, for the expansions */
    mdpd_error *error;
    size_t state_room, row_room, outcome_room;
    uint32_t n_expanded, most_batches;
    stepper *workers[MOST_BATCHES];
    wave waves[2], *expanding, *numbering;
} search;

/* ---- One turn. */

static void number_outcomes(search *job) {
    key_table states = *job->states;
    uint32_t *next = job->draft->next + job->draft->n_outcomes;
    for (uint32_t i = 0; i < job->numbering->n_batches; i++) {
        const batch *rows = &job->numbering->batches[i].rows;
        const uint32_t *hashes = rows->hashes, count = rows->n_outcomes;
        for (uint32_t at = 0; at < count; at++) {
            if (at + LOOK_AHEAD < count)
                __builtin_prefetch(key_table_home(&states, hashes[at + LOOK_AHEAD]), 1);
            *next++ = key_table_add(&states, rows->keys + (size_t)at * states.words, hashes[at]);
        }
    }
    job->states->count = states.count;
}

static void copy_rows(search *job) {
    model_draft *draft = job->draft;
    size_t row = draft->n_rows, outcome = draft->n_outcomes;
    for (uint32_t i = 0; i < job->numbering->n_batches; i++) {
        const batch *rows = &job->numbering->batches[i].rows;
        if (!rows->n_rows)
            continue;
        memcpy(draft->state + row, rows->state, rows->n_rows * sizeof(uint32_t));
        memcpy(draft->action + row, rows->name, rows->n_rows * sizeof(uint32_t));
        memcpy(draft->probability + outcome, rows->probability, rows->n_outcomes * sizeof(double));
        if (draft->reward)
            memcpy(draft->reward + outcome, rows->reward, rows->n_outcomes * sizeof(double));
        else if (draft->row_reward)
            memcpy(draft->row_reward + row, rows->row_reward, rows->n_rows * sizeof(double));
        for (uint32_t at = 0; at < rows->n_rows; at++)
            draft->first[++row] = outcome + rows->row_end[at];
        outcome += rows->n_outcomes;
    }
}

static void run_chunk(void *context, size_t chunk) {
    search *job = context;
    if (chunk == CHUNK_NUMBERING)
        number_outcomes(job);
    else if (chunk == CHUNK_COPYING)
        copy_rows(job);
    else
        expand_batch(job->workers[chunk - FIRST_EXPANSION], job->keys, job->draft->terminal,
                     &job->expanding->batches[chunk - FIRST_EXPANSION].rows);
}

/* ---- Between turns. */

/* Where few states wait, it leaves some for the next turn, so that both stages have work. */
static bool cut_wave(search *job) {
    const wave *last = job->numbering;
    double fan_out =
        last->n_states ? 1 + (double)last->n_outcomes / last->n_states : USUAL_OUTCOMES;
    uint32_t least = (uint32_t)ceil(LEAST_OUTCOMES / fan_out);
    uint32_t usual = (uint32_t)ceil(USUAL_OUTCOMES / fan_out);
    if (!last->n_states && job->n_expanded)
        least = usual = LEAST_OUTCOMES;
    uint32_t waiting = job->states->count - job->n_expanded;
    uint32_t count = MIN(MIN(waiting, usual * job->most_batches),
                         MAX(2 * least, (waiting + last->n_states) / 2));
    wave *next = job->expanding;
    next->n_batches = MIN((count + least - 1) / least, job->most_batches);
    for (uint32_t i = 0; i < next->n_batches; i++) {
        next->batches[i].rows.begin = job->n_expanded + (uint64_t)count * i / next->n_batches;
        next->batches[i].rows.end = job->n_expanded + (uint64_t)count * (i + 1) / next->n_batches;
        if (!job->workers[i] && !(job->workers[i] = stepper_new(job->plan)))
            return false;
    }
    return true;
}

static size_t with_slack(size_t needed) {
    return needed + needed / 2 + MODEL_ENTRY_PADDING;
}

static bool make_room(search *job) {
    model_draft *draft = job->draft;
    bool by_outcome = pays_by_outcome(job->plan);
    size_t rows = draft->n_rows + job->numbering->n_rows + 1;
    size_t outcomes = draft->n_outcomes + job->numbering->n_outcomes + 1;
    if (job->states->count > job->state_room &&
        !resize_column(draft->terminal, job->state_room = with_slack(job->states->count)))
        return false;
    if (rows > job->row_room &&
        !(resize_column(draft->first, job->row_room = with_slack(rows)) &&
          resize_column(draft->state, job->row_room) &&
          resize_column(draft->action, job->row_room) &&
          (!pays_by_row(job->plan) || resize_column(draft->row_reward, job->row_room))))
        return false;
    draft->first[0] = 0;
    if (outcomes > job->outcome_room &&
        !(resize_column(draft->next, job->outcome_room = with_slack(outcomes)) &&
          resize_column(draft->probability, job->outcome_room) &&
          (!by_outcome || resize_column(draft->reward, job->outcome_room))))
        return false;
    return key_table_reserve(job->states, job->numbering->n_outcomes);
}

/* Drops the batches after one that stopped early. So the fault reported is that of the first state.
 */
static bool close_wave(search *job) {
    wave *done = job->expanding;
    done->n_rows = done->n_outcomes = done->n_states = 0;
    for (uint32_t i = 0; i < done->n_batches; i++) {
        const batch *rows = &done->batches[i].rows;
        if (rows->begin != job->n_expanded) {
            done->n_batches = i;
            break;
        }
        if (rows->has_failed) {
            *job->error = rows->error;
            return false;
        }
        job->n_expanded = rows->end;
        done->n_states += rows->end - rows->begin;
        done->n_rows += rows->n_rows;
        done->n_outcomes += rows->n_outcomes;
    }
    job->expanding = job->numbering;
    job->numbering = done;
    return (job->states->count <= LIMIT_STATES &&
            job->draft->n_outcomes + done->n_outcomes <= LIMIT_TRANSITIONS) ||
           fail(job->error, MDPD_TOO_LARGE,
                "the model reaches more than the limit of %u states or %u transitions",
                LIMIT_STATES, LIMIT_TRANSITIONS);
}

static bool take_turn(search *job) {
    if (!cut_wave(job) || !make_room(job))
        return fail_memory(job->error);
    job->keys = job->states->keys;
    size_t chunks = FIRST_EXPANSION + job->expanding->n_batches;
    if (job->expanding->n_batches > 1)
        team_run(chunks, run_chunk, job);
    else
        for (size_t chunk = 0; chunk < chunks; chunk++)
            run_chunk(job, chunk);
    job->draft->n_rows += job->numbering->n_rows;
    job->draft->n_outcomes += job->numbering->n_outcomes;
    return close_wave(job);
}

static void search_free(search *job) {
    for (uint32_t i = 0; i < MOST_BATCHES; i++) {
        stepper_free(job->workers[i]);
        batch_release(&job->waves[0].batches[i].rows);
        batch_release(&job->waves[1].batches[i].rows);
    }
    mem_free(job);
}

/* The room to grow counts against the budget, and the solver can use it. Rewards that are all 0 are
 * taken before any pages are freed: new ones take no memory so long as they are only read. */
static bool fit_arrays(const explore_plan *plan, model_draft *draft, exploration *found) {
    if (!pays_by_outcome(plan) && !pays_by_row(plan) &&
        !(draft->row_reward = mem_new_zero(double, draft->n_rows + (size_t)1)))
        return false;
    return (!pays_by_row(plan) || resize_column(draft->row_reward, draft->n_rows + 1)) &&
           key_table_fit(&found->states);
}

bool explore(const explore_plan *plan, const watch *limits, model_draft *draft, exploration *found,
             mdpd_error *error) {
    *found = (exploration){plan, {.words = plan->key_words}, 0};
    search *job = mem_new_zero(search, 1);
    if (!job)
        return fail_memory(error);
    job->plan = plan;
    job->draft = draft;
    job->states = &found->states;
    job->error = error;
    job->most_batches = MIN(BATCHES_A_CORE * team_cores(), MOST_BATCHES);
    job->expanding = &job->waves[0];
    job->numbering = &job->waves[1];
    bool ok = ((job->workers[0] = stepper_new(plan)) || fail_memory(error)) &&
              add_initial_states(plan, stepper_reader(job->workers[0]), limits, job->states, error);
    found->n_initial = found->states.count;
    while (ok && (job->n_expanded < found->states.count || job->numbering->n_batches))
        ok = take_turn(job) && watch_goes_on(limits, error);
    search_free(job);
    ok = ok && (fit_arrays(plan, draft, found) || fail_memory(error));
    draft->n_states = found->states.count;
    draft->unique_rows = true;
    return ok;
}

/* ---- Afterwards. */

typedef struct marking {
    const exploration *found;
    expr_id condition;
    const bool *among;
    bool *marks;
    uint32_t failed[MOST_RANGES]; /* the first state of each range that could not be marked */
} marking;

/* Returns where it stopped. */
static uint32_t mark_states(const marking *job, uint32_t state, uint32_t end, mdpd_error *error) {
    const probe_set *probes = &job->found->plan->probes;
    prober reader = {.set = *probes, .memos = mem_new_zero(probe_memo, probes->n_memos)};
    bool ok = reader.memos || fail_memory(error);
    for (; ok && state < end; state += ok) {
        prober_look_at(&reader, key_table_at(&job->found->states, state));
        double holds = !job->among || job->among[state] ? probe_value(&reader, job->condition) : 0;
        job->marks[state] = holds != 0;
        ok = !isnan(holds) || prober_explain(&reader, job->condition, error);
    }
    mem_free(reader.memos);
    return state;
}

static void mark_range(void *context, range part) {
    marking *job = context;
    uint32_t reached = mark_states(job, part.begin, part.end, &(mdpd_error){0});
    job->failed[part.slot] = reached < part.end ? reached : KEY_MISSING;
}

bool *explore_mark(const exploration *found, expr_id condition, const bool *among,
                   mdpd_error *error) {
    uint32_t count = found->states.count;
    marking job = {found, condition, among, mem_new(bool, count), {0}};
    bool ok = job.marks || fail_memory(error);
    uint32_t ranges = ok ? parallel_range(count, count, mark_range, &job) : 0;
    for (uint32_t i = 0; ok && i < ranges; i++) /* again, for the message */
        ok =
            job.failed[i] == KEY_MISSING || mark_states(&job, job.failed[i], count, error) == count;
    if (!ok)
        mem_free(take(job.marks));
    return job.marks;
}

bool explore_name(exploration *found, model_draft *draft, mdpd_error *error) {
    return (name_states(found->plan, &found->states, draft) && name_actions(found->plan, draft)) ||
           fail_memory(error);
}

void exploration_free(exploration *found) {
    key_table_free(&found->states);
}
