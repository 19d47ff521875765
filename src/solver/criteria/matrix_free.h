/* The endless criteria through an operator that has no rows, as far as a backup alone proves them:
 * discounted reward, average reward where one gain holds in all states, and total reward where
 * every policy ends. */
#ifndef SOLVER_CRITERIA_MATRIX_FREE_H
#define SOLVER_CRITERIA_MATRIX_FREE_H

#include "solver/operator/matrix_free.h"
#include "solver/solver.h"

typedef enum free_outcome {
    FREE_SOLVED,  /* or stopped */
    FREE_STALLED, /* short of the target */
    FREE_TIRED,   /* it has used up its work */
    FREE_UNEVEN,  /* under the average criterion, it has found no gain that holds in all states */
    FREE_ENDLESS, /* under the total criterion, from `refused_state` some policy never ends */
    FREE_FAILED   /* out of memory, stopped before there was a result, or the operator failed */
} free_outcome;

/* In all, and more for each step that still changes the policy. */
typedef struct work_allowance {
    double work, each_step;
} work_allowance;

/* The criterion is average reward if `out` has a gain, and otherwise follows from gamma. Its
 * choices are the operator's. After the first four outcomes there is a result. */
free_outcome solve_matrix_free(control *c, matrix_free *t, settings how, work_allowance allowed,
                               result *out);

#endif
