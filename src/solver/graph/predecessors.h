/* A problem's transitions, looked up from the far end. */
#ifndef SOLVER_GRAPH_PREDECESSORS_H
#define SOLVER_GRAPH_PREDECESSORS_H

#include "solver/problem.h"

typedef struct arrival {
    uint32_t pair;
    float probability;
} arrival;

typedef struct predecessors {
    const problem *problem;
    uint32_t *first; /* one a state, then the sink's, then the end */
    arrival *arrivals;
    uint32_t *state_of; /* one a pair */
    scratch owned;
} predecessors;

/* Free it even after a failure. */
bool predecessors_build(predecessors *graph, const problem *p);
void predecessors_free(predecessors *graph);

#define FOR_EACH_ARRIVAL(from, graph, state)                                                       \
    for (const arrival *(from) = (graph)->arrivals + (graph)->first[state];                        \
         (from) < (graph)->arrivals + (graph)->first[(state) + 1]; (from)++)

#endif
