#include "base/error.h"
#include "model/build.h"
#include "model/row.h"
#include "model/uncertainty.h"

bool draft_varies_in_a_row(const model_draft *draft, const double *values) {
    for (uint32_t row = 0; row < draft->n_rows; row++)
        for (uint32_t i = draft->first[row] + 1; i < draft->first[row + 1]; i++)
            if (values[i] != values[i - 1])
                return true;
    return false;
}

/* Merged rows forget where a `done` outcome leads, and which outcome pays what. */
static bool merging_loses_something(const model_draft *draft) {
    for (uint32_t i = 0; i < draft->n_outcomes; i++)
        if (draft->next[i] & OUTCOME_DONE)
            return true;
    for (const further_column *each = draft->further; each != draft_further_end(draft); each++)
        if (each->role == FURTHER_MEASURE && !each->is_by_row &&
            draft_varies_in_a_row(draft, each->values))
            return true;
    return draft->reward && draft_varies_in_a_row(draft, draft->reward);
}

double *draft_copy_possible(const model_draft *draft, const double *values) {
    double *copy = mem_new(double, draft->n_outcomes);
    for (uint32_t row = 0, count = 0; copy && row < draft->n_rows; row++)
        for (uint32_t i = draft->first[row]; row_counts(draft, row) && i < draft->first[row + 1];
             i++)
            if (draft->probability[i] != 0)
                copy[count++] = values[i];
    return copy;
}

/* Returns the count of outcomes kept so far. */
static uint32_t copy_row(const model_draft *draft, uint32_t row, model_outcomes *kept,
                         uint32_t count) {
    exact_sum total = {0};
    for (uint32_t i = draft->first[row]; i < draft->first[row + 1]; i++)
        exact_add(&total, draft->probability[i]);
    double sum = exact_value(total);
    for (uint32_t i = draft->first[row]; i < draft->first[row + 1]; i++) {
        if (draft->probability[i] == 0)
            continue;
        kept->next[count] = draft->next[i];
        kept->probability[count++] = draft->probability[i] / sum;
    }
    return count;
}

bool build_keep_outcomes(build *work) {
    const model_draft *draft = work->draft;
    if (!has_intervals(work->model) && !work->varied_durations &&
        (!draft->keep_outcomes || !merging_loses_something(draft)))
        return true;
    model_outcomes *kept = &work->model->outcomes;
    if (!(kept->first = mem_new(uint32_t, draft->n_rows + 1)) ||
        !(kept->next = mem_new(uint32_t, draft->n_outcomes)) ||
        !(kept->probability = mem_new(double, draft->n_outcomes)) ||
        (draft->reward && !(kept->reward = draft_copy_possible(draft, draft->reward))) ||
        (work->varied_durations &&
         !(kept->duration = draft_copy_possible(draft, work->varied_durations))))
        return fail_memory(work->error);
    uint32_t pair = 0;
    kept->first[0] = 0;
    for (uint32_t row = 0; row < draft->n_rows; row++) {
        if (row_counts(draft, row)) {
            kept->first[pair + 1] = copy_row(draft, row, kept, kept->first[pair]);
            pair++;
        }
    }
    return true;
}

model_outcomes model_outcomes_of(const mdpd_model *model) {
    if (model->outcomes.first)
        return model->outcomes;
    return (model_outcomes){model->first_entry, model->next, model->probability, NULL, NULL};
}

void model_outcomes_free(model_outcomes *outcomes) {
    mem_free(outcomes->first);
    mem_free(outcomes->next);
    mem_free(outcomes->probability);
    mem_free(outcomes->reward);
    mem_free(outcomes->duration);
    *outcomes = (model_outcomes){0};
}
