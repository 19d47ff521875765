/* A policy's transition matrix P, packed small, and the equation that the linear solvers share.
 *
 * They solve for a correction to the values and need only a few digits of it: the next backup
 * measures what is left. Single precision is therefore enough for P. */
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
    size_t n_links; /* in use */
    uint32_t width; /* if not 0, every row is padded to this many links, with no probability */
    scratch owned;
} chain;

/* Close it even after a failure. */
bool chain_open(chain *c, const problem *p);
void chain_follow(chain *c, const uint32_t *choice);
void chain_close(chain *c);

/* Of one product with P, in multiplications. */
static inline size_t chain_work(const chain *c) {
    return c->n_links + 2 * (size_t)c->problem->n_states;
}

/* (I - discount P) x = residual, to be solved until no entry of the remainder exceeds `enough`. */
typedef struct equation {
    const chain *chain;
    double discount;  /* below 1 */
    double *residual; /* in: one a state; out: x, apart from `constant` */
    double size;      /* of its largest entry */
    double enough;
    double goal, least_work; /* the series goes on to this smaller remainder while it is cheap */
    double work_limit;       /* in multiplications */
    struct run *run;

    double constant; /* out: to be added to every entry of x */
    double left;     /* out: the size of the remainder */
    double work;     /* out */
} equation;

/* A quick, rough solver of the equation. `in` has an entry a state, and `out` one more. */
typedef struct preconditioner {
    void (*apply)(const void *context, const double *in, double *out);
    const void *context;
    double work; /* of one application */

    bool exact_but_for_a_cut; /* its remainder is 0 in all but a few states, however large there */
    const double *slow_mode;  /* NULL, or an error that it can hardly shrink; laid out as `out` */
} preconditioner;

#endif
