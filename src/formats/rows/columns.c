#include "formats/rows/columns.h"

#include "base/error.h"
#include "base/limits.h"
#include "base/memory.h"
#include "formats/values.h"
#include "model/spelling.h"

#include <ctype.h>
#include <stdio.h>

int truth_of(span text) {
    /* After the usual ones come Excel's, which follow its language. */
    static const char *const words[][2] = {
        {"false", "true"},       {"0", "1"},
        {"0.0", "1.0"},          {"f", "t"},
        {"no", "yes"},           {"n", "y"},
        {"FALSCH", "WAHR"},      {"FAUX", "VRAI"},
        {"FALSO", "VERO"},       {"FALSO", "VERDADERO"},
        {"FALSO", "VERDADEIRO"}, {"ONWAAR", "WAAR"},
        {"FALSKT", "SANT"},      {"FALSK", "SAND"},
        {"USANN", "SANN"},       {"EPÄTOSI", "TOSI"},
        {"FAŁSZ", "PRAWDA"},     {"NEPRAVDA", "PRAVDA"},
        {"HAMIS", "IGAZ"},       {"YANLIŞ", "DOĞRU"},
        {"ЛОЖЬ", "ИСТИНА"},
    };
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        for (int truth = 0; truth < 2; truth++)
            if (text.length && (text.data[0] | ' ') == (words[i][truth][0] | ' ') &&
                span_is_any_case(text, words[i][truth]))
                return truth;
    return -1;
}

void columns_survey(column_set *columns, span name) {
    column_meaning meaning = column_named(&columns->naming, name);
    if (meaning.rank && meaning.rank > columns->naming.rank_of[meaning.role])
        columns->naming.rank_of[meaning.role] = meaning.rank;
    columns->has_plain_reward |=
        meaning.role == COLUMN_REWARD && !meaning.is_variant && meaning.rank >= RANK_MAIN;
}

/* A name that only adds to the right one, as state_x does, is no slip of the pen. */
static unsigned roles_resembled(span name) {
    unsigned roles = 0;
    for (column_role role = 0; role <= COLUMN_REWARD; role++) {
        spelling search = spelling_start(column_names[role], strlen(column_names[role]));
        if (name.length < search.length + 2 && spelling_is_nearer(&search, name.data, name.length))
            roles |= COLUMN_BIT(role);
    }
    return roles;
}

static bool add_extra(column_set *columns, span name, uint32_t *index, mdpd_error *error) {
    if (!columns->extra_names && !(columns->extra_names = labels_new()))
        return fail_memory(error);
    uint32_t count = columns_count_extras(columns);
    *index = labels_add(columns->extra_names, label_of_name(name.data, name.length));
    if (*index < count)
        return true;
    extra_column added = {.further = column_further_role(&columns->naming, name),
                          .concern = column_concern_of(&columns->naming, name),
                          .is_dismissed = column_is_dismissed(&columns->naming, name)};
    added.resembles = added.is_dismissed ? 0 : roles_resembled(name);
    if (*index == LABEL_MISSING || !buffer_append(&columns->extras, &added, sizeof added))
        return fail_memory(error);
    return *index < LIMIT_COLUMNS ||
           fail(error, MDPD_TOO_LARGE, "rows may have at most %d columns", LIMIT_COLUMNS);
}

/* Only one of a reward and a cost has the role. The other may yet be a measure. */
static bool rivals_reward(const column_set *columns, column_meaning meaning) {
    if (meaning.role != COLUMN_REWARD || columns->naming.edition < EDITION_2)
        return false;
    return meaning.is_variant ? (columns->named & COLUMN_BIT(COLUMN_REWARD)) ||
                                    (columns->has_plain_reward && meaning.rank != RANK_CHOSEN)
                              : columns->named & NAMED_COST;
}

bool columns_add(column_set *columns, span name, heading *added, mdpd_error *error) {
    *added =
        (heading){COLUMN_UNKNOWN, labels_find(columns->extra_names, columns_count_extras(columns),
                                              label_of_name(name.data, name.length))};
    if (added->extra != LABEL_MISSING)
        return true;
    column_meaning meaning = column_named(&columns->naming, name);
    if (meaning.role == COLUMN_UNKNOWN ||
        (meaning.rank && meaning.rank < columns->naming.rank_of[meaning.role]))
        return add_extra(columns, name, &added->extra, error);
    if (rivals_reward(columns, meaning)) {
        if (!add_extra(columns, name, &added->extra, error))
            return false;
        columns_extra(columns, added->extra)->rivals_reward = true;
        return true;
    }
    *added = (heading){meaning.role, 0};
    if (meaning.role == COLUMN_UNNAMED)
        return true;
    columns->named |= COLUMN_BIT(meaning.role) << (meaning.is_variant ? VARIANT_SHIFT : 0);
    columns->chosen |= meaning.rank == RANK_CHOSEN ? COLUMN_BIT(meaning.role) : 0;
    if (columns_clash(columns->named))
        return fail(error, MDPD_INVALID,
                    "the rows have both \"%s\" and %s, but only one can count; combine them in one "
                    "column, or leave one out, as with columns.%s=null",
                    columns->name_of[meaning.role], span_quoted(name).text,
                    meaning.role == COLUMN_REWARD ? "cost" : "count");
    bool fits = name.length < sizeof *columns->name_of;
    snprintf(columns->name_of[meaning.role], sizeof *columns->name_of, "%.*s",
             fits ? (int)name.length : 0, name.data);
    return true;
}

/* pandas and R put their row numbers first, with no name. */
static bool is_row_number(span name, size_t position) {
    return position == 0 || span_starts_with(name, "Unnamed: 0");
}

bool columns_set_header(column_set *columns, const span *names, size_t count, mdpd_error *error) {
    unsigned present = 0;
    for (size_t i = 0; i < count; i++)
        columns_survey(columns, names[i]);
    for (size_t i = 0; i < count; i++) {
        heading added;
        if (!columns_add(columns, names[i], &added, error))
            return false;
        if (added.role < COLUMN_COUNT && (present & COLUMN_BIT(added.role)))
            return fail(
                error, MDPD_INVALID,
                "the column %s is a second \"%s\"; keep one, or choose with columns.%s=NAME",
                span_quoted(names[i]).text, column_names[added.role], column_names[added.role]);
        if (added.role == COLUMN_UNNAMED && !json_is_array(columns->naming.option) &&
            !is_row_number(names[i], i))
            added.extra = i + 1;
        present |= COLUMN_BIT(added.role);
        if (!buffer_append(&columns->headings, &added, sizeof added))
            return fail_memory(error);
    }
    for (uint32_t i = 0; i < columns_count_extras(columns); i++)
        columns_extra(columns, i)->beside = present;
    return true;
}

bool columns_set_listed_header(column_set *columns, mdpd_error *error) {
    size_t count = json_array_size(columns->naming.option);
    span *names = mem_new(span, count);
    for (size_t i = 0; names && i < count; i++)
        names[i] = value_span(list_at(columns->naming.option, i));
    bool ok = names ? columns_set_header(columns, names, count, error) : fail_memory(error);
    mem_free(names);
    return ok;
}

/* Such as 5, $5, -5 EUR or 5k, and a date or 1:30:00 only where the column is for a time. */
static bool is_figure(span text, bool may_be_a_time) {
    size_t first = 0, dividers = 0;
    while (first < text.length && !isalnum((unsigned char)text.data[first]))
        first++;
    for (size_t i = first; i < text.length; i++)
        dividers += text.data[i] == ':' ? 2 : text.data[i] == '-' || text.data[i] == '/';
    return first < text.length && is_digit(text.data[first]) && (dividers < 2 || may_be_a_time);
}

void columns_note_cell(column_set *columns, heading head, span text, bool is_number,
                       double number) {
    if (head.role == COLUMN_UNNAMED) {
        bool counts = is_number || is_figure(text, false);
        columns->unnamed_figures += head.extra && counts;
        columns->unnamed_place = head.extra && counts ? head.extra : columns->unnamed_place;
        return;
    }
    extra_column *extra = columns_extra(columns, head.extra);
    bool counts = is_number || is_figure(text, extra->further != FURTHER_MEASURE);
    if (is_number)
        extra->kinds |= number == 0 || number == 1 ? CELL_BIT : CELL_NUMBER;
    else if (text.length && !(extra->kinds & CELL_OTHER))
        extra->kinds |= truth_of(text) >= 0 ? CELL_TRUTH : CELL_OTHER;
    extra->figures += counts;
    extra->words += !counts && text.length > strlen("none");
}

bool columns_join(column_set *columns, const column_set *more, mdpd_error *error) {
    columns->named |= more->named;
    columns->chosen |= more->chosen;
    columns->unnamed_figures += more->unnamed_figures;
    columns->unnamed_place = more->unnamed_place ? more->unnamed_place : columns->unnamed_place;
    for (column_role role = 0; role < COLUMN_COUNT; role++)
        if (*more->name_of[role])
            memcpy(columns->name_of[role], more->name_of[role], sizeof *columns->name_of);
    for (uint32_t i = 0, index; i < columns_count_extras(more); i++) {
        label name = labels_at(more->extra_names, i);
        if (!add_extra(columns, (span){name.name, name.length}, &index, error))
            return false;
        extra_column *extra = columns_extra(columns, index), *from = columns_extra(more, i);
        extra->rivals_reward |= from->rivals_reward;
        extra->kinds |= from->kinds;
        extra->beside |= from->beside;
        extra->figures += from->figures;
        extra->words += from->words;
    }
    return true;
}

void columns_free(column_set *columns) {
    labels_free(columns->extra_names);
    columns->extra_names = NULL;
    buffer_free(&columns->extras);
    buffer_free(&columns->headings);
}
