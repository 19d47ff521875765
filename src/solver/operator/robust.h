/* The operator in which nature picks the rows: (Tv)(s) = max over a of r(s, a) + the least, or the
 * greatest, over the pair's rows p of p (pay + gamma v). With certain rows it is the usual one,
 * without the short cuts that skip Q-values. */
#ifndef SOLVER_OPERATOR_ROBUST_H
#define SOLVER_OPERATOR_ROBUST_H

#include "solver/operator/nature.h"
#include "solver/operator/operator.h"
#include "solver/operator/q_table.h"

typedef struct robust_operator {
    bellman_operator op;
    const row_sets *sets; /* may be swapped for sets that differ only in what is earned */
    indifference doubt;   /* at first none; what nature forgoes by it counts as rounding */

    q_table table;
    double *chosen;        /* one an entry, and padding; NULL if the rows are certain */
    uint32_t rows_changed; /* by the last backup */
    scratch owned;
} robust_operator;

/* False when out of memory. Free `owned` either way. */
bool robust_operator_open(robust_operator *t, const row_sets *sets);

#endif
