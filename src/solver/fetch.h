/* For a pass that visits the states in an order of its own, which the processor cannot foresee. */
#ifndef SOLVER_FETCH_H
#define SOLVER_FETCH_H

#include "base/vector.h"
#include "solver/problem.h"

#define FETCH_DISTANCE 24

/* The order goes on from `state` by this `step`, for at least the distance. Each part of the way to
 * a state's rows is fetched once the one before it has arrived. */
ALWAYS_INLINE void fetch_rows_ahead(const problem *p, const uint32_t *state, ptrdiff_t step) {
    ptrdiff_t third = step * (FETCH_DISTANCE / 3);
    __builtin_prefetch(p->first_pair + state[3 * third]);
    uint32_t pair = p->first_pair[state[2 * third]];
    __builtin_prefetch(p->first_entry + pair);
    __builtin_prefetch(p->reward + pair);
    uint32_t entry = first_entry_of(p, state[third]);
    for (int line = 0; line < 2; line++)
        __builtin_prefetch(p->next + entry + line * 15);
    for (int line = 0; line < 3; line++)
        __builtin_prefetch(p->probability + entry + line * 8);
}

#endif
