/* Nature's choice of one row. Either kind of set is a box cut by the plane of the distributions, so
 * the best row gives each outcome its least, and then fills the outcomes up in the order of their
 * merit: a continuous knapsack. In an L1 ball the least is 0 and the most is the given probability,
 * which the best outcome alone may exceed, by half the radius. */
#ifndef SOLVER_OPERATOR_NATURE_H
#define SOLVER_OPERATOR_NATURE_H

#include "solver/kernel.h"
#include "solver/row_sets.h"

typedef struct candidate {
    double merit;
    uint32_t at;
} candidate;

/* Work space for one thread. Each array has room for the longest row. */
typedef struct nature_room {
    double *merit; /* in: what nature gains by each outcome */
    double *row;   /* for the caller */
    double *upper;
    candidate *candidates;
} nature_room;

/* False when out of memory. Close it either way. */
bool nature_room_open(nature_room *room, const problem *p);
void nature_room_close(nature_room *room);

/* A difference of merit that is within both of these is no reason to change a row. */
typedef struct indifference {
    double absolute, relative;
} indifference;

/* Replaces `row`, a member of the pair's set, by the best one, and returns true; unless no move of
 * probability gains more than `doubt`. Then it raises `*forgone` to what the best move gains. */
bool nature_improve(const row_sets *s, uint32_t pair, const nature_room *room, indifference doubt,
                    double *row, double *forgone);

/* The expected merit under the best row, and the expected size of the merit. */
typedef struct best_merit {
    double mean, size;
} best_merit;

best_merit nature_best_merit(const row_sets *s, uint32_t pair, const nature_room *room);

/* Each probability of a chosen row is within this share of that in a true member of the set. */
#define CHOSEN_ROW_ERROR (24 * ROUNDOFF)

#endif
