#include "analysis/budget/call.h"

#include "base/error.h"
#include "solve/options.h"
#include "solver/kernel.h"
#include "solver/solver.h"

bool budget_call_open(budget_call *call, const mdpd_model *model, const mdpd_options *options,
                      const start_states *start, mdpd_error *error) {
    *call = (budget_call){model, with_implied_options(*options), start, allowance_of(options),
                          .error = error};
    if (!start->is_given)
        return fail_at(error, "/start",
                       "start is missing; measures are limited and traded by their values from a "
                       "start, so give a state, or a probability for each");
    return check_options(model, &call->options, error);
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
