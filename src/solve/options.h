#ifndef SOLVE_OPTIONS_H
#define SOLVE_OPTIONS_H

#include "model/uncertainty.h"

#include <mdpd/solve.h>

/* 0 where the criterion has none. */
static inline uint32_t horizon_of(const mdpd_options *options) {
    return options->criterion == MDPD_FINITE_HORIZON || options->criterion == MDPD_REACH
               ? options->horizon
               : 0;
}

static inline bool is_robust(const mdpd_model *model, const mdpd_options *options) {
    return has_intervals(model) || options->l1_radius > 0 || options->confidence > 0;
}

/* Whether the backup is another than the maximum of expectations. */
static inline bool is_general(const mdpd_model *model, const mdpd_options *options) {
    return options->temperature > 0 || is_robust(model, options);
}

/* general_options.c: the options that make it so, and what they go with. */
bool check_general(const mdpd_model *model, const mdpd_options *options, mdpd_error *error);

/* Whether the values stay finite where a step can earn this much. */
bool check_size_of_reward(const mdpd_options *options, double reward, const char *pointer,
                          mdpd_error *error);

mdpd_options with_implied_options(mdpd_options options);

/* What even a call that solves nothing needs: a horizon where the model varies by stage, a goal and
 * a criterion that go together, and final values that are numbers. */
bool check_horizon(const mdpd_model *model, const mdpd_options *options, mdpd_error *error);

bool check_options(const mdpd_model *model, const mdpd_options *options, mdpd_error *error);

#endif
