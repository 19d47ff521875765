/* The numbers of a file tell its decimal mark. */
#include "formats/csv/cells.h"

#include "base/memory.h"
#include "formats/csv/numbers.h"
#include "formats/pointer.h"

#include <math.h>

enum {
    ROWS_BETWEEN_CHECKS = 1 << 14
};

static bool is_whole_number(span text) {
    for (size_t i = text.data[0] == '-'; i < text.length; i++)
        if (!is_digit(text.data[i]))
            return false;
    return true;
}

bool csv_check_quotes(const csv_reader *reader) {
    return !reader->scanner.has_open_quote ||
           fail(reader->error, MDPD_MALFORMED,
                "not valid CSV: a cell that starts with a double quote must end with one, and "
                "write any inside it twice");
}

static inline heading heading_at(const csv_reader *reader, size_t position) {
    const column_set *columns = &reader->request->rows.columns;
    return position < columns_width(columns) ? columns_headings(columns)[position]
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

/* How R, SQL and Excel write an empty cell. */
static bool means_blank(span text) {
    if (!strchr("Nn\\#", *text.data))
        return false;
    return span_is(text, "NA") || span_is_any_case(text, "null") || span_is(text, "\\N") ||
           span_is(text, "#N/A");
}

static bool read_number(csv_reader *reader, span text, size_t position, double *number) {
    *number = NAN;
    column_role role = heading_at(reader, position).role;
    if (means_blank(text) || span_is(text, "None") ||
        (role == COLUMN_PROBABILITY && csv_fraction(text, number)))
        return true;
    const char *name = role < COLUMN_COUNT ? column_names[role] : "amount";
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

static inline bool read_code(csv_reader *reader, csv_field field, coder *codes, uint32_t *code) {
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

static bool read_with_either_mark(span text, double *number) {
    return csv_number(text, '.', number) || csv_number(text, ',', number);
}

static bool read_done(csv_reader *reader, span text, bool *done) {
    double number;
    int truth = truth_of(text);
    if (truth < 0 && read_with_either_mark(text, &number))
        truth = number == 0 ? 0 : number == 1 ? 1 : -1;
    if (truth < 0 && means_blank(text))
        truth = 0;
    *done = truth == 1;
    return truth >= 0 || fail(reader->error, MDPD_INVALID, "done must be true or false, not %s",
                              span_quoted(text).text);
}

/* Most columns soon show that they can be neither `done` nor an amount that matters. */
static bool is_settled(const column_set *columns, heading head) {
    if (head.role == COLUMN_UNNAMED)
        return !head.extra;
    const extra_column *extra = columns_extra(columns, head.extra);
    bool may_be_done =
        !(extra->kinds & (CELL_NUMBER | CELL_OTHER)) && !(columns->named & COLUMN_BIT(COLUMN_DONE));
    bool may_be_amount =
        extra->concern > CONCERN_PLAIN || !(columns->named & COLUMN_BIT(COLUMN_REWARD));
    return (columns->named & COLUMN_BIT(COLUMN_PROBABILITY)) &&
           (extra->is_dismissed || (!may_be_done && !may_be_amount));
}

static void note_extra(column_set *columns, heading head, span text) {
    double number = 0;
    if (is_settled(columns, head) || means_blank(text))
        return;
    bool is_number = csv_bare_number(text, '.', &number) || csv_bare_number(text, ',', &number);
    columns_note_cell(columns, head, text, is_number, number);
}

/* A column that may go unused has no say in the file's decimal mark, and its cells are no faults.
 */
static bool read_amount(csv_reader *reader, span text, size_t position, double *number) {
    int truth = span_is_any_case(text, "true") ? 1 : span_is_any_case(text, "false") ? 0 : -1;
    if (truth >= 0 || means_blank(text) || span_is(text, "None")) {
        *number = truth >= 0 ? (double)truth : NAN;
        return true;
    }
    char mark = reader->mark && !reader->mark_is_guessed ? reader->mark : csv_decimal_mark(text);
    if (mark || is_whole_number(text))
        return csv_number(text, mark ? mark : '.', number);
    mdpd_error *error = reader->error, unreported;
    reader->error = &unreported;
    bool ok = read_with_either_mark(text, number) ? read_number(reader, text, position, number)
                                                  : csv_fraction(text, number);
    reader->error = error;
    return ok;
}

static bool keep_extra(csv_reader *reader, span text, size_t position) {
    listing *rows = &reader->request->rows;
    heading head = heading_at(reader, position);
    if (head.role != COLUMN_UNKNOWN || *columns_extra(&rows->columns, head.extra)->flaw)
        return true;
    double number;
    return read_amount(reader, text, position, &number)
               ? listing_note_number(rows, &reader->request->draft, head.extra, number,
                                     reader->error)
               : listing_note_text(rows, &reader->request->draft, head.extra, text, reader->error);
}

static bool read_cell(csv_reader *reader, csv_field field, size_t position, mdpd_outcome *outcome) {
    listing *rows = &reader->request->rows;
    heading head = heading_at(reader, position);
    switch (head.role) {
    case COLUMN_STATE:
        return read_state(reader, field, &outcome->state);
    case COLUMN_ACTION:
    case COLUMN_NEXT:
        return read_code(reader, field, listing_coder(rows, head.role),
                         outcome_label(outcome, head.role));
    case COLUMN_PROBABILITY:
    case COLUMN_REWARD:
        return read_number(reader, field.text, position, outcome_number(outcome, head.role));
    case COLUMN_DONE:
        return read_done(reader, field.text, &outcome->done);
    default:
        note_extra(&rows->columns, head, field.text);
        if (position < columns_width(&rows->columns))
            return keep_extra(reader, field.text, position);
        return fail(reader->error, MDPD_INVALID,
                    "this row has more cells than the header; put a cell that holds the separator, "
                    "such as a number with a decimal comma, in double quotes");
    }
}

/* A row's cells, as bits by role. */
typedef struct cell_sets {
    unsigned filled;
    unsigned missing; /* of those, the ones such as NA, which could also be a label */
} cell_sets;

static bool read_any_cell(csv_reader *reader, size_t position, mdpd_outcome *outcome,
                          cell_sets *cells) {
    csv_field field = csv_next_field(&reader->scanner);
    if (!csv_check_quotes(reader))
        return false;
    if (!field.text.length)
        return true;
    unsigned bit = COLUMN_BIT(heading_at(reader, position).role);
    cells->filled |= bit;
    cells->missing |= means_blank(field.text) ? bit : 0;
    return read_cell(reader, field, position, outcome);
}

/* A bare number shows its own end, and need not be searched for. False for any other cell. */
static inline bool read_plain_cell(csv_reader *reader, column_role role, mdpd_outcome *outcome) {
    csv_scanner *scanner = &reader->scanner;
    listing *rows = &reader->request->rows;
    span text = {scanner->at, scanner->end - scanner->at};
    bool is_label = role <= COLUMN_NEXT;
    if (!is_label && (role > COLUMN_REWARD || !reader->mark || reader->mark == scanner->separator))
        return false;
    text.length = is_label ? count_digits(text.data)
                           : decimal_scan(text, reader->mark, outcome_number(outcome, role));
    if (!text.length || !csv_ends_field(scanner, text.data[text.length]) ||
        (is_label &&
         !coder_add_digits(listing_coder(rows, role), text, outcome_label(outcome, role))))
        return false;
    csv_pass_field(scanner, text.data + text.length);
    return true;
}

static inline bool mark_line(csv_reader *reader, uint32_t outcome, size_t line) {
    buffer *marks = &reader->request->rows.line_marks;
    const line_mark *last =
        marks->length ? (const line_mark *)(marks->data + marks->length) - 1 : NULL;
    return (last && last->line + (outcome - last->outcome) == line) ||
           buffer_append(marks, &(line_mark){outcome, line}, sizeof(line_mark)) ||
           fail_memory(reader->error);
}

static bool read_row(csv_reader *reader) {
    listing *rows = &reader->request->rows;
    size_t line = reader->scanner.line, position = 0;
    cell_sets cells = {0};
    /* A blank reward is a fault only if its action is available, which the build decides. */
    bool has_rewards = rows->columns.named & (COLUMN_BIT(COLUMN_REWARD) | NAMED_COST);
    mdpd_outcome outcome = {.reward = has_rewards ? NAN : 0};
    do {
        column_role role = heading_at(reader, position).role;
        if (read_plain_cell(reader, role, &outcome))
            cells.filled |= COLUMN_BIT(role);
        else if (!read_any_cell(reader, position, &outcome, &cells))
            return false;
        position++;
    } while (!reader->scanner.row_ended);
    if (cells.filled % COLUMN_BIT(COLUMN_COUNT) == 0)
        return draft_fit_further(&reader->request->draft, reader->error);
    /* With no probability either, NA is how R writes the blanks of a terminal state's row. */
    unsigned gaps = COLUMN_BIT(COLUMN_ACTION) | COLUMN_BIT(COLUMN_PROBABILITY);
    if ((cells.missing & gaps) == gaps && rows->columns.naming.edition >= EDITION_2)
        cells.filled &= ~cells.missing | COLUMN_BIT(COLUMN_STATE);
    model_draft *draft = &reader->request->draft;
    return mark_line(reader, draft->n_outcomes, line) &&
           listing_add(rows, draft, outcome, cells.filled, reader->error);
}

bool csv_mark_line(csv_reader *reader, uint32_t outcome, size_t line) {
    return mark_line(reader, outcome, line);
}

bool csv_fail_on_line(const csv_reader *reader, size_t line) {
    if (reader->error->code == MDPD_INVALID || reader->error->code == MDPD_MALFORMED)
        error_name_line(reader->error, line);
    if (reader->error->code == MDPD_MALFORMED)
        reader->error->column = 1;
    return false;
}

bool csv_read_rows(csv_reader *reader) {
    for (size_t rows = 1; reader->scanner.at < reader->scanner.end; rows++) {
        size_t line = reader->scanner.line;
        if (!read_row(reader) ||
            (rows % ROWS_BETWEEN_CHECKS == 0 && !reading_goes_on(&reader->request->job)))
            return csv_fail_on_line(reader, line);
    }
    return true;
}
