/* Average reward. Most models have one gain for all states, and are solved whole. Otherwise each
 * end component has its own, and what is left is an ending problem: which one to settle in. */
#include "base/memory.h"
#include "solver/criteria/criteria.h"
#include "solver/criteria/ending.h"
#include "solver/criteria/gain.h"
#include "solver/kernel.h"

#include <math.h>

/* The relative values of states that are only passed through carry no bound. */
enum {
    MOST_ROUNDS_FOR_RELATIVE_VALUES = 100
};

typedef struct average {
    run *run;
    const problem *p;
    double *gain, *values; /* one a state, then 0 for the sink; as maximised */
    uint32_t *choice;
    double bound, target;

    predecessors graph;
    end_components parts;
    double *stay;     /* one a part: the gain of staying in it, or NAN */
    double low, high; /* the range of those gains, and of 0 if the model can end */
    bool *passing;    /* one a pair: it may be used on the way to where the run stays */
    scratch arrays;
} average;

static bool find_parts(average *job) {
    return predecessors_build(&job->graph, job->p) && !run_interrupted(job->run) &&
           end_components_find(&job->parts, job->run, &job->graph, ANY_PAIRS);
}

/* A model that mixes fast is solved in less time than its parts take to find, so they are looked
 * for only once it proves slow. `*whole` tells whether the answer stands. */
static bool solve_whole(average *job, bool *whole) {
    run *r = job->run;
    iteration it;
    bool going = iteration_open(&it, r, job->p, r->options->algorithm, r->options->initial_values);
    it.bound_is_whole = it.pauses_when_slow = true;
    going = going && solve_gain(&it);
    *whole = !it.paused || !find_parts(job);
    if (going && it.paused && *whole) {
        going = r->interrupted;
    } else if (going && it.paused && job->parts.n_parts == 1) {
        it.pauses_when_slow = false;
        it.search.graph = &job->graph;
        going = *whole = solve_gain(&it);
    }
    for (uint32_t state = 0; going && state < job->p->n_states; state++) {
        job->gain[state] = it.b.toll;
        job->values[state] = iteration_value(&it, state) - iteration_value(&it, 0);
        job->choice[state] = it.b.choice[state];
    }
    job->bound = it.bound;
    job->target = it.target;
    iteration_close(&it);
    return going;
}

static uint32_t largest_part(const end_components *parts) {
    uint32_t largest = 0;
    for (uint32_t part = 1; part < parts->n_parts; part++)
        if (parts->first[part + 1] - parts->first[part] >
            parts->first[largest + 1] - parts->first[largest])
            largest = part;
    return largest;
}

/* The history follows the largest. */
static bool solve_components(average *job) {
    component_gain one = {.choice = job->choice, .values = job->values};
    one.index = scratch_new(&job->arrays, uint32_t, job->p->n_states);
    job->stay = scratch_new(&job->arrays, double, job->parts.n_parts);
    job->low = job->p->ends ? 0 : INFINITY;
    job->high = job->p->ends ? 0 : -INFINITY;
    job->bound = 0;
    uint32_t shown = largest_part(&job->parts);
    for (uint32_t part = 0; !job->arrays.failed && part < job->parts.n_parts; part++) {
        job->stay[part] = NAN;
        if (!is_component(&job->parts, job->p, part))
            continue;
        one.silent = part != shown;
        if (!solve_component_gain(job->run, job->p, &job->parts, part, &one))
            return false;
        job->stay[part] = one.gain;
        job->low = smaller(job->low, one.gain);
        job->high = larger(job->high, one.gain);
        job->bound = larger(job->bound, one.bound);
    }
    job->target = run_target(job->run, larger(job->high, -job->low));
    return !job->arrays.failed;
}

/* Every run settles somewhere, so no gain is outside the range. */
static void settle_anywhere(average *job) {
    double middle = (job->low + job->high) / 2;
    job->bound += (job->high - job->low) / 2 + 4 * ROUNDOFF * larger(job->high, -job->low);
    for (uint32_t state = 0; state < job->p->n_states; state++) {
        job->gain[state] = is_terminal(job->p, state) ? 0 : middle;
        FOR_EACH_PAIR (pair, job->p, state)
            job->passing[pair] = isnan(job->stay[job->parts.part_of[state]]);
    }
}

static bool take_destinations(average *job, const iteration *it, const projection *merged) {
    if (!lift_policy(&job->graph, &job->parts, merged, it->b.choice, job->choice))
        return false;
    job->bound = (job->bound + it->bound) * (1 + 2 * ROUNDOFF);
    for (uint32_t state = 0; state < job->p->n_states; state++) {
        uint32_t part = job->parts.part_of[state], pair = it->b.choice[part];
        job->gain[state] = iteration_value(it, part);
        if (pair != NONE && merged->origin[pair] != NONE)
            job->passing[job->choice[state]] = true;
    }
    return true;
}

/* On the way nothing counts but where the run settles. */
static bool choose_destinations(average *job) {
    run *r = job->run;
    problem unpaid = problem_borrow(job->p);
    unpaid.reward = scratch_zero(&unpaid.owned, double, unpaid.n_pairs);
    unpaid.worth = NULL;
    projection merged = {0};
    iteration it = {0};
    bool going = unpaid.reward && project_parts(&merged, &unpaid, &job->parts, job->stay) &&
                 iteration_open(&it, r, &merged.problem, r->options->algorithm, NULL);
    it.share = 0.5;
    for (uint32_t i = 0; i < r->options->n_track; i++)
        r->tracked_at[i] = job->parts.part_of[r->options->track[i]];
    going = going && solve_ending(&it);
    if (going && it.bound < (job->high - job->low) / 2)
        going = take_destinations(job, &it, &merged);
    else if (going)
        settle_anywhere(job);
    iteration_close(&it);
    problem_free(&merged.problem);
    problem_free(&unpaid);
    return going;
}

static bool take_residual_as_bound(iteration *it) {
    it->bound = residual_of(&it->b.last);
    return true;
}

/* What a passing state earns above its gain until the run settles. Where it has a choice of passing
 * pairs, they all lead to the same gain, and it takes the best by this measure. */
static bool value_passing_states(average *job, bool in_history) {
    problem above_gain = problem_borrow(job->p);
    double *reward = scratch_new(&above_gain.owned, double, job->p->n_pairs);
    for (uint32_t state = 0; reward && state < job->p->n_states; state++)
        FOR_EACH_PAIR (pair, job->p, state)
            reward[pair] = job->p->reward[pair] - job->gain[state];
    above_gain.reward = reward;
    above_gain.worth = job->values;
    projection passing = {0};
    iteration it = {0};
    bool going = reward && project_pairs(&passing, &above_gain, job->passing) &&
                 iteration_open(&it, job->run, &passing.problem, MDPD_AUTO, NULL);
    it.silent = !in_history;
    it.relative_target = 1e-12;
    it.rounds_left = MOST_ROUNDS_FOR_RELATIVE_VALUES;
    going = going && iteration_converge(&it, (proof){.prove = take_residual_as_bound});
    for (uint32_t state = 0; going && state < job->p->n_states; state++)
        if (it.b.choice[state] != NONE) {
            job->values[state] = iteration_value(&it, state);
            job->choice[state] = passing.origin[it.b.choice[state]];
        }
    iteration_close(&it);
    problem_free(&passing.problem);
    problem_free(&above_gain);
    return going;
}

static bool solve_in_parts(average *job) {
    run *r = job->run;
    job->passing = scratch_zero(&job->arrays, bool, job->p->n_pairs);
    if (!job->passing || !solve_components(job))
        return false;
    bool alike = job->high - job->low <= larger(2 * job->bound, job->target / 2);
    if (alike || run_must_stop(r))
        settle_anywhere(job);
    else if (!choose_destinations(job))
        return false;
    return value_passing_states(job, r->solution->iterations == 0);
}

static void start_with_nothing_known(average *job) {
    const problem *p = job->p;
    job->bound = INFINITY;
    job->target = run_target(job->run, INFINITY);
    for (uint32_t state = 0; state < p->n_states; state++) {
        job->values[state] = is_terminal(p, state) ? worth_of(p, state) : 0;
        job->choice[state] = is_terminal(p, state) ? NONE : p->first_pair[state];
    }
    run_take_values(job->run, job->values, NULL);
}

static bool solve(average *job) {
    bool whole = false;
    start_with_nothing_known(job);
    if (!job->p->ends)
        return solve_whole(job, &whole) && (whole || solve_in_parts(job));
    return find_parts(job) ? solve_in_parts(job) : job->run->interrupted;
}

/* Q-values are relative like the values. An action is only optimal if it also keeps the gain. */
static void take_q_values(const average *job) {
    mdpd_solution *s = job->run->solution;
    const problem *p = job->p;
    q_values_of(p, job->values, s->q_values);
    for (uint32_t state = 0; state < p->n_states; state++) {
        double chosen = is_terminal(p, state) ? 0 : s->q_values[job->choice[state]];
        FOR_EACH_PAIR (pair, p, state) {
            double doubt =
                2 * s->error_bound + 8 * ROUNDOFF * (fabs(chosen) + fabs(job->gain[state]));
            if (s->optimal_actions)
                s->optimal_actions[pair] =
                    pair == job->choice[state] ||
                    (s->q_values[pair] >= chosen - doubt &&
                     expected(p, pair, job->gain) >= job->gain[state] - doubt);
            s->q_values[pair] = job->run->sign * (s->q_values[pair] - job->gain[state]) + 0.0;
        }
    }
}

bool solve_average(run *r, const problem *p) {
    average job = {.run = r, .p = p};
    job.gain = r->solution->gain = mem_new_zero(double, (size_t)p->n_states + 1);
    job.values = scratch_zero(&job.arrays, double, (size_t)p->n_states + 1);
    job.choice = scratch_new(&job.arrays, uint32_t, p->n_states);
    bool solved = job.gain && !job.arrays.failed && solve(&job);
    if (solved) {
        run_conclude(r, job.bound, job.target);
        run_take_values(r, job.values, NULL);
        run_take_policy(r, job.choice, r->solution->policy);
        if (r->solution->q_values)
            take_q_values(&job);
        for (uint32_t state = 0; state < p->n_states; state++)
            job.gain[state] = r->sign * job.gain[state] + 0.0;
    }
    end_components_free(&job.parts);
    predecessors_free(&job.graph);
    scratch_free(&job.arrays);
    return solved || fail_memory(r->error);
}
