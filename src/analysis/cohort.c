/* A cohort's distribution, carried forward through the layers of each stage. Nothing is subtracted,
 * so each layer adds only a relative error. */
#include "analysis/flow.h"
#include "analysis/induce.h"
#include "base/error.h"
#include "base/memory.h"
#include "model/row.h"
#include "solve/options.h"

#include <float.h>
#include <string.h>

typedef struct cohort {
    uint32_t n_states;
    double *running;    /* one a state */
    double *resting;    /* one a state: what has ended there, as it was terminal */
    buffer sums[2];     /* exact_sum: of the nodes of a layer, and of the next */
    double layers;      /* passed so far */
    double added_error; /* of the model's probabilities */
} cohort;

static exact_sum *cleared_sums(cohort *all, uint32_t layer, const model_stage *stage) {
    size_t count =
        layer < stage->n_layers ? stage->layers[layer].n_nodes : landings_among(all->n_states);
    exact_sum *sums = buffer_renew(&all->sums[layer % 2], count + 1, sizeof *sums);
    return sums ? memset(sums, 0, count * sizeof *sums) : NULL;
}

static void pass_layer(const stage_layer *layer, const exact_sum *from, exact_sum *to) {
    for (uint32_t node = 0; node < layer->n_nodes; node++) {
        double share = exact_value(from[node]);
        if (share == 0)
            continue;
        const double *weight = weights_of_node(layer, node);
        for (uint32_t edge = layer->first_edge[node]; edge < layer->first_edge[node + 1]; edge++)
            exact_add(&to[layer->edges.target[edge]], share * *weight++);
    }
}

/* Each state of the stage has at most one pair. False when out of memory. */
static bool pass_stage(cohort *all, const model_stage *stage) {
    exact_sum *sums = cleared_sums(all, 0, stage);
    for (uint32_t state = 0; sums && state < all->n_states; state++) {
        if (has_actions(&stage->choices, state))
            exact_add(&sums[stage->pairs.target[stage->choices.first_pair[state]]],
                      all->running[state]);
        else
            all->resting[state] += all->running[state];
    }
    for (uint32_t layer = 0; sums && layer < stage->n_layers; layer++) {
        exact_sum *next = cleared_sums(all, layer + 1, stage);
        if (next)
            pass_layer(&stage->layers[layer], sums, next);
        sums = next;
    }
    for (uint32_t state = 0; sums && state < all->n_states; state++)
        all->running[state] = exact_value(sums[state]);
    all->layers += stage->n_layers + 1;
    return sums;
}

static void note_stage(const cohort *all, flow_kind kind, size_t stage, double discount,
                       double *shares) {
    for (size_t state = 0; state < all->n_states; state++) {
        if (kind == FLOW_BY_STAGE)
            shares[stage * all->n_states + state] = all->running[state] + all->resting[state];
        else
            shares[state] += discount * all->running[state];
    }
}

static bool pass_stages(const allowance *left, const mdpd_options *options, stage_reader *reader,
                        cohort *all, flow_kind kind, flow *found, mdpd_error *error) {
    double gamma = options->criterion == MDPD_REACH ? 1 : options->gamma, discount = 1, visits = 0;
    uint32_t stage = 0;
    for (; stage < options->horizon && !(found->status = allowance_status(left)); stage++) {
        note_stage(all, kind, stage, discount, found->shares);
        visits += discount;
        discount *= gamma;
        const model_stage *loaded = reader->load(reader, stage, error);
        if (!loaded || !(pass_stage(all, loaded) || fail_memory(error)))
            return false;
    }
    if (kind == FLOW_BY_STAGE)
        note_stage(all, kind, stage, 1, found->shares);
    /* A layer has the error of its data, a product, a sum, and that of the discount or the rest. */
    double relative =
        expm1((all->layers + 1) * (MODEL_RELATIVE_ERROR + all->added_error + 4 * DBL_EPSILON));
    found->error_bound = found->status ? INFINITY : relative * (kind == FLOW_BY_STAGE ? 1 : visits);
    return true;
}

bool follow_cohort(const allowance *left, const mdpd_model *model, const mdpd_options *options,
                   const mdpd_policy *policy, const double *start, flow_kind kind, flow *found,
                   mdpd_error *error) {
    uint32_t n = model->n_states;
    cohort all = {.n_states = n,
                  .running = mem_new(double, n),
                  .resting = mem_new_zero(double, n),
                  .added_error = model->added_error};
    rule_reader rules;
    induced_stages room;
    stage_reader *reader = NULL;
    bool ok = (rule_reader_open(&rules, model, policy) && all.running && all.resting) ||
              fail_memory(error);
    if (ok) {
        memcpy(all.running, start, n * sizeof *start);
        const stage_source *induced = induce_stages(&room, &rules)->stages;
        ok = (reader = induced->open(induced, error)) &&
             pass_stages(left, options, reader, &all, kind, found, error);
    }
    stage_reader_close(reader);
    rule_reader_close(&rules);
    void *blocks[] = {all.running, all.resting, all.sums[0].data, all.sums[1].data};
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        mem_free(blocks[i]);
    return ok;
}
