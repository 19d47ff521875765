/* One call of mdpd_solve: its limits, its history, and the solution being filled. */
#ifndef SOLVER_RUN_H
#define SOLVER_RUN_H

#include "solver/bellman.h"

#include <mdpd/solve.h>

/* As a share of the largest value. No higher bound passes for the rounding floor. */
#define LOOSEST_FLOOR 1e-6

typedef struct run {
    const mdpd_model *model;
    const mdpd_options *options;
    mdpd_solution *solution; /* `values`, `policy` and the arrays asked for are allocated */
    mdpd_error *error;
    double sign; /* times a problem's values, this gives the caller's */

    /* Where each tracked state is in the problem being solved. For NONE, the history shows
     * what the solution holds. */
    uint32_t *tracked_at;

    double deadline;
    bool interrupted;
    bool fell_short; /* some solve stopped making progress well above its rounding */
    uint64_t history_stride;
} run;

bool run_open(run *r, const mdpd_model *model, const mdpd_options *options, mdpd_error *error);
/* Returns the solution, or frees it and returns NULL. */
mdpd_solution *run_close(run *r, bool succeeded);

/* Whether the clock or the caller has ended the run; then it stays so, and sets the status. */
bool run_interrupted(run *r);
/* The same, or the iterations are used up. */
bool run_must_stop(run *r);

/* Counts an iteration that led to `values` (plus `base`, unless NULL). */
void run_record(run *r, const backup *step, const double *values, const double *base, double bound,
                double target);

/* The bound to aim for, where the largest value has this size. */
double run_target(const run *r, double magnitude);

/* Whether each state must also settle relative to its own size. */
bool run_settles_each_state(const run *r);

/* Sets the bound of a run that can do no better or was stopped, and the status that follows.
 * The solution must hold its values. */
void run_conclude(run *r, double bound, double target);

/* Copies a problem's values and pairs, one for each of the model's states, into the solution. */
void run_take_values(run *r, const double *values, const double *base);
void run_take_policy(const run *r, const uint32_t *pairs, uint32_t *policy);

/* Fills the Q-values and optimal actions, if asked for, from the values that were backed up. */
void run_take_q_values(run *r, const problem *p, const double *values, const double *base);

#endif
