/* Where the last `require` varies by stage, the first link keeps the pairs that it forbids too, so
 * that the nodes after them stay as they are. This picks out those that one stage allows. */
#ifndef LANGUAGE_STAGED_SCREEN_H
#define LANGUAGE_STAGED_SCREEN_H

#include "base/buffer.h"
#include "language/flat/flat.h"
#include "model/stages.h"

/* A zeroed struct is empty. */
typedef struct screen {
    buffer first_pair, action, target, reward;
} screen;

/* Gives `stage` the pairs that are `allowed`; that and `edges` have an entry for each of `all`.
 * `*fits` says that `allowed` has no fault and leaves each state an action, if it had one. False
 * when out of memory. */
bool screen_pairs(screen *kept, const flat_pairs *all, const double *allowed, stage_edges edges,
                  model_stage *stage, bool *fits);

void screen_free(screen *kept);

#endif
