#include "solver/search/iteration.h"

#include "solver/search/gauss_seidel.h"
#include "solver/search/settle.h"
#include "solver/tuning.h"

bool iteration_open(iteration *it, control *c, const problem *p, settings how) {
    *it = (iteration){.control = c,
                      .problem = p,
                      .how = how,
                      .expected_steps = 1,
                      .bound = INFINITY,
                      .lowest_residual = INFINITY,
                      .failed_residual = INFINITY};
    if (!max_operator_open(&it->bellman, p) || !iterate_open(&it->at, &it->bellman.op, how.initial))
        return false;
    for (uint32_t state = 0; how.initial && !only_sweeps(it->how.algorithm) && state < p->n_states;
         state++)
        it->at.values[state] = clamped(it->at.values[state], p->possible);
    newton_open(&it->search, c, &it->at, how.algorithm);
    it->search.may_guess = !how.initial && (how.algorithm == MDPD_AUTO || p->gamma == 1);
    return true;
}

void iteration_close(iteration *it) {
    newton_close(&it->search);
    iterate_close(&it->at);
    max_operator_close(&it->bellman);
    problem_free(&it->refined);
    scratch_free(&it->owned);
}

split_vector iteration_vector(iteration *it) {
    if (!it->base_high)
        return (split_vector){it->at.improved, NULL};
    for (uint32_t state = 0; state < it->problem->n_states; state++)
        it->whole_low[state] = it->base_low[state] + it->at.improved[state];
    return (split_vector){it->base_high, it->whole_low};
}

typedef struct copying {
    split_vector from;
    const uint32_t *choice;
    result *out;
} copying;

static void copy_states(void *context, range states) {
    const copying *job = context;
    for (uint32_t state = states.begin; state < states.end; state++) {
        job->out->values[state] = entry_of(job->from, state);
        job->out->choice[state] = job->choice[state];
    }
}

void iteration_take_result(iteration *it, result *out) {
    copying job = {iteration_vector(it), it->at.choice, out};
    parallel_range(it->problem->n_states, it->problem->n_states, copy_states, &job);
    out->bound = it->bound;
    out->target = it->target / it->how.share;
}

/* ---- The backup */

/* Under the average criterion the middle of the changes is the gain, and the rest is the error. */
static void move_gain_into_step_cost(iterate *at) {
    double middle = (at->last.low + at->last.high) / 2;
    at->last.total_change = 0;
    for (uint32_t state = 0; state < at->op->n_states; state++) {
        at->improved[state] -= middle;
        at->last.total_change += fabs(at->improved[state] - at->values[state]);
    }
    at->step_cost += middle;
    at->last.low -= middle;
    at->last.high -= middle;
    at->last.rounding += 2 * ROUNDOFF * (fabs(at->step_cost) + fabs(middle));
}

/* Whatever the search did, an answer holds numbers. */
static void back_up_finite_values(iterate *at) {
    iterate_back_up(at);
    if (isfinite(at->last.rounding) && at->last.magnitude + fabs(at->step_cost) < 8 * LARGEST_VALUE)
        return;
    for (uint32_t state = 0; state < at->op->n_states; state++)
        at->values[state] = fabs(at->values[state]) <= LARGEST_VALUE ? at->values[state] : 0;
    at->step_cost = fabs(at->step_cost) <= LARGEST_VALUE ? at->step_cost : 0;
    iterate_back_up(at);
}

static void back_up(iteration *it) {
    if (!it->search.relative)
        it->at.step_cost = 0;
    back_up_finite_values(&it->at);
    it->magnitude = it->at.last.magnitude;
    if (it->search.relative) {
        move_gain_into_step_cost(&it->at);
        it->magnitude = fabs(it->at.step_cost);
    } else if (it->base_high) {
        it->magnitude = 0;
        for (uint32_t state = 0; state < it->problem->n_states; state++)
            it->magnitude =
                larger(it->magnitude, fabs(it->base_high[state] + it->at.improved[state]));
    }
    it->target = it->relative_target ? it->relative_target * it->magnitude
                                     : it->how.share * control_target(it->control, it->magnitude);
}

/* ---- Iterative refinement */

/* It removes the rounding of the iterate's own values, which counts once for each step. */
static bool may_refine(const iteration *it) {
    double removed = noise_of(&it->at.last) * it->expected_steps;
    return !is_textbook(it->how.algorithm) && it->refinements < MOST_REFINEMENTS &&
           (!it->refinements || removed > 16 * ROUNDOFF * it->magnitude);
}

static bool have_base(iteration *it) {
    size_t count = it->problem->n_states + (size_t)1;
    if (!it->base_high) {
        it->base_low = scratch_zero(&it->owned, double, count);
        it->whole_low = scratch_zero(&it->owned, double, count);
        it->base_high = scratch_zero(&it->owned, double, count);
    }
    return it->base_high;
}

static bool refine(iteration *it) {
    const problem *p = it->problem;
    problem_free(&it->refined);
    double *reward = problem_with_new_rewards(&it->refined, p);
    if (!reward || !have_base(it))
        return false;
    for (uint32_t state = 0; state < p->n_states; state++) {
        double correction = it->base_low[state] + it->at.values[state];
        if (is_terminal(p, state))
            it->base_high[state] = worth_of(p, state);
        else
            split_sum(it->base_high[state], correction, &it->base_high[state],
                      &it->base_low[state]);
    }
    split_vector base = {it->base_high, it->refinements++ ? it->base_low : NULL};
    it->refined_rounding = advantages_of(p, base, it->at.choice, reward);
    max_operator_set_rewards(&it->bellman, &it->refined);
    iterate_restart(&it->at, NULL);
    newton_restart(&it->search);
    it->search.linear.base = it->base_high;
    it->lowest_residual = it->failed_residual = INFINITY;
    return true;
}

/* ---- Judging a backup */

/* An exact step can solve the refined problem more finely than its worst reward is known. */
static double noise_now(const iteration *it) {
    return noise_of(&it->at.last) + (steps_are_exact(&it->search) ? 0 : it->refined_rounding);
}

static bool near_floor(const iteration *it) {
    double residual = residual_of(&it->at.last), noise = noise_now(it);
    if (only_sweeps(it->how.algorithm)) /* sweeps can cycle this far above it */
        return residual <= NEAR_FLOOR * it->expected_steps * noise;
    /* A step adds up the rounding of a closed class of states over all the steps that count. */
    double steps = smaller(it->search.damping, 1 / (1 - it->problem->gamma));
    return residual <= larger(NEAR_FLOOR, it->base_high ? 0 : steps) * noise;
}

/* Floating point can cycle for ever, but so long as the policy changes, a high residual may also
 * rise and fall for a step a state on its way down. */
static bool has_stalled(iteration *it, const step_request *next) {
    bool slow =
        only_sweeps(it->how.algorithm) || it->how.algorithm == MDPD_MODIFIED_POLICY_ITERATION;
    double fall = next->componentwise && !slow ? LEAST_SETTLING : 0;
    bool has_fallen = next->residual < (1 - fall) * it->lowest_residual;
    it->idle = has_fallen ? 0 : it->idle + 1;
    it->lowest_residual = has_fallen ? next->residual : it->lowest_residual;
    double patience = near_floor(it) ? 10 : 200 + 2.0 * it->problem->n_states;
    return (double)it->idle > patience + (slow ? it->expected_steps : 0);
}

/* Sets `ready`, and returns whether more steps on this form of the problem would gain nothing. */
static bool judge(iteration *it, step_request *next) {
    double residual = residual_of(&it->at.last), noise = noise_now(it);
    double wanted = smaller(it->target / it->expected_steps - noise, it->failed_residual / 4);
    double goal = larger(wanted, noise / 2);
    bool at_floor = residual <= noise && (goal <= noise || residual == 0);
    *next = (step_request){.residual = residual, .goal = goal};
    it->ready = at_floor || residual <= goal;
    if (it->ready && settles_each_state(it->control) && !it->search.relative &&
        !it->relative_target) {
        unsettled left = find_unsettled(&it->at, it->base_high, it->expected_steps, false);
        it->ready = left.residual == 0;
        next->goal = smaller(goal, left.goal);
        next->componentwise = !it->ready && left.goal < noise;
        next->residual = next->componentwise ? left.residual : residual;
    }
    bool stalled = has_stalled(it, next) || it->search.stationary;
    next->idle = it->idle;
    bool exhausted = stalled || (it->ready && at_floor);
    it->ready |= stalled;
    return exhausted;
}

/* ---- The step */

/* Whether a start from zeros would have a smaller residual than the caller's start has. */
static bool cold_start_is_better(const iteration *it) {
    const problem *p = it->problem;
    double residual = residual_of(&it->at.last);
    for (uint32_t state = 0; state < p->n_states; state++) {
        double best = is_terminal(p, state) ? worth_of(p, state) : -INFINITY;
        FOR_EACH_PAIR (pair, p, state)
            best = larger(best, p->reward[pair]);
        if (fabs(best) >= residual)
            return false;
    }
    return true;
}

static bool step(iteration *it, step_request request) {
    iterate *at = &it->at;
    if (is_textbook(it->how.algorithm)) {
        iterate_advance(at);
    } else if (only_sweeps(it->how.algorithm)) {
        gauss_seidel_sweep(at->op->rows, (sweep){.discount = at->op->gamma}, at->values);
    } else if (it->rounds == 1 && it->how.initial && cold_start_is_better(it)) {
        iterate_restart(at, NULL);
        at->step_cost = 0;
        it->search.may_guess = it->how.algorithm == MDPD_AUTO || at->op->gamma == 1;
    } else {
        if (request.componentwise && !steps_are_exact(&it->search))
            find_unsettled(at, it->base_high, it->expected_steps, true);
        request.goal = smaller(request.goal, request.residual / 2);
        return newton_step(&it->search, request);
    }
    return true;
}

/* Where the policy's values are known exactly, so are its steps. */
static bool count_steps_if_cheap(iteration *it) {
    return !it->search.evaluated || newton_count_steps(&it->search, &it->expected_steps);
}

bool iteration_must_stop(const iteration *it) {
    return it->how.silent ? control_interrupted(it->control) : control_must_stop(it->control);
}

bool iteration_converge(iteration *it, prover proof) {
    for (it->paused = false;;) {
        step_request next;
        it->rounds++;
        back_up(it);
        bool exhausted = judge(it, &next);
        if (it->ready && proof.costly && !count_steps_if_cheap(it))
            return false;
        bool refines = exhausted && may_refine(it);
        bool hopeless = refines && it->expected_steps * noise_of(&it->at.last) > it->target;
        bool proves = !proof.costly || (it->ready && !hopeless);
        it->bound = INFINITY;
        it->last_chance = exhausted && !refines;
        if (proves && !proof.prove(it, proof.context))
            return false;
        if (!it->how.silent)
            control_record(it->control, &it->at.last, it->at.improved, it->base_high,
                           it->how.partial ? INFINITY : it->bound, it->target);
        if ((it->ready && it->bound <= it->target) || it->last_chance)
            return true;
        if (iteration_must_stop(it))
            return proves || proof.prove(it, proof.context);
        if ((it->paused = proof.should_pause && proof.should_pause(it, proof.context)))
            return true;
        it->failed_residual = it->ready ? residual_of(&it->at.last) : it->failed_residual;
        if (!(refines ? refine(it) : step(it, next)))
            return false;
    }
}

bool iteration_resume(iteration *it, prover proof) {
    return refine(it) && iteration_converge(it, proof);
}
