/* An order for models with a clock in their state: an age, a day of the year, a stage of a project.
 * Their values say little about which way they flow, but their graph does. */
#ifndef SOLVER_GRAPH_STAGES_H
#define SOLVER_GRAPH_STAGES_H

#include "solver/problem.h"

/* Whether a few short walks hardly ever come back to a state that they have left. It costs next to
 * nothing, whereas the order costs several backups. */
bool looks_staged(const problem *p);

/* Lists the states upstream first, by Kahn's algorithm. Where every state waits for another, the
 * next in breadth-first order goes anyway. So a model without cycles only ever flows forward, and a
 * periodic one flows back once a period. False when out of memory. */
bool order_by_stage(const problem *p, uint32_t *order);

#endif
