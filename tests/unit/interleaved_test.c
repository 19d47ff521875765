/* The interleaved operator must give what the usual one does, to the last bit. */
#include "solve/rows.h"
#include "solver/operator/interleaved.h"
#include "solver/operator/max.h"
#include "support/oracle.h"
#include "support/sample.h"
#include "unit/timeout.h"

#include <criterion/criterion.h>

TestSuite(interleaved, .timeout = TEST_TIMEOUT);

/* A lattice, with some states and steps that are not like their neighbours, and many near ties. */
static mdpd_model *lattice(uint64_t seed) {
    uint64_t stream = seed;
    uint32_t n = 1 + random_below(&stream, 40), odds = 2 << random_below(&stream, 5);
    sample *drawn = sample_new(n);
    for (uint32_t state = 0; state < n; state++) {
        drawn->states[state].terminal = state && !random_below(&stream, odds);
        drawn->states[state].worth = drawn->states[state].terminal ? random_unit(&stream) : 0;
        for (uint32_t action = 0; !drawn->states[state].terminal && action < 2 + seed % 2;
             action++) {
            double reward = random_below(&stream, 3) * (1 + random_below(&stream, 3) * 1e-15) - 1;
            uint32_t width = action && !random_below(&stream, odds) ? 0 : 1 + seed % 4;
            for (uint32_t i = 0; i < width; i++) {
                uint32_t next = random_below(&stream, odds) ? state + i : random_below(&stream, n);
                sample_add(drawn, (mdpd_outcome){.state = state,
                                                 .action = action,
                                                 .next = next % n,
                                                 .probability = 1 + i,
                                                 .reward = reward,
                                                 .done = !random_below(&stream, odds)});
            }
        }
    }
    sample_normalize(drawn);
    mdpd_model *model = sample_build(drawn);
    sample_free(drawn);
    return model;
}

static void compare_backups(bellman_operator *usual, bellman_operator *lanes, uint64_t seed) {
    iterate want, got;
    cr_assert(iterate_open(&want, usual, NULL) && iterate_open(&got, lanes, NULL));
    for (int stage = 0; stage < 6; stage++, iterate_advance(&want), iterate_advance(&got)) {
        bool agree = iterate_back_up(&want) && iterate_back_up(&got) &&
                     want.last.rounding == got.last.rounding && want.last.loss == got.last.loss &&
                     want.last.policy_changes == got.last.policy_changes &&
                     residual_of(&want.last) == residual_of(&got.last);
        for (uint32_t state = 0; state < usual->n_states; state++)
            agree &= want.improved[state] == got.improved[state] &&
                     want.choice[state] == got.choice[state];
        if (!agree)
            cr_assert_fail("seed %u, stage %d", (unsigned)seed, stage);
    }
    iterate_close(&want);
    iterate_close(&got);
}

Test(interleaved, backups_are_those_of_the_usual_operator) {
    unsigned compared = 0;
    for (uint64_t seed = 0; seed < 1000; seed++) {
        mdpd_model *model = lattice(seed);
        problem p = problem_of(model, seed % 3 ? 0.9 : 1);
        max_operator usual;
        interleaved_operator lanes;
        cr_assert(max_operator_open(&usual, &p));
        if (interleaved_operator_open(&lanes, &p)) {
            compare_backups(&usual.op, &lanes.op, seed);
            compared++;
        }
        scratch_free(&lanes.owned);
        max_operator_close(&usual);
        mdpd_model_free(model);
    }
    cr_assert_gt(compared, 800);
}
