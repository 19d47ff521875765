#include "analysis/timed.h"

#include "analysis/policy.h"
#include "base/error.h"
#include "base/team.h"
#include "model/column.h"
#include "solver/kernel.h"

#include <float.h>

/* Multiplies a state's weights by `factors`, or divides them, and rescales them. Returns whether
 * one has underflowed; it stays possible. */
static bool reweigh(const mdpd_model *model, uint32_t state, const double *factors, bool divides,
                    double *weights) {
    double largest = 0, sum = 0;
    bool underflows = false;
    FOR_EACH_PAIR (pair, model, state)
        if (weights[pair] > 0)
            largest = larger(largest, divides ? 1 / factors[pair] : factors[pair]);
    FOR_EACH_PAIR (pair, model, state) {
        if (!(weights[pair] > 0))
            continue;
        weights[pair] *= (divides ? 1 / factors[pair] : factors[pair]) / largest;
        underflows |= weights[pair] < DBL_MIN;
        sum += weights[pair] = larger(weights[pair], 2 * DBL_TRUE_MIN);
    }
    FOR_EACH_PAIR (pair, model, state)
        weights[pair] /= sum > 0 ? sum : 1;
    return underflows;
}

/* Checks the policy, and gives it weights of its own to change, unless no state draws. */
static bool copy_weights(const mdpd_model *model, mdpd_policy *policy, scratch *owner,
                         rule *checked, double **weights, mdpd_error *error) {
    *checked = (rule){0};
    *weights = NULL;
    if (!policy->weights || policy->by_stage)
        return true;
    checked->pair = scratch_new(owner, uint32_t, model->n_states);
    double *copy = scratch_new(owner, double, model->n_pairs);
    if (owner->failed)
        return fail_memory(error);
    if (!rule_of_stage(model, policy, 0, checked, error))
        return false;
    if (checked->weights)
        policy->weights = *weights = memcpy(copy, policy->weights, model->n_pairs * sizeof *copy);
    return true;
}

/* Ticks count time and whole steps count steps, so the weights change where the policy counts the
 * other. */
bool uniformize_policy(uniformized *made, const mdpd_policy *given, mdpd_policy *reduced,
                       mdpd_error *error) {
    mdpd_model *model = &made->model;
    bool mixes_rates = made->steps.model->clock.rate;
    rule checked;
    double *weights;
    *reduced = *given;
    if (mixes_rates == (made->tick > 0))
        return true;
    if (!copy_weights(model, reduced, &made->owned, &checked, &weights, error))
        return false;
    for (uint32_t state = 0; weights && state < model->n_states; state++)
        if (reweigh(model, state, made->steps.length, mixes_rates, weights))
            model->subnormal_error = DBL_MAX / 4;
    model->added_error *= weights ? 2 : 1; /* the weights' own, on both sides of a mean */
    return true;
}

static void mix_clock(const mdpd_model *model, uint32_t state, const double *weights,
                      const model_clock *mixed) {
    double sum = 0, rate = 0, reward_rate = 0;
    FOR_EACH_PAIR (pair, model, state) {
        sum += weights[pair];
        rate += weights[pair] * model->clock.rate[pair];
        reward_rate += weights[pair] * reward_rate_of(&model->clock, pair);
    }
    FOR_EACH_PAIR (pair, model, state) {
        mixed->rate[pair] = rate / sum;
        mixed->reward_rate[pair] = reward_rate / sum;
    }
}

bool mix_rates(const mdpd_model *model, mdpd_policy *policy, model_clock *clock, scratch *owner,
               mdpd_error *error) {
    rule checked;
    double *weights = NULL;
    *clock = model->clock;
    if (clock->rate && !copy_weights(model, policy, owner, &checked, &weights, error))
        return false;
    if (!weights)
        return true;
    clock->rate = scratch_new(owner, double, model->n_pairs);
    clock->reward_rate = scratch_new(owner, double, model->n_pairs);
    for (uint32_t state = 0; !owner->failed && state < model->n_states; state++) {
        uint32_t pair = checked.pair[state];
        if (pair != MODEL_NO_PAIR) {
            clock->rate[pair] = model->clock.rate[pair];
            clock->reward_rate[pair] = reward_rate_of(&model->clock, pair);
        } else {
            mix_clock(model, state, weights, clock);
            reweigh(model, state, model->clock.rate, false, weights);
        }
    }
    return !owner->failed || fail_memory(error);
}

mdpd_evaluation *evaluate_in_time(const mdpd_model *model, const mdpd_options *options,
                                  const mdpd_policy *policy, bool with_regret, mdpd_error *error) {
    uniformized made;
    mdpd_policy reduced;
    team_enter();
    mdpd_evaluation *result =
        uniformize(&made, model, options, error) &&
                uniformize_policy(&made, policy, &reduced, error)
            ? mdpd_evaluate(&made.model, &made.options, &reduced, with_regret, error)
            : NULL;
    if (result && !(uniformized_lift(&made, result->earned, error) &&
                    uniformized_lift(&made, result->optimum, error)))
        mdpd_evaluation_free(take(result));
    team_leave();
    uniformized_close(&made);
    return result;
}
