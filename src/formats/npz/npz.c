/* Arrays are read from the last to the first, and the body is cut back after each, so a large model
 * and its body are never both whole in memory. */
#include "formats/npz/npz.h"
#include "formats/forms/formulas.h"

#include "base/memory.h"
#include "formats/adapter.h"
#include "formats/body.h"
#include "formats/gzip.h"
#include "formats/npz/archive.h"
#include "formats/npz/arrays.h"
#include "formats/values.h"

#include <stdio.h>

enum {
    SMALL_BODY = 16 << 20
};

/* ---- What an array's name stands for. */

/* Beside a model in a language, an array that is named for no key is one of its parameters, and so
 * is one that the formulas declare, such as P. */
static bool is_parameter(const document *request, span name) {
    for (void *at = json_object_iter(request->members); at;
         at = json_object_iter_next(request->members, at))
        if (body_is_language(json_object_iter_key(at)))
            return !key_find(name, request->operation_keys, &(request_key){0}) ||
                   formulas_declare(request->members, name);
    return false;
}

/* The key at the start of a name such as parameters.mean; empty for any other. */
static span object_named(const document *request, span name) {
    const char *dot = memchr(name.data, '.', name.length);
    request_key key;
    return dot && key_find((span){name.data, dot - name.data}, request->operation_keys, &key) &&
                   (strcmp(key.name, "parameters") == 0 || strcmp(key.name, "scenarios") == 0 ||
                    strcmp(key.name, "weights") == 0 || strcmp(key.name, "constraints") == 0 ||
                    key_holds_amounts(&key))
               ? (span){name.data, dot - name.data}
               : span_of("");
}

/* The key that an entry of `columns` is for; false for one that is only a column's. */
static bool key_of_entry(const document *request, const char *entry, request_key *key) {
    return key_find(span_of(strcmp(entry, "reward") == 0 ? "rewards" : entry),
                    request->operation_keys, key);
}

/* The entry of `columns` that names the array, or NULL. */
static const char *entry_naming(const document *request, span name) {
    const char *entry;
    json_t *choice;
    json_object_foreach (request->columns, entry, choice)
        if (json_is_string(choice) && span_is(name, json_string_value(choice)))
            return entry;
    return NULL;
}

/* Whether `columns` gives the key another array, or none. Costs do not give way to rewards. */
static bool is_replaced(const document *request, const request_key *key) {
    const char *entry;
    json_t *choice;
    request_key other;
    json_object_foreach (request->columns, entry, choice)
        if (key_of_entry(request, entry, &other) && strcmp(other.meaning, key->meaning) == 0 &&
            (*other.name == 'c') == (*key->name == 'c'))
            return true;
    return false;
}

static bool is_ignored(const document *request, span name) {
    column_naming naming = document_naming(request);
    request_key key;
    if (!json_is_object(request->columns) || entry_naming(request, name) ||
        is_parameter(request, name) || object_named(request, name).length)
        return false;
    return key_find(name, request->operation_keys, &key) ? is_replaced(request, &key)
                                                         : column_is_dismissed(&naming, name);
}

static bool refuse_unknown(const document *request, span name) {
    hint nearest = key_hint(name, request->operation_keys);
    if (json_is_object(request->columns))
        return fail_in(request->job.error, PATH_KEY(NULL, name),
                       "the array %s would change the answer, but is not read; to solve without "
                       "it, give columns.%.*s=null",
                       span_quoted(name).text, (int)name.length, name.data);
    return fail_in(
        request->job.error, PATH_KEY(NULL, name), "unknown key %s%s", span_quoted(name).text,
        strchr(nearest.text, '?') ? nearest.text
                                  : "; name the arrays to read, as in columns.P=NAME and "
                                    "columns.rewards=NAME, and the rest are ignored");
}

static bool admit(document *request, span name, const npy_array *array, request_key *key) {
    mdpd_error *error = request->job.error;
    const char *entry = entry_naming(request, name);
    if (entry && key_of_entry(request, entry, key)) {
        if ((!request->renamed && !(request->renamed = json_object())) ||
            json_object_set_new(request->renamed, entry, json_true()) != 0)
            return fail_memory(error);
        name = span_of(key->name);
    }
    if (span_is(name, "columns") && !request->skim)
        return fail_at(error, "/columns", "\"columns\" belongs in the query, not in the npz file");
    if (!key_find(name, request->operation_keys, key))
        return refuse_unknown(request, name);
    /* Many scripts call their three-way array of probabilities so. */
    return document_admit(request, key->role == KEY_ROWS && array->rank == 3 ? span_of("P") : name,
                          key);
}

bool npz_read_array(document *request, span name, const npy_array *array) {
    request_key key;
    span object = object_named(request, name);
    if (npz_names_a_stack(name))
        return npz_keep_stack(request, name, array);
    if (span_is(object, "amounts")) {
        table *numbers = document_add_amounts(request, span_after(name, object.length + 1));
        return numbers && npz_read_table(array, numbers, &request->job);
    }
    if (object.length)
        return document_set_entry(request, object, span_after(name, object.length + 1),
                                  npz_to_value(array, &request->job));
    if (is_parameter(request, name))
        return document_set_entry(request, span_of("parameters"), name,
                                  npz_to_value(array, &request->job));
    if (!admit(request, name, array, &key))
        return false;
    if (key.role == KEY_ROWS)
        return npz_read_row_matrix(request, array);
    if (key.role >= KEY_NUMBERS)
        return npz_read_table(array, document_table(request, &key), &request->job);
    return document_set(request, &key, npz_to_value(array, &request->job));
}

/* ---- The members of the archive. */

static bool open_array(const document *request, span bytes, span name, npy_array *array) {
    char text[sizeof((archive_member *)0)->name];
    snprintf(text, sizeof text, "%.*s", (int)name.length, name.data);
    if (!npy_open(bytes, text, array, request->job.error))
        return false;
    /* Those bytes are 80 bits and padding from x86, but 128 bits from ARM, and nothing says which.
     */
    return array->kind != 'f' || array->item_size <= sizeof(double) ||
           request->job.edition < EDITION_2 ||
           fail_in(request->job.error, PATH(text),
                   "\"%s\" holds long doubles, whose format depends on the machine that saved "
                   "them; save it with astype(numpy.float64)",
                   text);
}

static span name_of(const archive_member *member) {
    return (span){member->name, strlen(member->name) - strlen(".npy")};
}

/* The array may lie in `plain`, which the caller frees. */
static bool open_member(const document *request, const archive_member *member, const buffer *body,
                        buffer *plain, npy_array *array) {
    span bytes = {body->data + member->offset, member->packed_size};
    bool ok = !member->is_deflated || deflate_expand(bytes, member->size, plain, &request->job);
    if (member->is_deflated)
        bytes = (span){plain->data, plain->length};
    /* Expanding fails as too large when it passes the size that the member claims. */
    if (plain->length > member->size ||
        (ok && (bytes.length != member->size || crc32_of(bytes) != member->crc)))
        return fail(request->job.error, MDPD_MALFORMED, "\"%s\" in the npz file is damaged",
                    member->name);
    return ok && open_array(request, bytes, name_of(member), array);
}

static bool is_wanted(const document *request, span name) {
    if (!request->skim)
        return !is_ignored(request, name);
    return span_is(name, request->skim) ||
           (npz_names_a_stack(name) && strcmp(request->skim, "scenarios") == 0);
}

static bool read_member(document *request, const archive_member *member, const buffer *body) {
    buffer plain = {0};
    npy_array array;
    bool ok = !is_wanted(request, name_of(member)) ||
              (open_member(request, member, body, &plain, &array) &&
               npz_read_array(request, name_of(member), &array));
    buffer_free(&plain);
    return ok;
}

static bool check_names(const archive *contents, mdpd_error *error) {
    for (int i = 0; i < contents->count; i++) {
        span name = span_of(contents->members[i].name);
        if (name.length < strlen(".npy") || !span_is(span_after(name, name.length - 4), ".npy") ||
            !adapter_is_utf8(name))
            return fail(error, MDPD_MALFORMED,
                        "not an npz file: it holds %s, which is no NumPy array; save a spreadsheet "
                        "as CSV, and unpack any other zip file",
                        span_quoted(name).text);
    }
    return true;
}

static bool check_expanded_size(const archive *contents, const reading *job) {
    double total = 0;
    for (int i = 0; i < contents->count; i++)
        total += contents->members[i].is_deflated ? (double)contents->members[i].size : 0;
    return total <= (double)job->max_body ||
           fail(job->error, MDPD_TOO_LARGE,
                "the npz file expands to %.0f bytes, past the limit of %zu; raise --max-body",
                total, job->max_body);
}

static void cut_back(buffer *body, size_t length) {
    char *data = length > SMALL_BODY && body->capacity - length > SMALL_BODY / 4
                     ? mem_resize(body->data, length + BUFFER_PADDING, 1)
                     : NULL;
    if (data)
        *body = (buffer){data, length, length};
}

/* ---- Rows, as an array for each column. */

/* Whether the names make a table of rows. `columns` learns those that are no key of a request, to
 * which a key such as `actions` then gives way. */
static bool holds_rows(const document *request, const archive *contents, column_set *columns) {
    unsigned roles = 0, needed = COLUMN_BIT(COLUMN_STATE) | COLUMN_BIT(COLUMN_NEXT);
    for (int i = 0; i < contents->count; i++) {
        span name = name_of(&contents->members[i]);
        if (is_parameter(request, name))
            return false;
        roles |= COLUMN_BIT(column_named(&columns->naming, name).role);
        if (!key_find(name, request->operation_keys, &(request_key){0}) ||
            entry_naming(request, name))
            columns_survey(columns, name);
    }
    return (roles & needed) == needed && columns->naming.rank_of[COLUMN_NEXT];
}

static bool is_column(const document *request, const column_naming *naming, const named_array *it,
                      size_t n_rows) {
    column_meaning meaning = column_named(naming, it->name);
    bool fits = it->array.rank && it->array.shape[0] == n_rows;
    request_key key;
    const char *entry = entry_naming(request, it->name);
    if (!entry && npz_names_a_stack(it->name))
        return false;
    if (entry)
        return meaning.rank && (fits || !key_of_entry(request, entry, &key));
    if (!key_find(it->name, request->operation_keys, &key) || key_holds_amounts(&key))
        return fits || meaning.rank;
    if (column_further_role(naming, it->name) != FURTHER_MEASURE)
        return fits;
    /* Costs beside rewards are a fault of the columns. */
    return fits && meaning.rank &&
           (!naming->rank_of[meaning.role] || meaning.role == COLUMN_REWARD);
}

static bool read_rows(document *request, const archive *contents, const column_naming *naming,
                      const buffer *body) {
    buffer plain[LIMIT_NPZ_ARRAYS] = {0};
    named_array arrays[LIMIT_NPZ_ARRAYS];
    size_t count = 0, n_columns = 0, n_rows = 0;
    bool ok = true;
    for (int i = 0; ok && i < contents->count; i++) {
        span name = name_of(&contents->members[i]);
        column_meaning meaning = column_named(naming, name);
        if (!meaning.rank && is_ignored(request, name))
            continue;
        arrays[count].name = name;
        ok = open_member(request, &contents->members[i], body, &plain[i], &arrays[count].array);
        if (ok && meaning.role == COLUMN_NEXT && meaning.rank == naming->rank_of[COLUMN_NEXT])
            n_rows = arrays[count].array.shape[0];
        count++;
    }
    for (size_t i = 0; ok && i < count; i++) {
        if (is_column(request, naming, &arrays[i], n_rows))
            arrays[n_columns++] = arrays[i];
        else
            ok = is_ignored(request, arrays[i].name) ||
                 npz_read_array(request, arrays[i].name, &arrays[i].array);
    }
    ok = ok && npz_read_columns(request, arrays, n_columns);
    for (int i = 0; i < contents->count; i++)
        buffer_free(&plain[i]);
    return ok;
}

/* ---- The files. */

static bool open_archive(const document *request, const buffer *body, archive *contents) {
    return archive_list((span){body->data, body->length}, contents, request->job.error) &&
           check_names(contents, request->job.error) &&
           check_expanded_size(contents, &request->job);
}

bool document_read_npz_columns(document *request, buffer *body) {
    archive contents;
    buffer plain[LIMIT_NPZ_ARRAYS] = {0};
    named_array columns[LIMIT_NPZ_ARRAYS];
    if (request->skim)
        return true;
    if (!open_archive(request, body, &contents))
        return false;
    bool ok = contents.count || fail(request->job.error, MDPD_INVALID, "the table has no columns");
    for (int i = 0; ok && i < contents.count; i++) {
        columns[i].name = name_of(&contents.members[i]);
        ok = open_member(request, &contents.members[i], body, &plain[i], &columns[i].array);
    }
    ok = ok && npz_read_columns(request, columns, contents.count);
    for (int i = 0; i < contents.count; i++)
        buffer_free(&plain[i]);
    return ok;
}

bool document_read_npz(document *request, buffer *body) {
    archive contents;
    column_set columns = {.naming = document_naming(request)};
    if (!open_archive(request, body, &contents))
        return false;
    if (!request->skim && holds_rows(request, &contents, &columns))
        return read_rows(request, &contents, &columns.naming, body);
    for (int i = contents.count - 1; i >= 0; i--) {
        if (!read_member(request, &contents.members[i], body) || !reading_goes_on(&request->job))
            return false;
        if (!request->skim)
            cut_back(body, contents.members[i].offset);
    }
    return true;
}

bool npz_recognises(const document *request, buffer *bytes) {
    (void)request;
    return span_starts_with((span){bytes->data, bytes->length}, "PK\3\4");
}

bool npy_recognises(const document *request, buffer *bytes) {
    (void)request;
    return span_starts_with((span){bytes->data, bytes->length}, "\x93NUMPY");
}

bool document_read_npy(document *request, buffer *body) {
    (void)body;
    return fail(request->job.error, MDPD_MALFORMED,
                "this is a single .npy array; save the model's arrays together with numpy.savez, "
                "or send a file for each, such as P.npy and R.npy");
}

bool document_read_npy_as(document *request, span name, buffer *body) {
    npy_array array;
    return !is_wanted(request, name) ||
           (open_array(request, (span){body->data, body->length}, name, &array) &&
            npz_read_array(request, name, &array));
}
