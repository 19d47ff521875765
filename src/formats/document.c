#include "formats/document.h"

#include "base/limits.h"
#include "base/memory.h"
#include "formats/npz/npz.h"
#include "formats/pointer.h"
#include "formats/values.h"
#include "model/column.h"

#include <stdio.h>

bool document_admit(document *request, span name, request_key *key) {
    mdpd_error *error = request->job.error;
    if (!key_find(name, request->operation_keys, key))
        return fail_in(error, PATH_KEY(NULL, name), "unknown key %s%s", span_quoted(name).text,
                       key_hint(name, request->operation_keys).text);
    const char *earlier = key_as_given(request->keys_given, key->meaning);
    if (earlier && strcmp(earlier, key->name) != 0)
        return fail_in(error, PATH(key->name), "\"%s\" and \"%s\" cannot both be given; keep one",
                       earlier, key->name);
    if (earlier || json_object_get(request->members, key->meaning))
        return fail_in(error, PATH(key->name), "the key \"%s\" is given twice; give it once",
                       key->name);
    request->keys_given |= key->bit;
    return true;
}

bool document_set(document *request, const request_key *key, json_t *value) {
    if (value && !request->members)
        request->members = json_object();
    return value && (json_object_set_new_nocheck(request->members, key->meaning, value) == 0 ||
                     fail_memory(request->job.error));
}

/* Borrowed; NULL after a failure. */
static json_t *object_under(document *request, span name) {
    request_key key;
    json_t *object = json_object_getn(request->members, name.data, name.length);
    if (json_is_object(object))
        return object;
    if (!document_admit(request, name, &key))
        return NULL;
    if (key.role >= KEY_NUMBERS) {
        error_set(request->job.error, MDPD_INVALID, pointer_to(PATH(key.name)).text,
                  "\"%s\" belongs in the body", key.name);
        return NULL;
    }
    object = reading_charge(&request->job, json_object(), 0);
    return document_set(request, &key, object) ? object : NULL;
}

bool document_set_entry(document *request, span name, span entry, json_t *value) {
    mdpd_error *error = request->job.error;
    json_t *object = value ? object_under(request, name) : NULL;
    if (object && !json_object_getn(object, entry.data, entry.length))
        return json_object_setn_new(object, entry.data, entry.length, value) == 0 ||
               fail_memory(error);
    json_decref(value);
    return object && fail_in(error, PATH_KEY(PATH_KEY(NULL, name), entry),
                             "the key %s is given twice; give it once", span_quoted(entry).text);
}

table *document_table(document *request, const request_key *key) {
    table *numbers = &request->tables[key->table];
    numbers->key = key->name;
    numbers->holds_indices = key->role == KEY_INDICES;
    numbers->by_stage = key->by_stage;
    return numbers;
}

static bool check_amounts_are_new(const document *request, span name) {
    mdpd_error *error = request->job.error;
    const path *place = PATH_KEY(PATH("amounts"), name);
    uint32_t count = 0;
    for (const named_table *each = request->amounts; each; each = each->next, count++)
        if (span_is(name, each->key + strlen("amounts.")))
            return fail_in(error, place, "the key %s is given twice; give it once",
                           span_quoted(name).text);
    if (!name.length || name.length > LIMIT_LABEL_BYTES || memchr(name.data, 0, name.length))
        return fail_at(error, "/amounts", "the name of a measure has 1 to %d bytes, and no NUL",
                       LIMIT_LABEL_BYTES);
    return count < LIMIT_MEASURES ||
           fail(error, MDPD_TOO_LARGE, "a model may have at most %d measures", LIMIT_MEASURES);
}

table *document_add_amounts(document *request, span name) {
    if (!check_amounts_are_new(request, name) ||
        (!key_as_given(request->keys_given, "amounts") &&
         !document_admit(request, span_of("amounts"), &(request_key){0})))
        return NULL;
    size_t bytes = sizeof "amounts." + name.length;
    named_table **last = &request->amounts;
    while (*last)
        last = &(*last)->next;
    if (!(*last = mem_zalloc(1, sizeof **last + bytes))) {
        mem_explain_failure(request->job.error);
        return NULL;
    }
    snprintf((*last)->key, bytes, "amounts.%.*s", (int)name.length, name.data);
    (*last)->numbers.key = (*last)->key;
    return &(*last)->numbers;
}

bool document_adopt_columns(document *request, const json_t *option) {
    mdpd_error *error = request->job.error;
    if (!option || json_is_null(option))
        return true;
    if (!columns_check_option(option, request->operation_keys, error))
        return false;
    if (request->rows.kind)
        return fail_at(error, "/columns", "\"columns\" must come before the table that it is for");
    if (!request->columns)
        request->columns = json_is_object(option) ? json_object() : json_incref((json_t *)option);
    bool ok = request->columns != NULL;
    /* json_object_update_missing would leave out, without a word, what it has no memory for. */
    const char *name;
    json_t *choice;
    json_object_foreach ((json_t *)option, name, choice)
        if (ok && json_is_object(request->columns) && !json_object_get(request->columns, name))
            ok = json_object_set(request->columns, name, choice) == 0;
    return ok || fail_memory(error);
}

static hint hint_of_columns(const column_set *columns, span name) {
    uint32_t meant =
        labels_nearest(columns->extra_names, label_of_name(name.data, name.length), NULL);
    return meant == LABEL_MISSING ? (hint){""} : hint_of(labels_at(columns->extra_names, meant));
}

static bool has_further(const column_set *columns, const char *key) {
    further_role role =
        column_further_role(&(column_naming){.edition = EDITION_LATEST}, span_of(key));
    for (uint32_t i = 0; role != FURTHER_MEASURE && i < columns_count_extras(columns); i++)
        if (columns_extra(columns, i)->further == role)
            return true;
    return false;
}

static bool was_found(const document *request, const char *name) {
    column_meaning meaning = column_of_key(span_of(name));
    unsigned named = request->rows.columns.chosen |
                     (request->rewards ? request->rewards->rows.columns.chosen : 0);
    return (meaning.rank && (named & COLUMN_BIT(meaning.role))) ||
           has_further(&request->rows.columns, name) || json_object_get(request->renamed, name);
}

bool document_check_columns_were_found(const document *request) {
    const char *name;
    json_t *choice;
    json_object_foreach (request->columns, name, choice)
        if (json_is_string(choice) && !was_found(request, name))
            return fail_in(request->job.error, PATH_KEY(PATH("columns"), span_of(name)),
                           "there is no column or array %s for \"%s\"%s",
                           span_quoted(value_span(choice)).text, name,
                           hint_of_columns(&request->rows.columns, value_span(choice)).text);
    return true;
}

column_naming document_naming(const document *request) {
    return (column_naming){.option = request->columns, .edition = request->job.edition};
}

bool document_start_listing(document *request, listing_kind kind, size_t body_length) {
    listing *rows = &request->rows;
    if (rows->kind && (rows->kind == LISTING_GYM) != (kind == LISTING_GYM))
        return fail_at(request->job.error, "/transitions",
                       "\"P\" and \"transitions\" are two models; give one");
    if (rows->kind)
        return fail_at(request->job.error, "/transitions",
                       "the request has its transitions already; give them in one table");
    rows->kind = kind;
    rows->states = rows->actions = coder_start(body_length, request->job.edition);
    rows->columns.naming = document_naming(request);
    return true;
}

static bool names_costs(const char *key) {
    return key && span_starts_with(span_of(key), "cost");
}

document *document_start_rewards(document *request, const request_key *key) {
    if (!(request->rewards = mem_new(document, 1))) {
        mem_explain_failure(request->job.error);
        return NULL;
    }
    reading job = request->job;
    job.tree_bytes = job.reserved = 0;
    /* A list names the columns of the transitions alone. */
    json_t *columns = json_is_object(request->columns) ? json_incref(request->columns) : NULL;
    *request->rewards = (document){.job = job,
                                   .rows.of_rewards = true,
                                   .calls_them_costs = names_costs(key->name),
                                   .columns = columns};
    return request->rewards;
}

bool document_has_costs(const document *request) {
    unsigned named = request->rows.columns.named;
    if (request->rewards)
        return document_has_costs(request->rewards);
    if (!(named & COLUMN_BIT(COLUMN_REWARD)) && !request->tables[TABLE_REWARDS].key &&
        (draft_further(&request->draft, FURTHER_COST_RATE) ||
         request->tables[TABLE_COST_RATES].key))
        return !draft_further(&request->draft, FURTHER_REWARD_RATE) &&
               !request->tables[TABLE_REWARD_RATES].key;
    return (named & NAMED_COST) || names_costs(request->tables[TABLE_REWARDS].key) ||
           (request->calls_them_costs && !(named & COLUMN_BIT(COLUMN_REWARD)));
}

void document_free_part(void *part) {
    document_free_model(part);
}

void document_free_model(document *request) {
    for (int i = 0; i < TABLE_COUNT; i++)
        table_free(&request->tables[i]);
    for (named_table *first; (first = request->amounts); mem_free(first)) {
        request->amounts = first->next;
        table_free(&first->numbers);
    }
    listing_free(&request->rows);
    draft_free(&request->draft);
    if (request->rewards)
        document_free(request->rewards);
    mem_free(take(request->rewards));
}

void document_start_over(document *request) {
    document fresh = {.job = request->job,
                      .operation_keys = request->operation_keys,
                      .columns = take(request->columns),
                      .expects_rows = request->expects_rows};
    document_free(request);
    fresh.job = request->job;
    *request = fresh;
}

void document_free(document *request) {
    document_free_model(request);
    json_decref(take(request->members));
    json_decref(take(request->columns));
    json_decref(take(request->renamed));
    stacks_free(&request->stacks);
    reading_release(&request->job);
}
