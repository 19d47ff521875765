#include "solver/search.h"

#include "solver/best_first.h"
#include "solver/chase.h"
#include "solver/kernel.h"
#include "solver/parallel.h"

#include <float.h>
#include <math.h>

enum {
    MODIFIED_SWEEPS = 20, /* in one step of modified policy iteration, as is usual */
    LEAST_PATIENCE = 5,
    MOST_VAIN_SWEEPS = 4,
    STATES_TO_A_CREEPING_CHANGE = 2000
};

#define LONGEST_HORIZON 1e15

static double first_horizon(const problem *p) {
    return 1e4 + 100.0 * p->n_states;
}

void search_open(search *s, run *r, bellman *b, mdpd_algorithm algorithm) {
    *s = (search){.run = r,
                  .b = b,
                  .algorithm = algorithm,
                  .horizon = b->problem->gamma < 1 ? INFINITY : first_horizon(b->problem),
                  .residual_at_sweep = INFINITY,
                  .linear = evaluator_for(b)};
}

void search_close(search *s) {
    evaluator_close(&s->linear);
    predecessors_free(&s->own_graph);
    scratch_free(&s->owned);
}

void search_set_horizon(search *s, double horizon) {
    s->horizon = horizon;
    s->steps_at_horizon = 0;
    s->linear.stale_work = INFINITY;
}

static double discount_of(const search *s) {
    return smaller(s->b->problem->gamma, 1 - 1 / s->horizon);
}

/* Steps without a new lowest residual, after which the search turns careful. Better actions take
 * longer to spread through a larger model. */
static double patience_of(const search *s) {
    return larger(LEAST_PATIENCE, 1.2 * log2(s->b->problem->n_states) - LEAST_PATIENCE);
}

static bool is_struggling(const search *s, search_request request) {
    return (double)request.idle > patience_of(s);
}

/* While the policy is far from its last, a rough answer is as good as an exact one. */
static double reduction_wanted(const search *s, search_request request) {
    if (s->algorithm != MDPD_AUTO || request.fine)
        return 0;
    double reduction = smaller(0.2, share_changed(s->b));
    /* Rough steps can go round in circles; exact ones cannot. */
    return is_struggling(s, request) ? reduction * pow(0.3, (double)request.idle - patience_of(s))
                                     : reduction;
}

/* ---- Newton's step. */

typedef struct stepping {
    bellman *b;
    double constant;
    bool snap;
    double low[MOST_SPANS], high[MOST_SPANS];
} stepping;

static void take_residual(void *context, span states) {
    const bellman *b = context;
    for (uint32_t state = states.begin; state < states.end; state++)
        b->improved[state] -= b->values[state];
}

static double incumbent_change(const search *s, uint32_t state) {
    const bellman *b = s->b;
    uint32_t pair = s->linear.chain.pair[state];
    if (pair == b->choice[state])
        return b->improved[state];
    double q = b->problem->reward[pair] + b->problem->gamma * expected(b->problem, pair, b->values);
    return q - b->toll - b->values[state];
}

static double incumbent_error(const search *s) {
    double low = INFINITY, high = -INFINITY;
    for (uint32_t state = 0; state < s->b->problem->n_states; state++) {
        double change = incumbent_change(s, state);
        low = smaller(low, change);
        high = larger(high, change);
    }
    return s->relative ? high - low : larger(high, -low);
}

/* Policy iteration is only sure to end if an action gives way to none but a truly better one. This
 * keeps each that is within `doubt` of the best, and returns the size of the residual then. */
static double keep_incumbents(search *s, double doubt) {
    bellman *b = s->b;
    double size = 0;
    for (uint32_t state = 0; state < b->problem->n_states; state++) {
        double change = incumbent_change(s, state);
        bool keep = b->improved[state] - change <= doubt;
        s->policy[state] = keep ? s->linear.chain.pair[state] : b->choice[state];
        b->improved[state] = keep ? change : b->improved[state];
        size = larger(size, fabs(b->improved[state]));
    }
    return size;
}

static bool have_policy(search *s) {
    if (!s->policy)
        s->policy = scratch_new(&s->owned, uint32_t, s->b->problem->n_states);
    return s->policy;
}

/* Points the chain at the next policy, and leaves that policy's residual in b->improved. */
static bool follow_policy(search *s, search_request *request) {
    bellman *b = s->b;
    const problem *p = b->problem;
    bool has_incumbent = s->linear.chain.problem, careful = is_struggling(s, *request);
    if (!has_incumbent && !chain_open(&s->linear.chain, p))
        return false;
    parallel_range(p->n_states, p->n_states, take_residual, b);
    /* A sweep leaves a cliff in the values where a cycle closes, which misleads the backup. */
    if (s->swept_last && !request->fine) {
        chain_follow(&s->linear.chain, s->policy);
        request->residual = keep_incumbents(s, INFINITY);
        request->goal = smaller(request->goal, request->residual / 2);
        return true;
    }
    if (!has_incumbent || !careful || request->fine) {
        chain_follow(&s->linear.chain, b->choice);
        return true;
    }
    if (!have_policy(s))
        return false;
    double doubt = noise_of(&b->last) / 2 + (request->idle % 2 ? 0 : 100 * incumbent_error(s));
    request->residual = keep_incumbents(s, doubt);
    request->goal = smaller(request->goal, request->residual / 2);
    chain_follow(&s->linear.chain, s->policy);
    return true;
}

/* The error of a step grows with the horizon too, and can then feed on itself. */
static void shorten_horizon_after_overshoot(search *s, search_request request) {
    double horizon = smaller(s->horizon, 1 / (1 - s->b->problem->gamma));
    double shortest = first_horizon(s->b->problem);
    if (is_struggling(s, request) && request.residual > 100 * s->last_residual &&
        horizon > shortest)
        search_set_horizon(s, larger(shortest, horizon / 1e4));
}

/* A step that the horizon cut short calls for a longer one, once the policy is steady or has had
 * ample time to become so. */
static void lengthen_horizon_if_short(search *s, search_request request, double step) {
    const bellman *b = s->b;
    double noise = noise_of(&b->last);
    /* Each better loop that a search for the gain finds cuts one step short, which says nothing. */
    bool steady = s->relative ? !b->last.policy_changes
                              : b->last.policy_changes <= b->problem->n_states / 100;
    steady |= is_struggling(s, request);
    bool cut_short =
        (b->toll || request.residual > 100 * noise) && step > 0.02 * s->horizon * request.residual;
    bool overdue = ++s->steps_at_horizon > 3 * patience_of(s) && step > 1e3 * s->horizon * noise;
    if (((steady && cut_short) || overdue) && s->horizon < LONGEST_HORIZON)
        search_set_horizon(s, smaller(100 * s->horizon, LONGEST_HORIZON));
}

static void add_correction(void *context, span states) {
    stepping *job = context;
    double *values = job->b->values, low = INFINITY, high = -INFINITY;
    for (uint32_t state = states.begin; state < states.end; state++) {
        double step = job->b->improved[state] + job->constant, value = values[state] + step;
        /* What is left of a value that was all error is error too, and would take many more steps
         * to shrink to nothing. */
        values[state] = job->snap && fabs(value) < 1e-4 * fabs(step) ? 0 : value;
        low = smaller(low, step);
        high = larger(high, step);
    }
    job->low[states.slot] = low;
    job->high[states.slot] = high;
}

static void subtract_first_value(bellman *b) {
    double first = b->values[0];
    for (uint32_t state = 0; state < b->problem->n_states; state++)
        b->values[state] -= first;
}

static void apply_correction(search *s, const equation *e, search_request request) {
    bellman *b = s->b;
    stepping job;
    job.b = b;
    job.constant = s->relative ? -b->improved[0] : e->constant;
    job.snap = request.fine;
    double low = INFINITY, high = -INFINITY;
    uint32_t n = b->problem->n_states;
    for (uint32_t slot = parallel_range(n, n, add_correction, &job); slot-- > 0;) {
        low = smaller(low, job.low[slot]);
        high = larger(high, job.high[slot]);
    }
    if (s->relative)
        b->toll += (1 - e->discount) * ((low + high) / 2 - job.constant + e->constant);
    if (e->left <= larger(e->enough, e->size / 100))
        lengthen_horizon_if_short(s, request, s->relative ? high - low : larger(high, -low));
}

static bool take_newton_step(search *s, search_request request, bool *solved) {
    shorten_horizon_after_overshoot(s, request);
    s->last_residual = request.residual;
    if (s->linear.eliminating && is_struggling(s, request))
        evaluator_sharpen(&s->linear);
    if (!follow_policy(s, &request))
        return false;
    if ((*solved = request.residual < DBL_MIN))
        return true;
    equation e = {.chain = &s->linear.chain,
                  .discount = discount_of(s),
                  .residual = s->b->improved,
                  .size = request.residual,
                  .enough =
                      larger(reduction_wanted(s, request) * request.residual, request.goal / 2),
                  .goal = request.goal / 2,
                  .run = s->run};
    if (!(s->algorithm == MDPD_MODIFIED_POLICY_ITERATION && !request.fine
              ? evaluator_sweep(&s->linear, &e, MODIFIED_SWEEPS)
              : evaluator_solve(&s->linear, &e, request.fine)))
        return false;
    apply_correction(s, &e, request);
    *solved = e.left <= e.enough;
    return true;
}

/* ---- Short cuts, which carry better actions upstream. Newton's method takes a step for each state
 * on the way. */

static bool have_graph(search *s) {
    if (!s->graph && predecessors_build(&s->own_graph, s->b->problem))
        s->graph = &s->own_graph;
    return s->graph;
}

/* As a share of a step by elimination. */
static double cost_of_sweep(const search *s) {
    const problem *p = s->b->problem;
    return (4.0 * p->n_entries + 16.0 * p->n_pairs) / eliminating_step_work(&s->linear);
}

static void sweep_along_flow(search *s) {
    bellman *b = s->b;
    /* A self-loop that beats an estimated gain would be worth any amount, so it is not solved. */
    sweep how = {
        .order = s->linear.order, .discount = s->relative ? 0 : discount_of(s), .toll = b->toll};
    gauss_seidel_sweep_halves(b->problem, how, b->values, b->improved);
    if (s->relative)
        subtract_first_value(b);
}

bool search_guess(search *s) {
    bellman *b = s->b;
    double discount = s->relative ? discount_of(s) : b->problem->gamma;
    s->may_guess = false;
    s->linear.eliminating = true;
    if (!evaluator_have_order(&s->linear) || !have_graph(s))
        return false;
    if (!best_first_guess(s->run, b->problem, s->graph, discount, b->toll, b->values,
                          s->linear.order))
        return run_interrupted(s->run);
    if (s->relative)
        subtract_first_value(b);
    else
        sweep_along_flow(s);
    return true;
}

static bool guess_pays(const search *s, search_request request) {
    bool far_off = !policy_is_steady(s->b) || request.residual > s->linear.first_residual / 10;
    /* With nothing to choose, the residual can fall while the values are still in no order. */
    return s->may_guess && !s->linear.staged && (far_off || is_chain(s->b->problem)) &&
           cost_of_sweep(s) < 0.6;
}

static bool sweep_pays(const search *s, search_request request, bool solved) {
    bool unsure = s->b->last.policy_changes || request.fine || !solved;
    /* The gain that it sweeps with may be far off, and can then undo each step for ever. */
    bool risky = (double)request.idle > 2 * patience_of(s);
    bool misleading = s->relative && (!solved || risky);
    return unsure && !misleading && s->algorithm == MDPD_AUTO && s->linear.order &&
           !s->linear.substituting && cost_of_sweep(s) < 1;
}

/* Without cycles, one sweep is the whole solution, so it is a step of its own. A careful search
 * needs Newton's steps to follow each other. */
static bool sweeps_take_turns(const search *s, search_request request) {
    return s->linear.substituting && s->algorithm == MDPD_AUTO && !s->relative &&
           s->vain_sweeps < MOST_VAIN_SWEEPS && !is_struggling(s, request);
}

static bool is_creeping(search *s, search_request request) {
    uint32_t changes = s->b->last.policy_changes;
    bool few = changes && changes < s->b->problem->n_states / STATES_TO_A_CREEPING_CHANGE;
    s->creeping = few && request.residual > s->last_residual / 2 ? s->creeping + 1 : 0;
    return s->creeping >= 2 && s->algorithm == MDPD_AUTO && !s->relative && !request.fine;
}

/* Its work is scattered and on one core, so a twentieth of a backup's takes about as long. */
static bool chase(search *s, search_request request) {
    bellman *b = s->b;
    sweep how = {.discount = discount_of(s), .toll = b->toll};
    s->creeping = 0;
    return have_graph(s) && chase_changes(s->graph, b->problem, how, b->improved,
                                          request.residual / 1e3, b->work / 20, b->values);
}

static bool sweep_stages(search *s, search_request request) {
    s->vain_sweeps += request.residual > s->residual_at_sweep / 2;
    s->residual_at_sweep = request.residual;
    if (!have_policy(s))
        return false;
    sweep how = {s->linear.order, discount_of(s), s->b->toll, s->policy};
    gauss_seidel_sweep(s->b->problem, how, s->b->values);
    return s->swept_last = true;
}

bool search_step(search *s, search_request request) {
    bool eliminating = s->linear.eliminating, solved;
    if (eliminating && guess_pays(s, request))
        return search_guess(s);
    if (!s->swept_last && sweeps_take_turns(s, request))
        return sweep_stages(s, request);
    if (!s->swept_last && is_creeping(s, request))
        return chase(s, request);
    s->may_guess &= !eliminating || s->linear.substituting;
    if (!take_newton_step(s, request, &solved))
        return false;
    s->swept_last = false;
    if (eliminating && sweep_pays(s, request, solved) && !run_interrupted(s->run))
        sweep_along_flow(s);
    return true;
}
