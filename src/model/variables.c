#include "model/variables.h"

#include "base/buffer.h"
#include "base/limits.h"
#include "base/memory.h"
#include "base/sort.h"
#include "model/column.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WORD_BITS = 64
};

struct variables {
    buffer list;                   /* variable */
    labels *names;                 /* of the variables */
    uint64_t product;              /* UINT64_MAX if it is more */
    uint32_t key_words, free_bits; /* the second of the last word */
    uint64_t *keys;                /* NULL for the whole product */
    uint32_t n_keys;
    key_index *unordered; /* where the keys do not rise */
};

static variable *list_of(const variables *set) {
    return (variable *)set->list.data;
}

uint32_t variables_count(const variables *set) {
    return set->list.length / sizeof(variable);
}

const variable *variables_at(const variables *set, uint32_t index) {
    return &list_of(set)[index];
}

variables *variables_new(void) {
    variables *set = mem_new(variables, 1);
    if (set)
        *set = (variables){.product = 1, .key_words = 1, .free_bits = WORD_BITS};
    return set;
}

void variables_free(variables *set) {
    if (!set)
        return;
    for (uint32_t i = 0; i < variables_count(set); i++) {
        variable *one = &list_of(set)[i];
        mem_free(one->name);
        mem_free(one->numbers);
        mem_free(one->rising);
        labels_free(one->names);
    }
    buffer_free(&set->list);
    labels_free(set->names);
    mem_free(set->keys);
    key_index_free(set->unordered);
    mem_free(set);
}

static void *copy_of(const void *data, size_t count, size_t size) {
    void *copy = mem_alloc(count, size);
    return copy ? memcpy(copy, data, count * size) : NULL;
}

/* The set owns the new variable at once, so a caller that fails to fill it frees nothing. */
static variable *add(variables *set, const char *name, variable_kind kind, uint32_t count) {
    if (variable_bits(count) > set->free_bits) {
        set->key_words++;
        set->free_bits = WORD_BITS;
    }
    set->free_bits -= variable_bits(count);
    variable added = {
        .kind = kind, .count = count, .word = set->key_words - 1, .shift = set->free_bits};
    if (!buffer_append(&set->list, &added, sizeof added))
        return NULL;
    if (__builtin_mul_overflow(set->product, count, &set->product))
        set->product = UINT64_MAX;
    variable *last = &list_of(set)[variables_count(set) - 1];
    last->stride = 1;
    for (variable *earlier = list_of(set); count > 1 && set->product < UINT64_MAX && earlier < last;
         earlier++)
        earlier->stride *= count;
    last->name = copy_of(name, strlen(name) + 1, 1);
    return last->name && (set->names || (set->names = labels_new())) &&
                   labels_add(set->names, label_of_name(name, strlen(name))) != LABEL_MISSING
               ? last
               : NULL;
}

bool variables_add_range(variables *set, const char *name, int64_t first, uint32_t count) {
    variable *added = add(set, name, VARIABLE_NUMBER, count);
    if (added)
        added->first = (double)first;
    return added;
}

bool variables_add_truth(variables *set, const char *name) {
    return add(set, name, VARIABLE_TRUTH, 2);
}

bool variables_add_numbers(variables *set, const char *name, const double *values, uint32_t count) {
    variable *added = add(set, name, VARIABLE_NUMBER, count);
    uint64_t *keys = added ? mem_new(uint64_t, count) : NULL;
    if (!keys)
        return false;
    for (uint32_t i = 0; i < count; i++)
        keys[i] = key_of_number(values[i]);
    added->rising = sort_order(keys, count);
    mem_free(keys);
    return added->rising && (added->numbers = copy_of(values, count, sizeof *values));
}

bool variables_add_names(variables *set, const char *name, const char *const *values,
                         uint32_t count) {
    variable *added = add(set, name, VARIABLE_NAME, count);
    bool ok = added && (added->names = labels_new());
    for (uint32_t i = 0; ok && i < count; i++)
        ok = labels_add(added->names, label_of_name(values[i], strlen(values[i]))) != LABEL_MISSING;
    return ok;
}

uint32_t variables_key_words(const variables *set) {
    return set->key_words;
}

void variables_pack(const variables *set, const uint32_t *positions, uint64_t *key) {
    memset(key, 0, set->key_words * sizeof *key);
    for (uint32_t i = 0; i < variables_count(set); i++)
        key[list_of(set)[i].word] |= (uint64_t)positions[i] << list_of(set)[i].shift;
}

void variables_keep_keys(variables *set, uint64_t *keys, uint32_t count) {
    mem_free(set->keys);
    set->keys = count == set->product ? NULL : keys;
    set->n_keys = count;
    if (!set->keys)
        mem_free(keys);
}

bool variables_keep_table(variables *set, key_table *members) {
    set->n_keys = members->count;
    set->keys = take(members->keys);
    key_table_free(members);
    return (set->unordered = key_index_new(set->keys, set->key_words, set->n_keys));
}

bool variables_keep_indices(variables *set, const uint64_t *indices, uint32_t count) {
    uint64_t *keys = mem_new_zero(uint64_t, (size_t)count * set->key_words);
    if (!keys)
        return false;
    for (uint32_t member = 0; member < count; member++) {
        uint64_t rest = indices[member], *key = keys + (size_t)member * set->key_words;
        for (uint32_t i = variables_count(set); i--; rest /= list_of(set)[i].count)
            key[list_of(set)[i].word] |= rest % list_of(set)[i].count << list_of(set)[i].shift;
    }
    variables_keep_keys(set, keys, count);
    return true;
}

uint32_t variables_named(const variables *set, const char *name, size_t length) {
    return labels_find(set->names, variables_count(set), label_of_name(name, length));
}

uint32_t variables_members(const variables *set) {
    return set->keys ? set->n_keys : set->product;
}

bool variables_are_whole_product(const variables *set) {
    return !set->keys;
}

uint32_t variables_position(const variables *set, uint32_t member, const variable *of) {
    if (!set->keys)
        return member / (uint32_t)of->stride % of->count;
    return variable_position_in(of, set->keys + (size_t)member * set->key_words);
}

/* Below zero if the member comes before `positions`. */
static int compare(const variables *set, uint32_t member, const uint32_t *positions) {
    for (uint32_t i = 0; i < variables_count(set); i++) {
        uint32_t position = variables_position(set, member, &list_of(set)[i]);
        if (position != positions[i])
            return position < positions[i] ? -1 : 1;
    }
    return 0;
}

uint32_t variables_find(const variables *set, const uint32_t *positions) {
    uint32_t low = 0, high = set->n_keys;
    if (!set->keys) {
        for (uint32_t i = 0; i < variables_count(set); i++)
            low += positions[i] * list_of(set)[i].stride;
        return low;
    }
    if (set->unordered) {
        uint64_t key[LIMIT_VARIABLES];
        variables_pack(set, positions, key);
        return key_index_find(set->unordered, key);
    }
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        int order = compare(set, middle, positions);
        if (order == 0)
            return middle;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return LABEL_MISSING;
}

uint32_t variable_nearest(const variable *of, double number) {
    if (!of->numbers)
        return (uint32_t)fmin(fmax(round(number - of->first), 0), of->count - 1);
    uint32_t low = 0, high = of->count - 1;
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;
        *(of->numbers[of->rising[middle]] < number ? &low : &high) = middle;
    }
    low = of->rising[low];
    high = of->rising[high];
    return number - of->numbers[low] <= of->numbers[high] - number ? low : high;
}

label_text variable_value_text(const variable *of, uint32_t position) {
    if (of->kind == VARIABLE_NAME)
        return label_to_text(variable_name(of, position));
    label_text shown;
    if (of->kind == VARIABLE_TRUTH)
        snprintf(shown.text, sizeof shown.text, "%s", position ? "true" : "false");
    else
        snprintf(shown.text, sizeof shown.text, "%.12g", variable_number(of, position));
    return shown;
}

/* Of `positions`, or without them of `member`. False if it had to be cut short. */
static bool describe(const variables *set, uint32_t member, const uint32_t *positions,
                     bool with_names, label_text *shown) {
    const size_t room = sizeof shown->text - sizeof ", ...)";
    size_t length = 1;
    uint32_t i = 0;
    shown->text[0] = '(';
    for (; i < variables_count(set); i++) {
        const variable *one = &list_of(set)[i];
        uint32_t position = positions ? positions[i] : variables_position(set, member, one);
        size_t more = snprintf(shown->text + length, room - length, "%s%s%s%s", i ? ", " : "",
                               with_names ? one->name : "", with_names ? " = " : "",
                               variable_value_text(one, position).text);
        if (more >= room - length)
            break;
        length += more;
    }
    bool is_whole = i == variables_count(set);
    snprintf(shown->text + length, sizeof shown->text - length, "%s",
             is_whole ? ")"
             : i      ? ", ...)"
                      : "...)");
    return is_whole;
}

static label_text text_of(const variables *set, uint32_t member, const uint32_t *positions) {
    label_text shown;
    if (!describe(set, member, positions, true, &shown))
        describe(set, member, positions, false, &shown);
    return shown;
}

label_text variables_text(const variables *set, uint32_t member) {
    return text_of(set, member, NULL);
}

label_text variables_positions_text(const variables *set, const uint32_t *positions) {
    return text_of(set, 0, positions);
}

size_t variables_bytes(const variables *set) {
    size_t bytes = set->list.capacity + labels_bytes(set->names) +
                   (set->unordered ? key_index_bytes(set->unordered) : 0) +
                   (set->keys ? (size_t)set->n_keys * set->key_words * sizeof(uint64_t) : 0);
    for (uint32_t i = 0; i < variables_count(set); i++) {
        const variable *one = &list_of(set)[i];
        bytes += labels_bytes(one->names) +
                 (one->numbers ? one->count * (sizeof(double) + sizeof(uint32_t)) : 0);
    }
    return bytes;
}
