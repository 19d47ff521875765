#include "solver/flow/jumps.h"

#include "base/memory.h"
#include "solver/kernel.h"

static void add_jumps(jump_chain *made, const problem *p, uint32_t state,
                      const uint32_t *position) {
    uint32_t from = position[state], pair = p->first_pair[state];
    double moves = 0, leaves = 0;
    FOR_EACH_ENTRY (entry, p, pair)
        moves += p->next[entry] == state ? 0 : p->probability[entry];
    double moving = made->moving[from] = (1 - p->gamma) + p->gamma * moves;
    jump *back = made->back.jumps + made->back.count, *on = made->on.jumps + made->on.count;
    FOR_EACH_ENTRY (entry, p, pair) {
        uint32_t to = position[p->next[entry]];
        double chance = p->gamma * p->probability[entry] / moving;
        if (to == NONE) {
            leaves += chance;
            continue;
        }
        /* Without a branch, which would be taken at random. */
        *back = *on = (jump){from, to, chance};
        back += to < from;
        on += to > from;
        uint32_t length = to < from ? from - to : to - from;
        made->width = length > made->width ? length : made->width;
    }
    made->back.count = back - made->back.jumps;
    made->on.count = on - made->on.jumps;
    made->leak[from] = leaves + (1 - p->gamma) / moving;
}

bool jump_chain_build(jump_chain *made, state_list set) {
    const problem p = *set.chain;
    *made = (jump_chain){.count = set.count};
    uint32_t *position = mem_new(uint32_t, p.n_states + (size_t)1);
    if (!position)
        return false;
    memset(position, 0xff, (p.n_states + (size_t)1) * sizeof *position);
    for (uint32_t at = 0; at < set.count; at++)
        position[set.states[at]] = at;
    size_t back = 1, on = 1;
    for (uint32_t at = 0; at < set.count; at++) {
        for (uint32_t entry = first_entry_of(&p, set.states[at]);
             entry < first_entry_of(&p, set.states[at] + 1); entry++) {
            back += position[p.next[entry]] < at;
            on += position[p.next[entry]] > at;
        }
    }
    made->back.jumps = scratch_new(&made->owned, jump, back);
    made->on.jumps = scratch_new(&made->owned, jump, on);
    made->moving = scratch_new(&made->owned, double, set.count);
    made->leak = scratch_new(&made->owned, double, set.count);
    for (uint32_t at = 0; !made->owned.failed && at < set.count; at++) {
        if (is_terminal(&p, set.states[at]))
            made->moving[at] = made->leak[at] = 1;
        else
            add_jumps(made, &p, set.states[at], position);
    }
    mem_free(position);
    return !made->owned.failed;
}
