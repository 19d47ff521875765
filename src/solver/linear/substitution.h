/* A solver for chains that mostly flow forward in a known order. It needs no preparation: its
 * approximate inverse is one pass against the flow, which ignores every link that goes back. That
 * is exact on a chain without cycles, and on a periodic one does the work of a whole period. */
#ifndef SOLVER_LINEAR_SUBSTITUTION_H
#define SOLVER_LINEAR_SUBSTITUTION_H

#include "solver/linear/chain.h"

/* `order` lists the states, upstream first. False when out of memory. */
bool substitution_solve(equation *e, const uint32_t *order);

#endif
