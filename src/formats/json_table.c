/* Arrays of numbers in JSON. Converting the numbers costs more than finding them, so they are
 * gathered in batches and converted on all cores. */
#include "base/memory.h"
#include "base/team.h"
#include "formats/json_body.h"

#include <stdatomic.h>
#include <sys/param.h>

enum {
    BATCH = 1 << 15,
    CHUNK = 1 << 10,
    ROW_IS_NULL = 1 << 30
};

typedef struct batch {
    json_reader *json;
    table *numbers;
    size_t capacity, count, n_rows;
    span *atoms;
    double *values;
    uint32_t *row_ends; /* places in the batch, perhaps with ROW_IS_NULL */
    atomic_bool has_bad_atom;
} batch;

static void convert_chunk(void *context, size_t chunk) {
    batch *pending = context;
    for (size_t i = chunk * CHUNK, end = MIN(i + CHUNK, pending->count); i < end; i++)
        if (!json_atom_to_number(pending->atoms[i], &pending->values[i]))
            pending->has_bad_atom = true;
}

static bool convert(batch *pending) {
    team_run(howmany(pending->count, CHUNK), convert_chunk, pending);
    for (size_t i = 0; pending->has_bad_atom; i++)
        if (!json_atom_to_number(pending->atoms[i], &pending->values[i]))
            return json_refuse_atom(pending->json, pending->atoms[i]);
    return true;
}

static bool flush(batch *pending) {
    mdpd_error *error = pending->json->job->error;
    if (!convert(pending))
        return false;
    size_t done = 0, count = pending->count;
    for (size_t row = 0; row < pending->n_rows; row++) {
        size_t end = pending->row_ends[row] & ~ROW_IS_NULL;
        if (!table_add(pending->numbers, pending->values + done, end - done, error) ||
            !table_end_row(pending->numbers, pending->row_ends[row] & ROW_IS_NULL, error))
            return false;
        done = end;
    }
    pending->count = pending->n_rows = 0;
    return table_add(pending->numbers, pending->values + done, count - done, error) &&
           (count < BATCH || reading_goes_on(pending->json->job));
}

static bool read_numbers(batch *pending) {
    json_reader *json = pending->json;
    for (;;) {
        pending->count +=
            json_atoms(json, pending->atoms + pending->count, pending->capacity - pending->count);
        token item;
        double number;
        if (pending->count == pending->capacity) {
            if (!flush(pending))
                return false;
        } else if (!json_next(json, &item)) {
            return !json->failed;
        } else if (!json_item_to_number(&item, &number)) {
            return json_refuse(json, &item, "a number");
        } else if (!flush(pending) || !table_add(pending->numbers, &number, 1, json->job->error)) {
            return false;
        }
    }
}

static bool read_rows(batch *pending) {
    for (token row; json_next(pending->json, &row);) {
        bool is_null = json_item_is(&row, "null");
        if (!is_null && row.kind != TOKEN_ARRAY)
            return json_refuse(pending->json, &row, "a list of numbers");
        if (!is_null && !read_numbers(pending))
            return false;
        pending->row_ends[pending->n_rows++] = pending->count | (is_null ? ROW_IS_NULL : 0);
        if (pending->n_rows == pending->capacity && !flush(pending))
            return false;
    }
    return !pending->json->failed;
}

static bool read_blocks(batch *pending) {
    for (token block; json_next(pending->json, &block);) {
        bool is_null = json_item_is(&block, "null");
        if (!is_null && block.kind != TOKEN_ARRAY)
            return json_refuse(pending->json, &block, "a list of lists of numbers");
        if ((!is_null && !read_rows(pending)) ||
            !table_end_block(pending->numbers, table_rows(pending->numbers) + pending->n_rows,
                             pending->json->job->error))
            return false;
    }
    return !pending->json->failed;
}

bool json_read_table(json_reader *json, const token *item, table *numbers) {
    if (item->kind != TOKEN_ARRAY)
        return json_refuse(json, item, "a list");
    int rank = numbers->holds_indices ? 1 : MAX(1, MIN(json_peek_depth(item), 3));
    batch pending = {.json = json, .numbers = numbers};
    pending.capacity = MIN(BATCH, json->text.length / 8 + 1);
    pending.atoms = mem_new(span, pending.capacity);
    pending.values = mem_new(double, pending.capacity);
    pending.row_ends = mem_new(uint32_t, pending.capacity);
    bool ok =
        ((pending.atoms && pending.values && pending.row_ends) || fail_memory(json->job->error)) &&
        table_start(numbers, rank, json->job->error) &&
        (rank == 1   ? read_numbers
         : rank == 2 ? read_rows
                     : read_blocks)(&pending) &&
        flush(&pending);
    mem_free(pending.atoms);
    mem_free(pending.values);
    mem_free(pending.row_ends);
    return ok;
}
