#include "formats/forms/amounts.h"

#include "base/memory.h"
#include "formats/values.h"

static const char *name_of(const named_table *amounts) {
    return strchr(amounts->key, '.') + 1;
}

#define PLACE_OF(amounts) PATH_KEY(PATH("amounts"), span_of(name_of(amounts)))

bool amounts_suit_form(const document *request, const model_form *form) {
    if (request->tables[TABLE_AMOUNTS].key)
        return fail_at(request->job.error, "/amounts",
                       "\"amounts\" needs a name for each array, as in {\"cost\": [...]}, or "
                       "amounts.cost in an npz file");
    return !request->amounts || form == &dense_form || form == &toolbox_form ||
           form == &pairs_form || form == &chain_form ||
           fail_at(
               request->job.error, "/amounts",
               "\"amounts\" go with arrays, not with the %s form; a measure is otherwise a further "
               "column of rows, a line such as \"measure waste = ...\", or a reward structure",
               form->name);
}

bool amounts_prepare(assembly *work) {
    const named_table *first = work->request->amounts;
    if (!first || work->rewards->key)
        return true;
    work->awaits_rewards = work->has_no_reward = true;
    if (!(work->without_weights = mem_new(mdpd_error, 1)))
        return fail_memory(work->error);
    error_set(work->without_weights, MDPD_INVALID, "/weights",
              "the model has amounts but no reward; give \"rewards\", or \"weights\", as in "
              "weights.%.60s=1",
              name_of(first));
    return true;
}

static bool has_shape(const table *numbers, int rank, const uint32_t shape[3]) {
    return numbers->rank == rank && memcmp(numbers->shape, shape, rank * sizeof *shape) == 0;
}

static bool check_shape(const assembly *work, const model_form *form, const named_table *amounts) {
    const table *numbers = &amounts->numbers;
    uint32_t n = work->draft->n_states, actions = work->draft->n_actions;
    if (form == &pairs_form)
        return has_shape(numbers, 1, (uint32_t[3]){work->draft->n_rows}) ||
               fail_in(work->error, PLACE_OF(amounts),
                       "\"%s\" has the shape %s; give one number for each of the %u pairs",
                       amounts->key, table_shape_text(numbers).text, work->draft->n_rows);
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
           fail_in(work->error, PLACE_OF(amounts),
                   "\"%s\" has the shape %s; give it as %s like the probabilities, as %u x %u by "
                   "state and action, or as %u by state",
                   amounts->key, table_shape_text(numbers).text, table_shape_text(&whole).text, n,
                   actions, n);
}

static bool check_name(const assembly *work, const named_table *amounts) {
    const char *own = work->draft->holds_costs ? "cost" : "reward";
    return work->has_no_reward || !span_is_any_case(span_of(name_of(amounts)), own) ||
           fail_in(work->error, PLACE_OF(amounts),
                   "\"%s\" is the measure that \"%s\" gives; call this one something else", own,
                   work->rewards->key);
}

static bool check_none_is_lost(const assembly *work, const named_table *amounts) {
    const model_draft *draft = work->draft;
    const double *by_state = numbers_in(&amounts->numbers.value);
    for (uint32_t state = 0; draft->terminal && state < draft->n_states; state++)
        if (draft->terminal[state] && (by_state[state] > 0 || by_state[state] < 0))
            return fail_in(work->error, PLACE_OF(amounts),
                           "\"%s\" has %g for the terminal state %s, which would never pay it, "
                           "since a state pays on being left; pay it on the steps that lead there",
                           amounts->key, by_state[state],
                           labels_text(draft->state_labels, state).text);
    return true;
}

static void fill_by_row(const model_draft *draft, const table *numbers, bool is_by_pair,
                        double *values) {
    for (uint32_t row = 0; row < draft->n_rows; row++)
        values[row] = numbers->rank == 1
                          ? numbers_in(&numbers->value)[is_by_pair ? row : draft->state[row]]
                          : table_at(numbers, draft->state[row], draft->action[row]);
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

static bool take_one(assembly *work, const model_form *form, named_table *amounts) {
    model_draft *draft = work->draft;
    table *numbers = &amounts->numbers;
    bool is_by_pair = form == &pairs_form;
    bool is_by_row = numbers->rank < 3 && (form != &chain_form || numbers->shape[1] <= 1);
    if (!check_name(work, amounts) || !check_shape(work, form, amounts) ||
        (numbers->rank == 1 && !is_by_pair && !check_none_is_lost(work, amounts)) ||
        (numbers->rank == 3 && work->layout == STATE_NEXT_ACTION &&
         !table_swap_inner_axes(numbers, work->error)))
        return false;
    label name = label_of_name(name_of(amounts), strlen(name_of(amounts)));
    further_column *column = draft_add_further(draft, FURTHER_MEASURE, name, work->error);
    if (!column ||
        !further_set_length(column, is_by_row ? draft->n_rows : draft->n_outcomes, work->error))
        return false;
    column->is_by_row = is_by_row;
    if (is_by_row)
        fill_by_row(draft, numbers, is_by_pair, column->values);
    else
        fill_by_outcome(work, numbers, column->values);
    table_free(numbers);
    return true;
}

bool amounts_take(assembly *work, const model_form *form) {
    for (named_table *each = work->request->amounts; each; each = each->next)
        if (!take_one(work, form, each))
            return false;
    return true;
}
