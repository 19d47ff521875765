#include "model/flatten.h"

#include "base/extremes.h"
#include "base/limits.h"
#include "base/vector.h"
#include "model/column.h"
#include "model/measures.h"

#include <float.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#define ROUNDOFF (DBL_EPSILON / 2)

static uint32_t edge_count(const stage_layer *layer) {
    return layer->first_edge[layer->n_nodes];
}

/* ---- Whether the rows have changed. */

typedef struct comparison {
    buffer *kept;
    size_t done;
    bool differs, out_of_memory;
} comparison;

/* From the first difference on, the new bytes replace the kept ones. */
static void compare(comparison *so_far, const void *bytes, size_t length) {
    buffer *kept = so_far->kept;
    if (!so_far->differs && (length > kept->length - so_far->done ||
                             (length && memcmp(kept->data + so_far->done, bytes, length) != 0))) {
        so_far->differs = true;
        kept->length = so_far->done;
    }
    so_far->out_of_memory |= so_far->differs && !buffer_append(kept, bytes, length);
    so_far->done += length;
}

size_t count_weights(const stage_layer *layer) {
    size_t count = 0;
    for (uint32_t node = 0; node < (layer->first_weight ? layer->n_nodes : 1); node++)
        count = MAX(count, (size_t)(weights_of_node(layer, node) - layer->weight) +
                               (layer->first_edge[node + 1] - layer->first_edge[node]));
    return count;
}

static comparison compare_moves(buffer *kept, const model_stage *stage) {
    comparison found = {.kept = kept};
    compare(&found, stage->pairs.target, stage->choices.n_pairs * sizeof(uint32_t));
    for (const stage_layer *layer = stage->layers; layer < stage->layers + stage->n_layers;
         layer++) {
        uint32_t sizes[] = {layer->n_nodes, layer->first_weight ? layer->n_nodes : 0};
        compare(&found, sizes, sizeof sizes);
        compare(&found, layer->first_edge, (layer->n_nodes + (size_t)1) * sizeof(uint32_t));
        compare(&found, layer->first_weight, sizes[1] * sizeof(uint32_t));
        compare(&found, layer->edges.target, edge_count(layer) * sizeof(uint32_t));
        compare(&found, layer->weight, count_weights(layer) * sizeof(double));
    }
    return found;
}

/* ---- Rows. */

typedef struct row_sum {
    double *sums;
    uint64_t *present;
    uint32_t least, most; /* of the next states that have one */
} row_sum;

static inline void add_to_row(row_sum *row, uint32_t next, double probability) {
    row->sums[next] += probability;
    row->present[next / 64] |= (uint64_t)1 << next % 64;
    row->least = MIN(row->least, next);
    row->most = MAX(row->most, next);
}

/* Neighbouring edges often have one target, as a law's tail does. `after` is NULL where the targets
 * are landings. */
static void sum_row(const stage_layer *layer, uint32_t node, const node_rows *after, uint32_t sink,
                    row_sum *row) {
    const uint32_t *target = layer->edges.target + layer->first_edge[node];
    const double *weight = weights_of_node(layer, node);
    for (uint32_t i = 0, count = layer->first_edge[node + 1] - layer->first_edge[node];
         i < count;) {
        uint32_t to = target[i];
        double run = weight[i];
        while (++i < count && target[i] == to)
            run += weight[i];
        if (!after) {
            add_to_row(row, MIN(to, sink), run);
            continue;
        }
        const uint32_t *first = (const uint32_t *)after->first.data;
        for (uint32_t entry = first[to]; entry < first[to + 1]; entry++)
            add_to_row(row, ((const uint32_t *)after->next.data)[entry],
                       run * ((const double *)after->probability.data)[entry]);
    }
}

/* Empties the sums. A subnormal one would have no relative accuracy. */
static bool append_row(row_sum row, node_rows *rows, uint32_t *count) {
    size_t most = row.most - row.least + 1 + MODEL_ENTRY_PADDING;
    if (!buffer_reserve(&rows->next, most * sizeof(uint32_t)) ||
        !buffer_reserve(&rows->probability, most * sizeof(double)))
        return false;
    uint32_t *next = (uint32_t *)rows->next.data, at = *count;
    double *probability = (double *)rows->probability.data;
    bool are_normal = true;
    for (uint32_t word = row.least / 64; word <= row.most / 64; row.present[word++] = 0) {
        for (uint64_t bits = row.present[word]; bits; bits &= bits - 1) {
            uint32_t state = next[at] = 64 * word + __builtin_ctzll(bits);
            double sum = probability[at] = row.sums[state];
            row.sums[state] = 0;
            at += sum > 0;
            are_normal &= (sum == 0) | (sum >= DBL_MIN);
        }
    }
    rows->next.length = (*count = at) * sizeof *next;
    rows->probability.length = at * sizeof *probability;
    return are_normal && at <= LIMIT_TRANSITIONS / 2;
}

static bool multiply_layer(flattener *work, const stage_layer *layer, const node_rows *after,
                           uint32_t sink, node_rows *rows) {
    uint32_t *first = buffer_renew(&rows->first, layer->n_nodes + (size_t)1, sizeof *first);
    uint32_t count = 0;
    rows->next.length = rows->probability.length = 0;
    for (uint32_t node = 0; first && node < layer->n_nodes; node++) {
        row_sum row = {(double *)work->sums.data, (uint64_t *)work->present.data, sink, 0};
        first[node] = count;
        sum_row(layer, node, after, sink, &row);
        if (!append_row(row, rows, &count))
            return false;
        first[node + 1] = count;
    }
    return first;
}

static bool make_room(flattener *work, mdpd_model *model, size_t entries) {
    size_t wanted = entries + MODEL_ENTRY_PADDING;
    if (wanted <= work->room)
        return true;
    work->room = 0;
    wanted += wanted / 4;
    if (entries > LIMIT_TRANSITIONS || !resize_column(model->next, wanted) ||
        !resize_column(model->probability, wanted))
        return false;
    work->room = wanted;
    return true;
}

/* Whole blocks at a time, since rows are short. Both sides have room past their ends. */
VECTORISED static void copy_rows(const uint32_t *node_of, const node_rows *rows,
                                 const mdpd_model *shared) {
    const mdpd_model model = *shared;
    const uint32_t *first = (const uint32_t *)rows->first.data;
    const uint32_t *next = (const uint32_t *)rows->next.data;
    const double *probability = (const double *)rows->probability.data;
    for (uint32_t pair = 0; pair < model.n_pairs; pair++) {
        size_t from = first[node_of[pair]], end = model.first_entry[pair + 1];
        for (size_t to = model.first_entry[pair]; to < end; to += 8, from += 8) {
            memcpy(model.next + to, next + from, 8 * sizeof *next);
            *(quad *)(model.probability + to) = *(const quad *)(probability + from);
            *(quad *)(model.probability + to + 4) = *(const quad *)(probability + from + 4);
        }
    }
}
_Static_assert(MODEL_ENTRY_PADDING >= 8, "copy_rows writes past the last entry");

static bool give_rows(flattener *work, const uint32_t *node_of, const node_rows *rows,
                      mdpd_model *model) {
    const uint32_t *first = (const uint32_t *)rows->first.data;
    const uint32_t *next = (const uint32_t *)rows->next.data;
    uint32_t *first_entry = model->first_entry, longest = 0, furthest = 0;
    size_t entries = 0;
    for (uint32_t pair = 0, count = model->n_pairs; pair < count; pair++) {
        uint32_t end = first[node_of[pair] + 1], length = end - first[node_of[pair]];
        first_entry[pair + 1] = entries += length;
        longest = MAX(longest, length);
        furthest = MAX(furthest, next[end - 1]);
    }
    if (!make_room(work, model, entries))
        return false;
    model->n_entries = model->n_transitions = entries;
    model->longest_row = longest;
    model->ends = furthest == model->n_states;
    copy_rows(node_of, rows, model);
    return true;
}

/* The pairs that lead to one node have one row. */
static bool note_sharing(flattener *work, const model_stage *stage, mdpd_model *model) {
    uint32_t nodes = stage->n_layers ? stage->layers->n_nodes : UINT32_MAX;
    model->sharing = NULL;
    if (nodes > model->n_pairs / 2)
        return true;
    uint32_t *pair_of = buffer_renew(&work->pair_of, nodes, sizeof *pair_of);
    if (!pair_of)
        return false;
    memset(pair_of, 0, nodes * sizeof *pair_of);
    for (uint32_t pair = 0; pair < model->n_pairs; pair++)
        pair_of[stage->pairs.target[pair]] = pair;
    work->sharing =
        (row_sharing){model->first_entry, model->next, model->probability, nodes, NULL, pair_of};
    model->sharing = &work->sharing;
    return true;
}

/* Without a draw, each landing stands for a node that is sure of it. */
static bool list_landings(node_rows *rows, uint32_t sink) {
    size_t count = landings_among(sink), room = count + MODEL_ENTRY_PADDING;
    uint32_t *first = buffer_renew(&rows->first, room, sizeof *first);
    uint32_t *next = buffer_renew(&rows->next, room, sizeof *next);
    double *probability = buffer_renew(&rows->probability, room, sizeof *probability);
    for (size_t i = 0; first && next && probability && i <= count; i++) {
        first[i] = i;
        next[i] = MIN(i, sink);
        probability[i] = 1;
    }
    return first && next && probability;
}

static bool renew_rows(flattener *work, const model_stage *stage, mdpd_model *model) {
    uint32_t sink = model->n_states;
    double *sums = buffer_renew(&work->sums, sink + (size_t)1, sizeof *sums);
    uint64_t *present = buffer_renew(&work->present, sink / 64 + 1, sizeof *present);
    if (!sums || !present || (!stage->n_layers && !list_landings(work->rows, sink)))
        return false;
    memset(sums, 0, (sink + (size_t)1) * sizeof *sums);
    memset(present, 0, (sink / 64 + 1) * sizeof *present);
    for (uint32_t i = stage->n_layers; i-- > 0;)
        if (!multiply_layer(work, &stage->layers[i],
                            i + 1 < stage->n_layers ? &work->rows[(i + 1) % 2] : NULL, sink,
                            &work->rows[i % 2]))
            return false;
    if (!give_rows(work, stage->pairs.target, work->rows, model))
        return false;
    for (uint32_t state = 0; state < sink; state++)
        model->ends |= model->first_pair[state] == model->first_pair[state + 1];
    return note_sharing(work, stage, model);
}

/* ---- Rewards. */

/* `after` is NULL where nothing more is paid. */
VECTORISED static void expect_rewards(const stage_layer *shared, const double *after,
                                      double *paid) {
    const stage_layer layer = *shared;
    for (uint32_t node = 0; node < layer.n_nodes; node++) {
        uint32_t first = layer.first_edge[node], count = layer.first_edge[node + 1] - first, i = 0;
        const double *weight = weights_of_node(&layer, node);
        quad own = {0};
        double rest = 0;
        for (; layer.edges.reward && i + 4 <= count; i += 4)
            own += *(const quad *)(weight + i) * *(const quad *)(layer.edges.reward + first + i);
        for (; layer.edges.reward && i < count; i++)
            rest += weight[i] * layer.edges.reward[first + i];
        for (i = 0; after && i < count; i++)
            rest += weight[i] * after[layer.edges.target[first + i]];
        paid[node] = ((own[0] + own[1]) + (own[2] + own[3])) + rest;
    }
}

bool expect_pair_rewards(const model_stage *stage, buffer sums[2], double *reward) {
    const double *after = NULL;
    for (uint32_t i = stage->n_layers; i-- > 0;) {
        if (!after && !stage->layers[i].edges.reward)
            continue;
        double *paid = buffer_renew(&sums[i % 2], stage->layers[i].n_nodes, sizeof *paid);
        if (!paid)
            return false;
        expect_rewards(&stage->layers[i], after, paid);
        after = paid;
    }
    const stage_edges pairs = stage->pairs;
    for (uint32_t pair = 0, count = stage->choices.n_pairs; pair < count; pair++) {
        double sum =
            (pairs.reward ? pairs.reward[pair] : 0) + (after ? after[pairs.target[pair]] : 0);
        reward[pair] = sum + 0.0; /* never -0 */
    }
    return true;
}

/* An amount of 0 counts as noise, so that it gets the slack. */
VECTORISED static bool expect_by_pair(flattener *work, const model_stage *stage, double *amount,
                                      bool *is_noise) {
    if (!expect_pair_rewards(stage, work->paid, amount))
        return false;
    for (uint32_t pair = 0, count = stage->choices.n_pairs; pair < count; pair++)
        is_noise[pair] = amount[pair] == 0;
    return stage->rewards.gains + stage->rewards.losses <= LIMIT_VALUE;
}

/* docs/theory.md, "Scenarios". Each layer adds its weights' own error, and a rounding for each
 * product and each term of a sum. */
double error_of_stage(const model_stage *stage) {
    double share = stage->rewards.relative + 2 * ROUNDOFF;
    for (uint32_t i = 0; i < stage->n_layers; i++)
        share += MODEL_RELATIVE_ERROR + (stage->layers[i].longest + 8.0) * ROUNDOFF;
    return share * (1 + 0x1p-10);
}

/* An amount's error is the relative one times its terms' expected size, which is its own size and
 * twice what cancels. The model's `added_error` covers the first, as far as it goes. */
static double slack_of(const model_stage *stage, double added_error) {
    reward_bounds terms = stage->rewards;
    double share = error_of_stage(stage), largest = terms.gains + terms.losses;
    return 2 * MIN(terms.gains, terms.losses) * share + MAX(share - added_error, 0) * largest +
           terms.slack + (largest > 0 ? DBL_MIN : 0);
}

static bool renew_amounts(flattener *work, const model_stage *stage, double added_error,
                          pair_amounts *paid) {
    const mdpd_model *choices = &stage->choices;
    size_t n = choices->n_states;
    if ((!paid->is_noise && !(paid->is_noise = mem_new(bool, choices->n_pairs))) ||
        (choices->worth && !paid->worth && !(paid->worth = mem_new(double, n))))
        return false;
    if (choices->worth)
        memcpy(paid->worth, choices->worth, n * sizeof *paid->worth);
    paid->slack = slack_of(stage, added_error);
    return expect_by_pair(work, stage, paid->amount, paid->is_noise);
}

VECTORISED static void find_range(mdpd_model *model) {
    model->reward_max = greatest_of(model->reward, model->n_pairs, 1, -INFINITY);
    model->reward_min = -greatest_of(model->reward, model->n_pairs, -1, -INFINITY);
}

bool flatten_stage(flattener *work, const model_stage *stage, mdpd_model *model) {
    comparison moves = compare_moves(&work->moves, stage);
    if (moves.out_of_memory || (moves.differs && !renew_rows(work, stage, model))) {
        work->moves.length = 0;
        return false;
    }
    work->sharing.row_of = stage->pairs.target;
    model->added_error = error_of_stage(stage);
    model->subnormal_error = 0;
    pair_amounts paid = {model->reward, model->reward_is_noise, .worth = model->worth};
    bool ok = renew_amounts(work, stage, model->added_error, &paid);
    model->reward_is_noise = paid.is_noise;
    model->reward_slack = paid.slack;
    model->worth = paid.worth;
    find_range(model);
    return ok;
}

bool flatten_measure(flattener *work, const model_stage *stage, mdpd_model *model,
                     uint32_t measure) {
    return renew_amounts(work, stage, model->added_error, &model->measures->list[measure].paid);
}

model_stage stage_of_rows(const mdpd_model *rows, const uint32_t *identity, stage_layer *layer) {
    *layer = (stage_layer){.n_nodes = rows->n_pairs,
                           .longest = rows->longest_row,
                           .first_edge = rows->first_entry,
                           .edges = {.target = rows->next},
                           .first_weight = rows->first_entry,
                           .weight = rows->probability};
    return (model_stage){.choices = *rows,
                         .pairs = {identity, rows->reward},
                         .layers = layer,
                         .n_layers = 1,
                         .rewards = {.gains = MAX(rows->reward_max, 0),
                                     .losses = MAX(-rows->reward_min, 0),
                                     .relative = MODEL_RELATIVE_ERROR + rows->added_error,
                                     .slack = rows->reward_slack}};
}

void flattener_free(flattener *work) {
    for (int i = 0; i < 2; i++) {
        buffer_free(&work->rows[i].first);
        buffer_free(&work->rows[i].next);
        buffer_free(&work->rows[i].probability);
        buffer_free(&work->paid[i]);
    }
    buffer_free(&work->moves);
    buffer_free(&work->sums);
    buffer_free(&work->pair_of);
    buffer_free(&work->present);
}
