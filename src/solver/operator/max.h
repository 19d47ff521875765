/* The usual operator on a matrix: (Tv)(s) = max over a of r(s, a) + gamma P(s, a) v. */
#ifndef SOLVER_OPERATOR_MAX_H
#define SOLVER_OPERATOR_MAX_H

#include "solver/operator/elimination.h"
#include "solver/operator/operator.h"
#include "solver/operator/shared_rows.h"

/* Its short cuts leave the result as it would be without them. */
typedef struct max_operator {
    bellman_operator op;
    bool may_share_rows;
    shared_rows shared;
    elimination elimination;
} max_operator;

/* False when out of memory. Close it either way. */
bool max_operator_open(max_operator *t, const problem *p);
void max_operator_close(max_operator *t);

/* Goes on with a problem that differs only in its rewards and worths. */
void max_operator_set_rewards(max_operator *t, const problem *p);

/* The `rounding` of such a backup, from the rest of it. */
double max_rounding(const problem *p, const backup *last, double step_cost);

/* Reward plus discounted expectation of `values`, for every pair, unless `q_values` is NULL. */
void q_values_of(const problem *p, const double *values, double *q_values);

#endif
