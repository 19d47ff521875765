#include "solve/factored/passes.h"

#include "base/memory.h"

#include <string.h>
#include <sys/param.h>

enum {
    /* Cells of a tile. Two, with their marks, take half of a core's second-level cache. */
    TILE_CELLS = 16384,
    NARROWEST_TILE = 16,
    WIDEST_TILE = 256,
    LEAST_TILES = 4,
    /* Factors share a pass while it has no more nodes than this, or edges in a layer. */
    MOST_FUSED_NODES = 512,
    MOST_FUSED_EDGES = 8192
};

/* ---- Offsets. */

projection project(const factor_axis *axes, const axis_list *cells, const axis_list *table) {
    projection made = {1, {1}, {0}};
    for (uint32_t i = 0; i < cells->count; i++) {
        uint32_t extent = axes[cells->id[i]].extent, stride = 0;
        for (uint32_t j = 0; j < table->count; j++)
            stride = table->id[j] == cells->id[i] ? 1 : stride * axes[table->id[j]].extent;
        if (extent == 1)
            continue;
        uint32_t last = made.count - 1;
        bool joins = made.extent[last] == 1 || made.stride[last] == (uint64_t)stride * extent;
        made.extent[last + !joins] = extent * (joins ? made.extent[last] : 1);
        made.stride[last + !joins] = stride;
        made.count += !joins;
    }
    return made;
}

void fill_offsets(const projection *of, size_t first, size_t count, uint32_t *offsets) {
    uint32_t at[MOST_AXES], offset = 0, last = of->count - 1;
    for (uint32_t i = of->count; i-- > 0; first /= of->extent[i]) {
        at[i] = first % of->extent[i];
        offset += at[i] * of->stride[i];
    }
    for (const uint32_t *end = offsets + count; offsets < end;) {
        uint32_t run = MIN((size_t)(end - offsets), of->extent[last] - at[last]);
        for (uint32_t i = 0, stride = of->stride[last]; i < run; i++, offset += stride)
            *offsets++ = offset;
        at[last] += run;
        for (uint32_t i = last; i > 0 && at[i] == of->extent[i]; at[--i]++) {
            offset += of->stride[i - 1] - at[i] * of->stride[i];
            at[i] = 0;
        }
    }
}

static uint32_t *new_offsets(const factor_axis *axes, const axis_list *cells,
                             const axis_list *table) {
    size_t count = (size_t)cells_of(axes, cells);
    uint32_t *offsets = mem_new(uint32_t, count);
    projection of = project(axes, cells, table);
    if (offsets)
        fill_offsets(&of, 0, count, offsets);
    return offsets;
}

/* ---- Lists of axes. */

static axis_list filtered(const axis_list *list, const axis_list *other, bool keeps_common) {
    axis_list left = {0};
    for (uint32_t i = 0; i < list->count; i++)
        if (axes_have(other, list->id[i]) == keeps_common)
            left.id[left.count++] = list->id[i];
    return left;
}

static axis_list joined(axis_list front, const axis_list *back) {
    memcpy(front.id + front.count, back->id, back->count * sizeof *back->id);
    front.count += back->count;
    return front;
}

/* Axes that take the place of others keep their order among equals, if they are as many. */
static axis_list axes_before(const factor_axis *axes, const factor *one, const axis_list *after) {
    axis_list before = joined(filtered(after, &one->makes, false), &one->reads);
    sort_by_place(axes, &before);
    return before;
}

/* ---- Layers. */

/* The factor times the identity on the axes that only other layers of its pass touch. */
static bool widen(const factor_axis *axes, const factor *one, const axis_list *rows,
                  const axis_list *targets, factor *made) {
    *made = (factor){.kind = one->kind,
                     .n_rows = (uint32_t)cells_of(axes, rows),
                     .n_targets = (uint32_t)cells_of(axes, targets),
                     .digit_stride = one->digit_stride};
    size_t edges = (size_t)made->n_rows / one->n_rows * one->first_edge[one->n_rows], edge = 0;
    bool chooses = one->kind == FACTOR_CHOICE;
    uint32_t *row_of = new_offsets(axes, rows, &one->reads),
             *base = new_offsets(axes, rows, targets);
    uint32_t *shift = new_offsets(axes, &one->makes, targets);
    bool ok = row_of && base && shift &&
              (made->first_edge = mem_new_zero(uint32_t, made->n_rows + 1)) &&
              (made->target = mem_new(uint32_t, edges)) &&
              (made->reward = mem_new(double, chooses ? edges : made->n_rows)) &&
              (chooses ? !!(made->digit = mem_new(uint32_t, edges))
                       : !!(made->weight = mem_new(double, edges)));
    for (uint32_t node = 0; ok && node < made->n_rows; node++) {
        uint32_t row = row_of[node];
        for (uint32_t own = one->first_edge[row]; own < one->first_edge[row + 1]; own++, edge++) {
            made->target[edge] = base[node] + shift[one->target[own]];
            if (chooses) {
                made->reward[edge] = one->reward[own];
                made->digit[edge] = one->digit[own];
            } else {
                made->weight[edge] = one->weight[own];
            }
        }
        made->first_edge[node + 1] = edge;
        if (!chooses)
            made->reward[node] = one->reward[row];
    }
    mem_free(row_of);
    mem_free(base);
    mem_free(shift);
    return ok;
}

/* ---- Passes. */

/* The shape of a pass over `count` factors that end with `last`. */
typedef struct pass_shape {
    axis_list lanes, before;
    double n_lanes, most_nodes, most_edges;
    uint32_t width; /* 0 if it has too few lanes or too many nodes for tiles */
} pass_shape;

static pass_shape shape_of(const factor_axis *axes, const factor *last, uint32_t count,
                           const axis_list *after) {
    pass_shape shape = {.lanes = *after, .before = *after, .most_nodes = cells_of(axes, after)};
    for (const factor *one = last; one > last - count; one--) {
        shape.lanes = filtered(&shape.lanes, &one->makes, false);
        shape.before = axes_before(axes, one, &shape.before);
        double cells = cells_of(axes, &shape.before);
        shape.most_nodes = MAX(shape.most_nodes, cells);
        shape.most_edges =
            MAX(shape.most_edges, cells / one->n_rows * one->first_edge[one->n_rows]);
    }
    shape.n_lanes = cells_of(axes, &shape.lanes);
    shape.most_nodes /= shape.n_lanes;
    shape.most_edges /= shape.n_lanes;
    for (shape.width = WIDEST_TILE;
         shape.width * shape.most_nodes > TILE_CELLS || shape.width * LEAST_TILES > shape.n_lanes;)
        shape.width = shape.width > NARROWEST_TILE ? shape.width / 2 : 0;
    shape.width = shape.most_nodes * shape.n_lanes > TILE_CELLS ? shape.width : 0;
    return shape;
}

static uint32_t count_fused(const model_factors *model, const factor *last,
                            const axis_list *after) {
    uint32_t count = 1;
    for (; last - count >= model->chain && last[-(ptrdiff_t)count].kind == last->kind; count++) {
        pass_shape longer = shape_of(model->axes, last, count + 1, after);
        if (!longer.width || longer.most_nodes > MOST_FUSED_NODES ||
            longer.most_edges > MOST_FUSED_EDGES)
            break;
    }
    return count;
}

static bool add_layers(const factor_axis *axes, const factor *last, const axis_list *after,
                       const axis_list *lanes, table_pass *pass) {
    if (!(pass->owns_layers = pass->n_layers > 1)) {
        pass->layers = (factor *)last;
        return true;
    }
    bool ok = (pass->layers = mem_new_zero(factor, pass->n_layers));
    axis_list targets = filtered(after, lanes, false);
    for (uint32_t i = 0; ok && i < pass->n_layers; i++) {
        axis_list rows = axes_before(axes, last - i, &targets);
        ok = widen(axes, last - i, &rows, &targets, &pass->layers[i]);
        targets = rows;
    }
    return ok;
}

static bool are_same(const projection *a, const projection *b) {
    return a->count == b->count && !memcmp(a->extent, b->extent, a->count * sizeof *a->extent) &&
           !memcmp(a->stride, b->stride, a->count * sizeof *a->stride);
}

/* `table` is the layout of its input, and then of its output. One that is not tiled leaves that as
 * it computes it. */
static bool plan_pass(const model_factors *model, const factor *last, axis_list *table,
                      table_pass *pass) {
    const factor_axis *axes = model->axes;
    pass->n_layers = count_fused(model, last, table);
    pass_shape shape = shape_of(axes, last, pass->n_layers, table);
    axis_list targets = last->makes, rows = last->reads;
    if (pass->n_layers > 1) {
        rows = targets = filtered(table, &shape.lanes, false);
        for (uint32_t i = 0; i < pass->n_layers; i++)
            rows = axes_before(axes, last - i, &rows);
    }
    axis_list out = shape.width ? shape.before : joined(rows, &shape.lanes);
    pass->n_lanes = (uint32_t)shape.n_lanes;
    pass->is_tiled = shape.width;
    pass->width = shape.width ? shape.width : pass->n_lanes;
    pass->most_nodes = (uint32_t)shape.most_nodes;
    pass->lanes_in = project(axes, &shape.lanes, table);
    pass->lanes_out = project(axes, &shape.lanes, &out);
    pass->cells = (size_t)cells_of(axes, &out);
    pass->keeps_place = !pass->is_tiled || (are_same(&pass->lanes_in, &pass->lanes_out) &&
                                            (double)pass->cells == cells_of(axes, table));
    bool ok = add_layers(axes, last, table, &shape.lanes, pass) &&
              (pass->nodes_in = new_offsets(axes, &targets, table)) &&
              (!pass->is_tiled || (pass->nodes_out = new_offsets(axes, &rows, &out)));
    *table = out;
    return ok;
}

static double work_of(const table_pass *pass) {
    double work = (double)pass->cells;
    for (uint32_t i = 0; i < pass->n_layers; i++)
        work += pass->layers[i].first_edge[pass->layers[i].n_rows] *
                (pass->n_lanes < 4 ? pass->n_lanes : pass->n_lanes / 4.0);
    return work;
}

/* `read` is the layout of the table that the last chance before the first choice reads. */
static void plan_sweep(const model_factors *model, uint32_t n_states, const axis_list *read,
                       pass_list *made) {
    const table_pass *last = NULL;
    for (const table_pass *pass = made->items; pass < made->items + made->first_choice; pass++) {
        made->chance_work += pass->payment ? 0 : pass->work;
        last = pass->payment ? last : pass;
    }
    made->swept = made->first_choice;
    made->sweep_work = made->chance_work;
    if (!last || last->n_layers > 1)
        return;
    double saved = last->work - own_rows_work(last->layers, n_states);
    if (saved <= 0)
        return;
    made->swept = last - made->items;
    made->sweep_work -= saved;
    made->own_row = project(model->axes, &made->after_action, &last->layers->reads);
    made->own_lane = project(model->axes, &made->after_action, read);
}

bool plan_passes(const model_factors *model, uint32_t n_states, pass_list *made) {
    *made = (pass_list){.items = mem_new_zero(table_pass, model->count),
                        .after_action = model->last,
                        .first = model->last};
    axis_list read_by_chance = model->last;
    bool ok = made->items, has_chosen = false;
    for (uint32_t left = model->count; ok && left;) {
        const factor *last = &model->chain[left - 1];
        table_pass *pass = &made->items[made->count++];
        has_chosen |= last->kind == FACTOR_CHOICE;
        read_by_chance = last->kind == FACTOR_CHANCE ? made->first : read_by_chance;
        if ((pass->kind = last->kind) == FACTOR_PAYMENT) {
            pass->payment = last;
            pass->lanes_in = project(model->axes, &made->first, &last->reads);
            pass->cells = (size_t)cells_of(model->axes, &made->first);
            pass->keeps_place = true;
        } else {
            ok = plan_pass(model, last, &made->first, pass);
        }
        left -= MAX(pass->n_layers, 1);
        made->work += pass->work = ok ? work_of(pass) : 0;
        if (!has_chosen) {
            made->first_choice = made->count;
            made->after_action = made->first;
        }
    }
    if (ok)
        plan_sweep(model, n_states, &read_by_chance, made);
    return ok;
}

void pass_list_free(pass_list *list) {
    for (uint32_t i = 0; i < list->count; i++) {
        table_pass *pass = &list->items[i];
        for (uint32_t j = 0; pass->owns_layers && pass->layers && j < pass->n_layers; j++)
            factor_free(&pass->layers[j]);
        if (pass->owns_layers)
            mem_free(pass->layers);
        mem_free(pass->nodes_in);
        mem_free(pass->nodes_out);
    }
    mem_free(list->items);
}
