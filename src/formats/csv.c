/* Rows as CSV. The header row tells the separator, and the numbers tell the decimal mark. */
#include "base/limits.h"
#include "base/memory.h"
#include "formats/csv_fields.h"
#include "formats/csv_numbers.h"
#include "formats/document.h"
#include "formats/pointer.h"

#include <math.h>

enum {
    ROWS_BETWEEN_CHECKS = 1 << 14
};

typedef struct heading {
    column_role role;
    uint32_t extra;
} heading;

typedef struct csv_reader {
    csv_scanner scanner;
    document *request;
    mdpd_error *error;
    buffer headings, scratch;
    unsigned present; /* the known columns, as bits */
    char mark;        /* decimal; 0 until a number needs it */
    bool mark_is_guessed;
    span last_state; /* rows mostly repeat it */
    uint32_t last_state_code;
} csv_reader;

static bool is_whole_number(span text) {
    for (size_t i = text.data[0] == '-'; i < text.length; i++)
        if (!is_digit(text.data[i]))
            return false;
    return true;
}

static bool add_heading(csv_reader *reader, span name) {
    listing *rows = &reader->request->rows;
    bool is_cost;
    heading added = {column_named(name, &is_cost), 0};
    if (added.role < COLUMN_COUNT && (reader->present & COLUMN_BIT(added.role)))
        return fail(reader->error, MDPD_INVALID, "the column %s is a second \"%s\"; keep one",
                    span_quoted(name).text, column_names[added.role]);
    if (added.role == COLUMN_UNKNOWN &&
        !extras_add(&rows->extras, name, &added.extra, reader->error))
        return false;
    rows->has_costs |= is_cost;
    reader->present |= COLUMN_BIT(added.role);
    return buffer_append(&reader->headings, &added, sizeof added) || fail_memory(reader->error);
}

static bool read_header(csv_reader *reader) {
    extra_columns *extras = &reader->request->rows.extras;
    do
        if (!add_heading(reader, csv_next_field(&reader->scanner).text))
            return false;
    while (!reader->scanner.row_ended);
    for (uint32_t i = 0; extras->names && i < labels_count(extras->names); i++)
        extras_at(extras, i)->beside = reader->present;
    return columns_check_present(reader->present, extras, reader->error);
}

static heading heading_at(const csv_reader *reader, size_t position) {
    return position < reader->headings.length / sizeof(heading)
               ? ((const heading *)reader->headings.data)[position]
               : (heading){COLUMN_UNNAMED, 0};
}

/* Looks ahead from the field at `position` for a number that can be read in only one way. */
static void choose_decimal_mark(csv_reader *reader, span text, size_t position) {
    csv_scanner ahead = reader->scanner;
    reader->mark = csv_decimal_mark(text);
    while (!reader->mark && ahead.at < ahead.end) {
        position = ahead.row_ended ? 0 : position + 1;
        column_role role = heading_at(reader, position).role;
        text = csv_next_field(&ahead).text;
        if ((role == COLUMN_PROBABILITY || role == COLUMN_REWARD) && !is_whole_number(text))
            reader->mark = csv_decimal_mark(text);
    }
    reader->mark_is_guessed = !reader->mark;
    if (!reader->mark)
        reader->mark = reader->scanner.separator == ';' ? ',' : '.';
}

static bool read_number(csv_reader *reader, span text, size_t position, double *number) {
    const char *name = column_names[heading_at(reader, position).role];
    if (!reader->mark && !is_whole_number(text))
        choose_decimal_mark(reader, text, position);
    if (reader->mark_is_guessed &&
        memchr(text.data, reader->mark == '.' ? ',' : '.', text.length) &&
        csv_number(text, '.', number))
        return fail(reader->error, MDPD_INVALID,
                    "the %s %s could have decimals or thousands, and no other number tells which; "
                    "write it without a thousands separator, or with one more decimal",
                    name, span_quoted(text).text);
    if (csv_number(text, reader->mark ? reader->mark : '.', number))
        return true;
    if (csv_decimal_mark(text))
        return fail(reader->error, MDPD_INVALID,
                    "the %s %s has another decimal mark than the numbers before it, which use "
                    "\"%c\"; use one throughout",
                    name, span_quoted(text).text, reader->mark);
    return fail(reader->error, MDPD_INVALID, "the %s %s is not a number", name,
                span_quoted(text).text);
}

static bool read_code(csv_reader *reader, csv_field field, coder *codes, uint32_t *code) {
    span text;
    return (csv_unescape(field, &reader->scratch, &text) || fail_memory(reader->error)) &&
           coder_add_text(codes, text, code, reader->error);
}

static bool read_state(csv_reader *reader, csv_field field, uint32_t *code) {
    span last = reader->last_state;
    reader->last_state = field.text;
    bool ok =
        (last.length == field.text.length && !memcmp(last.data, field.text.data, last.length)) ||
        read_code(reader, field, &reader->request->rows.states, &reader->last_state_code);
    *code = reader->last_state_code;
    return ok;
}

static bool read_done(csv_reader *reader, span text, bool *done) {
    int truth = truth_of(text);
    *done = truth == 1;
    return truth >= 0 || fail(reader->error, MDPD_INVALID, "done must be true or false, not %s",
                              span_quoted(text).text);
}

static void note_extra(csv_reader *reader, span text, uint32_t index) {
    extra_column *extra = extras_at(&reader->request->rows.extras, index);
    unsigned both = COLUMN_BIT(COLUMN_REWARD) | COLUMN_BIT(COLUMN_DONE);
    if ((extra->kinds & CELL_OTHER) || (reader->present & both) == both)
        return;
    double number = 0;
    bool is_number = csv_number(text, '.', &number) || csv_number(text, ',', &number);
    extra->kinds |= cell_kind_of(text, is_number, number);
}

static bool read_cell(csv_reader *reader, csv_field field, size_t position, mdpd_outcome *outcome) {
    listing *rows = &reader->request->rows;
    heading head = heading_at(reader, position);
    switch (head.role) {
    case COLUMN_STATE:
        return read_state(reader, field, &outcome->state);
    case COLUMN_ACTION:
        return read_code(reader, field, &rows->actions, &outcome->action);
    case COLUMN_NEXT:
        return read_code(reader, field, &rows->states, &outcome->next);
    case COLUMN_PROBABILITY:
        return read_number(reader, field.text, position, &outcome->probability);
    case COLUMN_REWARD:
        return read_number(reader, field.text, position, &outcome->reward);
    case COLUMN_DONE:
        return read_done(reader, field.text, &outcome->done);
    case COLUMN_UNKNOWN:
        note_extra(reader, field.text, head.extra);
        return true;
    default:
        return position < reader->headings.length / sizeof(heading) ||
               fail(reader->error, MDPD_INVALID,
                    "this row has more cells than the header; put a cell that holds the separator, "
                    "such as a number with a decimal comma, in double quotes");
    }
}

static bool mark_line(csv_reader *reader, size_t line) {
    buffer *marks = &reader->request->rows.line_marks;
    line_mark mark = {reader->request->draft.n_outcomes, line};
    const line_mark *last =
        marks->length ? (const line_mark *)(marks->data + marks->length) - 1 : NULL;
    return (last && last->line + (mark.outcome - last->outcome) == line) ||
           buffer_append(marks, &mark, sizeof mark) || fail_memory(reader->error);
}

static bool read_row(csv_reader *reader) {
    size_t line = reader->scanner.line, position = 0;
    unsigned filled = 0;
    /* A blank reward is a fault only if its action is available, which the build decides. */
    mdpd_outcome outcome = {.reward = reader->present & COLUMN_BIT(COLUMN_REWARD) ? NAN : 0};
    do {
        csv_field field = csv_next_field(&reader->scanner);
        if (reader->scanner.has_open_quote)
            return fail(reader->error, MDPD_MALFORMED,
                        "not valid CSV: a cell that starts with a double quote must end with one, "
                        "and write any inside it twice");
        if (field.text.length && !read_cell(reader, field, position, &outcome))
            return false;
        filled |= field.text.length ? COLUMN_BIT(heading_at(reader, position).role) : 0;
        position++;
    } while (!reader->scanner.row_ended);
    if (filled % COLUMN_BIT(COLUMN_COUNT) == 0)
        return true;
    column_role blank = __builtin_ctz(~filled);
    if (blank < COLUMN_REWARD)
        return fail(reader->error, MDPD_INVALID,
                    "the %s is blank; every row needs a state, an action, a next state and a "
                    "probability",
                    column_names[blank]);
    return mark_line(reader, line) && draft_add(&reader->request->draft, outcome, reader->error);
}

static bool fail_on_line(const csv_reader *reader, size_t line) {
    if (reader->error->code == MDPD_INVALID || reader->error->code == MDPD_MALFORMED)
        error_name_line(reader->error, line);
    return false;
}

static bool read_table(csv_reader *reader) {
    size_t header_line = reader->scanner.line;
    if (!read_header(reader))
        return fail_on_line(reader, header_line);
    for (size_t rows = 1; reader->scanner.at < reader->scanner.end; rows++) {
        size_t line = reader->scanner.line;
        if (!read_row(reader) ||
            (rows % ROWS_BETWEEN_CHECKS == 0 && !reading_goes_on(&reader->request->job)))
            return fail_on_line(reader, line);
    }
    return extras_check(&reader->request->rows.extras, reader->error) ||
           fail_on_line(reader, header_line);
}

static bool start(csv_reader *reader, buffer *body) {
    span text = {body->data, body->length};
    if (!text_check_utf8(text, reader->error))
        return false;
    if (!csv_find_header(body, &reader->scanner)) {
        error_set(reader->error, MDPD_MALFORMED, "",
                  "not a CSV file of rows: it needs a header such as "
                  "state,action,next,probability,reward");
        return fail_on_line(reader, 1);
    }
    if (!memchr(text.data, '\n', text.length) && !memchr(text.data, '\r', text.length)) {
        error_set(
            reader->error, MDPD_MALFORMED, "",
            "the CSV has no line breaks; curl -d removes them, so send it with --data-binary");
        return fail_on_line(reader, 1);
    }
    listing *rows = &reader->request->rows;
    rows->kind = LISTING_CSV;
    rows->states = rows->actions = coder_start(text.length);
    return true;
}

bool document_read_csv(document *request, buffer *body) {
    csv_reader reader = {.request = request, .error = request->job.error};
    bool ok = request->skim || (start(&reader, body) && read_table(&reader));
    buffer_free(&reader.headings);
    buffer_free(&reader.scratch);
    return ok;
}
