/* An operator that averages over another's Q-values where that takes their maximum. A policy p
 * earns p Q + t H(p), where t is the temperature and H the entropy. The best is logit choice, with
 * p in proportion to exp(Q / t), which earns t log(sum of exp(Q / t)). */
#ifndef SOLVER_OPERATOR_SOFT_H
#define SOLVER_OPERATOR_SOFT_H

#include "base/buffer.h"
#include "solver/operator/q_table.h"

/* A given policy. */
typedef struct policy_source {
    /* Fills one weight a pair of the stage that was just backed up. Each state's must sum to 1 as
     * true probabilities do. False if it cannot. NULL stands for the best policy. */
    bool (*weigh)(void *context, uint32_t stage, double *weights);
    void *context;
} policy_source;

/* Its `choice` stays that of the inner operator, which is the likeliest under logit choice. */
typedef struct soft_operator {
    bellman_operator op;
    bellman_operator *inner;
    const q_table *table; /* the inner operator's */
    double temperature;   /* may be 0 only for a given policy */
    policy_source given;
    buffer weights; /* double: the probability of each pair in the last backup */
} soft_operator;

/* It allocates nothing yet. Free `weights` afterwards. */
soft_operator soft_operator_over(bellman_operator *inner, const q_table *table, double temperature,
                                 policy_source given);

#endif
