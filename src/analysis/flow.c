#include "analysis/flow.h"

#include "analysis/induce.h"
#include "base/error.h"
#include "base/memory.h"
#include "model/column.h"
#include "model/factors.h"
#include "model/start.h"
#include "solve/options.h"
#include "solve/rows.h"
#include "solver/flow/flow.h"

static bool balance_chain(const allowance *left, const mdpd_model *induced,
                          const mdpd_options *options, const double *start, flow_kind kind,
                          flow *found) {
    bool is_discounted = kind == FLOW_OCCUPANCY && options->criterion == MDPD_DISCOUNTED;
    problem chain = problem_of(induced, is_discounted ? options->gamma : 1);
    control run = {
        .tolerance = options->tolerance, .deadline = left->deadline, .monitor = left->monitor};
    flow_result result = {.by_state = found->shares};
    bool ok =
        (kind == FLOW_OCCUPANCY ? find_visits : find_long_run_shares)(&chain, start, &run, &result);
    *found = (flow){result.by_state, result.bound, run.status, result.has_several_ends};
    return ok;
}

static bool follow_rule(const allowance *left, const mdpd_model *model, const mdpd_options *options,
                        const mdpd_policy *policy, const double *start, flow_kind kind, flow *found,
                        mdpd_error *error) {
    rule followed = {.pair = mem_new(uint32_t, model->n_states)};
    mdpd_model *induced = NULL;
    bool ok = (followed.pair || fail_memory(error)) &&
              rule_of_stage(model, policy, 0, &followed, error) &&
              (((induced = induce_model(model, &followed)) &&
                balance_chain(left, induced, options, start, kind, found)) ||
               fail_memory(error));
    induced_model_free(induced);
    mem_free(followed.pair);
    return ok;
}

/* A factored model writes out the rows that the policy can take. */
static bool follow_rows(const allowance *left, const mdpd_model *model, const mdpd_options *options,
                        const mdpd_policy *policy, const double *start, flow_kind kind, flow *found,
                        mdpd_error *error) {
    const factor_source *source = model->factors ? model->factors->source : NULL;
    mdpd_model *rows =
        source ? source->flatten(source, policy->by_stage ? NULL : policy->actions, error) : NULL;
    bool ok = (rows || !source) &&
              (horizon_of(options) ? follow_cohort : follow_rule)(
                  left, rows ? rows : model, options, policy, start, kind, found, error);
    mdpd_model_free(rows);
    return ok;
}

bool policy_flow(const allowance *left, const mdpd_model *model, const mdpd_options *options,
                 const mdpd_policy *policy, const double *start, flow_kind kind, flow *found,
                 mdpd_error *error) {
    size_t n = model->n_states,
           stages = kind == FLOW_BY_STAGE ? horizon_of(options) + (size_t)1 : 1;
    *found = (flow){.shares = mem_zalloc(stages, n * sizeof(double))};
    double *shares = mem_new(double, n);
    double sum = start_total_weight(&(start_states){.weights = (double *)start, .count = n});
    for (size_t state = 0; shares && state < n; state++)
        shares[state] = start[state] / sum;
    bool ok = ((found->shares && shares) || fail_memory(error)) &&
              follow_rows(left, model, options, policy, shares, kind, found, error);
    mem_free(shares);
    if (!ok)
        mem_free(take(found->shares));
    return ok;
}
