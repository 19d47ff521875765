#include "solver/graph/attractor.h"

#include "base/vector.h"
#include "solver/tuning.h"

#include <math.h>
#include <string.h>

uint32_t *no_targets(scratch *owner, const problem *p) {
    size_t count = (size_t)p->n_states + 1;
    uint32_t *distance = scratch_new(owner, uint32_t, count);
    return distance ? memset(distance, 0xff, count * sizeof *distance) : NULL;
}

/* Any pair that can come nearer arrives in the end, but one that does so only by slipping against
 * its own drift takes exponentially long. This takes the one that comes nearest on average. */
ALWAYS_INLINE uint32_t most_direct_pair(const problem *p, const bool *usable,
                                        const uint32_t *distance, uint32_t state) {
    uint32_t best = NONE;
    double least = INFINITY;
    FOR_EACH_PAIR (pair, p, state) {
        bool nearer = false;
        double expected = 0;
        FOR_EACH_ENTRY (entry, p, pair) {
            nearer |= distance[p->next[entry]] < distance[state];
            expected += p->probability[entry] * distance[p->next[entry]];
        }
        if (nearer && (!usable || usable[pair]) && expected < least) {
            least = expected;
            best = pair;
        }
    }
    return best;
}

static void choose_direct_pairs(const problem *given, const bool *usable, const uint32_t *distance,
                                uint32_t *choice) {
    const problem p = *given; /* a copy, so that the compiler knows that it stays */
    for (uint32_t state = 0; state < p.n_states; state++)
        if (distance[state] && distance[state] != NONE)
            choice[state] = most_direct_pair(&p, usable, distance, state);
}

bool find_attractor(const predecessors *graph, const bool *usable, uint32_t *distance,
                    uint32_t *choice) {
    uint32_t n = graph->problem->n_states, reached = 0;
    scratch arrays = {0};
    uint32_t *queue = scratch_new(&arrays, uint32_t, (size_t)n + 1);
    if (!queue)
        return false;
    for (uint32_t state = 0; state <= n; state++)
        if (distance[state] == 0)
            queue[reached++] = state;
    for (uint32_t i = 0; i < reached && reached <= n; i++)
        FOR_EACH_ARRIVAL (from, graph, queue[i]) {
            uint32_t state = graph->state_of[from->pair];
            if (distance[state] == NONE && (!usable || usable[from->pair])) {
                distance[state] = distance[queue[i]] + 1;
                queue[reached++] = state;
            }
        }
    scratch_free(&arrays);
    if (choice)
        choose_direct_pairs(graph->problem, usable, distance, choice);
    return true;
}

ALWAYS_INLINE bool leads_to(const problem *p, const bool *usable, const uint32_t *distance,
                            uint32_t state, uint32_t wanted) {
    FOR_EACH_PAIR (pair, p, state)
        for (uint32_t entry = p->first_entry[pair];
             (!usable || usable[pair]) && entry < p->first_entry[pair + 1]; entry++)
            if (distance[p->next[entry]] == wanted)
                return true;
    return false;
}

/* Each level asks the states that are left whether they lead to the level before. Returns whether
 * that came to an end within the visits allowed. */
static bool find_levels(const problem *p, const bool *usable, uint32_t *distance, uint32_t *left) {
    uint32_t count = 0;
    for (uint32_t state = 0; state < p->n_states; state++) {
        left[count] = state;
        count += distance[state] && !is_terminal(p, state);
    }
    size_t visits = 0, most = FREE_VISITS + (size_t)MOST_VISITS_A_STATE * count;
    for (uint32_t level = 0, kept = 0; visits <= most; level++, count = kept, kept = 0) {
        for (uint32_t i = 0; i < count; i++)
            if (leads_to(p, usable, distance, left[i], level))
                distance[left[i]] = level + 1;
            else
                left[kept++] = left[i];
        if (kept == count)
            return true;
        visits += count;
    }
    return false;
}

bool find_near_attractor(const problem *p, const bool *usable, uint32_t *distance, uint32_t *choice,
                         uint32_t *listed) {
    if (find_levels(p, usable, distance, listed)) {
        choose_direct_pairs(p, usable, distance, choice);
        return true;
    }
    for (uint32_t state = 0; state < p->n_states; state++)
        distance[state] = distance[state] ? NONE : 0;
    predecessors graph;
    bool found = predecessors_build(&graph, p) && find_attractor(&graph, usable, distance, choice);
    predecessors_free(&graph);
    return found;
}

uint32_t *ends_as_targets(scratch *owner, const problem *p) {
    uint32_t *distance = no_targets(owner, p);
    for (uint32_t state = 0; distance && state <= p->n_states; state++)
        if (state == p->n_states || is_terminal(p, state))
            distance[state] = 0;
    return distance;
}

bool make_proper(const predecessors *graph, uint32_t *policy) {
    const problem *p = graph->problem;
    scratch arrays = {0};
    uint32_t *distance = ends_as_targets(&arrays, p);
    bool *chosen = scratch_zero(&arrays, bool, p->n_pairs), all_end = true;
    bool going = !arrays.failed;
    for (uint32_t state = 0; going && state < p->n_states; state++)
        if (policy[state] != NONE)
            chosen[policy[state]] = true;
    going = going && find_attractor(graph, chosen, distance, NULL);
    for (uint32_t state = 0; going && state < p->n_states; state++) {
        all_end &= distance[state] != NONE;
        distance[state] = distance[state] == NONE ? NONE : 0;
    }
    going = going && (all_end || find_attractor(graph, NULL, distance, policy));
    scratch_free(&arrays);
    return going;
}
