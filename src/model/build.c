#include "model/build.h"

#include "base/error.h"
#include "base/limits.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Turns a place in the sorted rows into the place where the reader put it. */
static void undo_sorting(const build *work, draft_place *place) {
    const model_draft *draft = work->draft;
    if (draft->unique_rows) {
        place->row = work->order[place->row];
    } else {
        place->position = place->outcome;
        for (uint32_t i = 0; i < work->given_rows; i++) {
            place->row = work->order[i];
            uint32_t length = work->given_first[place->row + 1] - work->given_first[place->row];
            if (place->position < length)
                break;
            place->position -= length;
        }
    }
    place->outcome = work->given_first[place->row] + place->position;
}

void build_fault(build *work, draft_field field, uint32_t row, uint32_t outcome, const char *format,
                 ...) {
    const model_draft *draft = work->draft;
    *work->place = (draft_place){
        .field = field,
        .state = draft->state[row],
        .action = draft->action[row],
        .next = outcome < draft->n_outcomes ? draft->next[outcome] & ~OUTCOME_DONE : 0,
        .stage = row_stage(draft, row),
        .row = row,
        .outcome = outcome,
        .position = outcome - draft->first[row],
    };
    if (work->order)
        undo_sorting(work, work->place);

    char fault[sizeof work->error->detail];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault, sizeof fault, format, arguments);
    va_end(arguments);
    char stage[32] = "";
    if (work->place->stage != ANY_STAGE)
        snprintf(stage, sizeof stage, "stage %u, ", work->place->stage);
    error_set(work->error, MDPD_INVALID, "", "%sstate %s, action %s: %s", stage,
              draft_state_text(draft, draft->state[row]).text,
              labels_text(draft->action_labels, draft->action[row]).text, fault);
}

static bool check_size(const model_draft *draft, mdpd_error *error) {
    if (draft->n_states > LIMIT_STATES || draft->n_actions > LIMIT_ACTIONS)
        return fail(error, MDPD_TOO_LARGE, "a model may have at most %u states and %u actions",
                    LIMIT_STATES, LIMIT_ACTIONS);
    if (draft->n_states == 0 || (draft->n_rows == 0 && !draft->terminal))
        return fail(error, MDPD_INVALID, "the model is empty: give at least one transition");
    return true;
}

static bool index_states(build *work) {
    const model_draft *draft = work->draft;
    uint32_t *first_pair = work->model->first_pair = mem_new(uint32_t, draft->n_states + 1);
    if (!first_pair)
        return fail_memory(work->error);
    uint32_t row = 0;
    for (uint32_t state = 0; state < draft->n_states; state++) {
        first_pair[state] = row;
        while (row < draft->n_rows && draft->state[row] == state)
            row++;
        work->model->ends |= first_pair[state] == row;
    }
    first_pair[draft->n_states] = row;
    return true;
}

static bool fit_columns(model_draft *draft, mdpd_error *error) {
    size_t padded = (size_t)draft->n_outcomes + MODEL_ENTRY_PADDING;
    if (!resize_column(draft->next, padded) || !resize_column(draft->probability, padded) ||
        !resize_column(draft->action, draft->n_rows) ||
        !resize_column(draft->first, draft->n_rows + 1))
        return fail_memory(error);
    memset(draft->next + draft->n_outcomes, 0, MODEL_ENTRY_PADDING * sizeof(uint32_t));
    memset(draft->probability + draft->n_outcomes, 0, MODEL_ENTRY_PADDING * sizeof(double));
    draft->first[draft->n_rows] = draft->n_outcomes;
    return true;
}

static void take_columns(mdpd_model *model, model_draft *draft) {
    model->n_states = draft->n_states;
    model->n_actions = draft->n_actions;
    model->n_pairs = draft->n_rows;
    model->n_entries = draft->n_outcomes;
    model->worth = take(draft->worth);
    model->action = take(draft->action);
    model->reward = take(draft->row_reward);
    model->first_entry = take(draft->first);
    model->next = take(draft->next);
    model->probability = take(draft->probability);
    model->state_labels = take(draft->state_labels);
    model->action_labels = take(draft->action_labels);
}

mdpd_model *draft_build(model_draft *draft, draft_place *place, mdpd_error *error) {
    *place = (draft_place){.field = DRAFT_NOWHERE};
    build work = {draft, mem_new_zero(mdpd_model, 1), .place = place, .error = error};
    bool built = (work.model || fail_memory(error)) && check_size(draft, error) &&
                 build_take_rates(&work) && build_take_stages(&work) && build_sort_rows(&work) &&
                 build_read_intervals(&work) && build_mark_unavailable(&work) &&
                 build_keep_uncertainty(&work) && build_keep_clock(&work) &&
                 build_keep_schedule(&work) && build_check_dead_ends(&work) &&
                 build_keep_outcomes(&work) && build_keep_further(&work) &&
                 build_normalize_rows(&work) && index_states(&work) && fit_columns(draft, error);
    mem_free(work.order);
    mem_free(work.given_first);
    if (!built) {
        mdpd_model_free(work.model);
        return NULL;
    }
    take_columns(work.model, draft);
    return work.model;
}
