/* Arrays with a first axis for the stage. Where the rows vary, the form assembles each stage by
 * itself, and they are joined. Where only the pairs' rewards do, the rows are kept once. */
#include "base/limits.h"
#include "formats/forms/timed_arrays.h"
#include "formats/values.h"
#include "model/column.h"

#include <stdio.h>
#include <sys/param.h>

static table *probabilities_of(const assembly *work) {
    table *tables = work->request->tables;
    return &tables[tables[TABLE_P].key ? TABLE_P : TABLE_PROBABILITIES];
}

/* Always false. A form's pointer starts with a key, after which an array by stage has the stage. */
static bool name_stage(const assembly *work, uint32_t stage) {
    mdpd_error *error = work->error, fault = *error;
    size_t key = 1 + strcspn(fault.pointer + (*fault.pointer != '\0'), "/");
    if (fault.code != MDPD_INVALID || !memmem(fault.pointer, key, "_by_stage", strlen("_by_stage")))
        return false;
    error_set(error, fault.code, "", "stage %u: %s", stage, fault.detail);
    snprintf(error->pointer, sizeof error->pointer, "%.*s/%u%.64s", (int)MIN(key, 64),
             fault.pointer, stage, fault.pointer + key);
    return false;
}

/* ---- Rewards alone. */

static bool lay_rewards_over_rows(assembly *work, const model_form *form, table *given) {
    model_draft *draft = work->draft;
    if (!assemble_without_rewards(work, form))
        return false;
    stage_rewards *made = &draft->stage_rewards;
    *made = (stage_rewards){mem_alloc(table_stages(given), draft->n_rows * sizeof(double)),
                            table_stages(given), draft->n_rows};
    if (!made->amount)
        return fail_memory(work->error);
    for (uint32_t stage = 0; stage < made->n_stages; stage++)
        if (!beside_by_row(work, form, table_of_stage(given, stage),
                           (array_name){given->key, PATH(given->key)},
                           made->amount + (size_t)stage * made->n_rows))
            return name_stage(work, stage);
    return true;
}

/* ---- Rows. */

typedef struct joined_rows {
    buffer stage, state, action, first, unavailable, next, probability, reward;
    bool pays_by_row, has_unavailable;
    size_t n_rows, n_outcomes;
} joined_rows;

static bool append_rows(joined_rows *all, const model_draft *part, uint32_t stage) {
    size_t rows = part->n_rows, outcomes = part->n_outcomes;
    bool ok = buffer_append(&all->state, part->state, rows * sizeof(uint32_t)) &&
              buffer_append(&all->action, part->action, rows * sizeof(uint32_t)) &&
              buffer_append(&all->next, part->next, outcomes * sizeof(uint32_t)) &&
              buffer_append(&all->probability, part->probability, outcomes * sizeof(double)) &&
              buffer_append(&all->reward, all->pays_by_row ? part->row_reward : part->reward,
                            (all->pays_by_row ? rows : outcomes) * sizeof(double));
    for (uint32_t row = 0; ok && row < rows; row++)
        ok = buffer_append(&all->stage, &stage, sizeof stage) &&
             buffer_append(&all->first, &(uint32_t){all->n_outcomes + part->first[row + 1]},
                           sizeof(uint32_t)) &&
             buffer_append(&all->unavailable, &(bool){part->unavailable && part->unavailable[row]},
                           sizeof(bool));
    all->has_unavailable |= part->unavailable != NULL;
    all->n_rows += rows;
    all->n_outcomes += outcomes;
    return ok;
}

static bool join_stage(assembly *work, joined_rows *all, const model_draft *part, uint32_t stage) {
    model_draft *whole = work->draft;
    if (stage == 0) {
        whole->n_states = part->n_states;
        all->pays_by_row = part->row_reward;
    }
    if (part->n_states != whole->n_states || all->pays_by_row != (part->row_reward != NULL)) {
        const char *key =
            (part->n_states != whole->n_states ? probabilities_of(work) : work->rewards)->key;
        return fail_in(work->error, PATH(key),
                       "\"%s\" has another shape than at stage 0; give each stage the same", key);
    }
    whole->n_actions = MAX(whole->n_actions, part->n_actions);
    if (MAX(all->n_rows + part->n_rows, all->n_outcomes + part->n_outcomes) > LIMIT_TRANSITIONS)
        return fail(work->error, MDPD_TOO_LARGE,
                    "the stages together have more than the limit of %u transitions",
                    LIMIT_TRANSITIONS);
    return append_rows(all, part, stage) || fail_memory(work->error);
}

/* The form takes or alters its tables, so one that every stage shares is copied. */
static bool put_stage(table *given, uint32_t stage, table *into) {
    table_free(into);
    if (!given->by_stage)
        return table_copy(given, into);
    *into = table_take_stage(given, stage);
    return true;
}

static bool add_stage(assembly *work, const model_form *form, joined_rows *all, uint32_t stage) {
    model_draft *whole = work->draft, part = {.state_labels = whole->state_labels,
                                              .action_labels = whole->action_labels,
                                              .minimize = whole->minimize};
    work->draft = &part;
    bool ok = form->assemble(work);
    work->draft = whole;
    ok = (ok && join_stage(work, all, &part, stage)) || name_stage(work, stage);
    part.state_labels = part.action_labels = NULL;
    draft_free(&part);
    return ok;
}

static void hand_over(joined_rows *all, model_draft *draft) {
    draft->unique_rows = true;
    draft->n_rows = all->n_rows;
    draft->n_outcomes = all->n_outcomes;
    draft->stage = take_column(&all->stage);
    draft->state = take_column(&all->state);
    draft->action = take_column(&all->action);
    draft->first = take_column(&all->first);
    draft->next = take_column(&all->next);
    draft->probability = take_column(&all->probability);
    *(all->pays_by_row ? &draft->row_reward : &draft->reward) = take_column(&all->reward);
    if (all->has_unavailable)
        draft->unavailable = take_column(&all->unavailable);
    buffer_free(&all->unavailable);
}

static bool join_stages(assembly *work, const model_form *form, table *matrix, table *rewards) {
    table *own_matrix = probabilities_of(work),
          *own_rewards = &work->request->tables[TABLE_REWARDS];
    if (form == &pairs_form)
        return fail_in(work->error, PATH(matrix->by_stage ? matrix->key : rewards->key),
                       "beside s_indices, list the pairs of all stages together, and give the "
                       "stage of each in \"stage_indices\"");
    if (matrix->by_stage && rewards->by_stage && table_stages(matrix) != table_stages(rewards))
        return fail_in(work->error, PATH(rewards->key), "\"%s\" has %u stages, but \"%s\" has %u",
                       rewards->key, table_stages(rewards), matrix->key, table_stages(matrix));
    joined_rows all = {0};
    uint32_t count = table_stages(matrix->by_stage ? matrix : rewards);
    bool ok =
        buffer_append(&all.first, &(uint32_t){0}, sizeof(uint32_t)) || fail_memory(work->error);
    for (uint32_t stage = 0; ok && stage < count; stage++)
        ok = ((put_stage(matrix, stage, own_matrix) && put_stage(rewards, stage, own_rewards)) ||
              fail_memory(work->error)) &&
             add_stage(work, form, &all, stage) && reading_goes_on(&work->request->job);
    hand_over(&all, work->draft);
    work->has_joined_stages = true;
    return ok;
}

bool staged_arrays_assemble(assembly *work, const model_form *form) {
    table *own_matrix = probabilities_of(work),
          *own_rewards = &work->request->tables[TABLE_REWARDS];
    if (!own_matrix->by_stage && !own_rewards->by_stage)
        return form->assemble(work);
    table matrix = {0}, rewards = *own_rewards;
    bool rows_vary = own_matrix->by_stage || array_is_by_next(form, &rewards);
    *own_rewards = (table){0};
    if (rows_vary) {
        matrix = *own_matrix;
        *own_matrix = (table){.key = matrix.key};
    }
    bool ok = rows_vary ? join_stages(work, form, &matrix, &rewards)
                        : lay_rewards_over_rows(work, form, &rewards);
    if (rewards.by_stage) /* for staged_arrays_locate */
        own_rewards->key = rewards.key;
    own_rewards->by_stage = rewards.by_stage;
    table_free(&matrix);
    table_free(&rewards);
    return ok;
}

bool staged_arrays_locate(const assembly *work, const draft_place *place) {
    const table *numbers = place->field == DRAFT_REWARD ? work->rewards : probabilities_of(work);
    if (!work->has_joined_stages && !numbers->by_stage)
        return false;
    const path *key = PATH(numbers->key);
    error_point_to(work->error, numbers->by_stage ? PATH_INDEX(key, place->stage) : key);
    return true;
}
