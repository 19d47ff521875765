#include "solver/gauss_seidel.h"

#include "solver/kernel.h"

#include <math.h>

enum {
    LONGEST_ROW_SEARCHED = 32,
    LOOK_AHEAD = 4
};

ALWAYS_INLINE double chance_of_staying(const problem *p, uint32_t state, uint32_t pair) {
    double chance = 0;
    if (p->first_entry[pair + 1] - p->first_entry[pair] <= LONGEST_ROW_SEARCHED)
        FOR_EACH_ENTRY (entry, p, pair)
            if (p->next[entry] == state)
                chance += p->probability[entry];
    return smaller(chance, 1);
}

ALWAYS_INLINE void update_state(const problem *p, sweep how, uint32_t state, double *values) {
    if (is_terminal(p, state))
        return;
    double best = -INFINITY, value = values[state];
    FOR_EACH_PAIR (pair, p, state) {
        double q = p->reward[pair] - how.toll + p->gamma * expected(p, pair, values);
        double staying = chance_of_staying(p, state, pair);
        best = larger(best, staying > 0 ? value + (q - value) / (1 - how.discount * staying) : q);
    }
    values[state] = best;
}

/* Each step of the way to a state's rows is fetched once the one before it has arrived. */
ALWAYS_INLINE void fetch_ahead(const problem *p, const uint32_t *next_states) {
    __builtin_prefetch(p->first_pair + next_states[-3 * LOOK_AHEAD]);
    uint32_t pair = p->first_pair[next_states[-2 * LOOK_AHEAD]];
    __builtin_prefetch(p->first_entry + pair);
    __builtin_prefetch(p->reward + pair);
    uint32_t entry = p->first_entry[p->first_pair[next_states[-LOOK_AHEAD]]];
    __builtin_prefetch(p->next + entry);
    __builtin_prefetch(p->probability + entry);
    __builtin_prefetch(p->probability + entry + MODEL_ENTRY_PADDING);
}

VECTORISED void gauss_seidel_sweep(const problem *shared, sweep how, double *values) {
    const problem p = *shared; /* a copy, so that the compiler knows that no store changes it */
    for (uint32_t left = p.n_states; left-- > 0;) {
        if (how.order && left >= 3 * LOOK_AHEAD)
            fetch_ahead(&p, how.order + left);
        update_state(&p, how, how.order ? how.order[left] : p.n_states - 1 - left, values);
    }
}
