/* Solving by strongly connected components, downstream first, each as soon as it is found. A single
 * state has a closed form, and most other components a quick solution. The rest are solved as
 * problems of their own, in which the states that they lead to are terminal. A component's error is
 * its own bound plus the largest error among those. */
#ifndef SOLVER_REDUCE_COMPONENTS_H
#define SOLVER_REDUCE_COMPONENTS_H

#include "solver/solver.h"

/* `solve_group` gets one or more components at a time, with worths that may be infinite. The
 * history follows the first group that is a large part of the whole. Q-values are left to the
 * caller. */
bool solve_by_components(control *c, const problem *p, settings how, criterion_solver *solve_group,
                         result *out);

#endif
