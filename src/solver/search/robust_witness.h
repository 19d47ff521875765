/* The search for a witness above a chance of arriving, where one player picks both the pairs and
 * the rows (certify/robust.h). */
#ifndef SOLVER_SEARCH_ROBUST_WITNESS_H
#define SOLVER_SEARCH_ROBUST_WITNESS_H

#include "solver/search/nature_search.h"

/* The player maximises, and a goal is worth `prize` to it: 1 or -1. */
typedef struct lone_player {
    const row_sets *sets; /* their `worth` and `favour` are not read */
    double prize;
    const bool *never;    /* for a prize of -1: the states in which it can keep from the goals */
    const double *values; /* near its optimum, and right in the terminal states and the sink */
    const double *chosen; /* the rows that earn them */
} lone_player;

/* Sets `*gap` to the most by which its optimum can exceed the values, as near to `target` as it can
 * be proven, or infinite. False when out of memory. */
bool bound_lone_player(control *c, const lone_player *player, double target, double *gap);

/* For a nature_search with no discount. */
bool solve_rows_for_total(const nature_search *s, control *c, const problem *p, settings how,
                          result *out);

#endif
