/* The states that can reach a set of targets, and a policy that does. */
#ifndef SOLVER_GRAPH_ATTRACTOR_H
#define SOLVER_GRAPH_ATTRACTOR_H

#include "solver/graph/predecessors.h"

/* The fewest moves in which each state can reach a target by `usable` pairs (NULL is all).
 * `distance` has an entry a state and one for the sink: 0 for a target, else NONE, which stays
 * where no target can be reached. Unless it is NULL, `choice` gets a pair that leads there for each
 * state on the way. False when out of memory. */
bool find_attractor(const predecessors *graph, const bool *usable, uint32_t *distance,
                    uint32_t *choice);

/* The same, for a caller that has no predecessors. It builds them only if the targets are far.
 * Only `usable` may be NULL; `listed` is work space, one a state. */
bool find_near_attractor(const problem *p, const bool *usable, uint32_t *distance, uint32_t *choice,
                         uint32_t *listed);

/* Where `policy` may never end, replaces its pairs by ones that lead to an end, which every state
 * must be able to reach. False when out of memory. */
bool make_proper(const predecessors *graph, uint32_t *policy);

/* A `distance` whose targets are the sink and the terminal states, or NULL. */
uint32_t *ends_as_targets(scratch *owner, const problem *p);

/* A `distance` with no targets yet, or NULL. */
uint32_t *no_targets(scratch *owner, const problem *p);

#endif
