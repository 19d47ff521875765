/* The operator of a problem with rows in which the choice is soft or given, the probabilities are
 * uncertain, or both. */
#ifndef SOLVER_OPERATOR_GENERAL_H
#define SOLVER_OPERATOR_GENERAL_H

#include "solver/operator/robust.h"
#include "solver/operator/soft.h"

/* It must not be moved. */
typedef struct general_operator {
    robust_operator robust;
    soft_operator soft;
    bellman_operator *op; /* the whole: `soft`, unless the choice is the plain maximum */
} general_operator;

/* False when out of memory. Close it either way. */
static inline bool general_operator_open(general_operator *t, const row_sets *sets,
                                         double temperature, policy_source given) {
    bool opened = robust_operator_open(&t->robust, sets);
    t->soft = soft_operator_over(&t->robust.op, &t->robust.table, temperature, given);
    t->op = temperature > 0 || given.weigh ? &t->soft.op : &t->robust.op;
    return opened;
}

static inline void general_operator_close(general_operator *t) {
    buffer_free(&t->soft.weights);
    scratch_free(&t->robust.owned);
}

static inline bool is_soft(const general_operator *t) {
    return t->op == &t->soft.op;
}

#endif
