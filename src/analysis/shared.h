/* What the analyses have in common. */
#ifndef ANALYSIS_SHARED_H
#define ANALYSIS_SHARED_H

#include "base/parallel.h"
#include "model/factors.h"

#include <mdpd/analysis.h>

/* The time limit and the monitor of a call that makes several solves. */
typedef struct allowance {
    mdpd_monitor monitor;
    double deadline;
} allowance;

allowance allowance_of(const mdpd_options *options);
/* MDPD_OPTIMAL while the work may go on. */
mdpd_status allowance_status(const allowance *left);
double allowance_seconds(const allowance *left);
/* Only with `each_policy` does the solution have `policy_by_stage`. */
mdpd_solution *solve_within(const allowance *left, const mdpd_model *model, mdpd_options options,
                            bool each_policy, mdpd_error *error);
/* What a policy earns. */
mdpd_solution *evaluate_within(const allowance *left, const mdpd_model *model, mdpd_options options,
                               const mdpd_policy *policy, mdpd_error *error);

/* The status of two pieces of work together. An interruption outranks any other. */
mdpd_status status_of_both(mdpd_status first, mdpd_status second);

static inline bool is_interruption(mdpd_status status) {
    return status == MDPD_CANCELLED || status == MDPD_TIME_LIMIT;
}

/* The same problem for a side calculation: by MDPD_AUTO, to the end, with no optional parts. */
mdpd_options side_options(const mdpd_options *options);

static inline bool has_actions(const mdpd_model *model, uint32_t state) {
    if (model->factors)
        return !model->factors->terminal || !model->factors->terminal[state];
    return model->first_pair[state] < model->first_pair[state + 1];
}

#endif
