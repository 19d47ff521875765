#include "solver/run.h"

#include "base/clock.h"
#include "base/limits.h"
#include "base/memory.h"
#include "solver/kernel.h"
#include "solver/parallel.h"

#include <float.h>
#include <math.h>

/* The default tolerance is the smaller of these two. */
#define DEFAULT_ABSOLUTE_TOLERANCE 1e-6
#define DEFAULT_RELATIVE_TOLERANCE 1e-9

bool run_open(run *r, const mdpd_model *model, const mdpd_options *options, mdpd_error *error) {
    *r = (run){.model = model,
               .options = options,
               .error = error,
               .sign = options->minimize ? -1 : 1,
               .deadline = clock_seconds() + options->time_limit,
               .history_stride = 1};
    mdpd_solution *s = r->solution = mem_new_zero(mdpd_solution, 1);
    bool with_q = options->q_values || options->optimal_actions;
    size_t step_bytes = sizeof(mdpd_step) + options->n_track * sizeof(double);
    if (!s || !(r->tracked_at = mem_new(uint32_t, options->n_track)) ||
        !(s->values = mem_new(double, model->n_states)) ||
        !(s->policy = mem_new(uint32_t, model->n_states)) ||
        !(s->history = mem_alloc(LIMIT_HISTORY, step_bytes)) ||
        (with_q && !(s->q_values = mem_new(double, model->n_pairs))) ||
        (options->optimal_actions && !(s->optimal_actions = mem_new(bool, model->n_pairs))))
        return fail_memory(error);
    s->criterion = options->criterion;
    for (uint32_t i = 0; i < options->n_track; i++)
        r->tracked_at[i] = options->track[i];
    return true;
}

mdpd_solution *run_close(run *r, bool succeeded) {
    mem_free(r->tracked_at);
    if (!succeeded) {
        mdpd_solution_free(r->solution);
        return NULL;
    }
    if (!r->options->q_values) {
        mem_free(r->solution->q_values);
        r->solution->q_values = NULL;
    }
    return r->solution;
}

void mdpd_solution_free(mdpd_solution *solution) {
    if (!solution)
        return;
    mem_free(solution->values);
    mem_free(solution->policy);
    mem_free(solution->history);
    mem_free(solution->q_values);
    mem_free(solution->optimal_actions);
    mem_free(solution->gain);
    mem_free(solution->policy_by_stage);
    mem_free(solution->values_by_stage);
    mem_free(solution);
}

bool run_interrupted(run *r) {
    const mdpd_monitor *monitor = &r->options->monitor;
    if (r->interrupted)
        return true;
    bool cancelled = monitor->cancelled && monitor->cancelled(monitor->context);
    r->interrupted = cancelled || clock_seconds() > r->deadline;
    if (r->interrupted)
        r->solution->status = cancelled ? MDPD_CANCELLED : MDPD_TIME_LIMIT;
    return r->interrupted;
}

bool run_must_stop(run *r) {
    uint64_t cap = r->options->max_iterations;
    if (!r->interrupted && cap && r->solution->iterations >= cap) {
        r->solution->status = MDPD_ITERATION_LIMIT;
        return true;
    }
    return run_interrupted(r);
}

/* The tracked values are stored after the steps, in the same block. */
static double *tracked_of_slot(const run *r, size_t slot) {
    return (double *)(r->solution->history + LIMIT_HISTORY) + slot * r->options->n_track;
}

static void drop_every_other_step(run *r) {
    mdpd_solution *s = r->solution;
    s->history_length = (s->history_length + 1) / 2;
    for (size_t slot = 1; slot < s->history_length; slot++) {
        s->history[slot] = s->history[2 * slot];
        s->history[slot].tracked = memcpy(tracked_of_slot(r, slot), tracked_of_slot(r, 2 * slot),
                                          r->options->n_track * sizeof(double));
    }
    r->history_stride *= 2;
}

/* The history holds every stride-th iteration from the first, and then the latest. */
static size_t next_history_slot(run *r) {
    mdpd_solution *s = r->solution;
    if (s->history_length && (s->iterations - 1) % r->history_stride)
        s->history_length--;
    if (s->history_length == LIMIT_HISTORY)
        drop_every_other_step(r);
    return s->history_length++;
}

/* Adding 0 turns the -0 of a negated zero into 0. */
static double caller_value(const run *r, const double *values, const double *base, uint32_t at) {
    return r->sign * (base ? base[at] + values[at] : values[at]) + 0.0;
}

void run_record(run *r, const backup *step, const double *values, const double *base, double bound,
                double target) {
    const mdpd_options *options = r->options;
    size_t slot = next_history_slot(r);
    double *tracked = tracked_of_slot(r, slot);
    for (uint32_t i = 0; i < options->n_track; i++)
        tracked[i] = r->tracked_at[i] == NONE ? r->solution->values[options->track[i]]
                                              : caller_value(r, values, base, r->tracked_at[i]);
    r->solution->history[slot] = (mdpd_step){.iteration = ++r->solution->iterations,
                                             .residual = residual_of(step) + 0.0,
                                             .total_change = step->total_change,
                                             .error_bound = bound,
                                             .policy_changes = step->policy_changes,
                                             .n_tracked = options->n_track,
                                             .tracked = tracked};
    if (options->monitor.progress)
        options->monitor.progress(options->monitor.context, &r->solution->history[slot], target);
}

double run_target(const run *r, double magnitude) {
    if (r->options->tolerance >= 0)
        return r->options->tolerance;
    return smaller(DEFAULT_ABSOLUTE_TOLERANCE, DEFAULT_RELATIVE_TOLERANCE * magnitude);
}

bool run_settles_each_state(const run *r) {
    return r->options->tolerance <= 0;
}

/* Without a discount, a search can come to rest far from the answer with nothing but rounding left
 * to see. For an answer near zero, the rewards give the scale. */
static double loosest_floor(const run *r) {
    if (r->options->criterion == MDPD_DISCOUNTED || r->options->criterion == MDPD_FINITE_HORIZON)
        return DBL_MAX;
    const double *promised = r->solution->gain ? r->solution->gain : r->solution->values;
    double reward = larger(r->model->reward_max, -r->model->reward_min);
    double scale = reward > 0 ? smaller(1, 1e3 * reward) : 1;
    for (uint32_t state = 0; state < r->model->n_states; state++)
        scale = isinf(promised[state]) ? scale : larger(scale, fabs(promised[state]));
    return LOOSEST_FLOOR * scale;
}

void run_conclude(run *r, double bound, double target) {
    mdpd_solution *s = r->solution;
    s->error_bound = bound;
    s->tolerance = target;
    if (s->history_length)
        s->history[s->history_length - 1].error_bound = bound;
    if (s->status != MDPD_OPTIMAL || bound <= target)
        return;
    if (r->options->tolerance > 0 || r->fell_short || !(bound <= loosest_floor(r)))
        s->status = MDPD_PRECISION_LIMIT;
    else if (r->options->tolerance < 0)
        s->tolerance = bound;
}

typedef struct copying {
    const run *r;
    const double *values, *base;
    const uint32_t *pairs;
    uint32_t *policy;
} copying;

static void copy_values(void *context, span states) {
    const copying *job = context;
    for (uint32_t state = states.begin; state < states.end; state++)
        job->r->solution->values[state] = caller_value(job->r, job->values, job->base, state);
}

void run_take_values(run *r, const double *values, const double *base) {
    copying job = {.r = r, .values = values, .base = base};
    parallel_range(r->model->n_states, r->model->n_states, copy_values, &job);
}

static void copy_policy(void *context, span states) {
    const copying *job = context;
    const uint32_t *action = job->r->model->action, *pairs = job->pairs;
    for (uint32_t state = states.begin; state < states.end; state++)
        job->policy[state] = pairs[state] == NONE ? MDPD_NO_ACTION : action[pairs[state]];
}

void run_take_policy(const run *r, const uint32_t *pairs, uint32_t *policy) {
    copying job = {.r = r, .pairs = pairs};
    job.policy = policy;
    parallel_range(r->model->n_states, r->model->n_states, copy_policy, &job);
}

/* Each Q-value may be off by the bound, and by the rounding of a number of its size. */
static void mark_optimal_actions(const run *r, const problem *p, uint32_t state) {
    const mdpd_solution *s = r->solution;
    double best = -INFINITY;
    FOR_EACH_PAIR (pair, p, state)
        best = larger(best, s->q_values[pair]);
    double doubt = isinf(best) ? 0 : 2 * s->error_bound + 8 * ROUNDOFF * fabs(best);
    FOR_EACH_PAIR (pair, p, state)
        s->optimal_actions[pair] = s->q_values[pair] >= best - doubt;
}

void run_take_q_values(run *r, const problem *p, const double *values, const double *base) {
    double *q_values = r->solution->q_values;
    if (!q_values)
        return;
    q_values_of(p, values, q_values);
    for (uint32_t state = 0; state < p->n_states; state++) {
        FOR_EACH_PAIR (pair, p, state)
            if (isnan(q_values[pair])) /* it risks an endless loss for an endless gain */
                q_values[pair] = -INFINITY;
        if (r->solution->optimal_actions)
            mark_optimal_actions(r, p, state);
        FOR_EACH_PAIR (pair, p, state)
            q_values[pair] = r->sign * (q_values[pair] + (base ? base[state] : 0)) + 0.0;
    }
}
