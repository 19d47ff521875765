#include "analysis/budget/call.h"

#include "base/error.h"
#include "base/memory.h"
#include "solve/goal.h"
#include "solve/options.h"
#include "solve/rows.h"
#include "solver/kernel.h"
#include "solver/solver.h"

/* The goal states are worth 1, and nothing else pays. The measures stay as they are. */
static bool pose_arrivals(budget_call *call) {
    const mdpd_model *given = call->model;
    mdpd_model *model = &call->arrivals;
    problem rows = problem_of(given, 1);
    pay_only_for_goal(&rows, &call->owned, given, 1);
    *model = *given;
    model->unweighted = given->unweighted ? given->unweighted : given;
    model->reward = (double *)rows.reward;
    model->worth = (double *)rows.worth;
    model->reward_min = model->reward_max = model->reward_slack = model->clock.rate_slack = 0;
    model->reward_is_noise = NULL;
    model->clock.reward_rate = NULL;
    model->goal = (model_goal){0};
    call->model = model;
    call->options.criterion = call->options.horizon ? MDPD_FINITE_HORIZON : MDPD_TOTAL;
    call->options.gamma = 1;
    return !call->owned.failed || fail_memory(call->error);
}

bool budget_call_open(budget_call *call, const mdpd_model *model, const mdpd_options *options,
                      const start_states *start, mdpd_error *error) {
    *call = (budget_call){model, with_implied_options(*options), start, allowance_of(options),
                          .error = error};
    if (!start->is_given)
        return fail_at(error, "/start",
                       "start is missing; measures are limited and traded by their values from a "
                       "start, so give a state, or a probability for each");
    call->criterion = call->options.criterion;
    return check_options(model, &call->options, error) &&
           (call->criterion != MDPD_REACH || pose_arrivals(call));
}

void budget_call_close(budget_call *call) {
    scratch_free(&call->owned);
}

void note_solve(budget_call *call, const mdpd_solution *solution) {
    call->methods |= solution->methods;
    if (is_interruption(solution->status))
        call->status = solution->status;
}

double target_for(const mdpd_options *options, double size) {
    return control_target(&(control){.tolerance = options->tolerance}, size);
}

judgement judge_bound(const budget_call *call, const mdpd_solution *values, double bound,
                      double size) {
    control rule = {.tolerance = call->options.tolerance, .status = call->status};
    result claim = {.bound = bound, .target = target_for(&call->options, size)};
    double scale = size;
    for (uint32_t state = 0; values && state < call->model->n_states; state++)
        if (isfinite(promised_by(values)[state]))
            scale = larger(scale, fabs(promised_by(values)[state]));
    conclude(&rule, &scale, 1, size, &claim);
    return (judgement){rule.status, claim.bound, claim.target};
}
