/* Labelled outcomes, which go straight into a draft with codes in place of indices. */
#ifndef FORMATS_ROWS_LISTING_H
#define FORMATS_ROWS_LISTING_H

#include "formats/rows/coder.h"
#include "formats/rows/columns.h"
#include "model/draft.h"

typedef enum listing_kind {
    LISTING_NONE,
    LISTING_GYM,
    LISTING_JSON_ROWS,
    LISTING_CSV,
    LISTING_ARRAYS /* an array of an npz file for each column */
} listing_kind;

/* From this outcome on, the rows of a CSV file are on consecutive lines. */
typedef struct line_mark {
    uint32_t outcome;
    size_t line;
} line_mark;

#define LABEL_COLUMNS (COLUMN_BIT(COLUMN_PROBABILITY) - 1)
#define FULL_ROW (COLUMN_BIT(COLUMN_REWARD) - 1)

typedef struct listing {
    listing_kind kind;
    coder states, actions;
    column_set columns;
    buffer gym_states;                     /* uint32_t: the codes of a Gym table's keys */
    buffer line_marks;                     /* line_mark */
    const char *key;                       /* in a JSON request */
    size_t header_line;                    /* of a CSV file */
    bool has_lists, has_objects, has_maps; /* the last are of next states to probabilities */

    /* Cells that some row has filled, as bits. In a table of rewards all rows fill the same. */
    unsigned filled;
    bool is_log;     /* rows have no probability, so each is one observation */
    bool of_rewards; /* a row is a reward, and the labels that it is for */
} listing;

/* A row with no action gets one of these for it, until the form knows whether the model has actions
 * at all. The second is for a row that has no next state either, and does not say that it is done.
 * No caller can write them. */
#define LISTING_NO_ACTION "\xFE"
#define LISTING_STATE_ALONE "\xFD"

/* listing_add for a row with gaps. */
bool listing_add_partial(listing *rows, model_draft *draft, mdpd_outcome outcome, unsigned filled,
                         mdpd_error *error);

/* `filled` has a bit for each cell that is not blank. The labels of the others must be 0. */
static inline bool listing_add(listing *rows, model_draft *draft, mdpd_outcome outcome,
                               unsigned filled, mdpd_error *error) {
    if ((filled & FULL_ROW) != FULL_ROW || rows->is_log || rows->of_rewards)
        return listing_add_partial(rows, draft, outcome, filled, error);
    rows->filled |= filled;
    return draft_add(draft, outcome, error);
}

/* Whether the rows of `more` could follow without a fault that neither shows alone. */
bool listing_agrees(const listing *rows, const listing *more);

void listing_free(listing *rows);

/* ---- further.c. `index` is that of an extra column, whose cell is of the next outcome. */

#define FLAW_OF_TOO_MANY "-"

/* For listing_note_number. */
bool listing_start_keeping(listing *rows, model_draft *draft, uint32_t index, mdpd_error *error);

static inline bool listing_note_number(listing *rows, model_draft *draft, uint32_t index,
                                       double number, mdpd_error *error) {
    const extra_column *extra = columns_extra(&rows->columns, index);
    return (extra->kept || listing_start_keeping(rows, draft, index, error)) &&
           (!extra->kept ||
            further_set(&draft->further[extra->kept - 1], draft->n_outcomes, number, error));
}

/* For a cell that is neither blank nor a number. */
bool listing_note_text(listing *rows, model_draft *draft, uint32_t index, span text,
                       mdpd_error *error);
/* Whether `more` has text or a second column for a role, such as the rate, that `rows` keeps. */
bool listing_spoils_further(const listing *rows, const listing *more);
/* After columns_join, and before the outcomes of `more` are added. */
bool listing_join_further(listing *rows, model_draft *draft, const listing *more,
                          const model_draft *its_draft, mdpd_error *error);
bool listing_has_further(const listing *rows, further_role role);
/* Whether rates or intervals stand in for the probabilities. */
bool listing_has_other_weights(const listing *rows);

/* ---- checks.c */

/* Refuses a header or a row object that lacks a column. `present` are its roles, as bits. */
bool listing_check_present(const listing *rows, unsigned present, mdpd_error *error);

/* After the last row: refuses a column with no role that may change the answer. `beside` has the
 * bit of `named` for rewards or for costs, where those come apart from the rows. */
bool listing_check_extras(const listing *rows, size_t n_outcomes, unsigned beside,
                          const json_t *members, bool awaits_weights, mdpd_error *error);
/* The same for a column of amounts that the reward leaves out, unless the request uses it as a
 * measure. It is no concern of a request with weights. */
bool listing_check_amounts(const listing *rows, unsigned beside, const json_t *members,
                           mdpd_error *error);

/* Whatever the weights: refuses a column that seems to set a stage, a time or an option, and a
 * reward that is named as a rate. `timed` is the table of the transitions. */
bool listing_check_settings(const listing *rows, const listing *timed, const json_t *members,
                            mdpd_error *error);

static inline coder *listing_coder(listing *rows, column_role role) {
    return role == COLUMN_ACTION ? &rows->actions : &rows->states;
}

/* Where an outcome keeps a state, an action or a next state. */
static inline uint32_t *outcome_label(mdpd_outcome *outcome, column_role role) {
    return role == COLUMN_STATE    ? &outcome->state
           : role == COLUMN_ACTION ? &outcome->action
                                   : &outcome->next;
}

/* Where it keeps a probability or a reward. */
static inline double *outcome_number(mdpd_outcome *outcome, column_role role) {
    return role == COLUMN_REWARD ? &outcome->reward : &outcome->probability;
}

#endif
