/* Reads the stages of a program. Going from one stage to another, it redoes only what depends on a
 * clock value that has changed: a link's probabilities, its rewards, or the links from there on. */
#ifndef LANGUAGE_STAGED_READER_H
#define LANGUAGE_STAGED_READER_H

#include "language/flat/flat.h"
#include "language/staged/plan.h"
#include "model/stages.h"

/* What the readers of one model share. */
typedef struct staged_program {
    stage_source source;
    program *code;
    flat_space *space;
    watch limits;
    factor_plan plan;
    const mdpd_model *model;
} staged_program;

stage_reader *program_reader_open(const stage_source *source, mdpd_error *error);

#endif
