/* Adding rows that were read apart, with codes of their own, to those before them. */
#include "base/memory.h"
#include "formats/document.h"

typedef struct recoding {
    uint32_t *states, *actions; /* as coder_join gives them */
    size_t first_state;
} recoding;

static bool recode_state(document *request, const recoding *map, uint32_t *code) {
    if (map->first_state)
        return coder_add(&request->rows.states, label_of_integer(map->first_state + *code), code,
                         request->job.error);
    *code = coder_translate(map->states, *code);
    return true;
}

static bool join_gym_states(document *request, const listing *more, const recoding *map) {
    for (size_t i = 0; i < more->gym_states.length / sizeof(uint32_t); i++) {
        uint32_t code = indices_in(&more->gym_states)[i];
        if (!recode_state(request, map, &code))
            return false;
        if (!buffer_append(&request->rows.gym_states, &code, sizeof code))
            return fail_memory(request->job.error);
    }
    return true;
}

/* A pair that a cut split goes on in the same row. */
static bool join_outcomes(document *request, const model_draft *more, const recoding *map) {
    model_draft *draft = &request->draft;
    mdpd_error *error = request->job.error;
    for (uint32_t row = 0; row < more->n_rows; row++) {
        uint32_t state = more->state[row],
                 action = coder_translate(map->actions, more->action[row]);
        if (!recode_state(request, map, &state))
            return false;
        bool goes_on = request->rows.kind != LISTING_GYM && draft_ends_with(draft, state, action);
        if (!goes_on && !draft_start_row(draft, state, action, error))
            return false;
        for (uint32_t i = more->first[row]; i < more->first[row + 1]; i++)
            if (!draft_add_outcome(draft, coder_translate(map->states, more->next[i]),
                                   more->probability[i], more->reward[i], error))
                return false;
    }
    return true;
}

static bool join_columns(listing *rows, const listing *more, mdpd_error *error) {
    rows->has_lists |= more->has_lists;
    rows->has_objects |= more->has_objects;
    rows->has_maps |= more->has_maps;
    rows->filled |= more->filled;
    rows->is_log |= more->is_log;
    return columns_join(&rows->columns, &more->columns, error);
}

bool document_join(document *request, const document *part, size_t first_state) {
    listing *rows = &request->rows;
    mdpd_error *error = request->job.error;
    recoding map = {.first_state = first_state};
    bool ok = (map.states = coder_join(&rows->states, &part->rows.states, error)) &&
              (map.actions = coder_join(&rows->actions, &part->rows.actions, error)) &&
              join_gym_states(request, &part->rows, &map) &&
              join_columns(rows, &part->rows, error) &&
              listing_join_further(rows, &request->draft, &part->rows, &part->draft, error) &&
              join_outcomes(request, &part->draft, &map);
    mem_free(map.states);
    mem_free(map.actions);
    return ok;
}
