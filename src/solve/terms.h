/* For the operators that add up a step's reward from terms along its path. */
#ifndef SOLVE_TERMS_H
#define SOLVE_TERMS_H

#include "base/extremes.h"
#include "model/stages.h"
#include "solver/kernel.h"
#include "solver/operator/operator.h"

#include <float.h>

/* Of the best Q-value's size. A tie is kept narrow, since what it loses adds to the bound at every
 * stage. */
#define STAGE_TIE_WIDTH (16 * ROUNDOFF)

/* Fills all of `found` that follows from the values and the improved ones. */
ALWAYS_INLINE void measure_changes(const iterate *at, range states, backup *found) {
    const double *improved = at->improved, *values = at->values;
    quad high = {-INFINITY, -INFINITY, -INFINITY, -INFINITY}, depth = high, total = {0};
    size_t state = states.begin, count = states.end - states.begin;
    for (; state + 4 <= states.end; state += 4) {
        quad change = *(const quad *)(improved + state) - *(const quad *)(values + state);
        quad size = -change;
        raise_lanes(&high, &change);
        raise_lanes(&depth, &size);
        raise_lanes(&size, &change);
        total += size;
    }
    found->high = greatest_lane(&high);
    found->low = -greatest_lane(&depth);
    found->total_change = (total[0] + total[1]) + (total[2] + total[3]);
    for (; state < states.end; state++) {
        double change = improved[state] - values[state];
        found->high = larger(found->high, change);
        found->low = smaller(found->low, change);
        found->total_change += fabs(change);
    }
    found->magnitude = larger(greatest_of(improved + states.begin, count, 1, 0),
                              greatest_of(improved + states.begin, count, -1, 0));
}

/* Adds the terms' own relative error to an operator's, and room for the products of the two. */
static inline double share_with_terms(double share, reward_bounds terms) {
    return (share + terms.relative) * (1 + 0x1p-10);
}

/* A Q-value q is the expectation of a sum of terms, so its error is a share of A, the expectation
 * of the sum of their sizes. A is |q| plus twice what cancels, and that is at most the smaller of
 * the gains and the losses. With its error added, q still rises with q, so the best pair's error
 * covers all the others. DBL_MIN covers what underflowed. */
static inline double rounding_of_terms(double share, reward_bounds terms, const backup *last) {
    double sizes = last->magnitude + last->loss + 2 * smaller(terms.gains, terms.losses);
    double largest = terms.gains + terms.losses;
    return share * sizes + 2 * ROUNDOFF * residual_of(last) + terms.slack +
           (largest > 0 ? larger(largest, 1) * DBL_MIN : 0);
}

#endif
