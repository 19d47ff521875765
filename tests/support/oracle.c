#include "support/oracle.h"

#include <criterion/criterion.h>
#include <math.h>

/* A discount this close to 1 stands in for none. */
#define ALMOST_NO_LEAK ((exact)1e-40)

uint32_t random_below(uint64_t *seed, uint32_t limit) {
    uint64_t mixed = *seed += 0x9e3779b97f4a7c15u;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9u;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111ebu;
    return (uint32_t)((mixed >> 32) * limit >> 32);
}

double random_unit(uint64_t *seed) {
    return (random_below(seed, 1000000000) + 0.5) / 1e9;
}

typedef struct flavour {
    uint32_t zero_in_ten, done_in_ten, loop_in_ten;
    double lowest, scale;
    bool round_numbers;
} flavour;

static double random_reward(uint64_t *seed, const flavour *style) {
    if (random_below(seed, 10) < style->zero_in_ten)
        return 0;
    double size = style->round_numbers ? random_below(seed, 4) : 3 * random_unit(seed);
    return (style->lowest + size) * style->scale;
}

static void fill_pair(toy *model, uint32_t state, uint32_t action, uint64_t *seed,
                      const flavour *style) {
    uint32_t count = model->n_outcomes[state][action] = 1 + random_below(seed, TOY_OUTCOMES);
    mdpd_outcome *outcomes = model->outcomes[state][action];
    double total = 0, shared_reward = random_reward(seed, style);
    bool shares_reward = random_below(seed, 3);
    for (uint32_t i = 0; i < count; i++) {
        bool loops = random_below(seed, 10) < style->loop_in_ten;
        outcomes[i] = (mdpd_outcome){.state = state, .action = action};
        outcomes[i].next = loops ? state : random_below(seed, model->n_states);
        outcomes[i].probability = style->round_numbers ? 1 : pow(random_unit(seed), 2) + 1e-3;
        outcomes[i].reward = shares_reward ? shared_reward : random_reward(seed, style);
        outcomes[i].done = random_below(seed, 10) < style->done_in_ten;
        total += outcomes[i].probability;
    }
    for (uint32_t i = 0; i < count; i++)
        outcomes[i].probability /= total;
}

toy toy_random(uint64_t seed) {
    static const double lowest[] = {0, -3, -2, -1}, scale[] = {1, 1, 0x1p-30, 0x1p20};
    flavour style = {0};
    style.zero_in_ten = 3 * random_below(&seed, 4);
    style.done_in_ten = random_below(&seed, 4);
    style.loop_in_ten = 3 * random_below(&seed, 3);
    style.lowest = lowest[random_below(&seed, 4)];
    style.scale = scale[random_below(&seed, 4)];
    style.round_numbers = random_below(&seed, 2);
    toy model = {.n_states = 1 + random_below(&seed, TOY_STATES)};
    for (uint32_t state = 0; state < model.n_states; state++) {
        model.terminal[state] = state && random_below(&seed, 12) == 0;
        model.worth[state] = model.terminal[state] ? random_reward(&seed, &style) : 0;
        uint32_t available = model.terminal[state] ? 0 : 1 + random_below(&seed, 7);
        for (uint32_t action = 0; action < TOY_ACTIONS; action++)
            if (available >> action & 1)
                fill_pair(&model, state, action, &seed, &style);
    }
    return model;
}

mdpd_model *toy_build(const toy *model) {
    mdpd_builder *builder = mdpd_builder_new();
    for (uint32_t state = 0; state < model->n_states; state++) {
        if (model->terminal[state])
            mdpd_builder_terminal(builder, state, model->worth[state]);
        for (uint32_t action = 0; action < TOY_ACTIONS; action++)
            for (uint32_t i = 0; i < model->n_outcomes[state][action]; i++)
                mdpd_builder_add(builder, model->outcomes[state][action][i]);
    }
    mdpd_error error;
    mdpd_model *built = mdpd_builder_finish(builder, &error);
    cr_assert_not_null(built, "%s", error.detail);
    return built;
}

static exact size_of(exact x) {
    return x < 0 ? -x : x;
}

/* One state's equation: value = reward + the sum of moves[j] x value j. */
typedef struct row {
    exact reward, leak, moves[TOY_STATES];
} row;

static row row_of(const toy *model, uint32_t state, uint32_t action, bool zero_noise) {
    if (model->terminal[state])
        return (row){.reward = model->worth[state], .leak = 1};
    cr_assert(action < TOY_ACTIONS && model->n_outcomes[state][action], "no such action");
    const mdpd_outcome *outcomes = model->outcomes[state][action];
    row made = {0};
    exact total = 0, reward_size = 0;
    for (uint32_t i = 0; i < model->n_outcomes[state][action]; i++)
        total += outcomes[i].probability;
    for (uint32_t i = 0; i < model->n_outcomes[state][action]; i++) {
        exact probability = outcomes[i].probability / total;
        made.reward += probability * outcomes[i].reward;
        reward_size += probability * fabs(outcomes[i].reward);
        *(outcomes[i].done ? &made.leak : &made.moves[outcomes[i].next]) += probability;
    }
    if (zero_noise && size_of(made.reward) < 1e-15 * reward_size)
        made.reward = 0;
    return made;
}

exact toy_q_value(const toy *model, uint32_t state, uint32_t action, exact gamma,
                  const exact *values) {
    row equation = row_of(model, state, action, false);
    for (uint32_t next = 0; next < model->n_states; next++)
        equation.reward += gamma * equation.moves[next] * values[next];
    return equation.reward;
}

/* Gauss-Jordan elimination that only adds probabilities, so it is accurate at any discount. */
static void solve_rows(const row *given, uint32_t n, exact leak, exact *values) {
    row rows[TOY_STATES];
    for (uint32_t i = 0; i < n; i++) {
        rows[i] = given[i];
        for (uint32_t j = 0; j < n; j++) {
            rows[i].leak += leak * rows[i].moves[j];
            rows[i].moves[j] *= 1 - leak;
        }
    }
    for (uint32_t k = 0; k < n; k++) {
        exact leaving = rows[k].leak;
        rows[k].moves[k] = 0;
        for (uint32_t j = 0; j < n; j++)
            leaving += rows[k].moves[j];
        for (uint32_t i = 0; i < n; i++) {
            exact share = rows[i].moves[k] / leaving;
            rows[i].moves[k] = 0;
            rows[i].reward += share * rows[k].reward;
            rows[i].leak += share * rows[k].leak;
            for (uint32_t j = 0; j < n; j++)
                rows[i].moves[j] += share * rows[k].moves[j];
        }
    }
    for (uint32_t i = 0; i < n; i++)
        values[i] = rows[i].reward / rows[i].leak;
}

static void find_reach(const row *rows, uint32_t n, bool reach[TOY_STATES][TOY_STATES]) {
    for (uint32_t i = 0; i < n; i++)
        for (uint32_t j = 0; j < n; j++)
            reach[i][j] = i == j || rows[i].moves[j] > 0;
    for (uint32_t k = 0; k < n; k++)
        for (uint32_t i = 0; i < n; i++)
            for (uint32_t j = 0; j < n; j++)
                reach[i][j] |= reach[i][k] && reach[k][j];
}

/* Each recurrent state with a reward adds the infinity of its gain's sign to all that reach it. */
static void mark_infinite_totals(const row *rows, uint32_t n, exact *values) {
    bool reach[TOY_STATES][TOY_STATES];
    find_reach(rows, n, reach);
    double added[TOY_STATES] = {0};
    for (uint32_t j = 0; j < n; j++) {
        bool recurrent = rows[j].reward != 0;
        for (uint32_t k = 0; k < n; k++)
            recurrent &= !reach[j][k] || (reach[k][j] && rows[k].leak == 0);
        exact gain = values[j] * ALMOST_NO_LEAK;
        bool cancels = size_of(gain) < 1e-14 * size_of(rows[j].reward);
        for (uint32_t i = 0; recurrent && i < n; i++)
            added[i] += !reach[i][j] ? 0 : cancels ? NAN : gain > 0 ? INFINITY : -INFINITY;
    }
    for (uint32_t i = 0; i < n; i++)
        values[i] += added[i];
}

static void evaluate_rows(const row *rows, uint32_t n, const mdpd_options *options, exact *values) {
    bool discounted = options->criterion == MDPD_DISCOUNTED;
    solve_rows(rows, n, discounted ? 1 - (exact)options->gamma : ALMOST_NO_LEAK, values);
    if (options->criterion == MDPD_TOTAL)
        mark_infinite_totals(rows, n, values);
    for (uint32_t state = 0; options->criterion == MDPD_AVERAGE && state < n; state++)
        values[state] *= ALMOST_NO_LEAK;
}

void toy_evaluate(const toy *model, const mdpd_options *options, const uint32_t *policy,
                  exact *values) {
    row rows[TOY_STATES];
    for (uint32_t state = 0; state < model->n_states; state++)
        rows[state] = row_of(model, state, policy[state], options->criterion == MDPD_TOTAL);
    evaluate_rows(rows, model->n_states, options, values);
}

static row mixed_row(const toy *model, uint32_t state, const double *chances, bool zero_noise) {
    if (model->terminal[state])
        return row_of(model, state, 0, zero_noise);
    row mixed = {0};
    exact total = 0, reward_size = 0;
    for (uint32_t action = 0; action < TOY_ACTIONS; action++)
        total += chances[action];
    for (uint32_t action = 0; action < TOY_ACTIONS; action++) {
        if (chances[action] == 0)
            continue;
        row one = row_of(model, state, action, zero_noise);
        exact share = chances[action] / total;
        mixed.reward += share * one.reward;
        reward_size += share * size_of(one.reward);
        mixed.leak += share * one.leak;
        for (uint32_t next = 0; next < model->n_states; next++)
            mixed.moves[next] += share * one.moves[next];
    }
    if (zero_noise && size_of(mixed.reward) < 1e-15 * reward_size)
        mixed.reward = 0;
    return mixed;
}

void toy_evaluate_random(const toy *model, const mdpd_options *options, const toy_chances *policy,
                         exact *values) {
    row rows[TOY_STATES];
    for (uint32_t state = 0; state < model->n_states; state++)
        rows[state] = mixed_row(model, state, policy->of[state], options->criterion == MDPD_TOTAL);
    evaluate_rows(rows, model->n_states, options, values);
}

static bool is_policy(const toy *model, uint32_t code, uint32_t *policy) {
    for (uint32_t state = 0; state < model->n_states; state++, code /= TOY_ACTIONS) {
        policy[state] = code % TOY_ACTIONS;
        if (model->terminal[state] ? policy[state] : !model->n_outcomes[state][policy[state]])
            return false;
    }
    return true;
}

bool toy_optimum(const toy *model, const mdpd_options *options, exact *best) {
    uint32_t policy[TOY_STATES], codes = 1;
    exact values[TOY_STATES], sign = options->minimize ? -1 : 1;
    bool undefined = false;
    for (uint32_t state = 0; state < model->n_states; state++) {
        best[state] = -sign * INFINITY;
        codes *= TOY_ACTIONS;
    }
    for (uint32_t code = 0; code < codes; code++) {
        if (!is_policy(model, code, policy))
            continue;
        toy_evaluate(model, options, policy, values);
        for (uint32_t state = 0; state < model->n_states; state++) {
            undefined |= isnan((double)values[state]);
            best[state] = sign * values[state] > sign * best[state] ? values[state] : best[state];
        }
    }
    return undefined;
}

bool is_within(double value, exact truth, double bound) {
    return isinf(bound) || value == truth || size_of(value - truth) <= (exact)bound + 1e-26;
}
