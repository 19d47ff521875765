#include "solver/search.h"

#include "solver/best_first.h"
#include "solver/gauss_seidel.h"
#include "solver/kernel.h"
#include "solver/linear/krylov.h"
#include "solver/linear/order.h"
#include "solver/linear/series.h"
#include "solver/parallel.h"

#include <float.h>
#include <limits.h>
#include <math.h>

/* The sweeps of one step of modified policy iteration, as is usual. */
enum {
    MODIFIED_SWEEPS = 20
};
/* Steps without a new lowest residual, after which the search turns careful. */
enum {
    PATIENCE = 5
};

#define FIRST_THRESHOLD 0.04
#define LONGEST_HORIZON 1e15

static double first_horizon(const problem *p) {
    return 1e4 + 100.0 * p->n_states;
}

void search_open(search *s, run *r, bellman *b, mdpd_algorithm algorithm) {
    *s = (search){.run = r,
                  .b = b,
                  .algorithm = algorithm,
                  .horizon = b->problem->gamma < 1 ? INFINITY : first_horizon(b->problem),
                  .threshold = FIRST_THRESHOLD,
                  .least_threshold = 1e-20};
}

void search_close(search *s) {
    elimination_free(&s->factors);
    chain_close(&s->chain);
    scratch_free(&s->owned);
}

void search_set_horizon(search *s, double horizon) {
    s->horizon = horizon;
    s->stale_work = INFINITY;
}

static double discount_of(const search *s) {
    return smaller(s->b->problem->gamma, 1 - 1 / s->horizon);
}

static bool is_struggling(search_request request) {
    return request.idle > PATIENCE;
}

/* ---- What things cost, in multiplications of a parallel sweep. */

static double eliminating_step_work(const search *s) {
    return 30 * (double)s->chain.n_links + 150 * s->b->problem->n_states;
}

static double in_place_sweep_work(const problem *p) {
    return 4.0 * p->n_entries + 16.0 * p->n_pairs;
}

/* ---- The linear equation. */

/* While the policy is far from its last, a rough answer is as good as an exact one. */
static double reduction_wanted(const search *s, search_request request) {
    const bellman *b = s->b;
    if (s->algorithm != MDPD_AUTO || request.fine)
        return 0;
    double changed = (double)b->last.policy_changes / b->problem->n_states;
    double reduction = smaller(0.1, 1 * changed);
    /* Rough steps can go round in circles; exact ones cannot. */
    return is_struggling(request) ? reduction * pow(0.3, (double)request.idle - PATIENCE)
                                  : reduction;
}

static bool solve_by_series(search *s, equation *e, search_request request) {
    bool deflate = !s->b->problem->ends && !request.fine;
    if (s->algorithm == MDPD_MODIFIED_POLICY_ITERATION) {
        e->work_limit = INFINITY;
        return series_solve(e, deflate, MODIFIED_SWEEPS);
    }
    /* This step's share of what eliminating would cost from here to the goal. */
    double budget = 3 * eliminating_step_work(s);
    double way_to_go = log(larger(request.goal / e->size, 1e-12));
    e->work_limit = budget * smaller(1, log(larger(e->enough / e->size, 1e-6)) / way_to_go);
    if (!series_solve(e, deflate, UINT_MAX))
        return false;
    s->series_work += e->work + s->b->work;
    /* A policy that changes a few states a step also needs the sweeps that come with an order. */
    bool creeping = s->series_work > 1 * budget + 10 * s->b->work;
    s->eliminating = e->left > e->enough || creeping;
    return true;
}

static bool have_order(search *s) {
    if (!s->order)
        s->order = scratch_new(&s->owned, uint32_t, s->b->problem->n_states);
    return s->order;
}

static bool factorise(search *s, const equation *e) {
    if (!have_order(s) || !order_by_flow(&s->chain, s->b->values, s->base, s->order))
        return false;
    s->stale_work = s->stale_states = 0;
    for (;;) {
        bool in_segments = s->threshold > 1e-3;
        elimination_result result =
            elimination_build(&s->factors, e, s->order, s->threshold, in_segments);
        if (result != ELIMINATION_ABANDONED || run_interrupted(s->run))
            return result != ELIMINATION_NO_MEMORY;
        s->least_threshold = s->threshold *= 4;
    }
}

/* Aims to spend as much on building the factors as on using them. */
static void tune_threshold(search *s, const equation *e, bool fresh) {
    bool failed = e->left > e->enough;
    double decades = larger(1, log10(e->size / larger(e->left, 1e-7 * e->size)));
    double used = e->work * smaller(1, 2 / decades);
    if (fresh && (failed || used > 4 * s->factors.work))
        s->threshold = larger(s->least_threshold, s->threshold / (failed ? 8 : 2));
    else if (fresh && used < 0.3 * s->factors.work)
        s->threshold = smaller(larger(0.25, s->least_threshold), 2 * s->threshold);
    s->stale_work = failed ? INFINITY : s->stale_work + (fresh ? 0 : e->work);
}

static bool solve_by_elimination(search *s, equation *e) {
    s->stale_states += s->b->last.policy_changes;
    bool fresh = !s->factors.n_states || s->stale_work > s->factors.work ||
                 s->stale_states > 0.01 * s->b->problem->n_states;
    if (fresh && !factorise(s, e))
        return false;
    if (!s->factors.n_states)
        return true; /* interrupted: x is left as the residual, which is one plain backup */
    /* At the least threshold there is nothing better to try, so it may take longer. */
    double patience = s->threshold > s->least_threshold ? 8 : 100;
    e->work_limit = (fresh ? patience : 2) * s->factors.work;
    if (!krylov_solve(e, &s->factors))
        return false;
    tune_threshold(s, e, fresh);
    return true;
}

/* ---- Applying the step. */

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
    uint32_t pair = s->chain.pair[state];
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
        s->policy[state] = keep ? s->chain.pair[state] : b->choice[state];
        b->improved[state] = keep ? change : b->improved[state];
        size = larger(size, fabs(b->improved[state]));
    }
    return size;
}

/* Points the chain at the next policy, and leaves that policy's residual in b->improved. */
static bool follow_policy(search *s, search_request *request) {
    bellman *b = s->b;
    const problem *p = b->problem;
    bool has_incumbent = s->chain.problem, careful = is_struggling(*request);
    if (!has_incumbent && !chain_open(&s->chain, p))
        return false;
    parallel_range(p->n_states, p->n_states, take_residual, b);
    if (!has_incumbent || !careful || request->fine) {
        chain_follow(&s->chain, b->choice);
        return true;
    }
    if (!s->policy && !(s->policy = scratch_new(&s->owned, uint32_t, p->n_states)))
        return false;
    double doubt = noise_of(&b->last) / 2 + (request->idle % 2 ? 0 : 100 * incumbent_error(s));
    request->residual = keep_incumbents(s, doubt);
    request->goal = smaller(request->goal, request->residual / 2);
    chain_follow(&s->chain, s->policy);
    return true;
}

/* The error of a step grows with the horizon too, and can then feed on itself. */
static void shorten_horizon_after_overshoot(search *s, search_request request) {
    double horizon = smaller(s->horizon, 1 / (1 - s->b->problem->gamma));
    double shortest = first_horizon(s->b->problem);
    if (is_struggling(request) && request.residual > 100 * s->last_residual && horizon > shortest)
        search_set_horizon(s, larger(shortest, horizon / 1e4));
    s->last_residual = request.residual;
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
    /* A steady policy whose step was cut short by the horizon needs a longer one. */
    bool steady = (b->last.policy_changes <= n / 100 || is_struggling(request)) &&
                  (b->toll || e->size > 100 * noise_of(&b->last));
    double step = s->relative ? high - low : larger(high, -low);
    if (steady && step > 0.02 * s->horizon * e->size && s->horizon < LONGEST_HORIZON)
        search_set_horizon(s, smaller(100 * s->horizon, LONGEST_HORIZON));
}

/* Carries better actions upstream, which would otherwise take a step for each state on the way. */
static void sweep_along_flow(search *s) {
    bellman *b = s->b;
    /* A self-loop that beats an estimated gain would be worth any amount, so it is not solved. */
    sweep how = {.order = s->order, .discount = s->relative ? 0 : discount_of(s), .toll = b->toll};
    gauss_seidel_sweep(b->problem, how, b->values);
    if (s->relative)
        subtract_first_value(b);
}

bool search_guess(search *s) {
    bellman *b = s->b;
    double discount = s->relative ? discount_of(s) : b->problem->gamma;
    s->may_guess = false;
    s->eliminating = true;
    if (!have_order(s))
        return false;
    if (!best_first_guess(s->run, b->problem, s->graph, discount, b->toll, b->values, s->order))
        return run_interrupted(s->run);
    if (s->relative)
        subtract_first_value(b);
    else
        sweep_along_flow(s);
    return true;
}

static bool guess_pays(const search *s) {
    const problem *p = s->b->problem;
    /* With nothing to choose, as in evaluating a policy, the guess still gives the order. */
    bool far_off = p->n_pairs <= p->n_states || s->b->last.policy_changes > 0.002 * p->n_states;
    return s->may_guess && far_off && in_place_sweep_work(p) < 0.6 * eliminating_step_work(s);
}

bool search_step(search *s, search_request request) {
    bellman *b = s->b;
    const problem *p = b->problem;
    if (s->eliminating && guess_pays(s))
        return search_guess(s);
    shorten_horizon_after_overshoot(s, request);
    if (!follow_policy(s, &request))
        return false;
    if (request.residual < DBL_MIN)
        return true;
    equation e = {.chain = &s->chain,
                  .discount = discount_of(s),
                  .residual = b->improved,
                  .size = request.residual,
                  .enough =
                      larger(reduction_wanted(s, request) * request.residual, request.goal / 2),
                  .run = s->run};
    bool eliminating = s->eliminating;
    s->may_guess &= !eliminating;
    if (!(eliminating ? solve_by_elimination(s, &e) : solve_by_series(s, &e, request)))
        return false;
    apply_correction(s, &e, request);
    bool unsure = b->last.policy_changes || request.fine || e.left > e.enough;
    bool misleading =
        s->relative && is_struggling(request); /* the gain that it sweeps with may be off */
    if (eliminating && !misleading && s->algorithm == MDPD_AUTO && unsure &&
        !run_interrupted(s->run) && in_place_sweep_work(p) < 1 * eliminating_step_work(s))
        sweep_along_flow(s);
    return true;
}
