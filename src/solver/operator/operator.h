/* A Bellman operator T, with an account of its rounding. Each kind of model or of backup is one
 * implementation, called once a backup and never once a row. */
#ifndef SOLVER_OPERATOR_OPERATOR_H
#define SOLVER_OPERATOR_OPERATOR_H

#include "solver/problem.h"

#include <math.h>

/* What a backup found. The change of a state is its improved value less its value. */
typedef struct backup {
    double low, high;    /* the least and greatest change */
    double total_change; /* the sum of their sizes */
    double magnitude;    /* the largest size of an improved value */
    uint32_t policy_changes;

    /* In exact arithmetic, no action improves a state by more than its change + `rounding`, and the
     * chosen one improves it by at least its change - `rounding` - `loss`. `rounding` is infinite
     * if any value was not finite. */
    double rounding, loss;

    /* Each state's best pair leads the next best by about this much or more.
     * An operator may leave it 0. No proof uses it. */
    double action_gap;
} backup;

typedef struct bellman_operator bellman_operator;
struct chain;

/* A vector v with its backup. */
typedef struct iterate {
    bellman_operator *op;
    double *values;   /* in: one a state, then 0 for the sink */
    double step_cost; /* in: taken from every reward, as a gain or as a perturbation */
    uint32_t stage;   /* in: under a finite horizon */
    double *improved; /* out: Tv, laid out as `values`; a terminal state gets its worth */
    uint32_t *choice; /* out: the first best pair of each state, or NONE */
    backup last;
    scratch owned;
} iterate;

struct bellman_operator {
    uint32_t n_states;
    double gamma;
    double work;         /* of one backup, in multiplications */
    const problem *rows; /* NULL if it has no matrix */

    /* Fills `improved`, `choice` and `last`, whatever `values` and `choice` hold. False if the
     * backup could not be made. */
    bool (*apply)(bellman_operator *op, iterate *at);

    /* Makes `out` the Markov chain of `choice`: the derivative of T, apart from gamma. */
    bool (*linearize)(bellman_operator *op, const uint32_t *choice, struct chain *out);
};

/* Starts from `initial`, or from zeros if it is NULL; where the operator has rows, terminal states
 * start at their worth. False when out of memory. Close it either way. */
bool iterate_open(iterate *at, bellman_operator *op, const double *initial);
void iterate_restart(iterate *at, const double *initial);
void iterate_close(iterate *at);

bool iterate_back_up(iterate *at);

/* Takes the improved values as the values. */
void iterate_advance(iterate *at);

/* Of two ranges of states together. */
backup backup_join(backup a, backup b);

/* The largest size of a change. */
static inline double residual_of(const backup *last) {
    return isnan(last->total_change) ? INFINITY : last->high > -last->low ? last->high : -last->low;
}

/* The most by which rounding can have moved a change. */
static inline double noise_of(const backup *last) {
    return last->rounding + last->loss;
}

#endif
