/* The short cuts that only large models take, each against a plain backup in long double. */
#include "base/team.h"
#include "model/model.h"
#include "support/oracle.h"
#include "unit/timeout.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

TestSuite(large, .timeout = TEST_TIMEOUT);

static void add(mdpd_builder *b, uint32_t state, uint32_t action, uint32_t next, double probability,
                double reward) {
    mdpd_builder_add(b, (mdpd_outcome){state, action, next, probability, reward, false});
}

/* Long rows, which are screened. Some actions are copies, and some states end. */
static void scattered(mdpd_builder *b, uint64_t seed) {
    for (uint32_t state = 0; state < 5000; state++)
        for (uint32_t action = 0; action < 5; action++) {
            uint64_t stream = seed + 8 * (uint64_t)state + (state % 7 ? action : action / 2);
            double reward = random_unit(&stream) - (action == 4 && state % 5 == 0 ? 1e9 : 0);
            for (int i = 0; i < 8; i++)
                add(b, state, action, random_below(&stream, 5000), 0.125, reward);
        }
    mdpd_builder_terminal(b, 17, 40);
}

/* Pairs share rows: the action picks a stock level, and demand then lowers it. */
static void stock(mdpd_builder *b, uint64_t seed) {
    for (uint32_t state = 0; state < 300; state++)
        for (uint32_t order = 0; order < 40 && state + order < 300; order++) {
            double reward = fmin(state, 6) - 0.3 * order - 0.01 * state - 0.1 * random_unit(&seed);
            for (uint32_t demand = 0; demand < 10; demand++)
                add(b, state, order, state + order > demand ? state + order - demand : 0, 0.1,
                    reward);
        }
}

/* Many short rows, so a state keeps its action while it has a lead. */
static void many_actions(mdpd_builder *b, uint64_t seed) {
    for (uint32_t state = 0; state < 1500; state++)
        for (uint32_t action = 0; action < 20; action++) {
            double reward = random_unit(&seed);
            add(b, state, action, random_below(&seed, 1500), 0.75, reward);
            add(b, state, action, (state + 1) % 1500, 0.25, reward);
        }
}

/* Value travels far, so it is guessed, eliminated in segments and swept in halves. The states are
 * numbered out of order. */
static void slippery_grid(mdpd_builder *b, uint64_t seed) {
    const int side = 110, n = side * side, across[] = {1, 0, -1, 0}, down[] = {0, 1, 0, -1};
    for (int cell = 0; cell < n; cell++) {
        double reward = -0.01 - (random_below(&seed, 20) == 0);
        for (int action = 0; action < 4; action++)
            for (int slip = -1; slip <= 1; slip++) {
                int x = cell % side + across[(action + slip) & 3];
                int y = cell / side + down[(action + slip) & 3];
                int next = x < 0 || y < 0 || x == side || y == side ? cell : y * side + x;
                add(b, cell * 7919 % n, action, next * 7919 % n, slip ? 0.1 : 0.8, reward);
            }
    }
    mdpd_builder_terminal(b, 0, 1);
}

/* The best action changes one state after another, which is chased. */
static void forest(mdpd_builder *b, uint64_t seed) {
    double fire = 0.05 + 0.01 * random_unit(&seed);
    for (uint32_t age = 0, oldest = 29999; age <= oldest; age++) {
        add(b, age, 0, 0, fire, age == oldest ? 4 : 0);
        add(b, age, 0, age + (age < oldest), 1 - fire, age == oldest ? 4 : 0);
        add(b, age, 1, 0, 1, age > 0);
    }
}

/* A clock in the state, and rewards that say nothing about it. `scramble` renumbers the states. */
enum {
    STAGES = 150,
    STAGE_WIDTH = 100
};

static void staged(mdpd_builder *b, uint64_t seed, bool wraps, uint32_t scramble) {
    const uint32_t n = STAGES * STAGE_WIDTH;
    for (uint32_t at = 0; at < n; at++)
        for (uint32_t action = 0; action < 3; action++) {
            double reward = random_unit(&seed) - 0.7;
            for (int i = 0; i < 4; i++) {
                uint32_t next =
                    (at / STAGE_WIDTH + 1) * STAGE_WIDTH + random_below(&seed, STAGE_WIDTH);
                mdpd_builder_add(b, (mdpd_outcome){at * scramble % n, action, next * scramble % n,
                                                   0.25, reward, next >= n && !wraps});
            }
        }
}

static void lifetime(mdpd_builder *b, uint64_t seed) {
    staged(b, seed, false, 1);
}

static void scrambled_lifetime(mdpd_builder *b, uint64_t seed) {
    staged(b, seed, false, 7919);
}

/* The states are numbered against the clock. */
static void seasons(mdpd_builder *b, uint64_t seed) {
    staged(b, seed, true, STAGES * STAGE_WIDTH - 1);
}

static void scrambled_seasons(mdpd_builder *b, uint64_t seed) {
    staged(b, seed, true, 7919);
}

static void (*const families[])(mdpd_builder *, uint64_t) = {
    lifetime,     scrambled_lifetime, seasons, scrambled_seasons, scattered, stock,
    many_actions, slippery_grid,      forest};
#define FOR_EACH_FAMILY(family)                                                                    \
    for (size_t family = 0; (family) < sizeof families / sizeof *families; (family)++)

static mdpd_model *build(size_t family) {
    mdpd_builder *builder = mdpd_builder_new();
    families[family](builder, 1 + family);
    mdpd_error error;
    mdpd_model *model = mdpd_builder_finish(builder, &error);
    cr_assert(model, "%s", error.detail);
    return model;
}

static mdpd_solution *solve(const mdpd_model *model, const mdpd_options *options) {
    mdpd_error error;
    mdpd_solution *s = mdpd_solve(model, options, &error);
    cr_assert(s, "%s", error.detail);
    return s;
}

/* The best Q-value of a state, or that of `action` unless it is MDPD_NO_ACTION. */
static long double back_up(const mdpd_model *m, double gamma, const double *values, uint32_t state,
                           uint32_t action) {
    long double best =
        m->first_pair[state] == m->first_pair[state + 1] ? m->worth[state] : -INFINITY;
    for (uint32_t pair = m->first_pair[state]; pair < m->first_pair[state + 1]; pair++) {
        long double later = 0;
        for (uint32_t at = m->first_entry[pair]; at < m->first_entry[pair + 1]; at++)
            if (m->next[at] < m->n_states)
                later += (long double)m->probability[at] * values[m->next[at]];
        if (action == MDPD_NO_ACTION || m->action[pair] == action)
            best = fmaxl(best, m->reward[pair] + gamma * later);
    }
    return best;
}

/* How far `values`, and the Q-values of `policy`, are from one backup of `from`. */
static double distance_from_backup(const mdpd_model *m, double gamma, const double *from,
                                   const double *values, const uint32_t *policy) {
    long double most = 0;
    for (uint32_t state = 0; state < m->n_states; state++) {
        most = fmaxl(most, fabsl(back_up(m, gamma, from, state, MDPD_NO_ACTION) - values[state]));
        most = fmaxl(most, fabsl(back_up(m, gamma, from, state, policy[state]) - values[state]));
    }
    return (double)most;
}

Test(large, every_stage_is_one_plain_backup) {
    FOR_EACH_FAMILY(family) {
        mdpd_model *model = build(family);
        mdpd_options options = mdpd_default_options(0.97);
        options.criterion = MDPD_FINITE_HORIZON;
        options.horizon = 30;
        options.values_by_stage = true;
        mdpd_solution *s = solve(model, &options);
        for (size_t stage = 0, n = model->n_states; stage < options.horizon; stage++) {
            const double *values = s->values_by_stage + stage * n;
            cr_assert_lt(distance_from_backup(model, 0.97, values + n, values,
                                              s->policy_by_stage + stage * n),
                         1e-12, "family %zu, stage %zu", family, stage);
        }
        options = mdpd_default_options(0.97);
        options.algorithm = MDPD_VALUE_ITERATION;
        options.max_iterations = 30;
        mdpd_solution *textbook = solve(model, &options);
        cr_assert_eq(textbook->status, MDPD_ITERATION_LIMIT);
        cr_assert_arr_eq(textbook->values, s->values, model->n_states * sizeof(double));
        mdpd_solution_free(textbook);
        mdpd_solution_free(s);
        mdpd_model_free(model);
    }
}

Test(large, the_bound_holds_by_an_independent_residual) {
    static const mdpd_algorithm algorithms[] = {MDPD_AUTO, MDPD_AUTO, MDPD_POLICY_ITERATION,
                                                MDPD_MODIFIED_POLICY_ITERATION, MDPD_GAUSS_SEIDEL};
    static const double gammas[] = {0.9, 0.9995, 0.99, 0.95, 0.8};
    FOR_EACH_FAMILY(family) {
        mdpd_model *model = build(family);
        for (int i = 0; i < 5; i++) {
            mdpd_options options = mdpd_default_options(gammas[i]);
            options.algorithm = algorithms[i];
            options.tolerance = 1e-6;
            mdpd_solution *s = solve(model, &options);
            double residual =
                distance_from_backup(model, gammas[i], s->values, s->values, s->policy);
            cr_assert_eq(s->status, MDPD_OPTIMAL, "family %zu, run %d", family, i);
            cr_assert_leq(residual / (1 - gammas[i]), s->error_bound + 1e-8, "family %zu, run %d",
                          family, i);
            cr_assert_leq(s->error_bound, 1e-6);
            mdpd_solution_free(s);
        }
        mdpd_model_free(model);
    }
}

Test(large, the_answer_is_the_same_on_any_number_of_threads) {
    FOR_EACH_FAMILY(family) {
        mdpd_model *model = build(family);
        for (int average = 0; average < 2; average++) {
            mdpd_options options = mdpd_default_options(0.9995);
            options.criterion = !average      ? MDPD_DISCOUNTED
                                : model->ends ? MDPD_TOTAL
                                              : MDPD_AVERAGE;
            options.gamma = average ? 1 : options.gamma;
            team_set_cores(1);
            mdpd_solution *alone = solve(model, &options);
            team_set_cores(3);
            mdpd_solution *together = solve(model, &options);
            cr_assert_eq(alone->status, MDPD_OPTIMAL, "family %zu", family);
            cr_assert_eq(alone->iterations, together->iterations);
            cr_assert_eq(alone->error_bound, together->error_bound);
            cr_assert_arr_eq(alone->values, together->values, model->n_states * sizeof(double));
            cr_assert_arr_eq(alone->policy, together->policy, model->n_states * sizeof(uint32_t));
            mdpd_solution_free(alone);
            mdpd_solution_free(together);
        }
        mdpd_model_free(model);
    }
}

/* Backward induction is exact here, whereas a search that missed the stages takes many steps. */
Test(large, a_model_without_cycles_is_solved_in_one_sweep) {
    static const double gammas[] = {0.999, 1};
    for (int i = 0; i < 4; i++) {
        mdpd_model *model = build(i / 2);
        mdpd_options options = mdpd_default_options(gammas[i % 2]);
        options.tolerance = 1e-9;
        mdpd_solution *found = solve(model, &options);
        options.criterion = MDPD_FINITE_HORIZON;
        options.horizon = STAGES;
        mdpd_solution *induced = solve(model, &options);
        cr_assert_eq(found->status, MDPD_OPTIMAL);
        cr_assert_leq(found->iterations, i < 2 ? 4 : 7, "run %d took %zu", i,
                      (size_t)found->iterations);
        for (uint32_t state = 0; state < model->n_states; state++)
            cr_assert_float_eq(found->values[state], induced->values[state],
                               found->error_bound + induced->error_bound);
        mdpd_solution_free(found);
        mdpd_solution_free(induced);
        mdpd_model_free(model);
    }
}

/* The mean reward of the cycle that a deterministic policy ends in. */
static double mean_of_cycle(const mdpd_model *m, const uint32_t *policy, uint32_t state) {
    for (uint32_t step = 0; step < m->n_states; step++)
        state = m->next[m->first_entry[m->first_pair[state] + policy[state]]];
    double sum = 0, length = 0;
    for (uint32_t at = state; length == 0 || at != state; length++) {
        uint32_t pair = m->first_pair[at] + policy[at];
        sum += m->reward[pair];
        at = m->next[m->first_entry[pair]];
    }
    return sum / length;
}

/* Thousands of loops of nearly equal gain, which a search can chase one after another. */
Test(large, the_gain_is_found_on_a_ring_full_of_resting_places) {
    const uint32_t width = 20, n = 400 * width;
    static const int seeds[] = {0, 1, 2, 27, 293, 301, 1553}; /* the last needs the restart */
    for (size_t i = 0; i < sizeof seeds / sizeof *seeds; i++) {
        mdpd_builder *b = mdpd_builder_new();
        uint64_t stream = seeds[i];
        for (uint32_t pair = 0; pair < 2 * n; pair++) {
            uint32_t state = pair / 2,
                     ahead = (state / width + 1) * width + random_below(&stream, width);
            uint32_t next = random_below(&stream, 10) < 3 ? state : ahead % n;
            add(b, state, pair % 2, next, 1, -random_unit(&stream));
        }
        mdpd_error error;
        mdpd_model *model = mdpd_builder_finish(b, &error);
        mdpd_options options = mdpd_default_options(1);
        options.criterion = MDPD_AVERAGE;
        options.max_iterations = 500;
        mdpd_solution *s = solve(model, &options);
        cr_assert_eq(s->status, MDPD_OPTIMAL, "seed %d", seeds[i]);
        for (uint32_t state = 0; state < n; state += 97)
            cr_assert_float_eq(mean_of_cycle(model, s->policy, state), s->gain[state], 1e-9);
        mdpd_solution_free(s);
        mdpd_model_free(model);
    }
}
