#include "analysis/alias.h"

#include "base/error.h"
#include "base/memory.h"

#include <math.h>
#include <string.h>

typedef struct table_builder {
    const mdpd_model *model;
    const mdpd_episodes *episodes;
    size_t stages;
    alias_tables *built;
    size_t n_slots;
    model_outcomes outcomes; /* owned, if the model has a source of them */
} table_builder;

static uint32_t next_full_slot(const alias_slot *slots, uint32_t from, uint32_t count) {
    while (from < count && slots[from].share < 1)
        from++;
    return from;
}

/* Scales the shares to a mean of 1, and tops up each slot that is short from one that is full. A
 * donor left short is topped up at once if the scan has passed it. */
static void balance(alias_slot *slots, uint32_t count) {
    double sum = 0;
    for (uint32_t i = 0; i < count; i++)
        sum += slots[i].share;
    for (uint32_t i = 0; i < count; i++)
        slots[i].share *= count / sum;
    uint32_t donor = next_full_slot(slots, 0, count);
    for (uint32_t scan = 0; scan < count; scan++) {
        for (uint32_t i = scan; i <= scan && donor < count && slots[i].share < 1;) {
            slots[i].to_alias = (int32_t)donor - (int32_t)i;
            slots[donor].share -= 1 - slots[i].share;
            if (slots[donor].share >= 1)
                break;
            i = donor;
            donor = next_full_slot(slots, donor + 1, count);
        }
    }
    for (uint32_t i = 0; i < count; i++)
        slots[i].threshold = slots[i].to_alias ? (uint64_t)(slots[i].share * 0x1p63) << 1 : 0;
}

static uint32_t flagged(const mdpd_model *model, uint32_t next) {
    bool is_terminal = model->ends && !(next & OUTCOME_DONE) && !has_actions(model, next);
    return next | (is_terminal ? TARGET_TERMINAL : 0);
}

static void fill_pair_tables(void *context, range part) {
    const table_builder *job = context;
    const mdpd_model *model = job->model;
    model_outcomes outcomes = job->outcomes;
    for (uint32_t pair = part.begin; pair < part.end; pair++) {
        alias_table own = job->built->of_pair[pair];
        if (!own.count)
            continue;
        alias_slot *slots = job->built->slots + own.first;
        for (uint32_t i = 0, at = outcomes.first[pair]; i < own.count; i++, at++)
            slots[i] =
                (alias_slot){.share = outcomes.probability[at],
                             .target = flagged(model, outcomes.next[at]),
                             .reward = outcomes.reward ? outcomes.reward[at] : model->reward[pair]};
        balance(slots, own.count);
        if (outcomes.duration)
            memcpy(job->built->durations + own.first, outcomes.duration + outcomes.first[pair],
                   own.count * sizeof(double));
    }
}

/* A table over the indices from `begin` that have a weight; over `only` if there are no weights. */
static alias_table add_table(table_builder *job, const double *weights, uint32_t begin,
                             uint32_t end, uint32_t only) {
    alias_table added = {job->n_slots, 0};
    alias_slot *slots = job->built->slots + added.first;
    if (!weights)
        slots[added.count++] = (alias_slot){.share = 1, .target = only};
    for (uint32_t i = begin; weights && i < end; i++)
        if (weights[i] > 0)
            slots[added.count++] = (alias_slot){.share = weights[i], .target = i};
    balance(slots, added.count);
    job->n_slots += added.count;
    return added;
}

static const double *weights_at(const table_builder *job, size_t stage) {
    return job->episodes->policy->weights + stage * job->model->n_pairs;
}

/* Marks the pairs that the stage may take, and returns how many they are. */
static size_t mark_pairs(const table_builder *job, const rule *followed) {
    const mdpd_model *model = job->model;
    size_t marked = 0;
    for (uint32_t state = 0; state < model->n_states; state++) {
        if (followed->pair[state] != MODEL_NO_PAIR) {
            marked += job->built->of_pair[followed->pair[state]].count = 1;
            continue;
        }
        for (uint32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++)
            if (followed->weights[pair] > 0)
                marked += job->built->of_pair[pair].count = 1;
    }
    return marked;
}

/* Once the pairs are marked. */
static bool find_outcomes(table_builder *job, mdpd_error *error) {
    const mdpd_model *model = job->model;
    const outcome_source *source = model->outcome_source;
    if (!source) {
        job->outcomes = model_outcomes_of(model);
        return true;
    }
    bool *wanted = mem_new(bool, model->n_pairs);
    for (uint32_t pair = 0; wanted && pair < model->n_pairs; pair++)
        wanted[pair] = job->built->of_pair[pair].count;
    bool ok =
        wanted ? source->list(source, model, wanted, &job->outcomes, error) : fail_memory(error);
    mem_free(wanted);
    return ok;
}

/* Places the pairs' tables, with room after them for those of the states and the start. */
static bool lay_out(table_builder *job, mdpd_error *error) {
    const mdpd_model *model = job->model;
    alias_tables *built = job->built;
    size_t choices = 0;
    for (size_t stage = 0; stage < job->stages; stage++) {
        rule followed = {.pair = built->pair + stage * model->n_states};
        if (!rule_of_stage(model, job->episodes->policy, stage, &followed, error))
            return false;
        choices += mark_pairs(job, &followed);
        built->draws |= followed.weights != NULL;
    }
    if (!find_outcomes(job, error))
        return false;
    const uint32_t *first = job->outcomes.first;
    for (uint32_t pair = 0; pair < model->n_pairs; pair++) {
        uint32_t count = built->of_pair[pair].count * (first[pair + 1] - first[pair]);
        built->of_pair[pair] = (alias_table){job->n_slots, count};
        job->n_slots += count;
    }
    size_t total = job->n_slots + (built->draws ? choices : 0) +
                   (job->episodes->start_weights ? model->n_states : 1);
    if (total > UINT32_MAX)
        return fail(error, MDPD_TOO_LARGE, "the policy has more than %u choices and outcomes",
                    UINT32_MAX);
    return ((built->slots = mem_new(alias_slot, total)) &&
            (!job->outcomes.duration || (built->durations = mem_new(double, job->n_slots)))) ||
           fail_memory(error);
}

static void add_state_tables(table_builder *job, size_t stage) {
    const mdpd_model *model = job->model;
    alias_tables *built = job->built;
    for (uint32_t state = 0; state < model->n_states; state++) {
        size_t at = stage * model->n_states + state;
        uint32_t pair = built->pair[at];
        if (!has_actions(model, state))
            continue;
        built->of_state[at] =
            built->draws ? add_table(job, pair == MODEL_NO_PAIR ? weights_at(job, stage) : NULL,
                                     model->first_pair[state], model->first_pair[state + 1], pair)
                         : built->of_pair[pair];
    }
}

bool alias_tables_build(alias_tables *built, const mdpd_model *model, const mdpd_episodes *episodes,
                        uint32_t horizon, mdpd_error *error) {
    bool by_stage = episodes->policy->by_stage;
    table_builder job = {model, episodes, by_stage ? horizon : 1, built, 0, {0}};
    *built = (alias_tables){.stride = by_stage ? model->n_states : 0};
    if (!(built->of_pair = mem_new_zero(alias_table, model->n_pairs)) ||
        !(built->of_state = mem_new(alias_table, job.stages * model->n_states)) ||
        !(built->pair = mem_new(uint32_t, job.stages * model->n_states)))
        return fail_memory(error);
    bool ok = lay_out(&job, error);
    if (ok)
        parallel_range(model->n_pairs, job.n_slots, fill_pair_tables, &job);
    if (model->outcome_source)
        model_outcomes_free(&job.outcomes);
    if (!ok)
        return false;
    for (size_t stage = 0; stage < job.stages; stage++)
        add_state_tables(&job, stage);
    built->start = add_table(&job, episodes->start_weights, 0, model->n_states, episodes->start);
    for (alias_slot *start = built->slots + built->start.first; start < built->slots + job.n_slots;
         start++)
        start->target = flagged(model, start->target);
    return true;
}

bool alias_tables_build_start(alias_tables *built, const mdpd_model *model,
                              const mdpd_episodes *episodes) {
    const double *weights = episodes->start_weights;
    *built = (alias_tables){.slots = mem_new(alias_slot, weights ? model->n_states : 1)};
    if (built->slots)
        built->start = add_table(&(table_builder){.built = built}, weights, 0, model->n_states,
                                 episodes->start);
    return built->slots;
}

void alias_tables_free(alias_tables *built) {
    mem_free(built->slots);
    mem_free(built->durations);
    mem_free(built->of_pair);
    mem_free(built->of_state);
    mem_free(built->pair);
}
