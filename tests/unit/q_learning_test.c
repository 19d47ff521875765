/* Q-learning keeps the solver's promise, however little it has learnt. */
#include "support/policies.h"

#include "base/team.h"
#include "unit/timeout.h"

#include <criterion/criterion.h>
#include <math.h>

TestSuite(q_learning, .timeout = TEST_TIMEOUT);

static mdpd_solution *learn(const mdpd_model *model, mdpd_options options) {
    mdpd_error error;
    options.algorithm = MDPD_Q_LEARNING;
    mdpd_solution *found = mdpd_solve(model, &options, &error);
    cr_assert(found, "%s", error.detail);
    return found;
}

Test(q_learning, the_bound_is_true_at_every_iteration) {
    for (uint64_t seed = 0; seed < 400; seed++) {
        toy small = toy_random(seed);
        mdpd_model *model = toy_build(&small);
        mdpd_options options = mdpd_default_options((double[]){0, 0.5, 0.9, 0.999}[seed % 4]);
        options.minimize = seed % 3 == 0;
        options.tolerance = (double[]){MDPD_DEFAULT_TOLERANCE, 0, 0.5}[seed / 3 % 3];
        options.max_iterations = 1 + seed % 150;
        options.track = (uint32_t[]){0};
        options.n_track = options.q_values = true;
        mdpd_solution *found = learn(model, options);
        exact optimum[TOY_STATES], earned[TOY_STATES];
        toy_optimum(&small, &options, optimum);
        toy_evaluate(&small, &options, found->policy, earned);
        exact q = toy_q_value(&small, 0, mdpd_model_pair_action(model, 0), options.gamma, optimum);
        bool holds = is_within(found->q_values[0], q, found->error_bound);
        for (uint32_t state = 0; state < small.n_states; state++)
            holds &= is_within(found->values[state], optimum[state], found->error_bound) &&
                     is_within(found->values[state], earned[state], found->error_bound);
        for (size_t i = 0; i < found->history_length; i++)
            holds &=
                is_within(found->history[i].tracked[0], optimum[0], found->history[i].error_bound);
        holds &= found->status != MDPD_OPTIMAL || found->error_bound <= found->tolerance ||
                 (options.tolerance == 0 && found->error_bound < 1e-4);
        cr_assert(holds && isfinite(found->error_bound), "seed %lu", seed);
        mdpd_solution_free(found);
        mdpd_model_free(model);
    }
}

/* State 0 pays 1 and stays with chance 0.5, so it is worth 1 / (1 - 0.45). */
Test(q_learning, closes_in_on_a_noisy_model_and_ends_without_claiming_it) {
    mdpd_model *model = MODEL_OF({0, 0, 0, 0.5, 1, false}, {0, 0, 0, 0.5, 1, true});
    mdpd_solution *found = learn(model, mdpd_default_options(0.9));
    cr_assert(found->status == MDPD_ITERATION_LIMIT && found->iterations == 10000);
    cr_assert_float_eq(found->values[0], 1 / 0.55, 0.1);
    cr_assert_lt(found->error_bound, found->history[0].error_bound / 10);
    mdpd_solution_free(found);
    mdpd_model_free(model);
}

Test(q_learning, proves_a_deterministic_model_optimal) {
    mdpd_model *model =
        MODEL_OF({0, 0, 0, 1, 1, false}, {0, 1, 1, 1, 0, false}, {1, 0, 1, 1, 2, false});
    mdpd_solution *found = learn(model, mdpd_default_options(0.9));
    cr_assert(found->status == MDPD_OPTIMAL && found->policy[0] == 1);
    cr_assert_float_eq(found->values[0], 18, 1e-7);
    mdpd_solution_free(found);
    mdpd_model_free(model);
}

Test(q_learning, the_seed_alone_decides_the_answer) {
    mdpd_model *model = scattered_model(3000, 3, 6);
    mdpd_options options = mdpd_default_options(0.9);
    options.max_iterations = 20;
    mdpd_solution *found[3];
    for (int i = 0; i < 3; i++) {
        team_set_cores(1 + 2 * i);
        options.seed = i / 2;
        found[i] = learn(model, options);
    }
    cr_assert_arr_eq(found[0]->values, found[1]->values, 3000 * sizeof(double));
    cr_assert_neq(found[0]->values[0], found[2]->values[0]);
    for (int i = 0; i < 3; i++)
        mdpd_solution_free(found[i]);
    mdpd_model_free(model);
}
