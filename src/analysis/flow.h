/* Where a policy leads from a start. */
#ifndef ANALYSIS_FLOW_H
#define ANALYSIS_FLOW_H

#include "analysis/shared.h"

/* An episode that is `done` is in no state afterwards. */
typedef enum flow_kind {
    /* Expected discounted visits, within any horizon. A terminal state is visited once. Without a
     * discount or a horizon, a recurrent state that can be reached has INFINITY. With rates, it is
     * the expected discounted time in each other state. */
    FLOW_OCCUPANCY,
    /* The long-run share of time, without a horizon. A terminal state keeps what enters it. */
    FLOW_STATIONARY,
    /* The distribution before each stage of the horizon and after the last. So does it here. */
    FLOW_BY_STAGE,
    FLOW_KINDS
} flow_kind;

typedef struct flow {
    double *shares;     /* one a state, or (horizon + 1) x states; free it with mem_free */
    double error_bound; /* on the sum of the errors' sizes over the states */
    mdpd_status status;
    bool has_several_ends; /* FLOW_STATIONARY: so another start may give other shares */
} flow;

/* `start` has a weight for each state, and need not sum to 1. */
bool policy_flow(const allowance *left, const mdpd_model *model, const mdpd_options *options,
                 const mdpd_policy *policy, const double *start, flow_kind kind, flow *found,
                 mdpd_error *error);

/* cohort.c: the same under a horizon. `start` is a distribution, and `shares` is zeroed. */
bool follow_cohort(const allowance *left, const mdpd_model *model, const mdpd_options *options,
                   const mdpd_policy *policy, const double *start, flow_kind kind, flow *found,
                   mdpd_error *error);

#endif
