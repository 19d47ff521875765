/* A component solved with next to no preparation, where that is enough: by its graph, and then by
 * Gauss-Seidel sweeps. A model may have a million components, so the arrays are kept between them.
 */
#ifndef SOLVER_REDUCE_QUICK_COMPONENT_H
#define SOLVER_REDUCE_QUICK_COMPONENT_H

#include "solver/control.h"
#include "solver/reduce/exit_value.h"
#include "solver/search/mixed_sweeps.h"

/* Of the known states that a component leads to. */
typedef struct boundary {
    double error;     /* the largest, where each is worth the high part of its value */
    double magnitude; /* the largest size of a finite value */
} boundary;

static inline void boundary_add(boundary *so_far, known_value v) {
    so_far->error = larger(so_far->error, v.error + fabs(v.low));
    so_far->magnitude = larger(so_far->magnitude, isinf(v.high) ? 0 : fabs(v.high));
}

typedef struct quick_solver {
    /* The caller sets these, and zeroes the rest. The problem has no discount. */
    control *control;
    const problem *whole;
    known_values *known;
    uint32_t *chosen; /* one a state of the whole */

    /* A copy of the component, numbered along the flow. The boundary follows, as terminal states.
     */
    problem part;
    const uint32_t *listed; /* each state's number in the whole */
    uint32_t n_members;
    boundary beyond;
    interval rewards;
    bool has_noise;

    size_t room_for_states, room_for_pairs, room_for_entries;
    uint32_t *first_pair, *first_entry, *next, *choice, *unsure, *distance;
    double *probability, *reward, *values, *upper, *lower;
    bool *is_sure, *usable;
    mixed_sweeps mixed;
    scratch owned;
} quick_solver;

/* From a look at some of the component's rows. */
bool quick_is_promising(const quick_solver *q, const uint32_t *states, uint32_t count);

/* The next three return false when out of memory. */

/* Makes known a large component that earns nothing and whose ways out all gain the same, which
 * saves its copy. It leaves any other as it is. */
bool quick_settle_in_place(quick_solver *q, const uint32_t *states, uint32_t count);

/* `states` are a component in postorder. `index` and `listed` are work space, with an entry for
 * each state of the whole and for the sink, and `listed` one more; `index` is NONE throughout, and
 * is left so. */
bool quick_load(quick_solver *q, const uint32_t *states, uint32_t count, uint32_t *index,
                uint32_t *listed);

/* Shares of the tolerance. */
typedef struct allowance {
    double aim, most;
} allowance;

/* Makes known those states that it can prove within the allowance. */
bool quick_solve(quick_solver *q, allowance share);

/* Leaves it usable. */
void quick_free(quick_solver *q);

#endif
