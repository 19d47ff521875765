/* The best long-run reward a step, where it is the same from every state. */
#ifndef SOLVER_CRITERIA_GAIN_H
#define SOLVER_CRITERIA_GAIN_H

#include "solver/graph/projection.h"
#include "solver/iteration.h"

/* Converges an iteration that is open on a problem that never ends. Its toll becomes the gain, and
 * the bound holds in every state, though it only closes if their gains are equal. */
bool solve_gain(iteration *it);

typedef struct component_gain {
    /* in */
    double relative_target; /* as in an iteration */
    bool silent;
    uint32_t *index; /* work space, one a state */
    /* out, for the component's states only */
    uint32_t *choice;
    double *values; /* relative; may be NULL */
    double gain, bound;
} component_gain;

/* The gain of staying in one end component. False when out of memory. */
bool solve_component_gain(run *r, const problem *p, const end_components *parts, uint32_t part,
                          component_gain *job);

#endif
