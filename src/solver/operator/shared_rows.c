/* Threads fill one open-addressed table without locks. Which pair comes to stand for a row depends
 * on timing, but equal rows give equal sums. */
#include "solver/operator/shared_rows.h"

#include "base/sharing.h"
#include "solver/kernel.h"
#include "solver/tuning.h"

#include <math.h>
#include <stdatomic.h>

enum {
    MOST_PROBES = 32,
    SAMPLE_SLOTS = 1 << 14,
};

typedef struct row_table {
    const problem *p;
    uint32_t *row_of, *pair_of;
    _Atomic uint32_t *slots; /* a row's number plus 1, or 0 */
    uint32_t mask, capacity;
    atomic_uint count;
} row_table;

/* Of a few numbers only: a match is compared in full anyway. */
ALWAYS_INLINE uint32_t hash_row(const problem *p, uint32_t pair) {
    uint32_t first = p->first_entry[pair], last = p->first_entry[pair + 1] - 1;
    uint64_t head, middle, ends = (uint64_t)p->next[first] << 32 | p->next[last];
    memcpy(&head, &p->probability[first], sizeof head);
    memcpy(&middle, &p->probability[first + (last - first + 1) / 2], sizeof middle);
    uint64_t mixed = ends * 0x9e3779b97f4a7c15u + head * 0xc2b2ae3d27d4eb4fu + middle;
    return (uint32_t)(((mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9u) >> 32);
}

ALWAYS_INLINE void compare_entries(const problem *p, size_t a, size_t b, bool *same,
                                   size_t length) {
    *same = !memcmp(p->next + a, p->next + b, length * sizeof *p->next) &&
            !memcmp(p->probability + a, p->probability + b, length * sizeof *p->probability);
}

ALWAYS_INLINE bool same_row(const problem *p, uint32_t pair, uint32_t other) {
    size_t a = p->first_entry[pair], b = p->first_entry[other];
    size_t length = p->first_entry[pair + 1] - a;
    bool same = false;
    switch (length == p->first_entry[other + 1] - b ? length : 0) {
    case 0:
        break;
        FOR_SMALL_WIDTHS(compare_entries, p, a, b, &same)
    default:
        compare_entries(p, a, b, &same, length);
    }
    return same;
}

static bool knows_sharing(const problem *p) {
    return p->sharing && p->sharing->first_entry == p->first_entry && p->sharing->next == p->next &&
           p->sharing->probability == p->probability;
}

bool rows_look_shared(const problem *p) {
    if (knows_sharing(p))
        return true;
    if (p->n_pairs < LEAST_PAIRS_TO_SHARE || p->n_pairs / LEAST_PAIRS_A_ROW < p->n_states ||
        p->n_entries < 2.0 * p->n_pairs)
        return false;
    /* Among m pairs drawn from r equally common rows, about m^2 / 2r repeat an earlier one. */
    uint32_t seen[SAMPLE_SLOTS] = {0}, repeats = 0;
    double drawn = smaller(2 * sqrt(p->n_pairs), SAMPLE_SLOTS / 2.0);
    uint64_t random = 1;
    for (uint32_t i = 0; i < drawn; i++) {
        random = random * 6364136223846793005u + 1442695040888963407u;
        uint32_t hash = hash_row(p, (uint32_t)((random >> 32) * p->n_pairs >> 32));
        repeats += seen[hash % SAMPLE_SLOTS] == hash;
        seen[hash % SAMPLE_SLOTS] = hash;
    }
    return repeats > drawn * drawn * LEAST_PAIRS_A_ROW / (2.0 * p->n_pairs);
}

static uint32_t add_row(row_table *table, uint32_t pair) {
    uint32_t row = table->count++;
    if (row >= table->capacity)
        return NONE;
    table->pair_of[row] = pair;
    return row;
}

/* A lost race or a long run of probes only gives one row two numbers. NONE once it is full. */
ALWAYS_INLINE uint32_t number_row(row_table *table, const problem *p, uint32_t pair) {
    uint32_t hash = hash_row(p, pair);
    for (uint32_t probe = 0; probe < MOST_PROBES; probe++) {
        _Atomic uint32_t *slot = &table->slots[(hash + probe) & table->mask];
        uint32_t held = atomic_load_explicit(slot, memory_order_acquire);
        if (!held) {
            uint32_t row = add_row(table, pair);
            atomic_store_explicit(slot, row + 1, memory_order_release);
            return row;
        }
        if (same_row(p, pair, table->pair_of[held - 1]))
            return held - 1;
    }
    return add_row(table, pair);
}

static void number_rows(void *context, range pairs) {
    row_table *table = context;
    const problem p = *table->p;
    for (uint32_t pair = pairs.begin; pair < pairs.end; pair++)
        if ((table->row_of[pair] = number_row(table, &p, pair)) == NONE)
            return;
}

void shared_rows_find(shared_rows *rows, const problem *p) {
    if (knows_sharing(p)) {
        rows->row_of = p->sharing->row_of;
        rows->pair_of = p->sharing->pair_of;
        rows->expectation = scratch_new(&rows->owned, double, p->sharing->count);
        rows->count = rows->expectation ? p->sharing->count : 0;
        return;
    }
    row_table table = {.p = p, .capacity = p->n_pairs / LEAST_PAIRS_A_ROW * 2};
    while (table.mask < table.capacity)
        table.mask = 2 * table.mask + 1;
    scratch temporary = {0};
    table.slots = scratch_zero(&temporary, _Atomic uint32_t, (size_t)table.mask + 1);
    rows->row_of = table.row_of = scratch_new(&rows->owned, uint32_t, p->n_pairs);
    rows->pair_of = table.pair_of = scratch_new(&rows->owned, uint32_t, table.capacity);
    if (!temporary.failed && !rows->owned.failed) {
        parallel_range(p->n_pairs, p->n_entries, number_rows, &table);
        if (table.count <= table.capacity)
            rows->expectation = scratch_new(&rows->owned, double, table.count);
    }
    if (rows->expectation)
        rows->count = table.count;
    else
        shared_rows_free(rows);
    scratch_free(&temporary);
}

void shared_rows_free(shared_rows *rows) {
    scratch_free(&rows->owned);
    *rows = (shared_rows){0};
}
