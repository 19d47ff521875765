/* Tarjan's algorithm, with its own stack, since a chain may be millions of states long. */
#ifndef SOLVER_GRAPH_STRONG_COMPONENTS_H
#define SOLVER_GRAPH_STRONG_COMPONENTS_H

#include "solver/run.h"

/* Sets root[s], for each of `states`, to one state of its strongly connected component. Only
 * `usable` pairs count, and those must lead only to `states`. False when out of memory or
 * interrupted. */
bool find_strong_components(run *r, const problem *p, const bool *usable, const uint32_t *states,
                            uint32_t count, uint32_t *root);

#endif
