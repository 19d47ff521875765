/* For an ending problem in which actions tie over a wide plateau, as on a large slippery lake. Some
 * policy may dawdle there for 1e100 steps: too many to count, and so many that values which are too
 * high never come down. So the search starts afresh, from below, and the two sides of the bound are
 * proven apart. */
#ifndef SOLVER_CRITERIA_PLATEAU_H
#define SOLVER_CRITERIA_PLATEAU_H

#include "solver/iteration.h"

typedef struct plateau_answer {
    double *values;   /* one a state, then 0 for the sink */
    uint32_t *choice; /* one a state */
    bool found;       /* a policy that ends; if not, nothing else is set but `bound` */
    double bound, magnitude;
    scratch owned;
} plateau_answer;

/* Takes the problem, its graph and the share of the tolerance from `it`. False when out of memory.
 * Free the answer's scratch either way. */
bool solve_on_plateau(plateau_answer *answer, const iteration *it);

#endif
