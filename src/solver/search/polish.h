/* The last resort of a shortest path. Residuals prove nothing past some 1e14 steps, and
 * witnesses say nothing of the values that are far below the largest. Howard's policy iteration on
 * a subtraction-free elimination has neither limit. */
#ifndef SOLVER_SEARCH_POLISH_H
#define SOLVER_SEARCH_POLISH_H

#include "solver/control.h"

typedef struct polished {
    uint32_t *policy; /* one a state; in: a policy that ends; out: one that is no worse */
    double *values;   /* out, one a state and the sink: what it earns */
    double error;     /* out, of those; if it is infinite, neither array means anything */
} polished;

/* With no discount. False when out of memory. */
bool polish_policy(control *c, const problem *p, polished *out);

#endif
