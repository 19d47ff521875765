/* The stages of a model with a goal. Such a model has a horizon, so its only question is the chance
 * of arriving: each stage loses its rewards, and a goal is worth 1. */
#include "base/buffer.h"
#include "base/memory.h"
#include "model/stages.h"

#include <math.h>
#include <string.h>

typedef struct goal_source {
    stage_source source;
    const stage_source *inner;
    uint32_t n_states;
    const bool *goal; /* the model's */
    bool stops[];     /* one a state */
} goal_source;

typedef struct goal_reader {
    stage_reader reader;
    const goal_source *of;
    stage_reader *inner;
    model_stage stage;
    uint32_t *first_pair;
    double *worth, *last;
    buffer action, target, layers, landings;
} goal_reader;

/* Copies the entries of the pairs that remain. */
static void keep_pairs(const mdpd_model *given, const uint32_t *first_pair, const uint32_t *from,
                       uint32_t *to) {
    for (uint32_t state = 0; state < given->n_states; state++)
        for (uint32_t pair = first_pair[state]; pair < first_pair[state + 1]; pair++)
            to[pair] = from[given->first_pair[state] + (pair - first_pair[state])];
}

static uint32_t number_pairs(const mdpd_model *given, const bool *stops, uint32_t *first_pair) {
    first_pair[0] = 0;
    for (uint32_t state = 0; state < given->n_states; state++)
        first_pair[state + 1] =
            first_pair[state] +
            (stops[state] ? 0 : given->first_pair[state + 1] - given->first_pair[state]);
    return first_pair[given->n_states];
}

/* An episode that ends in a goal goes on there instead, and so is paid its worth. */
static void enter_goals(const goal_source *of, const uint32_t *landings, size_t count,
                        uint32_t *out) {
    for (size_t i = 0; i < count; i++) {
        uint32_t ended_in = landings[i] - of->n_states;
        out[i] = ended_in < of->n_states && of->goal[ended_in] ? ended_in : landings[i];
    }
}

static bool take_layers(goal_reader *self, const model_stage *given) {
    uint32_t count = self->stage.n_layers = given->n_layers;
    if (!count) {
        uint32_t *target = (uint32_t *)self->target.data;
        enter_goals(self->of, target, self->stage.choices.n_pairs, target);
        return true;
    }
    const stage_layer *last = &given->layers[count - 1];
    uint32_t edges = last->first_edge[last->n_nodes];
    stage_layer *layers = buffer_renew(&self->layers, count, sizeof *layers);
    uint32_t *landings =
        buffer_renew(&self->landings, edges + (size_t)MODEL_ENTRY_PADDING, sizeof *landings);
    if (!layers || !landings)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        layers[i] = given->layers[i];
        layers[i].edges.reward = NULL;
    }
    enter_goals(self->of, last->edges.target, edges, landings);
    memset(landings + edges, 0, MODEL_ENTRY_PADDING * sizeof *landings);
    layers[count - 1].edges.target = landings;
    self->stage.layers = layers;
    return true;
}

static bool take_stage(goal_reader *self, const model_stage *given) {
    uint32_t n_pairs = number_pairs(&given->choices, self->of->stops, self->first_pair);
    uint32_t *action = buffer_renew(&self->action, n_pairs + (size_t)1, sizeof *action);
    uint32_t *target = buffer_renew(&self->target, n_pairs + (size_t)1, sizeof *target);
    if (!action || !target)
        return false;
    keep_pairs(&given->choices, self->first_pair, given->choices.action, action);
    keep_pairs(&given->choices, self->first_pair, given->pairs.target, target);
    self->stage = (model_stage){
        .choices = given->choices, .pairs = {.target = target}, .layers = given->layers};
    self->stage.choices.n_pairs = n_pairs;
    self->stage.choices.first_pair = self->first_pair;
    self->stage.choices.action = action;
    self->stage.choices.worth = self->worth;
    return take_layers(self, given);
}

static const model_stage *load(stage_reader *reader, uint32_t stage, mdpd_error *error) {
    goal_reader *self = (goal_reader *)reader;
    const model_stage *given = self->inner->load(self->inner, stage, error);
    return given && (take_stage(self, given) || fail_memory(error)) ? &self->stage : NULL;
}

static bool read_worth(stage_reader *reader, uint32_t stage, double *values, mdpd_error *error) {
    const goal_reader *self = (const goal_reader *)reader;
    for (uint32_t state = 0; state < self->of->n_states; state++)
        self->last[state] = NAN;
    bool ok = self->inner->read_worth(self->inner, stage, self->last, error);
    for (uint32_t state = 0; ok && state < self->of->n_states; state++)
        if (self->of->stops[state] || !isnan(self->last[state]))
            values[state] = self->worth[state];
    return ok;
}

static void close_reader(stage_reader *reader) {
    goal_reader *self = (goal_reader *)reader;
    stage_reader_close(self->inner);
    void *blocks[] = {self->first_pair,  self->worth,       self->last,          self->action.data,
                      self->target.data, self->layers.data, self->landings.data, self};
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        mem_free(blocks[i]);
}

static bool prepare(goal_reader *self, mdpd_error *error) {
    size_t n = self->of->n_states;
    if (!(self->first_pair = mem_new(uint32_t, n + 1)) || !(self->worth = mem_new(double, n)) ||
        !(self->last = mem_new(double, n)))
        return fail_memory(error);
    for (size_t state = 0; state < n; state++)
        self->worth[state] = self->of->goal[state];
    return (self->inner = self->of->inner->open(self->of->inner, error));
}

static stage_reader *open_reader(const stage_source *source, mdpd_error *error) {
    goal_reader *self = mem_new_zero(goal_reader, 1);
    if (!self) {
        mem_explain_failure(error);
        return NULL;
    }
    self->reader = (stage_reader){load, read_worth, close_reader};
    self->of = (const goal_source *)source;
    if (prepare(self, error))
        return &self->reader;
    close_reader(&self->reader);
    return NULL;
}

bool end_stages_at_goal(mdpd_model *model, const bool *avoid) {
    const mdpd_model *base = model->lender;
    uint32_t n = base->n_states;
    goal_source *made = mem_zalloc(1, sizeof *made + n);
    model->stages = made ? &made->source : NULL;
    if (!made || !(model->first_pair = mem_new(uint32_t, n + (size_t)1)) ||
        !(model->action = mem_new(uint32_t, base->n_pairs)))
        return false;
    *made = (goal_source){
        {.open = open_reader, .pairs_vary = pairs_vary(base)}, base->stages, n, model->goal.states};
    for (uint32_t state = 0; state < n; state++)
        made->stops[state] = made->goal[state] || (avoid && avoid[state]);
    model->n_pairs = number_pairs(base, made->stops, model->first_pair);
    keep_pairs(base, model->first_pair, base->action, model->action);
    return true;
}
