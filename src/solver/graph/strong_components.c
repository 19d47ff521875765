#include "solver/graph/strong_components.h"

enum {
    STATES_BETWEEN_CHECKS = 1 << 14
};

/* In `number`. A finished state's number is too high to be anyone's lowest. */
#define UNSEEN 0
#define FINISHED NONE

typedef struct frame {
    uint32_t state, pair, entry;
    uint32_t lowest; /* the least number reached from here */
} frame;

typedef struct traversal {
    const problem *p;
    const bool *usable;
    uint32_t *number, *root, *open;
    frame *path;
    uint32_t visited, n_open, depth;
} traversal;

static void enter(traversal *t, uint32_t state) {
    uint32_t pair = t->p->first_pair[state];
    t->number[state] = ++t->visited;
    t->open[t->n_open++] = state;
    t->path[t->depth++] = (frame){state, pair, t->p->first_entry[pair], t->visited};
}

static uint32_t next_unseen(const traversal *t, frame *saved) {
    const problem *p = t->p;
    frame at = *saved;
    for (; at.pair < p->first_pair[at.state + 1]; at.entry = p->first_entry[++at.pair])
        for (; t->usable[at.pair] && at.entry < p->first_entry[at.pair + 1]; at.entry++) {
            uint32_t number = t->number[p->next[at.entry]];
            if (number == UNSEEN) {
                *saved = at;
                return p->next[at.entry];
            }
            at.lowest = number < at.lowest ? number : at.lowest;
        }
    *saved = at;
    return NONE;
}

static void leave(traversal *t) {
    frame left = t->path[--t->depth];
    if (left.lowest < t->number[left.state]) {
        uint32_t *lowest = &t->path[t->depth - 1].lowest;
        *lowest = left.lowest < *lowest ? left.lowest : *lowest;
        return;
    }
    for (uint32_t member = NONE; member != left.state;) {
        member = t->open[--t->n_open];
        t->root[member] = left.state;
        t->number[member] = FINISHED;
    }
}

static bool traverse_from(run *r, traversal *t, uint32_t start) {
    for (uint32_t next = start; next != NONE || t->depth;) {
        if (next == NONE)
            leave(t);
        else
            enter(t, next);
        if (next != NONE && t->visited % STATES_BETWEEN_CHECKS == 0 && run_interrupted(r))
            return false;
        next = t->depth ? next_unseen(t, &t->path[t->depth - 1]) : NONE;
    }
    return true;
}

bool find_strong_components(run *r, const problem *p, const bool *usable, const uint32_t *states,
                            uint32_t count, uint32_t *root) {
    scratch arrays = {0};
    traversal t = {.p = p, .usable = usable};
    t.root = root;
    t.number = scratch_new(&arrays, uint32_t, p->n_states);
    t.open = scratch_new(&arrays, uint32_t, count);
    t.path = scratch_new(&arrays, frame, count);
    bool going = !arrays.failed && !run_interrupted(r);
    for (uint32_t i = 0; going && i < count; i++)
        t.number[states[i]] = UNSEEN;
    for (uint32_t i = 0; going && i < count; i++)
        going = t.number[states[i]] != UNSEEN || traverse_from(r, &t, states[i]);
    scratch_free(&arrays);
    return going;
}
