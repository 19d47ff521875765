/* A request's `constraints`, for the operations that find the best policy. */
#ifndef API_BUDGET_H
#define API_BUDGET_H

#include "analysis/budget/constrained.h"
#include "api/operation.h"
#include "formats/constraints.h"

typedef struct budget {
    constraint_list list; /* may be empty */
    constrained found;
} budget;

/* Free it even on failure. */
bool budget_read(const api_call *call, budget *limits, mdpd_error *error);
void budget_free(budget *limits);

/* The least that the policy's probabilities add to an answer. */
double budget_bytes(const api_call *call, const budget *limits);
/* The solution is the caller's. NULL on failure. */
mdpd_solution *budget_solve(const api_call *call, budget *limits, mdpd_error *error);
/* Does nothing if the list is empty. */
void budget_add_prices(api_call *call, const budget *limits);

#endif
