#include "api/job_policy.h"
#include "api/outlook.h"
#include "api/policy_input.h"
#include "base/clock.h"
#include "formats/values.h"
#include "model/model.h"

static bool read_regret(const json_t *value, bool *wanted, mdpd_error *error) {
    int choice = !json_is_false(value);
    bool ok =
        json_is_boolean(value) ||
        read_choice(value, PATH("regret"), (const char *[]){"false", "true"}, 2, &choice, error);
    *wanted = choice;
    return ok;
}

static double answer_bytes(const api_call *call, bool with_regret) {
    mdpd_options options = call->options;
    options.horizon = options.values_by_stage ? options.horizon : 0; /* no policy_by_stage */
    return answer_solution_bytes(&call->answer, call->model, &options, with_regret ? 2 : 0) +
           outlook_bytes(call);
}

static void add_evaluation(api_call *call, const mdpd_evaluation *evaluation) {
    answer_parts *whole = &call->answer;
    const mdpd_solution *optimum = evaluation->optimum;
    mdpd_solution earned = *evaluation->earned;
    earned.optimal_actions = optimum ? optimum->optimal_actions : NULL;
    answer_add_solution(whole, call->model, &call->options, call->start, &earned);
    if (!optimum)
        return;
    answer_add_array(whole, MEMBER_REGRET, evaluation->regret);
    write_bound(write_key(&whole->outline, "regret_bound"), evaluation->regret_bound);
    answer_add_array(whole, optimum->gain ? MEMBER_OPTIMAL_GAIN : MEMBER_OPTIMAL_VALUES,
                     optimum->gain ? optimum->gain : optimum->values);
    answer_add_array(whole, MEMBER_OPTIMAL_POLICY, optimum->policy);
}

static bool evaluate_policy(api_call *call, const mdpd_policy *policy, mdpd_error *error) {
    if (!policy->actions && !(call->only_checks && key_naming_a_job(call->members)))
        return fail_at(error, "/policy",
                       "policy is missing; give an action, or a list of the actions' "
                       "probabilities, for each state");
    bool with_regret;
    if (!read_regret(member(call->members, "regret"), &with_regret, error) ||
        !call_expect(call, answer_bytes(call, with_regret), error))
        return false;
    if (call->only_checks)
        return true;
    double start = clock_seconds();
    mdpd_evaluation *evaluation =
        mdpd_evaluate(call->model, &call->options, policy, with_regret, error);
    if (!evaluation)
        return false;
    call->solve_seconds = clock_seconds() - start;
    outlook ahead = {0};
    bool ok = outlook_find(call, policy, evaluation->earned, &ahead, error);
    if (ok) {
        add_evaluation(call, evaluation);
        outlook_add(call, &ahead);
        ok = call_finish(call, evaluation->earned->status, error);
    }
    outlook_free(&ahead);
    mdpd_evaluation_free(evaluation);
    return ok;
}

static bool evaluate(api_call *call, mdpd_error *error) {
    mdpd_policy policy;
    bool ok = read_policy(call, &policy, error) && evaluate_policy(call, &policy, error);
    policy_free(&policy);
    return ok;
}

const api_operation evaluate_operation = {
    .name = "evaluate",
    .keys = (const char *const[]){"policy", "policy_by_stage", "policy_formula", "regret", NULL},
    .has_table = true,
    .run = evaluate};
