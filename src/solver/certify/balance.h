/* Bounds on a chain's expected visits x, which solve x = source + gamma P'x. docs/theory.md has the
 * proofs. The chain is a problem with at most one pair a state. */
#ifndef SOLVER_CERTIFY_BALANCE_H
#define SOLVER_CERTIFY_BALANCE_H

#include "solver/problem.h"

/* Results below this are not told from 0. That covers every underflow and subnormal probability,
 * while the expected steps are at most MOST_STEPS_TO_BOUND. */
#define NEGLIGIBLE_SHARE 1e-50
#define MOST_STEPS_TO_BOUND 1e200

/* A sum in twice the precision. */
typedef struct long_sum {
    double high, low;
} long_sum;

static inline void long_add(long_sum *sum, double term) {
    double high = sum->high + term, taken = high - sum->high;
    sum->low += (sum->high - (high - taken)) + (term - taken);
    sum->high = high;
}

static inline double long_value(long_sum sum) {
    return sum.high + sum.low;
}

/* Some states of a chain. Each array below has an entry for every state and one for the sink, and
 * `visits` and `steps` are 0 outside the set. */
typedef struct state_list {
    const problem *chain;
    const uint32_t *states;
    uint32_t count;
} state_list;

/* Sets `inflow` to the source, which may be NULL, plus what `visits` bring from other states; and,
 * within the set, `imbalance` to at least the size of the equation's true residual. Neither
 * `source` nor `visits` may be negative. */
void bound_imbalance(state_list set, const double *source, const double *visits, long_sum *inflow,
                     double *imbalance);

/* A factor that makes `steps` at least the expected discounted steps until the chain leaves the set
 * or enters a state whose `steps` is 0; or INFINITY. It must be sure to do one or the other. */
double bound_steps(state_list set, const double *steps);

#endif
