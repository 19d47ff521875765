/* Synchronous Q-learning: an iteration draws one next state for every pair, and moves its Q-value
 * towards that sample by 1 / (1 + (1 - gamma) k). A pair with one next state has no noise to
 * average, and moves all the way.
 *
 * The learner never sees the probabilities, but the proof does. If an exact backup would change no
 * Q-value by more than d, all are within d / (1 - gamma) of the optimal ones, and of those of their
 * greedy policy, whose backup is the same. */
#include "base/limits.h"
#include "base/random.h"
#include "solver/kernel.h"
#include "solver/solver.h"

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
    findings parts[MOST_RANGES];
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

static void learn_states(void *context, range states) {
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
    for (uint32_t slot = 0, ranges = parallel_states(job->p, learn_states, job); slot < ranges;
         slot++)
        all = backup_join(all, job->parts[slot].step);
    double *spare = job->values;
    job->values = job->learned;
    job->learned = spare;
    job->magnitude = all.magnitude;
    return all;
}

static void check_states(void *context, range states) {
    learner *job = context;
    const problem *p = job->p;
    findings found = {0};
    for (uint32_t pair = p->first_pair[states.begin]; pair < p->first_pair[states.end]; pair++) {
        double exact = q_value_of(p, pair, job->values);
        double change = fabs(exact - job->q_values[pair]),
               size = fabs(p->reward[pair]) + fabs(exact);
        found.residual = larger(found.residual, change);
        found.rounding = larger(found.rounding, (data_error(p) + 2 * ROUNDOFF) * size);
        found.unsettled |= change > SETTLED * size + DBL_MIN;
    }
    job->parts[states.slot] = found;
}

static findings check(learner *job) {
    findings all = {0};
    for (uint32_t slot = 0, ranges = parallel_states(job->p, check_states, job); slot < ranges;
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
static bool must_stop(control *c, const problem *p) {
    double affordable = DEFAULT_LEARNING_WORK / (p->n_entries + 1.0);
    double cap = fmin(fmax(affordable, DEFAULT_LEAST_LEARNING), DEFAULT_MOST_LEARNING);
    if (!c->max_iterations && (double)c->iterations >= cap) {
        c->status = MDPD_ITERATION_LIMIT;
        return true;
    }
    return control_must_stop(c);
}

static void learn_until_stopped(control *c, learner *job, uint64_t seed, result *out) {
    for (;;) {
        backup step = learn(job, seed, c->iterations);
        findings found = check(job);
        out->bound = rounded_up((found.residual + found.rounding) / (1 - job->p->gamma));
        out->target = control_target(c, step.magnitude);
        control_record(c, &step, job->values, NULL, out->bound, out->target);
        bool near_enough = out->bound <= out->target || found.residual <= found.rounding / 8;
        if ((near_enough && !(found.unsettled && settles_each_state(c))) || must_stop(c, job->p))
            return;
    }
}

bool solve_by_q_learning(control *c, const problem *p, settings how, result *out) {
    learner job = {.p = p, .choice = out->choice};
    job.q_values = scratch_zero(&job.owned, double, p->n_pairs);
    job.values = scratch_zero(&job.owned, double, (size_t)p->n_states + 1);
    job.learned = scratch_zero(&job.owned, double, (size_t)p->n_states + 1);
    bool opened = !job.owned.failed;
    for (uint32_t state = 0; opened && state < p->n_states; state++) {
        job.choice[state] = NONE;
        job.values[state] = is_terminal(p, state) ? worth_of(p, state)
                            : how.initial         ? how.initial[state]
                                                  : 0;
    }
    if (opened) {
        learn_until_stopped(c, &job, how.seed, out);
        memcpy(out->values, job.values, p->n_states * sizeof *out->values);
    }
    if (opened && out->q_values)
        memcpy(out->q_values, job.q_values, p->n_pairs * sizeof *out->q_values);
    scratch_free(&job.owned);
    return opened;
}
