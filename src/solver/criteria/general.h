/* The criteria of a general operator. A finite horizon needs none of its own.
 *
 * Each leaves the operator with the Q-values, weights and rows that go with the result, whose own
 * `q_values` it does not fill. False when out of memory, or if the operator fails. */
#ifndef SOLVER_CRITERIA_GENERAL_H
#define SOLVER_CRITERIA_GENERAL_H

#include "solver/operator/general.h"
#include "solver/solver.h"

bool solve_general_discounted(control *c, general_operator *t, settings how, result *out);

/* The chance of arriving under uncertain probabilities, with no temperature. Nothing is earned but
 * by ending in a goal, which is worth `prize`: 1 or -1. */
bool solve_robust_reach(control *c, general_operator *t, double prize, settings how, result *out);

#endif
