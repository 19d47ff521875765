/* Arrays that hold something of each scenario of a batch, along their first axis. */
#include "formats/npz/arrays.h"
#include "formats/npz/npz.h"
#include "formats/values.h"

#define PREFIX "scenarios."

typedef struct stack {
    buffer name, bytes; /* the name is without the prefix */
    npy_array array;
} stack;

bool npz_names_a_stack(span name) {
    return span_starts_with(name, PREFIX);
}

/* A request that has no list of scenarios must still be seen to be a batch. */
static bool mark_as_batch(document *request) {
    request_key key = {.meaning = "scenarios"};
    return json_object_get(request->members, key.meaning) ||
           document_set(request, &key, json_true());
}

bool npz_keep_stack(document *request, span name, const npy_array *array) {
    mdpd_error *error = request->job.error;
    span key = span_after(name, strlen(PREFIX));
    size_t count = stacks_length(&request->stacks);
    if (request->skim)
        return mark_as_batch(request);
    if (!array->rank || !array->shape[0] || npz_names_a_stack(key))
        return fail_in(error, PATH_KEY(NULL, name),
                       "%s must be named for an option, and have an item for each scenario",
                       span_quoted(name).text);
    if (count && count != array->shape[0])
        return fail_in(error, PATH_KEY(NULL, name),
                       "%s is for %zu scenarios, but another array is for %zu",
                       span_quoted(name).text, array->shape[0], count);
    stack kept = {.array = *array};
    bool ok = buffer_append(&kept.name, key.data, key.length) &&
              buffer_append(&kept.bytes, array->data, array->count * array->item_size);
    kept.array.data = kept.bytes.data;
    if (ok && buffer_append(&request->stacks, &kept, sizeof kept))
        return mark_as_batch(request);
    buffer_free(&kept.name);
    buffer_free(&kept.bytes);
    return fail_memory(error);
}

size_t stacks_length(const buffer *stacks) {
    return stacks->length ? ((const stack *)stacks->data)->array.shape[0] : 0;
}

bool stacks_read(const buffer *stacks, size_t index, document *scenario) {
    for (size_t i = 0; i < stacks->length / sizeof(stack); i++) {
        const stack *one = (const stack *)stacks->data + i;
        npy_array slice = npy_slice(one->array, index);
        if (!npz_read_array(scenario, (span){one->name.data, one->name.length}, &slice))
            return false;
    }
    return true;
}

void stacks_free(buffer *stacks) {
    for (size_t i = 0; i < stacks->length / sizeof(stack); i++) {
        buffer_free(&((stack *)stacks->data)[i].name);
        buffer_free(&((stack *)stacks->data)[i].bytes);
    }
    buffer_free(stacks);
}
