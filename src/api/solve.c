#include "api/operation.h"
#include "base/clock.h"

static bool solve(api_call *call, mdpd_error *error) {
    if (!writer_expect(&call->out, solution_bytes(call->model, &call->options), error))
        return false;
    double start = clock_seconds();
    mdpd_solution *solution = mdpd_solve(call->model, &call->options, error);
    if (!solution)
        return false;
    call->solve_seconds = clock_seconds() - start;
    call->status = solution->status;
    write_solution_members(&call->out, call->model, &call->options, solution);
    mdpd_solution_free(solution);
    return true;
}

const api_operation solve_operation = {.name = "solve", .run = solve};
