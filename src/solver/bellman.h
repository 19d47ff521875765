/* The Bellman backup, with an account of its rounding. Every proof rests on one call of it, so the
 * search for good values may be as rough as it likes. */
#ifndef SOLVER_BELLMAN_H
#define SOLVER_BELLMAN_H

#include "solver/problem.h"
#include "solver/shared_rows.h"

/* What a backup found. The change of a state is its improved value less its value. */
typedef struct backup {
    double low, high;    /* the least and greatest change */
    double total_change; /* the sum of their sizes */
    double magnitude;    /* the largest size of an improved value */
    uint32_t policy_changes;

    /* In exact arithmetic, no action improves a state by more than its change + `rounding`, and the
     * chosen one improves it by at least its change - `rounding` - `loss`. */
    double rounding, loss;
} backup;

typedef struct bellman {
    const problem *problem;
    double toll;      /* in: taken from every reward */
    double *values;   /* in: one a state, then 0 for the sink; terminal states hold their worth */
    double *improved; /* out: the same layout */
    uint32_t *choice; /* out: the first best pair of each state, or NONE */
    backup last;
    double work; /* of a full backup, in multiplications */

    /* Short cuts that leave the result as it would be without them. */
    bool may_share_rows;
    shared_rows shared;
    double *previous; /* the values at the last backup; NULL without `lead` or `q_bounds` */
    double *lead;     /* one a state: its choice stays best until `drift` reaches this */
    double drift;     /* the most that any two Q-values of a state can have moved apart so far */
    double *q_bounds; /* one a pair, or NULL: its Q-value, or a number between that and the best */
    double *risen;    /* one a state: to be added to its bounds, which rest while it has a lead */
    const double *last_bounds; /* those of `previous`: the rewards, if that is all zeros */
    scratch owned;
} bellman;

/* Starts from `initial` x `sign`, or from zeros if it is NULL. Close it even after a failure. */
bool bellman_open(bellman *b, const problem *p, const double *initial, double sign);
void bellman_close(bellman *b);

void bellman_backup(bellman *b);

/* Takes the improved values as the values. */
void bellman_advance(bellman *b);

/* To be called after changing `problem` to another with the same rows, or changing `choice`. */
void bellman_forget_leads(bellman *b);

/* The largest size of a change. */
static inline double residual_of(const backup *last) {
    return last->high > -last->low ? last->high : -last->low;
}

/* The most by which rounding can have moved a change. */
static inline double noise_of(const backup *last) {
    return last->rounding + last->loss;
}

/* Reward plus discounted expectation of `values`, for every pair. */
void q_values_of(const problem *p, const double *values, double *q_values);

#endif
