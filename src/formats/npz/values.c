/* An array as a table of numbers, or as a JSON value. */
#include "base/limits.h"
#include "base/memory.h"
#include "base/team.h"
#include "formats/adapter.h"
#include "formats/npz/arrays.h"
#include "formats/pointer.h"

#include <stdatomic.h>
#include <sys/param.h>

enum {
    PIECE = 2048,   /* numbers converted at a time, on the stack */
    CHUNK = 1 << 14 /* numbers for one core at a time */
};

typedef struct flat_copy {
    const npy_array *array;
    table *numbers;
    atomic_bool has_bad_index;
} flat_copy;

static bool is_index(double number) {
    return number >= 0 && number <= LIMIT_TRANSITIONS && number == (uint32_t)number;
}

/* Returns the position of the first item that is no index, or `end`. */
static size_t convert_indices(const npy_array *array, size_t first, size_t end, uint32_t *indices) {
    double piece[PIECE];
    for (size_t at = first; at < end; at += PIECE) {
        size_t count = MIN(PIECE, end - at);
        npy_numbers(array, at, 1, count, piece);
        for (size_t i = 0; i < count; i++) {
            if (!is_index(piece[i]))
                return at + i;
            indices[at + i] = (uint32_t)piece[i];
        }
    }
    return end;
}

/* The two types that SciPy uses need no detour through doubles. */
static bool copy_indices(const npy_array *array, size_t first, size_t end, uint32_t *indices) {
    if (array->kind != 'i' || array->is_swapped || array->item_size < sizeof(uint32_t))
        return convert_indices(array, first, end, indices) == end;
    const char *data = array->data;
    bool fits = true;
    if (array->item_size == sizeof(uint32_t)) {
        memcpy(indices + first, data + first * sizeof(uint32_t), (end - first) * sizeof(uint32_t));
        for (size_t i = first; i < end; i++)
            fits &= indices[i] <= LIMIT_TRANSITIONS;
        return fits;
    }
    for (size_t i = first; i < end; i++) {
        uint64_t wide;
        memcpy(&wide, data + i * sizeof wide, sizeof wide);
        indices[i] = wide;
        fits &= wide <= LIMIT_TRANSITIONS;
    }
    return fits;
}

static void copy_chunk(void *context, size_t chunk) {
    flat_copy *job = context;
    size_t stride = job->array->stride[0]; /* not 1 in a slice of an array in Fortran order */
    size_t first = chunk * CHUNK, end = MIN(first + CHUNK, job->array->count);
    if (!job->numbers->holds_indices)
        npy_numbers(job->array, first * stride, stride, end - first,
                    numbers_in(&job->numbers->value) + first);
    else if (!copy_indices(job->array, first, end, indices_in(&job->numbers->index)))
        job->has_bad_index = true;
}

static bool read_flat_table(const npy_array *array, table *numbers, mdpd_error *error) {
    buffer *column = numbers->holds_indices ? &numbers->index : &numbers->value;
    size_t bytes = array->count * (numbers->holds_indices ? sizeof(uint32_t) : sizeof(double));
    if (!buffer_reserve(column, bytes))
        return fail_memory(error);
    column->length = bytes;
    numbers->shape[0] = array->count;
    flat_copy job = {array, numbers, false};
    team_run(howmany(array->count, CHUNK), copy_chunk, &job);
    if (!job.has_bad_index)
        return true;
    size_t at = convert_indices(array, 0, array->count, indices_in(column));
    double number;
    npy_numbers(array, at, 1, 1, &number);
    return table_refuse_index(numbers, at, number, error);
}

static bool read_row(const npy_array *array, size_t first, table *numbers, mdpd_error *error) {
    size_t length = array->shape[array->rank - 1], stride = array->stride[array->rank - 1];
    double piece[PIECE];
    for (size_t at = 0; at < length; at += PIECE) {
        npy_numbers(array, first + at * stride, stride, MIN(PIECE, length - at), piece);
        if (!table_add(numbers, piece, MIN(PIECE, length - at), error))
            return false;
    }
    return table_end_row(numbers, false, error);
}

static bool read_deep_table(const npy_array *array, table *numbers, const reading *job) {
    size_t inner_rows = array->rank == 3 ? array->shape[1] : 1;
    for (size_t i = 0; i < array->shape[0]; i++) {
        for (size_t j = 0; j < inner_rows; j++)
            if (!read_row(array, i * array->stride[0] + j * array->stride[1], numbers,
                          job->error) ||
                (table_rows(numbers) % 256 == 0 && !reading_goes_on(job)))
                return false;
        if (array->rank == 3 && !table_end_block(numbers, table_rows(numbers), job->error))
            return false;
    }
    return true;
}

static bool read_table(const npy_array *array, table *numbers, const reading *job) {
    if (array->rank > 3)
        return table_refuse_depth(numbers, job->error);
    if (npy_holds_text(array) || array->rank == 0 || (numbers->holds_indices && array->rank > 1))
        return fail_in(job->error, PATH(numbers->key), "\"%s\" must be an array of numbers%s",
                       numbers->key, numbers->holds_indices ? " with one axis" : "");
    if (array->rank == 1 && array->count > LIMIT_TRANSITIONS)
        return fail(job->error, MDPD_TOO_LARGE, "an array may hold at most %u entries",
                    LIMIT_TRANSITIONS);
    return table_start(numbers, array->rank, job->error) &&
           (array->rank == 1 ? read_flat_table(array, numbers, job->error)
                             : read_deep_table(array, numbers, job));
}

bool npz_read_table(const npy_array *array, table *numbers, const reading *job) {
    if (!numbers->by_stage)
        return read_table(array, numbers, job);
    if (array->rank < 2)
        return fail_in(job->error, PATH(numbers->key), "\"%s\" must have an array for each stage",
                       numbers->key);
    for (size_t stage = 0; stage < array->shape[0]; stage++) {
        npy_array slice = npy_slice(*array, stage);
        table *next = table_add_stage(numbers, job->error);
        if (!next || !read_table(&slice, next, job) || !reading_goes_on(job))
            return false;
    }
    return true;
}

static json_t *text_item(const npy_array *array, size_t item, reading *job) {
    buffer text = {0};
    json_t *string = NULL;
    if (!npy_text(array, item, &text))
        mem_explain_failure(job->error);
    else if (!adapter_is_utf8((span){text.data, text.length}))
        error_set(job->error, MDPD_INVALID, "", "a string in the npz file is not UTF-8 text");
    else
        string = reading_string(job, text.data, text.length);
    buffer_free(&text);
    return string;
}

static json_t *scalar_item(const npy_array *array, size_t item, reading *job) {
    if (npy_holds_text(array))
        return text_item(array, item, job);
    double number;
    npy_numbers(array, item, 1, 1, &number);
    if (array->kind == 'b')
        return reading_charge(job, json_boolean(number != 0), 0);
    if (array->kind == 'f' || (array->kind == 'u' && npy_integer(array, item) > INT64_MAX))
        return reading_number(job, number);
    return reading_charge(job, json_integer((json_int_t)npy_integer(array, item)), 0);
}

static json_t *to_value(const npy_array *array, int axis, size_t first, reading *job) {
    if (axis == array->rank)
        return scalar_item(array, first, job);
    json_t *list = reading_charge(job, json_array(), 0);
    for (size_t i = 0; list && i < array->shape[axis]; i++) {
        if (!reading_append(job, list,
                            to_value(array, axis + 1, first + i * array->stride[axis], job))) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

json_t *npz_to_value(const npy_array *array, reading *job) {
    return to_value(array, 0, 0, job);
}
