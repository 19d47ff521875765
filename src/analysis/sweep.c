#include "analysis/sweep.h"

#include "base/error.h"
#include "base/limits.h"
#include "base/memory.h"
#include "base/team.h"
#include "model/clock.h"
#include "model/column.h"
#include "solve/options.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    MOST_NODES = 4,
    ITERATIONS_BELOW_ONE = 100
};

/* Lagrange weights that add up to more than this magnify every kink; evenly spaced, 4 give 15. */
#define MOST_MAGNIFICATION 40.0

/* Values have a pole at gamma = 1, but (1 - gamma) x values is smooth between switches, so that is
 * what a polynomial is put through. */
typedef struct forecast {
    const point *nodes;
    uint32_t count;
    double weight[MOST_NODES];
    double *guess;
} forecast;

/* False if the nodes are too uneven to trust. */
static bool weigh_nodes(forecast *curve, double gamma) {
    double magnification = 0;
    for (uint32_t i = 0; i < curve->count; i++) {
        double own = curve->nodes[i].gamma, weight = 1;
        for (uint32_t j = 0; j < curve->count; j++)
            weight *= i == j ? 1 : (gamma - curve->nodes[j].gamma) / (own - curve->nodes[j].gamma);
        magnification += fabs(weight);
        curve->weight[i] = curve->count > 1 ? weight * (1 - own) / (1 - gamma) : 1;
    }
    return magnification <= MOST_MAGNIFICATION;
}

static void fill_guess(void *context, range part) {
    const forecast *curve = context;
    for (uint32_t state = part.begin; state < part.end; state++) {
        double sum = 0;
        for (uint32_t i = 0; i < curve->count; i++)
            sum += curve->weight[i] * curve->nodes[i].solution->values[state];
        curve->guess[state] = fabs(sum) <= LIMIT_VALUE ? sum : 0;
    }
}

static const double *guess_values(sweeper *job, double gamma, const point *known, uint32_t count) {
    forecast curve = {.count = MIN(count, MOST_NODES), .guess = job->guess};
    for (curve.nodes = known + count - curve.count; !weigh_nodes(&curve, gamma); curve.count--)
        curve.nodes++;
    size_t n = job->model->n_states;
    parallel_range(n, n * curve.count, fill_guess, &curve);
    return job->guess;
}

mdpd_solution *sweep_solve(sweeper *job, mdpd_options options, double gamma, const point *known,
                           uint32_t count) {
    options.gamma = gamma;
    bool has_horizon = options.criterion == MDPD_FINITE_HORIZON;
    /* Switches are judged by them, and here `values` do not give them. */
    options.q_values |= has_horizon || has_clock(job->model) || is_robust(job->model, &options);
    if (!has_horizon && count && gamma < 1)
        options.initial_values = guess_values(job, gamma, known, count);
    return solve_within(&job->left, job->model, options, true, job->error);
}

void point_free(point *probe) {
    mdpd_solution_free(probe->solution);
    mem_free(probe->around);
}

bool sweep_goes_on(sweeper *job) {
    job->result->status = status_of_both(job->result->status, allowance_status(&job->left));
    return !is_interruption(job->result->status);
}

static int compare_points(const void *first, const void *second) {
    const point *a = first, *b = second;
    return a->gamma != b->gamma ? (a->gamma > b->gamma ? 1 : -1) : (int)a->index - (int)b->index;
}

/* Always false. */
static bool point_error_to(mdpd_error *error, uint32_t index) {
    if (strcmp(error->pointer, "/gamma") == 0)
        snprintf(error->pointer, sizeof error->pointer, "/gammas/%u", index);
    return false;
}

static bool solve_points(sweeper *job) {
    uint32_t count = job->result->n_results = job->gammas->count;
    for (uint32_t i = 0; i < count; i++)
        job->points[i] = (point){.gamma = job->gammas->values[i], .index = i};
    qsort(job->points, count, sizeof(point), compare_points);
    for (uint32_t i = 0; i < count && (i == 0 || sweep_goes_on(job)); i++, job->n_solved++) {
        point *next = &job->points[i];
        next->solution = sweep_solve(job, job->options, next->gamma, job->points, i);
        if (!(job->result->results[next->index] = next->solution))
            return point_error_to(job->error, next->index);
        job->result->status = status_of_both(job->result->status, next->solution->status);
    }
    return true;
}

static bool has_infinite_values(const sweeper *job, const point *at) {
    for (uint32_t state = 0; state < job->model->n_states; state++)
        if (isinf(at->solution->values[state]))
            return true;
    return false;
}

/* At the gamma nearest to 1 that is quick to solve, of those above the first `count` points. The
 * solution stays NULL if there is none. */
static bool solve_below_one(sweeper *job, uint32_t count, point *found) {
    static const double gammas[] = {0.999999, 0.9999, 0.999, 0.99, 0};
    mdpd_options options = side_options(&job->options);
    options.monitor.progress = NULL;
    options.max_iterations = ITERATIONS_BELOW_ONE;
    for (const double *gamma = gammas; *gamma > job->points[count - 1].gamma && sweep_goes_on(job);
         gamma++) {
        *found = (point){.gamma = *gamma,
                         .solution = sweep_solve(job, options, *gamma, job->points, count)};
        if (!found->solution)
            return false;
        mdpd_status status = found->solution->status;
        if (status == MDPD_OPTIMAL || status == MDPD_PRECISION_LIMIT)
            break;
        if (is_interruption(status))
            job->result->status = status;
        mdpd_solution_free(take(found->solution));
    }
    return true;
}

/* Infinite values at gamma 1 make every action look alike, which would hide each switch since the
 * gamma before. A point just below 1 shows them. */
static bool add_point_below_one(sweeper *job) {
    uint32_t below = job->n_solved;
    while (below && job->points[below - 1].gamma == 1)
        below--;
    point *one = &job->points[below];
    if (!below || below == job->n_solved || !has_infinite_values(job, one))
        return true;
    if (!solve_below_one(job, below, &job->below_one))
        return false;
    if (job->below_one.solution) {
        memmove(one + 1, one, (job->n_solved++ - below) * sizeof(point));
        *one = job->below_one;
    }
    return true;
}

static bool check_request(const mdpd_model *model, const mdpd_options *options,
                          const mdpd_gammas *gammas, mdpd_error *error) {
    if (model->goal.states || options->criterion == MDPD_REACH)
        return fail_at(error, "/goal",
                       "a goal has no gamma to sweep; end episodes with \"terminal\" instead");
    if (options->criterion == MDPD_AVERAGE)
        return fail_at(error, "/criterion", "the criterion \"average\" has no gamma to sweep");
    if (gammas->count == 0)
        return fail_at(error, "/gammas", "give \"gammas\", a list such as [0.8, 0.9, 0.99]");
    if (gammas->count > LIMIT_GAMMAS)
        return fail(error, MDPD_TOO_LARGE, "gammas lists %u, past the limit of %u", gammas->count,
                    LIMIT_GAMMAS);
    for (uint32_t i = 0; i < gammas->count; i++)
        if (!(gammas->values[i] >= 0 && gammas->values[i] <= 1))
            return fail_at(error, "/gammas", "each gamma must be from 0 to 1");
    return gammas->resolution >= LIMIT_RESOLUTION ||
           fail_at(error, "/resolution", "resolution must be at least %g", LIMIT_RESOLUTION);
}

mdpd_sweep *mdpd_sweep_gammas(const mdpd_model *model, const mdpd_options *options,
                              const mdpd_gammas *gammas, mdpd_error *error) {
    if (!check_request(model, options, gammas, error))
        return NULL;
    sweeper job = {.model = model,
                   .options = *options,
                   .gammas = gammas,
                   .left = allowance_of(options),
                   .points = mem_new(point, gammas->count + 1),
                   .guess = mem_new(double, model->n_states),
                   .narrowing_left = OWN_SCALE_WORK,
                   .result = mem_new_zero(mdpd_sweep, 1),
                   .error = error};
    if (options->criterion == MDPD_TOTAL)
        job.options.criterion = MDPD_DISCOUNTED;
    bool ready = job.points && job.guess && job.result &&
                 (job.result->results = mem_new_zero(mdpd_solution *, gammas->count));
    team_enter();
    bool done = (ready || fail_memory(error)) && solve_points(&job) && add_point_below_one(&job) &&
                find_switches(&job);
    team_leave();
    for (uint32_t i = 0; !options->q_values && i < job.n_solved; i++)
        mem_free(take(job.points[i].solution->q_values));
    for (uint32_t i = 0; i < job.n_solved; i++)
        mem_free(job.points[i].around);
    mdpd_solution_free(job.below_one.solution);
    mem_free(job.points);
    mem_free(job.guess);
    if (!done)
        mdpd_sweep_free(take(job.result));
    return job.result;
}

void mdpd_sweep_free(mdpd_sweep *sweep) {
    if (!sweep)
        return;
    for (uint32_t i = 0; i < sweep->n_results; i++)
        mdpd_solution_free(sweep->results[i]);
    for (uint32_t i = 0; i < sweep->n_switches; i++)
        mem_free(sweep->switches[i].changes);
    mem_free(sweep->results);
    mem_free(sweep->switches);
    mem_free(sweep);
}
