/* A Bellman operator that has no rows, with what a search needs in their place. */
#ifndef SOLVER_OPERATOR_MATRIX_FREE_H
#define SOLVER_OPERATOR_MATRIX_FREE_H

#include "solver/operator/operator.h"

/* A backup or a sweep fails once the solve is interrupted, but looks only after each so much work:
 * about a second. */
#define UNINTERRUPTED_WORK 0x1p29

typedef struct matrix_free matrix_free;
struct matrix_free {
    bellman_operator op;
    bool ends;
    uint32_t period; /* the steps after which some state variables are back where they were */

    /* To count steps, or the chance of an end, a criterion turns the rewards and worths off. A
     * terminal state is then one step from the sink, which is worth `at_end`. */
    bool pays;
    double at_end;
    /* A constant has been added to the values, so their own sizes do not tell what is a tie. */
    bool is_shifted;

    /* out = base + scale P values, for the chain P of the last backup's choice. `out` may be either
     * of the others. False if it could not be made. */
    bool (*sweep)(matrix_free *self, const double *values, double scale, const double *base,
                  double *out);
    double sweep_work;
};

#endif
