/* Models with answers in closed form, chosen because they defeat the usual stopping rules. */
#include "support/oracle.h"
#include "unit/timeout.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static mdpd_builder *builder;
static mdpd_model *model;
static mdpd_solution *solution;

static void begin(void) {
    builder = mdpd_builder_new();
}

static void end(void) {
    mdpd_solution_free(solution);
    mdpd_model_free(model);
}

TestSuite(known, .init = begin, .fini = end, .timeout = TEST_TIMEOUT);

static void add(uint32_t state, uint32_t action, uint32_t next, double probability, double reward) {
    mdpd_builder_add(builder, (mdpd_outcome){state, action, next, probability, reward, false});
}

static void solve(mdpd_options options, mdpd_status expected) {
    mdpd_error error;
    model = model ? model : mdpd_builder_finish(builder, &error);
    cr_assert(model, "%s", error.detail);
    mdpd_solution_free(solution);
    solution = mdpd_solve(model, &options, &error);
    cr_assert(solution, "%s", error.detail);
    cr_assert_str_eq(mdpd_status_names[solution->status], mdpd_status_names[expected]);
}

static void expect_value(uint32_t state, double truth) {
    if (!(fabs(solution->values[state] - truth) <= solution->error_bound + 1e-15 * fabs(truth)))
        cr_assert_fail("state %u is %.17g, not %.17g within %g", state, solution->values[state],
                       truth, solution->error_bound);
}

/* MDPD_TEST_STATES makes the long models longer. */
static uint32_t long_length(void) {
    const char *given = getenv("MDPD_TEST_STATES");
    return given ? (uint32_t)strtoul(given, NULL, 10) : 400000;
}

/* Haddad and Monmege: either end is 2^n steps away, so value iteration crawls. */
Test(known, a_chain_whose_steps_are_tiny_long_before_the_answer) {
    const uint32_t n = 25;
    add(n, 0, n - 1, 0.7, 0);
    add(n, 0, n + 1, 0.3, 0);
    for (uint32_t i = 1; i < n; i++) {
        add(n - i, 0, n - i - 1, 0.5, 0);
        add(n - i, 0, n, 0.5, 0);
        add(n + i, 0, n + i + 1, 0.5, 0);
        add(n + i, 0, n, 0.5, 0);
    }
    mdpd_builder_terminal(builder, 0, 1);
    mdpd_builder_terminal(builder, 2 * n, 0);
    solve(mdpd_default_options(1), MDPD_OPTIMAL);
    expect_value(n, 0.7);
    cr_assert_lt(solution->error_bound, 1e-6);
}

Test(known, a_fair_gambler_plays_on_rather_than_stake_nothing) {
    const uint32_t target = 2000;
    for (uint32_t capital = 1; capital < target; capital++) {
        add(capital, 0, capital, 1, 0);
        add(capital, 1, capital - 1, 0.5, 0);
        add(capital, 1, capital + 1, 0.5, 0);
    }
    mdpd_builder_terminal(builder, 0, 0);
    mdpd_builder_terminal(builder, target, 1);
    solve(mdpd_default_options(1), MDPD_OPTIMAL);
    cr_assert_lt(solution->error_bound, 1e-8);
    for (uint32_t capital = 1; capital < target; capital++) {
        expect_value(capital, (double)capital / target);
        cr_assert_eq(solution->policy[capital], 1);
    }
}

/* One free loop, as deep as it is long: every action ties, and only one way arrives. */
Test(known, a_long_free_corridor_is_walked_to_its_end) {
    uint32_t n = long_length();
    for (uint32_t state = 0; state < n; state++) {
        add(state, 0, state - (state > 0), 1, 0);
        add(state, 1, state + 1, 1, state + 1 == n);
    }
    mdpd_builder_terminal(builder, n, 0);
    solve(mdpd_default_options(1), MDPD_OPTIMAL);
    uint32_t forward = 0;
    for (uint32_t state = 0; state < n; state++) {
        expect_value(state, 1);
        forward += solution->policy[state];
    }
    cr_assert_eq(forward, n);
}

Test(known, a_long_chain_with_costs) {
    uint32_t n = long_length();
    for (uint32_t state = 0; state < n; state++) {
        add(state, 0, state, 0.5, 1);
        add(state, 0, state + 1, 0.5, 1);
        add(state, 1, state + 1, 1, state % 2 ? 1 : 3);
    }
    mdpd_builder_terminal(builder, n, 0);
    mdpd_options options = mdpd_default_options(1);
    options.minimize = true;
    solve(options, MDPD_OPTIMAL);
    cr_assert_leq(solution->error_bound, 1e-6);
    for (uint32_t state = 0; state < n; state += 2)
        expect_value(state, 1.5 * (n - state));
}

/* Each rung is a free loop that shows itself only once the one above it is cut off. */
Test(known, a_ladder_of_free_loops) {
    const uint32_t rungs = 30000;
    for (uint32_t rung = 0; rung < rungs; rung++) {
        add(2 * rung, 0, 2 * rung + 1, 1, 0);
        add(2 * rung + 1, 0, 2 * rung, 1, 0);
        add(2 * rung, 1, rung ? 2 * rung - 2 : 0, 0.25, 0);
        add(2 * rung, 1, 2 * rung + 2, 0.75, 0);
    }
    mdpd_builder_terminal(builder, 2 * rungs, 5);
    solve(mdpd_default_options(1), MDPD_OPTIMAL);
    for (uint32_t rung = 0; rung < rungs; rung++) {
        expect_value(2 * rung, 5);
        cr_assert_eq(solution->policy[(size_t)2 * rung], 1);
    }
}

Test(known, a_state_worth_almost_nothing_beside_a_deep_trap_gets_its_best_action) {
    const uint32_t n = 700, trap = n + 1;
    for (uint32_t state = 0; state < n; state++) {
        add(state, 0, state - (state > 0), 1, 0);
        add(state, 1, trap, 1, 0);
        add(state, 2, state + 1, 1, 0);
    }
    add(trap, 0, trap, 1, -1e10);
    mdpd_builder_terminal(builder, n, 1);
    solve(mdpd_default_options(0.9), MDPD_OPTIMAL);
    for (uint32_t state = 0; state < n; state++) {
        cr_assert_eq(solution->policy[state], 2, "state %u", state);
        cr_assert_lt(fabs(solution->values[state] / pow(0.9, n - state) - 1), 1e-6);
    }
}

Test(known, a_long_cycle_has_the_mean_of_its_rewards_as_gain) {
    const uint32_t n = 5000;
    for (uint32_t state = 0; state < n; state++) {
        add(state, 0, state, 1, 0.25);
        add(state, 1, (state + 1) % n, 1, state == 0 ? n / 2.0 : 0);
    }
    mdpd_options options = mdpd_default_options(1);
    options.criterion = MDPD_AVERAGE;
    solve(options, MDPD_OPTIMAL);
    cr_assert_leq(solution->error_bound, 1e-6);
    for (uint32_t state = 0; state < n; state++) {
        cr_assert_leq(fabs(solution->gain[state] - 0.5), solution->error_bound);
        cr_assert_eq(solution->policy[state], 1);
    }
}

enum {
    SIDE = 50,
    CELLS = SIDE * SIDE
};

static uint32_t neighbour_in(uint32_t side, uint32_t cell, uint32_t heading) {
    static const int across[] = {-1, 0, 1, 0}, down[] = {0, 1, 0, -1};
    uint32_t x = cell % side + across[heading % 4], y = cell / side + down[heading % 4];
    return x < side && y < side ? y * side + x : cell;
}

static uint32_t neighbour(uint32_t cell, uint32_t heading) {
    return neighbour_in(SIDE, cell, heading);
}

/* Sweeps from zero can only fall short of what the policy earns. */
static double least_chance_of_goal(const uint32_t *policy) {
    static double chance[CELLS];
    memset(chance, 0, sizeof chance);
    chance[CELLS - 1] = 1;
    for (int sweep = 0; sweep < 20000 && chance[0] < 0.9 * solution->values[0]; sweep++)
        for (uint32_t cell = CELLS; cell-- > 0;)
            if (policy[cell] != MDPD_NO_ACTION)
                chance[cell] = (chance[neighbour(cell, policy[cell] + 3)] +
                                chance[neighbour(cell, policy[cell])] +
                                chance[neighbour(cell, policy[cell] + 1)]) /
                               3;
    return chance[0];
}

/* A policy can stay clear of both the holes and the goal for longer than a double can count. */
Test(known, large_slippery_lakes_get_a_chance_below_one_and_a_policy_that_arrives) {
    for (uint64_t lake = 0, seed = 0; lake < 8; lake++) {
        for (uint32_t cell = 0; cell + 1 < CELLS; cell++) {
            if (cell && random_below(&seed, 100) < 7 + lake / 2)
                mdpd_builder_terminal(builder, cell, 0);
            for (uint32_t action = 0; action < 4; action++)
                for (uint32_t slip = 3; slip < 6; slip++)
                    add(cell, action, neighbour(cell, action + slip), 1.0 / 3, 0);
        }
        mdpd_builder_terminal(builder, CELLS - 1, 1);
        solve(mdpd_default_options(1), MDPD_OPTIMAL);
        cr_assert_lt(solution->error_bound, 1e-7, "lake %lu", lake);
        for (uint32_t cell = 0; cell < CELLS; cell++)
            cr_assert_lt(solution->values[cell], 1 + 1e-7);
        cr_assert_geq(least_chance_of_goal(solution->policy), 0.9 * solution->values[0]);
        mdpd_model_free(model);
        model = NULL;
        builder = lake < 7 ? mdpd_builder_new() : NULL;
    }
}

/* With a hole in ten cells, safe ice barely connects, so the upper witness settles slowest. */
Test(known, a_lake_at_the_edge_of_percolation_is_proven_to_nine_digits) {
    const uint32_t side = 100, goal = side * side - 1;
    uint64_t seed = 1;
    for (uint32_t cell = 0; cell < goal; cell++) {
        if (cell && random_below(&seed, 10) == 0)
            mdpd_builder_terminal(builder, cell, 0);
        for (uint32_t move = 0; move < 12; move++) {
            uint32_t next = neighbour_in(side, cell, move / 3 + 3 + move % 3);
            add(cell, move / 3, next, 1.0 / 3, next == goal);
        }
    }
    mdpd_builder_terminal(builder, goal, 0);
    solve(mdpd_default_options(1), MDPD_OPTIMAL);
    cr_assert_lt(solution->error_bound, 2e-9);
    for (uint32_t cell = 0; cell < goal; cell++)
        cr_assert_leq(solution->values[cell], 1);
}

/* A row that may reach both has rewards that nearly cancel, which must not spoil the other rows. */
Test(known, a_lake_with_a_prize_and_a_penalty_is_proven) {
    const uint32_t hole_by_goal = CELLS - SIDE - 2;
    static bool is_hole[CELLS];
    uint64_t seed = 5;
    for (uint32_t cell = 1; cell + SIDE < CELLS - 1; cell++)
        is_hole[cell] = cell == hole_by_goal || random_below(&seed, 10) == 0;
    for (uint32_t cell = 0; cell + 1 < CELLS; cell++)
        for (uint32_t move = 0; move < 12 && !is_hole[cell]; move++) {
            uint32_t next = neighbour(cell, move / 3 + 3 + move % 3);
            add(cell, move / 3, next, move % 3 == 1 ? 0.8 : 0.1,
                next == CELLS - 1 ? 8 : -2.0 * is_hole[next]);
        }
    for (uint32_t cell = 0; cell < CELLS; cell++)
        if (is_hole[cell] || cell == CELLS - 1)
            mdpd_builder_terminal(builder, cell, 0);
    solve(mdpd_default_options(1), MDPD_OPTIMAL);
    for (uint32_t cell = 0; cell < CELLS; cell++)
        cr_assert_leq(solution->values[cell], 8 + solution->error_bound);
}

/* De Finetti's problem: paying only at the top earns so much that no proof is possible. The values
 * must still be those of that policy, which solve a difference equation in closed form. */
Test(known, a_dividend_beyond_proof_is_still_right) {
    const uint32_t n = 3000;
    const double up = 0.505, down = 1 - up;
    for (uint32_t cash = 1; cash <= n; cash++) {
        add(cash, 0, cash + (cash < n), up, cash == n);
        add(cash, 0, cash - 1, down, 0);
        add(cash, 1, cash - 1, 1, 1);
    }
    mdpd_builder_terminal(builder, 0, 0);
    solve(mdpd_default_options(1), MDPD_PRECISION_LIMIT);
    double truth = up / down * expm1(n * log(up / down)) / (up / down - 1);
    cr_assert_lt(fabs(solution->values[n] / truth - 1), 1e-6, "%g, not %g", solution->values[n],
                 truth);
}

/* On the way to the answer, policies have many closed classes, each with a gain of its own. */
Test(known, a_maze_whose_goal_restarts_it_gains_one_a_crossing) {
    uint64_t seed = 3;
    static bool wall[CELLS];
    for (uint32_t cell = SIDE; cell < CELLS; cell++)
        wall[cell] = cell % SIDE != SIDE - 1 && random_below(&seed, 4) == 0;
    for (uint32_t cell = 0; cell + 1 < CELLS; cell++)
        for (uint32_t action = 0; action < 4; action++)
            for (uint32_t slip = 3; slip < 6; slip++) {
                uint32_t next = neighbour(cell, action + slip);
                add(cell, action, wall[next] ? cell : next, slip == 4 ? 0.8 : 0.1, 0);
            }
    add(CELLS - 1, 0, 0, 1, 1);
    mdpd_options options = mdpd_default_options(1);
    options.criterion = MDPD_AVERAGE;
    solve(options, MDPD_OPTIMAL);
    cr_assert_lt(solution->error_bound, 1e-10);
    cr_assert(solution->gain[0] > 0.5 / (2 * SIDE) && solution->gain[0] < 1.0 / (2 * SIDE));
    options.minimize = true;
    solve(options, MDPD_OPTIMAL);
    cr_assert_lt(fabs(solution->gain[0]) + solution->error_bound, 1e-9);
}

/* An epidemic that takes some 1e30 steps to die out, but does. */
Test(known, a_gain_does_not_depend_on_how_long_it_takes_to_settle) {
    const uint32_t n = 200;
    add(0, 0, 0, 1, 0);
    for (uint32_t ill = 1; ill <= n; ill++) {
        double up = 0.6 * ill * (n - ill) / n / n, down = 0.2 * ill / n;
        add(ill, 0, ill + (ill < n), up, ill);
        add(ill, 0, ill - 1, down, ill);
        add(ill, 0, ill, 1 - up - down, ill);
    }
    mdpd_options options = mdpd_default_options(1);
    options.criterion = MDPD_AVERAGE;
    solve(options, MDPD_OPTIMAL);
    cr_assert_lt(fabs(solution->gain[n / 2]) + solution->error_bound, 1e-9);
    solve(mdpd_default_options(1), MDPD_OPTIMAL);
    double to_fall_by_one = 0, total = 0;
    for (uint32_t ill = n; ill > 0; ill--) {
        double up = 0.6 * ill * (n - ill) / n / n, down = 0.2 * ill / n;
        total += to_fall_by_one = (ill + up * to_fall_by_one) / down;
    }
    expect_value(n, total);
    cr_assert_lt(solution->error_bound, 1e-10 * total);
}

Test(known, a_wild_warm_start_does_not_change_the_answer) {
    static double wild[CELLS + 1];
    uint64_t seed = 1;
    for (uint32_t state = 0; state < CELLS; state++) {
        add(state, 0, state + 1, 1, -1);
        add(state, 1, state - (state > 0), 1, state % 3 ? -0.5 : 0);
        wild[state] = 1e15 * (random_unit(&seed) - 0.5);
    }
    add(0, 2, 0, 1, -1);
    mdpd_builder_terminal(builder, CELLS, 2.0 * CELLS);
    mdpd_options options = mdpd_default_options(1);
    options.initial_values = wild;
    solve(options, MDPD_OPTIMAL);
    cr_assert_leq(solution->error_bound, 1e-6);
    expect_value(0, CELLS);
}

static mdpd_options slow_textbook_run(void) {
    add(0, 0, 0, 1, 1);
    mdpd_options options = mdpd_default_options(1 - 0x1p-30);
    options.algorithm = MDPD_VALUE_ITERATION;
    return options;
}

Test(known, a_long_history_is_thinned_evenly_and_keeps_both_ends) {
    mdpd_options options = slow_textbook_run();
    options.max_iterations = 12345;
    solve(options, MDPD_ITERATION_LIMIT);
    const mdpd_step *history = solution->history;
    size_t last = solution->history_length - 1;
    cr_assert(last >= 1000 && last < 2000);
    cr_assert_eq(history[last].iteration, 12345);
    for (size_t i = 0; i < last; i++)
        cr_assert_eq(history[i].iteration, 1 + i * (history[1].iteration - 1));
    expect_value(0, 0x1p30);
}

static bool count_down(void *left) {
    return --*(int *)left < 0;
}

Test(known, a_stopped_run_keeps_the_promise) {
    mdpd_options options = slow_textbook_run();
    options.time_limit = 0.01;
    solve(options, MDPD_TIME_LIMIT);
    expect_value(0, 0x1p30);
    int checks_left = 7;
    options.time_limit = INFINITY;
    options.monitor = (mdpd_monitor){.cancelled = count_down, .context = &checks_left};
    solve(options, MDPD_CANCELLED);
    cr_assert_eq(solution->iterations, 8);
    expect_value(0, 0x1p30);
}

/* Wherever it lands: in the graph analysis, the search or the proof. */
Test(known, a_total_cancelled_at_each_check_in_turn_keeps_the_promise) {
    const uint32_t n = 300;
    for (uint32_t state = 0; state < n; state++) {
        add(state, 0, state ^ 1, 1, 0);
        add(state, 1, state + 1, 0.5, 1);
        add(state, 1, state, 0.5, 1);
    }
    mdpd_builder_terminal(builder, n, -1000);
    mdpd_error error;
    model = mdpd_builder_finish(builder, &error);
    mdpd_options options = mdpd_default_options(1);
    options.minimize = true;
    for (int checks = 0, left = -1; left < 0; checks++) {
        left = checks;
        options.monitor = (mdpd_monitor){.cancelled = count_down, .context = &left};
        mdpd_solution_free(solution);
        solution = mdpd_solve(model, &options, &error);
        cr_assert(solution, "%s", error.detail);
        cr_assert_eq(solution->status, left < 0 ? MDPD_CANCELLED : MDPD_OPTIMAL);
        expect_value(0, n - 1000.0);
    }
}
