#include "solver/criteria/ties.h"

#include "solver/criteria/shortest_path.h"
#include "solver/graph/strong_components.h"
#include "solver/reduce/subproblem.h"
#include "solver/tuning.h"

/* The slack of the rewards is that of the largest, and would tie all actions of a state of tiny
 * value. So the error leaves it out, and counts only a reward that is itself rounding. */
static advantage own_advantage(const problem *p, uint32_t state, uint32_t pair, split_vector v) {
    problem exact = *p;
    exact.reward_slack = 0;
    advantage found = advantage_of(&exact, state, pair, v);
    found.error += earns_nothing(p, pair) ? fabs(p->reward[pair]) : 0;
    return found;
}

/* How far a pair's advantage may be below `best`, that of `chosen`, and still be equal to it, where
 * values are within `bound`. A state of tiny value is known to its own scale. */
static bool is_tied(const problem *p, uint32_t state, uint32_t pair, split_vector v, double bound,
                    uint32_t chosen, advantage best, double *loss) {
    advantage own = own_advantage(p, state, pair, v);
    double rounding = own.error + best.error;
    double scale = fabs(v.high[state]) + rounding / (16 * ROUNDOFF);
    *loss = larger(0, best.estimate - own.estimate) + rounding + slack_of(p, pair) +
            slack_of(p, chosen);
    return isfinite(*loss) && best.estimate - own.estimate <=
                                  smaller(2 * bound, 10 * STATE_ACCURACY * scale) + rounding;
}

/* The first pair that ties with `chosen`; `*loss` is raised to what it may lose in a step. */
static uint32_t first_equal(const problem *p, uint32_t state, uint32_t chosen, split_vector v,
                            double bound, double *loss) {
    if (chosen == NONE || chosen == p->first_pair[state])
        return chosen;
    advantage best = own_advantage(p, state, chosen, v);
    for (uint32_t pair = p->first_pair[state]; pair < chosen; pair++) {
        double lost;
        if (is_tied(p, state, pair, v, bound, chosen, best, &lost)) {
            *loss = larger(*loss, lost);
            return pair;
        }
    }
    return chosen;
}

/* ---- The first among equals */

bool tie_breaker_open(tie_breaker *ties, const problem *p) {
    if (p->n_entries <= MOST_ENTRIES_FOR_EXACT_TIES)
        ties->choice = scratch_new(&ties->owned, uint32_t, p->n_states);
    return !ties->owned.failed;
}

/* The bound of a backup is about its choice at the values that were backed up, and that of a
 * refined iterate is about its choice at the improved ones. A bound that the loss takes past the
 * target keeps the iteration going, which narrows the ties. */
void prefer_first_of_equals(iteration *it, double steps, tie_breaker *ties) {
    const problem *p = it->problem;
    ties->applies = false;
    if (!ties->choice || !it->ready || !(it->bound <= it->target || it->last_chance))
        return;
    split_vector v = it->base_high ? iteration_vector(it) : (split_vector){it->at.values, NULL};
    /* Relative values carry no bound, but are off by about the residual for each state. */
    double loss = 0, doubt = it->search.relative ? p->n_states * it->bound : it->bound;
    if (!it->base_high && it->at.last.action_gap > 2 * doubt + NEAR_FLOOR * noise_of(&it->at.last))
        return;
    for (uint32_t state = 0; state < p->n_states; state++)
        ties->choice[state] = first_equal(p, state, it->at.choice[state], v, doubt, &loss);
    double bound = loss ? rounded_up(it->bound + steps * loss) : it->bound;
    bool affordable = bound <= it->target || (it->bound > it->target && bound <= 16 * it->bound);
    if ((ties->applies = affordable || !it->last_chance))
        it->bound = bound;
}

void tie_breaker_take_choice(const tie_breaker *ties, const problem *p, uint32_t *choice) {
    if (ties->applies)
        memcpy(choice, ties->choice, p->n_states * sizeof *choice);
}

void take_first_of_equals(const problem *p, double doubt, result *found) {
    split_vector v = {found->values, NULL};
    double loss = 0;
    for (uint32_t state = 0; p->n_entries <= MOST_ENTRIES_FOR_EXACT_TIES && state < p->n_states;
         state++)
        found->choice[state] = first_equal(p, state, found->choice[state], v, doubt, &loss);
}

/* ---- The soonest end */

typedef struct hastening {
    control *control;
    const problem *p;
    result *out;
    double *q_values, rounding; /* which rule out most ties at little cost */
    bool *keep;                 /* one a pair */
    uint32_t *choice;           /* one a state */
    bool keeps_each_value;      /* to its own size, and not only within the bound */
    scratch arrays;
} hastening;

/* Returns whether some state has a choice among few enough entries. */
static bool mark_tied_pairs(const hastening *job, double bound) {
    const problem *p = job->p;
    split_vector v = {job->out->values, NULL};
    size_t entries = 0, choices = 0;
    for (uint32_t state = 0; state < p->n_states && entries <= MOST_ENTRIES_FOR_EXACT_TIES;
         state++) {
        uint32_t chosen = job->choice[state] = job->out->choice[state];
        bool finite = chosen != NONE && isfinite(v.high[state]);
        advantage best = finite ? own_advantage(p, state, chosen, v) : (advantage){0};
        double near = finite ? v.high[state] - 4 * job->out->bound - job->rounding : INFINITY;
        FOR_EACH_PAIR (pair, p, state) {
            double loss;
            job->keep[pair] = finite && (pair == chosen ||
                                         (job->q_values[pair] >= near &&
                                          is_tied(p, state, pair, v, bound, chosen, best, &loss)));
            entries += job->keep[pair] ? row_length(p, pair) : 0;
            choices += job->keep[pair] && pair != chosen;
        }
    }
    return choices && entries <= MOST_ENTRIES_FOR_EXACT_TIES;
}

/* A set of states that no tied pair leaves counts as an end, and keeps its choices. */
static bool drop_closed_classes(hastening *job) {
    const problem *p = job->p;
    subgraph tied = {.problem = p, .usable = job->keep};
    uint32_t *root = scratch_new(&job->arrays, uint32_t, p->n_states);
    bool *is_left = scratch_new(&job->arrays, bool, p->n_states);
    if (job->arrays.failed || !find_strong_components(NULL, tied, root, NULL))
        return false;
    mark_components_left(tied, root, is_left);
    for (uint32_t state = 0; state < p->n_states; state++)
        FOR_EACH_PAIR (pair, p, state)
            job->keep[pair] &= is_left[root[state]];
    return true;
}

/* With every reward -1. `*found` is false if the steps are too many to count. */
static bool choose_fewest_steps(hastening *job, bool *found) {
    subproblem tied;
    problem steps = {0};
    result counted = result_new(&job->arrays, job->p->n_states);
    double *reward = restrict_pairs(&tied, job->p, job->keep)
                         ? problem_with_new_rewards(&steps, &tied.problem)
                         : NULL;
    for (uint32_t pair = 0; reward && pair < steps.n_pairs; pair++)
        reward[pair] = -1;
    bool going = reward && !job->arrays.failed &&
                 solve_shortest_path(job->control, &steps, silently(NULL, 1), &counted);
    *found = counted.bound < 0.1;
    if (going && *found)
        take_first_of_equals(&steps, counted.bound, &counted);
    for (uint32_t state = 0; going && *found && state < steps.n_states; state++)
        if (counted.choice[state] != NONE)
            job->choice[state] = tied.origin[counted.choice[state]];
    problem_free(&steps);
    problem_free(&tied.problem);
    return going;
}

/* Sets how far the result's values may be from what the new choices earn. Tiny losses add up over a
 * long run, and can take all of a value that is far below the bound. Then it is infinite. */
static bool evaluate_choices(hastening *job, criterion_solver *solve, double *bound) {
    const problem *p = job->p;
    for (uint32_t state = 0; state < p->n_states; state++)
        FOR_EACH_PAIR (pair, p, state)
            job->keep[pair] = pair == job->choice[state] && isfinite(job->out->values[state]);
    subproblem fixed;
    result earned = result_new(&job->arrays, p->n_states);
    bool going = restrict_pairs(&fixed, p, job->keep) && !job->arrays.failed;
    job->control->tolerance =
        job->keeps_each_value && job->out->target > 0 ? MDPD_DEFAULT_TOLERANCE : job->out->target;
    bool solved = going && solve(job->control, &fixed.problem, silently(NULL, 0.25), &earned);
    job->control->tolerance = MDPD_DEFAULT_TOLERANCE;
    double apart = 0;
    for (uint32_t state = 0; solved && state < p->n_states; state++) {
        double value = job->out->values[state];
        double lost = isfinite(value) ? fabs(earned.values[state] - value) : 0;
        bool is_spoilt =
            job->keeps_each_value && lost > LOOSEST_ACCURACY * fabs(value) + NEGLIGIBLE;
        apart = larger(apart, is_spoilt ? INFINITY : lost);
    }
    *bound = solved ? rounded_up(apart + earned.bound) : INFINITY;
    problem_free(&fixed.problem);
    return solved || earned.refused;
}

/* Sets `*settled` unless the ties were too wide to afford. */
static bool try_ties(hastening *job, criterion_solver *solve, double width, bool *settled) {
    result *out = job->out;
    bool found = false;
    double bound = INFINITY;
    *settled = true;
    if (!mark_tied_pairs(job, width))
        return true;
    if (!drop_closed_classes(job) || !choose_fewest_steps(job, &found))
        return false;
    if (!found || !memcmp(job->choice, out->choice, job->p->n_states * sizeof *out->choice))
        return true;
    if (!evaluate_choices(job, solve, &bound))
        return false;
    if (!(*settled = bound <= (out->bound <= out->target ? out->target : 16 * out->bound)))
        return true;
    memcpy(out->choice, job->choice, job->p->n_states * sizeof *out->choice);
    out->bound = larger(out->bound, bound);
    return true;
}

/* Otherwise a small value may be what is left of large ones, and have none of their digits. */
static bool has_one_sign(const problem *p) {
    interval all = {0};
    for (uint32_t pair = 0; pair < p->n_pairs; pair++)
        all = widened(all, p->reward[pair]);
    for (uint32_t state = 0; state < p->n_states; state++)
        all = is_terminal(p, state) && isfinite(worth_of(p, state))
                  ? widened(all, worth_of(p, state))
                  : all;
    return all.low == 0 || all.high == 0;
}

bool prefer_soonest_end(control *c, const problem *p, criterion_solver *solve, result *out) {
    if (c->status != MDPD_OPTIMAL || isinf(out->bound) ||
        p->n_states > MOST_ENTRIES_FOR_EXACT_TIES || is_chain(p))
        return true;
    /* Steps are counted to the default accuracy, whatever was asked of the values. */
    control side = {
        .tolerance = MDPD_DEFAULT_TOLERANCE, .deadline = c->deadline, .monitor = c->monitor};
    hastening job = {.control = &side, .p = p, .out = out};
    job.keeps_each_value = settles_each_state(c) && has_one_sign(p);
    job.keep = scratch_new(&job.arrays, bool, p->n_pairs);
    job.choice = scratch_new(&job.arrays, uint32_t, p->n_states);
    if ((job.q_values = scratch_new(&job.arrays, double, p->n_pairs)))
        q_values_of(p, out->values, job.q_values);
    for (uint32_t state = 0; state < p->n_states; state++)
        if (isfinite(out->values[state]))
            job.rounding =
                larger(job.rounding, 16 * expectation_error(p) * fabs(out->values[state]));
    bool settled, going = !job.arrays.failed && try_ties(&job, solve, out->bound, &settled) &&
                          (settled || try_ties(&job, solve, out->bound / 1e4, &settled));
    c->interrupted = side.interrupted;
    c->status = side.status;
    scratch_free(&job.arrays);
    return going;
}
