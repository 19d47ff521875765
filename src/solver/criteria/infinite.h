/* Which states of an undiscounted problem are worth plus or minus infinity. */
#ifndef SOLVER_CRITERIA_INFINITE_H
#define SOLVER_CRITERIA_INFINITE_H

#include "solver/graph/predecessors.h"
#include "solver/run.h"

typedef struct infinities {
    bool any;
    double *value;    /* one a state: 0 where it is finite */
    uint32_t *choice; /* one a state: a pair that earns its infinite value */
    bool *finite;     /* one a pair: it is among finite states, so these make an ending problem */

    /* Where there is no answer: a state at fault, and why. */
    uint32_t refused_state;
    const char *refusal;
    scratch owned;
} infinities;

/* The problem must have no end component that is free of rewards. False after a refusal, when out
 * of memory, or when interrupted. Free `owned` either way. */
bool find_infinities(infinities *found, run *r, const predecessors *graph);

#endif
