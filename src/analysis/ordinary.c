#include "analysis/ordinary.h"

#include "analysis/measures.h"
#include "base/clock.h"
#include "base/error.h"
#include "model/column.h"
#include "solve/options.h"

#include <math.h>

static mdpd_options without_operators(mdpd_options options) {
    options.temperature = options.l1_radius = options.confidence = 0;
    options.nature_helps = options.nature_model = false;
    return options;
}

/* It borrows, and must not be moved. */
typedef struct ordinary_case {
    const mdpd_model *model;
    mdpd_options options;
    mdpd_policy policy;
    mdpd_model labelled;
} ordinary_case;

/* The policy is `given`, or else the solution's. */
static void ordinary_case_of(ordinary_case *plain, const mdpd_model *model,
                             const mdpd_options *options, const mdpd_solution *solution,
                             const mdpd_policy *given) {
    plain->model = model;
    plain->options = without_operators(*options);
    plain->policy = given ? *given : policy_of_solution(solution);
    if (!solution->nature_model)
        return;
    plain->labelled = *solution->nature_model;
    plain->labelled.state_labels = model->state_labels;
    plain->labelled.action_labels = model->action_labels;
    plain->model = &plain->labelled;
}

static mdpd_solution *solve_for_episodes(const mdpd_model *model, mdpd_options options,
                                         const mdpd_policy *given, mdpd_error *error) {
    options.nature_model = true;
    if (!given)
        return mdpd_solve(model, &options, error);
    mdpd_evaluation *evaluation = mdpd_evaluate(model, &options, given, false, error);
    mdpd_solution *earned = evaluation ? take(evaluation->earned) : NULL;
    mdpd_evaluation_free(evaluation);
    return earned;
}

/* A return holds the rewards alone, and no entropy. */
static mdpd_simulation *follow(const ordinary_case *plain, mdpd_episodes episodes,
                               const mdpd_solution *solution, mdpd_error *error) {
    bool was_given = episodes.policy;
    episodes.policy = &plain->policy;
    if (solution->stages < horizon_of(&plain->options)) { /* it leaves no policy to follow */
        episodes.policy = NULL;
        episodes.count = episodes.trajectories = 0;
    }
    mdpd_simulation *result = mdpd_simulate(plain->model, &plain->options, &episodes, error);
    if (!result)
        return NULL;
    result->optimal_value = NAN;
    result->status = status_of_both(solution->status, result->status);
    if (was_given || solution->status != MDPD_OPTIMAL || is_interruption(result->status))
        return result;
    mdpd_options options = side_options(&plain->options);
    options.time_limit = plain->options.time_limit;
    options.monitor.progress = NULL;
    mdpd_evaluation *rewards = mdpd_evaluate(plain->model, &options, &plain->policy, false, error);
    if (rewards && rewards->earned->status == MDPD_OPTIMAL)
        result->optimal_value = value_at_start(plain->model, &episodes, rewards->earned);
    if (!rewards)
        mdpd_simulation_free(take(result));
    mdpd_evaluation_free(rewards);
    return result;
}

mdpd_simulation *simulate_generally(const mdpd_model *model, const mdpd_options *asked,
                                    const mdpd_episodes *episodes, mdpd_error *error) {
    mdpd_options options = *asked;
    allowance left = allowance_of(asked);
    if (!check_horizon(model, asked, error))
        return NULL;
    if (is_robust(model, asked) && horizon_of(asked)) {
        error_set(error, MDPD_INVALID, "/horizon",
                  "nature picks other rows at each stage, so none are simulated");
        return NULL;
    }
    options.temperature = episodes->policy ? 0 : options.temperature;
    if (!is_general(model, &options))
        return mdpd_simulate(model, &options, episodes, error);
    mdpd_solution *solution = solve_for_episodes(model, options, episodes->policy, error);
    if (!solution)
        return NULL;
    ordinary_case plain;
    ordinary_case_of(&plain, model, &options, solution, episodes->policy);
    plain.options.time_limit = fmax(0, left.deadline - clock_seconds());
    mdpd_simulation *result = follow(&plain, *episodes, solution, error);
    mdpd_solution_free(solution);
    return result;
}
