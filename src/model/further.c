#include "base/error.h"
#include "model/build.h"
#include "model/measures.h"
#include "model/row.h"

#include <string.h>
#include <sys/param.h>

const char *const further_names[FURTHER_MEASURE] = {"stage",     "duration", "rate", "reward_rate",
                                                    "cost_rate", "lower",    "upper"};

/* ---- In a draft. */

further_column *draft_add_further(model_draft *draft, further_role role, label name,
                                  mdpd_error *error) {
    char *text = mem_new_zero(char, name.length + 1);
    if (!text || !resize_column(draft->further, draft->n_further + 1)) {
        mem_free(text);
        mem_explain_failure(error);
        return NULL;
    }
    further_column *added = &draft->further[draft->n_further++];
    *added = (further_column){role, memcpy(text, name.name, name.length), .blank = NAN};
    return added;
}

bool further_set_length(further_column *column, uint32_t length, mdpd_error *error) {
    if (length >= column->capacity) {
        size_t capacity = MIN(length + (size_t)length / 2 + 160, UINT32_MAX);
        if (!resize_column(column->values, capacity))
            return fail_memory(error);
        column->capacity = capacity;
    }
    while (column->length < length)
        column->values[column->length++] = column->blank;
    column->length = length;
    return true;
}

bool draft_fit_further(model_draft *draft, mdpd_error *error) {
    for (uint32_t i = 0; i < draft->n_further; i++)
        if (!further_set_length(&draft->further[i], draft->n_outcomes, error))
            return false;
    return true;
}

further_column *draft_column(const model_draft *draft, further_role role) {
    for (uint32_t i = 0; i < draft->n_further; i++)
        if (draft->further[i].role == role)
            return &draft->further[i];
    return NULL;
}

double *draft_further(const model_draft *draft, further_role role) {
    const further_column *column = draft_column(draft, role);
    return column ? column->values : NULL;
}

void draft_drop_further(model_draft *draft, uint32_t index) {
    further_column *column = &draft->further[index];
    mem_free(column->name);
    mem_free(column->values);
    mem_free(column->worth);
    memmove(column, column + 1, (--draft->n_further - index) * sizeof *column);
}

/* ---- From there to the model. The probabilities are not checked yet, so these take any. */

static row_reward mean_in_row(const model_draft *draft, const further_column *column,
                              uint32_t row) {
    if (column->is_by_row)
        return (row_reward){.value = column->values[row]};
    uint32_t first = draft->first[row];
    row_view view = {NULL, draft->probability + first, column->values + first,
                     draft->first[row + 1] - first};
    exact_sum sum = {0};
    for (uint32_t i = 0; i < view.length; i++) {
        if (view.probability[i] != 0 && !isfinite(view.reward[i]))
            return (row_reward){.value = view.reward[i]};
        exact_add(&sum, view.probability[i]);
    }
    return row_expected_reward(view, exact_value(sum));
}

static bool take_means(const model_draft *draft, const further_column *column, pair_amounts *out) {
    if (!(out->amount = mem_new(double, draft->n_rows)))
        return false;
    for (uint32_t row = 0, pair = 0; row < draft->n_rows; row++) {
        if (!row_counts(draft, row))
            continue;
        row_reward mean = mean_in_row(draft, column, row);
        if (mean.is_noise && !out->is_noise && !(out->is_noise = mem_new_zero(bool, draft->n_rows)))
            return false;
        if (mean.is_noise)
            out->is_noise[pair] = true;
        out->slack = MAX(out->slack, mean.slack);
        out->amount[pair++] = mean.value;
    }
    return true;
}

static bool keep_measure(build *work, further_column *column) {
    const model_draft *draft = work->draft;
    model_measure *measure = model_add_measure(work->model, column->name, work->error);
    if (!measure)
        return false;
    measure->is_incidental = column->is_incidental;
    measure->paid.worth = take(column->worth);
    return take_means(draft, column, &measure->paid) &&
           (!work->model->outcomes.first || column->is_by_row ||
            !draft_varies_in_a_row(draft, column->values) ||
            (measure->paid.by_outcome = draft_copy_possible(draft, column->values)));
}

bool build_keep_further(build *work) {
    for (uint32_t i = 0; i < work->draft->n_further; i++) {
        further_column *column = &work->draft->further[i];
        if (column->role == FURTHER_MEASURE && !keep_measure(work, column))
            return fail_memory(work->error);
    }
    return true;
}
