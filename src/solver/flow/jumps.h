/* The jump chain J of some states of a chain: where each goes when it moves. What leaves the set,
 * the discount included, is its leak. Positions number the set, upstream first. */
#ifndef SOLVER_FLOW_JUMPS_H
#define SOLVER_FLOW_JUMPS_H

#include "solver/certify/balance.h"
#include "solver/linear/band.h"
#include "solver/linear/direct.h"

typedef struct jump {
    uint32_t from, to;
    double chance;
} jump;

/* The jumps from a range of positions. Those to an earlier position come first, with `from` rising;
 * and then those to a later one, with `from` falling. */
typedef struct jump_part {
    const jump *back, *back_end, *on, *on_end;
} jump_part;

typedef struct jump_chain {
    band_shape shape;
    jump_part *parts; /* in the order of their positions */
    uint32_t n_parts;
    size_t n_jumps;
    double *moving; /* by position: the chance of a jump in one step */
    double *leak;   /* by position */
    scratch owned;
} jump_chain;

#define FOR_EACH_JUMP(each, of)                                                                    \
    for (const jump_part *part_ = (of)->parts; part_ < (of)->parts + (of)->n_parts; part_++)       \
        for (const jump *(each) = part_->back;                                                     \
             ((each) = (each) == part_->back_end ? part_->on : (each)) < part_->on_end; (each)++)

/* Each state must be able to move. False when out of memory; free `owned` either way. */
bool jump_chain_build(jump_chain *made, state_list set);

/* The equation (I - J) x = b looks ahead, as values do. Its transpose follows the flow. */
typedef enum direction {
    AHEAD,
    WITH_THE_FLOW
} direction;

/* ---- bicgstab.c */

/* Its vectors are padded with zeros to whole quads. */
typedef struct jump_equation {
    const jump_chain *chain;
    direction way;
    const double *b; /* NULL is zeros. Where nothing leaks, it must leave the equation solvable */
    double *x;       /* out */
    double *y;       /* what x is found from, to go on with. At first 0; positive if b is NULL */

    /* The residual's largest entry; with the flow, the sum of their sizes. If b is NULL, as a share
     * of the largest entry of x. It is lowered to what was reached. */
    double accuracy;

    /* Asked after each step, with its multiplications and the share of the digits that are won. */
    bool (*should_stop)(void *context, double work, double progress);
    void *context;
} jump_equation;

/* Gives up when the residual no longer falls. False when out of memory. */
bool jumps_iterate(jump_equation *e);

/* ---- factors.c: the solver's sparse LU or a band, both ways. */

typedef struct jump_factors {
    bool ready;
    band narrow; /* in place of the rest, if it has cells */
    problem rows;
    chain links;
    direct lu;
} jump_factors;

/* Of the band, if that is cheaper than finding the sparse LU's order; and otherwise of that. */
double least_factoring_work(const jump_chain *of);
bool suits_band(const jump_chain *of);

/* The chain ends on leaving a position that `is_cut`. Where the update is abandoned,
 * `lu.solver.update_work` has what it would take. `factors` starts zeroed. */
update_outcome jump_factors_build(jump_factors *factors, const jump_chain *of, const bool *is_cut,
                                  double work_limit, control *c);
/* Turns b into x. False when out of memory. */
bool jump_factors_solve(jump_factors *factors, direction way, double *vector);
void jump_factors_free(jump_factors *factors);

#endif
