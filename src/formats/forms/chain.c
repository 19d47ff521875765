/* A Markov chain: a square matrix, with rewards by state or by move. It has the one action 0. */
#include "base/memory.h"
#include "formats/forms/form.h"

static table *matrix_of(const document *request) {
    const table *tables = request->tables;
    return (table *)&tables[tables[TABLE_P].key ? TABLE_P : TABLE_PROBABILITIES];
}

static bool has_chain(const document *request) {
    return matrix_of(request)->rank == 2 &&
           !(request->tables[TABLE_P].key && request->tables[TABLE_PROBABILITIES].key);
}

static bool check_shapes(const assembly *work) {
    const table *matrix = matrix_of(work->request), *rewards = work->rewards;
    uint32_t n_states = matrix->shape[0];
    if (matrix->shape[1] != n_states)
        return fail_in(
            work->error, PATH(matrix->key),
            "\"%s\" has the shape %s; give a probability for each state, action and next "
            "state, or a square matrix for a Markov chain",
            matrix->key, table_shape_text(matrix).text);
    if (!assembly_need(work, TABLE_REWARDS, "rewards", 1, 2, "one for each state of the chain"))
        return false;
    if (rewards->shape[0] != n_states || (rewards->shape[1] > 1 && rewards->shape[1] != n_states))
        return fail_in(
            work->error, PATH(rewards->key),
            "\"%s\" has the shape %s, but \"%s\" is a Markov chain of %u states; give one "
            "for each state, or for each state and next state",
            rewards->key, table_shape_text(rewards).text, matrix->key, n_states);
    return table_check_rows(matrix, n_states, false, work->error);
}

static bool assemble_chain(assembly *work) {
    model_draft *draft = work->draft;
    table *matrix = matrix_of(work->request);
    const table *rewards = work->rewards;
    if (!assembly_stand_in_rewards(work, matrix->shape[0]) || !check_shapes(work) ||
        !assembly_set_size(work, matrix->shape[0], 1) || !assembly_take_rows(work, matrix))
        return false;
    if (!(draft->state = mem_new(uint32_t, draft->n_rows)) ||
        !(draft->action = mem_new_zero(uint32_t, draft->n_rows)) ||
        !(draft->reward = mem_new(double, draft->n_outcomes)))
        return fail_memory(work->error);
    for (uint32_t state = 0; state < draft->n_rows; state++) {
        draft->state[state] = state;
        for (uint32_t i = draft->first[state]; i < draft->first[state + 1]; i++)
            draft->reward[i] =
                rewards->rank == 1
                    ? numbers_in(&rewards->value)[state]
                    : table_at(rewards, state, rewards->shape[1] > 1 ? draft->next[i] : 0);
    }
    return true;
}

static void locate_in_chain(const assembly *work, const draft_place *place) {
    const table *numbers = place->field == DRAFT_REWARD ? work->rewards : matrix_of(work->request);
    const path *row = PATH_INDEX(PATH(numbers->key), place->state);
    bool is_entry = place->field > DRAFT_DISTRIBUTION && numbers->shape[1] > 1;
    error_point_to(work->error, is_entry ? PATH_INDEX(row, place->next) : row);
}

const model_form chain_form = {
    .name = "chain",
    .keys = (const char *const[]){"P", "transition_probabilities", "lower", "rewards", NULL},
    .assemble = assemble_chain,
    .locate = locate_in_chain,
    .is_given = has_chain};
