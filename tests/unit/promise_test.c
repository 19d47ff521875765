/* The promise, on seeded random models: the values are within the bound of the optimum and of what
 * the policy earns, by every algorithm, however the run ended. MDPD_TEST_SEEDS tries more. */
#include "support/oracle.h"
#include "unit/timeout.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

TestSuite(promise, .timeout = TEST_TIMEOUT);

typedef struct trial {
    uint64_t seed;
    toy toy;
    mdpd_model *model;
    mdpd_options options;
    double initial[TOY_STATES];
    exact optimum[TOY_STATES];
} trial;

#define CHECK(trial, condition, what)                                                              \
    do {                                                                                           \
        if (!(condition))                                                                          \
            cr_assert_fail("seed %lu, %s: %s", (trial)->seed,                                      \
                           mdpd_algorithm_names[(trial)->options.algorithm], what);                \
    } while (0)

static uint64_t seed_count(void) {
    const char *given = getenv("MDPD_TEST_SEEDS");
    return given ? strtoull(given, NULL, 10) : 1500;
}

static void open_trial(trial *t, uint64_t seed, mdpd_criterion criterion, double gamma) {
    static const double tolerances[] = {MDPD_DEFAULT_TOLERANCE, MDPD_DEFAULT_TOLERANCE, 0, 0.5,
                                        1e-5};
    *t = (trial){.seed = seed, .toy = toy_random(seed), .options = mdpd_default_options(gamma)};
    t->model = toy_build(&t->toy);
    seed = ~seed;
    t->options.criterion = criterion;
    t->options.minimize = random_below(&seed, 3) == 0;
    t->options.tolerance = tolerances[random_below(&seed, 5)];
    t->options.max_iterations = random_below(&seed, 4) ? 0 : 1 + random_below(&seed, 4);
    t->options.q_values = t->options.optimal_actions = true;
    for (uint32_t state = 0; state < TOY_STATES; state++)
        t->initial[state] = 20 * random_unit(&seed) - 10;
    t->options.initial_values = random_below(&seed, 5) ? NULL : t->initial;
}

static void check_status(const trial *t, const mdpd_solution *s) {
    const mdpd_options *o = &t->options;
    double steps = o->gamma < 1 ? 1 / (1 - o->gamma) : 1e3, floor = 1e-14 * 0x1p22 * steps * steps;
    if (s->status == MDPD_OPTIMAL)
        CHECK(t, o->tolerance ? s->error_bound <= s->tolerance : isfinite(s->error_bound),
              "not optimal");
    else
        CHECK(t,
              s->status == MDPD_ITERATION_LIMIT ? s->iterations == o->max_iterations
                                                : o->tolerance > 0 && s->error_bound <= floor,
              "gave up");
    CHECK(t, !o->max_iterations || s->iterations <= o->max_iterations, "too many iterations");
}

static void check_promise(const trial *t, const mdpd_solution *s) {
    exact earned[TOY_STATES];
    toy_evaluate(&t->toy, &t->options, s->policy, earned);
    const double *promised = s->gain ? s->gain : s->values;
    for (uint32_t state = 0; state < t->toy.n_states; state++) {
        CHECK(t, is_within(promised[state], t->optimum[state], s->error_bound), "not the optimum");
        CHECK(t, is_within(promised[state], earned[state], s->error_bound), "not earned");
        CHECK(t, (s->policy[state] == MDPD_NO_ACTION) == t->toy.terminal[state], "terminal action");
    }
    check_status(t, s);
}

static void check_q_values(const trial *t, const mdpd_solution *s) {
    for (uint32_t state = 0; state < t->toy.n_states; state++)
        for (uint32_t pair = mdpd_model_first_pair(t->model, state);
             pair < mdpd_model_first_pair(t->model, state + 1); pair++) {
            uint32_t action = mdpd_model_pair_action(t->model, pair);
            exact q = toy_q_value(&t->toy, state, action, t->options.gamma, t->optimum);
            double doubt =
                s->error_bound + 1e-14 * fabs((double)q) + 1e-14 * fabs(s->values[state]);
            CHECK(t, is_within(s->q_values[pair], q, doubt), "wrong Q-value");
            CHECK(t, s->optimal_actions[pair] || !is_within(0, q - t->optimum[state], 0),
                  "an optimal action is left out");
        }
}

Test(promise, discounted) {
    static const double gammas[] = {0, 0.3, 0.9, 0.99, 0.9999, 0.99999999};
    for (uint64_t seed = 0; seed < seed_count(); seed++) {
        trial t;
        open_trial(&t, seed, MDPD_DISCOUNTED, gammas[seed % 6]);
        toy_optimum(&t.toy, &t.options, t.optimum);
        for (mdpd_algorithm a = MDPD_AUTO; a <= MDPD_MODIFIED_POLICY_ITERATION; a++) {
            bool sweeps = a != MDPD_AUTO && a != MDPD_POLICY_ITERATION;
            if (sweeps && t.options.gamma > 0.99 && !t.options.max_iterations)
                continue; /* these take 1 / (1 - gamma) steps */
            t.options.algorithm = a;
            mdpd_error error;
            mdpd_solution *s = mdpd_solve(t.model, &t.options, &error);
            CHECK(&t, s, error.detail);
            CHECK(&t, isfinite(s->error_bound), "no bound");
            check_promise(&t, s);
            check_q_values(&t, s);
            mdpd_solution_free(s);
        }
        mdpd_model_free(t.model);
    }
}

Test(promise, total) {
    static const mdpd_algorithm algorithms[] = {MDPD_AUTO, MDPD_POLICY_ITERATION,
                                                MDPD_VALUE_ITERATION};
    uint64_t answered = 0;
    for (uint64_t seed = 0; seed < seed_count(); seed++) {
        trial t;
        open_trial(&t, seed, MDPD_TOTAL, 1);
        bool undefined = toy_optimum(&t.toy, &t.options, t.optimum);
        for (int i = 0; i < 3; i++) {
            t.options.algorithm = algorithms[i];
            if (algorithms[i] == MDPD_VALUE_ITERATION && !t.options.max_iterations)
                t.options.max_iterations = 5000;
            mdpd_error error;
            mdpd_solution *s = mdpd_solve(t.model, &t.options, &error);
            if (s)
                check_promise(&t, s);
            else if (strcmp(error.pointer, "/algorithm") != 0 ||
                     algorithms[i] != MDPD_VALUE_ITERATION)
                CHECK(&t, undefined && strstr(error.detail, "state"), error.detail);
            answered += s != NULL;
            mdpd_solution_free(s);
        }
        mdpd_model_free(t.model);
    }
    cr_assert_gt(answered, 2 * seed_count());
}

Test(promise, average) {
    for (uint64_t seed = 0; seed < seed_count(); seed++) {
        trial t;
        open_trial(&t, seed, MDPD_AVERAGE, 1);
        toy_optimum(&t.toy, &t.options, t.optimum);
        for (int i = 0; i < 2; i++) {
            t.options.algorithm = i ? MDPD_POLICY_ITERATION : MDPD_AUTO;
            mdpd_error error;
            mdpd_solution *s = mdpd_solve(t.model, &t.options, &error);
            CHECK(&t, s, error.detail);
            check_promise(&t, s);
            mdpd_solution_free(s);
        }
        mdpd_model_free(t.model);
    }
}

/* One stage earlier: the optimum if `policy` is NULL, else what it earns. */
static void step_back(const trial *t, const uint32_t *policy, exact *values) {
    exact before[TOY_STATES], sign = t->options.minimize ? -1 : 1;
    for (uint32_t state = 0; state < t->toy.n_states; state++) {
        before[state] = t->toy.terminal[state] ? t->toy.worth[state] : -sign * INFINITY;
        for (uint32_t action = 0; action < TOY_ACTIONS; action++) {
            if (!t->toy.n_outcomes[state][action] || (policy && policy[state] != action))
                continue;
            exact q = toy_q_value(&t->toy, state, action, t->options.gamma, values);
            before[state] = sign * q > sign * before[state] ? q : before[state];
        }
    }
    memcpy(values, before, t->toy.n_states * sizeof *values);
}

static void check_stages(trial *t, const mdpd_solution *s) {
    size_t n = t->toy.n_states;
    exact earned[TOY_STATES];
    for (size_t state = 0; state < n; state++)
        earned[state] = t->optimum[state] =
            t->toy.terminal[state] ? t->toy.worth[state] : t->initial[state];
    for (size_t stage = s->stages; stage-- > 0;) {
        step_back(t, NULL, t->optimum);
        step_back(t, s->policy_by_stage + stage * n, earned);
        for (size_t state = 0; state < n; state++) {
            double value = s->values_by_stage[stage * n + state];
            double bound = s->status == MDPD_ITERATION_LIMIT ? 1e-6 : s->error_bound;
            CHECK(t, is_within(value, t->optimum[state], bound), "not the optimum");
            CHECK(t, is_within(value, earned[state], bound), "not earned");
        }
    }
    CHECK(t, !memcmp(s->values, s->values_by_stage, n * sizeof(double)), "not the first stage");
    CHECK(t, !memcmp(s->policy, s->policy_by_stage, n * sizeof(uint32_t)), "not the first stage");
}

Test(promise, finite_horizon) {
    for (uint64_t seed = 0; seed < seed_count(); seed++) {
        trial t;
        open_trial(&t, seed, MDPD_FINITE_HORIZON, seed % 2 ? 1 : 0.7);
        t.options.horizon = 1 + seed % 23;
        t.options.final_values = t.initial;
        t.options.values_by_stage = true;
        mdpd_error error;
        mdpd_solution *s = mdpd_solve(t.model, &t.options, &error);
        CHECK(&t, s, error.detail);
        CHECK(&t, s->status == MDPD_ITERATION_LIMIT || s->stages == t.options.horizon, "stages");
        check_status(&t, s);
        check_stages(&t, s);
        mdpd_solution_free(s);
        mdpd_model_free(t.model);
    }
}
