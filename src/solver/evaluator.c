#include "solver/evaluator.h"

#include "solver/graph/diameter.h"
#include "solver/graph/stages.h"
#include "solver/kernel.h"
#include "solver/linear/krylov.h"
#include "solver/linear/order.h"
#include "solver/linear/series.h"
#include "solver/linear/substitution.h"
#include "solver/run.h"

#include <math.h>

/* Found by trial on the benchmark families. None affects the proof. */
#define STEPS_BY_ELIMINATION 12 /* that a whole solve takes, its first guess included */
#define STEPS_WHEN_DIRECT 3     /* the same, with nothing to choose or in stages */
#define TERMS_TO_CROSS 25       /* that the series needs for each step across the model */
#define SMALL_WORK 3e6          /* about a millisecond */
#define USUAL_THRESHOLD 0.04
#define LEAST_THRESHOLD_IN_SEGMENTS 1e-3
/* The share of states whose action may change before the factors are useless. */
#define FEW_STALE_STATES 0.001

evaluator evaluator_for(const bellman *b) {
    return (evaluator){.b = b,
                       .threshold = USUAL_THRESHOLD,
                       .usual_threshold = USUAL_THRESHOLD,
                       .least_threshold = 1e-20};
}

void evaluator_close(evaluator *ev) {
    elimination_free(&ev->factors);
    chain_close(&ev->chain);
    scratch_free(&ev->owned);
}

bool evaluator_have_order(evaluator *ev) {
    if (!ev->order)
        ev->order = scratch_new(&ev->owned, uint32_t, ev->b->problem->n_states);
    return ev->order;
}

static bool fell_short(const equation *e) {
    return e->left > e->enough;
}

/* The order of the stages wins if the chain keeps to it, or if it holds neighbours much closer
 * together than an order by value that tells nothing. */
static void weigh_stages(evaluator *ev, const uint32_t *order, uint32_t *spare) {
    order_fit fit = measure_order(&ev->chain, order, spare);
    order_fit rival = ev->factors.n_states ? measure_order(&ev->chain, ev->order, spare) : fit;
    ev->substituting = fit.backward < 0.15 && !ev->substitution_failed;
    ev->staged = ev->substituting || (rival.backward > 0.33 && rival.stride > 16 * fit.stride);
    if (!ev->staged)
        return;
    memcpy(ev->order, order, ev->b->problem->n_states * sizeof *order);
    ev->stale_work = INFINITY;
    ev->threshold = larger(USUAL_THRESHOLD, ev->least_threshold);
    ev->just_failed = false;
}

/* The graph is searched only once the series has been given up. */
static bool try_stages(evaluator *ev) {
    const problem *p = ev->b->problem;
    scratch arrays = {0};
    uint32_t *order = scratch_new(&arrays, uint32_t, p->n_states);
    uint32_t *spare = scratch_new(&arrays, uint32_t, p->n_states);
    bool ready = !arrays.failed;
    bool numbered = ready && order_by_number(&ev->chain, order, spare);
    if (ready && (numbered || ev->eliminating) &&
        (ready = evaluator_have_order(ev) && (numbered || order_by_stage(p, order))))
        weigh_stages(ev, order, spare);
    scratch_free(&arrays);
    return ready;
}

/* ---- The series. */

static bool may_deflate(const evaluator *ev, bool fine) {
    return !ev->b->problem->ends && !fine;
}

bool evaluator_sweep(evaluator *ev, equation *e, unsigned sweeps) {
    e->work_limit = sweeps * (double)chain_work(&ev->chain);
    return series_solve(e, may_deflate(ev, false), false);
}

/* The work of going from `left` to `goal`, at the pace of `work` since it was `before`. */
static double work_to_go(double work, double before, double left, double goal) {
    return left < before ? work * log(left / goal) / log(before / left) : INFINITY;
}

/* For the better actions that are yet to be found. While they spread as a wave, the residual does
 * not fall and says nothing, but the width of the model does. */
static double work_to_improve(evaluator *ev, const equation *e, double by_terms) {
    double by_steps = work_to_go(ev->series_work, ev->first_residual, e->size, e->goal);
    if (policy_is_steady(ev->b))
        return smaller(by_steps, 3 * by_terms);
    if (!ev->diameter)
        ev->diameter = estimate_diameter(ev->b->problem);
    double by_width = TERMS_TO_CROSS * ev->diameter * (double)chain_work(&ev->chain);
    return e->size > ev->first_residual / 100 ? by_width : smaller(by_steps, by_width);
}

/* The series may need little more than it has had, or as much as its pace suggests. Elimination
 * takes over once the geometric mean of the two is more than that would cost. */
static bool series_is_too_slow(evaluator *ev, const equation *e, double steps) {
    double cost = steps * (eliminating_step_work(ev) + ev->b->work);
    double by_discount =
        work_to_go((double)chain_work(&ev->chain), e->size / e->discount, e->size, e->goal);
    double spent = ev->series_work, least = spent / 2;
    if (spent < cost / 24 || spent * larger(by_discount, least) < cost * cost)
        return false;
    double by_terms = work_to_go(e->work, e->size, e->left, e->goal);
    double to_go = smaller(larger(by_terms, work_to_improve(ev, e, by_terms)), by_discount);
    return spent * larger(to_go, least) > cost * cost;
}

/* The limit doubles, so the pace is judged again soon enough. A policy that is still changing is
 * not worth much work: the next backup mends its slow loops more cheaply. */
static double series_work_limit(const evaluator *ev) {
    if (ev->credit > 0)
        return ev->credit;
    double limit = larger(ev->series_work, eliminating_step_work(ev) / 4);
    return policy_is_steady(ev->b) ? limit : smaller(limit, eliminating_step_work(ev));
}

/* Stages that are numbered in order cost nothing to find, so they take over sooner. */
static bool judge_series(evaluator *ev, const equation *e) {
    const problem *p = ev->b->problem;
    if (!series_is_too_slow(ev, e, STEPS_WHEN_DIRECT))
        return true;
    ev->eliminating = is_chain(p) || series_is_too_slow(ev, e, STEPS_BY_ELIMINATION);
    bool worth_trying = ev->eliminating ? !ev->failures : !ev->numbers_tried;
    ev->numbers_tried = true;
    if (worth_trying && looks_staged(p) && !try_stages(ev))
        return false;
    ev->eliminating |= ev->staged;
    return true;
}

static bool solve_by_series(evaluator *ev, equation *e, bool fine) {
    e->least_work = ev->b->work / 6;
    e->work_limit = series_work_limit(ev);
    if (!series_solve(e, may_deflate(ev, fine), !fine))
        return false;
    double work = e->work + ev->b->work;
    ev->first_residual = ev->series_work ? ev->first_residual : e->size;
    ev->series_work += work;
    if (ev->credit <= 0)
        return judge_series(ev, e);
    ev->eliminating = (ev->credit -= work) <= 0;
    return true;
}

/* ---- Substitution. */

static void discard(equation *e) {
    memset(e->residual, 0, e->chain->problem->n_states * sizeof *e->residual);
}

static void give_up_substituting(evaluator *ev) {
    ev->staged = ev->substituting = false;
    ev->substitution_failed = true;
    ev->stale_work = INFINITY;
}

static bool solve_by_substitution(evaluator *ev, equation *e) {
    if (!substitution_solve(e, ev->order))
        return false;
    if (fell_short(e)) {
        give_up_substituting(ev);
        discard(e);
    }
    return true;
}

/* ---- Elimination. */

static bool factorise(evaluator *ev, const equation *e) {
    if (!evaluator_have_order(ev) ||
        (!ev->staged && !order_by_flow(&ev->chain, ev->b->values, ev->base, ev->order)))
        return false;
    ev->stale_work = ev->stale_states = 0;
    for (;;) {
        bool in_segments = ev->threshold > LEAST_THRESHOLD_IN_SEGMENTS && !ev->just_failed;
        elimination_result result =
            elimination_build(&ev->factors, e, ev->order, ev->threshold, in_segments);
        if (result != ELIMINATION_ABANDONED || run_interrupted(e->run))
            return result != ELIMINATION_NO_MEMORY;
        ev->least_threshold = ev->threshold *= 4;
    }
}

/* Aims to spend about as much on building the factors as on using them. */
static void tune_threshold(evaluator *ev, const equation *e) {
    double decades = larger(1, log10(e->size / larger(e->left, 1e-7 * e->size)));
    double used = e->work * smaller(1, 2 / decades);
    if (fell_short(e) || used > 4 * ev->factors.work)
        ev->threshold = larger(ev->least_threshold, ev->threshold / (fell_short(e) ? 4 : 2));
    else if (used < 0.3 * ev->factors.work)
        ev->threshold =
            smaller(larger(ev->usual_threshold, ev->least_threshold), 2 * ev->threshold);
}

/* On a graph with no small cuts the factors fill up, and the series may be better after all. */
static void note_failure(evaluator *ev, const equation *e) {
    if (++ev->failures < 2 || ev->factors.apply_work < 4.0 * (double)chain_work(&ev->chain))
        return;
    ev->credit = 4 * (e->work + ev->factors.work);
    ev->eliminating = false;
}

/* Once, when the factors prove costly or useless: the values may be no guide to the flow. */
static bool doubt_order(evaluator *ev) {
    bool settled = ev->staged || ev->order_doubted;
    ev->order_doubted = true;
    return settled || try_stages(ev);
}

static bool refresh_factors(evaluator *ev, const equation *e) {
    bool was_staged = ev->staged;
    if (!factorise(ev, e) || (ev->factors.work > 3 * eliminating_step_work(ev) && !doubt_order(ev)))
        return false;
    return ev->staged == was_staged || factorise(ev, e);
}

static bool solve_by_elimination(evaluator *ev, equation *e) {
    ev->stale_states += ev->b->last.policy_changes;
    bool fresh = !ev->factors.n_states || ev->stale_work > ev->factors.work ||
                 ev->stale_states > FEW_STALE_STATES * ev->b->problem->n_states;
    if (fresh && !refresh_factors(ev, e))
        return false;
    if (!ev->factors.n_states)
        return true; /* interrupted: x is left as the residual, which is one plain backup */
    /* At the least threshold there is nothing better to try, so it may take longer. */
    bool last_resort = fresh && ev->threshold <= ev->least_threshold;
    e->work_limit = (last_resort ? 100 : fresh ? 3 : 1) * ev->factors.work;
    if (!krylov_solve(e, elimination_as_preconditioner(&ev->factors)))
        return false;
    ev->stale_work = fell_short(e) ? INFINITY : ev->stale_work + (fresh ? 0 : e->work);
    if (fresh)
        tune_threshold(ev, e);
    if ((ev->just_failed = fresh && fell_short(e)))
        note_failure(ev, e);
    /* The error of a failed solve grows with the horizon, so better factors get a try first. */
    if (fell_short(e) && e->left > e->size / 2 && !last_resort)
        discard(e);
    return !ev->just_failed || doubt_order(ev);
}

void evaluator_sharpen(evaluator *ev) {
    if (ev->substituting) {
        give_up_substituting(ev);
        return;
    }
    if (ev->factors.work > larger(SMALL_WORK, eliminating_step_work(ev))) {
        ev->usual_threshold = smaller(USUAL_THRESHOLD, 2 * ev->usual_threshold);
        return;
    }
    ev->threshold = larger(larger(1e-14, ev->least_threshold), ev->threshold / 4);
    ev->usual_threshold = ev->threshold;
    ev->stale_work = INFINITY;
}

bool evaluator_solve(evaluator *ev, equation *e, bool fine) {
    if (!ev->eliminating)
        return solve_by_series(ev, e, fine);
    return ev->substituting ? solve_by_substitution(ev, e) : solve_by_elimination(ev, e);
}
