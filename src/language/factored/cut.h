/* The values that cross one point of a step. cut.c chooses them, and turns.c makes their factors.
 */
#ifndef LANGUAGE_FACTORED_CUT_H
#define LANGUAGE_FACTORED_CUT_H

#include "language/factored/factoring.h"

#include <math.h>

/* A value that is no small whole number is carried by its rank among all that it can be, if there
 * are no more cells than this to try. Otherwise its operands are carried. */
#define MOST_RANKED_CELLS 65536
#define WIDEST_RANGE 0x1p24

typedef uint64_t axis_mask; /* a bit for each live axis */

typedef struct node_facts {
    uint32_t turn;   /* of its last variable */
    uint32_t reader; /* the first turn that needs it, or NEVER */
    int32_t place;   /* as in factor_axis */
    axis_mask axes;  /* that it is computed from, besides the variable */
    bool is_live, is_new, is_kept;
    bool follows; /* from other kept values */
} node_facts;

typedef struct cut {
    factoring *job;
    uint32_t index;   /* the turns up to this are done, once the factor is */
    const turn *turn; /* NULL if the factor has no variable */
    bool is_raw;      /* it carries the variable and what is live, and computes nothing from them */
    expr_id forced;   /* to be carried whatever the rules say, or NO_EXPR */
    node_facts *of;
    uint32_t n_nodes;
    axis_mask reads;
} cut;

static inline const expr_node *node_at(const cut *c, expr_id id) {
    return expr_at(&c->job->graph, id);
}

static inline grid axes_in(const cut *c, axis_mask axes) {
    grid found = {0};
    for (uint32_t i = 0; i < c->job->live.count; i++)
        if (axes >> i & 1)
            found.axes[found.count++] = c->job->live.axes[i];
    return found;
}

static inline double cells_in(const cut *c, axis_mask axes) {
    double cells = 1;
    for (; axes; axes &= axes - 1)
        cells *= c->job->live.axes[__builtin_ctzll(axes)]->extent;
    return cells;
}

static inline double range_of(const expr_node *node) {
    return node->type == TYPE_REAL ? INFINITY : fmax(floor(node->high) - ceil(node->low) + 1, 1);
}

static inline double cells_to_rank(const cut *c, expr_id id) {
    const expr_node *counter = c->of[id].is_new ? node_at(c, c->turn->variable->counter) : NULL;
    return cells_in(c, c->of[id].axes) * (counter ? range_of(counter) + counter->can_fail : 1);
}

static inline bool is_fixed(const cut *c, expr_id id) {
    return set_is_empty(node_at(c, id)->uses);
}

static inline bool is_at_hand(const cut *c, expr_id id) {
    return c->of[id].is_kept || c->of[id].follows || is_fixed(c, id);
}

static inline bool is_made(const cut *c, expr_id id) {
    return c->of[id].is_kept && !(c->of[id].axes & ~c->reads);
}

/* Sets `of`, which the caller frees. */
bool open_cut(cut *c);
/* With `all_may_move`, a value may be computed now whatever axes that reads. */
void choose_kept(const cut *c, bool all_may_move);
/* The axes on which some kept value lies as it is. */
axis_mask axes_kept(const cut *c);
/* Sets `reads` for a variable. Returns about how many times larger its factor makes the table. */
double choose_reads(cut *c);
/* A kept value that would keep alive, by waiting, axes of at least twice its size; or NO_EXPR. */
expr_id find_summary(const cut *c);

#endif
