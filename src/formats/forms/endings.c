/* The ways in which rows say that a state is terminal. */
#include "base/memory.h"
#include "formats/forms/labelled.h"

#include <math.h>

static uint32_t code_of(const coder *codes, const char *name) {
    uint32_t index = codes->others
                         ? labels_find(codes->others, UINT32_MAX, label_of_name(name, strlen(name)))
                         : LABEL_MISSING;
    return index == LABEL_MISSING ? index : index | OTHER_CODE;
}

bool endings_find(assembly *work, ending_kind **endings) {
    model_draft *draft = work->draft;
    coder *actions = &work->request->rows.actions;
    uint32_t none = code_of(actions, LISTING_NO_ACTION),
             alone = code_of(actions, LISTING_STATE_ALONE);
    if (none == LABEL_MISSING && alone == LABEL_MISSING)
        return true;
    uint32_t first = 0, stand_in;
    while (first < draft->n_rows && (draft->action[first] == none || draft->action[first] == alone))
        first++;
    bool is_chain = first == draft->n_rows;
    if (is_chain && !coder_add(actions, label_of_integer(0), &stand_in, work->error))
        return false;
    stand_in = is_chain ? stand_in : draft->action[first];
    if (!(*endings = mem_new_zero(ending_kind, draft->n_rows)))
        return fail_memory(work->error);
    for (uint32_t row = 0; row < draft->n_rows; row++) {
        if (draft->action[row] != none && draft->action[row] != alone)
            continue;
        (*endings)[row] = draft->action[row] == alone ? ENDING_IMPLIED
                          : is_chain                  ? ENDING_NONE
                                                      : ENDING_STATED;
        draft->action[row] = stand_in;
    }
    return true;
}

enum {
    ACTS = 1,
    IS_ENTERED = 2
};

/* An action that was forgotten, or a line of totals, must not pass for a terminal state. */
static const char *find_fault(const model_draft *draft, uint32_t row, ending_kind kind,
                              unsigned char facts) {
    uint32_t state = draft->state[row], first = draft->first[row];
    if (facts & ACTS)
        return "other rows lead on from it";
    const double *stages = draft_further(draft, FURTHER_STAGE);
    for (uint32_t i = first; stages && i < draft->first[row + 1]; i++)
        if (!isnan(stages[i]))
            return "that holds at every stage; leave the stage blank, or give \"final_values\"";
    if (kind == ENDING_IMPLIED && !(facts & IS_ENTERED))
        return "nothing leads to it";
    for (uint32_t i = first; i < draft->first[row + 1]; i++) {
        bool pays = draft->reward[i] > 0 || draft->reward[i] < 0;
        if (!(draft->next[i] & OUTCOME_DONE) && (draft->next[i] != state || pays))
            return "this row is not marked as done";
        if ((i > first && pays) || (pays && draft->terminal && draft->terminal[state]))
            return "it has several rewards";
    }
    return NULL;
}

/* What its row has under a measure is the state's worth in that. */
static bool set_measures_worths(model_draft *draft, uint32_t row, mdpd_error *error) {
    for (further_column *each = draft->further; each != draft_further_end(draft); each++) {
        double worth = each->values[draft->first[row]];
        if (each->role != FURTHER_MEASURE || !(worth > 0 || worth < 0))
            continue;
        if (!each->worth && !(each->worth = mem_new_zero(double, draft->n_states)))
            return fail_memory(error);
        each->worth[draft->state[row]] = worth;
    }
    return true;
}

static bool end_at(assembly *work, uint32_t row, ending_kind kind, unsigned char facts) {
    model_draft *draft = work->draft;
    uint32_t state = draft->state[row], first = draft->first[row];
    const char *fault = find_fault(draft, row, kind, facts);
    double worth = draft->reward[first];
    bool ok = !fault ? (draft->terminal && draft->terminal[state]) ||
                           draft_set_terminal(draft, state, isnan(worth) ? 0 : worth, work->error)
                     : fail(work->error, MDPD_INVALID,
                            "the action is blank, which marks state %s as terminal, but %s",
                            labels_text(draft->state_labels, state).text, fault);
    if (!ok && work->error->code == MDPD_INVALID)
        rows_locate(work, &(draft_place){.field = DRAFT_PAIR, .outcome = first});
    return ok && set_measures_worths(draft, row, work->error);
}

bool endings_apply(assembly *work, const ending_kind *endings) {
    const model_draft *draft = work->draft;
    if (!endings)
        return true;
    unsigned char *facts = mem_new_zero(unsigned char, draft->n_states);
    bool ok = facts || fail_memory(work->error);
    for (uint32_t row = 0; ok && row < draft->n_rows; row++) {
        for (uint32_t i = draft->first[row]; !endings[row] && i < draft->first[row + 1]; i++) {
            facts[draft->state[row]] |= ACTS;
            facts[draft->next[i] & ~OUTCOME_DONE] |= IS_ENTERED;
        }
    }
    for (uint32_t row = 0; ok && row < draft->n_rows; row++)
        ok = !endings[row] || end_at(work, row, endings[row], facts[draft->state[row]]);
    mem_free(facts);
    return ok;
}

static bool is_exit(const model_draft *draft, uint32_t row) {
    uint32_t first = draft->first[row];
    return draft->first[row + 1] == first + 1 && draft->probability[first] == 0 &&
           draft->next[first] == draft->state[row];
}

/* Grid worlds in the manner of Russell and Norvig give a terminal state one row, which stays with
 * probability 0: it pays its reward, and nothing follows. */
bool endings_mend_exits(assembly *work) {
    model_draft *draft = work->draft;
    uint32_t first = 0;
    while (first < draft->n_rows && !is_exit(draft, first))
        first++;
    if (first == draft->n_rows || draft->holds_counts)
        return true;
    uint32_t *rows_of = mem_new_zero(uint32_t, draft->n_states);
    if (!rows_of)
        return fail_memory(work->error);
    for (uint32_t row = 0; row < draft->n_rows; row++)
        rows_of[draft->state[row]]++;
    for (uint32_t row = first; row < draft->n_rows; row++) {
        if (rows_of[draft->state[row]] == 1 && is_exit(draft, row)) {
            draft->probability[draft->first[row]] = 1;
            draft->next[draft->first[row]] |= OUTCOME_DONE;
        }
    }
    mem_free(rows_of);
    return true;
}
