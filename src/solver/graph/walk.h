#ifndef SOLVER_GRAPH_WALK_H
#define SOLVER_GRAPH_WALK_H

#include "solver/graph/predecessors.h"

/* The fewest moves in which each state can reach a target by `usable` pairs (NULL is all).
 * `distance` has an entry a state and one for the sink: 0 for a target, else NONE, which stays
 * where no target can be reached. Unless it is NULL, `choice` gets a pair that leads there for each
 * state on the way. False when out of memory. */
bool walk_to_targets(const predecessors *graph, const bool *usable, uint32_t *distance,
                     uint32_t *choice);

/* A `distance` with no targets yet, or NULL. */
uint32_t *no_targets(scratch *owner, const problem *p);

#endif
