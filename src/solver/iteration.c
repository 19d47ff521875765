#include "solver/iteration.h"

#include "solver/gauss_seidel.h"
#include "solver/kernel.h"
#include "solver/settle.h"

#include <math.h>

/* Within this many times the rounding, a residual that stops falling is rounding too. */
#define NEAR_FLOOR 1e3
#define MOST_REBASES 4

bool iteration_open(iteration *it, run *r, const problem *p, mdpd_algorithm algorithm,
                    const double *initial) {
    *it = (iteration){.run = r,
                      .problem = p,
                      .algorithm = algorithm,
                      .reach = 1,
                      .share = 1,
                      .bound = INFINITY,
                      .lowest_residual = INFINITY};
    if (!bellman_open(&it->b, p, initial, r->sign))
        return false;
    search_open(&it->search, r, &it->b, algorithm);
    it->search.may_guess = !initial && (algorithm == MDPD_AUTO || p->gamma == 1);
    return true;
}

void iteration_close(iteration *it) {
    search_close(&it->search);
    bellman_close(&it->b);
    problem_free(&it->rebased);
    scratch_free(&it->owned);
}

static bool is_textbook(const iteration *it) {
    return it->algorithm == MDPD_VALUE_ITERATION || it->algorithm == MDPD_Q_ITERATION;
}

static bool only_sweeps(const iteration *it) {
    return is_textbook(it) || it->algorithm == MDPD_GAUSS_SEIDEL;
}

/* Under the average criterion the middle of the changes is the gain, and the rest is the error. */
static void move_gain_into_toll(bellman *b) {
    double middle = (b->last.low + b->last.high) / 2;
    b->last.total_change = 0;
    for (uint32_t state = 0; state < b->problem->n_states; state++) {
        b->improved[state] -= middle;
        b->last.total_change += fabs(b->improved[state] - b->values[state]);
    }
    b->toll += middle;
    b->last.low -= middle;
    b->last.high -= middle;
    b->last.rounding += 2 * ROUNDOFF * (fabs(b->toll) + fabs(middle));
}

static void back_up(iteration *it) {
    bellman_backup(&it->b);
    if (it->search.relative)
        move_gain_into_toll(&it->b);
    it->magnitude = it->search.relative ? fabs(it->b.toll) : it->base ? 0 : it->b.last.magnitude;
    for (uint32_t state = 0; it->base && !it->search.relative && state < it->problem->n_states;
         state++)
        it->magnitude = larger(it->magnitude, fabs(iteration_value(it, state)));
    it->target = it->relative_target ? it->relative_target * it->magnitude
                                     : it->share * run_target(it->run, it->magnitude);
}

/* Again, if the last base was far from the answer. */
static bool may_rebase(const iteration *it) {
    bool far_base = it->rebases < MOST_REBASES && it->b.last.magnitude > it->magnitude / 1e3;
    return !is_textbook(it) && (!it->base || far_base);
}

static bool rebase(iteration *it) {
    bellman *b = &it->b;
    size_t n = it->problem->n_states;
    if (!it->base && !(it->base = scratch_zero(&it->owned, double, n + 1)))
        return false;
    for (size_t state = 0; state < n; state++)
        it->base[state] += b->values[state];
    problem_free(&it->rebased);
    if (!problem_rebase(&it->rebased, it->problem, it->base))
        return false;
    memset(b->values, 0, n * sizeof *b->values);
    it->rebases++;
    b->problem = &it->rebased;
    bellman_forget_leads(b);
    it->search.linear.base = it->base;
    it->search.may_guess = false;
    it->lowest_residual = INFINITY;
    return true;
}

static bool near_floor(const iteration *it) {
    double cycle = only_sweeps(it) ? it->reach : 1; /* sweeps can cycle this far above it */
    return residual_of(&it->b.last) <= NEAR_FLOOR * cycle * noise_of(&it->b.last);
}

/* A step adds up the rounding of a closed class of states over the whole horizon. */
static bool should_rebase_early(const iteration *it) {
    double steps = smaller(it->search.horizon, 1 / (1 - it->problem->gamma));
    return !it->base && !only_sweeps(it) &&
           residual_of(&it->b.last) <= steps * noise_of(&it->b.last);
}

/* Floating point can cycle for ever, but so long as the policy changes, a high residual may also
 * rise and fall for a step a state on its way down. */
static bool has_stalled(iteration *it, double residual) {
    it->idle = residual < it->lowest_residual ? 0 : it->idle + 1;
    it->lowest_residual = smaller(it->lowest_residual, residual);
    bool slow = only_sweeps(it) || it->algorithm == MDPD_MODIFIED_POLICY_ITERATION;
    double patience =
        near_floor(it) || should_rebase_early(it) ? 10 : 200 + 2.0 * it->problem->n_states;
    return (double)it->idle > patience + (slow ? it->reach : 0);
}

typedef struct verdict {
    bool exhausted; /* more steps on this form of the problem would gain nothing */
    bool ready;     /* for the proof */
    search_request next;
} verdict;

static verdict judge(iteration *it) {
    double residual = residual_of(&it->b.last), noise = noise_of(&it->b.last);
    double goal = larger(it->target / it->reach - noise, noise / 2);
    bool at_floor = residual <= noise && (goal <= noise || residual == 0);
    verdict v = {.ready = at_floor || residual <= goal, .next = {residual, goal}};
    if (v.ready && it->settles) {
        unsettled left = find_unsettled(&it->b, it->base, it->reach, false);
        v.ready = left.residual == 0;
        v.next.goal = smaller(goal, left.goal);
        v.next.fine = !v.ready && left.goal < noise;
        v.next.residual = v.next.fine ? left.residual : residual;
    }
    bool stalled = has_stalled(it, v.next.residual);
    v.next.idle = it->idle;
    v.exhausted = stalled || (v.ready && at_floor);
    v.ready |= stalled;
    return v;
}

static bool step(iteration *it, search_request request) {
    bellman *b = &it->b;
    if (is_textbook(it)) {
        bellman_advance(b);
    } else if (only_sweeps(it)) {
        gauss_seidel_sweep(b->problem, (sweep){.discount = b->problem->gamma}, b->values);
    } else {
        if (request.fine)
            find_unsettled(b, it->base, it->reach, true);
        request.goal = smaller(request.goal, request.residual / 2);
        return search_step(&it->search, request);
    }
    return true;
}

static void record(iteration *it) {
    if (!it->silent)
        run_record(it->run, &it->b.last, it->b.improved, it->base,
                   it->bound_is_whole ? it->bound : INFINITY, it->target);
}

static bool must_stop(iteration *it) {
    if (it->rounds_left && --it->rounds_left == 0)
        return true;
    return it->silent ? run_interrupted(it->run) : run_must_stop(it->run);
}

bool iteration_converge(iteration *it, proof how) {
    for (it->paused = false;;) {
        back_up(it);
        verdict v = judge(it);
        bool can_rebase = v.exhausted && may_rebase(it);
        bool hopeless = can_rebase && it->reach * noise_of(&it->b.last) > it->target;
        it->bound = INFINITY;
        it->last_chance = v.exhausted && !can_rebase;
        if ((!how.costly || (v.ready && !hopeless)) && !how.prove(it))
            return false;
        record(it);
        if (v.ready && it->bound <= it->target)
            return true;
        if (it->last_chance) {
            it->run->fell_short |= !near_floor(it) && !it->relative_target;
            return true;
        }
        if (must_stop(it))
            return !isinf(it->bound) || how.prove(it);
        if ((it->paused |= it->pauses_when_slow && it->search.linear.eliminating))
            return true;
        if ((it->lost = it->stops_when_lost && it->idle > 100 && it->search.horizon > 1e10))
            return true;
        if (!(can_rebase ? rebase(it) : step(it, v.next)))
            return false;
    }
}
