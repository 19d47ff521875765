/* Tarjan's algorithm, with its own stack, since a chain may be millions of states long. */
#ifndef SOLVER_GRAPH_STRONG_COMPONENTS_H
#define SOLVER_GRAPH_STRONG_COMPONENTS_H

#include "solver/control.h"

/* A problem's graph, with at most one of `usable` and `policy`. */
typedef struct subgraph {
    const problem *problem;
    const bool *usable;     /* one a pair: only these count */
    const uint32_t *policy; /* one a state: only this pair counts */

    /* Only these states, unless NULL. The pairs that count must lead to no others. */
    const uint32_t *states;
    uint32_t n_states;
} subgraph;

/* Sets each state's `root` to one state of its strongly connected component. Unless NULL, `order`
 * lists the states by component, each after all that it leads to. Within one they come in
 * depth-first postorder, so only links that close a cycle lead to a later state, and the root is
 * last. False when out of memory or when `c`, which may be NULL, is interrupted. */
bool find_strong_components(control *c, subgraph graph, uint32_t *root, uint32_t *order);

/* Returns whether to go on. */
typedef bool component_visitor(void *context, const uint32_t *states, uint32_t count);

/* Hands over each component in that order as soon as it is known, while its rows are in the cache.
 * `marks` has an entry a state, and one for the sink: 0 where it is to be visited, and otherwise
 * with the top bit set. A state is marked NONE before its visit, and the visitor may then change
 * the lower bits. False if the visitor stops it, too. */
bool visit_strong_components(control *c, const problem *p, uint32_t *marks,
                             component_visitor *visit, void *context);

/* Sets `is_left[root]` for each component that some pair leads out of, and clears it for the rest.
 * The graph must have all states. */
void mark_components_left(subgraph graph, const uint32_t *root, bool *is_left);

/* Sets `*proper` to whether the policy is sure to end from every state. False when out of memory.
 */
bool policy_is_proper(const problem *p, const uint32_t *policy, bool *proper);

#endif
