/* The library's way to a model that is already in arrays: they are copied into a draft whole. */
#include "base/error.h"
#include "base/limits.h"
#include "base/memory.h"
#include "model/draft.h"

#include <string.h>
#include <sys/param.h>

/* The draft trusts its reader for these. */
static bool check_pairs(const mdpd_pairs *pairs, mdpd_error *error) {
    if (pairs->n_states > LIMIT_STATES || pairs->n_pairs > LIMIT_TRANSITIONS ||
        pairs->first[pairs->n_pairs] > LIMIT_TRANSITIONS)
        return fail(error, MDPD_TOO_LARGE, "a model may have at most %u states and %u transitions",
                    LIMIT_STATES, LIMIT_TRANSITIONS);
    if (pairs->first[0] != 0)
        return fail(error, MDPD_INVALID, "first[0] is %u, but indices count from 0",
                    pairs->first[0]);
    for (uint32_t i = 0; i < pairs->n_pairs; i++) {
        if (pairs->first[i] > pairs->first[i + 1])
            return fail(error, MDPD_INVALID, "first[%u] is %u, which is below the %u before it",
                        i + 1, pairs->first[i + 1], pairs->first[i]);
        if (pairs->state[i] >= pairs->n_states)
            return fail(error, MDPD_INVALID, "state[%u] is %u, but there are %u states", i,
                        pairs->state[i], pairs->n_states);
        if (pairs->action[i] >= LIMIT_ACTIONS)
            return fail(error, MDPD_TOO_LARGE, "a model may have at most %u actions",
                        LIMIT_ACTIONS);
    }
    for (uint32_t i = 0; i < pairs->first[pairs->n_pairs]; i++)
        if (pairs->next[i] >= pairs->n_states)
            return fail(error, MDPD_INVALID, "next[%u] is %u, but there are %u states", i,
                        pairs->next[i], pairs->n_states);
    return true;
}

/* With room for the padding that the model will want, so that it need not move. */
static void *copy_of(const void *items, size_t count, size_t size) {
    void *copy = mem_alloc(count + MODEL_ENTRY_PADDING, size);
    return copy && count ? memcpy(copy, items, count * size) : copy;
}

#define COPY(column, items, count) ((column) = copy_of(items, count, sizeof *(items)))

static bool fill_draft(model_draft *draft, const mdpd_pairs *pairs, mdpd_error *error) {
    uint32_t rows = pairs->n_pairs, outcomes = pairs->first[rows];
    *draft = (model_draft){
        .n_states = pairs->n_states, .n_rows = rows, .n_outcomes = outcomes, .unique_rows = true};
    for (uint32_t i = 0; i < rows; i++)
        draft->n_actions = MAX(draft->n_actions, pairs->action[i] + 1);
    if (!COPY(draft->state, pairs->state, rows) || !COPY(draft->action, pairs->action, rows) ||
        !COPY(draft->row_reward, pairs->reward, rows) ||
        !COPY(draft->first, pairs->first, rows + 1) || !COPY(draft->next, pairs->next, outcomes) ||
        !COPY(draft->probability, pairs->probability, outcomes))
        return fail_memory(error);
    for (uint32_t state = 0; pairs->terminal && state < pairs->n_states; state++)
        if (pairs->terminal[state] &&
            !draft_set_terminal(draft, state, pairs->worth ? pairs->worth[state] : 0, error))
            return false;
    return true;
}

mdpd_model *mdpd_model_from_pairs(const mdpd_pairs *pairs, mdpd_error *error) {
    model_draft draft = {0};
    draft_place place;
    mdpd_model *model = check_pairs(pairs, error) && fill_draft(&draft, pairs, error)
                            ? draft_build(&draft, &place, error)
                            : NULL;
    draft_free(&draft);
    return model;
}
