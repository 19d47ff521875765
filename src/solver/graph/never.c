#include "solver/graph/never.h"

#include "solver/graph/predecessors.h"
#include "solver/operator/nature.h"

typedef struct closing {
    const row_sets *s;
    bool after_every_pair;
    bool *never, *is_queued;
    nature_room room;
} closing;

/* Nature's own choice decides, so that both agree on what is too little to count. */
static bool can_stay(const closing *job, uint32_t pair) {
    const problem *p = &job->s->rows;
    double *merit = job->room.merit;
    FOR_EACH_ENTRY (entry, p, pair) {
        bool leaves = !job->never[p->next[entry]];
        if (leaves && job->s->lower && job->s->lower[entry] > 0)
            return false;
        *merit++ = leaves ? -1 : 0;
    }
    return nature_best_merit(job->s, pair, &job->room).mean == 0;
}

static bool is_kept(const closing *job, uint32_t state) {
    FOR_EACH_PAIR (pair, &job->s->rows, state)
        if (can_stay(job, pair) != job->after_every_pair)
            return !job->after_every_pair;
    return job->after_every_pair;
}

bool find_never_states(const row_sets *s, bool after_every_pair, bool *never) {
    const problem *p = &s->rows;
    size_t n = p->n_states, head = 0, tail = 0;
    predecessors graph;
    bool ready = predecessors_build(&graph, p);
    closing job = {s, after_every_pair, never, scratch_zero(&graph.owned, bool, n), {0}};
    uint32_t *ring = scratch_new(&graph.owned, uint32_t, n); /* of the states to look at */
    ready = ready && !graph.owned.failed && nature_room_open(&job.room, p);
    never[n] = true;
    for (uint32_t state = 0; ready && state < n; state++) {
        never[state] = true;
        if ((job.is_queued[state] = is_terminal(p, state) && worth_of(p, state) != 0))
            ring[tail++] = state;
    }
    while (head < tail) {
        uint32_t state = ring[head++ % n];
        job.is_queued[state] = false;
        if ((never[state] = !is_terminal(p, state) && is_kept(&job, state)))
            continue;
        FOR_EACH_ARRIVAL (from, &graph, state) {
            uint32_t before = graph.state_of[from->pair];
            if (never[before] && !job.is_queued[before])
                job.is_queued[ring[tail++ % n] = before] = true;
        }
    }
    nature_room_close(&job.room);
    predecessors_free(&graph);
    return ready;
}
