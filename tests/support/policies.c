#include "support/policies.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

static void pick_choice(toy_policy *made, const mdpd_model *built, size_t stage, uint32_t state,
                        bool draws, uint64_t *seed) {
    uint32_t n = mdpd_model_states(built), first = mdpd_model_first_pair(built, state);
    uint32_t end = mdpd_model_first_pair(built, state + 1);
    double *chances = made->stages[stage].of[state], total = 0;
    double *weights = made->weights + stage * mdpd_model_first_pair(built, n);
    made->actions[stage * n + state] = MDPD_NO_ACTION;
    if (first < end && !draws) {
        uint32_t action = mdpd_model_pair_action(built, first + random_below(seed, end - first));
        chances[made->actions[stage * n + state] = action] = 1;
    }
    bool even = random_below(seed, 2);
    for (uint32_t pair = first; draws && pair < end; pair++)
        total += weights[pair] = even                                     ? 1
                                 : pair > first && !random_below(seed, 4) ? 0
                                                                          : random_unit(seed);
    for (uint32_t pair = first; draws && pair < end; pair++)
        chances[mdpd_model_pair_action(built, pair)] = weights[pair] /= total * (1 + 3e-6);
}

void toy_policy_random(toy_policy *made, const toy *model, const mdpd_model *built, uint64_t seed,
                       bool by_stage) {
    bool is_fixed = random_below(&seed, 3) == 0;
    *made = (toy_policy){.policy = {made->actions, is_fixed ? NULL : made->weights, by_stage}};
    for (size_t stage = 0; stage < TOY_STAGES; stage++)
        for (uint32_t state = 0; state < model->n_states; state++)
            pick_choice(made, built, stage, state, !is_fixed && random_below(&seed, 4), &seed);
}

static exact earn_one_stage(const toy *model, const mdpd_options *options, const double *chances,
                            uint32_t state, const exact *after) {
    exact sign = options->minimize ? -1 : 1, best = -INFINITY, sum = 0, total = 0;
    for (uint32_t action = 0; action < TOY_ACTIONS; action++) {
        if (!model->n_outcomes[state][action])
            continue;
        exact q = toy_q_value(model, state, action, options->gamma, after);
        best = sign * q > best ? sign * q : best;
        sum += chances ? chances[action] * q : 0;
        total += chances ? chances[action] : 0;
    }
    return chances ? sum / total : sign * best;
}

void toy_earn_stages(const toy *model, const mdpd_options *options, const toy_policy *followed,
                     uint32_t stages, exact *values) {
    exact after[TOY_STATES];
    for (uint32_t state = 0; state < model->n_states; state++)
        values[state] = model->terminal[state] ? model->worth[state] : values[state];
    for (uint32_t stage = stages; stage-- > 0;) {
        memcpy(after, values, model->n_states * sizeof *values);
        const toy_chances *now =
            followed ? &followed->stages[followed->policy.by_stage ? stage : 0] : NULL;
        for (uint32_t state = 0; state < model->n_states; state++)
            if (!model->terminal[state])
                values[state] =
                    earn_one_stage(model, options, now ? now->of[state] : NULL, state, after);
    }
}

mdpd_model *model_finish(mdpd_builder *builder) {
    mdpd_error error;
    mdpd_model *model = mdpd_builder_finish(builder, &error);
    cr_assert(model, "%s", error.detail);
    return model;
}

mdpd_model *model_of(const mdpd_outcome *outcomes, size_t count) {
    mdpd_builder *builder = mdpd_builder_new();
    for (size_t i = 0; i < count; i++)
        mdpd_builder_add(builder, outcomes[i]);
    return model_finish(builder);
}

mdpd_model *scattered_model(uint32_t states, uint32_t actions, uint32_t width) {
    mdpd_builder *builder = mdpd_builder_new();
    uint64_t seed = 1;
    for (uint32_t i = 0; i < states * actions * width; i++) {
        mdpd_outcome outcome = {i / width / actions, i / width % actions, 0, 1.0 / width, 0, false};
        outcome.next = random_below(&seed, states);
        outcome.reward = random_unit(&seed);
        mdpd_builder_add(builder, outcome);
    }
    return model_finish(builder);
}

static bool count_down(void *calls_left) {
    return --*(int *)calls_left < 0;
}

mdpd_monitor cancel_after(int *calls_left) {
    mdpd_monitor monitor = {.cancelled = count_down};
    monitor.context = calls_left;
    return monitor;
}
