#include "api/budget.h"

#include "model/column.h"

bool budget_read(const api_call *call, budget *limits, mdpd_error *error) {
    limits->found = (constrained){0};
    return read_constraints(call->members, call->model, &limits->list, error);
}

void budget_free(budget *limits) {
    constrained_free(&limits->found);
}

double budget_bytes(const api_call *call, const budget *limits) {
    double cells = (double)answer_state_count(&call->answer) * call->answer.actions.count;
    return limits->list.count ? (1.0 + call->options.horizon) * cells * strlen("0,") : 0;
}

mdpd_solution *budget_solve(const api_call *call, budget *limits, mdpd_error *error) {
    if (solve_constrained(call->model, &call->options, call->start, &limits->list, &limits->found,
                          error))
        return take(limits->found.solution);
    /* Only a list has the places that the analysis points to. */
    if (!json_is_array(member(call->members, "constraints")) &&
        span_starts_with(span_of(error->pointer), "/constraints/"))
        error_point_to(error, PATH("constraints"));
    return NULL;
}

void budget_add_prices(api_call *call, const budget *limits) {
    if (!limits->list.count)
        return;
    write_open(write_key(&call->answer.outline, member_kinds[MEMBER_SHADOW_PRICES].key), '[');
    for (uint32_t i = 0; i < limits->list.count; i++)
        answer_add_scalar(&call->answer, MEMBER_SHADOW_PRICES, limits->found.shadow_prices[i]);
    write_close(&call->answer.outline, ']');
}
