/* Outcomes in JSON, as lists or objects: the rows form, and the leaves of a Gym table. */
#include "base/memory.h"
#include "formats/json/body.h"
#include "formats/json/number.h"
#include "formats/json/plain_row.h"
#include "formats/label_input.h"

#include <math.h>

enum {
    REMEMBERED_KEYS = 16
};

/* Of a row that is a list. */
typedef struct row_shape {
    const heading *order;
    int least, most;
    unsigned implied; /* columns that come from outside the row */
    const char *description;
} row_shape;

#define ORDER(...) ((const heading[]){__VA_ARGS__})
#define AT(role)                                                                                   \
    { COLUMN_##role, 0 }

static const row_shape plain_row = {
    ORDER(AT(STATE), AT(ACTION), AT(NEXT), AT(PROBABILITY), AT(REWARD), AT(DONE)), 4, 6, 0,
    "a row [state, action, next, probability, reward, done], whose last two may be left out"};

static const row_shape gym_outcome = {
    ORDER(AT(PROBABILITY), AT(NEXT), AT(REWARD), AT(DONE)), 3, 4,
    COLUMN_BIT(COLUMN_STATE) | COLUMN_BIT(COLUMN_ACTION),
    "an outcome [probability, next, reward, done], whose last may be left out"};

/* By their length, which the first row sets. */
static const row_shape reward_rows[] = {
    {ORDER(AT(STATE), AT(REWARD)), 2, 2, 0, "a row [state, reward]"},
    {ORDER(AT(STATE), AT(ACTION), AT(REWARD)), 3, 3, 0, "a row [state, action, reward]"},
    {ORDER(AT(STATE), AT(ACTION), AT(NEXT), AT(REWARD)), 4, 4, 0,
     "a row [state, action, next, reward]"}};

typedef struct known_key {
    span name;
    heading head;
} known_key;

typedef struct row_reader {
    json_reader *json;
    listing *rows;
    model_draft *draft;
    mdpd_error *error;
    row_shape shape;
    unsigned roles_in_first[COLUMN_COUNT + 1]; /* so many cells of a list, and the implied */
    known_key keys[REMEMBERED_KEYS]; /* objects mostly repeat the keys of the one before */
    buffer extras_in_row;
} row_reader;

/* A row as it is read. */
typedef struct open_row {
    mdpd_outcome outcome;
    unsigned filled;
} open_row;

static bool read_tuple(row_reader *reader, const token *item, coder *codes, uint32_t *code) {
    json_reader *json = reader->json;
    span text = span_after(json->text, item->text.data - json->text.data);
    text = span_trim((span){text.data, json_end_of_item(text) - text.data});
    label_room room;
    label tuple;
    return json_skip(json, item) &&
           (literal_of_text(text, &room, &tuple) ? coder_add(codes, tuple, code, reader->error)
                                                 : json_refuse(json, item, LABEL_KINDS));
}

static bool read_number_label(row_reader *reader, const token *item, coder *codes, uint32_t *code) {
    label name = label_of_text(item->text);
    label_room room;
    double number;
    if (!name.name)
        return coder_add(codes, name, code, reader->error);
    if (!json_atom_to_number(item->text, &number) || !isfinite(number))
        return json_refuse(reader->json, item, LABEL_KINDS);
    /* An integer past 64 bits is kept as its text. */
    return coder_add(codes, fabs(number) < 0x1p63 ? label_of_number(number, &room) : name, code,
                     reader->error);
}

static bool read_code(row_reader *reader, const token *item, coder *codes, uint32_t *code) {
    switch (item->kind) {
    case TOKEN_ATOM:
        return coder_add_digits(codes, item->text, code) ||
               read_number_label(reader, item, codes, code);
    case TOKEN_STRING:
        return coder_add_text(codes, item->text, code, reader->error);
    case TOKEN_ARRAY:
        return read_tuple(reader, item, codes, code);
    default:
        return json_refuse(reader->json, item, LABEL_KINDS);
    }
}

static bool read_done(row_reader *reader, const token *item, bool *done) {
    int truth = json_item_is(item, "false") || json_item_is(item, "null")    ? 0
                : json_item_is(item, "true")                                 ? 1
                : item->kind == TOKEN_STRING || is_digit(item->text.data[0]) ? truth_of(item->text)
                                                                             : -1;
    *done = truth == 1;
    return truth >= 0 || json_refuse(reader->json, item, "true or false");
}

/* Always false. Points an error to the item last read. */
static bool fail_here(const row_reader *reader) {
    if (reader->error->code == MDPD_INVALID)
        error_point_to(reader->error, reader->json->item);
    return false;
}

static bool note_extra(row_reader *reader, const token *item, heading head) {
    double number = 0;
    bool is_number = json_item_to_number(item, &number);
    bool is_null = json_item_is(item, "null");
    span text = json_item_is_container(item) ? span_of("a list") : item->text;
    if (!is_null)
        columns_note_cell(&reader->rows->columns, head, text, is_number, number);
    bool is_empty = is_null || (item->kind == TOKEN_STRING && !text.length);
    int truth = json_item_is(item, "true") ? 1 : json_item_is(item, "false") ? 0 : -1;
    number = is_empty ? NAN : truth >= 0 ? truth : number;
    bool ok =
        head.role != COLUMN_UNKNOWN ||
        (is_number || is_empty || truth >= 0
             ? listing_note_number(reader->rows, reader->draft, head.extra, number, reader->error)
             : listing_note_text(reader->rows, reader->draft, head.extra, text, reader->error));
    return ok ? json_skip(reader->json, item) : fail_here(reader);
}

/* null and NaN are how pandas writes a blank. */
static bool is_blank(const token *item) {
    return json_item_is(item, "null") || json_item_is(item, "NaN");
}

static bool read_cell(row_reader *reader, const token *item, heading head, open_row *row) {
    column_role role = head.role;
    if (role >= COLUMN_COUNT)
        return note_extra(reader, item, head);
    if ((role == COLUMN_ACTION || role == COLUMN_NEXT) && is_blank(item))
        return true;
    row->filled |= COLUMN_BIT(role);
    if (role <= COLUMN_NEXT)
        return read_code(reader, item, listing_coder(reader->rows, role),
                         outcome_label(&row->outcome, role));
    if (role == COLUMN_DONE)
        return read_done(reader, item, &row->outcome.done);
    return json_item_to_number(item, outcome_number(&row->outcome, role)) ||
           json_refuse(reader->json, item,
                       role == COLUMN_REWARD ? "a number for the reward" : "a probability");
}

static bool read_list(row_reader *reader, const token *list, open_row *row) {
    const row_shape *shape = &reader->shape;
    json_reader *json = reader->json;
    span text = span_after(json->text, list->text.data - json->text.data);
    reader->rows->has_lists = true;
    int count = json_read_plain_row(text, shape->order, shape->most, reader->rows, &row->outcome);
    if (count >= shape->least) {
        row->filled = reader->roles_in_first[count];
        json_leave(json);
        return true;
    }
    count = 0;
    for (token item; json_next(json, &item); count++) {
        if (count == shape->most)
            return fail_in(reader->error, json->item, "this list is too long for %s",
                           shape->description);
        if (!read_cell(reader, &item, shape->order[count], row))
            return false;
    }
    return !json->failed &&
           (count >= shape->least || fail_in(reader->error, json->item,
                                             "this list is too short for %s", shape->description));
}

static bool read_field(row_reader *reader, const token *item, known_key *key, unsigned *present,
                       open_row *row) {
    bool is_remembered = key->name.data && key->name.length == item->key.length &&
                         memcmp(key->name.data, item->key.data, item->key.length) == 0;
    if (!is_remembered &&
        !columns_add(&reader->rows->columns, item->key, &key->head, reader->error))
        return fail_here(reader);
    key->name = item->key;
    column_role role = key->head.role;
    if (role == COLUMN_UNKNOWN &&
        !buffer_append(&reader->extras_in_row, &key->head.extra, sizeof key->head.extra))
        return fail_memory(reader->error);
    if (role < COLUMN_COUNT && (*present & COLUMN_BIT(role)))
        return fail_in(reader->error, reader->json->item,
                       "\"%s\" is given twice; give it once, or choose with columns.%s=NAME",
                       column_names[role], column_names[role]);
    *present |= COLUMN_BIT(role);
    return read_cell(reader, item, key->head, row);
}

/* Whether a row lacks a column that it needs, or has misspelt one. A terminal state's needs few. */
static bool is_lacking(const row_reader *reader, const open_row *row, unsigned present,
                       unsigned resembled) {
    unsigned needed = COLUMN_BIT(COLUMN_STATE) | COLUMN_BIT(COLUMN_NEXT);
    if (reader->rows->of_rewards)
        return ~present & (COLUMN_BIT(COLUMN_REWARD) | resembled);
    return (~present & FULL_ROW & (needed | resembled)) && !row->outcome.done &&
           (present & FULL_ROW) != COLUMN_BIT(COLUMN_STATE);
}

static bool read_object(row_reader *reader, open_row *row) {
    unsigned present = reader->shape.implied, position = 0;
    reader->extras_in_row.length = 0;
    for (token item; json_next(reader->json, &item); position++)
        if (!read_field(reader, &item, &reader->keys[position % REMEMBERED_KEYS], &present, row))
            return false;
    if (reader->json->failed)
        return false;
    unsigned resembled = 0;
    for (size_t i = 0; i < reader->extras_in_row.length / sizeof(uint32_t); i++) {
        extra_column *extra =
            columns_extra(&reader->rows->columns, indices_in(&reader->extras_in_row)[i]);
        extra->beside |= present;
        resembled |= extra->resembles;
    }
    reader->rows->has_objects = true;
    return !is_lacking(reader, row, present, resembled) ||
           listing_check_present(reader->rows, present, reader->error) || fail_here(reader);
}

/* `pair` holds the state and action where the rows do not. */
static bool read_outcomes(row_reader *reader, mdpd_outcome pair) {
    for (token item; json_next(reader->json, &item);) {
        open_row row = {pair, reader->shape.implied};
        if (!json_item_is_container(&item))
            return json_refuse(reader->json, &item, reader->shape.description);
        if (!(item.kind == TOKEN_ARRAY ? read_list(reader, &item, &row)
                                       : read_object(reader, &row)))
            return false;
        if (!listing_add(reader->rows, reader->draft, row.outcome, row.filled, reader->error))
            return fail_here(reader);
    }
    return !reader->json->failed;
}

static row_reader start_reader(json_reader *json, document *request, const row_shape *usual) {
    const column_set *columns = &request->rows.columns;
    int width = columns_width(columns);
    row_reader reader = {.json = json,
                         .rows = &request->rows,
                         .draft = &request->draft,
                         .error = json->job->error,
                         .shape = *usual,
                         .roles_in_first = {usual->implied}};
    if (width)
        reader.shape = (row_shape){columns_headings(columns), width, width, usual->implied,
                                   "a row with a cell for each of \"columns\""};
    /* A plain row has no unknown cell, and so no more cells than there are roles. */
    for (int i = 0; i < reader.shape.most && i < COLUMN_COUNT; i++)
        reader.roles_in_first[i + 1] =
            reader.roles_in_first[i] | COLUMN_BIT(reader.shape.order[i].role);
    return reader;
}

static bool finish_reader(row_reader *reader, bool ok) {
    buffer_free(&reader->extras_in_row);
    return ok;
}

/* Applies `columns` as a list, once. */
static bool set_listed_columns(listing *rows, mdpd_error *error) {
    unsigned implied = rows->kind == LISTING_GYM ? gym_outcome.implied : 0;
    if (!json_is_array(rows->columns.naming.option) || columns_width(&rows->columns))
        return true;
    if (columns_set_listed_header(&rows->columns, error) &&
        listing_check_present(rows, columns_present(&rows->columns) | implied, error))
        return true;
    if (error->code == MDPD_INVALID)
        error_point_to(error, PATH("columns"));
    return false;
}

void json_survey_rows(span list, listing *rows) {
    span first = span_after(list, skip_json_space(list.data + 1) - list.data), name, value;
    for (char before = '{';
         *first.data == before && json_peek_member(span_after(first, 1), &name, &value);
         before = ',') {
        columns_survey(&rows->columns, name);
        first = span_after(value, json_end_of_item(value) - value.data);
    }
}

/* `list` runs to the end of the text. */
static const row_shape *shape_of_rewards(span list) {
    span row = span_after(list, skip_json_space(list.data + 1) - list.data);
    size_t cells = 0;
    for (char before = '['; *row.data == before; before = ',', cells++)
        row = span_after(row, json_end_of_item(span_after(row, 1)) - row.data);
    return &reward_rows[cells <= 2 ? 0 : cells == 3 ? 1 : 2];
}

bool json_read_rows(json_reader *json, const token *item, document *request) {
    if (item->kind != TOKEN_ARRAY)
        return json_refuse(json, item, "a list of rows (from pandas, use orient=\"records\")");
    if (!set_listed_columns(&request->rows, json->job->error))
        return false;
    span list = span_after(json->text, item->text.data - json->text.data);
    row_reader reader =
        start_reader(json, request, request->rows.of_rewards ? shape_of_rewards(list) : &plain_row);
    return finish_reader(&reader, read_outcomes(&reader, (mdpd_outcome){0}));
}

/* `role` is that of this object's keys. */
static bool read_keyed_rewards(json_reader *json, document *rewards, column_role role,
                               open_row row) {
    listing *rows = &rewards->rows;
    mdpd_error *error = json->job->error;
    row.filled |= COLUMN_BIT(role);
    for (token item; json_next(json, &item);) {
        if (!coder_add_text(listing_coder(rows, role), item.key, outcome_label(&row.outcome, role),
                            error))
            return false;
        if (item.kind == TOKEN_OBJECT && role < COLUMN_NEXT) {
            if (!read_keyed_rewards(json, rewards, role + 1, row))
                return false;
        } else if (!json_item_to_number(&item, &row.outcome.reward)) {
            return json_refuse(json, &item, "a number, or an object of them by action");
        } else if (!listing_add(rows, &rewards->draft, row.outcome, row.filled, error)) {
            return fail_here(&(row_reader){.json = json, .error = error});
        }
    }
    return !json->failed;
}

bool json_read_rewards(json_reader *json, const token *item, document *rewards) {
    if (!document_start_listing(rewards, LISTING_JSON_ROWS, json->text.length))
        return false;
    if (item->kind == TOKEN_OBJECT)
        return read_keyed_rewards(json, rewards, COLUMN_STATE, (open_row){0});
    json_survey_rows(span_after(json->text, item->text.data - json->text.data), &rewards->rows);
    return json_read_rows(json, item, rewards);
}

/* A level of a Gym table is an object keyed by label, or a list. */
static bool read_key_code(row_reader *reader, const token *item, coder *codes, uint32_t *code) {
    label name =
        item->key.data ? label_of_text(item->key) : label_of_integer(reader->json->item->index);
    return coder_add(codes, name, code, reader->error);
}

static bool read_distribution(row_reader *reader, mdpd_outcome outcome) {
    reader->rows->has_maps = true;
    for (token item; json_next(reader->json, &item);) {
        if (!json_item_to_number(&item, &outcome.probability))
            return json_refuse(reader->json, &item, "the probability of this next state");
        if (!read_key_code(reader, &item, &reader->rows->states, &outcome.next))
            return false;
        if (!listing_add(reader->rows, reader->draft, outcome, FULL_ROW, reader->error))
            return fail_here(reader);
    }
    return !reader->json->failed;
}

static bool read_gym_actions(row_reader *reader, mdpd_outcome pair) {
    for (token item; json_next(reader->json, &item);) {
        if (!json_item_is_container(&item) && !json_item_is(&item, "null"))
            return json_refuse(reader->json, &item,
                               "a list of outcomes, or an object of probabilities by next state");
        if (!read_key_code(reader, &item, &reader->rows->actions, &pair.action) ||
            !draft_start_row(reader->draft, pair.state, pair.action, reader->error) ||
            (item.kind == TOKEN_ARRAY && !read_outcomes(reader, pair)) ||
            (item.kind == TOKEN_OBJECT && !read_distribution(reader, pair)))
            return false;
    }
    return !reader->json->failed;
}

static bool read_gym_state(row_reader *reader, const token *item) {
    mdpd_outcome pair = {0};
    if (!json_item_is_container(item) && !json_item_is(item, "null"))
        return json_refuse(reader->json, item, "the actions of a state, as an object or a list");
    return read_key_code(reader, item, &reader->rows->states, &pair.state) &&
           (buffer_append(&reader->rows->gym_states, &pair.state, sizeof pair.state) ||
            fail_memory(reader->error)) &&
           (!json_item_is_container(item) || read_gym_actions(reader, pair));
}

bool json_read_gym_table(json_reader *json, document *request) {
    if (!set_listed_columns(&request->rows, json->job->error))
        return false;
    row_reader reader = start_reader(json, request, &gym_outcome);
    bool ok = true;
    for (token item; ok && json_next(json, &item);)
        ok = read_gym_state(&reader, &item);
    return finish_reader(&reader, ok && !json->failed);
}
