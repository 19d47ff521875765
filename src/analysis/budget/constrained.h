/* The best policy among those that keep limits on measures (docs/theory.md#budgets). */
#ifndef ANALYSIS_BUDGET_CONSTRAINED_H
#define ANALYSIS_BUDGET_CONSTRAINED_H

#include "model/constraint.h"
#include "model/start.h"

#include <mdpd/solve.h>

typedef struct constrained {
    /* It has `policy_probabilities`, and its `values` are what those earn. Its `policy` has no
     * action where a state draws one. Within `error_bound`, the policy keeps each limit, and no
     * policy that keeps them all earns more from the start. */
    mdpd_solution *solution;
    double shadow_prices[LIMIT_CONSTRAINTS]; /* what a unit of slack in each would gain */
    mdpd_solution **measures; /* one a measure: what the policy earns; NULL if it has no limit */
    uint32_t n_measures;
} constrained;

/* False on failure, as when the limits cannot be met. Free `out` either way. */
bool solve_constrained(const mdpd_model *model, const mdpd_options *options,
                       const start_states *start, const constraint_list *constraints,
                       constrained *out, mdpd_error *error);
void constrained_free(constrained *found);

#endif
