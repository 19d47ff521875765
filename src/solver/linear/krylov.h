/* The generalised conjugate residual method (Eisenstat, Elman and Schultz), preconditioned. It
 * cannot break down. Its residual never grows, but for a first step that is taken whole where the
 * preconditioner is exact outside a cut. */
#ifndef SOLVER_LINEAR_KRYLOV_H
#define SOLVER_LINEAR_KRYLOV_H

#include "solver/linear/linear.h"

/* A quick, rough solver of the equation. `in` has an entry a state, and `out` one more. */
typedef struct preconditioner {
    void (*apply)(const void *context, const double *in, double *out);
    const void *context;
    double work; /* of one application */

    bool exact_but_on_a_cut; /* its residual is 0 in all but a few states, however large there */
    const double *slow_mode; /* NULL, or an error that it can hardly shrink; laid out as `out` */

    /* For an equation with no chain: its matrix times `in`, its size, and how many directions may
     * be remembered. */
    void (*multiply)(const void *context, const double *in, double *out);
    uint32_t n_states, directions;
} preconditioner;

/* False when out of memory. */
bool krylov_solve(equation *e, preconditioner inverse);

#endif
