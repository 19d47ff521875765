#include "analysis/flow.h"

#include "analysis/induce.h"
#include "analysis/timed.h"
#include "base/error.h"
#include "base/memory.h"
#include "model/column.h"
#include "model/factors.h"
#include "model/start.h"
#include "solve/options.h"
#include "solve/rows.h"
#include "solver/flow/flow.h"
#include "solver/kernel.h"

#include <float.h>

/* What is to be found, and within what limits. */
typedef struct flow_call {
    const allowance *left;
    const double *start; /* a distribution */
    flow_kind kind;
    flow *found;
    mdpd_error *error;
} flow_call;

static bool balance_chain(const flow_call *job, const mdpd_model *chain,
                          const mdpd_options *options, double *exit_bound) {
    bool is_discounted = job->kind == FLOW_OCCUPANCY && options->criterion == MDPD_DISCOUNTED;
    problem rows = problem_of(chain, is_discounted ? options->gamma : 1);
    control run = {.tolerance = options->tolerance,
                   .deadline = job->left->deadline,
                   .monitor = job->left->monitor};
    flow_result result = {.by_state = job->found->shares};
    bool ok = (job->kind == FLOW_OCCUPANCY ? find_visits : find_long_run_shares)(&rows, job->start,
                                                                                 &run, &result);
    *job->found = (flow){result.by_state, result.bound, run.status, result.has_several_ends};
    *exit_bound = result.exit_bound;
    return ok || fail_memory(job->error);
}

/* The model itself, if it leaves no choice; or else `*made`, which is for induced_model_free. */
static const mdpd_model *chain_of(const mdpd_model *model, const mdpd_policy *policy,
                                  mdpd_model **made, mdpd_error *error) {
    problem rows = problem_of(model, 1);
    if (is_chain(&rows))
        return model;
    rule followed = {.pair = mem_new(uint32_t, model->n_states)};
    if ((followed.pair || fail_memory(error)) &&
        rule_of_stage(model, policy, 0, &followed, error) &&
        !(*made = induce_model(model, &followed)))
        mem_explain_failure(error);
    mem_free(followed.pair);
    return *made;
}

static bool follow_rule(const flow_call *job, const mdpd_model *model, const mdpd_options *options,
                        const mdpd_policy *policy) {
    mdpd_model *induced = NULL;
    const mdpd_model *chain = chain_of(model, policy, &induced, job->error);
    bool ok = chain && balance_chain(job, chain, options, &(double){0});
    induced_model_free(induced);
    return ok;
}

/* ---- With a clock, by way of the uniformised chain. */

/* Gives the model the reward that occupancy counts: 1 for each unit of time where it has rates, and
 * 1 for each step where it has durations. */
static bool pay_for_staying(mdpd_model *model, scratch *owner) {
    double *ones = scratch_new(owner, double, model->n_pairs);
    for (uint32_t pair = 0; ones && pair < model->n_pairs; pair++)
        ones[pair] = 1;
    bool by_time = model->clock.rate;
    model->reward = by_time ? scratch_zero(owner, double, model->n_pairs) : ones;
    model->clock.reward_rate = by_time ? ones : NULL;
    model->reward_min = model->reward_max = !by_time;
    model->reward_slack = model->clock.rate_slack = 0;
    model->reward_is_noise = NULL;
    model->worth = NULL;
    model->goal = (model_goal){0};
    return !owner->failed;
}

/* Each visit of the chain counts as much as it pays; that of a terminal state, as 1. */
static bool weigh_visits(const flow_call *job, const mdpd_model *chain, mdpd_options options) {
    control asked = {.tolerance = options.tolerance};
    double most = chain->reward_max + DBL_MIN, exit_bound;
    if (options.tolerance > 0)
        options.tolerance = 0.9 * options.tolerance / (most + 1);
    if (!balance_chain(job, chain, &options, &exit_bound))
        return false;
    flow *found = job->found;
    double visits = 0, sum = 0;
    for (uint32_t state = 0; state < chain->n_states; state++) {
        double *share = &found->shares[state];
        if (isinf(*share))
            continue;
        visits += *share;
        sum += *share *= has_actions(chain, state) ? chain->reward[chain->first_pair[state]] : 1;
    }
    double relative = 2 * (MODEL_RELATIVE_ERROR + chain->added_error + ROUNDOFF);
    found->error_bound = rounded_up((most * found->error_bound + exit_bound) * (1 + relative) +
                                    relative * sum + 2 * chain->reward_slack * visits);
    if (!is_interruption(found->status))
        found->status = flow_status(&asked, found->error_bound, sum);
    return true;
}

/* Under the average criterion all ticks are equally long, so their shares are those of the time.
 * Steps are best counted whole, as the textbook algorithms keep them. */
static mdpd_options options_of_clock(const mdpd_model *model, const mdpd_options *options,
                                     flow_kind kind) {
    mdpd_options posed = side_options(options);
    posed.tolerance = options->tolerance;
    if (kind == FLOW_OCCUPANCY && model->clock.duration)
        posed.algorithm = MDPD_VALUE_ITERATION;
    if (kind == FLOW_STATIONARY || posed.criterion != MDPD_DISCOUNTED) {
        posed.criterion = kind == FLOW_STATIONARY ? MDPD_AVERAGE : MDPD_TOTAL;
        posed.gamma = 1;
        posed.discount_rate = 0;
    }
    return posed;
}

static bool check_steps_take_time(const mdpd_model *model, mdpd_error *error) {
    for (uint32_t state = 0; model->clock.duration && state < model->n_states; state++)
        FOR_EACH_PAIR (pair, model, state)
            if (model->clock.duration[pair] == 0)
                return fail_at(error, "/include",
                               "state %s, action %s takes no time, but shares of time need every "
                               "action to take some; join it to the step that follows, or include "
                               "occupancy",
                               model_state_text(model, state).text,
                               model_action_text(model, model->action[pair]).text);
    return true;
}

static bool follow_clock(const flow_call *job, const mdpd_model *model, const mdpd_options *options,
                         const mdpd_policy *policy) {
    mdpd_options posed = options_of_clock(model, options, job->kind);
    mdpd_model paid = *model, *induced = NULL;
    const mdpd_model *chain = NULL;
    mdpd_policy reduced;
    uniformized made = {0};
    scratch arrays = {0};
    bool ok = (job->kind != FLOW_STATIONARY || check_steps_take_time(model, job->error)) &&
              (pay_for_staying(&paid, &arrays) || fail_memory(job->error)) &&
              uniformize(&made, &paid, &posed, job->error) &&
              uniformize_policy(&made, policy, &reduced, job->error) &&
              (chain = chain_of(&made.model, &reduced, &induced, job->error)) &&
              (job->kind == FLOW_STATIONARY ? balance_chain(job, chain, &made.options, &(double){0})
                                            : weigh_visits(job, chain, made.options));
    induced_model_free(induced);
    uniformized_close(&made);
    scratch_free(&arrays);
    return ok;
}

/* A factored model writes out the rows that the policy can take. */
static bool follow_rows(const flow_call *job, const mdpd_model *model, const mdpd_options *options,
                        const mdpd_policy *policy) {
    const factor_source *source = model->factors ? model->factors->source : NULL;
    mdpd_model *rows = NULL;
    if (source && !(model = rows = source->flatten(
                        source, policy->by_stage ? NULL : policy->actions, job->error))) {
        if (job->error->code == MDPD_TOO_LARGE)
            error_set(job->error, MDPD_TOO_LARGE, "/include",
                      "a distribution needs transitions, unlike values and a policy, but %s",
                      job->error->detail);
        return false;
    }
    bool ok = horizon_of(options) ? follow_cohort(job->left, model, options, policy, job->start,
                                                  job->kind, job->found, job->error)
              : has_clock(model)  ? follow_clock(job, model, options, policy)
                                  : follow_rule(job, model, options, policy);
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
    flow_call job = {left, shares, kind, found, error};
    bool ok = ((found->shares && shares) || fail_memory(error)) &&
              follow_rows(&job, model, options, policy);
    mem_free(shares);
    if (!ok)
        mem_free(take(found->shares));
    return ok;
}
