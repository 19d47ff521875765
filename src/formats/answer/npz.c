/* An answer as a NumPy npz file. Each member is an array, named by its keys with dots between
 * them, and each list on the way to it is an axis: `history.residual`, or `results.values`. */
#include "base/memory.h"
#include "formats/answer/arrays.h"
#include "formats/answer/zip.h"
#include "formats/json/json.h"

#include <sys/param.h>

/* A cell or a mark. Its index on each axis follows, as uint32_t. */
typedef struct entry {
    datum cell;
    uint32_t array;
    uint16_t rank;
    bool is_mark;
} entry;

typedef struct packer {
    buffer *outline;
    json_reader json;
    buffer tape; /* what the first pass found there, for the second: entries */
    /* What its marks stand for, in order: one or the other. */
    const member_array *members, *next_member;
    const char *blocks, *next_block;

    buffer name;     /* the keys so far */
    npy_place place; /* the indices so far */
    labels *names;
    buffer arrays; /* npy_builder, one a name */
    uint32_t last; /* the array that was named last */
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
    /* The items of a list mostly have the same keys in the same order. */
    if (work->last + (size_t)1 < array_count(work)) {
        label likely = labels_at(work->names, work->last + 1);
        if (likely.length == name.length && memcmp(likely.name, name.name, name.length) == 0)
            return array_at(work, ++work->last);
    }
    uint32_t index = labels_find(work->names, LABEL_MISSING, name);
    if (index == LABEL_MISSING)
        index = labels_add(work->names, name);
    if (index < array_count(work) ||
        (index != LABEL_MISSING &&
         buffer_append(&work->arrays, &(npy_builder){0}, sizeof(npy_builder))))
        return array_at(work, work->last = index);
    mem_explain_failure(work->error);
    return NULL;
}

static bool extend_name(packer *work, span key) {
    buffer *name = &work->name;
    if (key.length >= name->capacity - name->length && !buffer_reserve(name, 2 * key.length + 64))
        return fail_memory(work->error);
    if (name->length)
        name->data[name->length++] = '.';
    memcpy(name->data + name->length, key.data, key.length);
    name->length += key.length;
    return true;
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

static void put_entry(packer *work, const entry *one) {
    npy_builder *array = array_at(work, one->array);
    if (!one->is_mark)
        npy_put(array, &work->place, one->cell);
    else if (work->blocks)
        work->next_block = npy_put_block(array, &work->place, work->next_block);
    else
        put_member_array(array, &work->place, work->next_member++);
}

static datum cell_of(const token *item) {
    bool is_infinity = span_is(item->text, "Infinity") || span_is(item->text, "-Infinity");
    return is_infinity ? datum_of_number(*item->text.data == '-' ? -INFINITY : INFINITY)
                       : datum_of_token(item);
}

static bool put_item(packer *work, const token *item) {
    if (json_item_is_container(item))
        return item->kind == TOKEN_OBJECT ? put_object(work) : put_list(work);
    buffer *tape = &work->tape;
    if (!current_array(work))
        return false;
    if (!buffer_reserve(tape, sizeof(entry) + NPY_MOST_AXES * sizeof(uint32_t)))
        return fail_memory(work->error);
    entry one = {.array = work->last, work->place.rank, json_item_is(item, ARRAY_MARK)};
    if (!one.is_mark)
        one.cell = cell_of(item);
    uint32_t *index = mempcpy(tape->data + tape->length, &one, sizeof one);
    for (int axis = 0; axis < one.rank; axis++)
        index[axis] = work->place.index[axis];
    tape->length += sizeof one + one.rank * sizeof *index;
    put_entry(work, &one);
    return true;
}

static void start_pass(packer *work) {
    work->next_member = work->members;
    work->next_block = work->blocks;
}

static void replay(packer *work) {
    start_pass(work);
    for (size_t at = 0; at < work->tape.length;) {
        entry one;
        memcpy(&one, work->tape.data + at, sizeof one);
        const uint32_t *index = (const uint32_t *)(work->tape.data + at + sizeof one);
        for (work->place.rank = 0; work->place.rank < one.rank; work->place.rank++)
            work->place.index[work->place.rank] = index[work->place.rank];
        at += sizeof one + one.rank * sizeof *index;
        put_entry(work, &one);
    }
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
        npy_start(array_at(work, i), out->bytes.data + members[i].offset, members[i].padding);
    return true;
}

static bool fill(packer *work, writer *out) {
    zip_member *members = mem_new(zip_member, array_count(work));
    bool ok = (members || fail_memory(work->error)) && lay_out(work, members, out);
    if (ok) {
        replay(work);
        zip_finish(out->bytes.data, members, array_count(work));
    }
    mem_free(members);
    return ok;
}

static bool pack(packer *work, writer *out) {
    work->names = labels_new();
    reading job = {.error = work->error};
    token root;
    start_pass(work);
    /* The tape's texts last while the reader is open. */
    bool ok = json_open(&work->json, &job, work->outline, &root) &&
              (work->names || fail_memory(work->error)) && put_object(work) && fill(work, out);
    json_close(&work->json);
    buffer_free(&work->tape);
    buffer_free(&work->arrays);
    buffer_free(&work->name);
    labels_free(work->names);
    return ok;
}

bool answer_to_npz(const answer_parts *whole, writer *out, mdpd_error *error) {
    writer outline = {.limit = out->limit};
    buffer list = {0};
    list_arrays(whole, &outline, &list);
    packer work = {&outline.bytes, .members = (const member_array *)list.data, .error = error};
    bool ok = writer_check(&outline, error) && pack(&work, out);
    buffer_free(&outline.bytes);
    buffer_free(&list);
    return ok;
}

bool detached_to_npz(buffer *outline, const buffer *arrays, writer *out, mdpd_error *error) {
    return pack(&(packer){outline, .blocks = arrays->data, .error = error}, out);
}
