/* Final values may be infinitely bad. A node or state is doomed if it may end in such a value. The
 * layered operator finds those from the graph alone, and sums only over the others. */
#ifndef SOLVE_DOOMED_H
#define SOLVE_DOOMED_H

#include "base/buffer.h"
#include "model/stages.h"
#include "solver/operator/operator.h"

/* A zeroed struct is ready for use. */
typedef struct doom {
    buffer finite;   /* double */
    buffer marks[2]; /* bool: of a layer's nodes, and of the next one's */
} doom;

/* The values with 0 for each infinite one. NULL when out of memory. */
const double *doom_hide(doom *work, const double *values, uint32_t n_states);

/* `after` has the value of each target of the stage's pairs, found from the hidden `values`. Those
 * that are doomed become `worst`. False when out of memory. */
bool doom_spread(doom *work, const model_stage *stage, const double *values, double worst,
                 double *after);

/* Sums up the backup again, over the states that are not doomed. */
void doom_summarize(iterate *at);

void doom_free(doom *work);

#endif
