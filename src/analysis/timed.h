/* The analyses of a model with a clock, as those of its uniformised model.
 *
 * With durations, a random policy draws an action for each step. With rates it mixes them: each
 * action's rates and reward rate count by its probability, which is its share of the time. */
#ifndef ANALYSIS_TIMED_H
#define ANALYSIS_TIMED_H

#include "solve/uniformize.h"

#include <mdpd/analysis.h>

/* The same policy in the reduced model. The result borrows from `made` and `given`. */
bool uniformize_policy(uniformized *made, const mdpd_policy *given, mdpd_policy *reduced,
                       mdpd_error *error);

/* For a simulation. A random policy that mixes rates becomes one that draws the action whose jump
 * comes, with a clock on which all of a state's actions are alike. The new arrays are `owner`'s. */
bool mix_rates(const mdpd_model *model, mdpd_policy *policy, model_clock *clock, scratch *owner,
               mdpd_error *error);

/* mdpd_evaluate. */
mdpd_evaluation *evaluate_in_time(const mdpd_model *model, const mdpd_options *options,
                                  const mdpd_policy *policy, bool with_regret, mdpd_error *error);

#endif
