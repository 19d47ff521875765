/* Expressions on every cell of some axes. */
#include "base/error.h"
#include "base/extremes.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "language/factored/factoring.h"
#include "model/column.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>

enum {
    BLOCK = 512,
    WORK_BETWEEN_CHECKS = 1 << 27
};

double grid_cells(const grid *over) {
    double cells = 1;
    for (uint32_t i = 0; i < over->count; i++)
        cells *= over->axes[i]->extent;
    return cells;
}

axis_list grid_axes(const grid *over) {
    axis_list list = {over->count, {0}};
    for (uint32_t i = 0; i < over->count; i++)
        list.id[i] = over->axes[i]->id;
    return list;
}

node_list grid_nodes(factoring *job, const grid *over) {
    size_t room = 0;
    for (uint32_t i = 0; i < over->count; i++)
        room += over->axes[i]->nodes.count;
    node_list all = {arena_new(&job->pool, expr_id, room), 0};
    for (uint32_t i = 0; all.items && i < over->count; i++)
        for (uint32_t j = 0; j < over->axes[i]->nodes.count; j++)
            all.items[all.count++] = over->axes[i]->nodes.items[j];
    return all;
}

ALWAYS_INLINE void fill_column(const double *values, size_t extent, size_t stride, size_t first,
                               size_t count, double *column) {
    size_t coordinate = first / stride % extent, run = stride - first % stride;
    for (size_t at = 0; at < count; run = stride) {
        double value = values[coordinate];
        size_t end = MIN(at + run, count);
        for (; at + 4 <= end; at += 4)
            *(quad *)(column + at) = (quad){value, value, value, value};
        for (; at < end; at++)
            column[at] = value;
        coordinate = coordinate + 1 == extent ? 0 : coordinate + 1;
    }
}

VECTORISED void grid_fill(const grid *over, size_t first, size_t count, double *const *columns) {
    size_t stride = (size_t)grid_cells(over);
    for (uint32_t i = 0; i < over->count; i++) {
        const live_axis *axis = over->axes[i];
        stride /= axis->extent;
        for (size_t node = 0; node < axis->nodes.count; node++)
            fill_column(axis->values + node * axis->extent, axis->extent, stride, first,
                        lanes_padded(count), *columns++);
    }
}

VECTORISED void add_up_terms(double *const *columns, uint32_t n_terms, size_t count,
                             double *extremes) {
    for (size_t term = 0; term < n_terms; term++) {
        extremes[2 * term] = greatest_of(columns[term], count, 1, extremes[2 * term]);
        extremes[2 * term + 1] = greatest_of(columns[term], count, -1, extremes[2 * term + 1]);
        for (size_t at = 0; term && at < count; at += LANE_GROUP)
            *(quad *)(columns[0] + at) += *(const quad *)(columns[term] + at);
    }
}

void add_extremes(reward_bounds *bounds, const double *extremes, uint32_t n_terms) {
    for (size_t term = 0; term < n_terms; term++) {
        bounds->gains += extremes[2 * term];
        bounds->losses += extremes[2 * term + 1];
    }
}

typedef struct evaluation {
    const grid *over;
    const kernel *code;
    uint32_t n_inputs, n_terms;
    size_t first, count; /* cells */
    double *sums;
    double *extremes; /* for each range */
    atomic_bool out_of_memory;
} evaluation;

static void evaluate_cells(void *context, range part) {
    evaluation *job = context;
    size_t n_columns = job->n_inputs + job->n_terms;
    size_t lanes = MIN(BLOCK, lanes_padded(part.end - part.begin));
    double *room = mem_new(double, n_columns *(1 + lanes) + kernel_scratch(job->code));
    if (!room) {
        job->out_of_memory = true;
        return;
    }
    double **columns = (double **)room, **terms = columns + job->n_inputs;
    for (size_t i = 0; i < n_columns; i++)
        columns[i] = room + n_columns + i * lanes;
    for (size_t at = job->first + part.begin, end = job->first + part.end; at < end; at += BLOCK) {
        size_t count = MIN(BLOCK, end - at);
        grid_fill(job->over, at, count, columns);
        kernel_run(job->code, (const double *const *)columns, terms, count,
                   room + n_columns * (1 + lanes));
        add_up_terms(terms, job->n_terms, count,
                     job->extremes + 2 * (size_t)job->n_terms * part.slot);
        memcpy(job->sums + at, terms[0], count * sizeof(double));
    }
    mem_free(room);
}

static bool evaluate_in_waves(factoring *job, evaluation *work, reward_bounds *bounds) {
    size_t cells = (size_t)grid_cells(work->over), width = 2 * (size_t)work->n_terms;
    size_t cell_work = kernel_length(work->code) + work->n_inputs, ranges = 1;
    size_t most_ranges = MIN(cells * cell_work / 1000 + 1, MOST_RANGES);
    if (!(work->extremes = arena_new(&job->pool, double, most_ranges *width)))
        return fail_memory(job->error);
    for (; work->first < cells; work->first += work->count) {
        work->count = MIN(cells - work->first, howmany(WORK_BETWEEN_CHECKS, cell_work));
        uint32_t used =
            parallel_range(work->count, work->count * cell_work / 2, evaluate_cells, work);
        ranges = MAX(ranges, used);
        if (work->out_of_memory)
            return fail_memory(job->error);
        if (!watch_goes_on(job->limits, job->error))
            return false;
    }
    for (size_t i = width; i < ranges * width; i++)
        work->extremes[i % width] = fmax(work->extremes[i % width], work->extremes[i]);
    if (bounds)
        add_extremes(bounds, work->extremes, work->n_terms);
    return true;
}

double *grid_evaluate(factoring *job, const grid *over, node_list terms, reward_bounds *bounds) {
    node_list inputs = grid_nodes(job, over);
    kernel *code =
        inputs.items ? kernel_new(&job->graph, inputs.items, inputs.count, terms.items, terms.count)
                     : NULL;
    evaluation work = {.over = over,
                       .code = code,
                       .n_inputs = inputs.count,
                       .n_terms = terms.count,
                       .sums = code ? mem_new(double, (size_t)grid_cells(over)) : NULL};
    if (!(work.sums ? evaluate_in_waves(job, &work, bounds) : fail_memory(job->error)))
        mem_free(take(work.sums));
    kernel_free(code);
    return work.sums;
}
