/* Once a call with a temperature or uncertain probabilities is solved, what happens is an ordinary
 * model under a known policy: the logit probabilities, on the rows that nature chose. */
#ifndef ANALYSIS_ORDINARY_H
#define ANALYSIS_ORDINARY_H

#include "analysis/shared.h"

/* mdpd_simulate for a call that is not ordinary. */
mdpd_simulation *simulate_generally(const mdpd_model *model, const mdpd_options *options,
                                    const mdpd_episodes *episodes, mdpd_error *error);

/* simulate.c: the mean of the values, or of the gains, over where episodes start. */
double value_at_start(const mdpd_model *model, const mdpd_episodes *episodes,
                      const mdpd_solution *optimum);

#endif
