/* The sets of states in which a run can be kept for ever, where nature picks the rows. */
#ifndef SOLVER_GRAPH_STAYING_H
#define SOLVER_GRAPH_STAYING_H

#include "solver/control.h"
#include "solver/row_sets.h"

/* For a nature that keeps from the goals, which are the terminal states of some worth. Fills
 * `never`, one a state and one for the sink, with the greatest set without a goal in which it can
 * keep the run: after every pair of each state or, if the policy is on its side, after some pair.
 * False when out of memory. */
bool find_never_states(const row_sets *s, bool after_every_pair, bool *never);

/* The maximal end components of one player who picks both the pairs and the rows. Sets `root`, one
 * a state, to the same state throughout each, and elsewhere to the state itself. If that takes too
 * long or is interrupted, some stay joined. False when out of memory. */
bool find_robust_end_components(control *c, const row_sets *s, uint32_t *root);

#endif
