/* From a model with a clock (model/clock.h) to an ordinary one with the same states, pairs and
 * answer, and back from its solution. docs/theory.md, "Time", has the argument. */
#ifndef SOLVE_UNIFORMIZE_H
#define SOLVE_UNIFORMIZE_H

#include "solve/timed_steps.h"

typedef struct uniformized {
    mdpd_model model;     /* it has no clock or measures, and is not for mdpd_model_free */
    mdpd_options options; /* for it */
    mdpd_options given;
    timed_steps steps;

    /* Unless this is 0, a pair's step has become `length / tick` steps, all equally long, so that
     * the share of steps is the share of time. Otherwise each step is one step. */
    double tick;
    double value_unit; /* times its values, this gives the caller's */
    double *tracked;   /* for the caller's monitor */
    scratch owned;
} uniformized;

/* It checks the options, and borrows from `model`. Close it even after a failure, and do not move
 * it. */
bool uniformize(uniformized *made, const mdpd_model *model, const mdpd_options *options,
                mdpd_error *error);

static inline void uniformized_close(uniformized *made) {
    scratch_free(&made->owned);
}

/* ---- timed.c */

/* Passes the reduced model's progress on in the caller's units. */
mdpd_monitor uniformized_monitor(uniformized *made);

/* Makes a solution of the reduced model one of the given model. Accepts NULL. */
bool uniformized_lift(const uniformized *made, mdpd_solution *solution, mdpd_error *error);

/* mdpd_solve, for a model with a clock. */
mdpd_solution *solve_in_time(const mdpd_model *model, const mdpd_options *options,
                             mdpd_error *error);

#endif
