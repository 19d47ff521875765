/* Logit choice and uncertain probabilities, against every choice of nature in small models. */
#include "base/random.h"
#include "solver/operator/nature.h"
#include "support/game.h"
#include "unit/timeout.h"

#include <criterion/criterion.h>
#include <mdpd/analysis.h>
#include <stdlib.h>

TestSuite(operators, .timeout = TEST_TIMEOUT);

#define PICK(list, stream) (list)[stream_next(stream) % (sizeof(list) / sizeof *(list))]

static unsigned seeds(unsigned usual) {
    const char *given = getenv("MDPD_TEST_SEEDS");
    return given ? strtoul(given, NULL, 10) : usual;
}

typedef struct weights {
    double by_action[GAME_STATES][GAME_ACTIONS], by_pair[GAME_STATES * GAME_ACTIONS];
} weights;

static weights policy_of(const game *g, const uint32_t *actions, const double *probabilities) {
    weights found = {0};
    for (uint32_t state = 0, pair = 0; state < GAME_STATES; state++)
        for (uint32_t action = 0; action < g->n_actions[state]; action++, pair++)
            found.by_action[state][action] = found.by_pair[pair] =
                probabilities ? probabilities[pair] : actions[state] == action;
    return found;
}

static weights random_policy(const game *g, uint64_t *stream) {
    static const double firsts[] = {0, 1, 1, 0, 0.25, 0.875};
    double by_pair[GAME_STATES * GAME_ACTIONS];
    for (uint32_t state = 0, pair = 0; state < GAME_STATES; pair += g->n_actions[state++]) {
        by_pair[pair] = g->n_actions[state] > 1 ? PICK(firsts, stream) : 1;
        by_pair[pair + 1] = 1 - by_pair[pair];
    }
    return policy_of(g, NULL, by_pair);
}

static void expect_within_bound(const mdpd_solution *s, const exact *truth, unsigned seed,
                                const char *what) {
    for (uint32_t state = 0; state < GAME_STATES; state++) {
        double error = (double)exact_abs(s->values[state] - truth[state]);
        if (!(error <= s->error_bound))
            cr_assert_fail("seed %u, %s: state %u is off by %g, past the bound %g", seed, what,
                           state, error, s->error_bound);
    }
}

static void expect_proven(const mdpd_solution *s, const mdpd_options *options, unsigned seed) {
    bool may_fall_short =
        options->max_iterations || (options->gamma < 1 && options->gamma > 1 - 1e-8);
    if (!s || (s->status != MDPD_OPTIMAL && !may_fall_short))
        cr_assert_fail("seed %u, gamma 1 - %g, temperature %g: %s, with the bound %g", seed,
                       1 - options->gamma, options->temperature,
                       s ? mdpd_status_names[s->status] : "refused", s ? s->error_bound : 0);
}

static const mdpd_solution *proven_evaluation(const mdpd_evaluation *e, const mdpd_options *options,
                                              unsigned seed) {
    const mdpd_solution *earned = e ? e->earned : NULL;
    expect_proven(earned, options, seed);
    if (!earned)
        abort(); /* not reached, which the analyser cannot see */
    return earned;
}

static mdpd_options random_options(const game *g, uint64_t *stream, double gamma) {
    mdpd_options options = mdpd_default_options(gamma);
    options.minimize = stream_next(stream) % 2;
    options.nature_helps = stream_next(stream) % 3 == 0;
    options.l1_radius = g->l1_radius;
    options.max_iterations = stream_next(stream) % 5 ? 0 : 1 + stream_next(stream) % 3;
    return options;
}

static double random_temperature(game_sets sets, uint64_t *stream, double scale) {
    static const double temperatures[] = {1e-40, 1e-14, 1e-3, 0.1, 1, 1, 7, 1e9};
    return sets == CERTAIN_ROWS || stream_next(stream) % 3 == 0 ? scale * PICK(temperatures, stream)
                                                                : 0;
}

static void check_discounted(const game *g, const mdpd_options *options, const mdpd_solution *s,
                             game_policy policy, unsigned seed, const char *what) {
    exact truth[GAME_STATES];
    for (uint32_t state = 0; state < GAME_STATES; state++)
        truth[state] = s->values[state];
    if (game_solve(g, options, policy, truth))
        expect_within_bound(s, truth, seed, what);
    else if (s->status == MDPD_OPTIMAL)
        cr_assert_fail("seed %u, %s: the oracle does not converge", seed, what);
}

Test(operators, discounted_values_and_policies_are_within_the_bound) {
    static const double gammas[] = {0, 0.5, 0.9, 0.99, 0.9999, 1 - 1e-7, 1 - 1e-9};
    static const double scales[] = {1, 1, 1, 0x1p-800, 0x1p800, 1024};
    for (unsigned seed = 0; seed < seeds(1500); seed++) {
        uint64_t stream = stream_open(seed, 7);
        double scale = PICK(scales, &stream);
        game g = game_new(seed, seed % 3, 16, scale);
        mdpd_options options = random_options(&g, &stream, PICK(gammas, &stream));
        options.temperature = random_temperature(seed % 3, &stream, scale);
        options.tolerance = seed % 7 == 0 ? 0 : options.tolerance;
        options.algorithm =
            options.gamma <= 0.9 && seed % 5 == 0 ? MDPD_VALUE_ITERATION : MDPD_AUTO;
        mdpd_error error;
        mdpd_solution *s = mdpd_solve(g.model, &options, &error);
        expect_proven(s, &options, seed);
        weights own = policy_of(&g, s->policy, s->policy_probabilities);
        check_discounted(&g, &options, s, NULL, seed, "the optimum");
        check_discounted(&g, &options, s, own.by_action, seed, "its policy");
        mdpd_solution_free(s);

        weights given = random_policy(&g, &stream);
        mdpd_evaluation *e = mdpd_evaluate(
            g.model, &options, &(mdpd_policy){NULL, given.by_pair, false}, false, &error);
        const mdpd_solution *earned = proven_evaluation(e, &options, seed);
        check_discounted(&g, &options, earned, given.by_action, seed, "a given policy");
        mdpd_evaluation_free(e);
        mdpd_model_free(g.model);
    }
}

static mdpd_model *with_goal(const game *g) {
    mdpd_error error;
    return mdpd_model_with_goal(g->model, (bool[GAME_STATES]){[GAME_STATES - 1] = true}, NULL,
                                &error);
}

enum {
    HORIZON = 6
};

static void check_stages(const game *g, const mdpd_model *model, const mdpd_options *options,
                         unsigned seed) {
    mdpd_error error;
    mdpd_solution *s = mdpd_solve(model, options, &error);
    expect_proven(s, options, seed);
    exact best[GAME_STATES] = {[GAME_STATES - 1] = model == g->model ? g->worth : 1};
    exact own[GAME_STATES] = {[GAME_STATES - 1] = best[GAME_STATES - 1]};
    const double *drawn = s->policy_probabilities_by_stage;
    size_t n_pairs = mdpd_model_first_pair(model, GAME_STATES);
    for (size_t stage = HORIZON; stage-- > 0;) {
        weights rule = policy_of(g, s->policy_by_stage + stage * GAME_STATES,
                                 drawn ? drawn + stage * n_pairs : NULL);
        game_back_up(g, options, NULL, best);
        game_back_up(g, options, rule.by_action, own);
    }
    expect_within_bound(s, best, seed, "the optimum");
    expect_within_bound(s, own, seed, "its policy");
    mdpd_policy same = {drawn ? NULL : s->policy_by_stage, drawn, true};
    mdpd_evaluation *e = mdpd_evaluate(model, options, &same, false, &error);
    const mdpd_solution *earned = proven_evaluation(e, options, seed);
    expect_within_bound(earned, own, seed, "its policy, given");
    mdpd_evaluation_free(e);
    mdpd_solution_free(s);
}

Test(operators, each_stage_of_a_horizon_is_within_the_bound) {
    for (unsigned seed = 0; seed < seeds(600); seed++) {
        uint64_t stream = stream_open(seed, 8);
        game g = game_new(seed, seed % 3, 16, 1);
        mdpd_options options = random_options(&g, &stream, seed % 5 ? 1 : 0.75);
        options.max_iterations = 0;
        options.horizon = HORIZON;
        options.criterion = MDPD_FINITE_HORIZON;
        options.temperature = random_temperature(seed % 3, &stream, 1);
        check_stages(&g, g.model, &options, seed);

        mdpd_model *ending = with_goal(&g);
        options.criterion = MDPD_REACH;
        options.gamma = 1;
        options.temperature = 0;
        check_stages(&g, ending, &options, seed);
        mdpd_model_free(ending);
        mdpd_model_free(g.model);
    }
}

/* Twentieths are no doubles, so these also show that bounds which sum to 1 as decimals do so. */
Test(operators, chances_are_within_the_bound_of_every_strategy_of_both_players) {
    for (unsigned seed = 0; seed < seeds(400); seed++) {
        uint64_t stream = stream_open(seed, 9);
        game g = game_new(seed / 2, seed % 2 ? INTERVALS : BALLS, seed % 3 ? 20 : 8, 1);
        mdpd_model *model = with_goal(&g);
        mdpd_options options = random_options(&g, &stream, 1);
        options.criterion = MDPD_REACH;
        mdpd_error error;
        exact truth[GAME_STATES];
        mdpd_solution *s = mdpd_solve(model, &options, &error);
        expect_proven(s, &options, seed);
        cr_assert(options.max_iterations || s->error_bound <= 1e-9, "seed %u", seed);
        game_chances(&g, &options, NULL, truth);
        expect_within_bound(s, truth, seed, "the optimum");
        weights own = policy_of(&g, s->policy, NULL), given = random_policy(&g, &stream);
        game_chances(&g, &options, own.by_action, truth);
        expect_within_bound(s, truth, seed, "its policy");
        mdpd_solution_free(s);

        mdpd_evaluation *e = mdpd_evaluate(
            model, &options, &(mdpd_policy){NULL, given.by_pair, false}, false, &error);
        const mdpd_solution *earned = proven_evaluation(e, &options, seed);
        game_chances(&g, &options, given.by_action, truth);
        expect_within_bound(earned, truth, seed, "a given policy");
        mdpd_evaluation_free(e);
        mdpd_model_free(model);
        mdpd_model_free(g.model);
    }
}

enum {
    LONG_ROW = 200
};

/* The dual of nature's linear program, whose least value over all prices is the optimum. It is
 * piecewise linear, with its corners at the merits. */
static long double dual_value(const row_sets *s, const double *merit, uint32_t length) {
    long double least = INFINITY, top = -INFINITY;
    for (uint32_t i = 0; i < length; i++)
        top = fmaxl(top, merit[i]);
    for (uint32_t k = 0; k < length; k++) {
        long double price = merit[k], value = s->lower ? price : s->shift[0] * (top - price);
        for (uint32_t i = 0; i < length; i++)
            value += s->lower ? (merit[i] - price) * (merit[i] > price ? s->upper : s->lower)[i]
                              : s->rows.probability[i] * fmaxl(merit[i], price);
        least = fminl(least, value);
    }
    return least;
}

Test(operators, natures_choice_in_a_long_row_meets_the_dual) {
    for (unsigned seed = 0; seed < seeds(200); seed++) {
        uint64_t stream = stream_open(seed, 10);
        uint32_t length = 2 + stream_next(&stream) % (LONG_ROW - 1);
        double given[LONG_ROW], lower[LONG_ROW], upper[LONG_ROW], sum = 0;
        double shift = stream_next_unit(&stream);
        for (uint32_t i = 0; i < length; i++)
            sum += given[i] = stream_next_unit(&stream) + 1e-3;
        row_sets s = {
            {.longest_row = length, .first_entry = (uint32_t[]){0, length}, .probability = given},
            seed % 2 ? lower : NULL,
            upper,
            .shift = seed % 2 ? NULL : &shift};
        nature_room room;
        cr_assert(nature_room_open(&room, &s.rows));
        for (uint32_t i = 0; i < length; i++) {
            given[i] /= sum;
            lower[i] = given[i] * (double)(stream_next(&stream) % 3) / 2;
            upper[i] = given[i] * (double)(1 + stream_next(&stream) % 3);
            room.merit[i] = (double)(stream_next(&stream) % (seed % 3 ? 1000 : 4)) - 2;
        }
        double found = nature_best_merit(&s, 0, &room).mean;
        cr_assert(fabsl(found - dual_value(&s, room.merit, length)) < 1e-10, "seed %u", seed);
        nature_room_close(&room);
    }
}
