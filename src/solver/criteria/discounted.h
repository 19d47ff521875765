#ifndef SOLVER_CRITERIA_DISCOUNTED_H
#define SOLVER_CRITERIA_DISCOUNTED_H

#include "solver/bellman.h"

/* How far the improved values of a backup can be from the optimal ones, and from what its chosen
 * policy earns. */
double discounted_bound(const backup *last, double gamma);

#endif
