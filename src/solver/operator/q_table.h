/* The Q-values of a backup, from an operator that keeps them all. */
#ifndef SOLVER_OPERATOR_Q_TABLE_H
#define SOLVER_OPERATOR_Q_TABLE_H

#include "solver/kernel.h"
#include "solver/operator/operator.h"

typedef struct q_table {
    const uint32_t *first_pair; /* one a state, then the number of pairs */
    double *q_values;           /* the greatest of a state is its improved value */
    /* Each is off by at most the backup's `rounding`, plus this share of its gap to the greatest.
     */
    double error_a_gap;
} q_table;

static inline backup backup_of_no_states(void) {
    return (backup){.low = INFINITY, .high = -INFINITY};
}

/* Sets a state's improved value, and counts its change. */
ALWAYS_INLINE void backup_take(backup *found, const iterate *at, uint32_t state, double improved) {
    double change = improved - at->values[state];
    at->improved[state] = improved;
    found->low = smaller(found->low, change);
    found->high = larger(found->high, change);
    found->total_change += fabs(change);
    found->magnitude = larger(found->magnitude, fabs(improved));
}

#endif
