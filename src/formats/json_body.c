#include "formats/json_body.h"

static bool is_gym_table(const token *item) {
    if (item->kind != TOKEN_ARRAY)
        return item->kind == TOKEN_OBJECT;
    int depth = json_peek_depth(item);
    return depth == 0 || depth > 3;
}

static bool start_listing(document *request, listing_kind kind, size_t text_length) {
    if (request->rows.kind)
        return fail_at(request->job.error, "/transitions",
                       "\"P\" and \"transitions\" are two models; give one");
    request->rows.kind = kind;
    request->rows.states = request->rows.actions = coder_start(text_length);
    return true;
}

static bool read_member(json_reader *json, const token *item, document *request) {
    request_key key;
    if (request->skim && !span_is(item->key, "operation"))
        return json_skip(json, item);
    if (!document_admit(request, item->key, &key))
        return false;
    if (key.role < KEY_NUMBERS || json_item_is(item, "null"))
        return document_set(request, &key, json_take(json, item));
    if (key.role == KEY_ROWS)
        return start_listing(request, LISTING_JSON_ROWS, json->text.length) &&
               json_read_rows(json, item, request);
    if (key.table == TABLE_P && is_gym_table(item))
        return start_listing(request, LISTING_GYM, json->text.length) &&
               json_read_gym_table(json, request);
    return json_read_table(json, item, document_table(request, &key));
}

bool document_read_json(document *request, buffer *body) {
    json_reader json;
    token item;
    bool ok = json_open(&json, &request->job, body, &item);
    if (ok && item.kind == TOKEN_ARRAY)
        ok = json_skip(&json, &item) &&
             fail(request->job.error, MDPD_INVALID,
                  "a request is a JSON object, not a list; put rows under \"transitions\"");
    while (ok && json_next(&json, &item))
        ok = read_member(&json, &item, request);
    json_close(&json);
    return ok && !json.failed;
}
