#include "base/memory.h"
#include "model/model.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The last rounding is kept for mixing the rows of a random policy. */
#define BUILDER_ERROR (MODEL_RELATIVE_ERROR - 0x1p-53)

static mdpd_model *build(const mdpd_outcome *outcomes, size_t count, mdpd_error *error) {
    mdpd_builder *builder = mdpd_builder_new();
    for (size_t i = 0; i < count; i++)
        mdpd_builder_add(builder, outcomes[i]);
    return mdpd_builder_finish(builder, error);
}

#define BUILD(error, ...)                                                                          \
    build((mdpd_outcome[]){__VA_ARGS__},                                                           \
          sizeof((mdpd_outcome[]){__VA_ARGS__}) / sizeof(mdpd_outcome), error)

Test(model, sorts_merges_and_sends_done_to_the_sink) {
    mdpd_error error;
    mdpd_model *model =
        BUILD(&error, {1, 2, 1, 0.25, 4, false}, {0, 0, 0, 1, 1, false}, {1, 2, 0, 0.125, 8, true},
              {1, 0, 0, 1, -INFINITY, false}, {1, 2, 1, 0.5, 0, false}, {1, 2, 1, 0.125, 0, true});
    cr_assert(model, "%s", error.detail);
    cr_assert_eq(model->n_pairs, 2);
    cr_assert_arr_eq(model->action, ((uint32_t[]){0, 2}), 2 * sizeof(uint32_t));
    cr_assert_arr_eq(model->next, ((uint32_t[]){0, 1, 2}), 3 * sizeof(uint32_t));
    cr_assert_arr_eq(model->probability, ((double[]){1, 0.75, 0.25}), 3 * sizeof(double));
    cr_assert_arr_eq(model->reward, ((double[]){1, 2}), 2 * sizeof(double));
    cr_assert(model->ends);

    model_outcomes outcomes = model_outcomes_of(model);
    cr_assert_eq(outcomes.first[2], 5);
    cr_assert_eq(outcomes.next[2], OUTCOME_DONE);
    cr_assert_eq(outcomes.reward[2], 8);
    mdpd_model_free(model);
    cr_assert_eq(mem_used(), 0);
}

Test(model, marks_a_reward_that_cancels_as_noise) {
    mdpd_error error;
    mdpd_model *model = BUILD(&error, {0, 0, 0, 0.1, 9, false}, {0, 0, 0, 0.9, -1, false},
                              {0, 1, 0, 0.1, 9, false}, {0, 1, 0, 0.9, -1.000001, false});
    cr_assert(model->reward_is_noise[0] && !model->reward_is_noise[1]);
    cr_assert(model->reward_slack > 0 && model->reward_slack < 1e-29);
    mdpd_model_free(model);
}

Test(model, refuses_what_is_not_a_model) {
    const struct {
        mdpd_outcome outcome;
        const char *words;
    } cases[] = {
        {{0, 0, 0, 0.9, 0, false}, "sum to 0.9"},
        {{0, 0, 0, NAN, 0, false}, "probability is missing"},
        {{0, 0, 0, 1, NAN, false}, "reward is missing"},
        {{0, 0, 0, 1, INFINITY, false}, "infinite"},
        {{0, 0, 0, 1, 1e300, false}, "overflow"},
        {{0, 0, 1, 1, 0, false}, "state 1, which has no available action"},
        {{2000000000, 0, 0, 1, 0, false}, "at most"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        mdpd_error error;
        cr_assert_null(build(&cases[i].outcome, 1, &error));
        cr_assert(strstr(error.detail, cases[i].words), "%s", error.detail);
    }
    cr_assert_eq(mem_used(), 0);
}

enum {
    STATES = 40,
    MOST_OUTCOMES = 400
};

static void check_against_long_double(const mdpd_outcome *outcomes, size_t count) {
    mdpd_builder *builder = mdpd_builder_new();
    long double sum = 0, reward = 0, to[STATES] = {0};
    for (size_t i = 0; i < count; i++) {
        mdpd_builder_add(builder, outcomes[i]);
        sum += outcomes[i].probability;
        to[outcomes[i].next] += outcomes[i].probability;
        reward += (long double)outcomes[i].probability * outcomes[i].reward;
    }
    for (uint32_t state = 1; state < STATES; state++)
        mdpd_builder_terminal(builder, state, 0);
    mdpd_error error;
    mdpd_model *model = mdpd_builder_finish(builder, &error);
    cr_assert(model, "%s", error.detail);
    cr_assert_leq(fabsl(model->reward[0] * sum / reward - 1), BUILDER_ERROR);
    for (uint32_t i = 0; i < model->n_entries; i++) {
        cr_assert(i == 0 || model->next[i - 1] < model->next[i]);
        cr_assert_leq(fabsl(model->probability[i] * sum / to[model->next[i]] - 1), BUILDER_ERROR);
    }
    mdpd_model_free(model);
}

Test(model, stays_within_its_stated_rounding_error) {
    unsigned short seed[3] = {1, 2, 3};
    for (int trial = 0; trial < 300; trial++) {
        mdpd_outcome outcomes[MOST_OUTCOMES];
        size_t count = 1 + nrand48(seed) % MOST_OUTCOMES;
        double sum = 0;
        for (size_t i = 0; i < count; i++) {
            outcomes[i] = (mdpd_outcome){.next = nrand48(seed) % STATES,
                                         .probability = pow(erand48(seed), 8),
                                         .reward = erand48(seed)};
            sum += outcomes[i].probability;
        }
        for (size_t i = 0; i < count; i++)
            outcomes[i].probability /= sum * (1 + 1e-6 * (trial % 2));
        check_against_long_double(outcomes, count);
    }
}
