/* An approximate inverse of I - discount P that needs no preparation: one pass against the flow,
 * which ignores every link that goes back. It is exact on a chain without cycles, and on a periodic
 * one it does the work of a whole period of the series. */
#ifndef SOLVER_LINEAR_SUBSTITUTION_H
#define SOLVER_LINEAR_SUBSTITUTION_H

#include "solver/linear/chain.h"

typedef struct substitution {
    const equation *e;
    const uint32_t *order; /* upstream first */
} substitution;

/* The result borrows `pass`. */
preconditioner substitution_as_preconditioner(const substitution *pass);

#endif
