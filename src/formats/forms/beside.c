#include "formats/forms/beside.h"

#include "formats/values.h"

static bool has_shape(const table *numbers, int rank, const uint32_t shape[3]) {
    return numbers->rank == rank && memcmp(numbers->shape, shape, rank * sizeof *shape) == 0;
}

static bool check_shape(const assembly *work, const model_form *form, const table *numbers,
                        array_name name) {
    uint32_t n = work->draft->n_states, actions = work->draft->n_actions;
    if (form == &pairs_form)
        return has_shape(numbers, 1, (uint32_t[3]){work->draft->n_rows}) ||
               fail_in(work->error, name.place,
                       "\"%s\" has the shape %s; give one number for each of the %u pairs",
                       name.key, table_shape_text(numbers).text, work->draft->n_rows);
    table whole = {.rank = 3, .shape = {n, n, n}};
    whole.shape[work->layout == ACTION_STATE_NEXT   ? 0
                : work->layout == STATE_ACTION_NEXT ? 1
                                                    : 2] = actions;
    if (form == &chain_form)
        whole = (table){.rank = 2, .shape = {n, n}};
    if (has_shape(numbers, whole.rank, whole.shape))
        return table_check_rows(numbers, whole.shape[whole.rank - 1],
                                work->layout == STATE_NEXT_ACTION, work->error);
    return has_shape(numbers, 1, (uint32_t[3]){n}) ||
           has_shape(numbers, 2, (uint32_t[3]){n, actions}) ||
           fail_in(work->error, name.place,
                   "\"%s\" has the shape %s; give it as %s like the probabilities, as %u x %u by "
                   "state and action, or as %u by state",
                   name.key, table_shape_text(numbers).text, table_shape_text(&whole).text, n,
                   actions, n);
}

bool beside_by_row(const assembly *work, const model_form *form, const table *numbers,
                   array_name name, double *values) {
    const model_draft *draft = work->draft;
    if (!check_shape(work, form, numbers, name))
        return false;
    if (array_is_by_next(form, numbers))
        return fail_in(work->error, name.place,
                       "\"%s\" is by next state here, but not at first; give it one shape",
                       name.key);
    for (uint32_t row = 0; row < draft->n_rows; row++)
        values[row] =
            numbers->rank == 1
                ? numbers_in(&numbers->value)[form == &pairs_form ? row : draft->state[row]]
                : table_at(numbers, draft->state[row], draft->action[row]);
    return true;
}

static void fill_by_outcome(const assembly *work, const table *numbers, double *values) {
    const model_draft *draft = work->draft;
    for (uint32_t row = 0; row < draft->n_rows; row++) {
        uint32_t state = draft->state[row], action = draft->action[row];
        uint32_t source = numbers->rank == 2                  ? state
                          : work->layout == ACTION_STATE_NEXT ? table_row(numbers, action, state)
                                                              : table_row(numbers, state, action);
        for (uint32_t i = draft->first[row]; i < draft->first[row + 1]; i++)
            values[i] = table_at(numbers, source, draft->next[i]);
    }
}

/* In the pairs form. Where there are as many entries as pairs, the numbers are the pairs'. */
static bool is_by_entry(const assembly *work, const table *numbers) {
    return work->request->tables[TABLE_INDPTR].key &&
           work->draft->n_outcomes != work->draft->n_rows &&
           has_shape(numbers, 1, (uint32_t[3]){work->draft->n_outcomes});
}

bool beside_fill_column(const assembly *work, const model_form *form, table *numbers,
                        array_name name, further_column *column) {
    const model_draft *draft = work->draft;
    if (is_by_entry(work, numbers)) {
        column->values = take_column(&numbers->value);
        column->length = column->capacity = draft->n_outcomes;
        return true;
    }
    column->is_by_row = !array_is_by_next(form, numbers);
    if (!further_set_length(column, column->is_by_row ? draft->n_rows : draft->n_outcomes,
                            work->error))
        return false;
    if (column->is_by_row)
        return beside_by_row(work, form, numbers, name, column->values);
    if (!check_shape(work, form, numbers, name) ||
        (numbers->rank == 3 && work->layout == STATE_NEXT_ACTION &&
         !table_swap_inner_axes(numbers, work->error)))
        return false;
    fill_by_outcome(work, numbers, column->values);
    return true;
}
