/* The cells of further columns, on their way to the draft. Whether anybody wants a column is not
 * known until the request has been read, so every one that holds only numbers is kept. */
#include "base/error.h"
#include "base/limits.h"
#include "formats/rows/listing.h"

#include <stdio.h>

static void stop_keeping(listing *rows, model_draft *draft, extra_column *extra) {
    uint32_t place = extra->kept;
    if (!place)
        return;
    draft_drop_further(draft, place - 1);
    extra->kept = 0;
    for (uint32_t i = 0; i < columns_count_extras(&rows->columns); i++)
        columns_extra(&rows->columns, i)->kept -= columns_extra(&rows->columns, i)->kept > place;
}

bool listing_start_keeping(listing *rows, model_draft *draft, uint32_t index, mdpd_error *error) {
    extra_column *extra = columns_extra(&rows->columns, index);
    bool is_measure = extra->further == FURTHER_MEASURE;
    if (is_measure && draft->n_further >= LIMIT_MEASURES)
        snprintf(extra->flaw, sizeof extra->flaw, "%s", FLAW_OF_TOO_MANY);
    if (*extra->flaw || (rows->of_rewards && !is_measure))
        return true;
    label name = labels_at(rows->columns.extra_names, index);
    if (!is_measure && draft_further(draft, extra->further))
        return fail(error, MDPD_INVALID,
                    "the column %s is a second \"%s\"; keep one, or choose with columns.%s=NAME",
                    label_to_text(name).text, further_names[extra->further],
                    further_names[extra->further]);
    further_column *column = draft_add_further(draft, extra->further, name, error);
    if (!column)
        return false;
    /* As with the reward, a row of JSON that leaves a measure out pays none of it. */
    if (is_measure && rows->kind <= LISTING_JSON_ROWS)
        column->blank = 0;
    extra->kept = draft->n_further;
    return true;
}

bool listing_note_text(listing *rows, model_draft *draft, uint32_t index, span text,
                       mdpd_error *error) {
    extra_column *extra = columns_extra(&rows->columns, index);
    if (extra->further != FURTHER_MEASURE && extra->kept && extra->figures)
        return fail(error, MDPD_INVALID, "the %s %s is not a number", further_names[extra->further],
                    span_quoted(text).text);
    if (!*extra->flaw) {
        label_text quoted = span_quoted(text);
        bool fits = strlen(quoted.text) < sizeof extra->flaw;
        snprintf(extra->flaw, sizeof extra->flaw, "%.47s", fits ? quoted.text : "a long text");
    }
    stop_keeping(rows, draft, extra);
    return true;
}

/* The index of the column that is kept for a role other than a measure's, or LABEL_MISSING. */
static uint32_t keeper_of(const listing *rows, further_role role) {
    for (uint32_t i = 0; role != FURTHER_MEASURE && i < columns_count_extras(&rows->columns); i++)
        if (columns_extra(&rows->columns, i)->kept &&
            columns_extra(&rows->columns, i)->further == role)
            return i;
    return LABEL_MISSING;
}

bool listing_spoils_further(const listing *rows, const listing *more) {
    for (uint32_t i = 0; i < columns_count_extras(&more->columns); i++) {
        const extra_column *from = columns_extra(&more->columns, i);
        uint32_t keeper = keeper_of(rows, from->further);
        if (keeper != LABEL_MISSING &&
            (*from->flaw || keeper != labels_find(rows->columns.extra_names, UINT32_MAX,
                                                  labels_at(more->columns.extra_names, i))))
            return true;
    }
    return false;
}

static bool join_column(listing *rows, model_draft *draft, uint32_t index,
                        const further_column *more, mdpd_error *error) {
    const extra_column *extra = columns_extra(&rows->columns, index);
    if (!extra->kept && !listing_start_keeping(rows, draft, index, error))
        return false;
    if (!extra->kept)
        return true;
    further_column *column = &draft->further[extra->kept - 1];
    if (!further_set_length(column, draft->n_outcomes + more->length, error))
        return false;
    memcpy(column->values + draft->n_outcomes, more->values, more->length * sizeof(double));
    return true;
}

bool listing_join_further(listing *rows, model_draft *draft, const listing *more,
                          const model_draft *its_draft, mdpd_error *error) {
    for (uint32_t i = 0; i < columns_count_extras(&more->columns); i++) {
        const extra_column *from = columns_extra(&more->columns, i);
        uint32_t index = labels_find(rows->columns.extra_names, UINT32_MAX,
                                     labels_at(more->columns.extra_names, i));
        extra_column *extra = columns_extra(&rows->columns, index);
        if (*from->flaw && !*extra->flaw) {
            memcpy(extra->flaw, from->flaw, sizeof extra->flaw);
            stop_keeping(rows, draft, extra);
        }
        if (from->kept &&
            !join_column(rows, draft, index, &its_draft->further[from->kept - 1], error))
            return false;
    }
    return true;
}

bool listing_has_further(const listing *rows, further_role role) {
    for (uint32_t i = 0; i < columns_count_extras(&rows->columns); i++) {
        const extra_column *extra = columns_extra(&rows->columns, i);
        if (extra->kept && extra->figures && extra->further == role)
            return true;
    }
    return false;
}

bool listing_has_other_weights(const listing *rows) {
    for (further_role role = 0; role < FURTHER_MEASURE; role++)
        if (further_replaces_probability(role) && listing_has_further(rows, role))
            return true;
    return false;
}
