/* A policy's transition matrix P, packed small.
 *
 * The iterative solvers find a correction to the values and need only a few digits of it: the next
 * backup measures what is left. Single precision is therefore enough for P, and negligible links
 * are left out. The direct solver reads the problem's own rows. */
#ifndef SOLVER_LINEAR_CHAIN_H
#define SOLVER_LINEAR_CHAIN_H

#include "solver/problem.h"

typedef struct chain_link {
    uint32_t next;
    float probability;
} chain_link;

/* Each state has room for its longest row, so a new policy rewrites only the rows that changed. */
typedef struct chain {
    const problem *problem;
    uint32_t *start, *length; /* one a state */
    uint32_t *pair;           /* one a state: whose row it holds */
    chain_link *links;
    size_t n_links;      /* in use */
    size_t rows_changed; /* since it was first filled */
    uint32_t width;      /* if not 0, every row is padded to this many links, with no probability */
    bool is_bare;        /* it holds only `pair`, which is all that dense.h reads */

    /* 0, or a number that stays the same while only the probabilities of the problem change. */
    size_t pattern;
    scratch owned;
} chain;

/* A chain starts zeroed, and stays with the rows of one problem. False when out of memory. */
bool chain_follow(chain *c, const problem *p, const uint32_t *choice);
void chain_close(chain *c);

/* Of one product with P, in multiplications. */
static inline size_t chain_work(const chain *c) {
    return c->n_links + 2 * (size_t)c->problem->n_states;
}

#endif
