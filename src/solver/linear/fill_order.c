#include "solver/linear/fill_order.h"

#include "base/memory.h"

#include <limits.h>
#include <math.h>
#include <string.h>
#include <suitesparse/amd.h>

/* AMD takes the pattern by columns, but orders A + A', so rows serve as well. */
static void write_pattern(const chain *c, const uint32_t *root, const uint32_t *states,
                          uint32_t count, const uint32_t *index, int *first, int *linked) {
    const problem *p = c->problem;
    int links = 0;
    for (uint32_t i = 0; i < count; i++) {
        first[i] = links;
        FOR_EACH_ENTRY (entry, p, c->pair[states[i]])
            if (p->next[entry] < p->n_states && root[p->next[entry]] == root[states[0]])
                linked[links++] = (int)index[p->next[entry]];
    }
    first[count] = links;
}

/* Whether the states are linked only with their neighbours in the list, as those of a queue are. */
static bool is_path(const chain *c, const uint32_t *root, const uint32_t *states, uint32_t count,
                    const uint32_t *index) {
    const problem *p = c->problem;
    for (uint32_t i = 0; i < count; i++) {
        FOR_EACH_ENTRY (entry, p, c->pair[states[i]]) {
            uint32_t next = p->next[entry];
            if (next < p->n_states && root[next] == root[states[0]] &&
                (index[next] > i + 1 || index[next] + 1 < i))
                return false;
        }
    }
    return true;
}

bool order_for_little_fill(const chain *c, const uint32_t *root, uint32_t *states, uint32_t count,
                           uint32_t *index, fill_estimate *total) {
    if (count < LEAST_STATES_TO_ORDER)
        return true;
    size_t links = 0;
    for (uint32_t i = 0; i < count; i++) {
        index[states[i]] = i;
        links += row_length(c->problem, c->pair[states[i]]);
    }
    if (is_path(c, root, states, count, index)) {
        total->fill += count - 1;
        total->multiplications += count - 1;
        return true;
    }
    /* AMD breaks ties by the order given, and a grid's own is much better than a search's. */
    for (uint32_t state = 0, i = 0; count >= c->problem->n_states / 16 && i < count; state++)
        if (root[state] == root[states[0]])
            states[index[state] = i++] = state;
    /* amd.h gives 2.4 links + 9 count integers, and a copy of a pattern that is not sorted. */
    size_t amd_integers = 4 * links + 12 * (size_t)count;
    if (amd_integers > INT_MAX) {
        total->fill = total->multiplications = INFINITY;
        return true;
    }
    int *first = mem_new(int, 2 * (size_t)count + 1 + links);
    bool ordered = first && mem_reserve(amd_integers * sizeof(int));
    if (ordered) {
        int *order = first + count + 1, *linked = order + count;
        double info[AMD_INFO];
        write_pattern(c, root, states, count, index, first, linked);
        ordered = amd_order((int)count, first, linked, order, NULL, info) >= AMD_OK;
        mem_unreserve(amd_integers * sizeof(int));
        for (uint32_t i = 0; ordered && i < count; i++)
            order[i] = (int)states[order[i]];
        if (ordered)
            memcpy(states, order, count * sizeof *states);
        total->fill += info[AMD_LNZ];
        total->multiplications += info[AMD_NMULTSUBS_LU];
    }
    mem_free(first);
    return ordered;
}
