/* Slot k of a block holds the k-th pair of each of its states. Its numbers are the rewards and then
 * the probabilities of each entry, four of each. A state that has no such pair gets the reward
 * -Infinity, and a row that has no such entry goes to the sink with no probability. A terminal
 * state has its worth as its one reward. */
#include "solver/operator/interleaved.h"

#include "base/extremes.h"
#include "solver/operator/max.h"
#include "solver/tuning.h"

#include <sys/param.h>

enum {
    LANES = 4,
    MOST_SLOTS = 8
};

/* In place of an entry's second target: the four follow each other, and so are one load. */
#define CONSECUTIVE UINT32_MAX

typedef struct state_block {
    size_t first_number, first_target;
    int32_t first_pair[LANES]; /* NONE for a state with no pairs */
    uint8_t n_slots, n_entries[MOST_SLOTS];
} state_block;

/* ---- The copy. */

static uint32_t pair_in(const problem *p, uint32_t state, uint32_t slot) {
    return state < p->n_states && slot < p->first_pair[state + 1] - p->first_pair[state]
               ? p->first_pair[state] + slot
               : NONE;
}

/* The sink is worth 0, so a last entry that leads there adds nothing. */
static uint32_t entries_that_count(const problem *p, uint32_t pair) {
    return pair == NONE
               ? 0
               : row_length(p, pair) - (p->next[p->first_entry[pair + 1] - 1] == p->n_states);
}

static bool shape_block(const problem *p, uint32_t first_state, state_block *block) {
    block->n_slots = 1;
    for (uint32_t lane = 0, state = first_state; lane < LANES; lane++, state++) {
        if (pair_in(p, state, MOST_SLOTS) != NONE)
            return false;
        block->first_pair[lane] = (int32_t)pair_in(p, state, 0);
        for (uint32_t slot = 0, pair; (pair = pair_in(p, state, slot)) != NONE; slot++) {
            block->n_slots = MAX(block->n_slots, slot + 1);
            block->n_entries[slot] = MAX(block->n_entries[slot], entries_that_count(p, pair));
        }
    }
    block[1].first_number = block->first_number;
    block[1].first_target = block->first_target;
    for (uint32_t slot = 0; slot < block->n_slots; slot++) {
        block[1].first_number += LANES * (block->n_entries[slot] + (size_t)1);
        block[1].first_target += LANES * (size_t)block->n_entries[slot];
    }
    return true;
}

static void fill_slot(const problem *p, uint32_t first_state, uint32_t slot, size_t n_entries,
                      double *numbers, uint32_t *targets) {
    for (uint32_t lane = 0, state = first_state; lane < LANES; lane++, state++) {
        uint32_t pair = pair_in(p, state, slot), count = entries_that_count(p, pair);
        numbers[lane] = pair != NONE          ? p->reward[pair]
                        : slot                ? -INFINITY
                        : state < p->n_states ? worth_of(p, state)
                                              : 0;
        for (size_t i = 0; i < n_entries; i++) {
            size_t entry = i < count ? p->first_entry[pair] + i : 0;
            numbers[LANES * (i + 1) + lane] = i < count ? p->probability[entry] : 0;
            targets[LANES * i + lane] = i < count ? p->next[entry] : p->n_states;
        }
    }
    for (uint32_t *to = targets; to < targets + LANES * n_entries; to += LANES)
        if (to[1] == to[0] + 1 && to[2] == to[0] + 2 && to[3] == to[0] + 3)
            to[1] = CONSECUTIVE;
}

static void fill_blocks(void *context, range blocks) {
    const interleaved_operator *t = context;
    for (uint32_t i = blocks.begin; i < blocks.end; i++) {
        const state_block *block = &t->blocks[i];
        for (size_t slot = 0, entries = 0; slot < block->n_slots;
             entries += block->n_entries[slot++])
            fill_slot(t->op.rows, LANES * i, slot, block->n_entries[slot],
                      t->numbers + block->first_number + LANES * (entries + slot),
                      t->targets + block->first_target + LANES * entries);
    }
}

/* ---- The backup. */

typedef struct pass {
    const interleaved_operator *t;
    const iterate *at;
    backup parts[MOST_RANGES];
} pass;

/* What a range of blocks has found so far, by lane. */
typedef struct tallies {
    quad high, depth, total, magnitude, loss; /* `depth` is the greatest fall */
    index_quad changes;
} tallies;

/* Sets the best Q-values, and the slot of the first that ties with each, as max.c does. */
ALWAYS_INLINE void choose(const interleaved_operator *t, const state_block *block,
                          const double *values, quad *best, quad *slots, tallies *found,
                          size_t n_slots) {
    const quad *number = (const quad *)(t->numbers + block->first_number);
    const uint32_t *to = t->targets + block->first_target;
    quad q[MOST_SLOTS], paid = *number;
#pragma GCC unroll 2
    for (size_t slot = 0; slot < n_slots; slot++) {
        quad reward = *number++, sum = {0};
        for (size_t i = block->n_entries[slot]; i; i--, to += LANES)
            sum += *number++ * (to[1] == CONSECUTIVE ? *(const quad *)(values + to[0])
                                                     : (quad){values[to[0]], values[to[1]],
                                                              values[to[2]], values[to[3]]});
        q[slot] = reward + t->op.gamma * sum;
        lane_mask rises = slot ? q[slot] > *best : (lane_mask){-1, -1, -1, -1};
        *best = BLEND(rises, q[slot], *best);
        paid = BLEND(rises, reward, paid);
    }
    quad tied = *best - TIE_WIDTH * (SIZE_OF(*best) + SIZE_OF(paid)), chosen = q[n_slots - 1];
    *slots = (quad){0} + (double)(n_slots - 1);
#pragma GCC unroll 2
    for (size_t slot = n_slots - 1; slot-- > 0;) {
        lane_mask ties = ~(q[slot] < tied);
        chosen = BLEND(ties, q[slot], chosen);
        *slots = BLEND(ties, (quad){0} + (double)slot, *slots);
    }
    raise_lanes(&found->loss, (quad[]){*best - chosen});
}

/* `before`, `improved` and `choice` are the block's own. */
ALWAYS_INLINE void back_up_block(const interleaved_operator *t, const state_block *block,
                                 const double *values, const double *before, double *improved,
                                 uint32_t *choice, tallies *found) {
    quad best = {0}, slots;
    if (block->n_slots == 2)
        choose(t, block, values, &best, &slots, found, 2);
    else
        choose(t, block, values, &best, &slots, found, block->n_slots);
    index_quad pairs =
        *(const index_quad *)block->first_pair + __builtin_convertvector(slots, index_quad);
    found->changes -= pairs != *(index_quad *)choice;
    *(index_quad *)choice = pairs;
    *(quad *)improved = best;
    quad change = best - *(const quad *)before;
    raise_lanes(&found->high, &change);
    raise_lanes(&found->depth, (quad[]){-change});
    raise_lanes(&found->magnitude, (quad[]){SIZE_OF(best)});
    found->total += SIZE_OF(change);
}

/* The spare lanes of the last block are as terminal states of no worth. */
VECTORISED static void back_up_blocks(void *context, range blocks) {
    pass *job = context;
    const interleaved_operator t = *job->t;
    const double *values = job->at->values;
    double *improved = job->at->improved;
    uint32_t *choice = job->at->choice;
    size_t whole = t.op.n_states / LANES, first = LANES * whole, rest = t.op.n_states - first;
    tallies found = {.high = (quad){0} - INFINITY, .depth = (quad){0} - INFINITY};
    for (size_t i = blocks.begin; i < MIN(blocks.end, whole); i++)
        back_up_block(&t, &t.blocks[i], values, values + LANES * i, improved + LANES * i,
                      choice + LANES * i, &found);
    if (blocks.end > whole) {
        double before[LANES] = {0}, after[LANES];
        uint32_t pairs[LANES] = {NONE, NONE, NONE, NONE};
        memcpy(before, values + first, rest * sizeof *before);
        memcpy(pairs, choice + first, rest * sizeof *pairs);
        back_up_block(&t, &t.blocks[whole], values, before, after, pairs, &found);
        memcpy(improved + first, after, rest * sizeof *after);
        memcpy(choice + first, pairs, rest * sizeof *pairs);
    }
    job->parts[blocks.slot] = (backup){.low = -greatest_lane(&found.depth),
                                       .high = greatest_lane(&found.high),
                                       .total_change = sum_of_lanes(&found.total),
                                       .magnitude = greatest_lane(&found.magnitude),
                                       .policy_changes = found.changes[0] + found.changes[1] +
                                                         found.changes[2] + found.changes[3],
                                       .loss = greatest_lane(&found.loss)};
}

static bool apply(bellman_operator *op, iterate *at) {
    pass job; /* not zeroed: most of `parts` is never used */
    job.t = (const interleaved_operator *)op;
    job.at = at;
    uint32_t ranges =
        parallel_range(howmany(op->n_states, LANES), (size_t)op->work, back_up_blocks, &job);
    at->last = job.parts[0];
    for (uint32_t slot = 1; slot < ranges; slot++)
        at->last = backup_join(at->last, job.parts[slot]);
    at->last.rounding = max_rounding(op->rows, &at->last, 0);
    return true;
}

bool interleaved_operator_open(interleaved_operator *t, const problem *p) {
    uint32_t count = howmany(p->n_states, LANES);
    *t = (interleaved_operator){
        .op = {.n_states = p->n_states, .gamma = p->gamma, .rows = p, .apply = apply}};
    if (p->longest_row > SHORT_ROW || p->n_pairs > INT32_MAX ||
        !(t->blocks = scratch_zero(&t->owned, state_block, count + (size_t)1)))
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (!shape_block(p, LANES * i, &t->blocks[i]))
            return false;
    const state_block *end = &t->blocks[count];
    if ((double)end->first_number > MOST_PADDING * ((double)p->n_pairs + p->n_entries))
        return false;
    t->op.work = (double)end->first_number / LANES;
    t->numbers = scratch_new(&t->owned, double, end->first_number);
    t->targets = scratch_new(&t->owned, uint32_t, end->first_target);
    if (!t->owned.failed)
        parallel_range(count, end->first_number, fill_blocks, t);
    return !t->owned.failed;
}
