#include "analysis/wheels.h"

#include "base/error.h"
#include "base/memory.h"

#include <math.h>

typedef struct workshop {
    const mdpd_model *model;
    const mdpd_episodes *episodes;
    size_t stages;
    wheels *built;
    size_t n_slots;
} workshop;

static uint32_t next_full_slot(const slot *slots, uint32_t from, uint32_t count) {
    while (from < count && slots[from].share < 1)
        from++;
    return from;
}

/* Scales the shares to a mean of 1, and tops up each slot that is short from one that is full. A
 * donor left short is topped up at once if the scan has passed it. */
static void balance(slot *slots, uint32_t count) {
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

static void fill_pair_wheels(void *context, uint32_t begin, uint32_t end) {
    const workshop *job = context;
    const mdpd_model *model = job->model;
    model_outcomes outcomes = model_outcomes_of(model);
    for (uint32_t pair = begin; pair < end; pair++) {
        wheel own = job->built->of_pair[pair];
        if (!own.count)
            continue;
        slot *slots = job->built->slots + own.first;
        for (uint32_t i = 0, at = outcomes.first[pair]; i < own.count; i++, at++)
            slots[i] =
                (slot){.share = outcomes.probability[at],
                       .target = flagged(model, outcomes.next[at]),
                       .reward = outcomes.reward ? outcomes.reward[at] : model->reward[pair]};
        balance(slots, own.count);
    }
}

/* A wheel over the indices from `begin` that have a weight; over `only` if there are no weights. */
static wheel add_wheel(workshop *job, const double *weights, uint32_t begin, uint32_t end,
                       uint32_t only) {
    wheel added = {job->n_slots, 0};
    slot *slots = job->built->slots + added.first;
    if (!weights)
        slots[added.count++] = (slot){.share = 1, .target = only};
    for (uint32_t i = begin; weights && i < end; i++)
        if (weights[i] > 0)
            slots[added.count++] = (slot){.share = weights[i], .target = i};
    balance(slots, added.count);
    job->n_slots += added.count;
    return added;
}

static const double *weights_at(const workshop *job, size_t stage) {
    return job->episodes->policy->weights + stage * job->model->n_pairs;
}

/* Marks the pairs that the stage may take, and returns how many they are. */
static size_t mark_pairs(const workshop *job, const rule *followed) {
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

/* Places the pairs' wheels, with room after them for those of the states and the start. */
static bool lay_out(workshop *job, mdpd_error *error) {
    const mdpd_model *model = job->model;
    wheels *built = job->built;
    size_t choices = 0;
    for (size_t stage = 0; stage < job->stages; stage++) {
        rule followed = {.pair = built->pair + stage * model->n_states};
        if (!rule_of_stage(model, job->episodes->policy, stage, &followed, error))
            return false;
        choices += mark_pairs(job, &followed);
        built->draws |= followed.weights != NULL;
    }
    const uint32_t *first = model_outcomes_of(model).first;
    for (uint32_t pair = 0; pair < model->n_pairs; pair++) {
        uint32_t count = built->of_pair[pair].count * (first[pair + 1] - first[pair]);
        built->of_pair[pair] = (wheel){job->n_slots, count};
        job->n_slots += count;
    }
    size_t total = job->n_slots + (built->draws ? choices : 0) +
                   (job->episodes->start_weights ? model->n_states : 1);
    if (total > UINT32_MAX)
        return fail(error, MDPD_TOO_LARGE, "the policy has more than %u choices and outcomes",
                    UINT32_MAX);
    return (built->slots = mem_new(slot, total)) || fail_memory(error);
}

static void add_state_wheels(workshop *job, size_t stage) {
    const mdpd_model *model = job->model;
    wheels *built = job->built;
    for (uint32_t state = 0; state < model->n_states; state++) {
        size_t at = stage * model->n_states + state;
        uint32_t pair = built->pair[at];
        if (!has_actions(model, state))
            continue;
        built->of_state[at] =
            built->draws ? add_wheel(job, pair == MODEL_NO_PAIR ? weights_at(job, stage) : NULL,
                                     model->first_pair[state], model->first_pair[state + 1], pair)
                         : built->of_pair[pair];
    }
}

bool wheels_build(wheels *built, const mdpd_model *model, const mdpd_episodes *episodes,
                  uint32_t horizon, mdpd_error *error) {
    bool by_stage = episodes->policy->by_stage;
    workshop job = {model, episodes, by_stage ? horizon : 1, built, 0};
    *built = (wheels){.stride = by_stage ? model->n_states : 0};
    if (!(built->of_pair = mem_new_zero(wheel, model->n_pairs)) ||
        !(built->of_state = mem_new(wheel, job.stages * model->n_states)) ||
        !(built->pair = mem_new(uint32_t, job.stages * model->n_states)))
        return fail_memory(error);
    if (!lay_out(&job, error))
        return false;
    for_ranges(model->n_pairs, job.n_slots, fill_pair_wheels, &job);
    for (size_t stage = 0; stage < job.stages; stage++)
        add_state_wheels(&job, stage);
    built->start = add_wheel(&job, episodes->start_weights, 0, model->n_states, episodes->start);
    for (slot *start = built->slots + built->start.first; start < built->slots + job.n_slots;
         start++)
        start->target = flagged(model, start->target);
    return true;
}

void wheels_free(wheels *built) {
    mem_free(built->slots);
    mem_free(built->of_pair);
    mem_free(built->of_state);
    mem_free(built->pair);
}
