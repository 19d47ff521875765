/* The names and defaults of the options, and their checks. */
#include "solve/options.h"

#include "base/error.h"
#include "base/limits.h"
#include "model/stages.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

const char *const mdpd_criterion_names[] = {"discounted", "total", "finite_horizon", "average",
                                            "reach"};
const char *const mdpd_algorithm_names[] = {
    "auto",         "value_iteration",  "q_iteration",
    "gauss_seidel", "policy_iteration", "modified_policy_iteration",
    "q_learning"};
const char *const mdpd_status_names[] = {"optimal", "iteration_limit", "time_limit",
                                         "precision_limit", "cancelled"};
const char *const mdpd_method_names[] = {
    "components",           "end_components",      "best_exits",   "best_first",    "gauss_seidel",
    "prioritized_sweeping", "richardson",          "substitution", "incomplete_lu", "sparse_lu",
    "backward_induction",   "variable_elimination"};

static bool solves(const mdpd_model *model, const mdpd_options *options, mdpd_algorithm algorithm) {
    mdpd_criterion criterion = options->criterion;
    bool is_textbook = algorithm == MDPD_VALUE_ITERATION || algorithm == MDPD_Q_ITERATION;
    bool must_arrive = criterion == MDPD_TOTAL && model->goal.states;
    if (is_general(model, options))
        return algorithm == MDPD_AUTO ||
               (is_textbook && (criterion == MDPD_DISCOUNTED || horizon_of(options))) ||
               (algorithm == MDPD_POLICY_ITERATION && !horizon_of(options));
    return criterion == MDPD_DISCOUNTED || algorithm == MDPD_AUTO ||
           (is_textbook && criterion != MDPD_AVERAGE && !must_arrive) ||
           (algorithm == MDPD_POLICY_ITERATION && !horizon_of(options));
}

mdpd_options mdpd_default_options(double gamma) {
    return (mdpd_options){
        .gamma = gamma, .tolerance = MDPD_DEFAULT_TOLERANCE, .time_limit = INFINITY};
}

static bool check_algorithm(const mdpd_model *model, const mdpd_options *options,
                            mdpd_error *error) {
    if ((unsigned)options->criterion >= MDPD_CRITERION_COUNT ||
        (unsigned)options->algorithm >= MDPD_ALGORITHM_COUNT)
        return fail_at(error, "", "unknown criterion or algorithm");
    if (solves(model, options, options->algorithm))
        return true;
    char working[256] = "";
    for (int algorithm = 0, length = 0; algorithm < MDPD_ALGORITHM_COUNT; algorithm++)
        if (solves(model, options, algorithm))
            length += snprintf(working + length, sizeof working - length, "%s%s",
                               length ? ", " : "", mdpd_algorithm_names[algorithm]);
    return fail_at(error, "/algorithm", "%s does not work under the %s criterion%s: use one of %s",
                   mdpd_algorithm_names[options->algorithm],
                   mdpd_criterion_names[options->criterion],
                   options->temperature > 0    ? " with a temperature"
                   : is_robust(model, options) ? " with uncertain probabilities"
                   : model->goal.states ? horizon_of(options) ? " with a horizon" : " with a goal"
                                        : "",
                   working);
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

static bool check_final_values(const mdpd_model *model, const mdpd_options *options,
                               mdpd_error *error) {
    const double *values = options->final_values;
    if (is_general(model, options) || model->factors)
        return check_values(model, values, "/final_values", error);
    double worst = options->minimize ? INFINITY : -INFINITY;
    for (uint32_t state = 0; values && state < model->n_states; state++)
        if (!(fabs(values[state]) <= LIMIT_VALUE) && values[state] != worst)
            return fail_at(
                error, "/final_values",
                "state %s: the final value is %g; give a number within %g, or %sInfinity "
                "for a state that must not be the last",
                model_state_text(model, state).text, values[state], LIMIT_VALUE,
                options->minimize ? "" : "-");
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
bool check_size_of_reward(const mdpd_options *options, double reward, const char *pointer,
                          mdpd_error *error) {
    double steps = options->gamma < 1 ? 1 / (1 - options->gamma) : 2 / DBL_EPSILON;
    if (options->criterion == MDPD_FINITE_HORIZON)
        steps = fmin(steps, options->horizon);
    if (reward * steps <= LIMIT_VALUE || options->criterion == MDPD_REACH)
        return true;
    return fail_at(error, pointer,
                   "with a reward of size %g the values could overflow: scale the rewards to below "
                   "%g, and leave out actions that are not available",
                   reward, LIMIT_VALUE / steps);
}

static bool check_goal(const mdpd_model *model, const mdpd_options *given, mdpd_error *error) {
    mdpd_criterion criterion = with_implied_options(*given).criterion;
    if (!model->goal.states)
        return criterion != MDPD_REACH ||
               fail_at(error, "/goal", "the criterion reach needs a goal");
    return criterion == MDPD_REACH || criterion == MDPD_TOTAL || refuse_goal(error);
}

bool check_horizon(const mdpd_model *model, const mdpd_options *options, mdpd_error *error) {
    if (model->stages && !horizon_of(options))
        return fail_at(
            error, "/horizon", "the model varies by stage, so it needs a \"horizon\"%s",
            rows_of_stages(model)
                ? "; if a column called stage means something else, give columns.stage=null"
                : "");
    return check_goal(model, options, error) && check_general(model, options, error) &&
           check_final_values(model, options, error);
}

bool check_options(const mdpd_model *model, const mdpd_options *options, mdpd_error *error) {
    return check_numbers(options, error) && check_algorithm(model, options, error) &&
           check_values(model, options->initial_values, "/initial_values", error) &&
           check_horizon(model, options, error) &&
           check_values(model, model->worth, "/terminal", error) &&
           check_track(model, options, error) &&
           check_size_of_reward(options, fmax(model->reward_max, -model->reward_min), "/rewards",
                                error);
}

mdpd_options with_implied_options(mdpd_options options) {
    if (options.criterion == MDPD_AVERAGE || options.criterion == MDPD_REACH)
        options.gamma = 1;
    if (options.criterion == MDPD_REACH)
        options.final_values = NULL;
    if (options.criterion == MDPD_DISCOUNTED && options.gamma == 1)
        options.criterion = MDPD_TOTAL;
    options.q_values |= options.algorithm == MDPD_Q_ITERATION || options.q_values_by_stage;
    return options;
}
