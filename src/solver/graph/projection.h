/* Smaller problems made from a larger one: states merged or left out, and pairs dropped. No number
 * is changed, so they carry no new rounding. */
#ifndef SOLVER_GRAPH_PROJECTION_H
#define SOLVER_GRAPH_PROJECTION_H

#include "solver/graph/end_components.h"

typedef struct projection {
    problem problem;
    uint32_t *origin; /* one a pair: the parent's, or NONE for a pair that stands for staying */
} projection;

/* Each returns false when out of memory. Free `problem` either way. */

/* The same states with only the pairs to `keep`. A state left with none is terminal. */
bool project_pairs(projection *out, const problem *parent, const bool *keep);

/* One end component by itself. `index` is work space, with an entry for each parent state. */
bool project_component(projection *out, const problem *parent, const end_components *parts,
                       uint32_t part, uint32_t *index);

/* Each part as one state, whose pairs are the ways out of it. Unless its entry of `stay` is NAN, it
 * also gets a last pair that ends with that reward. */
bool project_parts(projection *out, const problem *parent, const end_components *parts,
                   const double *stay);

/* Turns a policy for the parts into one for the states: all walk to the state that has their part's
 * way out. Where a part stays, `choice` is left as it is. */
bool lift_policy(const predecessors *graph, const end_components *parts, const projection *merged,
                 const uint32_t *merged_choice, uint32_t *choice);

#endif
