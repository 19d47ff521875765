/* A factored model's solve. What its operator cannot prove, or not with less work than the rows
 * would take, is left to the rows. */
#include "solve/solve.h"
#include "base/clock.h"
#include "base/error.h"
#include "solve/call.h"
#include "solve/factored/operator.h"
#include "solve/options.h"
#include "solver/criteria/matrix_free.h"
#include "solver/kernel.h"

/* A small model owes the exact rule for ties, which only its rows can apply if it has any. */
static free_outcome check_ties(call *job, factored_operator *t) {
    bool has_none = job->control.status != MDPD_OPTIMAL;
    if (!has_none && job->result.bound <= job->result.target &&
        !takes_first_of_equals(t, &job->result, 4 * job->result.bound, &has_none))
        return FREE_FAILED;
    return has_none ? FREE_SOLVED : FREE_STALLED;
}

/* A copy of `values` times `sign`, or zeros, in which terminal states have their worth. */
static double *starting_values(call *job, const double *values, double sign) {
    const bool *terminal = job->model->factors->terminal;
    double *copy = scratch_new(&job->owned, double, job->model->n_states);
    for (size_t state = 0; copy && state < job->model->n_states; state++)
        copy[state] = terminal && terminal[state] ? job->sign * job->model->worth[state]
                      : values                    ? sign * values[state]
                                                  : 0;
    return copy;
}

/* It starts from `values` times `sign`, or from zeros. */
static free_outcome run_criterion(call *job, factored_operator *t, const double *values,
                                  double sign, work_allowance allowed) {
    const model_factors *factors = job->model->factors;
    bool has_stages = horizon_of(job->options);
    const double *start =
        values || factors->terminal || has_stages ? starting_values(job, values, sign) : NULL;
    if (job->owned.failed)
        return FREE_FAILED;
    if (has_stages)
        return solve_stages_by(job, &t->base.op, start, keep_stage, job) ? FREE_SOLVED
                                                                         : FREE_FAILED;
    settings how = {.algorithm = job->options->algorithm, .initial = start, .share = 1};
    free_outcome outcome = solve_matrix_free(&job->control, &t->base, how, allowed, &job->result);
    return outcome == FREE_SOLVED && factors->is_small && !factors->followed ? check_ties(job, t)
                                                                             : outcome;
}

static free_outcome solve_by_factors(call *job, const double *values, double sign,
                                     work_allowance allowed) {
    factored_operator t;
    bool is_open =
        factored_operator_open(&t, job->model, job->options->gamma, job->sign, job->error);
    t.tables.control = &job->control;
    free_outcome outcome = is_open ? run_criterion(job, &t, values, sign, allowed) : FREE_FAILED;
    factored_operator_close(&t);
    note_method(&job->control, MDPD_METHOD_VARIABLE_ELIMINATION);
    if (outcome != FREE_FAILED || !job->control.interrupted || job->error->code != MDPD_OK)
        return outcome;
    if (job->control.status == MDPD_CANCELLED)
        error_set(job->error, MDPD_ABANDONED, "", "cancelled before the first backup was done");
    else
        error_set(
            job->error, MDPD_TOO_LARGE, "",
            "the time limit passed before the first backup was done, so there is no answer yet; "
            "raise \"time_limit\", or make the model smaller");
    return outcome;
}

static mdpd_solution *solve_by_rows(call *job, bool has_values) {
    const model_factors *factors = job->model->factors;
    mdpd_options options = *job->options;
    mdpd_model *flat = factors->source->flatten(factors->source, factors->followed, job->error);
    if (flat && has_values && options.criterion == MDPD_DISCOUNTED &&
        options.algorithm == MDPD_AUTO)
        options.initial_values = as_maximised(job, job->result.values, job->model->n_states);
    options.time_limit = larger(0, job->control.deadline - clock_seconds());
    mdpd_solution *solution = flat ? mdpd_solve(flat, &options, job->error) : NULL;
    mdpd_model_free(flat);
    return solution;
}

static bool take_solution(call *job, mdpd_solution *solution) {
    mdpd_solution_free(job->solution);
    job->solution = solution;
    return job->is_complete = true;
}

/* Where the rows do not fit. */
static bool refuse(call *job, free_outcome outcome) {
    const char *whose = job->model->factors->followed ? "the policy" : "some policy";
    const char *need = "needs every transition written out, of which there are too many: use a "
                       "gamma below 1";
    if (job->options->criterion != MDPD_AVERAGE)
        error_set(job->error, MDPD_TOO_LARGE, "/gamma",
                  "from state %s %s never ends, and then a total %s, a horizon, or the average "
                  "criterion",
                  model_state_text(job->model, job->result.refused_state).text, whose, need);
    else if (outcome == FREE_UNEVEN)
        error_set(job->error, MDPD_TOO_LARGE, "/criterion",
                  "no one gain was found for all states, as when some cannot reach the others, and "
                  "then an average %s, or only_reachable with a start",
                  need);
    else
        error_set(job->error, MDPD_TOO_LARGE, "/criterion",
                  "an episode can end, and then an average %s, or start anew in place of ending",
                  need);
    return false;
}

bool solve_factored(call *job) {
    const mdpd_options *options = job->options;
    const model_factors *factors = job->model->factors;
    /* Once it has done as much work as the rows take, it has lost at most half (ski rental). */
    const work_allowance of_rows = {factors->flat_work, factors->flat_step_work},
                         endless = {INFINITY, 0};
    free_outcome outcome =
        options->criterion == MDPD_AVERAGE && job->model->ends
            ? FREE_ENDLESS
            : solve_by_factors(
                  job, horizon_of(options) ? options->final_values : options->initial_values,
                  job->sign, options->algorithm == MDPD_AUTO ? of_rows : endless);
    if (outcome == FREE_FAILED || outcome == FREE_SOLVED)
        return outcome == FREE_SOLVED;

    /* The size of the rows is only a guess, on which nothing is refused. */
    bool has_values = outcome != FREE_ENDLESS;
    bool has_rows = isfinite(factors->flat_work) || !has_values || outcome == FREE_UNEVEN;
    mdpd_solution *solution = has_rows ? solve_by_rows(job, has_values) : NULL;
    bool is_stopped = has_rows && control_interrupted(&job->control);
    if (solution && !(is_stopped && has_values && solution->status != MDPD_OPTIMAL &&
                      job->result.bound < solution->error_bound))
        return take_solution(job, solution);
    mdpd_solution_free(solution);
    if (is_stopped ? !has_values : has_rows && job->error->code != MDPD_TOO_LARGE)
        return false;
    job->error->code = MDPD_OK;
    if (outcome == FREE_TIRED && !is_stopped)
        outcome = solve_by_factors(job, job->result.values, 1, endless);
    if (outcome == FREE_ENDLESS || (outcome == FREE_UNEVEN && !is_stopped))
        return refuse(job, outcome);
    return outcome != FREE_FAILED;
}
