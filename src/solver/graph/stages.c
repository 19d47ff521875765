#include "solver/graph/stages.h"

#include "base/random.h"

#include <string.h>

enum {
    WALKS = 32,
    STEPS_A_WALK = 16,
    MOST_RETURNS = 3,
    LOOK_AHEAD = 4
};

static uint32_t draw(uint64_t *stream, uint32_t begin, uint32_t end) {
    return begin + (uint32_t)(stream_next(stream) % (end - begin));
}

static bool walk_returns(const problem *p, uint64_t *stream) {
    uint32_t path[STEPS_A_WALK + 1] = {draw(stream, 0, p->n_states)}, length = 1;
    for (uint32_t step = 0; step < STEPS_A_WALK; step++) {
        uint32_t state = path[length - 1];
        if (state == p->n_states || is_terminal(p, state))
            break;
        uint32_t next =
            p->next[draw(stream, first_entry_of(p, state), first_entry_of(p, state + 1))];
        for (uint32_t i = 0; i + 1 < length; i++)
            if (path[i] == next)
                return true;
        path[length] = next;
        length += next != state;
    }
    return false;
}

bool looks_staged(const problem *p) {
    uint64_t stream = 0;
    uint32_t returns = 0;
    for (uint32_t walk = 0; walk < WALKS && returns <= MOST_RETURNS; walk++)
        returns += walk_returns(p, &stream);
    return returns <= MOST_RETURNS;
}

typedef struct listing {
    const problem *p;
    uint32_t *waits_for; /* one a state, and the sink: links from other states; 0 once listed */
    uint32_t *queue;
} listing;

static void count_links(const listing *job) {
    const problem *p = job->p;
    for (uint32_t state = 0, entry = 0; state < p->n_states; state++)
        for (uint32_t end = first_entry_of(p, state + 1); entry < end; entry++)
            job->waits_for[p->next[entry]] += p->next[entry] != state;
    job->waits_for[p->n_states] = 0;
}

/* Extends the queue with each state that its members lead to, at the first link to it or else at
 * the last. Returns its length. */
static uint32_t extend(const listing *job, uint32_t length, bool at_first_link) {
    const problem p = *job->p;
    uint32_t *queue = job->queue, *waits_for = job->waits_for;
    for (uint32_t i = 0; i < length; i++) {
        if (i + 3 * LOOK_AHEAD < length) {
            __builtin_prefetch(p.first_pair + queue[i + 3 * LOOK_AHEAD]);
            __builtin_prefetch(p.first_entry + p.first_pair[queue[i + 2 * LOOK_AHEAD]]);
            __builtin_prefetch(p.next + first_entry_of(&p, queue[i + LOOK_AHEAD]));
            __builtin_prefetch(p.next + first_entry_of(&p, queue[i + LOOK_AHEAD]) + 16);
        }
        uint32_t entry = first_entry_of(&p, queue[i]), end = first_entry_of(&p, queue[i] + 1);
        for (; entry < end; entry++) {
            uint32_t next = p.next[entry], before = waits_for[next];
            uint32_t after = at_first_link ? 0 : before - (before != 0);
            waits_for[next] = after;
            queue[length] = next;
            length += before && !after;
        }
    }
    return length;
}

/* Lists `start` although it waits, and what follows from that. Returns their number. */
static uint32_t force(const listing *job, uint32_t start, bool at_first_link) {
    if (!job->waits_for[start])
        return 0;
    job->waits_for[start] = 0;
    job->queue[0] = start;
    return extend(job, 1, at_first_link);
}

/* Fills the end of `order` with the states that still wait. What an earlier start did not reach
 * lies upstream of what it did. */
static void list_breadth_first(const listing *job, uint32_t *order) {
    for (uint32_t start = 0, end = job->p->n_states; start < job->p->n_states; start++) {
        uint32_t length = force(job, start, true);
        memcpy(order + (end -= length), job->queue, length * sizeof *order);
    }
}

bool order_by_stage(const problem *p, uint32_t *order) {
    uint32_t n = p->n_states, listed = 0;
    scratch arrays = {0};
    listing job = {p, scratch_zero(&arrays, uint32_t, (size_t)n + 1),
                   scratch_new(&arrays, uint32_t, (size_t)n + 1)};
    listing rough = {p, scratch_new(&arrays, uint32_t, (size_t)n + 1), job.queue};
    uint32_t *nearest = scratch_new(&arrays, uint32_t, n);
    bool ready = !arrays.failed;
    if (ready) {
        count_links(&job);
        for (uint32_t state = 0; state < n; state++)
            if (!job.waits_for[state])
                job.queue[listed++] = state;
        listed = extend(&job, listed, false);
        memcpy(order, job.queue, listed * sizeof *order);
        memcpy(rough.waits_for, job.waits_for, ((size_t)n + 1) * sizeof *job.waits_for);
        list_breadth_first(&rough, nearest);
    }
    for (uint32_t i = listed; ready && listed < n; i++) {
        uint32_t length = force(&job, nearest[i], false);
        memcpy(order + listed, job.queue, length * sizeof *order);
        listed += length;
    }
    scratch_free(&arrays);
    return ready;
}
