/* What to compute after each draw of a step, and what to carry on to the next.
 *
 * A step is a chain of links: the choice of a pair, and then each draw that the reward or the next
 * state needs. A value is computed in the first link that knows its variables, and is carried only
 * while a later link needs it. Cases that carry the same values have the same future, so they
 * become one node of the next layer. This is variable elimination, in the order of the draws.
 *
 * A value that depends on the stage is computed in the link that uses it, unless the next state
 * needs it. So where only probabilities and rewards vary, the nodes stay as they are. */
#ifndef LANGUAGE_STAGED_PLAN_H
#define LANGUAGE_STAGED_PLAN_H

#include "language/kernel.h"
#include "language/program.h"

typedef struct index_list {
    uint32_t *items;
    uint32_t count;
} index_list;

/* A kernel between columns of a frame. Its inputs are `columns` and then `clock`. */
typedef struct routine {
    kernel *code; /* NULL if it has no outputs */
    index_list columns, outputs;
    index_list clock; /* places in the plan's clock */
} routine;

/* The columns of a frame: first the given ones, and then those that the routines fill. */
typedef struct frame_plan {
    uint32_t n_columns;
    routine fixed;   /* what is the same at every stage */
    routine varying; /* the rest */
} frame_plan;

typedef struct link_plan {
    const program_variable *draw; /* NULL in the first link, whose cases are the pairs */

    /* One row for each distinct law. `law_keys` and `carried` are columns of the nodes that the
     * link before has left. */
    frame_plan laws;
    index_list law_keys, arguments;

    /* One row for each case. It is given `carried` and then the draw. In the first link, `carried`
     * lists variables of the program. */
    frame_plan cases;
    index_list carried;
    index_list terms; /* of the reward */
    index_list kept;  /* for the next link; in the last, `done` and each next position */
    bool terms_vary, kept_vary;
} link_plan;

typedef struct factor_plan {
    link_plan *links;
    uint32_t n_links;

    /* The clock: the values that depend on the stage alone, all that a routine learns of it. */
    kernel *clock;
    uint32_t n_clock;
    /* The places in it that the last action's `allowed` depends on; and those that the pairs and
     * the terminal states otherwise do. */
    index_list screen_clock, choice_clock;
    uint32_t allowed; /* with a `screen_clock`: its column among the first link's cases */

    uint32_t reward_roundings; /* that taking the reward apart can add */
    arena pool;
} factor_plan;

/* It borrows the program. Free it even after a failure. */
bool factor_plan_make(factor_plan *plan, const program *model, mdpd_error *error);
void factor_plan_free(factor_plan *plan);

#endif
