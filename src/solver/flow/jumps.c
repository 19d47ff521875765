#include "solver/flow/jumps.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "solver/kernel.h"

#include <sys/param.h>

typedef struct building {
    jump_chain *made;
    state_list set;
    const uint32_t *position; /* one a state, and the sink */
    const uint32_t *room;     /* by position, and one more: the entries of the rows before it */
    jump *jumps;
    band_shape shapes[MOST_RANGES];
} building;

static double chance_of_moving(const problem *p, uint32_t state) {
    double moves = 0;
    FOR_EACH_ENTRY (entry, p, p->first_pair[state])
        moves += p->next[entry] == state ? 0 : p->probability[entry];
    return (1 - p->gamma) + p->gamma * moves;
}

/* A range fills its room from both ends, so that a sweep reads only the jumps that it needs. */
static void add_rows(void *context, range part) {
    building *job = context;
    const jump_chain made = *job->made;
    const problem p = *job->set.chain;
    const uint32_t *position = job->position;
    jump *first = job->jumps + job->room[part.begin], *last = job->jumps + job->room[part.end];
    jump *back = first, *on = last;
    int64_t least = 0, most = 0;
    for (uint32_t from = part.begin; from < part.end; from++) {
        uint32_t state = job->set.states[from];
        double moving = is_terminal(&p, state) ? 1 : chance_of_moving(&p, state), leaves = 0;
        for (uint32_t entry = first_entry_of(&p, state), end = first_entry_of(&p, state + 1);
             entry < end; entry++) {
            uint32_t to = position[p.next[entry]];
            double chance = p.gamma * p.probability[entry] / moving;
            if (to == NONE) {
                leaves += chance;
                continue;
            }
            /* Without a branch, which would be taken at random; or a copy, which would wait. */
            *back = (jump){from, to, chance};
            on[-1] = (jump){from, to, chance};
            back += to < from;
            on -= to > from;
            least = MIN(least, (int64_t)to - from);
            most = MAX(most, (int64_t)to - from);
        }
        made.moving[from] = moving;
        made.leak[from] = is_terminal(&p, state) ? 1 : leaves + (1 - p.gamma) / moving;
    }
    job->shapes[part.slot] = (band_shape){.back = -least, .on = most};
    made.parts[part.slot] = (jump_part){first, back, on, last};
}

bool jump_chain_build(jump_chain *made, state_list set) {
    const problem p = *set.chain;
    *made = (jump_chain){.shape.count = set.count};
    uint32_t *position = mem_new(uint32_t, (size_t)p.n_states + set.count + 2), entries = 0;
    if (!position)
        return false;
    uint32_t *room = position + p.n_states + 1;
    memset(position, 0xff, (p.n_states + (size_t)1) * sizeof *position);
    for (uint32_t at = 0; at < set.count; at++) {
        uint32_t state = set.states[at];
        position[state] = at;
        room[at] = entries;
        entries += first_entry_of(&p, state + 1) - first_entry_of(&p, state);
    }
    building job = {.made = made, .set = set, .position = position, .room = room};
    job.jumps = scratch_new(&made->owned, jump, room[set.count] = entries);
    made->parts = scratch_new(&made->owned, jump_part, MOST_RANGES);
    made->moving = scratch_new(&made->owned, double, set.count);
    made->leak = scratch_new(&made->owned, double, set.count);
    if (!made->owned.failed)
        made->n_parts = parallel_range(set.count, entries, add_rows, &job);
    for (uint32_t i = 0; i < made->n_parts; i++) {
        const jump_part *part = &made->parts[i];
        made->shape.back = MAX(made->shape.back, job.shapes[i].back);
        made->shape.on = MAX(made->shape.on, job.shapes[i].on);
        made->n_jumps += (part->back_end - part->back) + (part->on_end - part->on);
    }
    mem_free(position);
    return !made->owned.failed;
}
