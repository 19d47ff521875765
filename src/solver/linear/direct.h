/* An exact sparse LU factorisation: the floor under the iterative solvers.
 *
 * The chain's strongly connected components are its blocks, and SuiteSparse's AMD orders each to
 * keep the fill low. A pivot is the sum of what leaves its state (Grassmann, Taksar and Heyman), so
 * nothing is ever subtracted: where b has one sign, each entry of x is accurate relative to its own
 * size, however long the chain takes to end. A general LU, such as KLU, loses a digit for each
 * factor of ten in that time. certify/evaluation.c rests on this, and on the use of one thread. */
#ifndef SOLVER_LINEAR_DIRECT_H
#define SOLVER_LINEAR_DIRECT_H

#include "solver/linear/linear.h"

/* Of two positions i < j: the chance of going from i to j, and the weight of the link back. */
typedef double link_pair __attribute__((vector_size(16), aligned(8)));

typedef struct direct {
    linear_solver solver;
    bool ready;
    bool has_closed_class; /* some block is never left, so x is meaningless there */
    double most_steps;     /* for the caller to keep with the factors; 0 after an update */
    double discount;       /* of the factors */
    size_t rows_changed;   /* the chain's count when they were built */

    uint32_t *state_at; /* by position: blocks downstream first, each in its order of elimination */
    uint32_t *root;     /* one a state: the same for all states of a block */
    double *pivot;      /* by position */

    /* By position, the later positions of its block that it is linked with, rising. */
    size_t *first, capacity;
    uint32_t *later;
    link_pair *links;

    /* The work space, kept for a chain with a `pattern`: while that lasts, an update needs neither
     * blocks nor an order, and knows its fill. */
    struct factoring *kept;
    size_t pattern;

    double *dense; /* in place of all those arrays (dense.h), or NULL */
    scratch owned;
} direct;

/* An update is abandoned where it would exceed the equation's work limit. */
direct direct_solver(void);

/* Frees the factors. It stays usable. */
void direct_discard(direct *s);

#endif
