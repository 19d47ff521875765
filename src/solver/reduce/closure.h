/* Where a run can be kept, and where it can be forced, whatever the probabilities are. */
#ifndef SOLVER_REDUCE_CLOSURE_H
#define SOLVER_REDUCE_CLOSURE_H

#include "solver/graph/predecessors.h"

/* The pairs of a state that must lead only to states inside, for it to stay inside too. */
typedef enum closure_rule {
    EVERY_PAIR,
    SOME_PAIR,
    SOME_FREE_PAIR, /* one that earns nothing */
    CHOSEN_PAIR
} closure_rule;

/* Shrinks `inside`, which has an entry a state and one for the sink, to its greatest subset that is
 * closed under the rule. Terminal states stay as they are. `policy` is for CHOSEN_PAIR. False when
 * out of memory. */
bool keep_closed(const problem *p, closure_rule rule, const uint32_t *policy, bool *inside);

/* The same under SOME_PAIR, if a few sweeps are enough; it returns whether they were. `listed` is
 * work space, one a state. */
bool try_to_keep_closed(const problem *p, bool *inside, uint32_t *listed);

static inline bool stays_inside(const problem *p, uint32_t pair, const bool *inside) {
    bool stays = true;
    FOR_EACH_ENTRY (entry, p, pair)
        stays &= inside[p->next[entry]];
    return stays;
}

/* What it takes for a state to come a step nearer to the targets. */
typedef struct approach {
    bool by_every_pair, by_every_outcome;
} approach;

/* `steps` is as the `distance` of find_attractor. Unless it is NULL, `choice` gets the pair that
 * settled each state on the way. False when out of memory. */
bool count_steps(const predecessors *graph, approach how, uint32_t *steps, uint32_t *choice);

#endif
