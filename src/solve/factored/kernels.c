/* The arithmetic of a pass. A lane's result does not depend on how the lanes are grouped. */
#include "base/extremes.h"
#include "solve/factored/passes.h"
#include "solver/kernel.h"

typedef uint64_t quad_marks __attribute__((vector_size(32), aligned(8), may_alias));

#define ALL(x) ((quad){x, x, x, x})
#define CHOOSE(mask, yes, no) (((mask) & (quad_marks)(yes)) | (~(mask) & (quad_marks)(no)))

/* Calls `function` on `quads` groups of lanes from `lane`. The last call may overlap those before.
 */
#define FOR_GROUPS(function, job, row, most, ...)                                                  \
    for (size_t lane = 0, left; (left = (job)->width - lane);) {                                   \
        if (left >= 4 * (most)) {                                                                  \
            function(job, row, lane, most, ##__VA_ARGS__);                                         \
            lane += 4 * (most);                                                                    \
        } else if (left > 8 && (job)->width >= 16) {                                               \
            function(job, row, left < 16 ? (job)->width - 16 : lane, 4, ##__VA_ARGS__);            \
            lane += left < 16 ? left : 16;                                                         \
        } else if (left > 4 && (job)->width >= 8) {                                                \
            function(job, row, left < 8 ? (job)->width - 8 : lane, 2, ##__VA_ARGS__);              \
            lane += left < 8 ? left : 8;                                                           \
        } else {                                                                                   \
            function(job, row, left < 4 ? (job)->width - 4 : lane, 1, ##__VA_ARGS__);              \
            lane += left < 4 ? left : 4;                                                           \
        }                                                                                          \
    }

ALWAYS_INLINE bool is_run(const factor *layer, size_t first, size_t count) {
    return count >= 8 && layer->targets_rise &&
           layer->target[first + count - 1] - layer->target[first] == count - 1;
}

/* ---- Chances. */

ALWAYS_INLINE void expect_lanes(const layer_work *job, size_t row, size_t lane, int quads) {
    const factor *layer = job->layer;
    double paid = job->pay * layer->reward[row];
    quad each = ALL(paid), sum[8] = {each, each, each, each, each, each, each, each};
    for (size_t edge = layer->first_edge[row], end = layer->first_edge[row + 1]; edge < end;
         edge++) {
        const quad *then = (const quad *)(job->in.values + layer->target[edge] * job->width + lane);
        double weight = layer->weight[edge];
#pragma GCC unroll 8
        for (int i = 0; i < quads; i++)
            sum[i] += weight * then[i];
    }
#pragma GCC unroll 8
    for (int i = 0; i < quads; i++)
        ((quad *)(job->out.values + row * job->width + lane))[i] = sum[i];
}

ALWAYS_INLINE double expect_one(const layer_work *job, size_t row, size_t lane) {
    const factor *layer = job->layer;
    size_t first = layer->first_edge[row], count = layer->first_edge[row + 1] - first;
    const double *weight = layer->weight + first, *then = job->in.values + lane;
    const uint32_t *target = layer->target + first;
    double sum = 0;
    if (job->width > 1)
        for (size_t i = 0; i < count; i++)
            sum += weight[i] * then[target[i] * job->width];
    else
        sum = count <= SHORT_ROW            ? dot_short(weight, target, count, then)
              : is_run(layer, first, count) ? dot_contiguous(weight, then + *target, count)
                                            : dot_gathered(weight, target, count, then);
    return job->pay * layer->reward[row] + sum;
}

/* ---- Choices. They pass over NaN, and leave -INFINITY where there is no edge. */

ALWAYS_INLINE uint64_t mark_of(const factor *layer, size_t edge) {
    return (uint64_t)(layer->digit[edge] * layer->digit_stride) << MARK_ACTION_SHIFT;
}

/* The least that ties with `value`. */
ALWAYS_INLINE double tied_with(const layer_work *job, double value) {
    double margin = job->ties.share * fabs(value);
    return value - (margin < job->ties.widest ? margin : job->ties.widest);
}

ALWAYS_INLINE void choose_lanes(const layer_work *job, size_t row, size_t lane, int quads,
                                bool by_size) {
    const factor *layer = job->layer;
    quad best[4];
    quad_marks marks[4];
#pragma GCC unroll 4
    for (int i = 0; i < quads; i++) {
        best[i] = ALL(-INFINITY);
        marks[i] = (quad_marks){0};
    }
    for (size_t edge = layer->first_edge[row], end = layer->first_edge[row + 1]; edge < end;
         edge++) {
        size_t at = layer->target[edge] * job->width + lane;
        double paid = job->pay * layer->reward[edge];
        uint64_t own = mark_of(layer, edge);
#pragma GCC unroll 4
        for (int i = 0; i < quads; i++) {
            quad value = paid + ((const quad *)(job->in.values + at))[i];
            quad margin = ALL(job->ties.widest);
            if (by_size) {
                quad own_margin = job->ties.share * SIZE_OF(value);
                margin = BLEND(own_margin < margin, own_margin, margin);
            }
            quad_marks wins = (quad_marks)(value - margin > best[i]);
            best[i] = (quad)CHOOSE(wins, value, best[i]);
            marks[i] = CHOOSE(wins, ((const quad_marks *)(job->in.marks + at))[i] + own, marks[i]);
        }
    }
#pragma GCC unroll 4
    for (int i = 0; i < quads; i++) {
        ((quad *)(job->out.values + row * job->width + lane))[i] = best[i];
        ((quad_marks *)(job->out.marks + row * job->width + lane))[i] = marks[i];
    }
}

ALWAYS_INLINE double value_of_edge(const layer_work *job, size_t edge, size_t lane) {
    return job->pay * job->layer->reward[edge] +
           job->in.values[job->layer->target[edge] * job->width + lane];
}

/* Narrows the edges to the block that holds the first within the margin of the best, and returns
 * the best. */
ALWAYS_INLINE double scan_run(const layer_work *job, size_t *first, size_t end) {
    enum {
        BLOCK = 32
    };
    const double *reward = job->layer->reward + *first;
    const double *then = job->in.values + job->layer->target[*first];
    double best = -INFINITY, leader = -INFINITY;
    size_t count = end - *first, at = 0, block = 0;
    for (; at + BLOCK <= count; at += BLOCK) {
        quad most[2] = {ALL(-INFINITY), ALL(-INFINITY)};
#pragma GCC unroll 8
        for (size_t i = 0; i < BLOCK / 4; i++) {
            quad value =
                job->pay * ((const quad *)(reward + at))[i] + ((const quad *)(then + at))[i];
            raise_lanes(&most[i % 2], &value);
        }
        raise_lanes(&most[0], &most[1]);
        double found = greatest_lane(&most[0]);
        best = larger(found, best);
        block = tied_with(job, found) > leader ? at : block;
        leader = block == at ? found : leader;
    }
    for (; at < count; at++)
        best = larger(job->pay * reward[at] + then[at], best);
    *first += leader >= tied_with(job, best) ? block : count - count % BLOCK;
    return best;
}

ALWAYS_INLINE void choose_one(const layer_work *job, size_t row, size_t lane) {
    const factor *layer = job->layer;
    size_t edge = layer->first_edge[row], end = layer->first_edge[row + 1];
    double best = -INFINITY;
    if (job->width == 1 && is_run(layer, edge, end - edge))
        best = scan_run(job, &edge, end);
    else
        for (size_t one = edge; one < end; one++)
            best = larger(value_of_edge(job, one, lane), best);
    for (double tied = tied_with(job, best);
         edge < end && !(value_of_edge(job, edge, lane) >= tied);)
        edge++;
    job->out.values[row * job->width + lane] = best;
    job->out.marks[row * job->width + lane] =
        edge < end ? job->in.marks[layer->target[edge] * job->width + lane] + mark_of(layer, edge)
                   : 0;
}

VECTORISED void apply_layer(void *context, range rows) {
    layer_work own = *(const layer_work *)context, *job = &own;
    const factor layer = *job->layer;
    job->layer = &layer;
    for (size_t row = rows.begin; row < rows.end; row++) {
        if (job->width >= 4 && layer.kind == FACTOR_CHANCE) {
            FOR_GROUPS(expect_lanes, job, row, 8)
        } else if (job->width >= 4 && !job->is_strict && isinf(job->ties.share)) {
            FOR_GROUPS(choose_lanes, job, row, 4, false)
        } else if (job->width >= 4 && !job->is_strict) {
            FOR_GROUPS(choose_lanes, job, row, 4, true)
        } else if (layer.kind == FACTOR_CHANCE) {
            for (size_t lane = 0; lane < job->width; lane++)
                job->out.values[row * job->width + lane] = expect_one(job, row, lane);
        } else {
            for (size_t lane = 0; lane < job->width; lane++)
                choose_one(job, row, lane);
        }
    }
}

/* ---- Between a table and a tile. */

/* Moves `count` lanes of a node, which in the table lie at these offsets, or one after another. */
ALWAYS_INLINE void move_lanes(const transfer *job, size_t node, size_t lane, size_t count,
                              bool gathers, bool are_together) {
    size_t base = job->nodes[node], at = node * job->width + lane, i = 0;
    const uint32_t *lanes = job->lanes + lane;
    const lane_table table = job->table, tile = job->tile;
    for (size_t cell = base + *lanes; are_together && i + 4 <= count; i += 4, cell += 4) {
        if (gathers)
            *(quad *)(tile.values + at + i) = job->scale * *(const quad *)(table.values + cell);
        else
            *(quad *)(table.values + cell) = *(const quad *)(tile.values + at + i);
        if (tile.marks && gathers && table.marks)
            *(quad_marks *)(tile.marks + at + i) = *(const quad_marks *)(table.marks + cell);
        else if (tile.marks && gathers)
            *(quad_marks *)(tile.marks + at + i) = cell + (quad_marks){0, 1, 2, 3};
        else if (tile.marks)
            *(quad_marks *)(table.marks + cell) = *(const quad_marks *)(tile.marks + at + i);
    }
#pragma GCC unroll 8
    for (; i < count; i++) {
        size_t cell = base + lanes[i];
        if (gathers)
            tile.values[at + i] = job->scale * table.values[cell];
        else
            table.values[cell] = tile.values[at + i];
        if (tile.marks && gathers)
            tile.marks[at + i] = table.marks ? table.marks[cell] : cell;
        else if (tile.marks)
            table.marks[cell] = tile.marks[at + i];
    }
}

/* Lanes that lie apart go a cache line of the tile at a time, while the nodes run through the
 * table. */
ALWAYS_INLINE void move_nodes(transfer job, range nodes, bool gathers) {
    for (size_t lane = 0, count; lane < job.width; lane += count) {
        for (count = 1;
             lane + count < job.width && job.lanes[lane + count] == job.lanes[lane] + count;)
            count++;
        if (count >= 4) {
            for (size_t node = nodes.begin; node < nodes.end; node++)
                move_lanes(&job, node, lane, count, gathers, true);
        } else if (job.width - lane >= 8) {
            count = 8;
            for (size_t node = nodes.begin; node < nodes.end; node++)
                move_lanes(&job, node, lane, 8, gathers, false);
        } else {
            count = job.width - lane;
            for (size_t node = nodes.begin; node < nodes.end; node++)
                move_lanes(&job, node, lane, count, gathers, false);
        }
    }
}

ALWAYS_INLINE void move_with_or_without_marks(transfer job, range nodes, bool gathers) {
    if (job.tile.marks) {
        move_nodes(job, nodes, gathers);
    } else {
        job.tile.marks = NULL; /* now the compiler knows */
        move_nodes(job, nodes, gathers);
    }
}

VECTORISED void gather_nodes(void *context, range nodes) {
    move_with_or_without_marks(*(const transfer *)context, nodes, true);
}

VECTORISED void scatter_nodes(void *context, range nodes) {
    move_with_or_without_marks(*(const transfer *)context, nodes, false);
}
