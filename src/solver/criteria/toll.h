/* Solving an ending problem again with b->toll taken from every reward. A negative toll is a bonus.
 */
#ifndef SOLVER_CRITERIA_TOLL_H
#define SOLVER_CRITERIA_TOLL_H

#include "solver/search.h"

typedef struct effort {
    int rounds;
    double steps; /* how far the values may move, in halves of the toll */
} effort;

/* Searches until half the toll is to spare: under a bonus, for every action; under a toll, for the
 * chosen ones, which must also be near their best. `*moved` is how far that left the values from
 * `before`, or INFINITY if they never got there with the effort allowed. False when out of memory.
 */
bool search_with_toll(search *s, const double *before, effort most, double *moved);

double largest_difference(const double *a, const double *b, uint32_t count);

#endif
