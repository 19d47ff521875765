/* A first guess for models in which value travels far, after Dijkstra's algorithm. Sweeps would
 * carry it a few states at a time; this carries it everywhere in one pass.
 *
 * The state with the highest estimate is fixed next. An action is estimated from its outcomes that
 * are already fixed, as if the others left the state where it is. */
#ifndef SOLVER_BEST_FIRST_H
#define SOLVER_BEST_FIRST_H

#include "solver/graph/predecessors.h"
#include "solver/run.h"

/* Overwrites `values`, but for terminal states, and lists the states in `order`, the first to be
 * fixed last. `toll` is taken from every reward. With a `discount` of 1, every
 * state must be able to end. False when out of memory or interrupted, with `values` unchanged. */
bool best_first_guess(run *r, const problem *p, const predecessors *graph, double discount,
                      double toll, double *values, uint32_t *order);

#endif
