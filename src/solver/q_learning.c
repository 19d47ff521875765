/* Synchronous Q-learning: an iteration draws one next state for every pair, and moves its Q-value
 * towards that sample by 1 / (1 + (1 - gamma) k). A pair with one next state has no noise to
 * average, and moves all the way.
 *
 * The learner never sees the probabilities, but the proof does. If an exact backup would change no
 * Q-value by more than d, all are within d / (1 - gamma) of the optimal ones, and of those of their
 * greedy policy, whose backup is the same. */
#include "solver/q_learning.h"

#include "base/limits.h"
#include "base/memory.h"
#include "base/random.h"
#include "solver/kernel.h"
#include "solver/parallel.h"

#include <float.h>
#include <math.h>

/* With no tolerance given, each Q-value must also be within this share of its own backup. */
#define SETTLED 1e-9

typedef struct findings {
    backup step;
    double residual, rounding; /* of the exact backup */
    bool unsettled;
} findings;

typedef struct learner {
    const problem *p;
    double *q_values;
    double *values, *learned; /* each state's best before and after a step, then 0 for the sink */
    uint32_t *choice;
    uint64_t stream; /* the seed of this iteration's draws */
    double rate, magnitude;
    findings parts[MOST_SPANS];
    scratch owned;
} learner;

static uint32_t draw_next(const problem *p, uint32_t pair, uint64_t seed) {
    uint64_t stream = stream_open(seed, pair);
    double left = stream_next_unit(&stream);
    uint32_t entry = p->first_entry[pair];
    while (entry + 1 < p->first_entry[pair + 1] && (left -= p->probability[entry]) >= 0)
        entry++;
    return p->next[entry];
}

/* Returns the state's best pair. */
static uint32_t learn_state(const learner *job, uint32_t state) {
    const problem *p = job->p;
    double *q = job->q_values;
    uint32_t best = p->first_pair[state];
    FOR_EACH_PAIR (pair, p, state) {
        double sample = p->reward[pair] + p->gamma * job->values[draw_next(p, pair, job->stream)];
        bool is_sure = p->first_entry[pair + 1] - p->first_entry[pair] == 1;
        q[pair] = is_sure || job->rate == 1 ? sample : q[pair] + job->rate * (sample - q[pair]);
        q[pair] = fabs(q[pair]) < DBL_MIN ? 0 : q[pair]; /* a subnormal would never fade */
        best = q[pair] > q[best] ? pair : best;
    }
    return best;
}

static void learn_states(void *context, span states) {
    learner *job = context;
    backup step = {0};
    for (uint32_t state = states.begin; state < states.end; state++) {
        uint32_t best = is_terminal(job->p, state) ? NONE : learn_state(job, state);
        double value = job->learned[state] =
            best == NONE ? job->values[state] : job->q_values[best];
        step.high = larger(step.high, fabs(value - job->values[state]));
        step.total_change += fabs(value - job->values[state]);
        step.magnitude = larger(step.magnitude, fabs(value));
        step.policy_changes += best != job->choice[state];
        job->choice[state] = best;
    }
    job->parts[states.slot].step = step;
}

static backup learn(learner *job, uint64_t seed, uint64_t iteration) {
    job->stream = stream_open(seed, iteration);
    job->rate = 1 / (1 + (1 - job->p->gamma) * (double)iteration);
    backup all = {0};
    for (uint32_t slot = 0, spans = parallel_states(job->p, learn_states, job); slot < spans;
         slot++) {
        const backup *part = &job->parts[slot].step;
        all.high = larger(all.high, part->high);
        all.total_change += part->total_change;
        all.magnitude = larger(all.magnitude, part->magnitude);
        all.policy_changes += part->policy_changes;
    }
    double *spare = job->values;
    job->values = job->learned;
    job->learned = spare;
    job->magnitude = all.magnitude;
    return all;
}

static void check_states(void *context, span states) {
    learner *job = context;
    const problem *p = job->p;
    findings found = {0};
    for (uint32_t pair = p->first_pair[states.begin]; pair < p->first_pair[states.end]; pair++) {
        double exact = p->reward[pair] + p->gamma * expected(p, pair, job->values);
        double change = fabs(exact - job->q_values[pair]),
               size = fabs(p->reward[pair]) + fabs(exact);
        found.residual = larger(found.residual, change);
        found.rounding = larger(found.rounding, (MODEL_RELATIVE_ERROR + 2 * ROUNDOFF) * size);
        found.unsettled |= change > SETTLED * size + DBL_MIN;
    }
    job->parts[states.slot] = found;
}

static findings check(learner *job) {
    findings all = {0};
    for (uint32_t slot = 0, spans = parallel_states(job->p, check_states, job); slot < spans;
         slot++) {
        all.residual = larger(all.residual, job->parts[slot].residual);
        all.rounding = larger(all.rounding, job->parts[slot].rounding);
        all.unsettled |= job->parts[slot].unsettled;
    }
    all.rounding += expectation_error(job->p) * job->magnitude + job->p->reward_slack +
                    (job->magnitude > 0 ? DBL_MIN : 0);
    return all;
}

/* The bound falls as the root of the samples, too slowly to wait for. */
static bool must_stop(run *r, const problem *p) {
    double affordable = DEFAULT_LEARNING_WORK / (p->n_entries + 1.0);
    double cap = fmin(fmax(affordable, DEFAULT_LEAST_LEARNING), DEFAULT_MOST_LEARNING);
    if (!r->options->max_iterations && (double)r->solution->iterations >= cap) {
        r->solution->status = MDPD_ITERATION_LIMIT;
        return true;
    }
    return run_must_stop(r);
}

static void learn_until_stopped(run *r, learner *job) {
    for (;;) {
        backup step = learn(job, r->options->seed, r->solution->iterations);
        findings found = check(job);
        double bound = (found.residual + found.rounding) / (1 - job->p->gamma) * (1 + 8 * ROUNDOFF);
        double target = run_target(r, step.magnitude);
        run_record(r, &step, job->values, NULL, bound, target);
        bool near_enough = bound <= target || found.residual <= found.rounding / 8;
        if ((near_enough && !(found.unsettled && run_settles_each_state(r))) ||
            must_stop(r, job->p)) {
            run_take_values(r, job->values, NULL);
            run_conclude(r, bound, target);
            return;
        }
    }
}

static bool open_learner(learner *job, const run *r) {
    const problem *p = job->p;
    const double *initial = r->options->initial_values;
    job->q_values = scratch_zero(&job->owned, double, p->n_pairs);
    job->values = scratch_zero(&job->owned, double, (size_t)p->n_states + 1);
    job->learned = scratch_zero(&job->owned, double, (size_t)p->n_states + 1);
    job->choice = scratch_new(&job->owned, uint32_t, p->n_states);
    for (uint32_t state = 0; !job->owned.failed && state < p->n_states; state++) {
        job->choice[state] = NONE;
        job->values[state] = is_terminal(p, state) ? worth_of(p, state)
                             : initial             ? r->sign * initial[state]
                                                   : 0;
    }
    return !job->owned.failed;
}

bool solve_by_q_learning(run *r, const problem *p) {
    learner job = {.p = p};
    bool opened = open_learner(&job, r);
    if (opened) {
        learn_until_stopped(r, &job);
        run_take_policy(r, job.choice, r->solution->policy);
        run_take_q_values(r, p, job.values, NULL); /* for the optimal actions */
        for (uint32_t pair = 0; r->solution->q_values && pair < p->n_pairs; pair++)
            r->solution->q_values[pair] = r->sign * job.q_values[pair] + 0.0;
    }
    scratch_free(&job.owned);
    return opened || fail_memory(r->error);
}
