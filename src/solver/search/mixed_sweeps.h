/* Gauss-Seidel sweeps with Anderson acceleration. Where values spread by diffusion, that takes
 * about the square root of the sweeps. A mix may overshoot, and a loop that earns nothing would
 * keep the excess, so the states must have no such loop; and all values must have one sign. */
#ifndef SOLVER_SEARCH_MIXED_SWEEPS_H
#define SOLVER_SEARCH_MIXED_SWEEPS_H

#include "solver/control.h"
#include "solver/search/anderson.h"
#include "solver/search/sweep_plan.h"

/* It starts zeroed, and keeps its arrays from one estimate to the next. */
typedef struct mixed_sweeps {
    sweep_plan plan;
    anderson mixer;
} mixed_sweeps;

typedef enum sweeping_outcome {
    SWEEPS_SETTLED,
    SWEEPS_GIVEN_UP, /* their pace shows that Newton's method would be quicker */
    SWEEPS_NO_MEMORY
} sweeping_outcome;

/* Finds the estimate's values and policy. It also guesses at each witness, for the estimate's
 * states: as the values where every pair gains, or loses, twice the precision. */
sweeping_outcome mixed_sweeps_solve(mixed_sweeps *s, control *c, const estimate *e, double sign,
                                    witnesses guesses);

void mixed_sweeps_free(mixed_sweeps *s);

#endif
