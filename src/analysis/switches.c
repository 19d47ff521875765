/* Going up through the gammas, each state holds on to its action until the bound proves another
 * better. That is a switch only if the bound has proven the reverse at an earlier gamma, so ties
 * and their breaking are never reported. Bisection then narrows it. */
#include "analysis/sweep.h"
#include "base/limits.h"
#include "base/memory.h"

#include <float.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

typedef struct tracker {
    sweeper *job;
    uint32_t *held;   /* one a state: its action */
    uint32_t *since;  /* one a state: the point from which it has been held */
    uint32_t *moving; /* the states that switch between the two points at hand */
    uint32_t n_moving;
    uint32_t refinements_left;
} tracker;

/* How much better `action` is than `other`, and how much of that may be error. */
typedef struct lead {
    double size, doubt;
} lead;

static double q_value_at(const sweeper *job, const point *at, uint32_t state, uint32_t action) {
    uint32_t pair = model_find_pair(job->model, state, action);
    return at->solution->q_values ? at->solution->q_values[pair]
                                  : q_value_from(job->model, pair, at->gamma, at->solution->values);
}

static lead lead_at(const sweeper *job, const point *at, uint32_t state, uint32_t action,
                    uint32_t other) {
    double own = q_value_at(job, at, state, action), rival = q_value_at(job, at, state, other);
    double size = isfinite(own) && isfinite(rival) ? fabs(own) + fabs(rival) : 0;
    return (lead){job->options.minimize ? rival - own : own - rival,
                  4 * (at->solution->error_bound + DBL_EPSILON * size)};
}

static bool beats(const sweeper *job, const point *at, uint32_t state, uint32_t action,
                  uint32_t other) {
    lead ahead = lead_at(job, at, state, action, other);
    return ahead.size > ahead.doubt;
}

static bool is_beaten(const tracker *track, const point *at, uint32_t state) {
    uint32_t best = at->solution->policy[state];
    return best != track->held[state] && beats(track->job, at, state, best, track->held[state]);
}

static bool once_led(const tracker *track, uint32_t state, uint32_t upper) {
    const point *points = track->job->points;
    uint32_t best = points[upper].solution->policy[state];
    for (uint32_t i = upper; i-- > track->since[state];)
        if (beats(track->job, &points[i], state, track->held[state], best))
            return true;
    return false;
}

static void find_moving_states(tracker *track, uint32_t upper) {
    const point *at = &track->job->points[upper];
    track->n_moving = 0;
    for (uint32_t state = 0; state < track->job->model->n_states; state++) {
        if (!is_beaten(track, at, state))
            continue;
        if (once_led(track, state, upper))
            track->moving[track->n_moving++] = state;
        else
            track->held[state] = at->solution->policy[state];
        track->since[state] = upper;
    }
}

/* About how many separate switches there are, up to 64, by where each lead would reach 0 on a
 * straight line. Many states may switch at one gamma. */
static uint32_t estimate_switches(const tracker *track, const point *low, const point *high) {
    uint64_t cells = 0;
    for (uint32_t i = 0; i < track->n_moving && ~cells; i++) {
        uint32_t state = track->moving[i], from = track->held[state];
        uint32_t to = high->solution->policy[state];
        double before = lead_at(track->job, low, state, from, to).size;
        double after = lead_at(track->job, high, state, to, from).size;
        cells |= (uint64_t)1 << (unsigned)fmin(fmax(64 * before / (before + after), 0), 63);
    }
    return __builtin_popcountll(cells);
}

static bool is_affordable(const tracker *track, const point *low, const point *high) {
    double halvings = ceil(log2((high->gamma - low->gamma) / track->job->gammas->resolution));
    return halvings <= track->refinements_left &&
           halvings * estimate_switches(track, low, high) <= track->refinements_left;
}

static bool report_switch(tracker *track, const point *low, const point *high) {
    mdpd_sweep *result = track->job->result;
    mdpd_switch found = {.low = low->gamma, .high = high->gamma};
    if (!(found.changes = mem_new(mdpd_change, MIN(track->n_moving, LIMIT_LISTED_CHANGES))))
        return fail_memory(track->job->error);
    for (uint32_t i = 0; i < track->n_moving; i++) {
        uint32_t state = track->moving[i], best = high->solution->policy[state];
        if (!is_beaten(track, high, state))
            continue;
        if (found.n_changes++ < LIMIT_LISTED_CHANGES)
            found.changes[found.n_listed++] = (mdpd_change){state, track->held[state], best};
        track->held[state] = best;
    }
    result->switches[result->n_switches++] = found;
    return true;
}

static bool any_is_beaten(const tracker *track, const point *at) {
    for (uint32_t i = 0; i < track->n_moving; i++)
        if (is_beaten(track, at, track->moving[i]))
            return true;
    return false;
}

static bool narrow(tracker *track, const point *low, const point *high, bool may_split) {
    sweeper *job = track->job;
    if (!any_is_beaten(track, high))
        return true;
    if (!may_split || high->gamma - low->gamma <= job->gammas->resolution ||
        !track->refinements_left || !sweep_goes_on(job))
        return report_switch(track, low, high);
    track->refinements_left--;
    job->result->refinements++;
    mdpd_options options = side_options(&job->options);
    options.monitor.progress = NULL;
    point middle = {.gamma = (low->gamma + high->gamma) / 2};
    middle.solution = sweep_solve(job, options, middle.gamma, (point[]){*low, *high}, 2);
    if (!middle.solution)
        return false;
    bool narrowed = is_interruption(middle.solution->status)
                        ? report_switch(track, low, high)
                        : narrow(track, low, &middle, true) && narrow(track, &middle, high, true);
    mdpd_solution_free(middle.solution);
    return narrowed;
}

static uint32_t refinements_allowed(const sweeper *job) {
    if (job->gammas->max_refinements != MDPD_DEFAULT_REFINEMENTS)
        return MIN(job->gammas->max_refinements, LIMIT_REFINEMENTS);
    double stages = job->options.criterion == MDPD_FINITE_HORIZON ? job->options.horizon : 1;
    double affordable = DEFAULT_REFINEMENT_WORK / (stages * job->model->n_entries + 1);
    return (uint32_t)fmin(fmax(affordable, DEFAULT_LEAST_REFINEMENTS), DEFAULT_MOST_REFINEMENTS);
}

bool find_switches(sweeper *job) {
    size_t n = job->model->n_states;
    tracker track = {.job = job,
                     .held = mem_new(uint32_t, n),
                     .since = mem_new_zero(uint32_t, n),
                     .moving = mem_new(uint32_t, n),
                     .refinements_left = refinements_allowed(job)};
    job->result->switches = mem_new(mdpd_switch, job->n_solved + track.refinements_left);
    bool going = (track.held && track.since && track.moving && job->result->switches) ||
                 fail_memory(job->error);
    if (going)
        memcpy(track.held, job->points[0].solution->policy, n * sizeof(uint32_t));
    for (uint32_t upper = 1; going && upper < job->n_solved; upper++) {
        const point *high = &job->points[upper], *low = high - 1;
        find_moving_states(&track, upper);
        going = !track.n_moving || narrow(&track, low, high, is_affordable(&track, low, high));
    }
    mem_free(track.held);
    mem_free(track.since);
    mem_free(track.moving);
    return going;
}
