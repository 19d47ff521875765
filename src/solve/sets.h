/* A model's uncertain probabilities as the solver takes them, and nature's choice as a model. */
#ifndef SOLVE_SETS_H
#define SOLVE_SETS_H

#include "solve/call.h"
#include "solver/row_sets.h"

/* Nature chooses among outcomes, since each may pay its own reward. With intervals each is an entry
 * of the sets. For a ball, those that lead to the same place are one. */
typedef struct posed_sets {
    row_sets sets;
    model_outcomes outcomes, listed; /* the model's; and the same, if they had to be worked out */
    uint32_t *entry_of;              /* one an outcome; NULL where each is an entry */
} posed_sets;

/* From `job->problem`. Free it even after a failure. */
bool pose_sets(posed_sets *posed, const call *job);
void posed_sets_free(posed_sets *posed);

/* Whether nature must leave each outcome some chance. */
bool sets_keep_their_graph(const row_sets *s);

/* nature_model.c: the model whose rows are `chosen`, with its outcomes and goal, but with
 * no labels or measures. NULL on failure. */
mdpd_model *model_under_nature(const mdpd_model *model, const posed_sets *posed,
                               const double *chosen, mdpd_error *error);

#endif
