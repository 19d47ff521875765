/* Without a discount a small step proves nothing: it may be repeated for any number of steps. So
 * the steps are counted, by solving the problem again with a small bonus on every reward.
 *
 * Let no action improve v by more than d, and let the policy lose at most d. Find u that no action
 * improves, with a margin of 2d, even though rewards are unchanged: the values with a bonus of 4d
 * do that. Then no policy that ends earns more than u. And h = u - v falls by at least d a step
 * under the policy, so it ends, and it earns at least v - h. */
#include "solver/criteria/ending.h"

#include "solver/criteria/plateau.h"
#include "solver/criteria/toll.h"
#include "solver/kernel.h"

#include <math.h>

/* Counts above this are lost in rounding. */
#define MOST_STEPS 1e14
/* A search or a count that needs more than this more often means a plateau than a slow policy. */
#define USUAL_ROUNDS 60
static const effort usual_effort = {8, 1e8}, utmost_effort = {50, MOST_STEPS};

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

static bool count_steps(iteration *it, double step_error, effort most, double *gap) {
    snapshot saved;
    bool ready = take_snapshot(&saved, &it->b);
    if (ready) {
        /* A bonus above some loop's cost draws the search out to its longest horizon in vain. */
        double horizon = it->search.horizon;
        it->b.toll = -4 * step_error;
        ready = search_with_toll(&it->search, saved.values, most, gap);
        if (isinf(*gap))
            search_set_horizon(&it->search, horizon);
        restore(&it->b, &saved);
    }
    scratch_free(&saved.owned);
    return ready;
}

static bool prove_within(iteration *it, effort most) {
    double step_error = (residual_of(&it->b.last) + noise_of(&it->b.last)) * (1 + 4 * ROUNDOFF);
    double gap = 0;
    bool may_guess = it->search.may_guess;
    it->search.may_guess = false;
    if (step_error > 0) {
        step_error = larger(step_error, 1e-290);
        if (!count_steps(it, step_error, most, &gap))
            return false;
        it->reach = smaller(MOST_STEPS, isinf(gap) ? 1e4 * it->reach : 2 * gap / step_error + 2);
    }
    it->search.may_guess = may_guess;
    it->bound = (gap + step_error) * (1 + 4 * ROUNDOFF) + 2 * ROUNDOFF * it->magnitude;
    return true;
}

static bool prove_or_pause(iteration *it) {
    bool proving = prove_within(it, usual_effort);
    it->paused = isinf(it->bound);
    return proving;
}

static bool prove(iteration *it) {
    return prove_within(it, utmost_effort);
}

static void adopt(iteration *it, const plateau_answer *answer) {
    size_t n = it->problem->n_states;
    it->base = NULL;
    memcpy(it->b.improved, answer->values, n * sizeof(double));
    memcpy(it->b.choice, answer->choice, n * sizeof(uint32_t));
    it->bound = answer->bound;
    it->target = it->share * run_target(it->run, answer->magnitude);
}

static bool try_plateau(iteration *it) {
    plateau_answer answer;
    bool going = solve_on_plateau(&answer, it);
    bool will_do = answer.bound <= larger(it->target, LOOSEST_FLOOR / 100 * answer.magnitude);
    if (going && it->paused && !will_do && !run_must_stop(it->run))
        going = iteration_converge(it, (proof){.prove = prove, .costly = true});
    if (going && answer.found && answer.bound <= it->bound)
        adopt(it, &answer);
    scratch_free(&answer.owned);
    return going;
}

bool solve_ending(iteration *it) {
    it->reach = 1e3 + 10.0 * it->problem->n_states;
    it->rounds_left = USUAL_ROUNDS;
    if (!iteration_converge(it, (proof){.prove = prove_or_pause, .costly = true}))
        return false;
    it->paused |= !it->rounds_left;
    it->rounds_left = 0;
    double floor = run_settles_each_state(it->run) ? LOOSEST_FLOOR / 10 : 1e6 * ROUNDOFF;
    bool far_off = it->bound > larger(it->target, it->paused ? 0 : floor * it->magnitude);
    return !far_off || run_must_stop(it->run) || try_plateau(it);
}
