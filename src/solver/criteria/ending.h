/* An ending problem has no discount, some policy ends it from every state, and any that may go on
 * for ever loses without limit: a stochastic shortest path. Total and average reward both come down
 * to one. */
#ifndef SOLVER_CRITERIA_ENDING_H
#define SOLVER_CRITERIA_ENDING_H

#include "solver/iteration.h"

/* Converges an iteration that is open on such a problem. False when out of memory. */
bool solve_ending(iteration *it);

#endif
