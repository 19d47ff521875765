/* Going up through the gammas, each state holds on to its action until the bound proves another
 * better. That is a switch only if the bound has proven the reverse at an earlier gamma, so ties
 * and their breaking are never reported. Bisection then narrows it, as far as both ends stay
 * proven. */
#include "analysis/sweep.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/memory.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

typedef struct mover {
    uint32_t state;
    uint32_t ahead_at; /* the last point at which its action was proven better than its successor */
} mover;

typedef struct tracker {
    sweeper *job;
    uint32_t *held;  /* one a state: its action */
    uint32_t *since; /* one a state: the point from which it has been held */
    mover *moving;   /* the states that switch between the two points at hand */
    uint32_t n_moving;
    uint32_t refinements_left;
    double tolerance; /* of the probes between those points */
} tracker;

#define NEVER UINT32_MAX

/* A guess, since a model that varies by stage has no rows to count. */
#define OUTCOMES_OF_A_STAGED_PAIR 8

/* A probe's bound is at most this share of the values, since a gap is small near its switch. */
#define PROBE_TOLERANCE 1e-10

/* But a state below this share of the largest value needs probes in which each state settles to its
 * own size, as it does when there is no tolerance. */
#define SMALL_STATE 1e-4

static bool is_beaten(const tracker *track, point *at, uint32_t state) {
    uint32_t best = at->solution->policy[state];
    return best != track->held[state] && beats(track->job, at, state, best, track->held[state]);
}

static uint32_t last_ahead_at(const tracker *track, uint32_t state, uint32_t upper) {
    point *points = track->job->points;
    uint32_t best = points[upper].solution->policy[state];
    for (uint32_t i = upper; i-- > track->since[state];)
        if (beats(track->job, &points[i], state, track->held[state], best))
            return i;
    return NEVER;
}

static void find_moving_states(tracker *track, uint32_t upper) {
    point *at = &track->job->points[upper];
    track->n_moving = 0;
    for (uint32_t state = 0; state < track->job->model->n_states; state++) {
        if (!is_beaten(track, at, state))
            continue;
        mover found = {state, last_ahead_at(track, state, upper)};
        if (found.ahead_at != NEVER)
            track->moving[track->n_moving++] = found;
        else
            track->held[state] = at->solution->policy[state];
        track->since[state] = upper;
    }
}

/* About how many separate switches there are, up to 64, by where each action gap would reach 0 on a
 * straight line. Many states may switch at one gamma. */
static uint32_t estimate_switches(const tracker *track, point *low, point *high) {
    uint64_t cells = 0;
    for (uint32_t i = 0; i < track->n_moving && ~cells; i++) {
        uint32_t state = track->moving[i].state, from = track->held[state];
        uint32_t to = high->solution->policy[state];
        double before = gap_at(track->job, low, state, from, to).size;
        double after = gap_at(track->job, high, state, to, from).size;
        cells |= (uint64_t)1 << (unsigned)fmin(fmax(64 * before / (before + after), 0), 63);
    }
    return __builtin_popcountll(cells);
}

static bool is_affordable(const tracker *track, point *low, point *high) {
    double halvings = ceil(log2((high->gamma - low->gamma) / track->job->gammas->resolution));
    return halvings <= track->refinements_left &&
           halvings * estimate_switches(track, low, high) <= track->refinements_left;
}

static bool may_probe(tracker *track) {
    return track->refinements_left && sweep_goes_on(track->job);
}

static point probe(tracker *track, double gamma, point *low, point *high) {
    sweeper *job = track->job;
    track->refinements_left--;
    job->result->refinements++;
    mdpd_options options = side_options(&job->options);
    options.tolerance = track->tolerance;
    options.monitor.progress = NULL;
    mdpd_solution *solution = sweep_solve(job, options, gamma, (point[]){*low, *high}, 2);
    if (solution && is_interruption(solution->status))
        job->result->status = solution->status;
    return (point){.gamma = gamma, .solution = solution};
}

/* The greatest gamma known to be below every switch that `high` proves: that of `below`, unless its
 * bound leaves some state in doubt. */
static double proven_low(const tracker *track, point *below, point *high) {
    double gamma = below->gamma;
    for (const mover *one = track->moving; one < track->moving + track->n_moving; one++)
        if (is_beaten(track, high, one->state) &&
            !beats(track->job, below, one->state, track->held[one->state],
                   high->solution->policy[one->state]))
            gamma = fmin(gamma, track->job->points[one->ahead_at].gamma);
    return gamma;
}

/* Where `low` is too near the switch to prove its side, steps back from it until a probe does. */
static bool close_in_from_below(tracker *track, point *low, point *high, mdpd_switch *found) {
    double gamma = low->gamma - track->job->gammas->resolution / 2;
    while (gamma > found->low) {
        if (!(found->narrowed = may_probe(track)))
            return true;
        point below = probe(track, gamma, low, high);
        if (!below.solution)
            return false;
        found->low = fmax(found->low, proven_low(track, &below, high));
        point_free(&below);
        gamma -= 3 * (low->gamma - gamma);
    }
    return true;
}

static bool report_switch(tracker *track, point *low, point *high) {
    sweeper *job = track->job;
    mdpd_switch found = {.low = proven_low(track, low, high),
                         .high = high->gamma,
                         .narrowed = high->gamma - low->gamma <= job->gammas->resolution};
    if (found.narrowed && !close_in_from_below(track, low, high, &found))
        return false;
    if (!(found.changes = mem_new(mdpd_change, MIN(track->n_moving, LIMIT_LISTED_CHANGES))))
        return fail_memory(job->error);
    for (uint32_t i = 0; i < track->n_moving; i++) {
        uint32_t state = track->moving[i].state, best = high->solution->policy[state];
        if (!is_beaten(track, high, state))
            continue;
        if (found.n_changes++ < LIMIT_LISTED_CHANGES)
            found.changes[found.n_listed++] = (mdpd_change){state, track->held[state], best};
        track->held[state] = best;
    }
    job->result->switches[job->result->n_switches++] = found;
    return true;
}

static bool any_is_beaten(const tracker *track, point *at) {
    for (uint32_t i = 0; i < track->n_moving; i++)
        if (is_beaten(track, at, track->moving[i].state))
            return true;
    return false;
}

static bool narrow(tracker *track, point *low, point *high) {
    if (!any_is_beaten(track, high))
        return true;
    if (high->gamma - low->gamma <= track->job->gammas->resolution || !may_probe(track))
        return report_switch(track, low, high);
    point middle = probe(track, (low->gamma + high->gamma) / 2, low, high);
    bool done = middle.solution && narrow(track, low, &middle) && narrow(track, &middle, high);
    point_free(&middle);
    return done;
}

static bool report_switches_between(tracker *track, point *low, point *high) {
    if (!is_affordable(track, low, high))
        return report_switch(track, low, high);
    double largest = 0;
    for (uint32_t state = 0; state < track->job->model->n_states; state++)
        largest = fmax(largest, fabs(low->solution->values[state]));
    track->tolerance = fmin(low->solution->tolerance, PROBE_TOLERANCE * largest);
    for (uint32_t i = 0; judges_at_own_scale(track->job) && i < track->n_moving; i++)
        if (fabs(low->solution->values[track->moving[i].state]) < SMALL_STATE * largest)
            track->tolerance = MDPD_DEFAULT_TOLERANCE;
    return narrow(track, low, high);
}

static uint32_t refinements_allowed(const sweeper *job) {
    if (job->gammas->max_refinements != MDPD_DEFAULT_REFINEMENTS)
        return MIN(job->gammas->max_refinements, LIMIT_REFINEMENTS);
    double stages = job->options.criterion == MDPD_FINITE_HORIZON ? job->options.horizon : 1;
    double work = job->model->stages ? (double)job->model->n_pairs * OUTCOMES_OF_A_STAGED_PAIR
                                     : job->model->n_entries;
    double affordable = DEFAULT_REFINEMENT_WORK / (stages * work + 1);
    return (uint32_t)fmin(fmax(affordable, DEFAULT_LEAST_REFINEMENTS), DEFAULT_MOST_REFINEMENTS);
}

bool find_switches(sweeper *job) {
    size_t n = job->model->n_states;
    tracker track = {.job = job,
                     .held = mem_new(uint32_t, n),
                     .since = mem_new_zero(uint32_t, n),
                     .moving = mem_new(mover, n),
                     .refinements_left = refinements_allowed(job)};
    job->result->switches = mem_new(mdpd_switch, job->n_solved + track.refinements_left);
    bool going = (track.held && track.since && track.moving && job->result->switches) ||
                 fail_memory(job->error);
    if (going)
        memcpy(track.held, job->points[0].solution->policy, n * sizeof(uint32_t));
    for (uint32_t upper = 1; going && upper < job->n_solved; upper++) {
        point *high = &job->points[upper], *low = high - 1;
        find_moving_states(&track, upper);
        going = !track.n_moving || report_switches_between(&track, low, high);
    }
    mem_free(track.held);
    mem_free(track.since);
    mem_free(track.moving);
    return going && (!job->out_of_memory || fail_memory(job->error));
}
