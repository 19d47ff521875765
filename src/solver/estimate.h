/* What sweeps hand to a proof: values and a policy for some states of an undiscounted problem. The
 * other states count as terminal, and are worth their entries of `values`, which are finite or
 * minus infinity. No row leads to the sink. */
#ifndef SOLVER_ESTIMATE_H
#define SOLVER_ESTIMATE_H

#include "solver/kernel.h"

typedef struct precision {
    double relative, absolute;
} precision;

typedef struct estimate {
    const problem *problem;
    const uint32_t *states; /* downstream first */
    uint32_t count;
    double *values;   /* one a state of the problem */
    uint32_t *choice; /* the same */
    precision within; /* a change that no longer matters */
} estimate;

ALWAYS_INLINE double quantum_at(precision within, double value) {
    return within.relative * fabs(value) + within.absolute;
}

#endif
