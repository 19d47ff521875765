/* Discounted reward under a general operator. That is a contraction like the usual one, so a single
 * backup proves its result. */
#include "solver/certify/certify.h"
#include "solver/criteria/general.h"
#include "solver/search/iteration.h"
#include "solver/search/nature_search.h"
#include "solver/search/soft_step.h"
#include "solver/tuning.h"

/* By Newton's method or, where the caller asks for that, by the backups alone. */
static bool converge(control *c, general_operator *t, settings how, iterate *at) {
    soft_search search;
    soft_search_open(&search, c, t, at);
    double steps = 1 / (1 - at->op->gamma), lowest = INFINITY;
    bool sweeps = is_textbook(how.algorithm), going;
    for (uint64_t idle = 0; (going = iterate_back_up(at));) {
        double residual = residual_of(&at->last), noise = noise_of(&at->last);
        double bound = discounted_bound(&at->last, at->op->gamma);
        double target = how.share * control_target(c, at->last.magnitude);
        if (!how.silent)
            control_record(c, &at->last, at->improved, NULL, bound, target);
        idle = residual < lowest ? 0 : idle + 1;
        lowest = smaller(lowest, residual);
        double patience = residual <= larger(NEAR_FLOOR, steps) * noise
                              ? LEAST_PATIENCE
                              : 200 + 2.0 * at->op->n_states;
        step_request next = {residual, larger(target / steps - noise, noise / 2), idle, 0, 0};
        if (bound <= target || residual <= next.goal ||
            (double)idle > patience + (sweeps ? steps : 0) ||
            (how.silent ? control_interrupted(c) : control_must_stop(c)))
            break;
        if (sweeps)
            iterate_advance(at);
        else if (!(going = soft_step(&search, next)))
            break;
    }
    soft_search_close(&search);
    return going;
}

static bool solve_under_rows(const nature_search *s, control *c, const problem *p, settings how,
                             result *out) {
    if (!is_soft(s->t))
        return solve_discounted(c, p, how, out);
    row_sets certain = {.rows = problem_borrow(p)};
    general_operator t;
    bool solved = general_operator_open(&t, &certain, s->t->soft.temperature, s->t->soft.given) &&
                  solve_general_discounted(c, &t, how, out);
    general_operator_close(&t);
    return solved;
}

static bool search(control *c, general_operator *t, settings how, iterate *at) {
    if (!t->robust.chosen || is_textbook(how.algorithm))
        return converge(c, t, how, at);
    scratch arrays = {0};
    result found = result_new(&arrays, at->op->n_states);
    how.share /= 4;
    nature_search s = {c, t, at, how, solve_under_rows, .found = &found};
    bool going = !arrays.failed && search_for_nature(&s);
    scratch_free(&arrays);
    return going;
}

/* ---- Iterative refinement: the problem whose solution is the correction to `base`. */

static void pay_differences(row_sets *refined, double *pay, const row_sets *s, const double *base,
                            uint32_t state) {
    const problem *p = &s->rows;
    for (uint32_t at = first_entry_of(p, state); at < first_entry_of(p, state + 1); at++) {
        pay[at] = (s->pay ? s->pay[at] : 0) + p->gamma * (base[p->next[at]] - base[state]);
        refined->largest_pay = larger(refined->largest_pay, fabs(pay[at]));
    }
}

static bool pose_correction(row_sets *refined, const row_sets *s, const double *base) {
    const problem *p = &s->rows;
    *refined = *s;
    double *reward = problem_with_new_rewards(&refined->rows, p), error = 0;
    double *pay = is_uncertain(s) ? scratch_new(&refined->rows.owned, double, p->n_entries) : NULL;
    if (refined->rows.owned.failed)
        return false;
    refined->pay = pay;
    for (uint32_t state = 0; state < p->n_states; state++) {
        double decay = (1 - p->gamma) * base[state];
        FOR_EACH_PAIR (pair, p, state) {
            advantage a = {p->reward[pair] - decay,
                           (data_error(p) + 4 * ROUNDOFF) * (fabs(p->reward[pair]) + fabs(decay))};
            a = pay ? a : advantage_of(p, state, pair, (split_vector){base, NULL});
            reward[pair] = a.estimate;
            error = larger(error, a.error);
        }
        if (pay)
            pay_differences(refined, pay, s, base, state);
    }
    refined->rows.reward_slack = rounded_up(
        error + p->reward_slack + (data_error(p) + 8 * ROUNDOFF) * refined->largest_pay + DBL_MIN);
    return true;
}

static void take_backup(const iterate *at, result *out) {
    memcpy(out->values, at->improved, at->op->n_states * sizeof *out->values);
    memcpy(out->choice, at->choice, at->op->n_states * sizeof *out->choice);
    out->bound = discounted_bound(&at->last, at->op->gamma);
}

/* It removes the rounding of the values themselves, which counts once for each step. */
static bool refine(control *c, general_operator *t, iterate *at, result *out) {
    const row_sets *whole = t->robust.sets;
    double *base = out->values, magnitude = at->last.magnitude, before = out->bound;
    row_sets refined;
    control inner = *c;
    inner.tolerance = larger(out->target / 2, ROUNDOFF * magnitude);
    bool going = pose_correction(&refined, whole, base);
    t->op->rows = &(t->robust.sets = &refined)->rows;
    iterate_restart(at, NULL);
    going = going && search(&inner, t, silently(NULL, 1), at);
    t->op->rows = &(t->robust.sets = whole)->rows;
    problem_free(&refined.rows);
    c->methods = inner.methods;
    double bound = discounted_bound(&at->last, at->op->gamma) + 2 * ROUNDOFF * (magnitude + before);
    if (!going || control_interrupted(c) || !(rounded_up(bound) < before)) {
        iterate_restart(at, base);
        t->robust.doubt = (indifference){0};
        if ((going = going && iterate_back_up(at)))
            take_backup(at, out);
        return going;
    }
    for (uint32_t state = 0; state < at->op->n_states; state++) {
        FOR_EACH_PAIR (pair, &whole->rows, state)
            t->robust.table.q_values[pair] += base[state];
        at->improved[state] += base[state];
    }
    take_backup(at, out);
    out->bound = rounded_up(bound);
    return true;
}

bool solve_general_discounted(control *c, general_operator *t, settings how, result *out) {
    iterate at;
    bool solved = iterate_open(&at, t->op, how.initial);
    for (uint32_t state = 0; solved && how.initial && state < at.op->n_states; state++)
        at.values[state] = clamped(at.values[state], t->robust.sets->rows.possible);
    if ((solved = solved && search(c, t, how, &at))) {
        take_backup(&at, out);
        out->target = control_target(c, at.last.magnitude);
        if (out->bound > out->target && isfinite(out->bound) && c->status == MDPD_OPTIMAL &&
            !how.silent && !is_textbook(how.algorithm))
            solved = refine(c, t, &at, out);
    }
    iterate_close(&at);
    return solved;
}
