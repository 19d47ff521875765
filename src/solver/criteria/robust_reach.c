/* The chance of arriving where nature picks the rows. The ordinary solver's bound under nature's
 * last rows proves one side. The other side is about a lone player: nature against the fixed
 * policy, or both together where nature helps. */
#include "solver/criteria/general.h"
#include "solver/graph/staying.h"
#include "solver/reduce/certain.h"
#include "solver/search/robust_witness.h"
#include "solver/search/witness.h"
#include "solver/tuning.h"

/* A search for nature's rows. */
typedef struct game {
    general_operator *t;
    double prize;
    bool *never; /* NULL where nature seeks the goal */
    iterate at;
    result found;
    scratch owned;
} game;

static void game_close(game *g) {
    iterate_close(&g->at);
    scratch_free(&g->owned);
}

/* Close `g` even after a failure. */
static bool game_open(game *g, general_operator *t, double prize) {
    const row_sets *s = t->robust.sets;
    uint32_t n = s->rows.n_states;
    *g = (game){.t = t, .prize = prize};
    g->found = result_new(&g->owned, n);
    g->never = s->favour != prize ? scratch_new(&g->owned, bool, n + (size_t)1) : NULL;
    return !g->owned.failed && (!g->never || find_never_states(s, prize > 0, g->never));
}

static bool play(game *g, control *c, settings how) {
    how.share = REACH_SHARE;
    nature_search search = {c,        g->t,     &g->at,   how, solve_rows_for_total,
                            g->never, g->prize, &g->found};
    return iterate_open(&g->at, &g->t->robust.op, how.initial) && search_for_nature(&search);
}

/* Makes the chances exact that are 0 or 1 under the last rows. */
static bool settle(game *g, control *c) {
    problem fixed = {0};
    bool settled = c->status != MDPD_OPTIMAL || g->t->robust.rows_changed ||
                   (fix_rows(&fixed, g->t->robust.sets, g->t->robust.chosen) &&
                    settle_certain_chances(c, &fixed, g->prize, &g->found));
    problem_free(&fixed);
    return settled;
}

/* For a game in which only nature chooses, or it helps: the most by which it can do better than
 * `values`. */
static bool bound_nature(game *g, control *c, const double *values, double *gap) {
    const row_sets *s = g->t->robust.sets;
    size_t count = s->rows.n_states + (size_t)1;
    double *own = scratch_new(&g->owned, double, count);
    for (size_t state = 0; own && state < count; state++)
        own[state] = s->favour * values[state];
    lone_player player = {s, s->favour * g->prize, g->never, own, g->t->robust.chosen};
    *gap = INFINITY;
    return own && (c->status != MDPD_OPTIMAL ||
                   bound_lone_player(c, &player, control_target(c, 1) / 2, gap));
}

/* ---- Nature against a fixed policy */

typedef struct response {
    sets_writer policy;
    general_operator t;
    game g;
} response;

static void response_close(response *r) {
    game_close(&r->g);
    general_operator_close(&r->t);
    problem_free(&r->policy.sets.rows);
    *r = (response){0};
}

/* To a policy as sets_of_policy takes it. `r` starts zeroed; close it even after a failure. */
static bool response_open(response *r, const general_operator *whole, double prize,
                          const uint32_t *choice) {
    const row_sets *s = whole->robust.sets;
    if (!sets_of_policy(&r->policy, s, choice, (const double *)whole->soft.weights.data) ||
        !general_operator_open(&r->t, &r->policy.sets, 0, (policy_source){0}))
        return false;
    copy_chosen_forth(&r->policy, r->t.robust.chosen, s, whole->robust.chosen);
    return game_open(&r->g, &r->t, prize);
}

/* Returns whether any state has a pair that is surely better against the response. */
static bool improve_policy(game *g, const result *earned) {
    const double *q = g->t->robust.table.q_values;
    bool changed = false;
    for (uint32_t state = 0; state < g->at.op->n_states; state++) {
        uint32_t *pair = &g->found.choice[state];
        if (*pair == NONE ||
            q[g->at.choice[state]] - q[*pair] <= 2 * (earned->bound + noise_of(&g->at.last)))
            continue;
        *pair = g->at.choice[state];
        changed = true;
    }
    return changed;
}

/* Where nature can close a loop, that looks like a tie to it, so its search may have stopped at
 * values that the policy does not earn. */
static bool is_too_high(const game *g, const response *r) {
    double excess = 0;
    for (uint32_t state = 0; r->g.never && state < g->at.op->n_states; state++)
        excess = larger(excess, r->g.never[state] ? g->found.values[state] : 0);
    return excess > g->found.bound;
}

/* The policy's own strategy iteration rises to the true values from below. */
static bool rise_from_below(game *g, control *c, response *r) {
    for (uint64_t round = 0;; round++) {
        if (!play(&r->g, c, silently(g->at.values, 1)))
            return false;
        iterate_restart(&g->at, r->g.found.values);
        g->t->robust.doubt = (indifference){0};
        if (!iterate_back_up(&g->at))
            return false;
        if (control_interrupted(c) || round > 200 + 2 * (uint64_t)g->at.op->n_states ||
            !improve_policy(g, &r->g.found))
            return true;
        response_close(r);
        if (!response_open(r, g->t, g->prize, g->found.choice))
            return false;
    }
}

/* Keeps the policy, and takes the values and their bound from the present rows. */
static bool solve_again(game *g, control *c) {
    problem fixed;
    result again = {.values = g->found.values, .choice = g->at.choice};
    bool solved = fix_rows(&fixed, g->t->robust.sets, g->t->robust.chosen) &&
                  solve_total(c, &fixed, silently(g->at.values, REACH_SHARE), &again);
    problem_free(&fixed);
    g->found.bound = again.bound;
    return solved;
}

static bool bound_policy(game *g, control *c, double *gap) {
    response r = {0};
    bool going = response_open(&r, g->t, g->prize, g->found.choice) &&
                 (!is_too_high(g, &r) || (rise_from_below(g, c, &r) && solve_again(g, c))) &&
                 bound_nature(&r.g, c, g->found.values, gap);
    response_close(&r);
    return going;
}

static bool optimise(control *c, general_operator *t, double prize, settings how, result *out) {
    const row_sets *s = t->robust.sets;
    double gap = INFINITY;
    game g;
    bool solved = game_open(&g, t, prize) && play(&g, c, how) && settle(&g, c) &&
                  (c->status != MDPD_OPTIMAL ||
                   (s->favour > 0 || is_chain(&s->rows) ? bound_nature(&g, c, g.found.values, &gap)
                                                        : bound_policy(&g, c, &gap)));
    if (solved) {
        memcpy(out->values, g.found.values, s->rows.n_states * sizeof *out->values);
        memcpy(out->choice, g.found.choice, s->rows.n_states * sizeof *out->choice);
        out->bound = larger(g.found.bound, gap);
    }
    game_close(&g);
    return solved;
}

/* The first backup reads the policy. The last gives the Q-values, and the rows of the other pairs.
 */
static bool evaluate(control *c, general_operator *t, double prize, settings how, result *out) {
    double gap = INFINITY;
    response r = {0};
    iterate at;
    how.initial = NULL;
    bool solved = iterate_open(&at, t->op, NULL) && iterate_back_up(&at) &&
                  response_open(&r, t, prize, NULL) && play(&r.g, c, how) && settle(&r.g, c) &&
                  bound_nature(&r.g, c, r.g.found.values, &gap);
    if (solved)
        iterate_restart(&at, r.g.found.values);
    if ((solved = solved && iterate_back_up(&at))) {
        copy_chosen_back(&r.policy, r.t.robust.chosen, t->robust.sets, t->robust.chosen);
        memcpy(out->values, at.values, at.op->n_states * sizeof *out->values);
        memcpy(out->choice, at.choice, at.op->n_states * sizeof *out->choice);
        out->bound = larger(r.g.found.bound, gap);
    }
    iterate_close(&at);
    response_close(&r);
    return solved;
}

bool solve_robust_reach(control *c, general_operator *t, double prize, settings how, result *out) {
    out->target = control_target(c, 1);
    return (is_soft(t) ? evaluate : optimise)(c, t, prize, how, out);
}
