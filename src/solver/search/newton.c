/* Newton's method takes a step for each state that a better action has to travel upstream. The
 * short cuts here carry it further between steps. */
#include "solver/search/newton_step.h"

#include "solver/kernel.h"
#include "solver/search/best_first.h"
#include "solver/search/prioritized_sweeping.h"
#include "solver/tuning.h"

void newton_open(newton *s, control *c, iterate *at, mdpd_algorithm algorithm) {
    *s = (newton){.control = c, .at = at, .algorithm = algorithm, .residual_at_sweep = INFINITY};
    s->exact_sum = -INFINITY;
    strategy_open(&s->linear, at);
    bool must_end = at->op->rows->ends && s->linear.is_chain;
    s->damping = at->op->gamma < 1 ? INFINITY
                 : must_end        ? LEAST_DAMPING
                                   : FIRST_DAMPING + FIRST_DAMPING_A_STATE * at->op->n_states;
}

void newton_close(newton *s) {
    strategy_close(&s->linear);
    predecessors_free(&s->own_graph);
    scratch_free(&s->owned);
}

void newton_restart(newton *s) {
    s->evaluated = s->stationary = s->swept_last = s->may_guess = s->plain_steps = false;
    s->exact_sum = -INFINITY;
    s->own_graph.problem = s->at->op->rows;
    if (s->linear.chain.problem)
        s->linear.chain.problem = s->at->op->rows;
}

const predecessors *newton_graph(newton *s) {
    if (!s->graph && predecessors_build(&s->own_graph, s->at->op->rows))
        s->graph = &s->own_graph;
    return s->graph;
}

static void subtract_first_value(iterate *at) {
    double first = at->values[0];
    for (uint32_t state = 0; state < at->op->n_states; state++)
        at->values[state] -= first;
}

/* ---- Gauss-Seidel sweeps */

/* As a share of a factored step. */
static double cost_of_sweep(const newton *s) {
    const problem *p = s->at->op->rows;
    return (4.0 * p->n_entries + 16.0 * p->n_pairs) / factored_step_work(&s->linear);
}

static sweep sweep_for(const newton *s) {
    /* A self-loop that beats an estimated gain would be worth any amount, so it is not solved. */
    double discount = s->relative ? 0 : damped_discount(s);
    note_method(s->control, MDPD_METHOD_GAUSS_SEIDEL);
    return (sweep){.order = s->linear.order, .discount = discount, .step_cost = s->at->step_cost};
}

static void sweep_against_flow(newton *s) {
    gauss_seidel_sweep_halves(s->at->op->rows, sweep_for(s), s->at->values, s->at->improved);
    if (s->relative)
        subtract_first_value(s->at);
    s->evaluated = false;
}

static bool sweep_pays(const newton *s, step_request request, bool solved) {
    bool unsure = share_changed(&s->linear) > 0 || request.componentwise || !solved;
    /* The gain that it sweeps with may be far off, and can then undo each step for ever. */
    bool misleading = s->relative && (!solved || (double)request.idle > 2 * patience_of(s));
    return unsure && !misleading && s->algorithm == MDPD_AUTO && cost_of_sweep(s) < 1 &&
           !control_interrupted(s->control);
}

/* Without cycles, one sweep is the whole solution, so it is a step of its own. A careful search
 * needs Newton's steps to follow each other. */
static bool sweeps_take_turns(const newton *s, step_request request) {
    return strategy_uses(&s->linear, MDPD_METHOD_SUBSTITUTION) && s->algorithm == MDPD_AUTO &&
           !s->relative && s->vain_sweeps < MOST_VAIN_SWEEPS && !is_struggling(s, request);
}

/* What is left to do, in a measure that falls while a better action is still spreading. */
static double change_left(const newton *s, step_request request) {
    return request.componentwise ? request.residual : s->at->last.total_change;
}

/* Where cycles are seldom taken, sweeps alone are several times cheaper than Newton's steps. */
static bool last_sweep_paid(const newton *s, step_request request) {
    return change_left(s, request) < WORTH_SWEEPING_AGAIN * s->change_at_sweep;
}

static bool sweep_stages(newton *s, step_request request) {
    s->vain_sweeps += !s->swept_last && request.residual > s->residual_at_sweep / 2;
    s->change_at_sweep = change_left(s, request);
    s->residual_at_sweep = request.residual;
    if (!have_policy(s))
        return false;
    sweep how = sweep_for(s);
    how.choice = s->policy;
    gauss_seidel_sweep(s->at->op->rows, how, s->at->values);
    return s->swept_last = true;
}

/* ---- The first guess */

/* It is worse than none if its rounding alone exceeds the residual that it replaces. */
static bool guess_is_usable(const newton *s, const double *guess) {
    double most = larger(s->at->last.magnitude, residual_of(&s->at->last)) / ROUNDOFF;
    bool usable = true;
    for (uint32_t state = 0; state < s->at->op->n_states; state++)
        usable &= fabs(guess[state]) <= most;
    return usable;
}

bool newton_guess(newton *s) {
    iterate *at = s->at;
    double discount = s->relative ? damped_discount(s) : at->op->gamma;
    s->may_guess = false;
    if (strategy_uses(&s->linear, MDPD_METHOD_RICHARDSON))
        s->linear.method = &s->linear.incomplete.solver;
    if (!strategy_have_order(&s->linear, false) || !newton_graph(s))
        return false;
    if (!best_first_guess(s->control, at->op->rows, s->graph, discount, at->step_cost, at->improved,
                          s->linear.order))
        return s->control->interrupted;
    if (!guess_is_usable(s, at->improved))
        return true;
    note_method(s->control, MDPD_METHOD_BEST_FIRST);
    iterate_advance(at);
    if (s->relative)
        subtract_first_value(at);
    else
        sweep_against_flow(s);
    return true;
}

static bool guess_pays(const newton *s, step_request request) {
    /* With nothing to choose, the residual can fall while the values are still in no order. */
    bool far_off = s->linear.is_chain || !policy_is_steady(&s->linear) ||
                   request.residual > s->linear.first_residual / 10;
    return s->may_guess && strategy_uses(&s->linear, MDPD_METHOD_INCOMPLETE_LU) &&
           s->linear.flow != ORDER_BY_STAGE && far_off && cost_of_sweep(s) < 0.6;
}

/* ---- Prioritised sweeping */

static bool is_creeping(newton *s, step_request request) {
    double share = share_changed(&s->linear);
    bool few = share > 0 && share < STEADY_POLICY;
    s->creeping = few && request.residual > s->last_residual / 2 ? s->creeping + 1 : 0;
    return s->creeping >= 2 && s->algorithm == MDPD_AUTO && !s->relative && !request.componentwise;
}

/* It may take about as long as a step. Its work is scattered and on one core. */
static bool follow_changes(newton *s, step_request request) {
    iterate *at = s->at;
    sweep how = {.discount = damped_discount(s), .step_cost = at->step_cost};
    double step_work = at->op->work + s->linear.method->update_work;
    s->creeping = 0;
    s->evaluated = false;
    note_method(s->control, MDPD_METHOD_PRIORITIZED_SWEEPING);
    return newton_graph(s) && prioritized_sweep(s->graph, at->op->rows, how, at->improved,
                                                request.residual / 1e3, step_work / 20, at->values);
}

bool newton_step(newton *s, step_request request) {
    s->stationary = false;
    if (!s->linear.chain.problem && s->algorithm != MDPD_MODIFIED_POLICY_ITERATION)
        strategy_choose_first(&s->linear, s->control);
    if ((double)request.idle > 2 * patience_of(s) && s->linear.chain.problem)
        strategy_note_setback(&s->linear);
    if (guess_pays(s, request))
        return newton_guess(s);
    if (s->swept_last ? last_sweep_paid(s, request) : sweeps_take_turns(s, request))
        return sweep_stages(s, request);
    if (!s->swept_last && !s->plain_steps && is_creeping(s, request))
        return follow_changes(s, request);
    bool factored = s->linear.method->update, solved;
    size_t rows_changed = s->linear.chain.rows_changed;
    s->may_guess &= !factored;
    if (!take_newton_step(s, request, &solved))
        return false;
    s->swept_last = false;
    if (!factored || !s->linear.method->update || !sweep_pays(s, request, solved))
        return true;
    bool is_direct = strategy_uses(&s->linear, MDPD_METHOD_SPARSE_LU);
    bool policy_moved = rows_changed && s->linear.chain.rows_changed > rows_changed;
    if (is_direct && (!policy_moved || s->plain_steps || is_always_direct(s->at->op->rows) ||
                      s->linear.exact.dense))
        return true;
    if (is_direct && !strategy_have_order(&s->linear, true))
        return false;
    sweep_against_flow(s);
    return true;
}
