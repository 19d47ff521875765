#include "solver/graph/strong_components.h"

#include "solver/kernel.h"
#include "solver/tuning.h"

/* In `number`. A finished state's number is too high to be anyone's lowest. */
#define UNSEEN 0
#define FINISHED NONE

/* A state's links are read in runs of consecutive entries. */
typedef struct frame {
    uint32_t state, entry, end;
    uint32_t pair;   /* with `usable`: where the next run is looked for */
    uint32_t lowest; /* the least number reached from here */
} frame;

ALWAYS_INLINE frame first_run(const subgraph *graph, uint32_t state) {
    const problem *p = graph->problem;
    uint32_t first = p->first_pair[state], end = p->first_pair[state + 1];
    if (graph->usable || first == end)
        return (frame){.state = state, .pair = first};
    if (graph->policy)
        end = (first = graph->policy[state]) + 1;
    return (frame){.state = state, .entry = p->first_entry[first], .end = p->first_entry[end]};
}

ALWAYS_INLINE bool next_run(const subgraph *graph, frame *at) {
    const problem *p = graph->problem;
    for (; graph->usable && at->pair < p->first_pair[at->state + 1]; at->pair++)
        if (graph->usable[at->pair]) {
            at->entry = p->first_entry[at->pair];
            at->end = p->first_entry[++at->pair];
            return true;
        }
    return false;
}

typedef struct traversal {
    subgraph graph;
    uint32_t *number, *root, *open, *order;
    frame *path;
    uint32_t visited, n_open, n_listed;
    component_visitor *visit; /* in place of `root` and `order` */
    void *context;
} traversal;

/* The search soon comes to the states that are numbered next to this one, and a visitor reads all
 * of their rows. With many such places in progress, the processor does not see that for itself. */
ALWAYS_INLINE void fetch_around(const traversal *t, uint32_t state, uint32_t entry) {
    const problem *p = t->graph.problem;
    uint32_t pair = p->first_pair[state];
    for (ptrdiff_t side = -1; side <= 1; side += 2) {
        __builtin_prefetch(t->number + state + side * 16);
        __builtin_prefetch(p->first_pair + state + side * 16);
        __builtin_prefetch(p->first_entry + pair + side * 16);
        __builtin_prefetch(p->next + entry + side * 16);
        __builtin_prefetch(p->reward + pair + side * 8);
        __builtin_prefetch(p->probability + entry + side * 8);
    }
}

ALWAYS_INLINE frame enter(traversal *t, uint32_t state) {
    frame at = first_run(&t->graph, state);
    at.lowest = t->number[state] = ++t->visited;
    if (t->visit)
        fetch_around(t, state, at.entry);
    return at;
}

ALWAYS_INLINE uint32_t next_unseen(const traversal *t, frame *at) {
    const uint32_t *next = t->graph.problem->next;
    do
        while (at->entry < at->end) {
            uint32_t state = next[at->entry++], number = t->number[state];
            if (number == UNSEEN)
                return state;
            at->lowest = number < at->lowest ? number : at->lowest;
        }
    while (next_run(&t->graph, at));
    return NONE;
}

/* `open` holds the states that were left but are in no component yet, in the order of leaving. */
ALWAYS_INLINE bool close_component(traversal *t, uint32_t root) {
    uint32_t end = t->n_open, number = t->number[root];
    while (t->n_open && t->number[t->open[t->n_open - 1]] >= number)
        t->n_open--;
    for (uint32_t i = t->n_open; i < end; i++) {
        t->number[t->open[i]] = FINISHED;
        if (t->root)
            t->root[t->open[i]] = root;
        if (t->order)
            t->order[t->n_listed++] = t->open[i];
    }
    return !t->visit || t->visit(t->context, t->open + t->n_open, end - t->n_open);
}

ALWAYS_INLINE bool traverse_from(control *c, traversal *t, uint32_t start) {
    uint32_t depth = 0;
    for (frame at = enter(t, start);;) {
        uint32_t next = next_unseen(t, &at);
        if (next != NONE) {
            t->path[depth++] = at;
            at = enter(t, next);
            if (t->visited % STATES_BETWEEN_CHECKS == 0 && c && control_interrupted(c))
                return false;
            continue;
        }
        uint32_t lowest = at.lowest;
        t->open[t->n_open++] = at.state;
        if (lowest == t->number[at.state] && !close_component(t, at.state))
            return false;
        if (!depth)
            return true;
        at = t->path[--depth];
        at.lowest = lowest < at.lowest ? lowest : at.lowest;
    }
}

ALWAYS_INLINE bool begin_traversal(control *c, traversal *t, uint32_t count, scratch *arrays) {
    t->open = scratch_new(arrays, uint32_t, count);
    t->path = scratch_new(arrays, frame, count);
    return !arrays->failed && !(c && control_interrupted(c));
}

bool find_strong_components(control *c, subgraph graph, uint32_t *root, uint32_t *order) {
    const problem p = *graph.problem; /* a copy, so that the compiler knows that it stays */
    const uint32_t *states = graph.states, count = states ? graph.n_states : p.n_states;
    scratch arrays = {0};
    traversal t = {.graph = graph};
    t.graph.problem = &p;
    t.root = root;
    t.order = order;
    t.number = scratch_new(&arrays, uint32_t, (size_t)p.n_states + 1);
    bool going = begin_traversal(c, &t, count, &arrays);
    if (going)
        t.number[p.n_states] = FINISHED;
    for (uint32_t i = 0; going && i < count; i++)
        t.number[states ? states[i] : i] = UNSEEN;
    for (uint32_t i = 0; going && i < count; i++) {
        uint32_t state = states ? states[i] : i;
        going = t.number[state] != UNSEEN || traverse_from(c, &t, state);
    }
    scratch_free(&arrays);
    return going;
}

ALWAYS_INLINE bool leads_only_to_finished(const traversal *t, uint32_t state) {
    const problem *p = t->graph.problem;
    uint32_t all = FINISHED;
    for (uint32_t entry = first_entry_of(p, state), end = first_entry_of(p, state + 1); entry < end;
         entry++)
        all &= t->number[p->next[entry]];
    return all >> 31;
}

ALWAYS_INLINE bool visit_from(control *c, traversal *t, uint32_t state) {
    if (!leads_only_to_finished(t, state))
        return traverse_from(c, t, state);
    t->number[state] = FINISHED;
    return t->visit(t->context, &state, 1);
}

/* Most models number a state before those that it leads to. Starting from the last state then
 * reads their rows almost in the order in which they are stored. */
bool visit_strong_components(control *c, const problem *given, uint32_t *marks,
                             component_visitor *visit, void *context) {
    const problem p = *given;
    scratch arrays = {0};
    traversal t = {.graph = {.problem = &p}, .visit = visit, .context = context};
    t.number = marks;
    bool going = begin_traversal(c, &t, p.n_states, &arrays);
    for (uint32_t state = p.n_states; going && state-- > 0;)
        going = (t.number[state] != UNSEEN || visit_from(c, &t, state)) &&
                (state % STATES_BETWEEN_CHECKS || !state || !control_interrupted(c));
    scratch_free(&arrays);
    return going;
}

void mark_components_left(subgraph graph, const uint32_t *root, bool *is_left) {
    const problem *p = graph.problem;
    memset(is_left, false, p->n_states);
    for (uint32_t state = 0; state < p->n_states; state++) {
        frame at = first_run(&graph, state);
        bool leaves = false;
        do
            for (; at.entry < at.end; at.entry++)
                leaves |=
                    p->next[at.entry] == p->n_states || root[p->next[at.entry]] != root[state];
        while (next_run(&graph, &at));
        is_left[root[state]] |= leaves;
    }
}

bool policy_is_proper(const problem *p, const uint32_t *policy, bool *proper) {
    scratch arrays = {0};
    subgraph graph = {.problem = p, .policy = policy};
    uint32_t *root = scratch_new(&arrays, uint32_t, p->n_states);
    bool *is_left = scratch_new(&arrays, bool, p->n_states);
    bool found = !arrays.failed && find_strong_components(NULL, graph, root, NULL);
    if (found)
        mark_components_left(graph, root, is_left);
    *proper = found;
    for (uint32_t state = 0; found && state < p->n_states; state++)
        *proper &= is_left[root[state]] || is_terminal(p, state);
    scratch_free(&arrays);
    return found;
}
