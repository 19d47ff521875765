#include "formats/forms/intervals.h"

#include "formats/options.h"
#include "formats/values.h"

#include <math.h>

static bool same_bytes(const buffer *a, const buffer *b) {
    return a->length == b->length && (!a->length || memcmp(a->data, b->data, a->length) == 0);
}

bool intervals_check_arrays(assembly *work) {
    table *tables = work->request->tables, *upper = &tables[TABLE_PROBABILITIES];
    const table *lower = &tables[TABLE_LOWER];
    bool has_upper = upper->key && strcmp(upper->key, "upper") == 0;
    if (!has_upper && !lower->key)
        return true;
    if (!has_upper || !lower->key)
        return fail_in(
            work->error, PATH(has_upper ? "upper" : "lower"),
            "intervals need both \"lower\" and \"upper\", in place of the probabilities");
    if (lower->rank != upper->rank ||
        memcmp(lower->shape, upper->shape, sizeof lower->shape) != 0 ||
        !same_bytes(&lower->row_length, &upper->row_length) ||
        !same_bytes(&lower->block_end, &upper->block_end))
        return fail_at(
            work->error, "/lower",
            "\"lower\" has the shape %s and \"upper\" %s; give lists of the same lengths",
            table_shape_text(lower).text, table_shape_text(upper).text);
    return true;
}

/* The draft has no outcome where `upper` is 0. */
static bool check_none_is_lost(const assembly *work, const table *lower, const double *taken,
                               uint32_t row) {
    const model_draft *draft = work->draft;
    uint32_t found = 0,
             given = indices_in(&lower->row_end)[row + 1] - indices_in(&lower->row_end)[row];
    for (uint32_t i = draft->first[row]; i < draft->first[row + 1]; i++)
        found += taken[i] != 0;
    return found == given ||
           fail_at(work->error, "/lower",
                   "state %s, action %s: a lower bound is not 0 where the upper bound is",
                   labels_text(draft->state_labels, draft->state[row]).text,
                   labels_text(draft->action_labels, draft->action[row]).text);
}

static double *add_column(const assembly *work, further_role role) {
    const char *name = further_names[role];
    further_column *column =
        draft_add_further(work->draft, role, label_of_name(name, strlen(name)), work->error);
    return column && further_set_length(column, work->draft->n_outcomes, work->error)
               ? column->values
               : NULL;
}

bool intervals_take_arrays(assembly *work) {
    table *given = &work->request->tables[TABLE_LOWER];
    const model_draft *draft = work->draft;
    if (!given->key)
        return true;
    double *lower = add_column(work, FURTHER_LOWER);
    double *upper = lower ? add_column(work, FURTHER_UPPER) : NULL;
    if (!upper || (work->layout == STATE_NEXT_ACTION && !table_swap_inner_axes(given, work->error)))
        return false;
    for (uint32_t row = 0; row < draft->n_rows; row++) {
        for (uint32_t i = draft->first[row]; i < draft->first[row + 1]; i++) {
            upper[i] = draft->probability[i];
            lower[i] = given->rank == 1 ? numbers_in(&given->value)[i]
                                        : table_at(given, row, draft->next[i]);
        }
        if (given->rank > 1 && !check_none_is_lost(work, given, lower, row))
            return false;
    }
    return true;
}

bool intervals_are_beside_the_point(const document *request, further_role role) {
    bool has_estimate = !request->rows.is_log || draft_further(&request->draft, FURTHER_RATE);
    return (role == FURTHER_LOWER || role == FURTHER_UPPER) && has_estimate &&
           (!member(request->members, "nature") || asks_for_balls(request->members));
}
