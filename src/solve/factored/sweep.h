/* The chain of one policy, applied to values.
 *
 * The table after the action has a cell for every action that could be taken. Where those are far
 * more than the states, a sweep stops one pass short of it, and each state sums only its own row of
 * that pass's factor. */
#ifndef SOLVE_FACTORED_SWEEP_H
#define SOLVE_FACTORED_SWEEP_H

#include "solve/factored/tables.h"

/* Rows of a factor, whose targets are offsets in the table that its pass reads. */
typedef struct offset_rows {
    const uint32_t *first_edge, *offset;
    const double *weight;
} offset_rows;

typedef struct policy_chain {
    table_runner *tables;
    uint32_t n_states;
    const uint32_t *after; /* each state's cell after its action */
    bool is_stale;         /* those have changed since the last sweep */

    /* With a shortcut: its factor, and each state's row and lane in it. */
    offset_rows all;
    uint32_t *row, *lane;
    /* The states' rows side by side, where they are few of the factor's. */
    bool is_packed;
    buffer first_edge, offset, weight;
} policy_chain;

/* out = base + scale P values. `out` may be either of the others. False when out of memory. */
bool sweep_chain(policy_chain *chain, const double *values, double scale, const double *base,
                 double *out);
void policy_chain_close(policy_chain *chain);

#endif
