/* Sweeps against brute force, and switches whose gamma is known in closed form. */
#include "support/policies.h"
#include "unit/timeout.h"

#include <criterion/criterion.h>
#include <math.h>

TestSuite(sweep, .timeout = TEST_TIMEOUT);

#define GAMMAS(...)                                                                                \
    ((mdpd_gammas){(double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double),      \
                   MDPD_DEFAULT_REFINEMENTS, 1e-6})

static mdpd_sweep *sweep(const mdpd_model *model, mdpd_options options, mdpd_gammas gammas) {
    mdpd_error error;
    mdpd_sweep *found = mdpd_sweep_gammas(model, &options, &gammas, &error);
    cr_assert(found, "%s", error.detail);
    return found;
}

/* The optimal values at the start, or with `later`, those one step on. */
static void find_truth(const toy *model, mdpd_options options, double gamma, bool later,
                       exact *values) {
    options.gamma = gamma;
    for (uint32_t state = 0; state < TOY_STATES; state++)
        values[state] = 0;
    if (options.horizon)
        toy_earn_stages(model, &options, NULL, options.horizon - later, values);
    else
        toy_optimum(model, &options, values);
}

static double true_lead(const toy *model, const mdpd_options *options, double gamma,
                        mdpd_change change) {
    exact values[TOY_STATES];
    find_truth(model, *options, gamma, true, values);
    exact lead = toy_q_value(model, change.state, change.from, gamma, values) -
                 toy_q_value(model, change.state, change.to, gamma, values);
    return (double)(options->minimize ? -lead : lead);
}

static bool is_reported(const mdpd_sweep *found, uint32_t state, double low, double high) {
    for (const mdpd_switch *one = found->switches; one < found->switches + found->n_switches; one++)
        for (uint32_t i = 0; i < one->n_listed; i++)
            if (one->changes[i].state == state && one->high > low && one->high <= high)
                return true;
    return false;
}

static void check_switches(const toy *model, const mdpd_options *options, const mdpd_sweep *found,
                           uint64_t seed) {
    for (const mdpd_switch *one = found->switches; one < found->switches + found->n_switches; one++)
        for (uint32_t i = 0; i < one->n_listed; i++)
            cr_assert(one->narrowed && true_lead(model, options, one->low, one->changes[i]) > 0 &&
                          true_lead(model, options, one->high, one->changes[i]) < 0,
                      "seed %lu: no switch from %.9g to %.9g", seed, one->low, one->high);
}

Test(sweep, results_are_optimal_and_switches_are_real_and_none_is_missed) {
    const double gammas[] = {0.999, 0.9, 0.6, 0.3, 0.05};
    uint32_t switches = 0;
    for (uint64_t seed = 0; seed < 250; seed++) {
        toy small = toy_random(seed);
        mdpd_model *model = toy_build(&small);
        mdpd_options options = mdpd_default_options(0);
        options.minimize = seed % 3 == 0;
        options.tolerance = seed % 5 ? MDPD_DEFAULT_TOLERANCE : 1e-3;
        options.horizon = seed % 4 ? 0 : 6;
        options.criterion = options.horizon ? MDPD_FINITE_HORIZON : MDPD_DISCOUNTED;
        mdpd_sweep *found =
            sweep(model, options, (mdpd_gammas){gammas, 5, MDPD_DEFAULT_REFINEMENTS, 1e-6});
        for (int i = 0; i < 5; i++) {
            exact truth[TOY_STATES];
            find_truth(&small, options, gammas[i], false, truth);
            const mdpd_solution *here = found->results[i], *above = found->results[i ? i - 1 : 0];
            for (uint32_t state = 0; state < small.n_states; state++) {
                mdpd_change change = {state, here->policy[state], above->policy[state]};
                cr_assert(is_within(here->values[state], truth[state], here->error_bound));
                if (i && change.from != change.to &&
                    true_lead(&small, &options, gammas[i], change) > 0.01 &&
                    true_lead(&small, &options, gammas[i - 1], change) < -0.01)
                    cr_assert(is_reported(found, state, gammas[i], gammas[i - 1]), "seed %lu",
                              seed);
            }
        }
        check_switches(&small, &options, found, seed);
        switches += found->n_switches;
        mdpd_sweep_free(found);
        mdpd_model_free(model);
    }
    cr_assert_gt(switches, 50);
}

/* State 0 takes 1 now, or 2 a step later by either of two equal ways: they break even at 0.5. */
static mdpd_model *now_or_later(void) {
    return MODEL_OF({0, 0, 0, 1, 1, true}, {0, 1, 1, 1, 0, false}, {0, 2, 2, 1, 0, false},
                    {1, 0, 1, 1, 2, true}, {2, 0, 2, 0.3, 0.6, true}, {2, 0, 2, 0.7, 2.6, true});
}

Test(sweep, a_switch_is_bracketed_wherever_the_gammas_fall) {
    mdpd_model *model = now_or_later();
    const mdpd_gammas lists[] = {GAMMAS(0.1, 0.83), GAMMAS(0.25, 0.75), GAMMAS(0.4, 0.5, 0.6),
                                 GAMMAS(1, 0, 0.5, 0.5, 0.9, 1)};
    for (int i = 0; i < 4; i++) {
        mdpd_options options = mdpd_default_options(1);
        options.tolerance = i % 2 ? MDPD_DEFAULT_TOLERANCE : 0.01;
        mdpd_sweep *found = sweep(model, options, lists[i]);
        cr_assert_eq(found->n_switches, 1, "list %d", i);
        mdpd_switch only = found->switches[0];
        cr_assert(only.narrowed && only.low < 0.5 && 0.5 < only.high && only.high - only.low < 2e-6,
                  "list %d: %.9g to %.9g", i, only.low, only.high);
        cr_assert(only.n_changes == 1 && only.changes[0].from == 0 && only.changes[0].to > 0);
        mdpd_sweep_free(found);
    }
    mdpd_model_free(model);
}

/* State 0 earns 1 a step for ever, or nothing once and then 4 a step: they break even at 0.25. */
Test(sweep, infinite_values_at_gamma_one_hide_no_switch) {
    mdpd_model *model =
        MODEL_OF({0, 0, 0, 1, 1, false}, {0, 1, 1, 1, 0, false}, {1, 0, 1, 1, 4, false});
    const mdpd_gammas lists[] = {GAMMAS(0, 1), GAMMAS(1, 0.1, 1, 0.2), GAMMAS(0.1, 0.9, 1)};
    for (int i = 0; i < 3; i++) {
        mdpd_sweep *found = sweep(model, mdpd_default_options(1), lists[i]);
        cr_assert(found->status == MDPD_OPTIMAL && found->n_results == lists[i].count);
        cr_assert_eq(found->n_switches, 1, "list %d", i);
        mdpd_switch only = found->switches[0];
        cr_assert(only.low < 0.25 && 0.25 < only.high && only.high - only.low < 2e-6);
        mdpd_sweep_free(found);
    }
    mdpd_model_free(model);
}

Test(sweep, a_tie_that_breaks_is_no_switch) {
    mdpd_model *model =
        MODEL_OF({0, 0, 0, 1, 0, true}, {0, 1, 1, 1, 0, false}, {1, 0, 1, 1, 2, true});
    mdpd_sweep *found = sweep(model, mdpd_default_options(1), GAMMAS(0, 0.5, 0.9));
    cr_assert(found->results[0]->policy[0] == 0 && found->results[1]->policy[0] == 1);
    cr_assert(found->n_switches == 0 && found->refinements == 0);
    mdpd_sweep_free(found);
    mdpd_model_free(model);
}

Test(sweep, many_states_that_switch_together_are_one_narrow_switch) {
    enum {
        STATES = 500
    };
    mdpd_builder *builder = mdpd_builder_new();
    mdpd_builder_terminal(builder, STATES, 3);
    for (uint32_t state = 0; state < STATES; state++) {
        mdpd_builder_add(builder, (mdpd_outcome){state, 0, state, 1, 1 + state, true});
        mdpd_builder_add(builder, (mdpd_outcome){state, 1, STATES, 1, state, false});
    }
    mdpd_model *model = model_finish(builder);
    mdpd_gammas gammas = GAMMAS(0.2, 0.9);
    gammas.max_refinements = 25;
    mdpd_sweep *found = sweep(model, mdpd_default_options(1), gammas);
    mdpd_switch only = found->switches[0];
    cr_assert(found->n_switches == 1 && only.narrowed && only.n_changes == STATES);
    cr_assert(only.n_listed == 100 && only.low < 1.0 / 3 && 1.0 / 3 < only.high);
    mdpd_sweep_free(found);
    mdpd_model_free(model);
}

Test(sweep, spends_nothing_on_narrowing_where_the_policy_changes_everywhere) {
    mdpd_model *model = scattered_model(5000, 4, 4);
    mdpd_sweep *found = sweep(model, mdpd_default_options(1), GAMMAS(0.1, 0.5, 0.9));
    cr_assert(found->refinements == 0 && found->n_switches == 2);
    cr_assert(!found->switches[1].narrowed && found->switches[1].n_changes > 100);
    mdpd_sweep_free(found);
    mdpd_model_free(model);
}

Test(sweep, whenever_it_is_cancelled_what_it_has_is_true) {
    mdpd_model *model = now_or_later();
    mdpd_status status = MDPD_CANCELLED;
    for (int calls = 0; status == MDPD_CANCELLED; calls++) {
        int calls_left = calls;
        mdpd_options options = mdpd_default_options(1);
        options.monitor = cancel_after(&calls_left);
        mdpd_sweep *found = sweep(model, options, GAMMAS(0.9, 0.2, 0.7));
        status = found->status;
        cr_assert(found->results[1] && (calls || !found->results[0]));
        cr_assert(found->n_switches == 1 || (status == MDPD_CANCELLED && !found->n_switches));
        cr_assert(!found->n_switches ||
                  (found->switches->low < 0.5 && 0.5 < found->switches->high));
        mdpd_sweep_free(found);
    }
    cr_assert_eq(status, MDPD_OPTIMAL);
    mdpd_model_free(model);
}
