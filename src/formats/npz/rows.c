/* Rows from arrays. A label with several columns of its own is a tuple. */
#include "base/limits.h"
#include "base/memory.h"
#include "formats/adapter.h"
#include "formats/label_input.h"
#include "formats/npz/arrays.h"
#include "formats/values.h"

#include <math.h>

enum {
    ROWS_BETWEEN_CHECKS = 1 << 14
};

typedef struct array_reader {
    document *request;
    mdpd_error *error;
    const named_array *columns;
    buffer text;
} array_reader;

typedef struct cell {
    span text; /* its data is NULL for a number */
    double number;
    bool is_number;
} cell;

static bool read_item(array_reader *reader, const npy_array *array, size_t item, cell *found) {
    *found = (cell){.is_number = !npy_holds_text(array)};
    if (found->is_number) {
        npy_numbers(array, item, 1, 1, &found->number);
        return true;
    }
    if (!npy_text(array, item, &reader->text))
        return fail_memory(reader->error);
    found->text = (span){reader->text.data, reader->text.length};
    found->is_number = text_to_number(span_trim(found->text), &found->number);
    return adapter_is_utf8(found->text) ||
           fail(reader->error, MDPD_INVALID, "a string in the npz file is not UTF-8 text");
}

static bool read_tuple(array_reader *reader, const npy_array *array, size_t first, label_room *room,
                       label *item) {
    reader->text.length = 0;
    bool ok = !npy_holds_text(array) && array->shape[1] < LIMIT_LABEL_BYTES;
    for (size_t i = 0; ok && i < array->shape[1]; i++) {
        char digits[NUMBER_TEXT_MAX];
        double number;
        npy_numbers(array, first + i * array->stride[1], 1, 1, &number);
        if (!buffer_append_text(&reader->text, i ? "," : "[") ||
            !buffer_append(&reader->text, digits, adapter_format_double(number, digits)) ||
            !buffer_append_text(&reader->text, i + 1 < array->shape[1] ? "" : "]"))
            return fail_memory(reader->error);
        ok = isfinite(number);
    }
    return (ok && literal_of_text((span){reader->text.data, reader->text.length}, room, item)) ||
           fail(reader->error, MDPD_INVALID,
                "a label with several parts must be a few finite numbers");
}

static bool read_code(array_reader *reader, const npy_array *array, size_t item, cell found,
                      coder *codes, uint32_t *code) {
    label_room room;
    label name;
    if (array->rank == 2 && array->shape[1] > 1)
        return read_tuple(reader, array, item, &room, &name) &&
               coder_add(codes, name, code, reader->error);
    if (found.text.data)
        return coder_add_text(codes, found.text, code, reader->error);
    if (!(fabs(found.number) < 0x1p63))
        return fail(reader->error, MDPD_INVALID, "%g is no label", found.number);
    name = array->kind == 'f' ? label_of_number(found.number, &room)
                              : label_of_integer((int64_t)npy_integer(array, item));
    return coder_add(codes, name, code, reader->error);
}

static bool read_cell(array_reader *reader, const npy_array *array, size_t row, heading head,
                      mdpd_outcome *outcome, unsigned *filled) {
    listing *rows = &reader->request->rows;
    size_t item = row * array->stride[0];
    cell found;
    if (!read_item(reader, array, item, &found))
        return false;
    if (found.text.data ? found.text.length == 0 : isnan(found.number))
        return true;
    *filled |= COLUMN_BIT(head.role);
    if (head.role >= COLUMN_COUNT) {
        span text = found.text.data ? found.text : span_of(found.number != 0 ? "true" : "false");
        columns_note_cell(&rows->columns, head, text, found.is_number && array->kind != 'b',
                          found.number);
        model_draft *draft = &reader->request->draft;
        return head.role != COLUMN_UNKNOWN ||
               (found.is_number && (array->rank == 1 || array->shape[1] == 1)
                    ? listing_note_number(rows, draft, head.extra, found.number, reader->error)
                    : listing_note_text(rows, draft, head.extra,
                                        found.text.data ? text : span_of("a list"), reader->error));
    }
    if (head.role <= COLUMN_NEXT)
        return read_code(reader, array, item, found, listing_coder(rows, head.role),
                         outcome_label(outcome, head.role));
    if (head.role != COLUMN_DONE) {
        *outcome_number(outcome, head.role) = found.number;
        return found.is_number || fail(reader->error, MDPD_INVALID, "the %s %s is not a number",
                                       column_names[head.role], span_quoted(found.text).text);
    }
    int truth = !found.is_number    ? truth_of(found.text)
                : found.number == 0 ? 0
                : found.number == 1 ? 1
                                    : -1;
    outcome->done = truth == 1;
    return truth >= 0 || fail(reader->error, MDPD_INVALID, "done must be true or false");
}

static bool read_row(array_reader *reader, size_t row) {
    listing *rows = &reader->request->rows;
    bool has_rewards = columns_present(&rows->columns) & COLUMN_BIT(COLUMN_REWARD);
    mdpd_outcome outcome = {.reward = has_rewards ? NAN : 0};
    unsigned filled = 0;
    for (size_t i = 0; i < columns_width(&rows->columns); i++)
        if (!read_cell(reader, &reader->columns[i].array, row, columns_headings(&rows->columns)[i],
                       &outcome, &filled))
            return false;
    return listing_add(rows, &reader->request->draft, outcome, filled, reader->error);
}

static bool check_shapes(const listing *rows, const named_array *columns, mdpd_error *error) {
    for (size_t i = 0; i < columns_width(&rows->columns); i++) {
        const npy_array *array = &columns[i].array;
        column_role role = columns_headings(&rows->columns)[i].role;
        bool is_wide =
            array->rank > 2 || (array->rank == 2 && array->shape[1] > 1 && role > COLUMN_NEXT);
        if (array->rank == 0 || array->shape[0] != columns->array.shape[0] ||
            (is_wide && role < COLUMN_COUNT))
            return fail_in(error, PATH_KEY(NULL, columns[i].name),
                           "%s must have one entry for each of the %zu rows",
                           span_quoted(columns[i].name).text, columns->array.shape[0]);
    }
    return true;
}

static bool read_rows(document *request, const named_array *columns) {
    listing *rows = &request->rows;
    array_reader reader = {.request = request, .error = request->job.error, .columns = columns};
    bool ok = listing_check_present(rows, columns_present(&rows->columns), reader.error) &&
              check_shapes(rows, columns, reader.error);
    for (size_t row = 0; ok && row < columns->array.shape[0]; row++) {
        ok =
            read_row(&reader, row) && (row % ROWS_BETWEEN_CHECKS || reading_goes_on(&request->job));
        if (!ok && reader.error->code == MDPD_INVALID)
            error_set(reader.error, MDPD_INVALID, "", "row %zu: %s", row, reader.error->detail);
    }
    buffer_free(&reader.text);
    return ok;
}

/* As many bytes as a text of these rows would have at least, which bounds its small integers. */
static size_t size_as_text(const npy_array *array) {
    return 8 * array->shape[0];
}

bool npz_read_columns(document *request, const named_array *columns, size_t count) {
    span names[LIMIT_NPZ_ARRAYS];
    for (size_t i = 0; i < count; i++)
        names[i] = columns[i].name;
    return document_start_listing(request, LISTING_ARRAYS, size_as_text(&columns->array)) &&
           columns_set_header(&request->rows.columns, names, count, request->job.error) &&
           read_rows(request, columns);
}

bool npz_read_row_matrix(document *request, const npy_array *matrix) {
    mdpd_error *error = request->job.error;
    size_t listed = json_array_size(request->columns),
           width = matrix->rank == 2 ? matrix->shape[1] : 0;
    if (listed ? width != listed || width > LIMIT_NPZ_ARRAYS
               : width < COLUMN_REWARD || width > COLUMN_COUNT)
        return fail_at(error, "/transitions",
                       "\"transitions\" must have a row for each outcome: state, action, next, "
                       "probability, reward and done, or the cells that \"columns\" lists");
    named_array columns[LIMIT_NPZ_ARRAYS];
    for (size_t i = 0; i < width; i++) {
        npy_array column = *matrix;
        column.data += i * matrix->stride[1] * matrix->item_size;
        column.rank = 1;
        columns[i] = (named_array){
            listed ? value_span(list_at(request->columns, i)) : span_of(column_names[i]), column};
    }
    request->rows.has_lists = true;
    return npz_read_columns(request, columns, width);
}
