/* A factored model's solve. What its operator cannot prove, or not with less work than the rows
 * would take, is left to the rows. */
#include "solve/solve.h"
#include "base/clock.h"
#include "base/error.h"
#include "model/column.h"
#include "solve/call.h"
#include "solve/factored/operator.h"
#include "solve/options.h"
#include "solver/criteria/matrix_free.h"
#include "solver/kernel.h"

/* A small model owes the exact rule for ties, which only its rows can apply if it has any. */
static free_outcome check_ties(call *job, factored_operator *t) {
    bool has_none = true;
    if (job->result.bound <= job->result.target &&
        !takes_first_of_equals(t, &job->result, 4 * job->result.bound, &has_none))
        return FREE_FAILED;
    return has_none ? FREE_SOLVED : FREE_STALLED;
}

static free_outcome solve_by_factors(call *job, const double *initial, work_allowance allowed) {
    const mdpd_options *options = job->options;
    const model_factors *factors = job->model->factors;
    size_t n = job->model->n_states;
    factored_operator t;
    free_outcome outcome = FREE_FAILED;
    if (!factored_operator_open(&t, job->model, options->gamma, job->sign, job->error)) {
    } else if (horizon_of(options)) {
        double *last = scratch_zero(&job->owned, double, n);
        for (size_t state = 0; last && state < n; state++)
            last[state] = job->sign * (factors->terminal && factors->terminal[state]
                                           ? job->model->worth[state]
                                       : options->final_values ? options->final_values[state]
                                                               : 0);
        outcome = last && solve_stages_by(job, &t.base.op, last, keep_stage, job) ? FREE_SOLVED
                                                                                  : FREE_FAILED;
    } else {
        settings how = {.algorithm = options->algorithm, .initial = initial, .share = 1};
        outcome = solve_matrix_free(&job->control, &t.base, how, allowed, &job->result);
        if (outcome == FREE_SOLVED && factors->is_small && !factors->followed)
            outcome = check_ties(job, &t);
    }
    factored_operator_close(&t);
    note_method(&job->control, MDPD_METHOD_VARIABLE_ELIMINATION);
    return outcome;
}

static bool solve_by_rows(call *job, bool has_values, bool *too_large) {
    const model_factors *factors = job->model->factors;
    mdpd_options options = *job->options;
    mdpd_model *flat = factors->source->flatten(factors->source, factors->followed, job->error);
    if (flat && has_values && options.criterion == MDPD_DISCOUNTED &&
        options.algorithm == MDPD_AUTO) {
        translate_values(job, job->result.values, job->model->n_states, job->result.values);
        options.initial_values = job->result.values;
    }
    *too_large = !flat && job->error->code == MDPD_TOO_LARGE;
    options.time_limit = larger(0, job->control.deadline - clock_seconds());
    mdpd_solution *solution = flat ? mdpd_solve(flat, &options, job->error) : NULL;
    mdpd_model_free(flat);
    if (solution) {
        mdpd_solution_free(job->solution);
        job->solution = solution;
        job->is_complete = true;
    }
    return solution;
}

static bool needs_rows(const call *job) {
    const double *last = job->options->final_values;
    for (uint32_t state = 0; last && state < job->model->n_states; state++)
        if (isinf(last[state]))
            return true;
    return job->options->criterion == MDPD_AVERAGE && job->model->ends;
}

bool solve_factored(call *job) {
    const model_factors *factors = job->model->factors;
    bool has_rows = isfinite(factors->flat_work), too_large;
    if (needs_rows(job))
        return solve_by_rows(job, false, &too_large);
    /* Once it has done as much work as the rows take, it has lost at most half (ski rental). */
    const work_allowance of_rows = {factors->flat_work, factors->flat_step_work},
                         endless = {INFINITY, 0};
    const double *initial = as_maximised(job, job->options->initial_values, job->model->n_states);
    free_outcome outcome =
        job->owned.failed
            ? FREE_FAILED
            : solve_by_factors(job, initial,
                               job->options->algorithm == MDPD_AUTO ? of_rows : endless);
    if (outcome == FREE_FAILED || outcome == FREE_SOLVED)
        return outcome == FREE_SOLVED;
    if (has_rows && (solve_by_rows(job, outcome != FREE_ENDLESS, &too_large) || !too_large))
        return job->is_complete;
    job->error->code = MDPD_OK;
    if (outcome == FREE_TIRED && (outcome = solve_by_factors(job, NULL, endless)) == FREE_FAILED)
        return false;
    return outcome != FREE_ENDLESS ||
           (error_set(job->error, MDPD_TOO_LARGE, "/gamma",
                      "from state %s %s never ends, and then a total needs every transition "
                      "written out, of which there are too many: use a gamma below 1, a horizon, "
                      "or the average criterion",
                      model_state_text(job->model, job->result.refused_state).text,
                      factors->followed ? "the policy" : "some policy"),
            false);
}
