#include "formats/forms/timed_arrays.h"

#include "formats/values.h"
#include "model/column.h"

static const struct {
    table_id id;
    further_role role;
} columns[] = {{TABLE_STAGES, FURTHER_STAGE},
               {TABLE_DURATIONS, FURTHER_DURATION},
               {TABLE_REWARD_RATES, FURTHER_REWARD_RATE},
               {TABLE_COST_RATES, FURTHER_COST_RATE}};

enum {
    N_COLUMNS = sizeof columns / sizeof *columns
};

bool timed_arrays_check_form(const document *request, const model_form *form) {
    const table *tables = request->tables, *stages = &tables[TABLE_STAGES];
    bool holds_arrays =
        form == &dense_form || form == &toolbox_form || form == &chain_form || form == &pairs_form;
    if (holds_arrays)
        return !stages->key || form == &pairs_form ||
               fail_at(request->job.error, "/stage_indices",
                       "\"stage_indices\" gives the stage of each of s_indices; the %s form takes "
                       "\"P_by_stage\", \"transition_probabilities_by_stage\" or "
                       "\"rewards_by_stage\"",
                       form->name);
    const table *given = tables[TABLE_REWARDS].by_stage ? &tables[TABLE_REWARDS] : NULL;
    further_role role = FURTHER_STAGE;
    for (size_t i = 0; i < N_COLUMNS; i++) {
        role = tables[columns[i].id].key ? columns[i].role : role;
        given = tables[columns[i].id].key ? &tables[columns[i].id] : given;
    }
    return !given || fail_in(request->job.error, PATH(given->key),
                             "\"%s\" goes with a model of arrays, but this is the %s form; rows "
                             "and formulas have \"%s\" for it",
                             given->key, form->name, further_names[role]);
}

bool array_is_by_next(const model_form *form, const table *numbers) {
    return numbers->rank == 3 || (form == &chain_form && numbers->shape[1] > 1);
}

bool array_by_row(const assembly *work, const model_form *form, const table *numbers, double *out) {
    const model_draft *draft = work->draft;
    if (form == &pairs_form && (numbers->rank != 1 || numbers->shape[0] != draft->n_rows))
        return fail_in(work->error, PATH(numbers->key),
                       "\"%s\" has the shape %s; give one number for each of the %u pairs",
                       numbers->key, table_shape_text(numbers).text, draft->n_rows);
    if (form != &pairs_form && (numbers->rank > 2 || numbers->shape[0] != draft->n_states ||
                                numbers->shape[1] > draft->n_actions))
        return fail_in(work->error, PATH(numbers->key),
                       "\"%s\" has the shape %s; give it as %u x %u by state and action, or as %u "
                       "by state",
                       numbers->key, table_shape_text(numbers).text, draft->n_states,
                       draft->n_actions, draft->n_states);
    for (uint32_t row = 0; row < draft->n_rows; row++)
        out[row] = numbers->rank == 2
                       ? table_at(numbers, draft->state[row], draft->action[row])
                       : numbers_in(&numbers->value)[form == &pairs_form ? row : draft->state[row]];
    return true;
}

static bool array_by_outcome(const assembly *work, table *numbers, double *out) {
    const model_draft *draft = work->draft;
    bool swaps = numbers->rank == 3 && work->layout == STATE_NEXT_ACTION;
    bool action_first = numbers->rank == 3 && work->layout == ACTION_STATE_NEXT;
    if (numbers->shape[action_first] != draft->n_states ||
        numbers->shape[numbers->rank - 1 - swaps] != draft->n_states)
        return fail_in(work->error, PATH(numbers->key),
                       "\"%s\" has the shape %s; give it that of the probabilities, or one number "
                       "for each state and action",
                       numbers->key, table_shape_text(numbers).text);
    if (swaps && !(table_check_rows(numbers, numbers->shape[2], true, work->error) &&
                   table_swap_inner_axes(numbers, work->error)))
        return false;
    for (uint32_t row = 0; row < draft->n_rows; row++) {
        uint32_t state = draft->state[row], action = draft->action[row];
        uint32_t from = numbers->rank == 2 ? state
                        : action_first     ? table_row(numbers, action, state)
                                           : table_row(numbers, state, action);
        for (uint32_t i = draft->first[row]; i < draft->first[row + 1]; i++)
            out[i] = table_at(numbers, from, draft->next[i]);
    }
    return true;
}

/* Only a duration may depend on where the step leads. */
static bool add_column(const assembly *work, const model_form *form, table *numbers,
                       further_role role) {
    model_draft *draft = work->draft;
    bool by_entry = form == &pairs_form && numbers->rank == 1 &&
                    numbers->shape[0] != draft->n_rows && numbers->shape[0] == draft->n_outcomes &&
                    !work->request->tables[TABLE_PROBABILITIES].key;
    bool by_outcome = role == FURTHER_DURATION &&
                      (by_entry || (form != &pairs_form && array_is_by_next(form, numbers)));
    further_column *column = draft_add_further(
        draft, role, label_of_name(numbers->key, strlen(numbers->key)), work->error);
    if (!column ||
        !further_set_length(column, by_outcome ? draft->n_outcomes : draft->n_rows, work->error))
        return false;
    column->is_by_row = !by_outcome;
    if (by_outcome && by_entry)
        return memcpy(column->values, numbers->value.data, numbers->value.length);
    return by_outcome ? array_by_outcome(work, numbers, column->values)
                      : array_by_row(work, form, numbers, column->values);
}

bool assemble_without_rewards(assembly *work, const model_form *form) {
    bool awaited = work->awaits_rewards;
    work->awaits_rewards = true;
    bool ok = form->assemble(work);
    work->awaits_rewards = awaited;
    return ok;
}

/* They are read as the probabilities would be, so one deep they are a sparse matrix's entries. */
static void take_rates(const assembly *work) {
    table *tables = work->request->tables, *matrix = &tables[TABLE_PROBABILITIES];
    work->draft->holds_rates = matrix->key && strcmp(matrix->key, "rates") == 0;
    if (work->draft->holds_rates && matrix->rank == 1 && !tables[TABLE_DATA].key) {
        tables[TABLE_DATA] = *matrix;
        *matrix = (table){0};
    }
}

bool timed_arrays_assemble(assembly *work, const model_form *form) {
    table *tables = work->request->tables;
    take_rates(work);
    bool pays_by_time_alone =
        !work->rewards->key && (tables[TABLE_REWARD_RATES].key || tables[TABLE_COST_RATES].key);
    work->has_no_reward = pays_by_time_alone;
    work->awaits_rewards &= !pays_by_time_alone;
    bool ok =
        pays_by_time_alone && !tables[TABLE_P].by_stage && !tables[TABLE_PROBABILITIES].by_stage
            ? assemble_without_rewards(work, form)
            : staged_arrays_assemble(work, form);
    for (size_t i = 0; ok && i < N_COLUMNS; i++)
        ok = !tables[columns[i].id].key ||
             add_column(work, form, &tables[columns[i].id], columns[i].role);
    return ok;
}
