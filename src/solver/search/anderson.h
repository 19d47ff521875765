/* Anderson acceleration of an iteration x -> g(x): the next x is the combination of the last few
 * results whose changes would cancel best, if g were linear. */
#ifndef SOLVER_SEARCH_ANDERSON_H
#define SOLVER_SEARCH_ANDERSON_H

#include "solver/scratch.h"
#include "solver/tuning.h"

/* It starts zeroed, and keeps its arrays from one iteration to the next. */
typedef struct anderson {
    size_t length, room;
    unsigned n_columns, newest; /* the newest lacks the change that is being made */
    /* From each step to the next: the difference of the changes, and that of the results. A column
     * is kept in units of its `size`. */
    float *changes, *results;
    double size[MIXED_STEPS], product[MIXED_STEPS][MIXED_STEPS];
    scratch owned;
} anderson;

/* Forgets all steps. Vectors have `length` entries, a multiple of 4. False when out of memory. */
bool anderson_start(anderson *a, size_t length);

/* `x` is g(`before`), and no entry has changed by more than `change`. Replaces `x` by the mix, and
 * copies that to `before`. */
void anderson_mix(anderson *a, double *before, double *x, double change);

void anderson_free(anderson *a);

#endif
