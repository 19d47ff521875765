/* An approximate inverse of I - discount P, by eliminating states one at a time and dropping the
 * weak links that this creates: an incomplete LU factorisation with a threshold.
 *
 * As in the method of Grassmann, Taksar and Heyman, a pivot is the sum of what leaves the state, so
 * nothing cancels however slowly the chain ends. A dropped link becomes a self-loop, which keeps
 * the inverse exact for the slowly varying errors that sweeps cannot remove. */
#ifndef SOLVER_LINEAR_ELIMINATION_H
#define SOLVER_LINEAR_ELIMINATION_H

#include "solver/linear/chain.h"

/* Between positions in the order. */
typedef struct edge {
    uint32_t from, to;
    double weight;
} edge;

typedef struct edge_list {
    edge *edges;
    size_t count, capacity;
} edge_list;

/* The order is cut into segments that are eliminated side by side. Links back to an earlier segment
 * are dropped; links forward, where the flow goes, are kept. */
enum {
    MOST_SEGMENTS = 2
};

typedef struct elimination {
    uint32_t n_states, n_segments;
    uint32_t *position;    /* one a state; NONE for the sink */
    double *inverse_pivot; /* one a position */
    double *solving;       /* one a position, while the factors are applied */
    edge_list backward[MOST_SEGMENTS], forward[MOST_SEGMENTS];
    double work;       /* that it took to build, in multiplications */
    double apply_work; /* of one application */
    scratch owned;
} elimination;

typedef enum elimination_result {
    ELIMINATED,
    ELIMINATION_ABANDONED, /* it grew too large for the chain, or the run was interrupted */
    ELIMINATION_NO_MEMORY,
} elimination_result;

/* `order` lists the states, upstream first. Links weaker than `threshold` times the strongest of
 * their row are dropped. */
elimination_result elimination_build(elimination *factors, const equation *e, const uint32_t *order,
                                     double threshold, bool in_segments);

/* The result borrows `factors`. */
preconditioner elimination_as_preconditioner(const elimination *factors);

void elimination_free(elimination *factors);

#endif
