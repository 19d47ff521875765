#include "base/memory.h"
#include "support/oracle.h"

#include <criterion/criterion.h>
#include <math.h>
#include <mdpd/solve.h>
#include <string.h>

enum {
    MOST_PAIRS = TOY_STATES * TOY_ACTIONS
};

typedef struct arrays {
    uint32_t state[MOST_PAIRS], action[MOST_PAIRS], first[MOST_PAIRS + 1];
    uint32_t next[MOST_PAIRS * TOY_OUTCOMES];
    double reward[MOST_PAIRS], probability[MOST_PAIRS * TOY_OUTCOMES], worth[TOY_STATES + 1];
    bool terminal[TOY_STATES + 1];
} arrays;

static mdpd_pairs pairs_in(const arrays *all, uint32_t n_states, uint32_t n_pairs) {
    return (mdpd_pairs){n_states,   n_pairs,   all->state,       all->action,   all->reward,
                        all->first, all->next, all->probability, all->terminal, all->worth};
}

/* Lists the pairs backwards, with one more state for `done`, and makes the toy's rewards by pair.
 */
static mdpd_pairs list_pairs(toy *model, arrays *all) {
    uint32_t count = 0, at = 0, end = model->n_states;
    for (uint32_t state = end; state--;) {
        all->terminal[state] = model->terminal[state];
        all->worth[state] = model->worth[state];
        for (uint32_t action = TOY_ACTIONS; action--;) {
            mdpd_outcome *outcomes = model->outcomes[state][action];
            if (!model->n_outcomes[state][action])
                continue;
            all->state[count] = state;
            all->action[count] = action;
            all->reward[count] = outcomes->reward;
            for (uint32_t i = 0; i < model->n_outcomes[state][action]; i++, at++) {
                outcomes[i].reward = outcomes->reward;
                all->next[at] = outcomes[i].done ? end : outcomes[i].next;
                all->probability[at] = outcomes[i].probability;
            }
            all->first[++count] = at;
        }
    }
    all->terminal[end] = true;
    return pairs_in(all, end + 1, count);
}

Test(from_pairs, solves_to_the_optimum_of_brute_force) {
    for (uint64_t seed = 0; seed < 100; seed++) {
        toy drawn = toy_random(seed);
        arrays all = {0};
        mdpd_pairs pairs = list_pairs(&drawn, &all);
        mdpd_error error;
        mdpd_model *model = mdpd_model_from_pairs(&pairs, &error);
        cr_assert(model, "seed %lu: %s", seed, error.detail);
        memset(&all, 0xFF, sizeof all); /* the model has its own copy */
        mdpd_options options = mdpd_default_options(0.9);
        mdpd_solution *best = mdpd_solve(model, &options, &error);
        cr_assert(best && best->status == MDPD_OPTIMAL, "seed %lu", seed);
        exact truth[TOY_STATES];
        toy_optimum(&drawn, &options, truth);
        for (uint32_t state = 0; state < drawn.n_states; state++)
            cr_assert(is_within(best->values[state], truth[state], best->error_bound),
                      "seed %lu, state %u", seed, state);
        mdpd_solution_free(best);
        mdpd_model_free(model);
    }
    cr_assert_eq(mem_used(), 0);
}

static const arrays stay_or_move = {.state = {0, 0, 1},
                                    .action = {0, 1, 0},
                                    .reward = {1, 0, 4},
                                    .first = {0, 1, 2, 3},
                                    .next = {0, 1, 1},
                                    .probability = {1, 1, 1}};

Test(from_pairs, leaves_out_a_pair_with_an_infinite_loss) {
    arrays all = stay_or_move;
    all.reward[1] = -INFINITY;
    mdpd_pairs pairs = pairs_in(&all, 2, 3);
    pairs.terminal = NULL;
    mdpd_error error;
    mdpd_model *model = mdpd_model_from_pairs(&pairs, &error);
    cr_assert(model, "%s", error.detail);
    cr_assert_eq(mdpd_model_first_pair(model, 2), 2);
    mdpd_model_free(model);
}

static void expect_refusal(const arrays *all, uint32_t n_states, uint32_t n_pairs,
                           const char *words) {
    mdpd_pairs pairs = pairs_in(all, n_states, n_pairs);
    mdpd_error error;
    cr_assert_null(mdpd_model_from_pairs(&pairs, &error), "%s", words);
    cr_expect(strstr(error.detail, words), "%s", error.detail);
    cr_assert_eq(mem_used(), 0);
}

#define REFUSES(change, words)                                                                     \
    all = stay_or_move, all.change;                                                                \
    expect_refusal(&all, 2, 3, words)

Test(from_pairs, refuses_what_is_not_a_model) {
    arrays all;
    REFUSES(first[0] = 1, "count from 0");
    REFUSES(first[1] = 9, "first[2] is 2");
    REFUSES(first[3] = UINT32_MAX, "at most");
    REFUSES(state[2] = 2, "state[2] is 2");
    REFUSES(action[0] = UINT32_MAX, "at most");
    REFUSES(action[1] = 0, "state 0, action 0");
    REFUSES(next[1] = 0x80000001, "next[1] is");
    REFUSES(probability[2] = 0.9, "sum to 0.9");
    REFUSES(reward[2] = NAN, "reward");
    expect_refusal(&stay_or_move, 2, 2, "state 1");
    expect_refusal(&stay_or_move, 0, 0, "empty");
}
