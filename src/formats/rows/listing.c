#include "formats/rows/listing.h"

#include "base/error.h"

#include <math.h>

static bool has(unsigned filled, column_role role) {
    return filled & COLUMN_BIT(role);
}

static bool refuse_blank(column_role role, mdpd_error *error) {
    return fail(error, MDPD_INVALID,
                "the %s is blank; a row needs a state, an action, a next state and a probability, "
                "unless it marks a terminal state",
                column_names[role]);
}

static bool add_reward(listing *rows, model_draft *draft, mdpd_outcome outcome, unsigned filled,
                       mdpd_error *error) {
    unsigned key = filled & LABEL_COLUMNS;
    if (!key || (rows->filled && key != rows->filled))
        return fail(error, MDPD_INVALID,
                    "every reward must be given for the same of state, action and next state, and "
                    "for at least one");
    rows->filled = key;
    outcome.done = false;
    return draft_add(draft, outcome, error);
}

/* Rows of a table with a column for the probability never make a log. */
static bool count_observation(listing *rows, mdpd_outcome *outcome, mdpd_error *error) {
    outcome->probability = 1;
    rows->is_log = true;
    return !has(rows->filled | columns_present(&rows->columns), COLUMN_PROBABILITY) ||
           refuse_blank(COLUMN_PROBABILITY, error);
}

bool listing_add_partial(listing *rows, model_draft *draft, mdpd_outcome outcome, unsigned filled,
                         mdpd_error *error) {
    if (rows->of_rewards)
        return add_reward(rows, draft, outcome, filled, error);
    if (!has(filled, COLUMN_STATE))
        return refuse_blank(COLUMN_STATE, error);
    if (rows->is_log && has(filled, COLUMN_PROBABILITY))
        return fail(error, MDPD_INVALID, "this row has a probability, but one before it has none");

    bool acts = has(filled, COLUMN_ACTION), moves = has(filled, COLUMN_NEXT);
    bool is_alone = !acts && !moves && !has(filled, COLUMN_DONE);
    if (!moves && !is_alone && !outcome.done)
        return refuse_blank(COLUMN_NEXT, error);
    outcome.next = moves ? outcome.next : outcome.state;
    outcome.done |= is_alone;
    if (!acts &&
        !coder_add_text(&rows->actions, span_of(is_alone ? LISTING_STATE_ALONE : LISTING_NO_ACTION),
                        &outcome.action, error))
        return false;

    if (!acts && outcome.done) {
        outcome.reward = isnan(outcome.reward) ? 0 : outcome.reward;
        if (!has(filled, COLUMN_PROBABILITY) || isnan(outcome.probability))
            outcome.probability = 1;
    } else if (!has(filled, COLUMN_PROBABILITY) && !count_observation(rows, &outcome, error)) {
        return false;
    }
    rows->filled |= filled;
    return draft_add(draft, outcome, error);
}

bool listing_agrees(const listing *rows, const listing *more) {
    unsigned weighed = rows->filled | more->filled | columns_present(&rows->columns) |
                       columns_present(&more->columns);
    return !columns_clash(rows->columns.named | more->columns.named) &&
           !((rows->is_log || more->is_log) && has(weighed, COLUMN_PROBABILITY)) &&
           !(rows->of_rewards && rows->filled && rows->filled != more->filled) &&
           !listing_spoils_further(rows, more);
}

void listing_free(listing *rows) {
    coder_free(&rows->states);
    coder_free(&rows->actions);
    columns_free(&rows->columns);
    buffer_free(&rows->gym_states);
    buffer_free(&rows->line_marks);
}
