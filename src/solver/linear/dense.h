/* The direct solver's elimination on a full matrix, for a discounted chain of a few states. There,
 * finding blocks, an order and the pattern of the fill would cost several times the arithmetic. */
#ifndef SOLVER_LINEAR_DENSE_H
#define SOLVER_LINEAR_DENSE_H

#include "solver/linear/linear.h"
#include "solver/tuning.h"

static inline bool suits_dense(uint32_t n_states, double discount) {
    return n_states <= MOST_STATES_DENSE && discount < 1;
}

/* The doubles that the factors take. */
size_t dense_size(uint32_t n_states);

void dense_factorise(const equation *e, double *factors);
void dense_solve(const equation *e, const double *factors);

#endif
