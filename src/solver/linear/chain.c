#include "solver/linear/chain.h"

#include "solver/kernel.h"

/* No inexact step counts as many steps as a smaller chance would need to matter. Tabulated laws
 * have long tails of them. */
#define LEAST_LINK 1e-15

/* Rows are scattered over the model, so they are fetched this many states ahead. */
enum {
    LOOK_AHEAD = 8
};

static uint32_t longest_row_of(const problem *p, uint32_t state) {
    uint32_t longest = 0;
    FOR_EACH_PAIR (pair, p, state) {
        uint32_t length = row_length(p, pair);
        longest = length > longest ? length : longest;
    }
    return longest;
}

static bool make_room(chain *c, const problem *p) {
    *c = (chain){.problem = p};
    c->start = scratch_new(&c->owned, uint32_t, p->n_states);
    c->length = scratch_zero(&c->owned, uint32_t, p->n_states);
    c->pair = scratch_new(&c->owned, uint32_t, p->n_states);
    if (c->owned.failed)
        return false;
    double allowed = 1.5 * p->n_entries / (p->n_pairs + 1) + 2;
    bool even = p->longest_row <= allowed && allowed * p->n_states < UINT32_MAX &&
                p->n_states <= 2.0 * p->n_pairs;
    c->width = even && p->longest_row <= SMALL_WIDTH ? p->longest_row : 0;
    uint32_t room = 0;
    for (uint32_t state = 0; state < p->n_states; state++) {
        c->start[state] = room;
        room += even ? p->longest_row : longest_row_of(p, state);
    }
    memset(c->pair, 0xff, p->n_states * sizeof *c->pair);
    /* The rows of terminal states are never written, but padded ones are read. */
    c->links = scratch_take(&c->owned, room, sizeof(chain_link), c->width && p->ends);
    return !c->owned.failed;
}

void chain_close(chain *c) {
    scratch_free(&c->owned);
}

typedef struct following {
    chain *c;
    const uint32_t *choice;
    int64_t growth[MOST_RANGES];
    uint32_t changed[MOST_RANGES];
} following;

/* Returns the number of links. */
ALWAYS_INLINE uint32_t copy_row(const problem *p, uint32_t pair, chain_link *out) {
    uint32_t length = 0;
    FOR_EACH_ENTRY (entry, p, pair) {
        out[length] =
            (chain_link){p->next[entry], (float)larger(p->probability[entry], LEAST_LINK)};
        length += p->probability[entry] >= LEAST_LINK;
    }
    return length;
}

static void copy_rows(void *context, range states) {
    following *job = context;
    const chain c = *job->c;
    const problem p = *c.problem;
    const uint32_t *choice = job->choice;
    int64_t growth = 0;
    uint32_t changed = 0;
    for (uint32_t state = states.begin; state < states.end; state++) {
        uint32_t pair = choice[state], ahead = state + LOOK_AHEAD;
        if (ahead < states.end && choice[ahead] != c.pair[ahead]) {
            __builtin_prefetch(p.probability + p.first_entry[choice[ahead]]);
            __builtin_prefetch(p.next + p.first_entry[choice[ahead]]);
        }
        if (pair == c.pair[state])
            continue;
        uint32_t length = copy_row(&p, pair, c.links + c.start[state]);
        growth += (int64_t)length - c.length[state];
        changed++;
        c.pair[state] = pair;
        c.length[state] = length;
        for (; length < c.width; length++)
            c.links[c.start[state] + length] = (chain_link){state, 0};
    }
    job->growth[states.slot] = growth;
    job->changed[states.slot] = changed;
}

static bool follow_barely(chain *c, const problem *p, const uint32_t *choice) {
    if (!c->pair && (c->pair = scratch_new(&c->owned, uint32_t, p->n_states)))
        memset(c->pair, 0xff, p->n_states * sizeof *c->pair);
    for (uint32_t state = 0; c->pair && state < p->n_states; state++) {
        c->rows_changed += c->pair[state] != choice[state];
        c->pair[state] = choice[state];
    }
    c->problem = p;
    return c->pair;
}

bool chain_follow(chain *c, const problem *p, const uint32_t *choice) {
    if (c->is_bare)
        return follow_barely(c, p, choice);
    if (!c->problem && !make_room(c, p))
        return false;
    c->problem = p;
    following job;
    job.c = c;
    job.choice = choice;
    size_t work = (size_t)p->n_states * (1 + p->n_entries / (p->n_pairs + 1));
    for (uint32_t slot = parallel_range(p->n_states, work, copy_rows, &job); slot-- > 0;) {
        c->n_links += job.growth[slot];
        c->rows_changed += job.changed[slot];
    }
    return true;
}
