/* The generalised conjugate residual method (Eisenstat, Elman and Schultz), steered by an
 * approximate inverse. It cannot break down. Its remainder never grows, but for a first step that
 * is taken whole where the inverse is exact but for a cut. */
#ifndef SOLVER_LINEAR_KRYLOV_H
#define SOLVER_LINEAR_KRYLOV_H

#include "solver/linear/chain.h"

/* False when out of memory. */
bool krylov_solve(equation *e, preconditioner guide);

#endif
