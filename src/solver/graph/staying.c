#include "solver/graph/staying.h"

#include "solver/graph/predecessors.h"
#include "solver/graph/strong_components.h"
#include "solver/operator/nature.h"
#include "solver/tuning.h"

/* Groups of states, each shrinking to the part in which a run can be kept. */
typedef struct closing {
    const row_sets *s;
    bool after_every_pair;
    uint32_t *group; /* one a state, and the sink: at first 0, and NONE once it is dropped */

    uint32_t *ring; /* of the states to look at */
    size_t head, tail;
    bool *is_queued;
    predecessors graph; /* its `owned` serves the other arrays too */
    nature_room room;
} closing;

/* Close it even after a failure. */
static bool closing_open(closing *job, const row_sets *s, bool after_every_pair) {
    size_t n = s->rows.n_states;
    *job = (closing){.s = s, .after_every_pair = after_every_pair};
    bool ready = predecessors_build(&job->graph, &s->rows);
    job->group = scratch_zero(&job->graph.owned, uint32_t, n + 1);
    job->ring = scratch_new(&job->graph.owned, uint32_t, n);
    job->is_queued = scratch_zero(&job->graph.owned, bool, n);
    return ready && !job->graph.owned.failed && nature_room_open(&job->room, &s->rows);
}

static void closing_close(closing *job) {
    nature_room_close(&job->room);
    predecessors_free(&job->graph);
}

/* Nature's own choice decides, so that both agree on what is too little to count. */
static bool can_stay(const closing *job, uint32_t state, uint32_t pair) {
    const problem *p = &job->s->rows;
    double *merit = job->room.merit;
    FOR_EACH_ENTRY (entry, p, pair) {
        bool leaves = job->group[p->next[entry]] != job->group[state];
        if (leaves && job->s->lower && job->s->lower[entry] > 0)
            return false;
        *merit++ = leaves ? -1 : 0;
    }
    return nature_best_merit(job->s, pair, &job->room).mean == 0;
}

static bool is_kept(const closing *job, uint32_t state) {
    FOR_EACH_PAIR (pair, &job->s->rows, state)
        if (can_stay(job, state, pair) != job->after_every_pair)
            return !job->after_every_pair;
    return job->after_every_pair;
}

static void look_at(closing *job, uint32_t state) {
    if (job->group[state] != NONE && !job->is_queued[state])
        job->is_queued[job->ring[job->tail++ % job->s->rows.n_states] = state] = true;
}

/* A terminal state that is looked at is dropped. */
static void shrink_groups(closing *job) {
    const problem *p = &job->s->rows;
    while (job->head < job->tail) {
        uint32_t state = job->ring[job->head++ % p->n_states];
        job->is_queued[state] = false;
        if (!is_terminal(p, state) && is_kept(job, state))
            continue;
        job->group[state] = NONE;
        FOR_EACH_ARRIVAL (from, &job->graph, state)
            look_at(job, job->graph.state_of[from->pair]);
    }
}

bool find_never_states(const row_sets *s, bool after_every_pair, bool *never) {
    const problem *p = &s->rows;
    closing job;
    bool ready = closing_open(&job, s, after_every_pair);
    for (uint32_t state = 0; ready && state < p->n_states; state++)
        if (is_terminal(p, state) && worth_of(p, state) != 0)
            look_at(&job, state);
    shrink_groups(&job);
    for (uint32_t state = 0; ready && state <= p->n_states; state++)
        never[state] = job.group[state] != NONE;
    closing_close(&job);
    return ready;
}

/* ---- End components */

/* The rows, with only the links that a run can take while it is kept in its group. Each of those
 * has some chance in some such row. */
static void list_inner_links(const closing *job, uint32_t *first_entry, uint32_t *next) {
    const problem *p = &job->s->rows;
    uint32_t count = first_entry[0] = 0;
    for (uint32_t state = 0; state < p->n_states; state++)
        FOR_EACH_PAIR (pair, p, state) {
            if (job->group[state] != NONE && can_stay(job, state, pair))
                FOR_EACH_ENTRY (entry, p, pair) {
                    next[count] = p->next[entry];
                    count += job->group[next[count]] == job->group[state];
                }
            first_entry[pair + 1] = count;
        }
}

/* Returns whether any link joins two of the new groups. */
static bool split_groups(closing *job, const problem *inner, const uint32_t *root) {
    bool is_cut = false;
    for (uint32_t state = 0; state < inner->n_states; state++) {
        job->group[state] = job->group[state] == NONE ? NONE : root[state];
        for (uint32_t at = first_entry_of(inner, state); at < first_entry_of(inner, state + 1);
             at++)
            is_cut |= root[inner->next[at]] != root[state];
    }
    return is_cut;
}

bool find_robust_end_components(control *c, const row_sets *s, uint32_t *root) {
    closing job;
    bool going = closing_open(&job, s, false), is_cut = true;
    problem inner = problem_borrow(&s->rows);
    uint32_t *first_entry = scratch_new(&inner.owned, uint32_t, inner.n_pairs + (size_t)1);
    uint32_t *next = scratch_zero(&inner.owned, uint32_t, inner.n_entries + (size_t)ENTRY_PADDING);
    inner.first_entry = first_entry;
    inner.next = next;
    if ((going = going && !inner.owned.failed))
        job.group[inner.n_states] = NONE;
    for (unsigned round = 1; going && is_cut; round++) {
        for (uint32_t state = 0; state < inner.n_states; state++)
            look_at(&job, state);
        shrink_groups(&job);
        list_inner_links(&job, first_entry, next);
        going = find_strong_components(NULL, (subgraph){.problem = &inner}, root, NULL);
        is_cut = going && split_groups(&job, &inner, root) && round < MOST_WITNESS_ROUNDS &&
                 !control_interrupted(c);
    }
    problem_free(&inner);
    closing_close(&job);
    return going;
}
