#include "base/error.h"
#include "model/build.h"

#include <math.h>
#include <stdio.h>

/* An infinite penalty on an outcome that cannot happen costs nothing, unless nothing can happen. */
static bool is_forbidden(const model_draft *draft, uint32_t row, double penalty) {
    if (!draft->reward)
        return draft->row_reward && draft->row_reward[row] == penalty;
    bool penalized = false, possible = false;
    for (uint32_t i = draft->first[row]; i < draft->first[row + 1]; i++) {
        if (draft->reward[i] == penalty && draft->probability[i] != 0)
            return true;
        penalized |= draft->reward[i] == penalty;
        possible |= draft->probability[i] != 0;
    }
    return (penalized || draft->holds_counts) && !possible;
}

bool build_mark_unavailable(build *work) {
    model_draft *draft = work->draft;
    double penalty = draft->minimize ? INFINITY : -INFINITY;
    for (uint32_t row = 0; row < draft->n_rows; row++) {
        bool ended = draft->terminal && draft->terminal[draft->state[row]];
        if ((ended || is_forbidden(draft, row, penalty)) &&
            !draft_set_unavailable(draft, row, work->error))
            return false;
    }
    return true;
}

static void report_dead_end(build *work, uint32_t row, uint32_t outcome, const bool *goes_on) {
    const model_draft *draft = work->draft;
    label dead_end = labels_at(draft->state_labels, draft->next[outcome]);
    uint32_t meant = labels_nearest(draft->state_labels, dead_end, goes_on);
    char hint[sizeof(label_text) + 32] = "";
    if (meant != LABEL_MISSING)
        snprintf(hint, sizeof hint, " (did you mean %s?)", draft_state_text(draft, meant).text);
    build_fault(work, DRAFT_NEXT, row, outcome,
                "it leads to state %s%s, which has no available action; give that state an action, "
                "or list it in \"terminal\"",
                draft_state_text(draft, draft->next[outcome]).text, hint);
}

static bool check_every_outcome_goes_on(build *work, const bool *goes_on) {
    const model_draft *draft = work->draft;
    for (uint32_t row = 0; row < draft->n_rows; row++) {
        for (uint32_t i = draft->first[row]; i < draft->first[row + 1]; i++) {
            uint32_t next = draft->next[i];
            if (next < draft->n_states && !goes_on[next] && draft->probability[i] > 0 &&
                row_counts(draft, row)) {
                report_dead_end(work, row, i, goes_on);
                return false;
            }
        }
    }
    return true;
}

/* Marks the states that are terminal or have an action, and counts them. */
static uint32_t mark_states_that_go_on(const model_draft *draft, bool *goes_on) {
    for (uint32_t row = 0; row < draft->n_rows; row++)
        if (row_counts(draft, row))
            goes_on[draft->state[row]] = true;
    uint32_t count = 0;
    for (uint32_t state = 0; state < draft->n_states; state++) {
        goes_on[state] |= draft->terminal && draft->terminal[state];
        count += goes_on[state];
    }
    return count;
}

bool build_check_dead_ends(build *work) {
    const model_draft *draft = work->draft;
    bool *goes_on = mem_new_zero(bool, draft->n_states);
    if (!goes_on)
        return fail_memory(work->error);
    uint32_t count = mark_states_that_go_on(draft, goes_on);
    /* By stage, the last step may lead anywhere, so check_schedule sees to it. */
    bool ok = count == draft->n_states || work->model->schedule ||
              check_every_outcome_goes_on(work, goes_on);
    mem_free(goes_on);
    if (count == 0)
        return fail(work->error, MDPD_INVALID,
                    "state %s has no available action, and nor has any other",
                    draft_state_text(draft, 0).text);
    return ok;
}
