/* A model's rows as the solver's arithmetic takes them. */
#ifndef SOLVE_ROWS_H
#define SOLVE_ROWS_H

#include "model/model.h"
#include "solver/problem.h"

_Static_assert(MODEL_ENTRY_PADDING >= ENTRY_PADDING, "the solver reads past the last entry");

/* It borrows every array, so rewards and worths keep the caller's sign. */
static inline problem problem_of(const mdpd_model *model, double gamma) {
    return (problem){.n_states = model->n_states,
                     .n_pairs = model->n_pairs,
                     .n_entries = model->n_entries,
                     .longest_row = model->longest_row,
                     .first_pair = model->first_pair,
                     .first_entry = model->first_entry,
                     .next = model->next,
                     .probability = model->probability,
                     .reward = model->reward,
                     .worth = model->worth,
                     .gamma = gamma,
                     .possible = ANY_VALUE,
                     .ends = model->ends,
                     .rows_sorted = true,
                     .sharing = model->sharing,
                     .reward_slack = model->reward_slack,
                     .subnormal_error = model->subnormal_error,
                     .added_error = model->added_error,
                     .reward_is_noise = model->reward_is_noise};
}

#endif
