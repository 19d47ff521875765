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

/* Each has an entry a state. */
typedef struct witnesses {
    double *upper;  /* at least the optimal value */
    double *lower;  /* at most what the estimate's policy earns */
    bool *marks[2]; /* work space */
} witnesses;

/* What the state's value would rise by, with a self-loop solved for. It is summed from differences,
 * so that rounding cannot make a loop that earns nothing seem better than the way out of it. */
ALWAYS_INLINE double rise_by(const problem *p, uint32_t state, uint32_t pair,
                             const double *values) {
    double rise = p->reward[pair], value = values[state], leaving = 0;
    bool loops = false;
    FOR_EACH_ENTRY (entry, p, pair) {
        rise += p->probability[entry] * (values[p->next[entry]] - value);
        loops |= p->next[entry] == state;
    }
    if (!loops)
        return rise;
    FOR_EACH_ENTRY (entry, p, pair)
        leaving += p->next[entry] == state ? 0 : p->probability[entry];
    return leaving > 0              ? rise / leaving
           : rise > 0               ? INFINITY
           : rise == 0 && value < 0 ? -value
                                    : -INFINITY;
}

ALWAYS_INLINE double quantum_at(precision within, double value) {
    return within.relative * fabs(value) + within.absolute;
}

#endif
