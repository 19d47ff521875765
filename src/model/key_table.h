/* Numbers keys of a few words each, in the order that they come. */
#ifndef MODEL_KEY_TABLE_H
#define MODEL_KEY_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KEY_MISSING UINT32_MAX

/* An empty table is zeroed but for `words`. */
typedef struct key_table {
    uint32_t words, count;
    uint64_t *keys;
    size_t room; /* for keys */
    /* Open addressing. A slot is a hash above an index plus one. The top bits of the hash say where
     * its search starts, so the table grows in one sweep that reads no key. */
    uint64_t *slots;
    uint32_t slot_bits;
} key_table;

/* Makes room for `more` keys, which moves `keys`. False when out of memory, or past 2^31 keys. */
bool key_table_reserve(key_table *set, size_t more);
/* Gives back the room for more keys. False when out of memory. */
bool key_table_fit(key_table *set);
void key_table_free(key_table *set);

/* Finds keys that no longer change, from any thread. Most models are asked for no more than their
 * start, so the slots are made only once a few searches have gone through the keys one by one. */
typedef struct key_index key_index;

/* It borrows the keys. NULL when out of memory. */
key_index *key_index_new(uint64_t *keys, uint32_t words, uint32_t count);
void key_index_free(key_index *index);
size_t key_index_bytes(const key_index *index);
/* KEY_MISSING if it is not there. */
uint32_t key_index_find(key_index *index, const uint64_t *key);

static inline uint32_t key_hash(const uint64_t *key, uint32_t words) {
    uint64_t hash = 0;
    for (uint32_t i = 0; i < words; i++) {
        hash ^= key[i];
        hash = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15u;
        hash = (hash ^ hash >> 29) * 0xBF58476D1CE4E5B9u;
    }
    return hash >> 32;
}

static inline uint64_t *key_table_home(const key_table *set, uint32_t hash) {
    return &set->slots[hash >> (32 - set->slot_bits)];
}

static inline const uint64_t *key_table_at(const key_table *set, uint32_t index) {
    return set->keys + (size_t)index * set->words;
}

/* The slot that holds the key, or the empty one where it belongs. */
static inline uint64_t *key_table_slot(const key_table *set, const uint64_t *key, uint32_t hash) {
    const uint64_t *end = set->slots + ((size_t)1 << set->slot_bits);
    for (uint64_t *slot = key_table_home(set, hash);;
         slot = slot + 1 < end ? slot + 1 : set->slots) {
        if (!*slot)
            return slot;
        if (*slot >> 32 != hash)
            continue;
        const uint64_t *held = key_table_at(set, (uint32_t)*slot - 1);
        uint32_t same = 0;
        while (same < set->words && held[same] == key[same])
            same++;
        if (same == set->words)
            return slot;
    }
}

/* The index of the key, which is added if it is new. There must be room. */
static inline uint32_t key_table_add(key_table *set, const uint64_t *key, uint32_t hash) {
    uint64_t *slot = key_table_slot(set, key, hash);
    if (!*slot) {
        for (uint32_t i = 0; i < set->words; i++)
            set->keys[(size_t)set->count * set->words + i] = key[i];
        *slot = (uint64_t)hash << 32 | ++set->count;
    }
    return (uint32_t)*slot - 1;
}

/* KEY_MISSING if it is not there. The table must have had room reserved. */
static inline uint32_t key_table_find(const key_table *set, const uint64_t *key) {
    return (uint32_t)*key_table_slot(set, key, key_hash(key, set->words)) - 1;
}

#endif
