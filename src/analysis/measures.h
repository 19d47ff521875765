/* What a policy earns under a measure. */
#ifndef ANALYSIS_MEASURES_H
#define ANALYSIS_MEASURES_H

#include "analysis/shared.h"

/* By the criterion and to the tolerance of `options`. Under MDPD_REACH that is the total until the
 * run ends. The options' final values count only where the measure is itself the objective.
 * `guess` is a warm start, or NULL. */
mdpd_solution *policy_measure(const allowance *left, const mdpd_model *model,
                              const mdpd_options *options, const mdpd_policy *policy,
                              uint32_t measure, const double *guess, mdpd_error *error);

/* One a state, or NULL. */
const double *measure_final_values(const mdpd_model *model, const mdpd_options *options,
                                   uint32_t measure);

/* The policy that a solution found, which borrows its arrays. */
mdpd_policy policy_of_solution(const mdpd_solution *solution);

#endif
