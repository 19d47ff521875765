#include "solver/search/strategy.h"

#include "solver/graph/diameter.h"
#include "solver/graph/stages.h"
#include "solver/kernel.h"
#include "solver/linear/dense.h"
#include "solver/linear/fill_order.h"
#include "solver/linear/order.h"

void strategy_open(strategy *s, const iterate *at) {
    *s = (strategy){.at = at,
                    .is_chain = is_chain(at->op->rows),
                    .method = &s->richardson,
                    .richardson = richardson_solver(),
                    .substitution = substitution_solver(),
                    .incomplete = ilut_solver(),
                    .exact = direct_solver()};
}

void strategy_close(strategy *s) {
    ilut_discard(&s->incomplete);
    direct_discard(&s->exact);
    chain_close(&s->chain);
    scratch_free(&s->owned);
}

double factored_step_work(const strategy *s) {
    return ILUT_WORK_A_LINK * (double)s->chain.n_links + ILUT_WORK_A_STATE * s->at->op->n_states;
}

bool policy_is_steady(const strategy *s) {
    return share_changed(s) < STEADY_POLICY;
}

static double diameter_of(strategy *s) {
    if (!s->diameter)
        s->diameter = estimate_diameter(s->at->op->rows);
    return s->diameter;
}

/* ---- Orders */

bool strategy_have_order(strategy *s, bool by_value) {
    if (!s->order && !(s->order = scratch_new(&s->owned, uint32_t, s->at->op->n_states)))
        return false;
    return !by_value || s->flow == ORDER_BY_STAGE ||
           order_by_flow(&s->chain, s->at->values, s->base, s->order);
}

/* The order of the stages wins if the chain keeps to it, or if it holds neighbours much closer
 * together than an order by value that tells nothing. */
static void weigh_stages(strategy *s, const uint32_t *order, uint32_t *spare) {
    order_fit fit = measure_order(&s->chain, order, spare);
    order_fit rival =
        s->incomplete.factors.n_states ? measure_order(&s->chain, s->order, spare) : fit;
    if (fit.backward < STAGED_BACKFLOW)
        s->method = &s->substitution;
    else if (rival.backward < USELESS_BACKFLOW || rival.stride < 16 * fit.stride)
        return;
    s->flow = ORDER_BY_STAGE;
    memcpy(s->order, order, s->at->op->n_states * sizeof *order);
    ilut_discard(&s->incomplete);
    s->incomplete = ilut_solver();
}

/* Tries the states' own numbers, which costs next to nothing, and with `in_graph` searches too. */
static bool try_stages(strategy *s, bool in_graph) {
    const problem *p = s->at->op->rows;
    scratch arrays = {0};
    uint32_t *order = scratch_new(&arrays, uint32_t, p->n_states);
    uint32_t *spare = scratch_new(&arrays, uint32_t, p->n_states);
    bool ready = !arrays.failed;
    bool numbered = ready && s->flow == ORDER_UNKNOWN && order_by_number(&s->chain, order, spare);
    s->flow = in_graph ? ORDER_BY_VALUE : ORDER_NOT_NUMBERED;
    if (ready && (numbered || in_graph) &&
        (ready = strategy_have_order(s, false) && (numbered || order_by_stage(p, order))))
        weigh_stages(s, order, spare);
    scratch_free(&arrays);
    return ready;
}

/* Once, when the factors prove costly or useless: the values may be no guide to the flow. */
static bool doubt_order(strategy *s) {
    return s->flow >= ORDER_BY_VALUE || try_stages(s, true);
}

/* ---- The direct solver */

/* Paying for it once as much has been spent without it at most doubles the cost of the better. */
static double allowance_for_direct(const strategy *s) {
    return larger(larger(SMALL_WORK + s->granted, s->spent / DIRECT_STEPS),
                  2 * direct_analysis_work(&s->chain));
}

static void turn_to_direct_if_affordable(strategy *s) {
    if (s->exact.solver.update_work <= allowance_for_direct(s))
        s->method = &s->exact.solver;
}

void strategy_insist_on_direct(strategy *s) {
    s->granted = larger(s->granted, DIRECT_STEPS * (s->spent + direct_analysis_work(&s->chain)));
    turn_to_direct_if_affordable(s);
}

void strategy_note_setback(strategy *s) {
    if (strategy_uses(s, MDPD_METHOD_SUBSTITUTION)) {
        s->method = &s->incomplete.solver;
        s->flow = ORDER_BY_VALUE;
    }
    if (s->spent >= SETBACK_PATIENCE * direct_analysis_work(&s->chain) ||
        direct_analysis_work(&s->chain) < SMALL_WORK)
        turn_to_direct_if_affordable(s);
}

bool is_always_direct(const problem *p) {
    return p->n_states <= MOST_STATES_ALWAYS_DIRECT ||
           (p->n_states <= MOST_STATES_ALWAYS_DENSE && p->gamma < 1);
}

/* A model that is only a few states across factorises with hardly any fill, whereas sweeps take
 * long to cross it unless the discount forgets its far end. And where one part of a solve needed
 * large factors, the next most likely does too. */
void strategy_choose_first(strategy *s, const control *c) {
    const problem *p = s->at->op->rows;
    bool may_be_narrow = p->n_states > NARROW_WIDTH * NARROW_WIDTH &&
                         p->n_entries <= NARROW_WIDTH * (double)p->n_pairs;
    s->granted = larger(s->granted, 2 * c->direct_work);
    s->chain.is_bare = is_always_direct(p) && p->gamma < 1; /* the method will never change */
    if (is_always_direct(p) || c->direct_work > SMALL_WORK ||
        (may_be_narrow && (1 - p->gamma) * LONG_DISCOUNT < 1 &&
         diameter_of(s) >= larger(NARROW_WIDTH * NARROW_WIDTH, (double)p->n_states / NARROW_WIDTH)))
        s->method = &s->exact.solver;
}

void strategy_expect_one_pattern(strategy *s) {
    const problem *p = s->at->op->rows;
    if (s->method != &s->exact.solver && (1 - p->gamma) * LONG_DISCOUNT_IN_ONE_PATTERN < 1 &&
        p->n_entries <= 4.0 * NARROW_WIDTH * p->n_pairs &&
        diameter_of(s) * NARROW_WIDTH >= p->n_states)
        s->method = &s->exact.solver;
}

/* ---- Richardson iteration */

/* The work of going from `left` to `goal`, at the pace of `work` since it was `before`. */
static double work_to_go(double work, double before, double left, double goal) {
    return left < before ? work * log(left / goal) / log(before / left) : INFINITY;
}

/* For the better actions that are yet to be found. While they spread as a wave, the residual does
 * not fall and says nothing, but the width of the model does. */
static double work_to_improve(strategy *s, const equation *e, double by_sweeps) {
    double by_steps = work_to_go(s->spent, s->first_residual, e->size, e->goal);
    if (policy_is_steady(s))
        return smaller(by_steps, 3 * by_sweeps);
    double by_width = SWEEPS_TO_CROSS * diameter_of(s) * (double)chain_work(&s->chain);
    return e->size > s->first_residual / 100 ? by_width : smaller(by_steps, by_width);
}

/* It may need little more than it has had, or as much as its pace suggests. It is given up once
 * the geometric mean of the two is more than this many factored steps would cost. */
static bool richardson_is_too_slow(strategy *s, const equation *e, double steps) {
    double cost = steps * (factored_step_work(s) + s->at->op->work);
    double by_discount =
        work_to_go((double)chain_work(&s->chain), e->size / e->discount, e->size, e->goal);
    double least = s->spent / 2;
    if (s->spent < cost / 24 || s->spent * larger(by_discount, least) < cost * cost)
        return false;
    double by_sweeps = work_to_go(e->work, e->size, e->left, e->goal);
    double to_go = smaller(larger(by_sweeps, work_to_improve(s, e, by_sweeps)), by_discount);
    return s->spent * larger(to_go, least) > cost * cost;
}

/* The limit doubles, so the pace is judged again soon enough. A policy that is still changing is
 * not worth much work: the next backup mends its slow loops more cheaply. */
static double richardson_work_limit(const strategy *s) {
    if (s->richardson_until)
        return s->richardson_until - s->spent;
    double limit = larger(s->spent, factored_step_work(s) / 4);
    return policy_is_steady(s) ? limit : smaller(limit, factored_step_work(s));
}

static bool review_richardson(strategy *s, const equation *e) {
    if (s->richardson_until) {
        s->method = s->spent < s->richardson_until ? s->method : &s->incomplete.solver;
        return true;
    }
    if (!richardson_is_too_slow(s, e, STEPS_IN_STAGES))
        return true;
    /* A best-first guess is at its best on a sparse shortest path. */
    const problem *p = s->at->op->rows;
    bool guesses_well = p->gamma == 1 && p->ends && p->longest_row <= SMALL_WIDTH;
    bool given_up = s->is_chain || richardson_is_too_slow(
                                       s, e, guesses_well ? STEPS_FACTORED / 3.0 : STEPS_FACTORED);
    if (given_up && (suits_dense(p->n_states, p->gamma) ||
                     pow(p->n_states, 3) / 3 <= DIRECT_STEPS * factored_step_work(s))) {
        s->method = &s->exact.solver; /* even full factors would cost little more */
        return true;
    }
    if (given_up)
        s->method = &s->incomplete.solver;
    else if (s->flow != ORDER_UNKNOWN)
        return true;
    if (looks_staged(p))
        return try_stages(s, given_up);
    s->flow = given_up ? s->flow : ORDER_NOT_NUMBERED;
    return true;
}

/* ---- Incomplete LU */

static bool review_ilut(strategy *s, const equation *e) {
    const incomplete_lu *factors = &s->incomplete.factors;
    if (!s->incomplete.failed)
        return true;
    /* On a graph with no small cuts the factors fill up, and sweeps may be better after all. */
    if (++s->ilut_failures >= 2 && factors->apply_work >= 4.0 * (double)chain_work(&s->chain)) {
        s->richardson_until = s->spent + 4 * (e->work + factors->work);
        s->method = &s->richardson;
    }
    if (s->ilut_failures >= 2 || direct_analysis_work(&s->chain) < SMALL_WORK)
        strategy_note_setback(s);
    return strategy_uses(s, MDPD_METHOD_SPARSE_LU) || doubt_order(s);
}

/* ---- Any method */

static update_outcome update_method(strategy *s, equation *e) {
    bool incomplete = strategy_uses(s, MDPD_METHOD_INCOMPLETE_LU);
    if (incomplete && !strategy_have_order(s, true))
        return UPDATE_NO_MEMORY;
    e->order = s->order;
    e->work_limit = s->exact.ready ? larger(s->spent, SMALL_WORK) + 2 * s->method->update_work
                                   : allowance_for_direct(s);
    update_outcome outcome = s->method->update(s->method, e);
    s->spent += outcome == UPDATED ? s->method->update_work : direct_analysis_work(&s->chain);
    if (outcome == UPDATED && !incomplete) {
        ilut_discard(&s->incomplete);
        e->control->direct_work = s->method->update_work;
    }
    if (outcome == UPDATED && incomplete && s->method->update_work > 3 * factored_step_work(s))
        return doubt_order(s) ? UPDATED : UPDATE_NO_MEMORY;
    return outcome;
}

bool strategy_prepare(strategy *s, equation *e, bool exact_only) {
    while (s->method->is_stale && s->method->is_stale(s->method, e)) {
        update_outcome outcome = update_method(s, e);
        if (outcome == UPDATE_NO_MEMORY)
            return false;
        if (outcome != UPDATE_ABANDONED)
            continue;
        s->method = e->control->interrupted ? &s->richardson : &s->incomplete.solver;
        if (exact_only)
            break;
    }
    return true;
}

/* The error of a solve that fell short grows with the horizon, so a better one gets a try first. */
static bool is_trustworthy(const strategy *s, const equation *e) {
    if (strategy_uses(s, MDPD_METHOD_RICHARDSON))
        return e->left <= LARGEST_GROWTH * e->size && isfinite(e->constant);
    bool last_resort = s->incomplete.threshold <= s->incomplete.least_threshold;
    return !fell_short(e) || (strategy_uses(s, MDPD_METHOD_INCOMPLETE_LU) &&
                              e->left <= (last_resort ? e->size : e->size / 2));
}

bool strategy_solve(strategy *s, equation *e) {
    e->order = s->order;
    e->least_work = s->at->op->work / 6;
    e->work_limit = richardson_work_limit(s);
    note_method(e->control, s->method->name);
    if (!s->method->solve(s->method, e))
        return false;
    s->first_residual = s->first_residual ? s->first_residual : e->size;
    s->spent += e->work + s->at->op->work;
    if (!is_trustworthy(s, e)) {
        memset(e->vector, 0, s->at->op->n_states * sizeof *e->vector);
        e->constant = 0;
    }
    if (strategy_uses(s, MDPD_METHOD_RICHARDSON))
        return review_richardson(s, e);
    if (strategy_uses(s, MDPD_METHOD_INCOMPLETE_LU))
        return review_ilut(s, e);
    if (fell_short(e))
        strategy_note_setback(s);
    return true;
}
