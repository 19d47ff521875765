/* The usual operator for a model of a few short rows a state, such as a lattice. Four states are
 * backed up at once, each in a lane of a vector, from a copy of their rows that is interleaved
 * (sliced ELLPACK). The values and choices are those of max.h to the last bit, in a quarter of the
 * time, so the copy pays from about ten backups on. */
#ifndef SOLVER_OPERATOR_INTERLEAVED_H
#define SOLVER_OPERATOR_INTERLEAVED_H

#include "solver/operator/operator.h"

typedef struct interleaved_operator {
    bellman_operator op;
    struct state_block *blocks; /* one for every four states, and one for the end */
    double *numbers;
    uint32_t *targets;
    scratch owned;
} interleaved_operator;

/* False where the problem does not suit it, or when out of memory. Free `owned` either way. It has
 * no `linearize`, and takes no step cost. */
bool interleaved_operator_open(interleaved_operator *t, const problem *p);

#endif
