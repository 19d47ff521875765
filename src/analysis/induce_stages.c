/* Where the model or the policy varies by stage, the induced model does too. */
#include "analysis/induce.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"
#include "model/flatten.h"
#include "model/row.h"

#include <string.h>
#include <sys/param.h>

typedef struct induced_reader {
    stage_reader reader;
    rule_reader *rules;
    model_stage stage;
    uint32_t *identity; /* 0, 1, 2, ...: one a state */

    mdpd_model *rows; /* of a model that does not vary: the stage's induced model */

    /* Of one that does. The rule is one more layer, before the model's own. */
    stage_reader *inner;
    uint32_t *first_pair, *action, *first_edge;
    buffer layers, target, reward, weight;
} induced_reader;

static bool induce_rows(induced_reader *self, uint32_t stage, mdpd_error *error) {
    const mdpd_model *model = self->rules->model;
    if (!rule_reader_load(self->rules, model, stage, error))
        return false;
    induced_model_free(self->rows);
    const mdpd_model *rows = self->rows = induce_model(model, &self->rules->rule);
    stage_layer *layer = buffer_renew(&self->layers, 1, sizeof *layer);
    if (!rows || !layer)
        return fail_memory(error);
    self->stage = stage_of_rows(rows, self->identity, layer);
    return true;
}

/* Gives the state's node an edge for each pair that it may take. Returns the edges so far. */
static uint32_t add_edges(induced_reader *self, const model_stage *given, uint32_t state,
                          uint32_t edges) {
    const rule *followed = &self->rules->rule;
    bool draws = followed->pair[state] == MODEL_NO_PAIR;
    uint32_t first = draws ? given->choices.first_pair[state] : followed->pair[state];
    uint32_t end = draws ? given->choices.first_pair[state + 1] : first + 1;
    exact_sum total = {0};
    for (uint32_t pair = first; draws && pair < end; pair++)
        exact_add(&total, followed->weights[pair]);
    for (uint32_t pair = first; pair < end; pair++, edges++) {
        ((double *)self->weight.data)[edges] =
            draws ? followed->weights[pair] / exact_value(total) : 1;
        ((double *)self->reward.data)[edges] = given->pairs.reward ? given->pairs.reward[pair] : 0;
        ((uint32_t *)self->target.data)[edges] = given->pairs.target[pair];
    }
    self->action[self->first_pair[state]] = given->choices.action[first];
    return edges;
}

static stage_layer lay_out_rule(induced_reader *self, const model_stage *given) {
    stage_layer layer = {.first_edge = self->first_edge,
                         .edges = {(uint32_t *)self->target.data, (double *)self->reward.data},
                         .first_weight = self->first_edge,
                         .weight = (double *)self->weight.data};
    uint32_t n = given->choices.n_states, *first = self->first_edge;
    *first = 0;
    for (uint32_t state = 0; state < n; state++) {
        self->first_pair[state] = layer.n_nodes;
        if (!has_actions(&given->choices, state))
            continue;
        first[1] = add_edges(self, given, state, first[0]);
        layer.longest = MAX(layer.longest, first[1] - first[0]);
        layer.n_nodes++;
        first++;
    }
    self->first_pair[n] = layer.n_nodes;
    return layer;
}

static bool induce_layers(induced_reader *self, uint32_t stage, mdpd_error *error) {
    const model_stage *given = self->inner->load(self->inner, stage, error);
    if (!given || !rule_reader_load(self->rules, &given->choices, stage, error))
        return false;
    size_t edges = self->rules->rule.weights ? given->choices.n_pairs : given->choices.n_states;
    stage_layer *layers = buffer_renew(&self->layers, given->n_layers + 1, sizeof *layers);
    if (!layers || !buffer_renew(&self->target, edges, sizeof(uint32_t)) ||
        !buffer_renew(&self->reward, edges, sizeof(double)) ||
        !buffer_renew(&self->weight, edges, sizeof(double)))
        return fail_memory(error);
    layers[0] = lay_out_rule(self, given);
    memcpy(layers + 1, given->layers, given->n_layers * sizeof *layers);
    self->stage = (model_stage){.choices = given->choices,
                                .pairs = {.target = self->identity},
                                .layers = layers,
                                .n_layers = given->n_layers + 1,
                                .rewards = given->rewards};
    self->stage.choices.n_pairs = layers->n_nodes;
    self->stage.choices.first_pair = self->first_pair;
    self->stage.choices.action = self->action;
    return true;
}

static const model_stage *load(stage_reader *reader, uint32_t stage, mdpd_error *error) {
    induced_reader *self = (induced_reader *)reader;
    return (self->inner ? induce_layers : induce_rows)(self, stage, error) ? &self->stage : NULL;
}

static bool read_worth(stage_reader *reader, uint32_t stage, double *values, mdpd_error *error) {
    induced_reader *self = (induced_reader *)reader;
    if (self->inner)
        return self->inner->read_worth(self->inner, stage, values, error);
    const mdpd_model *model = self->rules->model;
    for (uint32_t state = 0; state < model->n_states; state++)
        if (!has_actions(model, state))
            values[state] = model->worth ? model->worth[state] : 0;
    return true;
}

static void close_reader(stage_reader *reader) {
    induced_reader *self = (induced_reader *)reader;
    stage_reader_close(self->inner);
    induced_model_free(self->rows);
    void *blocks[] = {self->identity,    self->first_pair,  self->action,
                      self->first_edge,  self->layers.data, self->target.data,
                      self->reward.data, self->weight.data, self};
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        mem_free(blocks[i]);
}

static bool prepare(induced_reader *self, mdpd_error *error) {
    const mdpd_model *model = self->rules->model;
    size_t n = model->n_states;
    if (!(self->identity = mem_new(uint32_t, n)))
        return fail_memory(error);
    for (uint32_t i = 0; i < n; i++)
        self->identity[i] = i;
    if (!model->stages)
        return true;
    if (!(self->first_pair = mem_new(uint32_t, n + 1)) || !(self->action = mem_new(uint32_t, n)) ||
        !(self->first_edge = mem_new(uint32_t, n + 1)))
        return fail_memory(error);
    return (self->inner = model->stages->open(model->stages, error));
}

static stage_reader *open_reader(const stage_source *source, mdpd_error *error) {
    induced_reader *self = mem_new_zero(induced_reader, 1);
    if (!self) {
        mem_explain_failure(error);
        return NULL;
    }
    self->reader = (stage_reader){load, read_worth, close_reader};
    self->rules = ((const induced_stages *)source)->rules;
    if (prepare(self, error))
        return &self->reader;
    close_reader(&self->reader);
    return NULL;
}

const mdpd_model *induce_stages(induced_stages *room, rule_reader *rules) {
    *room = (induced_stages){{.open = open_reader, .pairs_vary = true}, rules, *rules->model};
    room->induced.stages = &room->source;
    return &room->induced;
}
