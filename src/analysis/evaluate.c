#include "analysis/induce.h"
#include "analysis/timed.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/team.h"
#include "model/column.h"
#include "solve/goal.h"
#include "solve/options.h"
#include "solve/rows.h"
#include "solve/solve.h"
#include "solver/operator/max.h"

#include <float.h>
#include <math.h>

typedef struct evaluation_job {
    const mdpd_model *model;
    const mdpd_options *options;
    const mdpd_policy *policy;
    allowance left;
    rule_reader rules;
    mdpd_evaluation *result;
    mdpd_error *error;
} evaluation_job;

/* The solver's arrays by pair would be those of the induced model, so they are dropped. */
static bool solve_induced(evaluation_job *job, const mdpd_model *induced) {
    mdpd_options options = *job->options;
    options.values_by_stage |= options.q_values && horizon_of(&options);
    options.q_values = options.q_values_by_stage = options.optimal_actions = false;
    if (options.algorithm == MDPD_Q_ITERATION && induced->stages)
        options.algorithm = MDPD_VALUE_ITERATION; /* the same, without Q-values */
    mdpd_solution *earned = job->result->earned =
        solve_within(&job->left, induced, options, false, job->error);
    if (!earned)
        return false;
    mem_free(take(earned->q_values));
    return true;
}

static bool evaluate_rule(evaluation_job *job) {
    if (!rule_reader_load(&job->rules, job->model, 0, job->error))
        return false;
    mdpd_model *induced = induce_model(job->model, &job->rules.rule);
    bool solved = (induced || fail_memory(job->error)) && solve_induced(job, induced);
    induced_model_free(induced);
    return solved;
}

static bool evaluate_stages(evaluation_job *job) {
    induced_stages room;
    mdpd_model paid = *job->model;
    scratch arrays = {0};
    if (job->options->criterion == MDPD_REACH && paid.goal.states && !paid.stages) {
        problem rows = problem_of(&paid, 1); /* stages carry their own rewards and worths */
        pay_only_for_goal(&rows, &arrays, &paid, 1);
        paid.reward = (double *)rows.reward;
        paid.worth = (double *)rows.worth;
        paid.reward_slack = 0;
    }
    job->rules.model = &paid;
    bool solved = (!arrays.failed || fail_memory(job->error)) &&
                  solve_induced(job, induce_stages(&room, &job->rules));
    job->rules.model = job->model;
    scratch_free(&arrays);
    return solved;
}

static bool evaluate_policy(evaluation_job *job) {
    chain_room room;
    if (job->model->factors)
        return solve_induced(
            job, factored_chain(&room, job->model, job->policy->actions, job->policy->by_stage));
    bool varies = job->policy->by_stage || job->model->stages;
    if (!(varies ? evaluate_stages(job) : evaluate_rule(job)))
        return false;
    if (job->rules.rule.weights) /* the last rule that was read draws its actions */
        mem_free(take(job->result->earned->policy));
    return true;
}

/* They are those of a single stage that ends in the values of stage 1. */
static bool add_stage_q_values(evaluation_job *job) {
    mdpd_solution *earned = job->result->earned;
    mdpd_options first = side_options(job->options);
    mdpd_model plain = *job->model; /* the stages of one with a goal pay for arriving themselves */
    plain.goal.states = NULL;
    first.criterion = MDPD_FINITE_HORIZON;
    first.horizon = 1;
    first.final_values = earned->values_by_stage + job->model->n_states;
    first.q_values = true;
    first.monitor.progress = NULL;
    if (!job->model->stages || earned->stages == job->options->horizon) {
        mdpd_solution *step = mdpd_solve(&plain, &first, job->error);
        if (!step)
            return false;
        earned->q_values = take(step->q_values);
        mdpd_solution_free(step);
    }
    if (!job->options->values_by_stage)
        mem_free(take(earned->values_by_stage));
    return true;
}

static bool add_goal_q_values(evaluation_job *job) {
    mdpd_solution *earned = job->result->earned;
    const double *after =
        horizon_of(job->options) ? earned->values_by_stage + job->model->n_states : earned->values;
    earned->q_values = q_values_for_goal(job->model, job->options, after);
    if (!job->options->values_by_stage)
        mem_free(take(earned->values_by_stage));
    return earned->q_values || fail_memory(job->error);
}

static bool add_q_values(evaluation_job *job) {
    const mdpd_model *model = job->model;
    mdpd_solution *earned = job->result->earned;
    if (model->goal.states && !model->stages)
        return add_goal_q_values(job);
    if (horizon_of(job->options))
        return add_stage_q_values(job);
    if (!(earned->q_values = mem_new(double, model->n_pairs)))
        return fail_memory(job->error);
    problem rows = problem_of(model, earned->gain ? 1 : job->options->gamma);
    q_values_of(&rows, earned->values, earned->q_values);
    for (uint32_t pair = 0; pair < model->n_pairs; pair++)
        if (isnan(earned->q_values[pair])) /* it risks an endless loss for an endless gain */
            earned->q_values[pair] = job->options->minimize ? INFINITY : -INFINITY;
    for (uint32_t state = 0; earned->gain && state < model->n_states; state++)
        FOR_EACH_PAIR (pair, &rows, state)
            earned->q_values[pair] -= earned->gain[state];
    return true;
}

static bool find_optimum(evaluation_job *job) {
    mdpd_options options = side_options(job->options);
    options.tolerance = job->options->tolerance;
    options.optimal_actions = job->options->optimal_actions;
    /* The library gives the whole optimum. A model with no rows comes only from a request,
     * whose answer has no use for the later stages. */
    bool each_policy = !job->model->stages && !job->model->factors;
    mdpd_error why;
    if ((job->result->optimum = solve_within(&job->left, job->model, options, each_policy, &why)))
        return true;
    *job->error = why;
    if (why.code == MDPD_INVALID && !why.line) /* and so no fault in the formulas */
        error_set(job->error, why.code, why.pointer,
                  "regret needs the optimum (\"regret\": false leaves it out), but %s", why.detail);
    return false;
}

/* True regret is never negative, so raising it to 0 can only bring it nearer. */
static bool add_regret(evaluation_job *job) {
    mdpd_evaluation *result = job->result;
    if (!find_optimum(job))
        return false;
    if (!(result->regret = mem_new(double, job->model->n_states)))
        return fail_memory(job->error);
    mdpd_solution *earned = result->earned, *optimum = result->optimum;
    const double *best = optimum->gain ? optimum->gain : optimum->values;
    const double *own = earned->gain ? earned->gain : earned->values;
    double sign = job->options->minimize ? -1 : 1, largest = 0;
    for (uint32_t state = 0; state < job->model->n_states; state++) {
        double loss = best[state] == own[state] ? 0 : sign * (best[state] - own[state]);
        result->regret[state] = loss < 0 ? 0 : loss;
        largest = loss > largest && isfinite(loss) ? loss : largest;
    }
    result->regret_bound = (earned->error_bound + optimum->error_bound + DBL_EPSILON * largest) *
                           (1 + 2 * DBL_EPSILON);
    earned->status = status_of_both(earned->status, optimum->status);
    return true;
}

static bool weigh_pairs(void *context, const mdpd_model *choices, uint32_t stage, double *weights,
                        mdpd_error *error) {
    rule_reader *rules = context;
    if (!rule_reader_load(rules, choices, stage, error))
        return false;
    for (uint32_t state = 0; state < choices->n_states; state++)
        FOR_EACH_PAIR (pair, choices, state)
            weights[pair] = rule_draws(&rules->rule, choices, state)
                                ? rules->rule.weights[pair]
                                : pair == rules->rule.pair[state];
    return true;
}

/* Under a temperature or uncertain probabilities, the solver itself follows the policy. */
static bool evaluate_generally(evaluation_job *job) {
    const mdpd_model *model = job->model;
    mdpd_options options = *job->options;
    options.optimal_actions = false;
    mdpd_solution *earned = job->result->earned =
        solve_for_policy(model, &options, &(given_policy){weigh_pairs, &job->rules}, job->error);
    if (!earned)
        return false;
    if (job->rules.rule.weights || (pairs_vary(model) && earned->stages < options.horizon))
        mem_free(take(earned->policy));
    for (uint32_t state = 0; earned->policy && state < model->n_states; state++)
        if (has_actions(model, state))
            earned->policy[state] = model->action[job->rules.rule.pair[state]];
    return true;
}

mdpd_evaluation *mdpd_evaluate(const mdpd_model *model, const mdpd_options *options,
                               const mdpd_policy *policy, bool with_regret, mdpd_error *error) {
    if (has_clock(model))
        return evaluate_in_time(model, options, policy, with_regret, error);
    evaluation_job job = {.model = model,
                          .options = options,
                          .policy = policy,
                          .left = allowance_of(options),
                          .result = mem_new_zero(mdpd_evaluation, 1),
                          .error = error};
    team_enter();
    bool done =
        ((rule_reader_open(&job.rules, model, policy) && job.result) || fail_memory(error)) &&
        policy_suits_criterion(policy, options, error) &&
        (is_general(model, options)
             ? evaluate_generally(&job)
             : evaluate_policy(&job) && (!options->q_values || add_q_values(&job))) &&
        (!with_regret || add_regret(&job));
    team_leave();
    rule_reader_close(&job.rules);
    if (!done)
        mdpd_evaluation_free(take(job.result));
    return job.result;
}

void mdpd_evaluation_free(mdpd_evaluation *evaluation) {
    if (!evaluation)
        return;
    mdpd_solution_free(evaluation->earned);
    mdpd_solution_free(evaluation->optimum);
    mem_free(evaluation->regret);
    mem_free(evaluation);
}
