#include "formats/answer/batch.h"

#include "base/memory.h"
#include "base/team.h"
#include "formats/answer/csv.h"
#include "formats/answer/stored.h"
#include "formats/json/json.h"
#include "formats/values.h"

#include <stdatomic.h>

/* One item of `results`. */
typedef struct piece {
    span text;
    json_t *members; /* `scenario`, and those that are no list or object */
    writer written;  /* in the new form; empty for a problem document */
    writer arrays;   /* that are detached from it */
} piece;

typedef struct pieces {
    reading job;
    buffer list;
    const json_t *at;
    size_t limit;
    void (*write)(const answer_parts *whole, writer *out); /* NULL detaches the arrays */
    atomic_size_t first_fault;
} pieces;

bool answer_is_of_batch(const buffer *json) {
    return span_starts_with((span){json->data, json->length}, "{\"n_scenarios\":");
}

span batch_operation_name(const buffer *json) {
    static const char key[] = "\"operation\":\"";
    const char *name =
        (const char *)memmem(json->data, json->length, key, strlen(key)) + strlen(key);
    return (span){name, strcspn(name, "\"")};
}

static size_t piece_count(const pieces *all) {
    return all->list.length / sizeof(piece);
}

static piece *piece_at(const pieces *all, size_t index) {
    return (piece *)all->list.data + index;
}

static bool is_problem(const piece *one) {
    return json_is_integer(json_object_get(one->members, "status"));
}

/* ---- Finding and rewriting the pieces. */

static bool read_members(json_reader *json, json_t *members) {
    for (token item; json_next(json, &item);) {
        if (json_item_is_container(&item) && !span_is(item.key, "scenario")) {
            json_leave(json);
            continue;
        }
        json_t *value = json_take(json, &item);
        if (!value || json_object_setn_new(members, item.key.data, item.key.length, value) != 0)
            return value && fail_memory(json->job->error);
    }
    return !json->failed;
}

static bool read_results(json_reader *json, pieces *all) {
    for (token item; json_next(json, &item);) {
        span rest = span_after(json->text, item.text.data - json->text.data);
        piece one = {{rest.data, json_end_of_item(rest) - rest.data},
                     reading_charge(&all->job, json_object(), 0),
                     .written.limit = all->limit};
        if (!one.members || !buffer_append(&all->list, &one, sizeof one)) {
            json_decref(one.members);
            return fail_memory(all->job.error);
        }
        if (!read_members(json, one.members))
            return false;
    }
    return !json->failed;
}

static bool find_pieces(buffer *text, pieces *all) {
    json_reader json;
    token item;
    bool ok = json_open(&json, &all->job, text, &item);
    while (ok && json_next(&json, &item))
        ok = span_is(item.key, "results") ? read_results(&json, all) : json_skip(&json, &item);
    json_close(&json);
    return ok && !json.failed;
}

/* A writer starts with more room than a small table needs, and there may be a million. */
static bool finish(writer *out, mdpd_error *error) {
    buffer *bytes = &out->bytes;
    char *fitted = bytes->data ? mem_resize(bytes->data, bytes->length + BUFFER_PADDING, 1) : NULL;
    if (fitted)
        *bytes = (buffer){fitted, bytes->length, bytes->length};
    return writer_check(out, error);
}

static bool rewrite(const pieces *all, piece *one, mdpd_error *error) {
    if (is_problem(one))
        return true;
    buffer copy = {0};
    stored_answer stored = {0};
    bool ok = (buffer_append(&copy, one->text.data, one->text.length) || fail_memory(error)) &&
              stored_answer_read(&stored, &copy, all->limit, all->at, error);
    buffer_free(&one->written.bytes);
    buffer_free(&one->arrays.bytes);
    one->written = one->arrays = (writer){.limit = all->limit};
    write_close(&stored.whole.outline, '}');
    ok = ok && writer_check(&stored.whole.outline, error);
    if (ok && all->write)
        all->write(&stored.whole, &one->written);
    else if (ok)
        answer_detach(&stored.whole, &one->written, &one->arrays);
    stored_answer_free(&stored);
    buffer_free(&copy);
    return ok && finish(&one->written, error) && finish(&one->arrays, error);
}

static void rewrite_unless_late(void *context, size_t index) {
    pieces *all = context;
    mdpd_error unused;
    size_t first = all->first_fault;
    if (index < first && !rewrite(all, piece_at(all, index), &unused))
        while (index < first && !atomic_compare_exchange_weak(&all->first_fault, &first, index)) {
        }
}

/* From the first fault on they are done again in order, to report the same one on any cores. */
static bool rewrite_all(buffer *text, pieces *all) {
    if (!find_pieces(text, all))
        return false;
    all->first_fault = piece_count(all);
    team_run(piece_count(all), rewrite_unless_late, all);
    for (size_t i = all->first_fault; i < piece_count(all); i++)
        if (!rewrite(all, piece_at(all, i), all->job.error))
            return false;
    return true;
}

static void pieces_free(pieces *all) {
    for (size_t i = 0; i < piece_count(all); i++) {
        json_decref(piece_at(all, i)->members);
        buffer_free(&piece_at(all, i)->written.bytes);
        buffer_free(&piece_at(all, i)->arrays.bytes);
    }
    buffer_free(&all->list);
    reading_release(&all->job);
}

static span written_text(const piece *one) {
    span text = {one->written.bytes.data ? one->written.bytes.data : "", one->written.bytes.length};
    return span_after(text, span_starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
}

/* Writes the batch with its pieces in their new form, and frees them. */
static bool splice(buffer *json, pieces *all, writer *out, writer *arrays) {
    bool ok = rewrite_all(json, all);
    const char *done = json->data;
    for (size_t i = 0; ok && i < piece_count(all); i++) {
        const piece *one = piece_at(all, i);
        write_raw(out, (span){done, one->text.data - done});
        write_raw(out, is_problem(one) ? one->text : written_text(one));
        if (arrays)
            write_raw(arrays, (span){one->arrays.bytes.data, one->arrays.bytes.length});
        done = one->text.data + one->text.length;
    }
    write_raw(out, (span){done, json->data + json->length - done});
    pieces_free(all);
    return ok;
}

bool batch_to_json(buffer *json, const json_t *at, writer *out, mdpd_error *error) {
    pieces all = {.job.error = error, .at = at, .limit = out->limit, .write = answer_to_json};
    return splice(json, &all, out, NULL);
}

bool batch_to_npz(buffer *json, const json_t *at, writer *out, mdpd_error *error) {
    pieces all = {.job.error = error, .at = at, .limit = out->limit};
    writer outline = {.limit = out->limit}, arrays = outline;
    bool ok = splice(json, &all, &outline, &arrays) && writer_check(&outline, error) &&
              writer_check(&arrays, error) &&
              detached_to_npz(&outline.bytes, &arrays.bytes, out, error);
    buffer_free(&outline.bytes);
    buffer_free(&arrays.bytes);
    return ok;
}

/* ---- One table. Its columns are all that any piece has, matched by their headings. */

typedef struct joined {
    pieces all;
    json_t *settings; /* each key that some scenario has: null, or an object of its entries */
    labels *headings; /* as fields of CSV */
    uint32_t status_column, error_column;
} joined;

/* Takes a field, with its quotes, off the front of a table. Sets `*is_last` at a line's end. */
static span next_field(span *table, bool *is_last) {
    size_t length = 0;
    for (bool is_quoted = false;
         is_quoted || (table->data[length] != ',' && table->data[length] != '\r'); length++)
        is_quoted ^= table->data[length] == '"';
    span field = {table->data, length};
    *is_last = table->data[length] == '\r';
    *table = span_after(*table, length + 1 + *is_last);
    return field;
}

static uint32_t column_of(joined *table, span heading) {
    return labels_add(table->headings, label_of_name(heading.data, heading.length));
}

static bool note_settings(joined *table, json_t *scenario) {
    const char *key;
    json_t *value;
    json_object_foreach (scenario, key, value) {
        json_t *known = json_object_get(table->settings, key);
        if (json_is_object(value) && !json_is_object(known)
                ? json_object_set_new(table->settings, key, known = json_object()) != 0
                : !known && json_object_set_new(table->settings, key, json_null()) != 0)
            return false;
        if (json_is_object(value) && json_object_update_missing(known, value) != 0)
            return false;
    }
    return true;
}

static bool choose_columns(joined *table) {
    bool ok = (table->settings = json_object()) && (table->headings = labels_new());
    bool has_problem = false;
    for (size_t i = 0; ok && i < piece_count(&table->all); i++) {
        const piece *one = piece_at(&table->all, i);
        span text = written_text(one);
        has_problem |= is_problem(one);
        for (bool is_last = !text.length; ok && !is_last;)
            ok = column_of(table, next_field(&text, &is_last)) != LABEL_MISSING;
        ok = ok && note_settings(table, json_object_get(one->members, "scenario"));
    }
    table->error_column = LABEL_MISSING;
    return ok && (table->status_column = column_of(table, span_of("status"))) != LABEL_MISSING &&
           (!has_problem ||
            (table->error_column = column_of(table, span_of("error"))) != LABEL_MISSING);
}

/* A parameter goes by its bare name, unless another column has that. */
static void write_setting_heading(writer *out, const joined *table, const char *key,
                                  const char *entry) {
    const char *name = entry ? entry : key;
    bool is_taken = strcmp(name, "scenario") == 0 ||
                    (entry && json_object_get(table->settings, entry)) ||
                    labels_find(table->headings, UINT32_MAX, label_of_name(name, strlen(name))) !=
                        LABEL_MISSING;
    writer heading = {.limit = out->limit};
    if (is_taken || (entry && strcmp(key, "parameters") != 0)) {
        write_raw(&heading, span_of(entry ? key : "scenario"));
        write_raw(&heading, span_of("."));
    }
    write_raw(&heading, span_of(name));
    csv_write_composed(out, &heading);
}

/* A number from a query is still text, which must not be taken for a formula if it is negative. */
static void write_value_field(writer *out, const json_t *value) {
    double number = json_number_value(value);
    writer text = {.limit = out->limit};
    if (json_is_integer(value)) {
        csv_write_field(out, (datum){DATUM_INTEGER, .integer = json_integer_value(value)});
    } else if (json_is_real(value) ||
               (json_is_string(value) && text_to_number(value_span(value), &number))) {
        csv_write_field(out, datum_of_number(number));
    } else if (json_is_string(value)) {
        csv_write_field(out, datum_of_text(value_span(value)));
    } else {
        if (value)
            write_tree(&text, value);
        csv_write_composed(out, &text);
    }
}

/* The headings, if `one` is NULL. An option that it leaves as it is may be in its answer. */
static void write_settings(writer *out, const joined *table, const piece *one) {
    const json_t *scenario = one ? json_object_get(one->members, "scenario") : NULL;
    const char *key, *entry;
    json_t *entries, *unused;
    json_object_foreach (table->settings, key, entries) {
        const json_t *given = member(scenario, key);
        if (json_is_null(entries) && !one)
            write_setting_heading(out, table, key, NULL);
        else if (json_is_null(entries))
            write_value_field(out, given || is_problem(one) ? given : member(one->members, key));
        json_object_foreach (entries, entry, unused)
            if (one)
                write_value_field(out, member(given, entry));
            else
                write_setting_heading(out, table, key, entry);
    }
}

static void write_cells(writer *out, const joined *table, const piece *one, const span *cells) {
    for (uint32_t i = 0; i < labels_count(table->headings); i++) {
        if (i == table->error_column || (i == table->status_column && !cells[i].length)) {
            write_value_field(out,
                              member(one->members, i == table->error_column ? "detail" : "status"));
        } else {
            write_raw(out, cells[i]);
            write_raw(out, span_of(","));
        }
    }
    csv_end_line(out);
}

/* A piece with no rows still gets one, to say what became of it. */
static void write_rows(writer *out, const void *context, size_t index) {
    const joined *table = context;
    const piece *one = piece_at(&table->all, index);
    span text = written_text(one), *cells = mem_new_zero(span, labels_count(table->headings));
    writer front = {.limit = out->limit};
    buffer order = {0}; /* uint32_t: the column of each of its own */
    csv_write_field(&front, (datum){DATUM_INTEGER, .integer = (int64_t)index});
    write_settings(&front, table, one);
    bool ok = cells && !front.out_of_memory, is_last = !text.length;
    while (ok && !is_last) {
        span heading = next_field(&text, &is_last);
        uint32_t column =
            labels_find(table->headings, UINT32_MAX, label_of_name(heading.data, heading.length));
        ok = buffer_append(&order, &column, sizeof column);
    }
    for (bool is_first = true; ok && (is_first || text.length); is_first = false) {
        for (size_t i = 0; text.length && i < order.length / sizeof(uint32_t); i++)
            cells[((const uint32_t *)order.data)[i]] = next_field(&text, &is_last);
        write_raw(out, (span){front.bytes.data, front.bytes.length});
        write_cells(out, table, one, cells);
    }
    out->out_of_memory |= !ok;
    mem_free(cells);
    buffer_free(&order);
    buffer_free(&front.bytes);
}

static void write_table(writer *out, const joined *table) {
    write_raw(out, span_of("scenario,"));
    write_settings(out, table, NULL);
    for (uint32_t i = 0; i < labels_count(table->headings); i++) {
        label heading = labels_at(table->headings, i);
        write_raw(out, (span){heading.name, heading.length});
        write_raw(out, span_of(","));
    }
    csv_end_line(out);
    size_t weight = piece_at(&table->all, 0)->text.length / NUMBER_TEXT_MAX;
    write_each(out, piece_count(&table->all), weight, write_rows, table);
    csv_mark_if_needed(out);
}

bool batch_to_csv(buffer *json, const json_t *at, writer *out, mdpd_error *error) {
    joined table = {
        .all = {.job.error = error, .at = at, .limit = out->limit, .write = answer_to_csv}};
    bool ok = rewrite_all(json, &table.all) && (choose_columns(&table) || fail_memory(error));
    if (ok)
        write_table(out, &table);
    json_decref(table.settings);
    labels_free(table.headings);
    pieces_free(&table.all);
    return ok;
}
