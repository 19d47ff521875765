/* A stage of one draw, as a stencil.
 *
 * In a model that counts seats or customers, long runs of states are alike: each has the actions
 * and the laws of the one before, and its outcomes lead one state further. Over such a run an
 * action's Q-values are a constant plus a few columns, each times a coefficient. A column is the
 * next values, shifted, or a reward that differs by state. So a backup reads no index, and a stage
 * with new probabilities only needs new coefficients. */
#ifndef SOLVE_STENCIL_H
#define SOLVE_STENCIL_H

#include "base/buffer.h"
#include "model/stages.h"
#include "solver/operator/operator.h"

/* States that are backed up together. So many doubles past the last landing must be readable. */
#define STENCIL_TILE 16

/* A zeroed struct has no runs. */
typedef struct stencil {
    buffer runs, slots, terms, parts, rewards;
    double share; /* of the sizes of a Q-value's terms, that covers its rounding */
} stencil;

/* Leaves it with no runs where the stage does not suit it. False when out of memory. */
bool stencil_find(stencil *found, const model_stage *stage);
void stencil_free(stencil *found);

/* For a stage that differs from that one only in its weights. It fills the iterate as layered.h
 * does, but for the rounding. `landings` have the model's own sign. */
void stencil_back_up(stencil *shape, const model_stage *stage, const double *landings, double sign,
                     iterate *at);

#endif
