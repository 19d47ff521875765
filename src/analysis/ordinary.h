/* Once a call with a temperature or uncertain probabilities is solved, what happens is an ordinary
 * model under a known policy: the logit probabilities, on the rows that nature chose. */
#ifndef ANALYSIS_ORDINARY_H
#define ANALYSIS_ORDINARY_H

#include "analysis/shared.h"

/* It borrows, and must not be moved. */
typedef struct ordinary_case {
    const mdpd_model *model;
    mdpd_options options;
    mdpd_policy policy;
    mdpd_model labelled;
} ordinary_case;

/* With uncertain probabilities, `solution` must have its `nature_model`. The policy is `given`, or
 * else the solution's. It serves ordinary calls too, and changes nothing in them. */
void ordinary_case_of(ordinary_case *plain, const mdpd_model *model, const mdpd_options *options,
                      const mdpd_solution *solution, const mdpd_policy *given);

/* Refuses where nature's rows vary by stage. `what` is what was asked for, at `pointer`. */
bool check_rows_are_fixed(const mdpd_model *model, const mdpd_options *options, const char *what,
                          const char *pointer, mdpd_error *error);

/* mdpd_simulate for a call that is not ordinary. */
mdpd_simulation *simulate_generally(const mdpd_model *model, const mdpd_options *options,
                                    const mdpd_episodes *episodes, mdpd_error *error);

/* simulate.c: the mean of the values, or of the gains, over where episodes start. */
double value_at_start(const mdpd_model *model, const mdpd_episodes *episodes,
                      const mdpd_solution *optimum);

#endif
