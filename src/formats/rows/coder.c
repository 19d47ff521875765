#include "formats/rows/coder.h"

#include "base/limits.h"
#include "base/sort.h"
#include "formats/label_input.h"
#include "model/column.h"

#include <sys/param.h>

enum {
    LOOKAHEAD = 16 /* labels whose places are being fetched from memory */
};

coder coder_start(size_t text_length, edition rules) {
    return (coder){.small_limit = MIN(text_length / 4 + 256, LIMIT_STATES),
                   .merges = rules >= EDITION_2};
}

bool coder_add(coder *codes, label item, uint32_t *code, mdpd_error *error) {
    if (!item.name && item.integer >= 0 && item.integer < codes->small_limit) {
        *code = item.integer;
        codes->small_end = MAX(codes->small_end, *code + 1);
        return true;
    }
    if (!codes->others && !(codes->others = labels_new()))
        return fail_memory(error);
    uint32_t index = labels_add(codes->others, item);
    *code = index | OTHER_CODE;
    if (index == LABEL_MISSING)
        return fail_memory(error);
    return index < LIMIT_STATES ||
           fail(error, MDPD_TOO_LARGE, "a model may have at most %u labels", LIMIT_STATES);
}

bool coder_add_text(coder *codes, span text, uint32_t *code, mdpd_error *error) {
    return coder_add(codes, label_of_text(text), code, error);
}

uint32_t *coder_join(coder *codes, const coder *other, mdpd_error *error) {
    uint32_t count = other->others ? labels_count(other->others) : 0;
    uint32_t *map = mem_new(uint32_t, count);
    bool ok = map || fail_memory(error);
    codes->small_end = MAX(codes->small_end, other->small_end);
    for (uint32_t i = 0; ok && i < count; i++) {
        if (codes->others && i + LOOKAHEAD < count)
            labels_prefetch(codes->others, labels_at(other->others, i + LOOKAHEAD), false);
        if (codes->others && i + LOOKAHEAD / 2 < count)
            labels_prefetch(codes->others, labels_at(other->others, i + LOOKAHEAD / 2), true);
        ok = coder_add(codes, labels_at(other->others, i), &map[i], error);
    }
    if (!ok)
        mem_free(take(map));
    return map;
}

void coder_free(coder *codes) {
    labels_free(take(codes->others));
}

/* A slot is a code's place in one table: the small integers, then the others. */
typedef struct resolution {
    const coder *codes;
    uint32_t *index;  /* of each slot that is in use */
    uint32_t *in_use; /* slots, in the order of their labels */
    uint32_t count;
} resolution;

static uint32_t slot_of(const coder *codes, uint32_t code) {
    code &= ~OUTCOME_DONE;
    return code & OTHER_CODE ? codes->small_end + (code & ~OTHER_CODE) : code;
}

/* Blanks around a name are stray if it also comes without them. Otherwise they may be part of it,
 * as on a game board. */
static label without_stray_blanks(const resolution *work, label item) {
    span text = item.name ? span_trim((span){item.name, item.length}) : (span){0};
    if (!item.name || text.length == item.length)
        return item;
    label bare = label_of_text(text);
    const labels *others = work->codes->others;
    bool is_small = !bare.name && bare.integer >= 0 && bare.integer < work->codes->small_end;
    return is_small || labels_find(others, labels_count(others), bare) != LABEL_MISSING ? bare
                                                                                        : item;
}

static label label_at(const resolution *work, uint32_t position) {
    uint32_t slot = work->in_use[position], small_end = work->codes->small_end;
    return slot < small_end
               ? label_of_integer(slot)
               : without_stray_blanks(work, labels_at(work->codes->others, slot - small_end));
}

static void list_slots_in_use(resolution *work, code_column column, size_t slots) {
    for (size_t i = 0; i < column.count && work->count < slots; i++) {
        uint32_t slot = slot_of(work->codes, column.codes[i]);
        if (!work->index[slot]) {
            work->index[slot] = true;
            work->in_use[work->count++] = slot;
        }
    }
}

static bool is_fraction(label item) {
    return label_is_literal(item) && item.name[1] != '[';
}

/* Keys that rise as the numbers do. Integers alone keep all their 64 bits. */
static uint64_t sort_key(label item, bool has_fractions) {
    if (!has_fractions)
        return (uint64_t)item.integer ^ (uint64_t)INT64_MIN;
    double number = (double)item.integer;
    if (item.name)
        text_to_number(label_json(item), &number);
    return key_of_number(number + 0.0); /* -0 is 0 */
}

static bool sort_if_all_numbers(resolution *work) {
    bool has_fractions = false;
    for (uint32_t i = 0; i < work->count; i++) {
        label item = label_at(work, i);
        if (item.name && !is_fraction(item))
            return true;
        has_fractions |= item.name != NULL;
    }
    uint64_t *keys = mem_new(uint64_t, work->count);
    for (uint32_t i = 0; keys && i < work->count; i++)
        keys[i] = sort_key(label_at(work, i), has_fractions);
    uint32_t *order = keys ? sort_order(keys, work->count) : NULL;
    mem_free(keys);
    if (!order)
        return false;
    for (uint32_t i = 0; i < work->count; i++)
        order[i] = work->in_use[order[i]];
    mem_free(work->in_use);
    work->in_use = order;
    return true;
}

static bool make_set(resolution *work, labels **set, mdpd_error *error) {
    if (!sort_if_all_numbers(work) || !(*set = labels_new()))
        return fail_memory(error);
    for (uint32_t i = 0; i < work->count; i++)
        if (!label_intern(*set, label_at(work, i), work->codes->merges,
                          &work->index[work->in_use[i]], error))
            return false;
    return true;
}

/* Returns the position of the first label that is not there, or the count. */
static uint32_t place_in(resolution *work, label_space space) {
    for (uint32_t i = 0; i < work->count; i++)
        if ((work->index[work->in_use[i]] = label_search(space, label_at(work, i))) ==
            LABEL_MISSING)
            return i;
    return work->count;
}

static bool follow_list(resolution *work, const labels *list, const char *key, bool *by_position,
                        mdpd_error *error) {
    uint32_t missing = place_in(work, (label_space){list, labels_count(list), key});
    if (missing == work->count)
        return true;
    *by_position = place_in(work, (label_space){NULL, labels_count(list), key}) == work->count;
    if (*by_position)
        return true;
    uint32_t meant = labels_nearest(list, label_at(work, missing), NULL);
    return fail_in(error, PATH(key), "the model uses %s, which is not among the %u in \"%s\"%s",
                   label_to_text(label_at(work, missing)).text, labels_count(list), key,
                   meant == LABEL_MISSING ? "" : hint_of(labels_at(list, meant)).text);
}

static void replace_codes(const resolution *work, code_column column) {
    for (size_t i = 0; i < column.count; i++)
        column.codes[i] =
            work->index[slot_of(work->codes, column.codes[i])] | (column.codes[i] & OUTCOME_DONE);
}

bool coder_resolve(coder *codes, const code_column *columns, int n_columns, const char *key,
                   labels **set, uint32_t *count, mdpd_error *error) {
    size_t slots = (size_t)codes->small_end + (codes->others ? labels_count(codes->others) : 0);
    resolution work = {codes, mem_new_zero(uint32_t, slots), mem_new(uint32_t, slots), 0};
    bool ok = (work.index && work.in_use) || fail_memory(error);
    for (int i = 0; ok && i < n_columns; i++)
        list_slots_in_use(&work, columns[i], slots);
    bool codes_are_indices = !*set && !codes->others && work.count == slots;
    if (ok && !codes_are_indices) {
        ok = *set ? follow_list(&work, *set, key, &codes->named_by_list, error)
                  : make_set(&work, set, error);
        for (int i = 0; ok && i < n_columns; i++)
            replace_codes(&work, columns[i]);
    }
    *count = *set ? labels_count(*set) : work.count;
    mem_free(work.index);
    mem_free(work.in_use);
    coder_free(codes);
    return ok;
}
