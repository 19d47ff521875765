/* An end component is a set of states in which some policy can stay for ever while visiting them
 * all. The maximal ones do not overlap, and every run that never ends settles in one. */
#ifndef SOLVER_GRAPH_END_COMPONENTS_H
#define SOLVER_GRAPH_END_COMPONENTS_H

#include "solver/graph/predecessors.h"
#include "solver/run.h"

/* All states, divided into parts: each maximal end component, and each other state by itself. */
typedef struct end_components {
    uint32_t n_parts, n_components;
    uint32_t *part_of; /* one a state */
    uint32_t *first;   /* n_parts + 1: where each part's states begin in `members` */
    uint32_t *members;
    bool *inside; /* one a pair: it belongs to an end component */
    scratch owned;
} end_components;

typedef enum pair_filter {
    ANY_PAIRS,
    FREE_PAIRS /* those with no reward */
} pair_filter;

/* False when out of memory or interrupted. Free it either way. */
bool end_components_find(end_components *parts, run *r, const predecessors *graph,
                         pair_filter filter);
void end_components_free(end_components *parts);

/* The state's first pair that is inside, or NONE. */
uint32_t first_pair_inside(const end_components *parts, const problem *p, uint32_t state);

static inline bool is_component(const end_components *parts, const problem *p, uint32_t part) {
    return first_pair_inside(parts, p, parts->members[parts->first[part]]) != NONE;
}

#define FOR_EACH_MEMBER(member, parts, part)                                                       \
    for (const uint32_t *(member) = (parts)->members + (parts)->first[part];                       \
         (member) < (parts)->members + (parts)->first[(part) + 1]; (member)++)

#endif
