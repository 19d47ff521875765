/* Whether one action is proven better than another at a point of a sweep. The solve's own bound
 * mostly tells. Where it hides a gap that is plain at the state's own scale, the point gets an
 * interval for each state. */
#include "analysis/sweep.h"
#include "base/limits.h"
#include "base/memory.h"
#include "model/clock.h"
#include "model/column.h"
#include "solve/options.h"
#include "solve/rows.h"
#include "solver/certify/enclosure.h"
#include "solver/kernel.h"
#include "solver/tuning.h"

#include <float.h>

static double q_value_at(const sweeper *job, const point *at, uint32_t state, uint32_t action) {
    uint32_t pair = model_find_pair(job->model, state, action);
    if (at->solution->q_values)
        return at->solution->q_values[pair];
    problem rows = problem_of(job->model, at->gamma);
    return q_value_of(&rows, pair, at->solution->values);
}

action_gap gap_at(const sweeper *job, const point *at, uint32_t state, uint32_t action,
                  uint32_t other) {
    /* A stopped solve may even hold the actions of a later stage. */
    if (!isfinite(at->solution->error_bound))
        return (action_gap){0, INFINITY, 0};
    double own = q_value_at(job, at, state, action), rival = q_value_at(job, at, state, other);
    double scale = isfinite(own) && isfinite(rival) ? fabs(own) + fabs(rival) : 0;
    return (action_gap){job->options.minimize ? rival - own : own - rival,
                        4 * (at->solution->error_bound + DBL_EPSILON * scale), scale};
}

bool judges_at_own_scale(const sweeper *job) {
    const mdpd_model *model = job->model;
    return job->options.tolerance <= 0 && model->next && !model->stages && !has_clock(model) &&
           !is_general(model, &job->options);
}

static bool are_finite(const double *values, uint32_t count) {
    bool all_are = true;
    for (uint32_t i = 0; values && i < count; i++)
        all_are &= fabs(values[i]) <= LARGEST_VALUE;
    return all_are;
}

/* Leaves the intervals of stage 1, or NULL if the sweep is stopped. */
static bool enclose_stages(sweeper *job, enclosing of, point *at) {
    interval *before = mem_new(interval, job->model->n_states + (size_t)1);
    if (!before)
        return false;
    enclose_within(of, job->options.final_values, 0, at->around);
    for (uint32_t left = job->options.horizon; at->around && left > 1; left--) {
        interval *after = at->around;
        enclose_backup(of, after, before);
        at->around = before;
        before = after;
        if (!sweep_goes_on(job))
            mem_free(take(at->around));
    }
    mem_free(before);
    return true;
}

/* False when out of memory. */
static bool enclose(sweeper *job, enclosing of, point *at) {
    const mdpd_solution *solution = at->solution;
    uint32_t n = job->model->n_states;
    bool has_horizon = horizon_of(&job->options);
    at->was_enclosed = true;
    if (!are_finite(solution->values, n) || !sweep_goes_on(job) ||
        (has_horizon && !are_finite(job->options.final_values, n)))
        return true;
    if (!(at->around = mem_new(interval, n + (size_t)1)))
        return false;
    if (has_horizon)
        return enclose_stages(job, of, at);
    enclose_within(of, solution->values, solution->error_bound, at->around);
    return enclosure_scale(of, solution->values, at->around);
}

/* Each sweep leaves about gamma of a width, so a narrowing that cannot be paid for is not begun. */
static bool narrow_further(sweeper *job, enclosing of, point *at, double width, double gap) {
    double work = job->model->n_entries + (double)job->model->n_pairs;
    double sweeps = at->gamma < 1 ? larger(log(gap / width) / log(at->gamma), 1) : 1;
    if (horizon_of(&job->options) || sweeps * work > job->narrowing_left || !sweep_goes_on(job))
        return false;
    job->narrowing_left -= work;
    return enclosure_narrow(of, at->around);
}

static bool beats_at_own_scale(sweeper *job, point *at, uint32_t better, uint32_t worse,
                               double gap) {
    problem rows = problem_of(job->model, at->gamma);
    enclosing of = {&rows, job->options.minimize ? -1 : 1};
    if (!at->was_enclosed && !enclose(job, of, at))
        job->out_of_memory = true;
    while (at->around && !job->out_of_memory) {
        interval own = enclose_q_value(of, better, at->around);
        interval rival = enclose_q_value(of, worse, at->around);
        if (own.low > rival.high)
            return true;
        double width = (own.high - own.low) + (rival.high - rival.low);
        if (width < gap / 4 || !narrow_further(job, of, at, width, gap))
            break;
    }
    return false;
}

bool beats(sweeper *job, point *at, uint32_t state, uint32_t action, uint32_t other) {
    action_gap ahead = gap_at(job, at, state, action, other);
    return ahead.size > ahead.doubt ||
           (ahead.size > STATE_ACCURACY * ahead.scale + DBL_MIN && judges_at_own_scale(job) &&
            beats_at_own_scale(job, at, model_find_pair(job->model, state, action),
                               model_find_pair(job->model, state, other), ahead.size));
}
