/* The master program of column generation (Dantzig and Wolfe): the best mixture of the policies
 * that have been found so far. With amounts a[j][0..m] of policy j, all to be large, it is
 *
 *     maximise sum w[j] a[j][0]   subject to   sum w[j] a[j][i] >= least[i],  sum w[j] = 1,  w >=
 * 0.
 *
 * It only steers the search: no proof rests on it. */
#ifndef ANALYSIS_BUDGET_MASTER_H
#define ANALYSIS_BUDGET_MASTER_H

#include "solver/scratch.h"

#include <stdint.h>

typedef struct master {
    uint32_t n_rows; /* one for the sum of the weights, then one a limit */
    uint32_t n_columns, most_columns;

    /* After master_solve. The weights are those of the basis, so at most `n_rows` are positive. */
    bool is_feasible; /* if not, it has minimised the shortfalls, and `price[0]` is 0 */
    double *price;    /* n_rows: the weight of each amount in the next policy's objective */
    double *weight;   /* n_columns */
    double value;     /* what the mixture is worth at those prices */

    /* Private. */
    double *least, *eased; /* n_rows: the limits as given, and as they are taken here */
    double *unit;          /* n_rows: the size of each amount */
    double *amounts;       /* most_columns x n_rows */
    bool *is_ray;          /* most_columns */
    uint64_t *last_used;   /* most_columns: the call in which it was last in the basis */
    uint64_t calls;
    uint32_t *basis, *pivots;
    double *factors, *level, *dual, *direction;
    scratch owned;
} master;

/* `least` has an entry for each amount; the first is unused, and others may be -INFINITY. False
 * when out of memory. Close it either way. */
bool master_open(master *lp, uint32_t n_amounts, const double *least);
void master_close(master *lp);

/* Returns the column's place, which may be that of an idle one. A ray is a loop that can be
 * repeated any number of times, so its weight is no part of the sum. */
uint32_t master_add(master *lp, const double *amounts, bool is_ray);

/* False if the rays make it unbounded. */
bool master_solve(master *lp);

/* Takes the shortfalls that are left as met, for limits that only rounding keeps out of reach. */
void master_forgive(master *lp);

#endif
