#include "language/staged/draw.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "language/fault.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum {
    OUTCOMES_BETWEEN_CHECKS = 1 << 16
};

bool draw_find_laws(draw_table *draw, const link_plan *link, const frame *nodes,
                    mdpd_error *error) {
    uint32_t *law_of_node = renew(&draw->law_of_node, uint32_t, nodes->rows);
    if (!law_of_node || !renew(&draw->arguments, double, link->arguments.count) ||
        !frame_merge(nodes, link->law_keys, law_of_node, &draw->laws, link->laws.n_columns))
        return fail_memory(error);
    return frame_compute(&draw->laws, &link->laws.fixed, NULL, draw->limits, error);
}

static bool find_outcomes(draw_table *draw, const link_plan *link, uint32_t row,
                          law_outcomes *found, mdpd_error *error) {
    double *arguments = (double *)draw->arguments.data;
    for (uint32_t i = 0; i < link->arguments.count; i++)
        arguments[i] = frame_column(&draw->laws, link->arguments.items[i])[row];
    if (!law_find_outcomes(&link->draw->law, arguments, &draw->cache, found))
        return fail_memory(error);
    if ((draw->unwatched += found->count) < OUTCOMES_BETWEEN_CHECKS)
        return true;
    draw->unwatched = 0;
    return watch_goes_on(draw->limits, error);
}

static uint32_t count_possible(law_outcomes found) {
    uint32_t possible = 0;
    for (uint32_t i = 0; i < found.count; i++)
        possible += found.probability[i] > 0;
    return possible;
}

static double probability_of(law_outcomes found, double value) {
    double at = isnan(value) && isnan(found.first) ? 0 : value - found.first;
    return at >= 0 && at < found.count ? found.probability[(uint32_t)at] : 0;
}

bool draw_reweigh(draw_table *draw, const link_plan *link, bool *fits, mdpd_error *error) {
    const uint32_t *first = (const uint32_t *)draw->first_outcome.data;
    const double *value = (const double *)draw->value.data;
    double *weight = (double *)draw->weight.data;
    size_t needed = 0;
    for (uint32_t row = 0; row < draw->laws.rows && *fits; row++) {
        law_outcomes found;
        if (!find_outcomes(draw, link, row, &found, error))
            return false;
        uint32_t placed = 0;
        for (uint32_t i = first[row]; i < first[row + 1]; i++)
            placed += (weight[i] = probability_of(found, value[i])) > 0;
        *fits = placed == count_possible(found);
        needed += placed;
    }
    *fits &= 2 * needed >= first[draw->laws.rows];
    return true;
}

static bool check_edges(double edges, const link_plan *link, mdpd_error *error) {
    if (edges <= LIMIT_TRANSITIONS)
        return true;
    fault_set(error, MDPD_TOO_LARGE, link->draw->place,
              "this draw gives one stage %.3g outcomes or more, past the limit of %u; use fewer "
              "states or actions, or a narrower law",
              edges, LIMIT_TRANSITIONS);
    return false;
}

static bool list_outcomes(draw_table *draw, const link_plan *link, mdpd_error *error) {
    uint32_t *first = renew(&draw->first_outcome, uint32_t, draw->laws.rows + (size_t)1), count = 0;
    if (!first)
        return fail_memory(error);
    draw->value.length = draw->weight.length = 0;
    for (uint32_t row = 0; row < draw->laws.rows; row++) {
        law_outcomes found;
        if (!find_outcomes(draw, link, row, &found, error) ||
            !check_edges((double)count + found.count, link, error))
            return false;
        if (!buffer_reserve(&draw->value, found.count * sizeof(double)) ||
            !buffer_reserve(&draw->weight, found.count * sizeof(double)))
            return fail_memory(error);
        first[row] = count;
        for (uint32_t i = 0; i < found.count; i++) {
            ((double *)draw->value.data)[count] = found.first + i;
            ((double *)draw->weight.data)[count] = found.probability[i];
            count += found.probability[i] > 0;
        }
        draw->value.length = draw->weight.length = count * sizeof(double);
    }
    first[draw->laws.rows] = count;
    return true;
}

static bool lay_out_edges(draw_table *draw, const link_plan *link, uint32_t n_nodes,
                          stage_layer *layer, mdpd_error *error) {
    const uint32_t *law_of_node = (const uint32_t *)draw->law_of_node.data;
    const uint32_t *first_outcome = (const uint32_t *)draw->first_outcome.data;
    uint32_t *first_edge = renew(&draw->first_edge, uint32_t, n_nodes + (size_t)1);
    uint32_t *first_weight = renew(&draw->first_weight, uint32_t, n_nodes);
    if (!first_edge || !first_weight)
        return fail_memory(error);
    uint64_t edges = 0;
    uint32_t longest = 0;
    for (uint32_t node = 0; node < n_nodes; node++) {
        uint32_t row = law_of_node[node], count = first_outcome[row + 1] - first_outcome[row];
        first_edge[node] = edges;
        first_weight[node] = first_outcome[row];
        edges += count;
        longest = MAX(longest, count);
    }
    first_edge[n_nodes] = edges;
    *layer = (stage_layer){.n_nodes = n_nodes,
                           .longest = longest,
                           .first_edge = first_edge,
                           .first_weight = draw->laws.rows > 1 ? first_weight : NULL,
                           .weight = (const double *)draw->weight.data};
    return check_edges((double)edges, link, error);
}

typedef struct branching {
    const draw_table *draw;
    index_list carried;
    const frame *nodes, *cases;
} branching;

static void fill_cases(void *context, range nodes) {
    const branching *job = context;
    const uint32_t *first_edge = (const uint32_t *)job->draw->first_edge.data;
    const uint32_t *first_weight = (const uint32_t *)job->draw->first_weight.data;
    for (uint32_t i = 0; i < job->carried.count; i++) {
        const double *from = frame_column(job->nodes, job->carried.items[i]);
        double *to = frame_column(job->cases, i);
        for (uint32_t node = nodes.begin; node < nodes.end; node++) {
            double value = from[node];
            for (uint32_t edge = first_edge[node]; edge < first_edge[node + 1]; edge++)
                to[edge] = value;
        }
    }
    double *drawn = frame_column(job->cases, job->carried.count);
    for (uint32_t node = nodes.begin; node < nodes.end; node++)
        memcpy(drawn + first_edge[node], (double *)job->draw->value.data + first_weight[node],
               (first_edge[node + 1] - first_edge[node]) * sizeof(double));
}

bool draw_branch(draw_table *draw, const link_plan *link, const frame *nodes, frame *cases,
                 stage_layer *layer, mdpd_error *error) {
    if (!list_outcomes(draw, link, error) || !lay_out_edges(draw, link, nodes->rows, layer, error))
        return false;
    if (!frame_resize(cases, layer->first_edge[nodes->rows], link->cases.n_columns))
        return fail_memory(error);
    parallel_range(nodes->rows, (size_t)cases->rows * (link->carried.count + 1), fill_cases,
                   &(branching){draw, link->carried, nodes, cases});
    for (uint32_t i = 0; i <= link->carried.count; i++)
        frame_pad(cases, i);
    return true;
}

void draw_table_free(draw_table *draw) {
    buffer *arrays[] = {&draw->laws.cells,   &draw->law_of_node, &draw->first_outcome,
                        &draw->value,        &draw->weight,      &draw->first_edge,
                        &draw->first_weight, &draw->arguments};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        buffer_free(arrays[i]);
    law_cache_free(&draw->cache);
}
