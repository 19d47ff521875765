#include "analysis/policy.h"

#include "base/error.h"
#include "base/limits.h"
#include "base/memory.h"
#include "solve/options.h"

#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

double sum_of_weights(const double *weights, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += weights[i] >= 0 ? weights[i] : NAN;
    return sum;
}

bool is_sum_of_a_distribution(double sum) {
    return fabs(sum - 1) <= LIMIT_PROBABILITY_SUM_ERROR * (1 + 1e-9);
}

bool policy_suits_criterion(const mdpd_policy *policy, const mdpd_options *options,
                            mdpd_error *error) {
    return !policy->by_stage || horizon_of(options) ||
           fail_at(error, "/policy_by_stage", "policy_by_stage needs a \"horizon\"");
}

static bool find_pair(const mdpd_model *model, uint32_t state, uint32_t action, uint32_t *pair,
                      mdpd_error *error) {
    if ((*pair = model_find_pair(model, state, action)) != MODEL_NO_PAIR)
        return true;
    if (action >= model->n_actions)
        return fail(error, MDPD_INVALID, "there is no action %u", action);
    return fail(error, MDPD_INVALID,
                "state %s: action %s is not available there; choose one that is, such as %s",
                model_state_text(model, state).text, model_action_text(model, action).text,
                model_action_text(model, model->action[model->first_pair[state]]).text);
}

bool policy_find_weight(const mdpd_model *model, uint32_t state, uint32_t action, size_t *at,
                        mdpd_error *error) {
    uint32_t pair = 0;
    bool found =
        pairs_vary(model) || model->factors || find_pair(model, state, action, &pair, error);
    *at = pairs_vary(model) ? first_weight_of(model, state) + action : pair;
    return found;
}

bool policy_check_weights(const mdpd_model *model, uint32_t state, const double *weights,
                          mdpd_error *error) {
    size_t first = first_weight_of(model, state);
    double sum = sum_of_weights(weights + first, first_weight_of(model, state + 1) - first);
    return is_sum_of_a_distribution(sum) ||
           fail(error, MDPD_INVALID, "state %s: the policy's probabilities sum to %.9g, not 1",
                model_state_text(model, state).text, sum);
}

typedef struct resolving {
    const mdpd_model *model;
    const uint32_t *actions;
    const double *weights;
    uint32_t *pair;
    atomic_bool draws, failed;
} resolving;

/* The one pair of the state that has a weight, or MODEL_NO_PAIR if several do. */
static uint32_t only_weighted_pair(const mdpd_model *model, uint32_t state, const double *weights) {
    uint32_t found = MODEL_NO_PAIR;
    for (uint32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
        if (weights[pair] > 0 && found != MODEL_NO_PAIR)
            return MODEL_NO_PAIR;
        found = weights[pair] > 0 ? pair : found;
    }
    return found;
}

static bool resolve_state(resolving *job, uint32_t state, mdpd_error *error) {
    const mdpd_model *model = job->model;
    uint32_t first = model->first_pair[state], count = model->first_pair[state + 1] - first;
    uint32_t action = job->actions ? job->actions[state] : MDPD_NO_ACTION;
    if (count && action != MDPD_NO_ACTION)
        return find_pair(model, state, action, &job->pair[state], error);
    job->pair[state] = count ? first : MODEL_NO_PAIR;
    if (count <= 1)
        return true;
    if (!job->weights || sum_of_weights(job->weights + first, count) == 0)
        return fail(error, MDPD_INVALID, "the policy gives no action for state %s, which has %u",
                    model_state_text(model, state).text, count);
    job->pair[state] = only_weighted_pair(model, state, job->weights);
    if (job->pair[state] == MODEL_NO_PAIR && !job->draws)
        job->draws = true;
    return policy_check_weights(model, state, job->weights, error);
}

static void resolve_states(void *context, range part) {
    resolving *job = context;
    mdpd_error unused;
    for (uint32_t state = part.begin; state < part.end && !job->failed; state++)
        if (!resolve_state(job, state, &unused))
            job->failed = true;
}

/* `one` is a single stage of a policy. */
static bool resolve(const mdpd_model *model, mdpd_policy one, rule *found, mdpd_error *error) {
    resolving job = {
        .model = model, .actions = one.actions, .weights = one.weights, .pair = found->pair};
    parallel_range(model->n_states, model->n_states, resolve_states, &job);
    found->weights = job.draws ? job.weights : NULL;
    if (!job.failed)
        return true;
    /* Threads meet faults in any order, but the first is the one to report. */
    for (uint32_t state = 0; resolve_state(&job, state, error);)
        state++;
    return false;
}

static mdpd_policy stage_of(const mdpd_model *model, const mdpd_policy *policy, size_t stage) {
    size_t n = model->n_states, at = policy->by_stage ? stage : 0;
    return (mdpd_policy){
        .actions = policy->actions ? policy->actions + at * n : NULL,
        .weights = policy->weights ? policy->weights + at * first_weight_of(model, n) : NULL};
}

/* Always false. */
static bool point_to_policy(const mdpd_policy *policy, size_t stage, mdpd_error *error) {
    snprintf(error->pointer, sizeof error->pointer,
             policy->by_stage ? "/policy_by_stage/%zu" : "/policy", stage);
    return false;
}

bool rule_of_stage(const mdpd_model *model, const mdpd_policy *policy, size_t stage, rule *found,
                   mdpd_error *error) {
    return resolve(model, stage_of(model, policy, stage), found, error) ||
           point_to_policy(policy, stage, error);
}

bool rule_reader_open(rule_reader *rules, const mdpd_model *model, const mdpd_policy *policy) {
    *rules = (rule_reader){.model = model, .policy = policy};
    return (rules->rule.pair = mem_new(uint32_t, model->n_states));
}

/* Turns the weights of a state's actions into those of its pairs. */
static bool weigh_pairs(const mdpd_model *choices, uint32_t state, const double *of_action,
                        double *of_pair, mdpd_error *error) {
    uint32_t first = choices->first_pair[state], end = choices->first_pair[state + 1], pair;
    bool is_uniform = of_action[0] > 0;
    for (uint32_t action = 1; is_uniform && action < choices->n_actions; action++)
        is_uniform = of_action[action] == of_action[0];
    for (pair = first; pair < end; pair++)
        of_pair[pair] = is_uniform ? 1.0 / (end - first) : of_action[choices->action[pair]];
    for (uint32_t action = 0; !is_uniform && first < end && action < choices->n_actions; action++)
        if (of_action[action] > 0 && !find_pair(choices, state, action, &pair, error))
            return false;
    return true;
}

bool rule_reader_load(rule_reader *rules, const mdpd_model *choices, uint32_t stage,
                      mdpd_error *error) {
    const mdpd_model *model = rules->model;
    if (rules->is_loaded && !rules->policy->by_stage && !pairs_vary(model))
        return true;
    mdpd_policy one = stage_of(model, rules->policy, stage);
    bool ok = true;
    if (one.weights && pairs_vary(model)) {
        double *of_pair = buffer_renew(&rules->weights, choices->n_pairs, sizeof(double));
        if (!of_pair)
            return fail_memory(error);
        for (uint32_t state = 0; ok && state < model->n_states; state++)
            ok = weigh_pairs(choices, state, one.weights + first_weight_of(model, state), of_pair,
                             error);
        one.weights = of_pair;
    }
    if ((rules->is_loaded = ok && resolve(choices, one, &rules->rule, error)))
        return true;
    if (pairs_vary(model)) {
        mdpd_error plain = *error;
        error_set(error, plain.code, "", "stage %u: %s", stage, plain.detail);
    }
    return point_to_policy(rules->policy, stage, error);
}

void rule_reader_close(rule_reader *rules) {
    mem_free(rules->rule.pair);
    buffer_free(&rules->weights);
}
