/* The generalised conjugate residual method (Eisenstat, Elman and Schultz), steered by an
 * approximate inverse. Its remainder never grows, and it cannot break down. */
#ifndef SOLVER_LINEAR_KRYLOV_H
#define SOLVER_LINEAR_KRYLOV_H

#include "solver/linear/chain.h"

/* False when out of memory. */
bool krylov_solve(equation *e, preconditioner guide);

#endif
