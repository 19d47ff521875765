/* The members of a JSON request. In a long body the large ones are first read ahead in slices. The
 * cursor then gets the text without them, and checks and reads all that is left. */
#include "formats/json/body.h"

#include "base/memory.h"
#include "formats/csv/csv.h"
#include "formats/json/number.h"
#include "formats/label_input.h"
#include "formats/slices.h"

/* As pandas writes a table by default, with an object or a list for each column. */
static bool holds_columns(const request_key *key, span value) {
    span name, column;
    return key->role == KEY_ROWS && json_peek_member(span_after(value, 1), &name, &column) &&
           column_named(&(column_naming){0}, name).rank;
}

/* What a member holds, by its key and the start of its text: LISTING_NONE for a table. */
static listing_kind listing_in(const request_key *key, span value) {
    if (key->by_stage || strcmp(key->name, "rates") == 0 || strcmp(key->name, "upper") == 0)
        return LISTING_NONE;
    if (*value.data == '{' && (key->role == KEY_ROWS || key->table <= TABLE_P) &&
        !holds_columns(key, value))
        return LISTING_GYM;
    if (key->role == KEY_ROWS)
        return LISTING_JSON_ROWS;
    if (key->table != TABLE_P || (*value.data != '[' && *value.data != '{'))
        return LISTING_NONE;
    int depth = json_peek_depth(value);
    return depth == 0 || depth > 3 ? LISTING_GYM : LISTING_NONE;
}

/* ---- Reading ahead. It stops at anything unusual, which the cursor will come to. */

/* Finds the known key and the value of the member that `text` starts with. */
static bool find_member(const document *request, span text, request_key *key, span *value) {
    span name;
    return json_peek_member(text, &name, value) && key_find(name, request->operation_keys, key);
}

/* Rewards by label are an object or a list of objects; beside rows, also a list of lists. */
static bool holds_labelled_rewards(const document *request, const request_key *key, span value) {
    if (key->role != KEY_NUMBERS || key->table != TABLE_REWARDS || key->by_stage ||
        request->tables[TABLE_REWARDS].rank || (*value.data != '[' && *value.data != '{'))
        return false;
    int depth = json_peek_depth(value);
    return depth == 0 || (depth > 1 && (request->expects_rows || request->rows.kind));
}

static bool start_listing(document *request, const request_key *key, listing_kind kind, span value,
                          size_t body_length) {
    if (!document_start_listing(request, kind, body_length))
        return false;
    request->rows.key = key->name;
    if (kind == LISTING_JSON_ROWS && *value.data == '[')
        json_survey_rows(value, &request->rows);
    return true;
}

static bool slice_member(document *request, const request_key *key, span value, json_gaps *gaps) {
    listing_kind kind = listing_in(key, value);
    json_gap *taken = &gaps->list[gaps->count];
    *taken = (json_gap){.text = {value.data + 1, 0}};
    bool ok = true;
    if (kind == LISTING_NONE && *value.data == '[' && !key->by_stage &&
        !holds_labelled_rewards(request, key, value)) {
        ok = json_slice_table(value, document_table(request, key), &request->job, taken);
    } else if (kind && (*value.data == '[' || kind == LISTING_GYM)) {
        ok = start_listing(request, key, kind, value, gaps->whole.length) &&
             json_slice_rows(value, request, taken);
    }
    gaps->count += taken->text.length > 0;
    return ok;
}

static bool read_ahead(document *request, json_gaps *gaps) {
    span text = span_after(gaps->whole, span_trim(gaps->whole).data - gaps->whole.data), value;
    key_set tried = 0;
    request_key key;
    for (char before = '{'; *text.data == before; before = ',') {
        if (!find_member(request, span_after(text, 1), &key, &value) ||
            key_as_given(tried | request->keys_given, key.meaning) ||
            (strcmp(key.name, "columns") == 0 && !request->columns) ||
            strcmp(key.name, "scenarios") == 0)
            break;
        tried |= key.bit;
        int count = gaps->count;
        if (key.role >= KEY_NUMBERS && !slice_member(request, &key, value, gaps))
            return false;
        if (request->rows.kind || key.role == KEY_ROWS)
            break; /* nothing large goes with rows */
        if (gaps->count > count)
            value = span_after(value, gaps->list[count].text.length + strlen("[]"));
        text = span_after(value, json_end_of_item(value) - value.data);
    }
    return true;
}

/* ---- With the cursor. */

typedef struct member_reader {
    json_reader json;
    document *request;
    const char *begun; /* the key whose listing was begun by reading ahead */
    bool has_foreseen; /* as foresee does */
} member_reader;

static bool is_begun(const member_reader *reader, const request_key *key) {
    return reader->begun && strcmp(reader->begun, key->name) == 0;
}

/* From a container's bracket to the end of the text; empty for any other item. */
static span text_from(const json_reader *json, const token *item) {
    return json_item_is_container(item) ? span_after(json->text, item->text.data - json->text.data)
                                        : span_of("");
}

/* Fails, so that the body is read again with foresight. */
static bool check_foreseen(const member_reader *reader, bool is_needed) {
    return !is_needed || reader->has_foreseen || reader->request->skim ||
           fail(reader->request->job.error, MDPD_INVALID,
                "write the request's keys without escapes");
}

static bool read_listing(member_reader *reader, const token *item, const request_key *key,
                         listing_kind kind) {
    json_reader *json = &reader->json;
    document *request = reader->request;
    if (!is_begun(reader, key) &&
        !start_listing(request, key, kind, text_from(json, item), json->text.length))
        return false;
    return check_foreseen(reader, request->tables[TABLE_REWARDS].rank > 1) &&
           (kind == LISTING_GYM ? json_read_gym_table(json, request)
                                : json_read_rows(json, item, request));
}

static bool read_amounts(json_reader *json, document *request) {
    for (token item; json_next(json, &item);) {
        table *numbers = document_add_amounts(request, item.key);
        if (!numbers || !json_read_table(json, &item, numbers))
            return false;
    }
    return !json->failed;
}

static bool read_member(member_reader *reader, const token *item) {
    json_reader *json = &reader->json;
    document *request = reader->request;
    request_key key;
    if (request->skim && !span_is(item->key, request->skim))
        return json_skip(json, item);
    if (!document_admit(request, item->key, &key) ||
        !check_foreseen(reader, strcmp(key.name, "columns") == 0))
        return false;
    if (strcmp(key.name, "scenarios") == 0 && item->kind == TOKEN_ARRAY)
        return document_set(request, &key, json_take_texts(json));
    if (key.role < KEY_NUMBERS || json_item_is(item, "null"))
        return document_set(request, &key, json_take(json, item));
    if (key_holds_amounts(&key) && item->kind == TOKEN_OBJECT)
        return read_amounts(json, request);
    span value = text_from(json, item);
    /* What is left of a Gym table that was read ahead may not look like one. */
    listing_kind kind = is_begun(reader, &key) ? request->rows.kind : listing_in(&key, value);
    if (kind)
        return read_listing(reader, item, &key, kind);
    if (holds_labelled_rewards(request, &key, value))
        return document_start_rewards(request, &key) &&
               json_read_rewards(json, item, request->rewards);
    table *numbers = document_table(request, &key);
    return numbers->rank ? json_skip(json, item) : json_read_table(json, item, numbers);
}

static bool read_members(document *request, buffer *body, bool has_foreseen) {
    json_gaps gaps = {.whole = {body->data, body->length}};
    bool had_rows = request->rows.kind;
    if (!request->skim && !had_rows && slices_are_worthwhile(body->length) &&
        !read_ahead(request, &gaps))
        return false;
    member_reader reader = {.request = request,
                            .begun = had_rows ? NULL : request->rows.key,
                            .has_foreseen = has_foreseen};
    token item;
    bool ok = json_open_with_gaps(&reader.json, &request->job, body, &gaps, &item);
    if (ok && item.kind == TOKEN_ARRAY)
        ok = json_skip(&reader.json, &item) &&
             fail_at(request->job.error, "/transitions",
                     "a request is a JSON object, not a list; put rows under \"transitions\"");
    while (ok && !(request->skim && request->members) && json_next(&reader.json, &item))
        ok = read_member(&reader, &item);
    json_close(&reader.json);
    return ok && !reader.json.failed;
}

/* ---- Keys that say how to read others, and may come after them. */

static bool mentions(const buffer *body, const char *word) {
    return memmem(body->data, body->length, word, strlen(word));
}

static bool has_listing(const document *request, const buffer *body) {
    span text = span_trim((span){body->data, body->length}), name, value;
    request_key key;
    for (char before = '{';
         *text.data == before && json_peek_member(span_after(text, 1), &name, &value);
         before = ',') {
        if (key_find(name, request->operation_keys, &key) && key.role >= KEY_NUMBERS &&
            listing_in(&key, value))
            return true;
        text = span_after(value, json_end_of_item(value) - value.data);
    }
    return false;
}

static bool foresee(document *request, buffer *body) {
    request->expects_rows |= has_listing(request, body);
    if (!mentions(body, "\"columns\""))
        return true;
    document found = {.job = request->job, .skim = "columns"};
    found.job.tree_bytes = found.job.reserved = 0;
    bool ok = read_members(&found, body, true) &&
              document_adopt_columns(request, json_object_get(found.members, "columns"));
    document_free(&found);
    return ok;
}

/* Few requests need foresight, so a lone body is first read without the pass that it takes. */
static bool read_request(document *request, buffer *body) {
    if (request->skim)
        return read_members(request, body, true);
    if (request->keys_given || request->members)
        return foresee(request, body) && read_members(request, body, true);
    if (read_members(request, body, false))
        return true;
    mdpd_code code = request->job.error->code;
    bool may_help = (code == MDPD_INVALID && mentions(body, "\"columns\"")) ||
                    ((code == MDPD_INVALID || code == MDPD_MALFORMED) &&
                     request->tables[TABLE_REWARDS].rank > 1 && has_listing(request, body));
    if (!may_help)
        return false;
    document_start_over(request);
    return foresee(request, body) && read_members(request, body, true);
}

/* ---- A model that is the whole body. */

static bool opens_with(span value, const char *brackets) {
    const char *at = value.data;
    for (; *brackets && *at == *brackets; brackets++)
        at = skip_json_space(at + 1);
    return !*brackets;
}

/* Its key: P for a Gym table, or transitions for pandas' records. NULL for a request. */
static const char *key_of_bare_model(const document *request, span text) {
    span state, action, actions, outcomes;
    if (opens_with(text, "[{") &&
        json_peek_member(span_after(text, strchr(text.data, '{') + 1 - text.data), &action,
                         &outcomes))
        return opens_with(outcomes, "[[") ? "P" : "transitions";
    if (opens_with(text, "[[[["))
        return "P";
    if (!opens_with(text, "{") || !json_peek_member(span_after(text, 1), &state, &actions))
        return NULL;
    if (key_find(state, request->operation_keys, &(request_key){0}) && !span_is(state, "start"))
        return NULL;
    bool is_gym = opens_with(actions, "{")
                      ? json_peek_member(span_after(actions, 1), &action, &outcomes) &&
                            opens_with(outcomes, "[[") && !opens_with(outcomes, "[[[")
                      : !label_of_text(state).name && opens_with(actions, "[[[");
    return is_gym ? "P" : NULL;
}

bool document_read_json(document *request, buffer *body) {
    memset(body->data + body->length, 0, BUFFER_PADDING);
    const char *key = key_of_bare_model(request, span_trim((span){body->data, body->length}));
    return key ? document_read_json_as(request, key, body) : read_request(request, body);
}

bool document_read_json_as(document *request, const char *key, buffer *value) {
    span text = span_trim((span){value->data, value->length});
    buffer object = {0};
    bool ok =
        (buffer_reserve(&object, strlen(key) + text.length + strlen("{'':}")) &&
         buffer_append_text(&object, "{\"") && buffer_append_text(&object, key) &&
         buffer_append_text(&object, "\":") && buffer_append(&object, text.data, text.length) &&
         buffer_append_text(&object, "}")) ||
        fail_memory(request->job.error);
    if (!request->skim)
        buffer_free(value);
    if (ok)
        memset(object.data + object.length, 0, BUFFER_PADDING);
    ok = ok && read_request(request, &object);
    buffer_free(&object);
    return ok;
}

/* JSON has no comments or Markdown fences, but its reader should be the one to say so. */
static span skip_comments(span text) {
    for (;;) {
        const char *closer = span_starts_with(text, "/*") ? "*/" : "\n";
        bool opens = *closer == '*' || span_starts_with(text, "//") ||
                     span_starts_with(text, "#") || span_starts_with(text, "```");
        const char *end = opens ? memmem(text.data, text.length, closer, strlen(closer)) : NULL;
        if (!end)
            return text;
        text = span_trim(span_after(text, end + strlen(closer) - text.data));
    }
}

/* A title above a table may start with a bracket too, but then the text seldom ends with one. */
bool json_recognises(const document *request, buffer *bytes) {
    span text = skip_comments(span_trim((span){bytes->data, bytes->length}));
    if (!span_starts_with(text, "{") && !span_starts_with(text, "["))
        return false;
    char last = text.data[text.length - 1];
    return last == '}' || last == ']' || span_starts_with(span_trim(span_after(text, 1)), "\"") ||
           !csv_has_columns(request, bytes);
}
