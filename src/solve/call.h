/* One call of mdpd_solve. This folder stands between the library's types and the solver, which
 * knows nothing of models, labels or solutions, and always maximises. */
#ifndef SOLVE_CALL_H
#define SOLVE_CALL_H

#include "model/model.h"
#include "solve/solve.h"
#include "solver/criteria/finite_horizon.h"

typedef struct call {
    const mdpd_model *model;
    const mdpd_options *options;
    mdpd_solution *solution;
    mdpd_error *error;
    double sign;               /* times the solver's values, this gives the caller's */
    bool keeps_each_policy;    /* in `policy_by_stage` */
    const given_policy *given; /* NULL for the best policy */
    bool only_clamps;          /* the model's graph does not say which chances are 0 or 1 */
    bool is_complete;          /* the solution is that of another call, and needs nothing more */

    problem problem;
    control control;
    result result; /* its arrays are the solution's, until they are translated in place */
    scratch owned;
} call;

/* `numbers` as the solver sees them. NULL stays NULL; the caller checks `job->owned`. */
const double *as_maximised(call *job, const double *numbers, size_t count);

/* Turn the solver's values and pairs into the caller's values and actions. They may work in place.
 */
void translate_values(const call *job, const double *values, size_t count, double *out);
void translate_choices(const call *job, const uint32_t *pairs, uint32_t *actions);

/* Fills the result, and the solution's members by stage. False when out of memory, or with the
 * error set after a fault at some stage. */
bool solve_stages(call *job);

/* Its parts, for another operator. The consumer must call keep_stage, whose context is the call. */
struct layered_operator;
bool solve_stages_by(call *job, bellman_operator *op, const double *final_values,
                     stage_consumer *consume, void *context);
stage_consumer keep_stage;
/* Fills one stage of `q_values_by_stage`, from a number for each pair of `choices`. */
void keep_q_values_at(const call *job, size_t stage, const mdpd_model *choices, const double *q);
/* Returns the final values as maximised, or NULL. Close `t` either way. */
const double *open_layers(call *job, struct layered_operator *t);

/* factored/solve.c: fills the result of a model with `factors`, or else replaces the solution. */
bool solve_factored(call *job);

/* general.c: does the same under any criterion, for a call that `is_general`. */
bool solve_generally(call *job, settings how);

/* Under MDPD_REACH, after the solver: makes the chances of 0 and 1 exact. False when out of memory.
 */
bool settle_chances(call *job);

/* Fills the result under MDPD_TOTAL, for a model with a goal. False as a criterion_solver is. */
bool solve_until_goal(call *job, settings how);

#endif
