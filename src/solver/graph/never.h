/* The states whose chance of arriving is exactly 0, where nature picks the rows. */
#ifndef SOLVER_GRAPH_NEVER_H
#define SOLVER_GRAPH_NEVER_H

#include "solver/row_sets.h"

/* For a nature that keeps from the goals, which are the terminal states of some worth. Fills
 * `never`, one a state and one for the sink, with the greatest set without a goal in which it can
 * keep the run: after every pair of each state or, if the policy is on its side, after some pair.
 * False when out of memory. */
bool find_never_states(const row_sets *s, bool after_every_pair, bool *never);

#endif
