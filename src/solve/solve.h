/* mdpd_solve for the analyses. */
#ifndef SOLVE_SOLVE_H
#define SOLVE_SOLVE_H

#include <mdpd/solve.h>

/* The same, but with no `policy_by_stage`, whose size is the horizon times the states. */
mdpd_solution *solve_for_first_stage(const mdpd_model *model, const mdpd_options *options,
                                     mdpd_error *error);

/* A policy as the probability of each pair. `choices` has the pairs of that stage. */
typedef struct given_policy {
    bool (*weigh)(void *context, const mdpd_model *choices, uint32_t stage, double *weights,
                  mdpd_error *error);
    void *context;
} given_policy;

/* What the policy earns under a temperature or uncertain probabilities, where no model can stand
 * for it. The solution's `policy` means nothing. */
mdpd_solution *solve_for_policy(const mdpd_model *model, const mdpd_options *options,
                                const given_policy *policy, mdpd_error *error);

#endif
