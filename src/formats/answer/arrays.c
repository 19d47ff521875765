#include "formats/answer/arrays.h"

#include "base/memory.h"
#include "base/parallel.h"

#include <sys/param.h>

/* Of parallel_range's work. Waking a core takes as long as copying 100,000 cells. */
#define CELLS_A_UNIT 16

/* Starts a list, and returns the index to count its items with. End it with `place->rank--`. */
static size_t *open_list(npy_builder *array, npy_place *place, size_t count) {
    npy_list(array, place, count);
    place->index[place->rank] = 0;
    return &place->index[place->rank++];
}

static void put_label(npy_builder *array, npy_place *place, const labels *set, uint32_t index) {
    uint32_t parts = label_part_count(set);
    if (parts == 1) {
        npy_put(array, place, label_part(set, index, 0));
        return;
    }
    for (size_t *part = open_list(array, place, parts); *part < parts; ++*part)
        npy_put(array, place, label_part(set, index, *part));
    place->rank--;
}

/* ---- Actions. */

/* The type of a member follows from the model, not from the actions that happen to be chosen. */
static void admit_actions(npy_builder *array, label_space actions) {
    const variables *by = labels_variables(actions.set);
    array->gap_is_minus_one = true;
    if (!actions.set && actions.count)
        npy_admit(array, (datum){DATUM_INTEGER, .integer = actions.count - 1});
    for (uint32_t i = 0; by && i < variables_count(by); i++)
        for (uint32_t position = 0; position < variables_at(by, i)->count; position++)
            npy_admit(array, datum_of_variable(variables_at(by, i), position));
    for (uint32_t action = 0; actions.set && !by && action < actions.count; action++)
        npy_admit(array, label_part(actions.set, action, 0));
}

/* A name for each stage and state could take a hundred times the room of its index. */
static bool holds_indices(const answer_parts *whole, member_id id) {
    if (member_kinds[id].shape != SHAPE_ACTION || !member_kinds[id].by_stage)
        return false;
    npy_builder trial = {0};
    admit_actions(&trial, whole->actions);
    return npy_is_text(&trial);
}

/* Copies each state's action from a table of their cells. */
typedef struct action_copy {
    const answer_parts *whole;
    const uint32_t *actions;
    char *table, *into; /* the table is by action + 1, so that MDPD_NO_ACTION is first */
    size_t cell, stage_stride;
} action_copy;

static inline void copy_cells(const action_copy *job, range stages, size_t cell) {
    const uint32_t *at = job->whole->at;
    const char *table = job->table;
    size_t rows = answer_state_count(job->whole);
    for (size_t stage = stages.begin; stage < stages.end; stage++) {
        const uint32_t *actions = job->actions + stage * job->whole->states.count;
        char *into = job->into + stage * job->stage_stride;
        for (size_t row = 0; row < rows; row++)
            memcpy(into + row * cell, table + (uint32_t)(actions[at ? at[row] : row] + 1) * cell,
                   cell);
    }
}

static void copy_stages(void *context, range stages) {
    const action_copy *job = context;
    if (job->cell == sizeof(int8_t))
        copy_cells(job, stages, sizeof(int8_t));
    else if (job->cell == sizeof(int16_t))
        copy_cells(job, stages, sizeof(int16_t));
    else if (job->cell == sizeof(int64_t))
        copy_cells(job, stages, sizeof(int64_t));
    else
        copy_cells(job, stages, job->cell);
}

/* The second pass. False where a table would not pay, or does not fit. */
static bool store_by_table(npy_builder *array, const npy_place *place, const member_array *source,
                           const labels *set, size_t stages) {
    const answer_parts *whole = source->whole;
    size_t parts = label_part_count(set), entries = whole->actions.count + (size_t)1;
    size_t uses = stages * answer_state_count(whole);
    action_copy job = {whole, source->data.array, .into = npy_item(array, place),
                       .cell = parts * array->item_size, array->stride[place->rank]};
    if (uses < entries || !(job.table = mem_zalloc(entries, job.cell)))
        return false;
    for (size_t i = 0; i < entries * parts; i++)
        npy_store(array, job.table + i * array->item_size,
                  label_part(set, i / parts - 1, i % parts));
    parallel_range(stages, uses / CELLS_A_UNIT, copy_stages, &job);
    mem_free(job.table);
    return true;
}

/* In runs of a fixed length, which the compiler turns into vector code. */
static size_t count_gaps(const uint32_t *actions, size_t count) {
    size_t gaps = 0, i = 0;
    for (uint32_t in_run = 0; i + 64 <= count; i += 64, gaps += in_run, in_run = 0)
        for (size_t k = 0; k < 64; k++)
            in_run += actions[i + k] == MDPD_NO_ACTION;
    for (; i < count; i++)
        gaps += actions[i] == MDPD_NO_ACTION;
    return gaps;
}

/* The first pass, which has admitted every action already. */
static void measure_actions(npy_builder *array, npy_place place, const member_array *source,
                            size_t parts, size_t stages) {
    const answer_parts *whole = source->whole;
    size_t rows = answer_state_count(whole);
    size_t gaps = whole->at ? 0 : count_gaps(source->data.array, stages * rows);
    for (size_t stage = 0; whole->at && stage < stages; stage++)
        for (size_t row = 0; row < rows; row++)
            gaps += member_action(whole, &source->data, stage, whole->at[row]) == MDPD_NO_ACTION;
    array->cells += (stages * rows - gaps) * parts;
    if (member_kinds[source->data.id].by_stage)
        open_list(array, &place, stages);
    if (stages)
        open_list(array, &place, rows);
    if (stages && rows && parts > 1)
        open_list(array, &place, parts);
}

static void put_actions(npy_builder *array, npy_place *place, const member_array *source) {
    const answer_parts *whole = source->whole;
    const member_data *data = &source->data;
    bool by_stage = member_kinds[data->id].by_stage;
    size_t stages = by_stage ? data->stages : 1, rows = answer_state_count(whole);
    const labels *set = holds_indices(whole, data->id) ? NULL : whole->actions.set;
    if (!array->items) {
        array->is_narrow = by_stage || label_part_count(set) > 1;
        admit_actions(array, (label_space){set, whole->actions.count, NULL});
        measure_actions(array, *place, source, label_part_count(set), stages);
        return;
    }
    if (store_by_table(array, place, source, set, stages))
        return;
    for (size_t stage = 0; stage < stages; stage++) {
        npy_place here = *place;
        if (by_stage)
            here.index[here.rank++] = stage;
        for (size_t *row = open_list(array, &here, rows); *row < rows; ++*row)
            put_label(array, &here, set,
                      member_action(whole, data, stage, answer_state(whole, *row)));
    }
}

/* ---- The other members. */

static void put_pairs(npy_builder *array, npy_place *place, const answer_parts *whole,
                      const member_data *data, size_t stage, uint32_t state) {
    pair_cursor pairs = pairs_of(whole, data, stage, state);
    size_t *i = open_list(array, place, 0);
    if (member_kinds[data->id].shape == SHAPE_BY_ACTION)
        for (; *i < whole->actions.count; ++*i)
            npy_put(array, place, datum_of_number(pairs_next_number(&pairs, *i)));
    else
        for (uint32_t action; (action = pairs_next_action(&pairs)) != MDPD_NO_ACTION; ++*i)
            put_label(array, place, whole->actions.set, action);
    place->rank--;
}

static void put_stage(npy_builder *array, npy_place *place, const answer_parts *whole,
                      const member_data *data, size_t stage) {
    member_shape shape = member_kinds[data->id].shape;
    size_t count = answer_state_count(whole);
    if (shape == SHAPE_NUMBER && !whole->at) {
        npy_put_numbers(array, place, (const double *)data->array + stage * count, count);
        return;
    }
    for (size_t *row = open_list(array, place, count); *row < count; ++*row) {
        uint32_t state = answer_state(whole, *row);
        if (shape == SHAPE_NUMBER)
            npy_put(array, place, datum_of_number(member_number(whole, data, stage, state)));
        else if (shape == SHAPE_STATE)
            put_label(array, place, whole->states.set, state);
        else
            put_pairs(array, place, whole, data, stage, state);
    }
    place->rank--;
}

/* The member holds the variables' names, and each name leads to its values. */
static void put_variables(npy_builder *array, npy_place *place, const member_array *source) {
    const variables *by = member_variables(source->whole, source->data.id);
    size_t count = source->of ? source->of->count : variables_count(by);
    for (size_t *i = open_list(array, place, count); *i < count; ++*i)
        npy_put(array, place,
                source->of ? datum_of_variable(source->of, *i)
                           : datum_of_text(span_of(variables_at(by, *i)->name)));
    place->rank--;
}

void put_member_array(npy_builder *array, npy_place *place, const member_array *source) {
    const answer_parts *whole = source->whole;
    const member_data *data = &source->data;
    const member_kind *kind = &member_kinds[data->id];
    if (!array->kinds && kind->shape == SHAPE_ACTION_SET)
        admit_actions(array, whole->actions);
    if (kind->shape == SHAPE_NUMBER || kind->shape == SHAPE_BY_ACTION)
        npy_admit(array, datum_of_number(0));
    if (kind->shape == SHAPE_VARIABLES) {
        put_variables(array, place, source);
    } else if (kind->shape == SHAPE_ACTION) {
        put_actions(array, place, source);
    } else if (data->id == MEMBER_HORIZON) {
        npy_put(array, place, (datum){DATUM_INTEGER, .integer = (int64_t)data->scalar});
    } else if (kind->shape == SHAPE_SCALAR) {
        npy_put(array, place, datum_of_number(data->scalar));
    } else if (kind->shape == SHAPE_ALL_ACTIONS) {
        for (size_t *i = open_list(array, place, 0); *i < whole->actions.count; ++*i)
            put_label(array, place, whole->actions.set, *i);
        place->rank--;
    } else if (kind->by_stage) {
        for (size_t *stage = open_list(array, place, 0); *stage < data->stages; ++*stage)
            put_stage(array, place, whole, data, *stage);
        place->rank--;
    } else {
        put_stage(array, place, whole, data, 0);
    }
}

/* ---- The outline. */

static void mark(writer *outline, buffer *list, member_array source) {
    write_raw(outline, span_of(ARRAY_MARK));
    outline->out_of_memory |= !buffer_append(list, &source, sizeof source);
}

/* A variable's name needs no escapes. */
static void mark_values(writer *outline, buffer *list, member_array source) {
    const variables *by = member_variables(source.whole, source.data.id);
    for (uint32_t i = 0; i < variables_count(by); i++) {
        source.of = variables_at(by, i);
        const char *key[] = {",\"", member_kinds[source.data.id].key, ".", source.of->name, "\":"};
        for (size_t part = 0; part < sizeof key / sizeof *key; part++)
            write_raw(outline, span_of(key[part]));
        mark(outline, list, source);
    }
}

void list_arrays(const answer_parts *whole, writer *outline, buffer *list) {
    const buffer *text = &whole->outline.bytes;
    size_t done = 0;
    for (size_t i = 0; i < answer_member_count(whole); i++) {
        member_array source = {whole, *answer_member(whole, i), NULL};
        write_raw(outline, (span){text->data + done, source.data.offset - done});
        done = source.data.offset + strlen("null");
        mark(outline, list, source);
        if (member_kinds[source.data.id].shape == SHAPE_VARIABLES)
            mark_values(outline, list, source);
        if (holds_indices(whole, source.data.id) && !answer_has(whole, MEMBER_ACTIONS))
            mark(write_key(outline, member_kinds[MEMBER_ACTIONS].key), list,
                 (member_array){whole, .data.id = MEMBER_ACTIONS});
    }
    write_raw(outline, (span){text->data + done, text->length - done});
}

void answer_detach(const answer_parts *whole, writer *outline, writer *arrays) {
    buffer list = {0};
    list_arrays(whole, outline, &list);
    const member_array *sources = (const member_array *)list.data;
    for (size_t i = 0; i < list.length / sizeof *sources; i++) {
        npy_builder array = {0};
        put_member_array(&array, &(npy_place){0}, &sources[i]);
        if (npy_start_block(&array, arrays))
            put_member_array(&array, &(npy_place){0}, &sources[i]);
    }
    buffer_free(&list);
}
