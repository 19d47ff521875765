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
    if (form_holds_arrays(form))
        return !stages->key || form == &pairs_form ||
               fail_at(request->job.error, "/stage_indices",
                       "\"stage_indices\" gives the stage of each of s_indices; the %s form takes "
                       "\"P_by_stage\", \"transition_probabilities_by_stage\" or "
                       "\"rewards_by_stage\"",
                       form->name);
    const table *given = NULL;
    for (table_id id = 0; id < TABLE_COUNT; id++)
        given = tables[id].by_stage ? &tables[id] : given;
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

static bool add_column(const assembly *work, const model_form *form, table *numbers,
                       further_role role) {
    further_column *column = draft_add_further(
        work->draft, role, label_of_name(numbers->key, strlen(numbers->key)), work->error);
    return column && beside_fill_column(work, form, numbers,
                                        (array_name){numbers->key, PATH(numbers->key)}, column);
}

bool assemble_without_rewards(assembly *work, const model_form *form) {
    bool awaited = work->awaits_rewards;
    work->awaits_rewards = true;
    bool ok = form->assemble(work);
    work->awaits_rewards = awaited;
    return ok;
}

bool timed_arrays_assemble(assembly *work, const model_form *form) {
    table *tables = work->request->tables;
    const char *matrix = tables[TABLE_PROBABILITIES].key;
    work->draft->holds_rates = matrix && strcmp(matrix, "rates") == 0;
    bool pays_by_time_alone = !work->rewards->key && arrays_pay_by_time(work->request);
    work->has_no_reward |= pays_by_time_alone;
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
