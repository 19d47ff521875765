/* Rows as a source of stages: one layer, with a node for each pair that holds at the stage. */
#include "base/error.h"
#include "base/limits.h"
#include "model/column.h"
#include "model/schedule.h"
#include "model/stages.h"

#include <float.h>
#include <math.h>
#include <sys/param.h>

typedef struct row_source {
    stage_source source;
    mdpd_model *owned; /* its rows, or NULL */
    double factor;     /* of the schedule's rewards */
} row_source;

typedef struct row_reader {
    stage_reader reader;
    const row_source *of;
    model_stage stage;
    stage_layer layer;
    buffer listed,
        laid_out; /* scheduled_pair: of the stage, and of the one that the edges are of */
    buffer first_pair, action, node, reward;
    buffer first_edge, target, weight, outcome_reward;
} row_reader;

static uint32_t count_listed(const buffer *list) {
    return list->length / sizeof(scheduled_pair);
}

static void index_pairs(const buffer *list, uint32_t n_states, uint32_t *first_pair,
                        uint32_t *action) {
    const scheduled_pair *pairs = (const scheduled_pair *)list->data;
    for (uint32_t state = 0, pair = 0; state <= n_states; state++) {
        first_pair[state] = pair;
        for (; pair < count_listed(list) && pairs[pair].state == state; pair++)
            action[pair] = pairs[pair].action;
    }
}

static bool lay_out_pairs(row_reader *self) {
    const mdpd_model *rows = self->of->source.rows;
    size_t count = count_listed(&self->listed);
    uint32_t *first_pair =
        buffer_renew(&self->first_pair, rows->n_states + (size_t)1, sizeof(uint32_t));
    uint32_t *action = buffer_renew(&self->action, count + 1, sizeof *action);
    uint32_t *node = buffer_renew(&self->node, count + 1, sizeof *node);
    double *reward = buffer_renew(&self->reward, count + 1, sizeof *reward);
    if (!first_pair || !action || !node || !reward)
        return false;
    index_pairs(&self->listed, rows->n_states, first_pair, action);
    for (uint32_t pair = 0; pair < count; pair++)
        node[pair] = pair;
    self->stage.choices.n_pairs = count;
    self->stage.choices.first_pair = first_pair;
    self->stage.choices.action = action;
    self->stage.pairs = (stage_edges){node, reward};
    return true;
}

/* Merged rows know only that the episode ends, and outcomes also where. */
static uint32_t landing_of(uint32_t next, uint32_t n_states) {
    return next & OUTCOME_DONE ? n_states + (next & ~OUTCOME_DONE)
           : next == n_states  ? 2 * n_states
                               : next;
}

static bool lay_out_edges(row_reader *self) {
    const mdpd_model *rows = self->of->source.rows;
    const model_outcomes all = model_outcomes_of(rows);
    const scheduled_pair *pairs = (const scheduled_pair *)self->listed.data;
    uint32_t count = count_listed(&self->listed), longest = 0;
    uint32_t *first = buffer_renew(&self->first_edge, count + (size_t)1, sizeof *first);
    if (!first)
        return false;
    first[0] = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t length = all.first[pairs[i].pair + 1] - all.first[pairs[i].pair];
        first[i + 1] = first[i] + length;
        longest = MAX(longest, length);
    }
    size_t room = first[count] + (size_t)MODEL_ENTRY_PADDING;
    uint32_t *target = buffer_renew(&self->target, room, sizeof *target);
    double *weight = buffer_renew(&self->weight, room, sizeof *weight);
    if (!target || !weight ||
        (all.reward && !buffer_renew(&self->outcome_reward, room, sizeof(double))))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t edge = first[i], from = all.first[pairs[i].pair]; edge < first[i + 1];
             edge++, from++) {
            target[edge] = landing_of(all.next[from], rows->n_states);
            weight[edge] = all.probability[from];
        }
    }
    memset(target + first[count], 0, MODEL_ENTRY_PADDING * sizeof *target);
    memset(weight + first[count], 0, MODEL_ENTRY_PADDING * sizeof *weight);
    self->layer = (stage_layer){count, longest, first, {target, NULL}, first, weight};
    return true;
}

/* The part of a pair's reward that varies by stage, and is added to that of its row. */
static double own_reward(const row_reader *self, uint32_t stage, uint32_t pair) {
    const model_schedule *all = self->of->source.rows->schedule;
    size_t row = ((const scheduled_pair *)self->laid_out.data)[pair].row;
    return all && all->rewards.amount
               ? self->of->factor * all->rewards.amount[(size_t)stage * all->rewards.n_rows + row]
               : 0;
}

static void pay_pairs(row_reader *self, uint32_t stage) {
    const mdpd_model *rows = self->of->source.rows;
    const scheduled_pair *pairs = (const scheduled_pair *)self->laid_out.data;
    const uint32_t *first = self->layer.first_edge;
    double *reward = (double *)self->reward.data, gains = 0, losses = 0;
    double *paid = rows->outcomes.reward ? (double *)self->outcome_reward.data : NULL;
    for (uint32_t i = 0; i < self->stage.choices.n_pairs; i++) {
        double own = own_reward(self, stage, i), usual = rows->reward[pairs[i].pair];
        reward[i] = own + usual;
        gains = MAX(gains, MAX(own, 0) + MAX(usual, 0));
        losses = MAX(losses, MAX(-own, 0) + MAX(-usual, 0));
        for (uint32_t k = 0; paid && k < first[i + 1] - first[i]; k++)
            paid[first[i] + k] =
                own + rows->outcomes.reward[rows->outcomes.first[pairs[i].pair] + k];
    }
    self->stage.outcome_reward = paid;
    self->stage.rewards = (reward_bounds){
        gains, losses, MODEL_RELATIVE_ERROR + rows->added_error + DBL_EPSILON, rows->reward_slack};
}

/* The edges stay while the same pairs hold, and so may their rewards. */
static bool renew_pairs(row_reader *self, uint32_t stage) {
    const mdpd_model *rows = self->of->source.rows;
    bool stays = self->stage.n_layers;
    if (stays && !rows->schedule)
        return true;
    if (!list_stage(rows, stage, &self->listed))
        return false;
    stays = stays && self->listed.length == self->laid_out.length &&
            memcmp(self->listed.data, self->laid_out.data, self->listed.length) == 0;
    if (!stays && !(self->stage.n_layers = lay_out_pairs(self) && lay_out_edges(self)))
        return false;
    buffer spare = self->laid_out;
    self->laid_out = self->listed;
    self->listed = spare;
    if (!stays || rows->schedule->rewards.amount)
        pay_pairs(self, stage);
    return true;
}

static const model_stage *load(stage_reader *reader, uint32_t stage, mdpd_error *error) {
    row_reader *self = (row_reader *)reader;
    if (!renew_pairs(self, stage)) {
        mem_explain_failure(error);
        return NULL;
    }
    if (MAX(self->stage.rewards.gains, self->stage.rewards.losses) <= LIMIT_VALUE)
        return &self->stage;
    error_set(error, MDPD_INVALID, "/weights",
              "at stage %u the weighted reward is beyond %g; make the weights smaller", stage,
              LIMIT_VALUE);
    return NULL;
}

static bool read_worth(stage_reader *reader, uint32_t stage, double *values, mdpd_error *error) {
    (void)stage, (void)error;
    const mdpd_model *rows = ((const row_reader *)reader)->of->source.rows;
    for (uint32_t state = 0; state < rows->n_states; state++)
        if (ends_at_every_stage(rows, state))
            values[state] = rows->worth ? rows->worth[state] : 0;
    return true;
}

static void close_reader(stage_reader *reader) {
    row_reader *self = (row_reader *)reader;
    buffer *all[] = {&self->listed, &self->laid_out,      &self->first_pair, &self->action,
                     &self->node,   &self->reward,        &self->first_edge, &self->target,
                     &self->weight, &self->outcome_reward};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        buffer_free(all[i]);
    mem_free(self);
}

/* With no pairs yet. */
static mdpd_model without_rows(const mdpd_model *rows) {
    mdpd_model model = *rows;
    model.first_pair = model.action = model.first_entry = model.next = NULL;
    model.reward = model.probability = NULL;
    model.reward_is_noise = NULL;
    model.outcomes = (model_outcomes){0};
    model.outcome_source = NULL;
    model.schedule = NULL;
    model.n_pairs = model.n_entries = 0;
    model.lender = rows;
    return model;
}

static stage_reader *open_reader(const stage_source *source, mdpd_error *error) {
    row_reader *self = mem_new(row_reader, 1);
    if (!self) {
        mem_explain_failure(error);
        return NULL;
    }
    *self = (row_reader){.reader = {load, read_worth, close_reader},
                         .of = (const row_source *)source,
                         .stage = {.choices = without_rows(source->rows), .layers = &self->layer}};
    return &self->reader;
}

static void free_source(stage_source *source) {
    mdpd_model_free(((row_source *)source)->owned);
    mem_free(source);
}

static bool add_first_pairs(mdpd_model *model) {
    buffer listed = {0};
    bool ok = list_stage(model->lender, 0, &listed) &&
              (model->first_pair = mem_new(uint32_t, model->n_states + (size_t)1)) &&
              (model->action = mem_new(uint32_t, count_listed(&listed)));
    if (ok) {
        index_pairs(&listed, model->n_states, model->first_pair, model->action);
        model->n_pairs = count_listed(&listed);
    }
    buffer_free(&listed);
    return ok;
}

static mdpd_model *by_stage(const mdpd_model *rows, mdpd_model *owned, double factor,
                            mdpd_error *error) {
    row_source *source = mem_new(row_source, 1);
    mdpd_model *model = source ? mem_new(mdpd_model, 1) : NULL;
    if (!model) {
        mem_explain_failure(error);
        mem_free(source);
        mdpd_model_free(owned);
        return NULL;
    }
    *source = (row_source){{open_reader, free_source, rows->schedule, rows}, owned, factor};
    *model = without_rows(rows);
    model->stages = &source->source;
    if (!add_first_pairs(model)) {
        mem_explain_failure(error);
        mdpd_model_free(take(model));
    }
    return model;
}

mdpd_model *model_by_stage(mdpd_model *rows, mdpd_error *error) {
    return by_stage(rows, rows, 1, error);
}

mdpd_model *model_lent_by_stage(const mdpd_model *rows, mdpd_error *error) {
    return by_stage(rows, NULL, 1, error);
}

mdpd_model *model_reweighted_by_stage(const mdpd_model *base, double own, double of_reward,
                                      mdpd_model *weighted, mdpd_error *error) {
    return by_stage(weighted, weighted,
                    fma(own, ((const row_source *)base->stages)->factor, of_reward), error);
}
