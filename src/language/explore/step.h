/* The choices and outcomes of a run of states. Private to this folder. */
#ifndef LANGUAGE_EXPLORE_STEP_H
#define LANGUAGE_EXPLORE_STEP_H

#include "language/explore/batch.h"
#include "language/explore/plan.h"

static inline bool pays_by_outcome(const explore_plan *plan) {
    return plan->reward.by_outcome != EXPR_ZERO || (plan->net->is_chain && plan->reward.by_action);
}

static inline bool pays_by_row(const explore_plan *plan) {
    return !pays_by_outcome(plan) && (plan->reward.by_state != EXPR_ZERO || plan->reward.by_action);
}

/* One thread's scratch. */
typedef struct stepper stepper;

/* NULL when out of memory. */
stepper *stepper_new(const explore_plan *plan);
void stepper_free(stepper *worker);
prober *stepper_reader(stepper *worker);

/* Expands the batch's states, and sets their entries of `terminal`. Once it holds very many
 * outcomes it stops, and lowers `end`. `keys` are those of all states. */
void expand_batch(stepper *worker, const uint64_t *keys, bool *terminal, batch *rows);

#endif
