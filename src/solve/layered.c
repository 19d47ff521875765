#include "solve/layered.h"

#include "base/error.h"
#include "base/extremes.h"
#include "base/limits.h"
#include "base/memory.h"
#include "solve/terms.h"

/* Of parallel_range's work. A layer's values stay in one core's cache unless it is shared out, so
 * that pays only for a large one. */
#define EDGES_A_UNIT 4
/* Finding one takes about so many backups. */
#define STAGES_TO_REPAY_A_STENCIL 8

/* ---- The layers. They work with the model's own sign. */

typedef struct layer_pass {
    const stage_layer *layer;
    const double *after; /* the values of its targets */
    double *values;
} layer_pass;

/* For a layer whose nodes all have `width` edges. Weights that they share stay in registers. */
ALWAYS_INLINE void expect_evenly(const layer_pass *job, range nodes, bool pays, bool shares,
                                 size_t width) {
    const stage_layer layer = *job->layer;
    const double *after = job->after;
    double *restrict values = job->values, shared[SMALL_WIDTH];
    memcpy(shared, layer.weight, width * sizeof *shared);
    for (size_t node = nodes.begin; node < nodes.end; node++) {
        const double *weight = shares ? shared : layer.weight + layer.first_weight[node];
        double sum = 0;
#pragma GCC unroll 8
        for (size_t i = 0; i < width; i++) {
            size_t edge = node * width + i;
            double then = after[layer.edges.target[edge]];
            double term = weight[i] * (pays ? layer.edges.reward[edge] + then : then);
            sum = i ? sum + term : term;
        }
        values[node] = sum;
    }
}

ALWAYS_INLINE void expect_narrow(const layer_pass *job, range nodes, bool pays, size_t width) {
    if (job->layer->first_weight)
        expect_evenly(job, nodes, pays, false, width);
    else
        expect_evenly(job, nodes, pays, true, width);
}

ALWAYS_INLINE void expect_any(const layer_pass *job, range nodes, bool pays) {
    const stage_layer layer = *job->layer;
    for (uint32_t node = nodes.begin; node < nodes.end; node++) {
        uint32_t first = layer.first_edge[node], count = layer.first_edge[node + 1] - first;
        const double *weight = weights_of_node(&layer, node);
        const uint32_t *target = layer.edges.target + first;
        double sum = count <= SHORT_ROW ? dot_short(weight, target, count, job->after)
                                        : dot_gathered(weight, target, count, job->after);
        job->values[node] =
            pays ? sum + dot_contiguous(weight, layer.edges.reward + first, count) : sum;
    }
}

ALWAYS_INLINE void expect(const layer_pass *job, range nodes, bool pays) {
    const stage_layer *layer = job->layer;
    bool is_even = layer->first_edge[layer->n_nodes] == (size_t)layer->n_nodes * layer->longest;
    switch (is_even ? layer->longest : 0) {
        FOR_SMALL_WIDTHS(expect_narrow, job, nodes, pays)
    default:
        expect_any(job, nodes, pays);
    }
}

VECTORISED static void expect_in_layer(void *context, range nodes) {
    const layer_pass *job = context;
    if (job->layer->edges.reward)
        expect(job, nodes, true);
    else
        expect(job, nodes, false);
}

/* Returns the values of the pairs' targets, or NULL when out of memory. */
static double *go_back_through_layers(layered_operator *t, const model_stage *stage) {
    double *after = t->landings;
    for (uint32_t i = stage->n_layers; i-- > 0;) {
        const stage_layer *layer = &stage->layers[i];
        layer_pass job = {layer, after,
                          buffer_renew(&t->layers[i % 2], layer->n_nodes, sizeof(double))};
        if (!(after = job.values))
            return NULL;
        parallel_range(layer->n_nodes, layer->first_edge[layer->n_nodes] / EDGES_A_UNIT,
                       expect_in_layer, &job);
    }
    return after;
}

/* ---- The maximum. */

typedef struct choice_pass {
    const model_stage *stage;
    const iterate *at;
    const double *after;
    double sign, *q_values;
    backup parts[MOST_RANGES];
} choice_pass;

/* Neighbouring pairs often lead to neighbouring nodes, whose values are then one load. */
ALWAYS_INLINE void gather_four(quad *found, const double *values, const uint32_t *index) {
    uint64_t low, high;
    memcpy(&low, index, sizeof low);
    memcpy(&high, index + 2, sizeof high);
    if (high == low + 0x200000002 && index[1] == index[0] + 1)
        *found = *(const quad *)(values + index[0]);
    else
        *found = (quad){values[index[0]], values[index[1]], values[index[2]], values[index[3]]};
}

ALWAYS_INLINE void fill_q_values(const choice_pass *job, range states) {
    const stage_edges pairs = job->stage->pairs;
    const uint32_t *first = job->stage->choices.first_pair;
    const double *after = job->after;
    double sign = job->sign, *q = job->q_values;
    size_t pair = first[states.begin], end = first[states.end];
    for (quad then; pair + 4 <= end; pair += 4) {
        gather_four(&then, after, pairs.target + pair);
        if (pairs.reward)
            then += *(const quad *)(pairs.reward + pair);
        *(quad *)(q + pair) = sign * then;
    }
    for (; pair < end; pair++)
        q[pair] = sign * ((pairs.reward ? pairs.reward[pair] : 0) + after[pairs.target[pair]]);
}

/* The first of the `count` Q-values that ties with the best. */
ALWAYS_INLINE size_t first_best(const double *q, size_t count, double *best) {
    *best = greatest_of(q + 1, count - 1, 1, q[0]);
    double tied = *best - STAGE_TIE_WIDTH * fabs(*best);
    size_t first = 0;
    for (; first + 8 <= count; first += 8) {
        const quad *some = (const quad *)(q + first);
        __auto_type ties = (some[0] >= tied) | (some[1] >= tied);
        if (ties[0] | ties[1] | ties[2] | ties[3])
            break;
    }
    while (q[first] < tied)
        first++;
    return first;
}

/* `width` is the number of pairs that every one of the states has, or else 0. */
ALWAYS_INLINE void choose(const choice_pass *job, range states, backup *found, size_t width) {
    const mdpd_model choices = job->stage->choices;
    const double *q = job->q_values;
    double *improved = job->at->improved, loss = 0;
    uint32_t *choice = job->at->choice, changes = 0;
    for (size_t state = states.begin; state < states.end; state++) {
        size_t pair = choices.first_pair[state];
        size_t count = width ? width : choices.first_pair[state + 1] - pair;
        if (!count) {
            improved[state] = choices.worth ? job->sign * choices.worth[state] : 0;
            choice[state] = NONE;
            continue;
        }
        double best;
        pair += first_best(q + pair, count, &best);
        loss = larger(best - q[pair], loss); /* not the NaN of two infinities */
        changes += choices.action[pair] != choice[state];
        choice[state] = choices.action[pair];
        improved[state] = best;
    }
    found->loss = loss;
    found->policy_changes = changes;
}

VECTORISED static void choose_in_states(void *context, range states) {
    choice_pass *job = context;
    const mdpd_model *choices = &job->stage->choices;
    backup *found = &job->parts[states.slot];
    *found = (backup){0};
    fill_q_values(job, states);
    bool is_full = choices->n_pairs == (size_t)choices->n_states * choices->n_actions;
    switch (is_full ? choices->n_actions : 0) {
        FOR_SMALL_WIDTHS(choose, job, states, found)
    default:
        choose(job, states, found, 0);
    }
    measure_changes(job->at, states, found);
}

/* ---- The backup. */

/* Returns `rewards` with the landings' values counted as one more term. */
VECTORISED static reward_bounds set_landings(layered_operator *t, const double *values,
                                             reward_bounds rewards) {
    size_t n = t->op.n_states;
    double scale = t->sign * t->op.gamma, *landings = t->landings;
    size_t state = 0;
    for (; state + 4 <= n; state += 4)
        *(quad *)(landings + state) = scale * *(const quad *)(values + state);
    for (; state < n; state++)
        landings[state] = scale * values[state];
    rewards.gains += greatest_of(landings, n, 1, 0);
    rewards.losses += greatest_of(landings, n, -1, 0);
    return rewards;
}

static double share_of_sizes(const model_stage *stage, reward_bounds terms) {
    double share = 3 * ROUNDOFF;
    for (uint32_t i = 0; i < stage->n_layers; i++) {
        double longest = stage->layers[i].longest;
        share += (smaller(longest, longest / 4 + 6) + 1) * ROUNDOFF + DATA_ERROR;
    }
    return share_with_terms(share, terms);
}

static bool back_up_by_layers(layered_operator *t, iterate *at) {
    const model_stage *stage = t->stage;
    choice_pass job; /* not zeroed: most of `parts` is never used */
    job.stage = stage;
    job.at = at;
    job.sign = t->sign;
    double *after = go_back_through_layers(t, stage);
    if (!(job.after = after) ||
        (t->may_be_doomed &&
         !doom_spread(&t->doomed, stage, at->values, -t->sign * INFINITY, after)) ||
        !(job.q_values = buffer_renew(&t->q_values, stage->choices.n_pairs, sizeof(double))))
        return false;
    uint32_t ranges = parallel_range(
        t->op.n_states, 2 * (size_t)stage->choices.n_pairs / EDGES_A_UNIT, choose_in_states, &job);
    at->last = job.parts[0];
    for (uint32_t slot = 1; slot < ranges; slot++)
        at->last = backup_join(at->last, job.parts[slot]);
    if (t->may_be_doomed)
        doom_summarize(at);
    t->table =
        (q_table){stage->choices.first_pair, job.q_values, share_of_sizes(stage, stage->rewards)};
    return true;
}

/* False when out of memory. */
static bool renew_stencil(layered_operator *t, uint32_t stages_left) {
    t->steady_stages =
        t->stage->only_weights_are_new && !t->may_be_doomed ? t->steady_stages + 1 : 0;
    if (!t->steady_stages && t->shape.runs.length)
        stencil_free(&t->shape);
    return !t->needs_no_table || t->steady_stages != STAGES_TO_REPAY_A_STENCIL ||
           stages_left < STAGES_TO_REPAY_A_STENCIL || stencil_find(&t->shape, t->stage);
}

static bool apply(bellman_operator *op, iterate *at) {
    layered_operator *t = (layered_operator *)op;
    if (!(t->stage = t->reader->load(t->reader, at->stage, t->error)))
        return false;
    t->may_be_doomed = t->may_be_doomed && any_is_infinite(at->values, op->n_states);
    const double *values =
        t->may_be_doomed ? doom_hide(&t->doomed, at->values, op->n_states) : at->values;
    if (!values)
        return fail_memory(t->error);
    reward_bounds terms = set_landings(t, values, t->stage->rewards);
    if (!renew_stencil(t, at->stage) || (!t->shape.runs.length && !back_up_by_layers(t, at)))
        return fail_memory(t->error);
    if (t->shape.runs.length)
        stencil_back_up(&t->shape, t->stage, t->landings, t->sign, at);
    double share =
        t->shape.runs.length ? share_with_terms(t->shape.share, terms) : t->table.error_a_gap;
    at->last.rounding = rounding_of_terms(share, terms, &at->last);
    return at->last.magnitude <= LIMIT_VALUE ||
           fail(t->error, MDPD_INVALID, "at stage %u the values pass %g: scale the rewards down",
                at->stage, LIMIT_VALUE);
}

bool layered_operator_open(layered_operator *t, const stage_source *source, uint32_t n_states,
                           double gamma, double sign, mdpd_error *error) {
    *t = (layered_operator){.op = {.n_states = n_states, .gamma = gamma, .apply = apply},
                            .sign = sign,
                            .error = error,
                            .landings =
                                mem_new_zero(double, landings_among(n_states) + STENCIL_TILE)};
    return (t->landings || fail_memory(error)) && (t->reader = source->open(source, error));
}

void layered_operator_close(layered_operator *t) {
    stage_reader_close(t->reader);
    mem_free(t->landings);
    doom_free(&t->doomed);
    buffer_free(&t->layers[0]);
    buffer_free(&t->layers[1]);
    buffer_free(&t->q_values);
    stencil_free(&t->shape);
}
