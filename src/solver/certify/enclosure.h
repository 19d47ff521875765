/* An interval around the optimal value of each state. One bound for all states says nothing of
 * those that are worth less than it; these are as narrow as each state's own rounding allows.
 * docs/theory.md, "Each state's own bound", has the proofs. */
#ifndef SOLVER_CERTIFY_ENCLOSURE_H
#define SOLVER_CERTIFY_ENCLOSURE_H

#include "solver/problem.h"

/* Each array of intervals has one for every state, and then the sink's. They hold values that are
 * to be maximised, which are finite. */
typedef struct enclosing {
    const problem *rows; /* not a uniformised model's */
    double sign;         /* times its rewards and worths, and any values below, gives those */
} enclosing;

/* `values` may be NULL, for zeros. */
void enclose_within(enclosing of, const double *values, double bound, interval *around);

/* The pair's Q-value, wherever the next values are in `around`. */
interval enclose_q_value(enclosing of, uint32_t pair, const interval *around);

/* One stage earlier than `after`. */
void enclose_backup(enclosing of, const interval *after, interval *before);

/* For an endless horizon: one sweep, in place. Returns whether any interval shrank. */
bool enclosure_narrow(enclosing of, interval *around);

/* Under a discount, tries for intervals that are nearly in proportion to `values`, at the cost of
 * two sweeps. That works where those are accurate to their own size, and small only for being far
 * from any reward. False when out of memory. */
bool enclosure_scale(enclosing of, const double *values, interval *around);

#endif
