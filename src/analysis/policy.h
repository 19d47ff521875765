/* A caller's policy, checked against the model. */
#ifndef ANALYSIS_POLICY_H
#define ANALYSIS_POLICY_H

#include "analysis/shared.h"
#include "base/buffer.h"

/* A decision rule: one stage of a policy, as the pairs that it takes. */
typedef struct rule {
    uint32_t *pair;        /* one a state; MODEL_NO_PAIR where it draws one, or has none */
    const double *weights; /* one a pair, borrowed; NULL if no state draws */
} rule;

/* Fills `found`, whose `pair` the caller allocates. */
bool rule_of_stage(const mdpd_model *model, const mdpd_policy *policy, size_t stage, rule *found,
                   mdpd_error *error);

/* The rules of a policy, a stage at a time, on a model that may vary by stage. */
typedef struct rule_reader {
    const mdpd_model *model;
    const mdpd_policy *policy;
    rule rule; /* of the stage that is loaded */
    bool is_loaded;
    buffer weights;
} rule_reader;

/* False when out of memory. Close it either way. */
bool rule_reader_open(rule_reader *rules, const mdpd_model *model, const mdpd_policy *policy);
/* `choices` has the pairs of that stage. */
bool rule_reader_load(rule_reader *rules, const mdpd_model *choices, uint32_t stage,
                      mdpd_error *error);
void rule_reader_close(rule_reader *rules);

/* Where a state's weights begin, among those of one stage of a policy; `n_states` gives their
 * count. They are one a pair. Where the pairs vary by stage, they are one an action instead, and
 * equal weights on all actions mean those that are available. */
static inline size_t first_weight_of(const mdpd_model *model, uint32_t state) {
    return pairs_vary(model) ? (size_t)state * model->n_actions : model->first_pair[state];
}

static inline bool rule_draws(const rule *given, const mdpd_model *model, uint32_t state) {
    return given->pair[state] == MODEL_NO_PAIR && has_actions(model, state);
}

bool policy_suits_criterion(const mdpd_policy *policy, const mdpd_options *options,
                            mdpd_error *error);

/* The checks themselves, for a reader that can say where in its input a fault is. Where the pairs
 * vary by stage or are not listed, an action that is not available is found only when it is taken.
 */
bool policy_find_weight(const mdpd_model *model, uint32_t state, uint32_t action, size_t *at,
                        mdpd_error *error);
bool policy_check_weights(const mdpd_model *model, uint32_t state, const double *weights,
                          mdpd_error *error);

/* NaN if any is negative. */
double sum_of_weights(const double *weights, size_t count);
bool is_sum_of_a_distribution(double sum);

#endif
