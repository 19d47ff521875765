/* Several files and form fields as one request. A part that is named for a key, by its field or by
 * its file, holds that key's value. Any other is a request of its own, and their keys add up. */
#include "base/limits.h"
#include "base/memory.h"
#include "formats/body.h"
#include "formats/csv/csv.h"
#include "formats/json/body.h"
#include "formats/npz/npz.h"
#include "formats/values.h"

#include <stdio.h>

/* Parts are read in this order, since the earlier may say how to read the later. */
typedef enum turn {
    TURN_OPTION,
    TURN_LANGUAGE,
    TURN_JSON,
    TURN_ARRAYS,
    TURN_TABLE, /* plus its rank: the transitions come before their rewards */
    TURN_COUNT = TURN_TABLE + CSV_RANKS
} turn;

typedef struct plan {
    const body_kind *kind; /* NULL where there is nothing to read */
    turn turn;
} plan;

static span text_of(const body_part *part) {
    return span_trim((span){part->bytes.data, part->bytes.length});
}

/* The file's name without its folders and extensions. */
static span stem_of(const body_part *part) {
    const char *slash = strrchr(part->file, '/'), *name = slash ? slash + 1 : part->file;
    return (span){name, strcspn(name, ".")};
}

/* A field called "model" mostly holds the model, rather than the id of a stored one. */
static bool field_names_key(const document *request, const body_part *part, request_key *key) {
    return strcmp(part->field, "model") != 0 &&
           key_find((span){part->field, strcspn(part->field, ".")}, request->operation_keys, key);
}

static bool is_option(const document *request, const body_part *part, const body_kind *kind) {
    request_key key;
    span text = text_of(part);
    if (!*part->field || !kind->read || kind->read == document_read_npz ||
        kind->read == document_read_npy)
        return false;
    if (field_names_key(request, part, &key))
        return key.role < KEY_NUMBERS;
    return !strchr(part->file, '.') && !memchr(text.data, '\n', text.length) &&
           !span_starts_with(text, "{") && !span_starts_with(text, "[");
}

static plan plan_part(const document *request, body_part *part) {
    if (text_of(part).length == 0 && !*part->file)
        return (plan){0}; /* as a browser sends an input that was left empty */
    const body_kind *kind = body_kind_of(request, part);
    return (plan){kind, is_option(request, part, kind)     ? TURN_OPTION
                        : !kind->read                      ? TURN_LANGUAGE
                        : kind->read == document_read_json ? TURN_JSON
                        : kind->read == document_read_csv  ? TURN_TABLE
                                                           : TURN_ARRAYS};
}

static bool read_option(document *request, body_part *part) {
    if (request->skim && strcmp(part->field, request->skim) != 0)
        return true;
    part->bytes.data[part->bytes.length] = '\0';
    if (strlen(part->bytes.data) != part->bytes.length)
        return fail(request->job.error, MDPD_MALFORMED, "an option is text, but this holds a NUL");
    return document_read_parameter(request, part->field, part->bytes.data);
}

/* An object is a request, as in data.json, unless the key takes one and it does not hold that key.
 */
static bool holds_value(const body_part *part, const request_key *key) {
    span text = text_of(part);
    char quoted[64];
    snprintf(quoted, sizeof quoted, "\"%s\"", key->name);
    bool takes_object = key->role < KEY_NUMBERS || key->table == TABLE_P ||
                        key->table == TABLE_REWARDS || key_holds_amounts(key);
    return !span_starts_with(text, "{") ||
           (takes_object && !memmem(text.data, text.length, quoted, strlen(quoted)));
}

/* A list of objects is rows, unless it starts with what no row does. */
static bool lists_scenarios(span text) {
    span name, value, first = span_trim(span_after(text, text.length > 0));
    if (!span_starts_with(text, "[") || !span_starts_with(first, "{") ||
        !json_peek_member(span_after(first, 1), &name, &value))
        return false;
    if (span_starts_with(value, "{") || span_starts_with(value, "["))
        return span_is(name, "parameters") || span_is(name, "weights") ||
               span_is(name, "constraints") || span_is(name, "rewards") || span_is(name, "costs");
    return span_is(name, "gamma") || span_is(name, "horizon");
}

static bool read_json(document *request, body_part *part) {
    request_key key;
    bool is_named = field_names_key(request, part, &key) ||
                    key_find(lists_scenarios(text_of(part)) ? span_of("scenarios") : stem_of(part),
                             request->operation_keys, &key);
    return is_named && strcmp(key.name, "model") != 0 && holds_value(part, &key)
               ? document_read_json_as(request, key.name, &part->bytes)
               : body_read_alone(request, part);
}

bool body_part_mentions(const body_part *part, const char *word) {
    return strcasestr(part->field, word) || strcasestr(part->file, word);
}

/* A table that comes after the transitions holds their rewards. */
static bool read_rewards(document *request, body_part *part) {
    bool are_costs = body_part_mentions(part, "cost") && !body_part_mentions(part, "reward");
    request_key key;
    document *rewards = document_admit(request, span_of(are_costs ? "costs" : "rewards"), &key)
                            ? document_start_rewards(request, &key)
                            : NULL;
    return rewards && document_read_csv(rewards, &part->bytes);
}

static bool read_part(document *request, body_part *part, plan how) {
    request_key key;
    if (!body_check_not_foreign((span){part->bytes.data, part->bytes.length}, request->job.error))
        return false;
    if (how.turn == TURN_OPTION)
        return read_option(request, part);
    if (how.turn == TURN_JSON)
        return read_json(request, part);
    if (how.turn > TURN_TABLE && (request->rows.kind || request->tables[TABLE_P].key))
        return read_rewards(request, part);
    if (how.kind->read == document_read_npz && strcmp(part->field, "transitions") == 0)
        return document_read_npz_columns(request, &part->bytes);
    if (how.kind->read != document_read_npy)
        return body_read_alone(request, part);
    bool by_field = field_names_key(request, part, &key) || !*part->file;
    return document_read_npy_as(request, by_field ? span_of(part->field) : stem_of(part),
                                &part->bytes);
}

static bool blame(const body_part *part, size_t count, mdpd_error *error) {
    if (count == 1 || error->code == MDPD_BUSY || error->code == MDPD_ABANDONED)
        return false;
    mdpd_error fault = *error;
    error_set(error, fault.code, fault.pointer, "in %s: %s",
              span_quoted(span_of(*part->file ? part->file : part->field)).text, fault.detail);
    error->line = fault.line;
    error->column = fault.column;
    return false;
}

/* Together, once expanded, they must fit the limit on a body. */
static bool unpack(document *request, body_part *parts, size_t count) {
    size_t room = request->job.max_body;
    for (body_part *part = parts; part < parts + count; part++) {
        if (!body_unpack(request, &part->bytes, room))
            return blame(part, count, request->job.error);
        room -= part->bytes.length < room ? part->bytes.length : room;
    }
    return true;
}

bool document_read_parts(document *request, body_part *parts, size_t count) {
    plan plans[LIMIT_PARTS];
    if (count == 0)
        return fail(request->job.error, MDPD_MALFORMED, "the form has no parts; send a model");
    if (!unpack(request, parts, count))
        return false;
    if (count == 1 && !*parts->field)
        return body_read_alone(request, parts);
    for (size_t i = 0; i < count; i++) {
        plans[i] = plan_part(request, &parts[i]);
        request->expects_rows |=
            plans[i].turn == TURN_TABLE ||
            (plans[i].turn == TURN_JSON && body_part_mentions(&parts[i], "transitions"));
    }
    for (turn now = 0; now < TURN_COUNT; now++) {
        if (now == TURN_OPTION + 1 &&
            !document_adopt_columns(request, member(request->members, "columns")))
            return false;
        for (size_t i = 0; i < count; i++) {
            if (now == TURN_TABLE && plans[i].turn == TURN_TABLE)
                plans[i].turn += csv_rank(request, &parts[i]);
            if (!plans[i].kind || plans[i].turn != now)
                continue;
            if (!read_part(request, &parts[i], plans[i]))
                return blame(&parts[i], count, request->job.error);
            body_part_free(&parts[i]);
        }
    }
    return true;
}
