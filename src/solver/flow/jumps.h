/* The jump chain J of some states of a chain: where each goes when it moves. What leaves the set,
 * the discount included, is its leak. Positions number the set, upstream first. */
#ifndef SOLVER_FLOW_JUMPS_H
#define SOLVER_FLOW_JUMPS_H

#include "solver/certify/balance.h"
#include "solver/linear/direct.h"

typedef struct jump {
    uint32_t from, to;
    double chance;
} jump;

typedef struct jump_list {
    jump *jumps; /* sorted by `from` */
    size_t count;
} jump_list;

typedef struct jump_chain {
    uint32_t count;
    jump_list back, on; /* to an earlier position, and to a later one */
    double *moving;     /* by position: the chance of a jump in one step */
    double *leak;       /* by position */
    uint32_t width;     /* the longest jump, in positions */
    scratch owned;
} jump_chain;

/* Each state must be able to move. False when out of memory; free `owned` either way. */
bool jump_chain_build(jump_chain *made, state_list set);

/* The equation (I - J) x = b looks ahead, as values do. Its transpose follows the flow. */
typedef enum direction {
    AHEAD,
    WITH_THE_FLOW
} direction;

/* ---- bicgstab.c */

typedef struct jump_equation {
    const jump_chain *chain;
    direction way;
    const double *b; /* NULL is zeros. Where nothing leaks, it must leave the equation solvable */
    double *x;       /* in: a first guess */
    double enough;   /* the residual's largest entry; with the flow, the sum of their sizes */
    /* Asked after each step, with the multiplications that it took. */
    bool (*should_stop)(void *context, double work);
    void *context;
} jump_equation;

/* Gives up when the residual no longer falls. False when out of memory. */
bool jumps_iterate(const jump_equation *e);

/* ---- factors.c: the solver's sparse LU, both ways. */

typedef struct jump_factors {
    problem rows;
    chain links;
    direct lu;
} jump_factors;

/* The chain ends on leaving any of the `cut` positions. Where the update is abandoned,
 * `lu.solver.update_work` has what it would take. `factors` starts zeroed. */
update_outcome jump_factors_build(jump_factors *factors, const jump_chain *of, const uint32_t *cut,
                                  uint32_t n_cut, double work_limit, control *c);
/* Turns b into x. False when out of memory. */
bool jump_factors_solve(jump_factors *factors, direction way, double *vector);
void jump_factors_free(jump_factors *factors);

#endif
