/* A program that uses `stage`, as a model that gives one stage at a time (model/stages.h). */
#ifndef LANGUAGE_STAGED_STAGED_H
#define LANGUAGE_STAGED_STAGED_H

#include "language/flat/flat.h"

/* It takes the program and its space, even on failure. No stage is worked out yet, so a fault may
 * come to light only when its stage is read. That must be on the thread, and within the life, of
 * the request that `limits` belongs to. */
mdpd_model *staged_model(program *code, flat_space *space, const watch *limits, mdpd_error *error);

#endif
