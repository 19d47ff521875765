/* The library's entry point: checks the options and hands the model to its criterion. */
#include "base/error.h"
#include "base/limits.h"
#include "base/memory.h"
#include "base/team.h"
#include "solver/criteria/criteria.h"
#include "solver/kernel.h"
#include "solver/q_learning.h"

#include <math.h>
#include <stdio.h>

const char *const mdpd_criterion_names[] = {"discounted", "total", "finite_horizon", "average"};
const char *const mdpd_algorithm_names[] = {
    "auto",         "value_iteration",  "q_iteration",
    "gauss_seidel", "policy_iteration", "modified_policy_iteration",
    "q_learning"};
const char *const mdpd_status_names[] = {"optimal", "iteration_limit", "time_limit",
                                         "precision_limit", "cancelled"};

/* What solves each criterion by each algorithm; NULL where they do not go together. */
static criterion_solver *const solvers[MDPD_CRITERION_COUNT][MDPD_ALGORITHM_COUNT] = {
    [MDPD_DISCOUNTED] =
        {
            [MDPD_AUTO] = solve_discounted,
            [MDPD_VALUE_ITERATION] = solve_discounted,
            [MDPD_Q_ITERATION] = solve_discounted,
            [MDPD_GAUSS_SEIDEL] = solve_discounted,
            [MDPD_POLICY_ITERATION] = solve_discounted,
            [MDPD_MODIFIED_POLICY_ITERATION] = solve_discounted,
            [MDPD_Q_LEARNING] = solve_by_q_learning,
        },
    [MDPD_TOTAL] =
        {
            [MDPD_AUTO] = solve_total,
            [MDPD_VALUE_ITERATION] = solve_total_by_textbook,
            [MDPD_Q_ITERATION] = solve_total_by_textbook,
            [MDPD_POLICY_ITERATION] = solve_total,
        },
    [MDPD_AVERAGE] =
        {
            [MDPD_AUTO] = solve_average,
            [MDPD_POLICY_ITERATION] = solve_average,
        },
    [MDPD_FINITE_HORIZON] =
        {
            [MDPD_AUTO] = solve_finite_horizon,
            [MDPD_VALUE_ITERATION] = solve_finite_horizon,
            [MDPD_Q_ITERATION] = solve_finite_horizon,
        },
};

mdpd_options mdpd_default_options(double gamma) {
    return (mdpd_options){
        .gamma = gamma, .tolerance = MDPD_DEFAULT_TOLERANCE, .time_limit = INFINITY};
}

static bool check_algorithm(const mdpd_options *options, mdpd_error *error) {
    if ((unsigned)options->criterion >= MDPD_CRITERION_COUNT ||
        (unsigned)options->algorithm >= MDPD_ALGORITHM_COUNT)
        return fail_at(error, "", "unknown criterion or algorithm");
    if (solvers[options->criterion][options->algorithm])
        return true;
    char working[256] = "";
    for (int algorithm = 0, length = 0; algorithm < MDPD_ALGORITHM_COUNT; algorithm++)
        if (solvers[options->criterion][algorithm])
            length += snprintf(working + length, sizeof working - length, "%s%s",
                               length ? ", " : "", mdpd_algorithm_names[algorithm]);
    return fail_at(error, "/algorithm", "%s does not work under the %s criterion: use one of %s",
                   mdpd_algorithm_names[options->algorithm],
                   mdpd_criterion_names[options->criterion], working);
}

static bool check_numbers(const mdpd_options *options, mdpd_error *error) {
    if (!(options->gamma >= 0 && options->gamma <= 1))
        return fail_at(error, "/gamma", "gamma is %g, but must be from 0 to 1", options->gamma);
    if (options->criterion == MDPD_TOTAL && options->gamma != 1)
        return fail_at(error, "/gamma", "the total criterion has no discount: gamma must be 1");
    if (options->criterion == MDPD_FINITE_HORIZON && options->horizon == 0)
        return fail_at(error, "/horizon", "horizon must be at least 1");
    if (!(options->tolerance >= 0) && options->tolerance != MDPD_DEFAULT_TOLERANCE)
        return fail_at(error, "/tolerance", "tolerance must be 0 or more");
    if (!(options->time_limit >= 0))
        return fail_at(error, "/time_limit", "time_limit must be 0 or more seconds");
    return true;
}

static bool check_values(const mdpd_model *model, const double *values, const char *pointer,
                         mdpd_error *error) {
    for (uint32_t state = 0; values && state < model->n_states; state++)
        if (!(fabs(values[state]) <= LIMIT_VALUE))
            return fail_at(error, pointer, "state %s: %g must be a finite number within %g of 0",
                           model_state_text(model, state).text, values[state], LIMIT_VALUE);
    return true;
}

static bool check_track(const mdpd_model *model, const mdpd_options *options, mdpd_error *error) {
    if (options->n_track > LIMIT_TRACKED_STATES)
        return fail(error, MDPD_TOO_LARGE, "track lists %u states, but the limit is %u",
                    options->n_track, LIMIT_TRACKED_STATES);
    for (uint32_t i = 0; i < options->n_track; i++)
        if (options->track[i] >= model->n_states)
            return fail_at(error, "/track", "there is no state %u to track", options->track[i]);
    return true;
}

/* Without a discount, no bound can be proven over more steps than a double has digits for. */
static bool check_overflow(const mdpd_model *model, const mdpd_options *options,
                           mdpd_error *error) {
    double steps = options->gamma < 1 ? 1 / (1 - options->gamma) : 1 / ROUNDOFF;
    if (options->criterion == MDPD_FINITE_HORIZON)
        steps = smaller(steps, options->horizon);
    double reward = larger(model->reward_max, -model->reward_min);
    if (reward * steps <= LIMIT_VALUE)
        return true;
    return fail_at(error, "/rewards",
                   "with a reward of size %g the values could overflow: scale the rewards to below "
                   "%g, and leave out actions that are not available",
                   reward, LIMIT_VALUE / steps);
}

static bool check_options(const mdpd_model *model, const mdpd_options *options, mdpd_error *error) {
    return check_numbers(options, error) && check_algorithm(options, error) &&
           check_values(model, options->initial_values, "/initial_values", error) &&
           check_values(model, options->final_values, "/final_values", error) &&
           check_values(model, model->worth, "/terminal", error) &&
           check_track(model, options, error) && check_overflow(model, options, error);
}

static mdpd_options with_implied_options(mdpd_options options) {
    if (options.criterion == MDPD_AVERAGE)
        options.gamma = 1;
    if (options.criterion == MDPD_DISCOUNTED && options.gamma == 1)
        options.criterion = MDPD_TOTAL;
    options.q_values |= options.algorithm == MDPD_Q_ITERATION;
    return options;
}

mdpd_solution *mdpd_solve(const mdpd_model *model, const mdpd_options *given, mdpd_error *error) {
    const mdpd_options options = with_implied_options(*given);
    if (!check_options(model, &options, error))
        return NULL;
    run r;
    problem p = {0};
    team_enter();
    bool solved = run_open(&r, model, &options, error) &&
                  (problem_from_model(&p, model, options.gamma, r.sign) || fail_memory(error)) &&
                  solvers[options.criterion][options.algorithm](&r, &p);
    team_leave();
    problem_free(&p);
    return run_close(&r, solved);
}
