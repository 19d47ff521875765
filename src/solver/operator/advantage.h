/* The advantage of a pair at v: r + gamma P v - v(s), summed from the differences v(s') - v(s). Its
 * error follows those differences and not the values, which are larger by as much as the number of
 * steps that count. */
#ifndef SOLVER_OPERATOR_ADVANTAGE_H
#define SOLVER_OPERATOR_ADVANTAGE_H

#include "solver/kernel.h"

#include <float.h>
#include <math.h>

/* The exact sum of two vectors, each with an entry a state and one for the sink. */
typedef struct split_vector {
    const double *high;
    const double *low; /* NULL is zeros */
} split_vector;

typedef struct advantage {
    double estimate, error; /* NaN or infinite where the values are */
} advantage;

ALWAYS_INLINE double entry_of(split_vector v, uint32_t state) {
    return v.low ? v.high[state] + v.low[state] : v.high[state];
}

/* docs/theory.md derives the error. It is exactly 0 where nothing is earned and nothing differs. */
ALWAYS_INLINE advantage advantage_of(const problem *p, uint32_t state, uint32_t pair,
                                     split_vector v) {
    double high = v.high[state], low = v.low ? v.low[state] : 0;
    double rise = 0, movement = 0, spread = 0;
    FOR_EACH_ENTRY (entry, p, pair) {
        uint32_t next = p->next[entry];
        double step = v.high[next] - high, size = fabs(step);
        if (v.low) {
            step += v.low[next] - low;
            size += fabs(v.low[next] - low);
        }
        rise += p->probability[entry] * step;
        movement += p->probability[entry] * size;
        spread += size;
    }
    double reward = p->reward[pair], decay = (1 - p->gamma) * (high + low);
    double length = row_length(p, pair);
    double error = (data_error(p) + 6 * ROUNDOFF) * (fabs(reward) + fabs(decay)) +
                   (data_error(p) + (length + 8) * ROUNDOFF) * movement;
    bool all_zero = spread == 0 && reward == 0 && (p->gamma == 1 || high + low == 0);
    if (error < 0x1p-900 * (1 + spread) && !all_zero)
        error += DBL_TRUE_MIN * (length + 2 + spread);
    return (advantage){(reward - decay) + p->gamma * rise,
                       p->reward_slack ? error + slack_of(p, pair) : error};
}

/* high + low becomes exactly a + b, with `high` the nearest double (Knuth's two-sum). */
ALWAYS_INLINE void split_sum(double a, double b, double *high, double *low) {
    double sum = a + b, taken = sum - a;
    *low = (a - (sum - taken)) + (b - taken);
    *high = sum;
}

/* Writes the estimate of each pair's advantage, and returns the largest error among those of
 * `policy`. */
double advantages_of(const problem *p, split_vector v, const uint32_t *policy, double *estimates);

/* Bounds on the exact advantages of all states. Both are infinite if any number was not finite or
 * the policy is not one for the problem. */
typedef struct advantage_range {
    double most;  /* that any pair has */
    double least; /* that a pair of the policy has */
    bool gains;   /* every pair of the policy has a positive one */
} advantage_range;

/* With `policy` NULL, only `most` is found; with `policy_only`, only `least`. A terminal state's
 * advantage is its worth less its value, and the sink's is minus its value. `step_cost` is taken
 * from every reward. */
advantage_range range_of_advantages(const problem *p, split_vector v, double step_cost,
                                    const uint32_t *policy, bool policy_only);

#endif
