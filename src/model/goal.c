/* A model in which runs end at a goal. It borrows all that it can: where the states to end at are
 * terminal already, and no episode is `done` in a goal, that is every row. */
#include "base/error.h"
#include "base/memory.h"
#include "model/clock.h"
#include "model/column.h"
#include "model/row.h"
#include "model/stages.h"

#include <string.h>
#include <sys/param.h>

static uint32_t pair_count(const mdpd_model *model, uint32_t state) {
    return model->first_pair[state + 1] - model->first_pair[state];
}

static bool may_be_done(const mdpd_model *model, uint32_t pair) {
    return model->next[model->first_entry[pair + 1] - 1] == model->n_states;
}

static bool is_done_in_goal(const mdpd_model *model, uint32_t next) {
    return (next & OUTCOME_DONE) && model->goal.states[next & ~OUTCOME_DONE];
}

/* ---- Outcomes. One that is done in a goal becomes a move there, which ends the run as well. */

/* Of at least the `wanted` pairs. Free `*listed` either way. */
static bool find_outcomes(const mdpd_model *base, const bool *wanted, model_outcomes *listed,
                          model_outcomes *found, mdpd_error *error) {
    const outcome_source *source = base->outcome_source;
    bool ok = !source || source->list(source, base, wanted, listed, error);
    *found = source ? *listed : model_outcomes_of(base);
    return ok;
}

static uint32_t copy_outcomes(const mdpd_model *model, model_outcomes from, uint32_t pair,
                              model_outcomes to, uint32_t at) {
    for (uint32_t i = from.first[pair]; i < from.first[pair + 1]; i++, at++) {
        uint32_t next = from.next[i];
        to.next[at] = is_done_in_goal(model, next) ? next & ~OUTCOME_DONE : next;
        to.probability[at] = from.probability[i];
        if (to.reward)
            to.reward[at] = from.reward[i];
        if (to.duration)
            to.duration[at] = from.duration[i];
    }
    return at;
}

static bool allocate_outcomes(model_outcomes *out, uint32_t n_pairs, uint32_t n_lent,
                              model_outcomes like) {
    size_t count = like.first[n_lent];
    return (out->first = mem_new_zero(uint32_t, n_pairs + (size_t)1)) &&
           (out->next = mem_new(uint32_t, count)) && (out->probability = mem_new(double, count)) &&
           (!like.reward || (out->reward = mem_new(double, count))) &&
           (!like.duration || (out->duration = mem_new(double, count)));
}

static bool list_outcomes(const outcome_source *self, const mdpd_model *model, const bool *wanted,
                          model_outcomes *out, mdpd_error *error) {
    (void)self;
    const mdpd_model *base = model->lender;
    bool *of_base = mem_new_zero(bool, base->n_pairs);
    for (uint32_t state = 0; of_base && state < model->n_states; state++)
        memcpy(of_base + base->first_pair[state], wanted + model->first_pair[state],
               pair_count(model, state));
    model_outcomes listed = {0}, all;
    bool ok = (of_base || fail_memory(error)) &&
              find_outcomes(base, of_base, &listed, &all, error) &&
              (allocate_outcomes(out, model->n_pairs, base->n_pairs, all) || fail_memory(error));
    for (uint32_t state = 0, pair = 0, at = 0; ok && state < model->n_states; state++)
        for (uint32_t from = base->first_pair[state]; pair < model->first_pair[state + 1]; from++) {
            at = wanted[pair] ? copy_outcomes(model, all, from, *out, at) : at;
            out->first[++pair] = at;
        }
    model_outcomes_free(&listed);
    mem_free(of_base);
    return ok;
}

static outcome_source from_lender = {.list = list_outcomes};

/* ---- Rows */

typedef struct ending {
    mdpd_model *model;
    const mdpd_model *base;
    const bool *avoid;
    bool *arrives; /* one a pair of `base`, or NULL if none is done in a goal */
    model_outcomes outcomes, listed;
    mdpd_error *error;
} ending;

static bool stops_at(const ending *job, uint32_t state) {
    return job->model->goal.states[state] || (job->avoid && job->avoid[state]);
}

static bool any_may_be_done(const mdpd_model *model) {
    bool any = false;
    for (uint32_t pair = 0; model->ends && pair < model->n_pairs; pair++)
        any |= may_be_done(model, pair);
    return any;
}

/* Rows have forgotten where an episode is done, so this asks the outcomes. */
static bool find_arrivals(ending *job) {
    const mdpd_model *base = job->base;
    if (!base->outcomes.first && !base->outcome_source)
        return fail(job->error, MDPD_INTERNAL, "the model has not kept where its episodes end");
    if (!(job->arrives = mem_new(bool, base->n_pairs)))
        return fail_memory(job->error);
    for (uint32_t pair = 0; pair < base->n_pairs; pair++)
        job->arrives[pair] = may_be_done(base, pair);
    if (!find_outcomes(base, job->arrives, &job->listed, &job->outcomes, job->error))
        return false;
    bool any = false;
    for (uint32_t pair = 0; pair < base->n_pairs; pair++) {
        job->arrives[pair] = false;
        for (uint32_t i = job->outcomes.first[pair]; i < job->outcomes.first[pair + 1]; i++)
            job->arrives[pair] |= is_done_in_goal(job->model, job->outcomes.next[i]);
        any |= job->arrives[pair];
    }
    if (!any)
        mem_free(take(job->arrives));
    return true;
}

/* Four roundings reach a probability: the outcomes' own, in it and in the total; the merge; and the
 * division. Returns the length, or 0 when out of memory. */
static uint32_t rebuild_row(const ending *job, uint32_t pair, uint32_t at) {
    mdpd_model *model = job->model;
    model_outcomes to = {.next = model->next, .probability = model->probability};
    row_view row = {to.next + at, to.probability + at, NULL,
                    copy_outcomes(model, job->outcomes, pair, to, at) - at};
    exact_sum total = {0};
    for (uint32_t i = 0; i < row.length; i++)
        exact_add(&total, row.probability[i]);
    row.length = row_merge(row, model->n_states);
    for (uint32_t i = 0; i < row.length; i++)
        row.probability[i] = exact_quotient((exact_sum){row.probability[i], 0}, total);
    return row.length;
}

static bool add_pair(const ending *job, uint32_t from) {
    mdpd_model *model = job->model;
    const mdpd_model *base = job->base;
    uint32_t pair = model->n_pairs++, at = model->n_entries, first = base->first_entry[from];
    uint32_t length = base->first_entry[from + 1] - first;
    if (job->arrives && job->arrives[from]) {
        length = rebuild_row(job, from, at);
    } else {
        memcpy(model->next + at, base->next + first, length * sizeof *model->next);
        memcpy(model->probability + at, base->probability + first, length * sizeof(double));
    }
    model->first_entry[pair + 1] = model->n_entries += length;
    model->longest_row = MAX(model->longest_row, length);
    model->action[pair] = base->action[from];
    double reward = model->reward[pair] = base->reward[from];
    model->reward_min = pair ? MIN(model->reward_min, reward) : reward;
    model->reward_max = pair ? MAX(model->reward_max, reward) : reward;
    if (base->reward_is_noise)
        model->reward_is_noise[pair] = base->reward_is_noise[from];
    return length;
}

static bool allocate_rows(const ending *job) {
    mdpd_model *model = job->model;
    const mdpd_model *base = job->base;
    size_t n = base->n_states, pairs = base->n_pairs, room = base->n_entries + MODEL_ENTRY_PADDING;
    for (uint32_t pair = 0; job->arrives && pair < pairs; pair++)
        room += job->arrives[pair] ? job->outcomes.first[pair + 1] - job->outcomes.first[pair] : 0;
    return (model->first_pair = mem_new(uint32_t, n + 1)) &&
           (model->first_entry = mem_new(uint32_t, pairs + 1)) &&
           (model->action = mem_new(uint32_t, pairs)) && (model->reward = mem_new(double, pairs)) &&
           (model->next = mem_new(uint32_t, room)) &&
           (model->probability = mem_new(double, room)) &&
           (!base->reward_is_noise || (model->reward_is_noise = mem_new(bool, pairs))) &&
           (!base->worth || (model->worth = mem_new(double, n)));
}

static bool copy_rows(const ending *job) {
    mdpd_model *model = job->model;
    const mdpd_model *base = job->base;
    if (!allocate_rows(job))
        return false;
    model->n_pairs = model->n_entries = model->first_pair[0] = model->first_entry[0] = 0;
    model->reward_min = model->reward_max = 0;
    for (uint32_t state = 0; state < base->n_states; state++) {
        uint32_t count = stops_at(job, state) ? 0 : pair_count(base, state);
        for (uint32_t i = 0; i < count; i++)
            if (!add_pair(job, base->first_pair[state] + i))
                return false;
        model->first_pair[state + 1] = model->n_pairs;
        if (base->worth)
            model->worth[state] = pair_count(base, state) ? 0 : base->worth[state];
    }
    memset(model->next + model->n_entries, 0, MODEL_ENTRY_PADDING * sizeof *model->next);
    memset(model->probability + model->n_entries, 0, MODEL_ENTRY_PADDING * sizeof(double));
    model->ends = true;
    model->outcomes = (model_outcomes){0};
    model->outcome_source = &from_lender;
    model->goal.may_be_done = model->goal.may_be_done && any_may_be_done(model);
    return clock_keep_pairs(model, base);
}

static bool end_at_goal(ending *job) {
    mdpd_model *model = job->model;
    if (model->stages)
        return end_stages_at_goal(model, job->avoid) || fail_memory(job->error);
    if ((model->goal.may_be_done = any_may_be_done(job->base)) && !find_arrivals(job))
        return false;
    bool loses_pairs = false;
    for (uint32_t state = 0; state < model->n_states; state++)
        loses_pairs |= stops_at(job, state) & (pair_count(model, state) > 0);
    if ((loses_pairs || job->arrives) && !copy_rows(job))
        return fail_memory(job->error);
    model->goal.has_losses = model_has_losses(model);
    return true;
}

mdpd_model *mdpd_model_with_goal(const mdpd_model *base, const bool *goal, const bool *avoid,
                                 mdpd_error *error) {
    mdpd_model *model = mem_new(mdpd_model, 1);
    bool *states = mem_new(bool, base->n_states);
    if (!model || !states) {
        mem_free(model);
        mem_free(states);
        mem_explain_failure(error);
        return NULL;
    }
    *model = *base;
    model->lender = base;
    model->goal = (model_goal){.states = memcpy(states, goal, base->n_states)};
    ending job = {.model = model, .base = base, .avoid = avoid, .error = error};
    if (!end_at_goal(&job))
        mdpd_model_free(take(model));
    model_outcomes_free(&job.listed);
    mem_free(job.arrives);
    return model;
}

bool refuse_goal(mdpd_error *error) {
    return fail_at(
        error, "/goal",
        "a goal goes with the criterion \"reach\", for the chance of arriving (within any "
        "horizon), or with gamma 1 alone, for the total until then; under another "
        "criterion, end episodes with \"terminal\"");
}
