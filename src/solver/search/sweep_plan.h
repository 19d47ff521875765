/* A Gauss-Seidel sweep of short rows, as one flat list of steps. A loop over each state's pairs and
 * each pair's entries is mispredicted about once a state, which costs more than its arithmetic. */
#ifndef SOLVER_SEARCH_SWEEP_PLAN_H
#define SOLVER_SEARCH_SWEEP_PLAN_H

#include "solver/estimate.h"

/* It starts zeroed, and keeps its arrays from one estimate to the next. */
typedef struct sweep_plan {
    /* By place. The estimate's states come first, in the order of the sweep; then zeros, up to a
     * multiple of 4; then the other states that they lead to. */
    double *values;
    double *before; /* work space for the caller */
    uint32_t *state_at;
    size_t length; /* of the first two parts */

    uint32_t *place; /* one a state */
    struct sweep_step *steps;
    struct step_kind *kinds;
    size_t n_steps, n_kinds;
    size_t room_for_states, room_for_steps, room_for_kinds;
    scratch owned;
} sweep_plan;

/* It leaves out the pairs that only loop, and those that may lead to minus infinity. False when out
 * of memory, and then it must be freed. */
bool sweep_plan_make(sweep_plan *plan, const estimate *e);

/* From now on, the value of each pair is multiplied by `factor`. */
void sweep_plan_scale(sweep_plan *plan, double factor);

void sweep_plan_run(const sweep_plan *plan);

void sweep_plan_free(sweep_plan *plan);

#endif
