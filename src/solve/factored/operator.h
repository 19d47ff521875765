/* The Bellman operator of a factored model. Its choices are actions, since there are no pairs. */
#ifndef SOLVE_FACTORED_OPERATOR_H
#define SOLVE_FACTORED_OPERATOR_H

#include "solve/factored/sweep.h"
#include "solver/operator/matrix_free.h"
#include "solver/solver.h"

typedef struct factored_operator {
    matrix_free base;
    const mdpd_model *model;
    double sign; /* times the model's rewards, this gives those to maximise */
    mdpd_error *error;
    table_runner tables;
    uint32_t *origin;   /* each state's cell of the first table; NULL if that is its own number */
    uint32_t *after;    /* each state's cell after the action that it last chose */
    policy_chain chain; /* of those */

    /* Under a given policy: what each state's action pays on the way there. */
    double *paid;
    const uint32_t *followed; /* the rule that those are of, and the iterate's choice */
} factored_operator;

/* Both this and its backups fail with the error set, unless `tables.control` has stopped them.
 * Close it either way. */
bool factored_operator_open(factored_operator *t, const mdpd_model *model, double gamma,
                            double sign, mdpd_error *error);
void factored_operator_close(factored_operator *t);

/* Sets `*is_so` to whether, at the values of `found`, each of its choices is the first action that
 * comes within `doubt` of the best. */
bool takes_first_of_equals(factored_operator *t, const result *found, double doubt, bool *is_so);

/* follow.c: sets `after` and `paid` for these actions. False if one is not available. A state with
 * one action may have MDPD_NO_ACTION; `taken` gets each in full. */
bool follow_rule(factored_operator *t, const uint32_t *actions, uint32_t *taken);

/* The same check by itself. */
bool complete_rule(const mdpd_model *model, const uint32_t *actions, uint32_t *taken,
                   mdpd_error *error);

typedef struct faulty_pair {
    uint32_t state, action;
} faulty_pair;

/* The first state that leads to a fault, with an action that does; or that has no action, with
 * NONE. The state is NONE if all are fine. It fails as a
 * backup does. */
bool find_faulty_pair(const mdpd_model *model, control *limits, faulty_pair *found,
                      mdpd_error *error);

#endif
