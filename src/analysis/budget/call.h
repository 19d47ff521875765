/* What all the solves of one budget or frontier share. */
#ifndef ANALYSIS_BUDGET_CALL_H
#define ANALYSIS_BUDGET_CALL_H

#include "analysis/shared.h"
#include "model/start.h"
#include "solver/scratch.h"

typedef struct budget_call {
    const mdpd_model *model;
    mdpd_options options; /* with those that are implied */
    const start_states *start;
    allowance left;
    mdpd_error *error;

    mdpd_status status; /* MDPD_OPTIMAL until it is stopped */
    uint32_t methods;

    mdpd_criterion criterion; /* as it was asked */
    mdpd_model arrivals;      /* under `reach`, this is `model` */
    scratch owned;
} budget_call;

/* Checks the options. Under `reach` the call's model and options become those of a total, whose own
 * reward is the chance. Close it even after a failure, and do not move it. */
bool budget_call_open(budget_call *call, const mdpd_model *model, const mdpd_options *options,
                      const start_states *start, mdpd_error *error);
void budget_call_close(budget_call *call);
void note_solve(budget_call *call, const mdpd_solution *solution);

/* The bound to aim for, for an amount of this size. */
double target_for(const mdpd_options *options, double size);

typedef struct judgement {
    mdpd_status status;
    double bound, target;
} judgement;

/* By the rule of a plain solve, for an amount of `size`. Its `values` by state may be NULL.
 */
judgement judge_bound(const budget_call *call, const mdpd_solution *values, double bound,
                      double size);

static inline const double *promised_by(const mdpd_solution *solution) {
    return solution->gain ? solution->gain : solution->values;
}

/* Whether a run can stay among some states for ever, with every step counting. */
static inline bool may_settle(const mdpd_options *options) {
    return options->criterion == MDPD_AVERAGE || options->criterion == MDPD_TOTAL;
}

#endif
