/* The stages of a small finite horizon, read once, with what each pair pays of each amount.
 *
 * Weighing, reading and evaluating such a model for each price costs many times its arithmetic.
 * Here the amounts are the lanes of one vector, so one backward pass finds the best policy together
 * with all that it earns. docs/theory.md, "Budgets", has the bound. */
#ifndef ANALYSIS_BUDGET_LEDGER_H
#define ANALYSIS_BUDGET_LEDGER_H

#include "analysis/budget/amount.h"
#include "analysis/budget/call.h"
#include "base/vector.h"
#include "model/stages.h"
#include "solver/scratch.h"

enum {
    LEDGER_AMOUNTS = sizeof(quad) / sizeof(double)
};

/* As a model_stage, but with the rewards' expectations at the pairs. Amounts have their signs. */
typedef struct ledger_page {
    const uint32_t *first_pair, *action, *target;
    const stage_layer *layers;
    uint32_t n_layers;
    quad *paid;                    /* one a pair */
    quad *worth;                   /* one a state; NULL if all are 0 */
    quad largest, relative, slack; /* of a step's terms; and its errors, as in reward_bounds */
    void *block;                   /* holds whatever is not the model's own */
} ledger_page;

typedef struct ledger {
    const budget_call *call;
    ledger_page *pages; /* one a stage, or one for all; NULL if the model does not suit */
    uint32_t n_pages;
    quad *final_values;

    /* After ledger_find_best or ledger_evaluate. */
    quad *values; /* one a state, at stage 0 */
    quad error;   /* of those; weighted by the prices, it also covers what any policy earns more */

    quad *landings, *nodes[2];
    size_t most_nodes; /* in a layer, or as landings */
    scratch owned;
} ledger;

/* False after a fault. Close it either way. */
bool ledger_open(ledger *book, budget_call *call, const signed_amount *amounts, uint32_t n_amounts);
void ledger_close(ledger *book);

/* ---- ledger_passes.c. `actions` has one for each stage and state. */

/* `price` has LEDGER_AMOUNTS entries, none negative. */
void ledger_find_best(ledger *book, const double *price, uint32_t *actions);
/* Of a policy from mix_policies. */
void ledger_evaluate(ledger *book, const mdpd_policy *policy);
/* The chance of being in each state at each stage, in proportion to `start`. */
void ledger_follow(ledger *book, const uint32_t *actions, const double *start, double *shares);
/* Copies one amount's `values`, times `sign`. */
void ledger_copy_values(const ledger *book, uint32_t index, double sign, double *values);

#endif
