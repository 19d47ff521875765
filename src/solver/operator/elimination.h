/* Action elimination: what earlier backups show about pairs that cannot be best in this one.
 * It keeps its own record of values and choices, so it holds whatever was
 * done to the iterate in between. */
#ifndef SOLVER_OPERATOR_ELIMINATION_H
#define SOLVER_OPERATOR_ELIMINATION_H

#include "solver/kernel.h"

#include <math.h>

/* Its arrays are NULL where it does not pay. */
typedef struct elimination {
    double *previous;    /* the values at the last backup */
    uint32_t *incumbent; /* one a state: the pair that it chose */

    /* By action gap: a state keeps its incumbent until `drift` reaches its entry of `gap`. */
    double *gap;
    double drift; /* the most that any two Q-values of a state can have moved apart so far */

    /* By pair: a row is summed only while a bound on its Q-value reaches the incumbent's. */
    double *q_bounds; /* one a pair: its Q-value, or a number between that and the best */
    double *risen;    /* one a state: to be added to its bounds, which rest while its gap holds */
    bool has_bounds;  /* if not, `previous` is all zeros, and the rewards are the bounds */

    /* Of the backup under way. */
    double rise;    /* no Q-value has risen by more since the last */
    double ceiling; /* no discounted expectation is higher */
    double margin;  /* far above the rounding of any expectation */
    scratch owned;
} elimination;

/* False when out of memory. Free `owned` either way. */
bool elimination_open(elimination *e, const problem *p, bool by_pair);

/* After the rewards have changed. */
void elimination_forget(elimination *e, const problem *p);

/* Before each backup. */
void elimination_measure(elimination *e, const problem *p, const double *values);

/* Brings `q_bounds` up to date for these states. It is exact for each pair that may be best or tie
 * with the best. */
void elimination_update_bounds(const elimination *e, const problem *p, const double *values,
                               range states);

#define TIE_WIDTH (32 * ROUNDOFF)

/* Q-values that are closer than this to the best one, `q` of `pair`, count as equal to it. */
ALWAYS_INLINE double tie_width(const problem *p, uint32_t pair, double q) {
    return TIE_WIDTH * (fabs(q) + fabs(p->reward[pair]));
}

/* At least twice the tie width of any pair whose Q-value is near `q`, whichever that is: its
 * reward is within an expectation of its Q-value. */
ALWAYS_INLINE double safe_distance(const elimination *e, double q) {
    return 128 * ROUNDOFF * fabs(q) + e->margin;
}

#endif
