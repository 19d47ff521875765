/* Where a backup changes only a few states, the better actions that follow from them are often as
 * few, but come one after another. A full backup for each would be wasted on all the other states.
 */
#ifndef SOLVER_CHASE_H
#define SOLVER_CHASE_H

#include "solver/gauss_seidel.h"
#include "solver/graph/predecessors.h"

/* Backs up, in place, the states that `improved` moves by more than `threshold`, then those that
 * lead to a state that moved that far, and so on, for at most about `work_limit` multiplications.
 * False when out of memory. */
bool chase_changes(const predecessors *graph, const problem *p, sweep how, const double *improved,
                   double threshold, double work_limit, double *values);

#endif
