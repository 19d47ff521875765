/* An answer as a table for a spreadsheet (RFC 4180), with a row for each result, stage and state.
 * A member that is one number is repeated in each row. */
#include "formats/answer/csv.h"

#include "formats/answer/answer.h"

#include <sys/param.h>

/* The rows of one result, or of an answer that has no `results`. */
typedef struct sheet {
    const answer_parts *whole;
    bool has_column[MEMBER_COUNT], has_stages;
    member_id columns[MEMBER_COUNT]; /* those that it has, in order */
    int n_columns;
    const member_data *members[MEMBER_COUNT]; /* by stage, where there is such a one */
    /* Of a kind that is named: those of the first result that has any, which stand in a run. */
    const member_data *named[MEMBER_COUNT];
    uint32_t n_named[MEMBER_COUNT];
    uint32_t first_stage, stages;
} sheet;

static bool needs_quotes(span text) {
    bool needs = false;
    for (size_t i = 0; i < text.length; i++) {
        char c = text.data[i];
        needs |= ((unsigned char)c < ' ') | (c == ',') | (c == ';') | (c == '"');
    }
    return needs;
}

static bool is_letter(char c) {
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

/* A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. */
static char *put_text(char *at, span text) {
    bool is_plain = text.length && is_letter(*text.data) && text.data[text.length - 1] > ' ' &&
                    (unsigned char)text.data[text.length - 1] < 0x80;
    span visible = is_plain ? text : span_trim(text);
    bool is_formula =
        !is_plain && text.length &&
        (strchr("\t\r", *text.data) || (visible.length && strchr("=+-@", *visible.data)));
    bool is_quoted = visible.length != text.length || needs_quotes(text);
    if (is_quoted)
        *at++ = '"';
    if (is_formula)
        *at++ = '\'';
    if (!is_quoted)
        return mempcpy(at, text.data, text.length);
    for (size_t i = 0; i < text.length; i++)
        if ((*at++ = text.data[i]) == '"')
            *at++ = '"';
    *at++ = '"';
    return at;
}

void csv_write_field(writer *out, datum item) {
    char *start = write_room(out, NUMBER_TEXT_MAX + 2 * (size_t)item.length + 1), *end;
    if (!start)
        return;
    span text = datum_text(item, start);
    if (item.kind >= DATUM_TEXT)
        end = put_text(start, text);
    else
        end = text.data == start ? start + text.length : mempcpy(start, text.data, text.length);
    *end = ',';
    out->bytes.length += end + 1 - start;
}

static void write_word_field(writer *out, const char *word) {
    csv_write_field(out, datum_of_text(span_of(word)));
}

void csv_end_line(writer *out) {
    char *end = write_room(out, 1);
    if (end) {
        end[-1] = '\r';
        end[0] = '\n';
        out->bytes.length++;
    }
}

void csv_write_composed(writer *out, writer *part) {
    out->out_of_memory |= part->out_of_memory;
    out->too_large |= part->too_large;
    csv_write_field(out, part->bytes.data
                             ? datum_of_text((span){part->bytes.data, part->bytes.length})
                             : (datum){.kind = DATUM_NONE});
    buffer_free(&part->bytes);
}

static const labels *labels_of(const answer_parts *whole, member_shape shape) {
    return shape == SHAPE_STATE ? whole->states.set : whole->actions.set;
}

static bool is_own_heading(const answer_parts *whole, const char *name) {
    bool is_own = strcmp(name, "stage") == 0 || strcmp(name, "status") == 0;
    for (const member_kind *kind = member_kinds; kind < member_kinds + MEMBER_COUNT; kind++) {
        bool is_label = kind->shape == SHAPE_STATE || kind->shape == SHAPE_ACTION;
        is_own |= kind->heading && strcmp(kind->heading, name) == 0 &&
                  !(is_label && labels_variables(labels_of(whole, kind->shape)));
    }
    return is_own;
}

/* A variable called "value" is headed "state.value". */
static void write_label_headings(writer *out, const answer_parts *whole, const member_kind *kind) {
    const variables *by = labels_variables(labels_of(whole, kind->shape));
    if (!by)
        write_word_field(out, kind->heading);
    for (uint32_t i = 0; by && i < variables_count(by); i++) {
        writer heading = {.limit = out->limit};
        if (is_own_heading(whole, variables_at(by, i)->name)) {
            write_raw(&heading, span_of(kind->heading));
            write_raw(&heading, span_of("."));
        }
        write_raw(&heading, span_of(variables_at(by, i)->name));
        csv_write_composed(out, &heading);
    }
}

/* Such as q_wait, or q_1_0 for an action of two variables. */
static void write_action_heading(writer *out, const labels *actions, const char *prefix,
                                 uint32_t action) {
    writer heading = {.limit = out->limit};
    char digits[NUMBER_TEXT_MAX];
    write_raw(&heading, span_of(prefix));
    for (uint32_t part = 0; part < label_part_count(actions); part++) {
        write_raw(&heading, span_of(part ? "_" : ""));
        write_raw(&heading, datum_text(label_part(actions, action, part), digits));
    }
    csv_write_composed(out, &heading);
}

static void write_named_heading(writer *out, const member_data *data, uint32_t index) {
    writer heading = {.limit = out->limit};
    char digits[NUMBER_TEXT_MAX];
    write_raw(&heading, span_of(member_kinds[data->id].heading));
    write_raw(&heading, member_kinds[data->id].is_list
                            ? datum_text((datum){DATUM_INTEGER, .integer = index}, digits)
                            : span_of(data->name));
    csv_write_composed(out, &heading);
}

static void write_header(writer *out, const sheet *table) {
    const answer_parts *whole = table->whole;
    for (int column = 0; column < table->n_columns; column++) {
        member_id id = table->columns[column];
        const member_kind *kind = &member_kinds[id];
        if (id == MEMBER_STATES && table->has_stages)
            write_word_field(out, "stage");
        if (id == MEMBER_ERROR_BOUND)
            write_word_field(out, "status");
        if (kind->shape == SHAPE_STATE || kind->shape == SHAPE_ACTION)
            write_label_headings(out, whole, kind);
        else if (kind->is_named)
            for (uint32_t i = 0; i < table->n_named[id]; i++)
                write_named_heading(out, table->named[id] + i, i);
        else if (kind->shape == SHAPE_BY_ACTION)
            for (uint32_t action = 0; action < whole->actions.count; action++)
                write_action_heading(out, whole->actions.set, kind->heading, action);
        else
            write_word_field(out, kind->heading);
    }
    csv_end_line(out);
}

static void write_label_fields(writer *out, const labels *set, uint32_t index) {
    for (uint32_t part = 0, parts = label_part_count(set); part < parts; part++)
        csv_write_field(out, label_part(set, index, part));
}

/* The fields are blank where `data` is NULL. */
static void write_member_fields(writer *out, const answer_parts *whole, member_shape shape,
                                const member_data *data, uint32_t stage, uint32_t state) {
    if (shape == SHAPE_NUMBER) {
        csv_write_field(out,
                        datum_of_number(data ? member_number(whole, data, stage, state) : NAN));
    } else if (shape == SHAPE_ACTION) {
        write_label_fields(out, whole->actions.set,
                           data ? member_action(whole, data, stage, state) : MDPD_NO_ACTION);
    } else if (shape == SHAPE_BY_ACTION) {
        pair_cursor pairs = data ? pairs_of(whole, data, stage, state) : (pair_cursor){0};
        for (uint32_t action = 0; action < whole->actions.count; action++)
            csv_write_field(out, datum_of_number(pairs_next_number(&pairs, action)));
    } else {
        writer list = {.limit = out->limit};
        if (data)
            write_entry(&list, whole, data, stage, state);
        csv_write_composed(out, &list);
    }
}

static bool has_stage(const member_data *data, uint32_t stage) {
    return data && stage < (member_kinds[data->id].by_stage ? data->stages : 1);
}

static void write_named_fields(writer *out, const sheet *table, member_id id, uint32_t stage,
                               uint32_t state) {
    const answer_parts *whole = table->whole;
    const member_data *data = table->members[id],
                      *end = answer_member(whole, answer_member_count(whole));
    for (uint32_t i = 0; i < table->n_named[id]; i++) {
        double number = NAN;
        if (data && data + i < end && data[i].id == id)
            number = member_kinds[id].shape == SHAPE_SCALAR ? data[i].scalar
                     : stage == 0 && state != LABEL_MISSING
                         ? member_number(whole, data + i, 0, state)
                         : NAN;
        csv_write_field(out, datum_of_number(number));
    }
}

/* With no state, the row holds only what is true of the whole answer. */
static void write_fields(writer *out, const sheet *table, uint32_t stage, uint32_t state) {
    const answer_parts *whole = table->whole;
    bool has_state = state != LABEL_MISSING;
    for (int column = 0; column < table->n_columns; column++) {
        member_id id = table->columns[column];
        const member_data *data = table->members[id];
        member_shape shape = member_kinds[id].shape;
        if (id == MEMBER_STATES && table->has_stages)
            csv_write_field(out, (datum){has_state ? DATUM_INTEGER : DATUM_NONE,
                                         .integer = table->first_stage + stage});
        if (id == MEMBER_ERROR_BOUND)
            write_word_field(out, mdpd_status_names[whole->status]);
        if (member_kinds[id].is_named)
            write_named_fields(out, table, id, stage, state);
        else if (shape == SHAPE_SCALAR)
            csv_write_field(out, datum_of_number(data ? data->scalar : NAN));
        else if (shape == SHAPE_STATE)
            write_label_fields(out, whole->states.set, state);
        else
            write_member_fields(out, whole, shape,
                                has_state && has_stage(data, stage) ? data : NULL, stage, state);
    }
    csv_end_line(out);
}

static void write_row(writer *out, const void *context, size_t row) {
    const sheet *table = context;
    uint32_t states = answer_state_count(table->whole);
    size_t stage = row < states ? 0 : row / states;
    write_fields(out, table, stage, answer_state(table->whole, row - stage * states));
}

static void choose_columns(sheet *table) {
    const answer_parts *whole = table->whole;
    for (size_t i = 0; i < answer_member_count(whole); i++) {
        member_id id = answer_member(whole, i)->id;
        table->has_column[id] = member_kinds[id].heading;
        if (member_kinds[id].is_named && !table->named[id])
            table->named[id] = answer_member(whole, i);
        if (table->named[id] && table->named[id]->result == answer_member(whole, i)->result)
            table->n_named[id]++;
        table->has_stages |= member_kinds[id].by_stage;
    }
    table->has_column[MEMBER_STATES] = true;
    table->has_column[MEMBER_VALUES] = !table->has_column[MEMBER_PRICE];
    table->has_column[MEMBER_GAMMA] = whole->has_results && !table->has_column[MEMBER_PRICE];
    table->has_column[MEMBER_ERROR_BOUND] = whole->status != MDPD_OPTIMAL;
    for (member_id id = 0; id < MEMBER_COUNT; id++)
        if (table->has_column[id])
            table->columns[table->n_columns++] = id;
}

/* Gathers the members of `result`, which start at or after `*next`. A stopped run has only the
 * last stages of its horizon, and lists of numbers have one stage more than the policy. */
static void gather(sheet *table, uint32_t result, size_t *next) {
    const answer_parts *whole = table->whole;
    uint32_t solved = 0;
    memset(table->members, 0, sizeof table->members);
    table->stages = 1;
    for (; *next < answer_member_count(whole) && answer_member(whole, *next)->result <= result;
         ++*next) {
        const member_data *data = answer_member(whole, *next);
        const member_kind *kind = &member_kinds[data->id];
        if (kind->by_stage && data->stages) {
            table->members[kind->stages_of] = data;
            table->stages = MAX(table->stages, data->stages);
            solved = data->stages - (kind->shape == SHAPE_NUMBER);
        } else if (!table->members[data->id]) {
            table->members[data->id] = data;
        }
    }
    const member_data *horizon = table->members[MEMBER_HORIZON];
    table->first_stage = horizon ? (uint32_t)horizon->scalar - solved : 0;
}

static bool is_ascii(span text) {
    uint64_t bits = 0, word;
    size_t i = 0;
    for (; i + sizeof word <= text.length; i += sizeof word) {
        memcpy(&word, text.data + i, sizeof word);
        bits |= word;
    }
    for (; i < text.length; i++)
        bits |= (unsigned char)text.data[i];
    return !(bits & 0x8080808080808080);
}

/* Excel reads a file as UTF-8 only if it starts with the mark, which many other readers take for
 * part of the first heading. So a table in plain ASCII goes without. */
void csv_mark_if_needed(writer *out) {
    if (is_ascii((span){out->bytes.data, out->bytes.length}))
        return;
    size_t length = out->bytes.length, mark = strlen(BYTE_ORDER_MARK);
    write_raw(out, span_of(BYTE_ORDER_MARK));
    if (out->bytes.length > length) {
        memmove(out->bytes.data + mark, out->bytes.data, length);
        memcpy(out->bytes.data, BYTE_ORDER_MARK, mark);
    }
}

void answer_to_csv(const answer_parts *whole, writer *out) {
    sheet table = {.whole = whole};
    choose_columns(&table);
    write_header(out, &table);
    size_t next = 0, weight = 4;
    for (int column = 0; column < table.n_columns; column++)
        if (member_kinds[table.columns[column]].shape == SHAPE_BY_ACTION)
            weight += whole->actions.count;
    for (uint32_t result = whole->n_results > 0; result <= whole->n_results; result++) {
        gather(&table, result, &next);
        size_t rows = table.members[MEMBER_VALUES] || table.members[MEMBER_POLICY]
                          ? (size_t)table.stages * answer_state_count(whole)
                          : 0;
        if (rows)
            write_each(out, rows, weight, write_row, &table);
        else if (table.has_column[MEMBER_START_VALUE] || table.has_column[MEMBER_PRICE] ||
                 table.has_column[MEMBER_ERROR_BOUND])
            write_fields(out, &table, 0, LABEL_MISSING);
    }
    csv_mark_if_needed(out);
}
