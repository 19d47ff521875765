#include "model/key_table.h"

#include "model/column.h"

#include <pthread.h>
#include <string.h>

#define LEAST_SLOT_BITS 8

/* At most five slots in eight are taken, which keeps searches within a cache line or two. */
static size_t most_keys(uint32_t bits) {
    return (size_t)5 << (bits - 3);
}

static uint32_t bits_to_hold(size_t count) {
    uint32_t bits = LEAST_SLOT_BITS;
    while (most_keys(bits) < count)
        bits++;
    return bits;
}

static bool spread(key_table *set, uint32_t bits) {
    key_table wider = {.slots = mem_new_zero(uint64_t, (size_t)1 << bits), .slot_bits = bits};
    if (!wider.slots)
        return false;
    size_t last = ((size_t)1 << bits) - 1;
    for (size_t i = 0; set->slots && i < (size_t)1 << set->slot_bits; i++) {
        if (!set->slots[i])
            continue;
        size_t at = key_table_home(&wider, set->slots[i] >> 32) - wider.slots;
        while (wider.slots[at])
            at = (at + 1) & last;
        wider.slots[at] = set->slots[i];
    }
    mem_free(set->slots);
    set->slots = wider.slots;
    set->slot_bits = bits;
    return true;
}

bool key_table_reserve(key_table *set, size_t more) {
    size_t needed = set->count + more, room = needed + needed / 2;
    if (needed > (size_t)1 << 31)
        return false;
    if (needed > set->room) {
        if (!resize_column(set->keys, room * set->words))
            return false;
        set->room = room;
    }
    return (set->slots && needed <= most_keys(set->slot_bits)) || spread(set, bits_to_hold(needed));
}

bool key_table_fit(key_table *set) {
    if (!resize_column(set->keys, (size_t)set->count * set->words))
        return false;
    set->room = set->count;
    return true;
}

void key_table_free(key_table *set) {
    mem_free(set->keys);
    mem_free(set->slots);
    *set = (key_table){.words = set->words};
}

/* ---- The index */

/* Filling the slots costs about as much as this many searches without them. */
#define SEARCHES_WITHOUT_SLOTS 8

struct key_index {
    key_table table;
    size_t slot_bytes; /* counted against the budget from the start, so that there is room */
    unsigned searches;
    pthread_mutex_t lock;
};

key_index *key_index_new(uint64_t *keys, uint32_t words, uint32_t count) {
    key_index *index = mem_new(key_index, 1);
    size_t slot_bytes = sizeof(uint64_t) << bits_to_hold(count);
    if (!index || !mem_reserve(slot_bytes)) {
        mem_free(index);
        return NULL;
    }
    *index =
        (key_index){{.words = words, .count = count}, slot_bytes, 0, PTHREAD_MUTEX_INITIALIZER};
    index->table.keys = keys;
    return index;
}

void key_index_free(key_index *index) {
    if (!index)
        return;
    mem_unreserve(index->table.slots ? 0 : index->slot_bytes);
    mem_free(index->table.slots);
    mem_free(index);
}

size_t key_index_bytes(const key_index *index) {
    return index->slot_bytes;
}

static void fill_slots(key_index *index) {
    key_table *set = &index->table;
    mem_unreserve(index->slot_bytes);
    if (!spread(set, bits_to_hold(set->count))) {
        index->slot_bytes *= mem_reserve(index->slot_bytes);
        return;
    }
    for (uint32_t at = 0; at < set->count; at++) {
        uint32_t hash = key_hash(key_table_at(set, at), set->words);
        *key_table_slot(set, key_table_at(set, at), hash) = (uint64_t)hash << 32 | (at + 1);
    }
}

uint32_t key_index_find(key_index *index, const uint64_t *key) {
    pthread_mutex_lock(&index->lock);
    if (!index->table.slots && ++index->searches > SEARCHES_WITHOUT_SLOTS)
        fill_slots(index);
    key_table set = index->table;
    pthread_mutex_unlock(&index->lock);
    if (set.slots)
        return key_table_find(&set, key);
    for (uint32_t at = 0; at < set.count; at++)
        if (*key_table_at(&set, at) == *key &&
            !memcmp(key_table_at(&set, at), key, set.words * sizeof *key))
            return at;
    return KEY_MISSING;
}
