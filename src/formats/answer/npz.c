/* An answer as a NumPy npz file. Each member is an array, named by its keys with dots between
 * them, and each list on the way to it is an axis: `history.residual`, or `results.values`. */
#include "base/memory.h"
#include "formats/answer/answer.h"
#include "formats/answer/npy.h"
#include "formats/answer/zip.h"
#include "formats/json/json.h"

#include <sys/param.h>

typedef struct packer {
    answer_parts *whole;
    json_reader json; /* of the outline */
    size_t next_member;
    buffer name;     /* the keys so far */
    npy_place place; /* the indices so far */
    labels *names;
    buffer arrays; /* npy_builder, one a name */
    mdpd_error *error;
} packer;

static npy_builder *array_at(const packer *work, size_t index) {
    return (npy_builder *)work->arrays.data + index;
}

static size_t array_count(const packer *work) {
    return work->arrays.length / sizeof(npy_builder);
}

/* That of the current name, until the next call. NULL when out of memory. */
static npy_builder *current_array(packer *work) {
    label name = label_of_name(work->name.data, work->name.length);
    uint32_t index = labels_find(work->names, LABEL_MISSING, name);
    if (index == LABEL_MISSING) /* never in the second pass, while the names are borrowed */
        index = labels_add(work->names, name);
    if (index < array_count(work) ||
        (index != LABEL_MISSING &&
         buffer_append(&work->arrays, &(npy_builder){0}, sizeof(npy_builder))))
        return array_at(work, index);
    mem_explain_failure(work->error);
    return NULL;
}

static bool extend_name(packer *work, span key) {
    return ((!work->name.length || buffer_append_text(&work->name, ".")) &&
            buffer_append(&work->name, key.data, key.length)) ||
           fail_memory(work->error);
}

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
    if (shape == SHAPE_ACTION && !whole->at && !whole->actions.set) {
        npy_put_indices(array, place, (const uint32_t *)data->array + stage * count, count);
        return;
    }
    for (size_t *row = open_list(array, place, count); *row < count; ++*row) {
        uint32_t state = answer_state(whole, *row);
        if (shape == SHAPE_NUMBER)
            npy_put(array, place, datum_of_number(member_number(whole, data, stage, state)));
        else if (shape == SHAPE_ACTION)
            put_label(array, place, whole->actions.set, member_action(whole, data, stage, state));
        else if (shape == SHAPE_STATE)
            put_label(array, place, whole->states.set, state);
        else
            put_pairs(array, place, whole, data, stage, state);
    }
    place->rank--;
}

/* The type of a member follows from the model, not from the actions that happen to be chosen. */
static void admit_all(npy_builder *array, label_space actions, member_shape shape) {
    const variables *by = labels_variables(actions.set);
    if (shape != SHAPE_ACTION && shape != SHAPE_ACTION_SET) {
        if (shape == SHAPE_NUMBER || shape == SHAPE_BY_ACTION)
            npy_admit(array, datum_of_number(0));
        return;
    }
    array->gap_is_minus_one = true;
    for (uint32_t i = 0; by && i < variables_count(by); i++)
        for (uint32_t position = 0; position < variables_at(by, i)->count; position++)
            npy_admit(array, datum_of_variable(variables_at(by, i), position));
    for (uint32_t action = 0; actions.set && !by && action < actions.count; action++)
        npy_admit(array, label_part(actions.set, action, 0));
}

/* The member holds the variables' names, and each name leads to its values. */
static bool put_variables(packer *work, npy_builder *array, const variables *by) {
    npy_place *place = &work->place;
    for (size_t *i = open_list(array, place, 0); *i < variables_count(by); ++*i)
        npy_put(array, place, datum_of_text(span_of(variables_at(by, *i)->name)));
    place->rank--;
    for (size_t i = 0, stem = work->name.length; i < variables_count(by); i++) {
        const variable *one = variables_at(by, i);
        work->name.length = stem;
        if (!extend_name(work, span_of(one->name)) || !(array = current_array(work)))
            return false;
        for (size_t *position = open_list(array, place, 0); *position < one->count; ++*position)
            npy_put(array, place, datum_of_variable(one, *position));
        place->rank--;
    }
    return true;
}

static bool put_member(packer *work, npy_builder *array, const member_data *data) {
    const answer_parts *whole = work->whole;
    const member_kind *kind = &member_kinds[data->id];
    npy_place *place = &work->place;
    if (!array->kinds)
        admit_all(array, whole->actions, kind->shape);
    if (kind->shape == SHAPE_VARIABLES)
        return put_variables(work, array, member_variables(whole, data->id));
    if (data->id == MEMBER_HORIZON) {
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
    return true;
}

/* The member that `item` stands for, if any. */
static const member_data *take_member(packer *work, const token *item) {
    const answer_parts *whole = work->whole;
    if (work->next_member == answer_member_count(whole) || item->kind != TOKEN_ATOM ||
        item->text.data !=
            whole->outline.bytes.data + answer_member(whole, work->next_member)->offset)
        return NULL;
    return answer_member(whole, work->next_member++);
}

static bool put_item(packer *work, const token *item);

static bool put_object(packer *work) {
    size_t stem = work->name.length;
    for (token item; json_next(&work->json, &item); work->name.length = stem)
        if (!extend_name(work, item.key) || !put_item(work, &item))
            return false;
    return !work->json.failed;
}

/* A list's last items may give no cell to some of the arrays within it, which still have its axis.
 */
static void stretch_within(packer *work, int axis, size_t count) {
    span stem = {work->name.data, work->name.length};
    for (size_t i = 0; i < array_count(work); i++) {
        label name = labels_at(work->names, i);
        npy_place *shape = &array_at(work, i)->shape;
        if (name.length >= stem.length && memcmp(name.name, stem.data, stem.length) == 0 &&
            (name.length == stem.length || name.name[stem.length] == '.') && axis < shape->rank)
            shape->index[axis] = MAX(shape->index[axis], count);
    }
}

static bool put_list(packer *work) {
    npy_place *place = &work->place;
    if (place->rank == NPY_MOST_AXES - 1)
        return fail(work->error, MDPD_NOT_ACCEPTABLE,
                    "the labels are nested too deeply for npz; ask for JSON");
    size_t count = 0;
    bool is_nested = false;
    for (token item; json_next(&work->json, &item); count++, place->rank--) {
        place->index[place->rank++] = count;
        is_nested |= json_item_is_container(&item);
        if (!put_item(work, &item))
            return false;
    }
    if (is_nested)
        stretch_within(work, place->rank, count);
    if (count || work->json.failed)
        return !work->json.failed;
    npy_builder *array = current_array(work);
    if (array)
        npy_list(array, place, 0);
    return array;
}

static bool put_item(packer *work, const token *item) {
    if (json_item_is_container(item))
        return item->kind == TOKEN_OBJECT ? put_object(work) : put_list(work);
    npy_builder *array = current_array(work);
    const member_data *data = take_member(work, item);
    if (!array || data)
        return array && put_member(work, array, data);
    bool is_infinity = span_is(item->text, "Infinity") || span_is(item->text, "-Infinity");
    npy_put(array, &work->place,
            is_infinity ? datum_of_number(*item->text.data == '-' ? -INFINITY : INFINITY)
                        : datum_of_token(item));
    return true;
}

static bool put_all(packer *work) {
    reading job = {.error = work->error};
    token root;
    work->next_member = 0;
    bool ok = json_open(&work->json, &job, &work->whole->outline.bytes, &root) && put_object(work);
    json_close(&work->json);
    return ok;
}

/* Sets aside the whole file in `out`, and points each array to its place there. */
static bool lay_out(packer *work, zip_member *members, writer *out) {
    double bytes = 0;
    for (size_t i = 0; i < array_count(work); i++) {
        label name = labels_at(work->names, i);
        double size = npy_plan(array_at(work, i));
        members[i] = (zip_member){{name.name, name.length}, .size = fmin(size, ZIP_MOST_BYTES)};
        bytes += size;
    }
    if (!writer_expect(out, bytes, work->error))
        return false;
    size_t length = zip_lay_out(members, array_count(work));
    if (length > ZIP_MOST_BYTES || array_count(work) > ZIP_MOST_MEMBERS)
        return fail(
            work->error, MDPD_TOO_LARGE,
            "an npz answer is limited to 4 GiB and %u arrays; ask for some states with \"at\"",
            ZIP_MOST_MEMBERS);
    if (!buffer_reserve(&out->bytes, length))
        return fail_memory(work->error);
    out->bytes.length = length;
    for (size_t i = 0; i < array_count(work); i++)
        npy_start(array_at(work, i), out->bytes.data + members[i].offset);
    return true;
}

static bool fill(packer *work, writer *out) {
    zip_member *members = mem_new(zip_member, array_count(work));
    bool ok = (members || fail_memory(work->error)) && lay_out(work, members, out) && put_all(work);
    if (ok)
        zip_finish(out->bytes.data, members, array_count(work));
    mem_free(members);
    return ok;
}

bool answer_to_npz(answer_parts *whole, writer *out, mdpd_error *error) {
    packer work = {.whole = whole, .names = labels_new(), .error = error};
    bool ok = (work.names || fail_memory(error)) && put_all(&work) && fill(&work, out);
    buffer_free(&work.arrays);
    buffer_free(&work.name);
    labels_free(work.names);
    return ok;
}
