/* The operator of a model that varies by stage (model/stages.h). It goes back through the layers of
 * the iterate's stage, taking one expectation in each, and then maximises over the pairs. Those
 * may differ between stages, so its `choice` holds actions. */
#ifndef SOLVE_LAYERED_H
#define SOLVE_LAYERED_H

#include "base/buffer.h"
#include "solve/doomed.h"
#include "solve/stencil.h"
#include "solver/operator/q_table.h"

typedef struct layered_operator {
    bellman_operator op;
    stage_reader *reader;
    double sign;       /* times the model's rewards, this gives those to maximise */
    mdpd_error *error; /* says why a backup could not be made */

    bool may_be_doomed; /* set it where some final value is infinite */
    doom doomed;

    double *landings;
    buffer layers[2];         /* the values of a layer's nodes, and of the next one's */
    buffer q_values;          /* double: of the last backup's pairs, as maximised */
    q_table table;            /* shows them */
    const model_stage *stage; /* of the last backup */

    bool needs_no_table;    /* set by the caller, so that a stencil may serve */
    uint32_t steady_stages; /* in a row, in which only the weights were new */
    stencil shape;
} layered_operator;

/* Close it even after a failure. */
bool layered_operator_open(layered_operator *t, const stage_source *source, uint32_t n_states,
                           double gamma, double sign, mdpd_error *error);
void layered_operator_close(layered_operator *t);

#endif
