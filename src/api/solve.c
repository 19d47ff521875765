#include "solve/solve.h"
#include "api/budget.h"
#include "api/outlook.h"
#include "base/clock.h"
#include "model/column.h"

static bool describe(api_call *call, const mdpd_solution *solution, const outlook *ahead,
                     const budget *limits, mdpd_error *error) {
    const verdict *asked = &call->loaded->extras.asked;
    start_states filtered = {0};
    if (!call->start->is_given && !start_of_filter(asked, solution, &filtered))
        return fail_memory(error);
    answer_add_solution(&call->answer, call->model, &call->options,
                        filtered.is_given ? &filtered : call->start, solution);
    mem_free(filtered.weights);
    if (call->options.horizon && !solution->policy_by_stage &&
        !answer_state_count(&call->answer)) /* its lists are empty */
        answer_add(&call->answer, (member_data){MEMBER_POLICY_BY_STAGE, .array = solution->policy,
                                                .stages = solution->stages});
    outlook_add(call, ahead);
    budget_add_prices(call, limits);
    answer_add_verdict(&call->answer, asked, call->start, solution);
    return true;
}

static bool solve_under(api_call *call, budget *limits, mdpd_error *error) {
    if (!call_expect(call,
                     answer_solution_bytes(&call->answer, call->model, &call->options, 0) +
                         outlook_bytes(call) + budget_bytes(call, limits),
                     error))
        return false;
    double start = clock_seconds();
    /* Each stage's policy can be many times the model's size, and `at: []` shows none of it. */
    bool needs_each_stage = answer_state_count(&call->answer) > 0 || outlook_is_wanted(call);
    mdpd_solution *solution = limits->list.count
                                  ? budget_solve(call, limits, error)
                                  : (needs_each_stage ? mdpd_solve : solve_for_first_stage)(
                                        call->model, &call->options, error);
    if (!solution)
        return false;
    call->solve_seconds = clock_seconds() - start;
    mdpd_policy policy = policy_of_solution(solution);
    outlook ahead = {.known = limits->found.measures};
    bool is_whole = solution->stages == call->options.horizon;
    bool ok = (!is_whole || outlook_find(call, &policy, solution, &ahead, error)) &&
              describe(call, solution, &ahead, limits, error) &&
              call_finish(call, solution->status, error);
    outlook_free(&ahead);
    if (call->found_values)
        *call->found_values = take(solution->values);
    mdpd_solution_free(solution);
    return ok;
}

static bool solve(api_call *call, mdpd_error *error) {
    budget limits;
    bool ok = budget_read(call, &limits, error) && solve_under(call, &limits, error);
    budget_free(&limits);
    return ok;
}

const api_operation solve_operation = {.name = "solve", .has_table = true, .run = solve};
