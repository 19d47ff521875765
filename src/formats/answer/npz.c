/* An answer as a NumPy npz file. Each member is an array, named by its keys with dots between
 * them, and each list on the way to it is an axis: `history.residual`, or `results.values`. */
#include "base/memory.h"
#include "formats/answer/arrays.h"
#include "formats/answer/zip.h"
#include "formats/json/json.h"

#include <sys/param.h>

typedef struct packer {
    buffer *outline;
    json_reader json;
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
    if (index == LABEL_MISSING) /* never in the second pass, while the names are borrowed */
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

static bool put_item(packer *work, const token *item) {
    if (json_item_is_container(item))
        return item->kind == TOKEN_OBJECT ? put_object(work) : put_list(work);
    npy_builder *array = current_array(work);
    if (!array)
        return false;
    if (json_item_is(item, ARRAY_MARK) && work->blocks)
        work->next_block = npy_put_block(array, &work->place, work->next_block);
    else if (json_item_is(item, ARRAY_MARK))
        put_member_array(array, &work->place, work->next_member++);
    else if (span_is(item->text, "Infinity") || span_is(item->text, "-Infinity"))
        npy_put(array, &work->place,
                datum_of_number(*item->text.data == '-' ? -INFINITY : INFINITY));
    else
        npy_put(array, &work->place, datum_of_token(item));
    return true;
}

static bool put_all(packer *work) {
    reading job = {.error = work->error};
    token root;
    work->next_member = work->members;
    work->next_block = work->blocks;
    bool ok = json_open(&work->json, &job, work->outline, &root) && put_object(work);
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
        npy_start(array_at(work, i), out->bytes.data + members[i].offset, members[i].padding);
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

static bool pack(packer *work, writer *out) {
    work->names = labels_new();
    bool ok = (work->names || fail_memory(work->error)) && put_all(work) && fill(work, out);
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
