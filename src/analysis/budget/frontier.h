/* The trade-off between two amounts: the corners of what policies can earn from the start. */
#ifndef ANALYSIS_BUDGET_FRONTIER_H
#define ANALYSIS_BUDGET_FRONTIER_H

#include "analysis/budget/pricing.h"

typedef struct corner {
    uint32_t *actions; /* one a state, for each stage of a horizon; NULL if they are not kept */
    double earned[2];  /* with the amounts' signs */
    double price;      /* of the second in units of the first, from which this corner is best */
} corner;

/* `earned` is within `error_bound` of what each policy earns. No policy beats a corner, or a
 * lottery between two neighbours, by more than that in both amounts; nor the first corner in the
 * first, nor the last in the second. */
typedef struct frontier {
    corner *corners; /* from the best in the first amount to the best in the second */
    uint32_t n_corners;
    bool is_complete; /* no corner that passes the tolerance was left out */
    mdpd_status status;
    mdpd_criterion criterion;
    double error_bound;
    uint64_t solves;
} frontier;

typedef struct trade_off {
    signed_amount amounts[2];
    uint32_t most_corners; /* at least 2 */
    bool keeps_policies;
} trade_off;

/* Free `found` even on failure. */
bool trace_frontier(const mdpd_model *model, const mdpd_options *options, const start_states *start,
                    const trade_off *asked, frontier *found, mdpd_error *error);
void frontier_free(frontier *found);

#endif
