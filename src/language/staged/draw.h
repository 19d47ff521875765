/* The edges that one draw gives to the nodes of a layer. Nodes with the same law share its outcomes
 * and their probabilities, which are found once. */
#ifndef LANGUAGE_STAGED_DRAW_H
#define LANGUAGE_STAGED_DRAW_H

#include "language/staged/frame.h"
#include "model/stages.h"

/* Starts zeroed, but for `limits`. */
typedef struct draw_table {
    const watch *limits;
    size_t unwatched; /* outcomes found since the limits were last checked */
    frame laws;
    law_cache cache;
    buffer law_of_node;   /* uint32_t */
    buffer first_outcome; /* uint32_t: one a law, and the end */
    buffer value, weight; /* double: one an outcome */
    buffer first_edge, first_weight;
    buffer arguments; /* double: of one law */
} draw_table;

/* Finds the distinct laws of new nodes. */
bool draw_find_laws(draw_table *draw, const link_plan *link, const frame *nodes, mdpd_error *error);

/* Gives the edges the probabilities of the laws' present arguments. It clears `*fits` instead
 * if some outcome has no edge, or if less than half of the edges are still possible. */
bool draw_reweigh(draw_table *draw, const link_plan *link, bool *fits, mdpd_error *error);

/* Gives each node an edge for each possible outcome, and `cases` the row of each edge. `layer` gets
 * all but its `edges`. */
bool draw_branch(draw_table *draw, const link_plan *link, const frame *nodes, frame *cases,
                 stage_layer *layer, mdpd_error *error);

void draw_table_free(draw_table *draw);

#endif
