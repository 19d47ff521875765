#include "solve/factored/sweep.h"

#include "base/memory.h"
#include "solver/kernel.h"

static const factor *shortcut_of(const policy_chain *chain) {
    return chain->tables->passes.items[chain->tables->passes.swept].layers;
}

static size_t work_of_rows(const policy_chain *chain) {
    return (size_t)own_rows_work(shortcut_of(chain), chain->n_states);
}

/* ---- Each state's row. */

static bool open_shortcut(policy_chain *chain) {
    const pass_list *passes = &chain->tables->passes;
    const factor *layer = shortcut_of(chain);
    size_t edges = layer->first_edge[layer->n_rows];
    uint32_t *offset = mem_new(uint32_t, edges);
    chain->all = (offset_rows){layer->first_edge, offset, layer->weight};
    chain->is_packed = 2 * (size_t)chain->n_states <= layer->n_rows;
    for (size_t edge = 0; offset && edge < edges; edge++)
        offset[edge] = passes->items[passes->swept].nodes_in[layer->target[edge]];
    return offset && (chain->row = mem_new(uint32_t, chain->n_states)) &&
           (chain->lane = mem_new(uint32_t, chain->n_states));
}

static void locate_rows(void *context, range states) {
    const policy_chain *chain = context;
    const pass_list *passes = &chain->tables->passes;
    const bool *terminal = chain->tables->model->terminal;
    for (uint32_t state = states.begin; state < states.end; state++) {
        uint32_t cell = terminal && terminal[state] ? 0 : chain->after[state];
        chain->row[state] = offset_of(&passes->own_row, cell);
        chain->lane[state] = offset_of(&passes->own_lane, cell);
    }
}

static void copy_rows(void *context, range states) {
    const policy_chain *chain = context;
    const uint32_t *first_edge = (const uint32_t *)chain->first_edge.data;
    uint32_t *offset = (uint32_t *)chain->offset.data;
    double *weight = (double *)chain->weight.data;
    for (uint32_t state = states.begin; state < states.end; state++) {
        uint32_t from = chain->all.first_edge[chain->row[state]], lane = chain->lane[state];
        for (uint32_t edge = first_edge[state]; edge < first_edge[state + 1]; edge++, from++) {
            offset[edge] = lane + chain->all.offset[from];
            weight[edge] = chain->all.weight[from];
        }
    }
}

static bool pack_rows(policy_chain *chain) {
    const uint32_t *all = chain->all.first_edge;
    uint32_t *first_edge =
        buffer_renew(&chain->first_edge, chain->n_states + (size_t)1, sizeof(uint32_t));
    size_t edges = 0;
    for (uint32_t state = 0; first_edge && state < chain->n_states; state++) {
        first_edge[state] = (uint32_t)edges;
        edges += all[chain->row[state] + 1] - all[chain->row[state]];
    }
    if (!first_edge)
        return false;
    if (edges > all[shortcut_of(chain)->n_rows]) { /* many states share the long rows */
        chain->is_packed = false;
        return true;
    }
    first_edge[chain->n_states] = (uint32_t)edges;
    if (!buffer_renew(&chain->offset, edges, sizeof(uint32_t)) ||
        !buffer_renew(&chain->weight, edges, sizeof(double)))
        return false;
    parallel_range(chain->n_states, 2 * edges, copy_rows, chain);
    return true;
}

static bool find_rows(policy_chain *chain) {
    if (!chain->lane && !open_shortcut(chain))
        return false;
    parallel_range(chain->n_states, 8 * (size_t)chain->n_states, locate_rows, chain);
    chain->is_stale = false;
    return !chain->is_packed || pack_rows(chain);
}

/* ---- A sweep. */

typedef struct sweeping {
    const policy_chain *chain;
    const double *table, *base;
    double *out;
} sweeping;

static void take_cells(void *context, range states) {
    const sweeping job = *(const sweeping *)context;
    const bool *terminal = job.chain->tables->model->terminal;
    const uint32_t *after = job.chain->after;
    for (size_t state = states.begin; state < states.end; state++)
        job.out[state] =
            job.base[state] + (terminal && terminal[state] ? 0 : job.table[after[state]]);
}

ALWAYS_INLINE void sum_rows(sweeping job, range states, offset_rows rows, bool is_packed) {
    const bool *terminal = job.chain->tables->model->terminal;
    const uint32_t *row_of = job.chain->row, *lane_of = job.chain->lane;
    for (size_t state = states.begin; state < states.end; state++) {
        size_t row = is_packed ? state : row_of[state];
        size_t first = rows.first_edge[row], count = rows.first_edge[row + 1] - first;
        const double *then = job.table + (is_packed ? 0 : lane_of[state]);
        double sum = count <= SHORT_ROW
                         ? dot_short(rows.weight + first, rows.offset + first, count, then)
                         : dot_gathered(rows.weight + first, rows.offset + first, count, then);
        job.out[state] = job.base[state] + (terminal && terminal[state] ? 0 : sum);
    }
}

VECTORISED static void sum_own_rows(void *context, range states) {
    const sweeping *job = context;
    const policy_chain *chain = job->chain;
    if (chain->is_packed)
        sum_rows(*job, states,
                 (offset_rows){(const uint32_t *)chain->first_edge.data,
                               (const uint32_t *)chain->offset.data,
                               (const double *)chain->weight.data},
                 true);
    else
        sum_rows(*job, states, chain->all, false);
}

bool sweep_chain(policy_chain *chain, const double *values, double scale, const double *base,
                 double *out) {
    const pass_list *passes = &chain->tables->passes;
    bool has_shortcut = passes->swept < passes->first_choice;
    lane_table table;
    if ((has_shortcut && chain->is_stale && !find_rows(chain)) ||
        !run_tables(chain->tables,
                    (table_run){.values = values, .scale = scale, .end = passes->swept}, &table))
        return false;
    sweeping job = {chain, table.values, base, NULL};
    job.out = out;
    parallel_range(chain->n_states, has_shortcut ? work_of_rows(chain) : chain->n_states,
                   has_shortcut ? sum_own_rows : take_cells, &job);
    return true;
}

void policy_chain_close(policy_chain *chain) {
    mem_free((void *)chain->all.offset);
    mem_free(chain->row);
    mem_free(chain->lane);
    buffer_free(&chain->first_edge);
    buffer_free(&chain->offset);
    buffer_free(&chain->weight);
}
