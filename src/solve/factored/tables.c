#include "solve/factored/tables.h"

#include "base/sort.h"
#include "base/team.h"
#include "base/vector.h"
#include "solver/operator/matrix_free.h"

#include <math.h>
#include <stdatomic.h>
#include <sys/param.h>

enum {
    PAID_AT_A_TIME = 1024,
    LINE = 8 /* cells of a cache line */
};

typedef struct running {
    table_runner *runner;
    table_run run;
    const table_pass *pass;
    lane_table in, out;
    double scale; /* that `in` still needs */
    int side;     /* of the buffers that `in` is in, or -1 while it is the caller's */
    double unchecked_work;
    range wave; /* the tiles or rows at hand */
    uint32_t workers;
    atomic_uint tiles_taken[MOST_RANGES]; /* of each worker's share */
} running;

/* On a cache line's boundary, or NULL. */
static void *renew_cells(buffer *room, size_t count) {
    char *data = buffer_renew(room, count + LINE, sizeof(double));
    return data ? data + -(uintptr_t)data % (LINE * sizeof(double)) : NULL;
}

/* Finds room for the output. That of a pass that keeps its place is the input's own, if it is large
 * enough. */
static bool place_output(running *job, size_t cells, bool keeps_place, bool has_marks) {
    table_runner *runner = job->runner;
    int side = job->side < 0 ? 0 : job->side ^ !keeps_place;
    job->side = side;
    job->out.marks = NULL;
    return (job->out.values = renew_cells(&runner->values[side], cells)) &&
           (!has_marks || (job->out.marks = renew_cells(&runner->marks[side], cells)));
}

/* A long pass goes in waves of its `count` tiles or rows. False if it is stopped. */
static bool run_in_waves(running *job, uint32_t count, void (*run_wave)(running *job)) {
    control *c = job->runner->control;
    uint64_t waves = (uint64_t)fmin(floor(job->pass->work / UNINTERRUPTED_WORK) + 1, count);
    for (uint64_t wave = 0; wave < waves; wave++) {
        if (job->unchecked_work >= UNINTERRUPTED_WORK) {
            if (c && control_interrupted(c))
                return false;
            job->unchecked_work = 0;
        }
        job->wave = (range){count * wave / waves, count * (wave + 1) / waves, 0};
        run_wave(job);
        job->unchecked_work += job->pass->work / (double)waves;
    }
    return true;
}

/* ---- Landing, and paying. */

static void land_cells(void *context, range cells) {
    const running *job = context;
    const uint32_t *landing = job->runner->model->landing;
    const double *values = job->in.values, scale = job->scale, at_end = job->run.at_end;
    double *out = job->out.values;
    for (size_t cell = cells.begin; cell < cells.end; cell++) {
        uint32_t state = landing ? landing[cell] : cell;
        out[cell] = state < LANDS_IN_SINK    ? scale * values[state]
                    : state == LANDS_IN_SINK ? at_end
                                             : INFINITY;
    }
}

static bool land(running *job) {
    const model_factors *model = job->runner->model;
    size_t cells = (size_t)cells_of(model->axes, &model->last);
    if (!place_output(job, cells, false, false))
        return false;
    parallel_range(cells, cells, land_cells, job);
    job->in = job->out;
    job->scale = 1;
    return true;
}

VECTORISED static void pay_cells(void *context, range cells) {
    const running *job = context;
    const projection *where = &job->pass->lanes_in;
    const double *reward = job->pass->payment->reward, pay = job->run.pay;
    double *values = job->in.values;
    size_t cell = cells.begin;
    for (; where->count == 1 && where->stride[0] == 1 && cell + 4 <= cells.end; cell += 4)
        *(quad *)(values + cell) += pay * *(const quad *)(reward + cell);
    for (uint32_t offsets[PAID_AT_A_TIME]; cell < cells.end; cell += PAID_AT_A_TIME) {
        size_t count = MIN(PAID_AT_A_TIME, cells.end - cell);
        fill_offsets(where, cell, count, offsets);
        for (size_t i = 0; i < count; i++)
            values[cell + i] += pay * reward[offsets[i]];
    }
}

/* ---- A pass in tiles. */

static size_t tile_room(const table_pass *pass) {
    return (size_t)pass->most_nodes * pass->width;
}

/* Neighbouring tiles share cache lines, so a worker does its own run of them before it helps with
 * another's. Returns the first lane, or SIZE_MAX once none is left. */
static size_t take_tile(running *job, size_t worker, uint32_t *shares_done) {
    size_t tiles = job->wave.end - job->wave.begin;
    for (; *shares_done < job->workers; ++*shares_done) {
        size_t share = (worker + *shares_done) % job->workers;
        size_t tile = tiles * share / job->workers + job->tiles_taken[share]++;
        if (tile < tiles * (share + 1) / job->workers)
            return (job->wave.begin + tile) * job->pass->width;
    }
    return SIZE_MAX;
}

static void run_tiles(void *context, size_t worker) {
    running *job = context;
    const table_pass *pass = job->pass;
    size_t room = tile_room(pass);
    double *cells = (double *)renew_cells(&(buffer){job->runner->gathered.data, 0, SIZE_MAX}, 0) +
                    4 * room * worker;
    uint32_t *lanes = (uint32_t *)job->runner->offsets.data + worker * pass->width;
    bool has_marks = pass->kind == FACTOR_CHOICE;
    lane_table tiles[] = {{cells, has_marks ? (uint64_t *)(cells + 2 * room) : NULL},
                          {cells + room, has_marks ? (uint64_t *)(cells + 3 * room) : NULL}};
    uint32_t shares_done = 0;
    for (size_t first; (first = take_tile(job, worker, &shares_done)) != SIZE_MAX;) {
        size_t width = MIN(pass->width, pass->n_lanes - first);
        fill_offsets(&pass->lanes_in, first, width, lanes);
        gather_nodes(&(transfer){job->in, tiles[0], pass->nodes_in, lanes, width, job->scale},
                     (range){0, pass->layers[0].n_targets, 0});
        for (uint32_t i = 0; i < pass->n_layers; i++)
            apply_layer(&(layer_work){&pass->layers[i], tiles[i % 2], tiles[1 - i % 2], width,
                                      job->run.pay, job->run.ties, job->run.is_strict},
                        (range){0, pass->layers[i].n_rows, 0});
        fill_offsets(&pass->lanes_out, first, width, lanes);
        scatter_nodes(
            &(transfer){job->out, tiles[pass->n_layers % 2], pass->nodes_out, lanes, width, 1},
            (range){0, pass->layers[pass->n_layers - 1].n_rows, 0});
    }
}

static void run_wave_of_tiles(running *job) {
    for (size_t share = 0; share < job->workers; share++)
        job->tiles_taken[share] = 0;
    team_run(job->workers, run_tiles, job);
}

static bool run_in_tiles(running *job) {
    const table_pass *pass = job->pass;
    size_t workers = MIN(MIN(team_cores(), MOST_RANGES), howmany(pass->n_lanes, pass->width));
    if (!renew_cells(&job->runner->gathered, 4 * tile_room(pass) * workers) ||
        !buffer_renew(&job->runner->offsets, workers * pass->width, sizeof(uint32_t)) ||
        !place_output(job, pass->cells, pass->keeps_place, pass->kind == FACTOR_CHOICE))
        return false;
    job->workers = workers;
    return run_in_waves(job, howmany(pass->n_lanes, pass->width), run_wave_of_tiles);
}

/* ---- A pass over all its lanes at once. */

/* These two count from the first row of the wave. */
static uint32_t first_row_of(const void *items, uint32_t slot, uint32_t ranges) {
    const running *job = items;
    const uint32_t *first_edge = job->pass->layers->first_edge + job->wave.begin;
    uint32_t rows = job->wave.end - job->wave.begin;
    uint64_t edges = first_edge[rows] - first_edge[0];
    return first_at_least(first_edge, rows, first_edge[0] + (uint32_t)(edges * slot / ranges));
}

static void run_rows(void *context, range rows) {
    const running *job = context;
    apply_layer(&(layer_work){job->pass->layers, job->in, job->out, job->pass->width, job->run.pay,
                              job->run.ties, job->run.is_strict},
                (range){job->wave.begin + rows.begin, job->wave.begin + rows.end, rows.slot});
}

static void run_wave_of_rows(running *job) {
    const uint32_t *first_edge = job->pass->layers->first_edge;
    size_t edges = first_edge[job->wave.end] - first_edge[job->wave.begin];
    parallel_range_by(first_row_of, job, job->wave.end - job->wave.begin,
                      edges * howmany(job->pass->width, 4) / 2, run_rows, job);
}

static bool run_whole(running *job) {
    const table_pass *pass = job->pass;
    const factor *layer = pass->layers;
    size_t cells = (size_t)layer->n_targets * pass->width;
    bool has_marks = pass->kind == FACTOR_CHOICE;
    double *values = renew_cells(&job->runner->gathered, cells * (1 + has_marks));
    uint32_t *lanes = buffer_renew(&job->runner->offsets, pass->width, sizeof(uint32_t));
    if (!values || !lanes)
        return false;
    lane_table input = {values, has_marks ? (uint64_t *)(values + cells) : NULL};
    fill_offsets(&pass->lanes_in, 0, pass->width, lanes);
    parallel_range(layer->n_targets, cells / 2, gather_nodes,
                   &(transfer){job->in, input, pass->nodes_in, lanes, pass->width, job->scale});
    job->in = input;
    return place_output(job, pass->cells, true, has_marks) &&
           run_in_waves(job, layer->n_rows, run_wave_of_rows);
}

/* ---- The whole. */

bool table_runner_open(table_runner *runner, const model_factors *model, uint32_t n_states) {
    *runner = (table_runner){.model = model};
    return plan_passes(model, n_states, &runner->passes);
}

bool run_tables(table_runner *runner, table_run run, lane_table *made) {
    const pass_list *passes = &runner->passes;
    running job = {runner, run, .in = {(double *)run.values}, .scale = run.scale, .side = -1};
    bool reads_states =
        !runner->model->landing && run.end && passes->first_choice && !passes->items[0].payment;
    if (!reads_states && !land(&job))
        return false;
    for (uint32_t i = 0; i < run.end; i++) {
        job.pass = &passes->items[i];
        if (job.pass->payment) {
            if (run.pay != 0)
                parallel_range(job.pass->cells, job.pass->cells / 2, pay_cells, &job);
            continue;
        }
        if (!(job.pass->is_tiled ? run_in_tiles : run_whole)(&job))
            return false;
        job.in = job.out;
        job.scale = 1;
    }
    *made = job.in;
    return true;
}

void table_runner_close(table_runner *runner) {
    pass_list_free(&runner->passes);
    buffer *all[] = {&runner->values[0], &runner->values[1], &runner->marks[0],
                     &runner->marks[1],  &runner->gathered,  &runner->offsets};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        buffer_free(all[i]);
}
