/* Without a discount a small step proves nothing: it may be repeated for any number of steps. So
 * the steps are counted, by solving the problem again with a small bonus on every reward.
 *
 * Let no action improve v by more than d, and let the policy lose at most d. Find u that no action
 * improves, with a margin of 2d, even though rewards are unchanged: the values with a bonus of 4d
 * do that. Then no policy that ends earns more than u. And h = u - v falls by at least d a step
 * under the policy, so it ends, and it earns at least v - h. */
#include "solver/criteria/ending.h"

#include "solver/kernel.h"

#include <math.h>

enum {
    MOST_ROUNDS = 50,
    MOST_TOLLS = 3
};

/* Counts above this are lost in rounding. */
#define MOST_STEPS 1e14
/* Multiplications that the last resort may spend, beyond a hundred sweeps. */
#define RAISING_WORK 1e9

/* The iteration as it stood, while its search is put to other use. */
typedef struct snapshot {
    double *values, *improved;
    uint32_t *choice;
    backup last;
    scratch owned;
} snapshot;

static bool take_snapshot(snapshot *saved, const bellman *b) {
    size_t n = b->problem->n_states;
    *saved = (snapshot){.last = b->last};
    saved->values = scratch_new(&saved->owned, double, n);
    saved->improved = scratch_new(&saved->owned, double, n);
    saved->choice = scratch_new(&saved->owned, uint32_t, n);
    if (saved->owned.failed)
        return false;
    memcpy(saved->values, b->values, n * sizeof(double));
    memcpy(saved->improved, b->improved, n * sizeof(double));
    memcpy(saved->choice, b->choice, n * sizeof(uint32_t));
    return true;
}

static void restore(bellman *b, const snapshot *saved) {
    size_t n = b->problem->n_states;
    memcpy(b->values, saved->values, n * sizeof(double));
    memcpy(b->improved, saved->improved, n * sizeof(double));
    memcpy(b->choice, saved->choice, n * sizeof(uint32_t));
    b->last = saved->last;
    b->toll = 0;
    bellman_forget_leads(b);
}

static double distance_moved(const bellman *b, const snapshot *saved) {
    double most = 0;
    for (uint32_t state = 0; state < b->problem->n_states; state++)
        most = larger(most, fabs(b->values[state] - saved->values[state]));
    return most;
}

/* Searches until half the toll is to spare: under a bonus, for every action; under a toll, for the
 * chosen ones. `*moved` is how far that took the values, or INFINITY if they never got there. */
static bool solve_with_toll(iteration *it, const snapshot *saved, double *moved) {
    bellman *b = &it->b;
    double half = fabs(b->toll) / 2, lowest = INFINITY;
    search_request request = {.goal = half / 2};
    *moved = INFINITY;
    for (int round = 0; round < MOST_ROUNDS && !run_interrupted(it->run); round++) {
        bellman_backup(b);
        double spent =
            b->toll < 0 ? b->last.high + b->last.rounding : noise_of(&b->last) - b->last.low;
        double distance = distance_moved(b, saved);
        if (spent <= half)
            *moved = distance;
        if (spent <= half || (b->toll < 0 && distance > MOST_STEPS * half))
            break;
        request.residual = residual_of(&b->last);
        request.idle = request.residual < lowest ? 0 : request.idle + 1;
        lowest = smaller(lowest, request.residual);
        if (request.residual <= request.goal / 2)
            break; /* only rounding is in the way */
        if (!search_step(&it->search, request))
            return false;
    }
    return true;
}

/* ---- Where actions tie over a wide plateau, some policy may dawdle there for 1e100 steps, too
 * many to count. The two sides of the bound are then proven apart. */

/* A toll on every step makes the search choose a brisk policy among the ties. It gains on the
 * values found, so it ends and earns at least them. That policy goes into `saved`. */
static bool prove_lower_side(iteration *it, snapshot *saved, double least_toll, double *gap) {
    double toll = larger(least_toll, it->target / (10.0 * it->problem->n_states));
    *gap = INFINITY;
    for (int attempt = 0; attempt < MOST_TOLLS; attempt++) {
        double moved;
        it->b.toll = toll;
        if (!search_guess(&it->search) || !solve_with_toll(it, saved, &moved))
            return false;
        if (moved < *gap) {
            *gap = moved;
            memcpy(saved->choice, it->b.choice, it->problem->n_states * sizeof(uint32_t));
        }
        if (moved <= it->target / 2 || toll == least_toll || isinf(moved))
            break;
        toll = larger(least_toll, toll * it->target / (4 * moved));
    }
    return true;
}

/* Returns whether the state had to rise. A pair that earns nothing cannot lift it above its highest
 * successor, so rounding does not pile up on a plateau. */
static bool raise_state(const problem *p, uint32_t state, double *upper) {
    double before = upper[state];
    FOR_EACH_PAIR (pair, p, state) {
        advantage gained = advantage_of(p, state, pair, upper);
        double excess = gained.estimate + gained.error + (p->reward[pair] ? p->reward_slack : 0);
        if (excess <= 0)
            continue;
        double ceiling =
            p->reward[pair] + p->reward_slack > 0 && p->reward[pair] ? INFINITY : -INFINITY;
        FOR_EACH_ENTRY (entry, p, pair)
            ceiling = larger(ceiling, upper[p->next[entry]]);
        upper[state] = smaller(nextafter(upper[state] + excess, INFINITY), ceiling);
    }
    return upper[state] != before;
}

/* Raises the values until no action improves them. Returns the largest rise, or INFINITY. */
static double prove_upper_side(iteration *it, double *upper) {
    const problem *p = it->problem;
    uint32_t n = p->n_states;
    for (uint32_t state = 0; state < n; state++)
        upper[state] = iteration_value(it, state);
    bool rising = true;
    uint64_t most_sweeps = 100 + (uint64_t)(RAISING_WORK / (p->n_entries + 100.0));
    for (uint64_t sweeps = 0; rising && sweeps < most_sweeps && !run_interrupted(it->run);
         sweeps++) {
        rising = false;
        for (uint32_t i = 0; i < n; i++)
            rising |= raise_state(p, it->search.linear.order[sweeps % 2 ? i : n - 1 - i], upper);
    }
    double rise = 0;
    for (uint32_t state = 0; state < n; state++)
        rise = larger(rise, upper[state] - iteration_value(it, state));
    return rising ? INFINITY : rise;
}

/* Replaces the policy, if that gives a smaller `*gap`. */
static bool prove_on_plateau(iteration *it, double step_error, double *gap) {
    snapshot saved;
    double lower;
    bool ready = take_snapshot(&saved, &it->b);
    double *upper = scratch_zero(&saved.owned, double, (size_t)it->problem->n_states + 1);
    uint32_t *policy = scratch_new(&saved.owned, uint32_t, it->problem->n_states);
    size_t policy_bytes = it->problem->n_states * sizeof *policy;
    if (ready && (ready = !saved.owned.failed)) {
        memcpy(policy, saved.choice, policy_bytes);
        ready = prove_lower_side(it, &saved, 8 * step_error, &lower);
        restore(&it->b, &saved);
    }
    double both = ready && lower < *gap ? larger(lower, prove_upper_side(it, upper)) : INFINITY;
    if (both < *gap)
        *gap = both;
    else if (ready)
        memcpy(it->b.choice, policy, policy_bytes);
    scratch_free(&saved.owned);
    return ready;
}

static bool count_steps(iteration *it, double step_error, double *gap) {
    snapshot saved;
    bool ready = take_snapshot(&saved, &it->b);
    if (ready) {
        /* A bonus above some loop's cost draws the search out to its longest horizon in vain. */
        double horizon = it->search.horizon;
        it->b.toll = -4 * step_error;
        ready = solve_with_toll(it, &saved, gap);
        if (isinf(*gap))
            search_set_horizon(&it->search, horizon);
        restore(&it->b, &saved);
    }
    scratch_free(&saved.owned);
    return ready;
}

static bool prove(iteration *it) {
    double step_error = (residual_of(&it->b.last) + noise_of(&it->b.last)) * (1 + 4 * ROUNDOFF);
    double gap = 0;
    bool may_guess = it->search.may_guess;
    it->search.may_guess = false;
    if (step_error > 0) {
        step_error = larger(step_error, 1e-290);
        if (!count_steps(it, step_error, &gap))
            return false;
        it->reach = smaller(MOST_STEPS, isinf(gap) ? 1e4 * it->reach : 2 * gap / step_error + 2);
    }
    bool far_off = gap > larger(it->target, 1e6 * ROUNDOFF * it->magnitude);
    if (it->last_chance && far_off && !prove_on_plateau(it, step_error, &gap))
        return false;
    it->search.may_guess = may_guess;
    it->bound = (gap + step_error) * (1 + 4 * ROUNDOFF) + 2 * ROUNDOFF * it->magnitude;
    return true;
}

bool solve_ending(iteration *it) {
    it->reach = 1e3 + 10.0 * it->problem->n_states;
    return iteration_converge(it, (proof){.prove = prove, .costly = true});
}
