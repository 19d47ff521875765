/* A request's options for the solver. */
#ifndef FORMATS_OPTIONS_H
#define FORMATS_OPTIONS_H

#include "base/buffer.h"
#include "formats/reading.h"
#include "formats/start.h"

typedef struct solve_options {
    mdpd_options solver; /* borrows the arrays below; gamma is NaN if it was optional and absent */
    double *initial_values, *final_values;
    uint32_t *track;
    start_states start;
    uint32_t *at, n_at; /* the states to answer for; NULL is all */
} solve_options;

/* Without a `model`, only the options that need none are read. Free them even on failure.
 * A job's id in `initial_values` is left to the caller. */
bool options_read(const json_t *members, const mdpd_model *model, bool has_costs,
                  bool gamma_is_optional, solve_options *options, mdpd_error *error);
/* Whether nature is to choose among outcomes, which the model must then keep. */
bool asks_for_balls(const json_t *members);

void options_free(solve_options *options);

bool read_objective(const json_t *members, bool has_costs, bool *minimize, mdpd_error *error);
/* Whether it is +Infinity that marks an unavailable action. That follows the objective, unless the
 * objective is about weights or a goal. */
bool read_penalty(const json_t *members, bool has_costs, bool *minimize, mdpd_error *error);

/* The id in `initial_values`, or NULL if it holds numbers or is absent. */
const char *options_warm_start_id(const json_t *members);
/* Starts from the `values` of an earlier answer. */
bool options_warm_start(solve_options *options, buffer *answer, uint32_t n_states, reading *job);

/* Lays `upper` over `lower`, dropping what its choice of criterion makes void. Either may be NULL.
 * Returns a new object, or NULL when out of memory. */
json_t *options_overlay(const json_t *lower, const json_t *upper);

#endif
