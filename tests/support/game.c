#include "support/game.h"

#include "base/memory.h"
#include "base/random.h"
#include "model/draft.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    GOAL = GAME_STATES - 1
};

static const int orders[GAME_CORNERS][GAME_OUTCOMES] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                                        {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};

typedef struct shares {
    int given[GAME_OUTCOMES], lower[GAME_OUTCOMES], upper[GAME_OUTCOMES];
} shares;

static int below(uint64_t *stream, int limit) {
    return (int)(stream_next(stream) % limit);
}

static void add_corner(game_pair *pair, const int *row, int parts) {
    exact *corner = pair->corners[pair->n_corners];
    for (int i = 0; i < GAME_OUTCOMES; i++)
        corner[i] = (exact)row[i] / parts;
    for (uint32_t other = 0; other < pair->n_corners; other++)
        if (pair->corners[other][0] == corner[0] && pair->corners[other][1] == corner[1])
            return;
    pair->n_corners++;
}

/* From the given row, as much as is allowed moves to the outcomes that come first in each order. */
static void list_corners(game_pair *pair, const shares *s, int budget, int parts) {
    for (int order = 0; order < GAME_CORNERS; order++) {
        int row[GAME_OUTCOMES], left = budget;
        memcpy(row, s->given, sizeof row);
        for (int i = 0; i < GAME_OUTCOMES; i++)
            for (int j = GAME_OUTCOMES - 1; j > i; j--) {
                int to = orders[order][i], from = orders[order][j];
                int moved = MIN(left, MIN(s->upper[to] - row[to], row[from] - s->lower[from]));
                row[to] += moved;
                row[from] -= moved;
                left -= moved;
            }
        add_corner(pair, row, parts);
    }
}

static shares draw_shares(uint64_t *stream, int count, game_sets sets, int parts) {
    shares s = {0};
    for (int i = 0, left = parts; i < count; left -= s.given[i++]) {
        s.given[i] = i + 1 == count ? left : 1 + below(stream, left - (count - 1 - i));
        int down = below(stream, parts / 2), up = below(stream, parts / 2);
        s.lower[i] = sets == BALLS ? 0 : MAX(0, s.given[i] - down);
        s.upper[i] = sets == BALLS ? parts : MIN(parts, s.given[i] + up);
    }
    return s;
}

static void add_to_draft(model_draft *draft, const game_pair *pair, const shares *s, int parts) {
    mdpd_error error;
    for (uint32_t i = 0; i < pair->n_outcomes; i++) {
        for (uint32_t column = 0; column < draft->n_further; column++)
            further_set(&draft->further[column], draft->n_outcomes,
                        (double)(column ? s->upper : s->lower)[i] / parts, &error);
        draft_add(draft, pair->outcomes[i], &error);
    }
}

game game_new(uint64_t seed, game_sets sets, int parts, double scale) {
    uint64_t stream = stream_open(seed, sets);
    int budget = sets == INTERVALS ? parts : sets == BALLS ? 1 + below(&stream, parts / 2) : 0;
    game g = {.worth = scale * below(&stream, 9),
              .l1_radius = sets == BALLS ? 2.0 * budget / parts : 0};
    model_draft draft = {.n_states = GAME_STATES, .n_actions = GAME_ACTIONS, .keep_outcomes = true};
    mdpd_error error;
    for (further_role role = FURTHER_LOWER; sets == INTERVALS && role <= FURTHER_UPPER; role++)
        draft_add_further(&draft, role, label_of_name("", 0), &error);
    int places = seed % 4 ? GAME_STATES : GOAL; /* some never end */
    for (uint32_t state = 0; state < GOAL; state++) {
        g.n_actions[state] = 1 + (below(&stream, 3) > 0);
        for (uint32_t action = 0; action < g.n_actions[state]; action++) {
            game_pair *pair = &g.pairs[state][action];
            pair->n_outcomes = 1 + below(&stream, GAME_OUTCOMES);
            shares s = draw_shares(&stream, (int)pair->n_outcomes, sets, parts);
            int first = below(&stream, places), reward = below(&stream, 7) - 3;
            int stride = places == GAME_STATES ? 1 + below(&stream, GOAL) : 1;
            for (uint32_t i = 0; i < pair->n_outcomes; i++)
                pair->outcomes[i] =
                    (mdpd_outcome){state,
                                   action,
                                   (first + i * stride) % places,
                                   (double)s.given[i] / parts,
                                   scale * (seed % 2 ? reward : below(&stream, 7) - 3),
                                   seed % 4 > 1 && !below(&stream, 6)};
            list_corners(pair, &s, budget, parts);
            add_to_draft(&draft, pair, &s, parts);
        }
    }
    draft_place place;
    draft_set_terminal(&draft, GOAL, g.worth, &error);
    g.model = draft_build(&draft, &place, &error);
    draft_free(&draft);
    return g;
}

/* ---- The answers */

typedef struct moves {
    uint32_t corner[GAME_STATES][GAME_ACTIONS];
    exact weight[GAME_STATES][GAME_ACTIONS], bonus[GAME_STATES];
} moves;

static exact sign_of(const mdpd_options *options) {
    return options->minimize ? -1 : 1;
}

static exact pay_of(const mdpd_options *options, mdpd_outcome outcome) {
    return options->criterion != MDPD_REACH ? outcome.reward : outcome.done && outcome.next == GOAL;
}

static exact worth_of(const game *g, const mdpd_options *options) {
    return options->criterion == MDPD_REACH ? 1 : g->worth;
}

static exact pick_corner(const game_pair *pair, const mdpd_options *options, const exact *values,
                         uint32_t *picked) {
    exact best = 0, favour = options->nature_helps ? sign_of(options) : -sign_of(options);
    for (uint32_t corner = 0; corner < pair->n_corners; corner++) {
        exact q = 0;
        for (uint32_t i = 0; i < pair->n_outcomes; i++) {
            mdpd_outcome one = pair->outcomes[i];
            q += pair->corners[corner][i] *
                 (pay_of(options, one) + (one.done ? 0 : options->gamma * values[one.next]));
        }
        if (!corner || favour * q > favour * best) {
            best = q;
            *picked = corner;
        }
    }
    return best;
}

static moves back_up(const game *g, const mdpd_options *options, game_policy policy,
                     const exact *values, exact *improved) {
    moves made = {0};
    exact sign = sign_of(options), temperature = options->temperature;
    for (uint32_t state = 0; state < GOAL; state++) {
        exact q[GAME_ACTIONS] = {0}, *weight = made.weight[state];
        for (uint32_t action = 0; action < g->n_actions[state]; action++)
            q[action] =
                pick_corner(&g->pairs[state][action], options, values, &made.corner[state][action]);
        exact lead = sign * (q[0] - q[1]);
        bool second_leads = lead < 0;
        exact odds = temperature > 0 ? expl((long double)(-exact_abs(lead) / temperature)) : 0;
        weight[second_leads] = policy ? policy[state][second_leads] : 1;
        weight[!second_leads] = policy ? policy[state][!second_leads] : odds;
        if (g->n_actions[state] == 1)
            memcpy(weight, (exact[]){1, 0}, sizeof made.weight[state]);
        exact sum = weight[0] + weight[1];
        for (int action = 0; action < GAME_ACTIONS; action++)
            if ((weight[action] /= sum) > 0 && temperature > 0)
                made.bonus[state] -=
                    sign * temperature * weight[action] *
                    (weight[action] > 0.5 ? log1pl((long double)(weight[action] - 1))
                                          : logl((long double)weight[action]));
        improved[state] = weight[0] * q[0] + weight[1] * q[1] + made.bonus[state];
    }
    improved[GOAL] = worth_of(g, options);
    return made;
}

void game_back_up(const game *g, const mdpd_options *options, game_policy policy, exact *values) {
    exact improved[GAME_STATES];
    back_up(g, options, policy, values, improved);
    memcpy(values, improved, sizeof improved);
}

static void evaluate(const game *g, const mdpd_options *options, const moves *made, exact *values) {
    exact_row *rows = exact_rows_new(GAME_STATES);
    for (uint32_t state = 0; state < GOAL; state++) {
        exact_row *row = &rows[state];
        *row = (exact_row){made->bonus[state], 1 - (exact)options->gamma, row->moves, .steps = 1};
        for (uint32_t action = 0; action < g->n_actions[state]; action++) {
            const game_pair *pair = &g->pairs[state][action];
            for (uint32_t i = 0; i < pair->n_outcomes; i++) {
                mdpd_outcome one = pair->outcomes[i];
                exact p =
                    made->weight[state][action] * pair->corners[made->corner[state][action]][i];
                row->reward += p * pay_of(options, one);
                *(one.done ? &row->ending : &row->moves[one.next]) += p * options->gamma;
            }
        }
        row->size = exact_abs(row->reward);
        exact_row_finish(row);
    }
    rows[GOAL].reward = worth_of(g, options);
    rows[GOAL].ending = 1;
    earning earned[GAME_STATES];
    exact_chain_solve(rows, GAME_STATES, EXACT_TOTAL, earned);
    for (uint32_t state = 0; state < GAME_STATES; state++)
        values[state] = earned[state].value;
    free(rows);
}

bool game_solve(const game *g, const mdpd_options *options, game_policy policy, exact *values) {
    for (int step = 0; step < 50; step++) {
        exact improved[GAME_STATES], residual = 0, size = 0;
        moves made = back_up(g, options, policy, values, improved);
        for (uint32_t state = 0; state < GAME_STATES; state++) {
            residual = exact_max(residual, exact_abs(improved[state] - values[state]));
            size = exact_max(size, exact_abs(values[state]));
        }
        if (step && residual <= (exact)1e-29 * size + (exact)1e-18 * options->temperature)
            return true;
        evaluate(g, options, &made, values);
    }
    return false;
}

/* Counts through the corners of the pairs that have some weight. False after the last. */
static bool next_corners(const game *g, moves *made) {
    for (uint32_t state = 0; state < GOAL; state++)
        for (uint32_t action = 0; action < g->n_actions[state]; action++) {
            uint32_t *corner = &made->corner[state][action];
            if (made->weight[state][action] > 0 && ++*corner < g->pairs[state][action].n_corners)
                return true;
            *corner = 0;
        }
    return false;
}

static void keep_better(exact *best, const exact *values, exact favour, bool is_first) {
    for (uint32_t state = 0; state < GAME_STATES; state++)
        if (is_first || favour * values[state] > favour * best[state])
            best[state] = values[state];
}

void game_chances(const game *g, const mdpd_options *options, game_policy policy, exact *chances) {
    exact values[GAME_STATES], sign = sign_of(options);
    for (unsigned bits = 0; !policy && bits < 1U << GOAL; bits++) {
        double pure[GAME_STATES][GAME_ACTIONS] = {0};
        bool exists = true;
        for (uint32_t state = 0; state < GOAL; state++) {
            pure[state][bits >> state & 1] = 1;
            exists &= (bits >> state & 1) < g->n_actions[state];
        }
        if (!exists)
            continue;
        game_chances(g, options, pure, values);
        keep_better(chances, values, sign, bits == 0);
    }
    moves made = {0};
    for (uint32_t state = 0; policy && state < GOAL; state++)
        for (uint32_t action = 0; action < GAME_ACTIONS; action++)
            made.weight[state][action] = policy[state][action];
    for (bool is_first = true; policy && (is_first || next_corners(g, &made)); is_first = false) {
        evaluate(g, options, &made, values);
        keep_better(chances, values, options->nature_helps ? sign : -sign, is_first);
    }
}
