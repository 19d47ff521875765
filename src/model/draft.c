#include "model/draft.h"

#include "base/error.h"
#include "base/limits.h"
#include "base/memory.h"
#include "model/build.h"

static bool next_capacity(uint32_t capacity, uint32_t *grown, mdpd_error *error) {
    if (capacity >= LIMIT_TRANSITIONS)
        return fail(error, MDPD_TOO_LARGE, "a model may have at most %u transitions",
                    LIMIT_TRANSITIONS);
    /* Large blocks grow without a copy, so they need little room to spare. */
    size_t roomy = capacity < (1 << 18) ? 4 * (size_t)capacity + 160 : capacity + capacity / 4;
    *grown = roomy < LIMIT_TRANSITIONS ? roomy : LIMIT_TRANSITIONS;
    return true;
}

bool draft_reserve(model_draft *draft, uint32_t rows, uint32_t outcomes, mdpd_error *error) {
    if (rows > draft->row_capacity) {
        if (!resize_column(draft->state, rows) || !resize_column(draft->action, rows) ||
            !resize_column(draft->first, rows + 1))
            return fail_memory(error);
        draft->row_capacity = rows;
    }
    if (outcomes > draft->outcome_capacity) {
        if (!resize_column(draft->next, outcomes) || !resize_column(draft->probability, outcomes) ||
            !resize_column(draft->reward, outcomes))
            return fail_memory(error);
        draft->outcome_capacity = outcomes;
    }
    return true;
}

bool draft_start_row(model_draft *draft, uint32_t state, uint32_t action, mdpd_error *error) {
    uint32_t row = draft->n_rows, capacity;
    if (row == draft->row_capacity &&
        !(next_capacity(row, &capacity, error) && draft_reserve(draft, capacity, 0, error)))
        return false;
    draft->n_rows++;
    draft->state[row] = state;
    draft->action[row] = action;
    draft->first[row] = draft->first[row + 1] = draft->n_outcomes;
    return true;
}

bool draft_grow_outcomes(model_draft *draft, mdpd_error *error) {
    uint32_t capacity;
    return next_capacity(draft->outcome_capacity, &capacity, error) &&
           draft_reserve(draft, 0, capacity, error);
}

bool draft_set_unavailable(model_draft *draft, uint32_t row, mdpd_error *error) {
    if (!draft->unavailable && !(draft->unavailable = mem_new_zero(bool, draft->n_rows)))
        return fail_memory(error);
    draft->unavailable[row] = true;
    return true;
}

bool draft_set_terminal(model_draft *draft, uint32_t state, double worth, mdpd_error *error) {
    if (!(worth >= -LIMIT_VALUE && worth <= LIMIT_VALUE))
        return fail_at(error, "/terminal",
                       "terminal state %s: its worth is %g; give a finite number within %g of 0",
                       draft_state_text(draft, state).text, worth, LIMIT_VALUE);
    if (!draft->terminal && !(draft->terminal = mem_new_zero(bool, draft->n_states)))
        return fail_memory(error);
    if (worth != 0 && !draft->worth && !(draft->worth = mem_new_zero(double, draft->n_states)))
        return fail_memory(error);
    draft->terminal[state] = true;
    if (draft->worth)
        draft->worth[state] = worth;
    return true;
}

label_text draft_state_text(const model_draft *draft, uint32_t state) {
    return labels_text(draft->state_labels, state);
}

void draft_free(model_draft *draft) {
    void *columns[] = {draft->state,       draft->action,      draft->first,
                       draft->row_reward,  draft->unavailable, draft->next,
                       draft->probability, draft->reward,      draft->terminal,
                       draft->worth,       draft->stage,       draft->stage_rewards.amount};
    for (size_t i = 0; i < sizeof columns / sizeof *columns; i++)
        mem_free(columns[i]);
    while (draft->n_further)
        draft_drop_further(draft, draft->n_further - 1);
    mem_free(draft->further);
    labels_free(draft->state_labels);
    labels_free(draft->action_labels);
    *draft = (model_draft){0};
}
