/* A stage's layered graph (stages.h) multiplied out into the rows of an ordinary model. It is for a
 * run of small stages that have the same pairs, and redoes the rows only when they have changed. */
#ifndef MODEL_FLATTEN_H
#define MODEL_FLATTEN_H

#include "base/buffer.h"
#include "base/sharing.h"
#include "model/stages.h"

/* A row for each node of a layer. */
typedef struct node_rows {
    buffer first, next, probability;
} node_rows;

/* A zeroed struct is ready. It serves one model, which borrows from it and from the last stage. */
typedef struct flattener {
    buffer moves; /* the targets and weights that the model's rows were made from */
    node_rows rows[2];
    buffer paid[2]; /* double: the expected reward from each node of a layer on */
    buffer sums;    /* double, by next state: all 0 between rows */
    buffer present; /* uint64_t: a bit for each sum, likewise */
    row_sharing sharing;
    buffer pair_of; /* for `sharing` */
    size_t room;    /* of the model's entries */
} flattener;

/* Gives `model` the stage's rows, rewards and worths. A reward that cancels is not told from 0, so
 * the result is for a discount or a horizon. False, with the model of no use until a later call
 * succeeds, when out of memory or where a number is too small or too large. */
bool flatten_stage(flattener *work, const model_stage *stage, mdpd_model *model);
/* Then the same for the amounts of a measure, from a stage that pays it as its reward. */
bool flatten_measure(flattener *work, const model_stage *stage, mdpd_model *model,
                     uint32_t measure);
void flattener_free(flattener *work);

/* The other way: a model's rows as one layer. It borrows all three; `identity` is 0, 1, 2, ... for
 * each pair. */
model_stage stage_of_rows(const mdpd_model *rows, const uint32_t *identity, stage_layer *layer);

/* Fills `reward`, one a pair, working in `sums`. False when out of memory. */
bool expect_pair_rewards(const model_stage *stage, buffer sums[2], double *reward);
/* The error of an expectation through the layers, as a share of its terms' expected size. */
double error_of_stage(const model_stage *stage);
/* The length of `weight`. */
size_t count_weights(const stage_layer *layer);

#endif
