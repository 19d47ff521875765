/* Constraints as the search takes them, and the refusal of those that cannot be met. */
#ifndef ANALYSIS_BUDGET_LIMIT_LIST_H
#define ANALYSIS_BUDGET_LIMIT_LIST_H

#include "analysis/budget/pricing.h"
#include "model/constraint.h"

/* Amount 0 is the objective. Each other one must be at least its entry of `least`. */
typedef struct limit_list {
    signed_amount amounts[LIMIT_CONSTRAINTS + 1];
    double least[LIMIT_CONSTRAINTS + 1];
    uint32_t source[LIMIT_CONSTRAINTS + 1]; /* the index of its constraint */
    uint32_t count;                         /* with the objective */
} limit_list;

void list_limits(limit_list *limits, bool minimize, const constraint_list *constraints);

/* Names a limit that cannot be met, with the best level that can be. Always false. */
bool refuse_limits(budget_call *call, const limit_list *limits);

#endif
