/* How a backup goes through the factors, the last first.
 *
 * A table has a value for each cell of the axes between two factors. A pass turns one table into
 * an earlier one. It gathers its input as [node][lane], where the nodes are the cells of the axes
 * that it touches and the lanes those of all others, so that each edge is applied to many lanes in
 * vector code. Where there are lanes enough, it takes a tile of them at a time through several
 * factors while they stay in the cache. */
#ifndef SOLVE_FACTORED_PASSES_H
#define SOLVE_FACTORED_PASSES_H

#include "base/parallel.h"
#include "model/factors.h"

/* Where the cells of some axes lie in a table. Axes that the table lacks do not move them. */
typedef struct projection {
    uint32_t count, extent[MOST_AXES], stride[MOST_AXES];
} projection;

projection project(const factor_axis *axes, const axis_list *cells, const axis_list *table);
void fill_offsets(const projection *of, size_t first, size_t count, uint32_t *offsets);

static inline uint32_t offset_of(const projection *of, uint32_t cell) {
    uint32_t offset = 0;
    for (uint32_t i = of->count - 1; i > 0; cell /= of->extent[i--])
        offset += cell % of->extent[i] * of->stride[i];
    return offset + cell * of->stride[0];
}

typedef struct table_pass {
    factor_kind kind;
    const factor *payment; /* the rest is for the other kinds, but `lanes_in` reads its table */
    factor *layers;        /* the last in time first */
    uint32_t n_layers;
    bool owns_layers;

    uint32_t n_lanes, width; /* those of a tile; all, where it is not tiled */
    uint32_t most_nodes;
    bool is_tiled;
    projection lanes_in, lanes_out;
    uint32_t *nodes_in, *nodes_out; /* offsets */
    size_t cells;                   /* of its output */
    double work;
    bool keeps_place; /* its output can overwrite its input */
} table_pass;

typedef struct pass_list {
    table_pass *items;
    uint32_t count;
    uint32_t first_choice; /* `count` if there is none */
    /* How two tables are laid out: the one after the action, which that pass reads, and the last.
     */
    axis_list after_action, first;

    /* A sweep runs the passes before this one. If it is not the first choice, it is a chance, and
     * these lead from the table after the action to its row and its lane (sweep.h). */
    uint32_t swept;
    projection own_row, own_lane;

    double work, chance_work, sweep_work; /* of all passes; those before a choice; a sweep */
} pass_list;

static inline double own_rows_work(const factor *chance, uint32_t n_states) {
    return (2 + (double)chance->first_edge[chance->n_rows] / chance->n_rows) * n_states;
}

/* False when out of memory. Free it either way. */
bool plan_passes(const model_factors *model, uint32_t n_states, pass_list *made);
void pass_list_free(pass_list *list);

/* ---- kernels.c */

/* With each value of a choice goes a mark: the cell after the action, and above it the action. */
#define MARK_ACTION_SHIFT 32

typedef struct lane_table {
    double *values;
    uint64_t *marks; /* NULL until a choice has been made */
} lane_table;

/* By how much an action must beat an earlier one: this share of its value's size, so that states of
 * tiny value keep their choices, and at most `widest`. */
typedef struct tie_rule {
    double share, widest;
} tie_rule;

typedef struct layer_work {
    const factor *layer;
    lane_table in, out; /* [target][lane] and [row][lane] */
    size_t width;
    double pay; /* times each reward */
    tie_rule ties;
    bool is_strict; /* it takes the very first within the margin of the best, which is slower */
} layer_work;

range_task apply_layer; /* to rows of a layer_work */

typedef struct transfer {
    lane_table table, tile;
    const uint32_t *nodes, *lanes; /* offsets in the table */
    size_t width;
    double scale; /* of the values that are gathered */
} transfer;

/* These cover nodes of a transfer. Where only the tile has marks, they start as the offsets. */
range_task gather_nodes, scatter_nodes;

#endif
