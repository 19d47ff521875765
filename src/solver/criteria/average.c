/* Average reward. Most models have one gain for all states, and are solved whole. Otherwise each
 * end component has its own, and what is left is a shortest path: which one to settle in. */
#include "solver/criteria/gain.h"
#include "solver/criteria/shortest_path.h"
#include "solver/reduce/subproblem.h"

typedef struct average {
    control *control;
    const problem *p;
    settings how;
    result *out;

    predecessors graph;
    end_components classes;
    double *stay;   /* one a class: the gain of staying in it, or NAN */
    double *doubt;  /* one a class: the bound on that */
    interval gains; /* the range of those, and of 0 if the model can end */
    bool *passing;  /* one a pair: it may be used on the way to where the run stays */
    scratch arrays;
} average;

static bool find_classes(average *job) {
    return predecessors_build(&job->graph, job->p) && !control_interrupted(job->control) &&
           end_components_find(&job->classes, job->control, &job->graph, ANY_PAIRS);
}

/* A model that mixes fast is solved in less time than its end components take to find, so they are
 * looked for only once it proves slow. `*whole` tells whether the answer stands. */
static bool solve_whole(average *job, bool *whole) {
    gain_search search;
    bool going = gain_search_open(&search, job->control, job->p, job->how);
    search.pauses_when_slow = true;
    going = going && gain_search_converge(&search);
    *whole = true;
    if (going && search.it.paused && !find_classes(job)) {
        going = job->control->interrupted;
    } else if (going && search.it.paused && (*whole = job->classes.n_classes == 1)) {
        search.pauses_when_slow = false;
        search.it.search.graph = &job->graph;
        going = gain_search_converge(&search);
    }
    double gain = going ? gain_search_take_result(&search, job->out) : 0;
    for (uint32_t state = 0; state < job->p->n_states; state++)
        job->out->gain[state] = gain;
    gain_search_close(&search);
    return going;
}

static uint32_t largest_class(const end_components *classes) {
    const uint32_t *first = classes->first;
    uint32_t largest = 0;
    for (uint32_t class_id = 1; class_id < classes->n_classes; class_id++)
        if (first[class_id + 1] - first[class_id] > first[largest + 1] - first[largest])
            largest = class_id;
    return largest;
}

/* The history follows the largest. */
static bool solve_components(average *job) {
    result *out = job->out;
    component_gain one = {.choice = out->choice, .values = out->values};
    one.index = scratch_new(&job->arrays, uint32_t, job->p->n_states);
    job->stay = scratch_new(&job->arrays, double, job->classes.n_classes);
    job->doubt = scratch_zero(&job->arrays, double, job->classes.n_classes);
    job->gains = job->p->ends ? (interval){0, 0} : (interval){INFINITY, -INFINITY};
    out->bound = 0;
    uint32_t shown = largest_class(&job->classes);
    for (uint32_t class_id = 0; !job->arrays.failed && class_id < job->classes.n_classes;
         class_id++) {
        job->stay[class_id] = NAN;
        if (!is_component(&job->classes, job->p, class_id))
            continue;
        one.how = silently(NULL, 0.25);
        if (class_id == shown)
            one.how = (settings){.algorithm = job->how.algorithm, .share = 0.25, .partial = true};
        if (!solve_component_gain(job->control, job->p, &job->classes, class_id, &one))
            return false;
        job->stay[class_id] = one.gain;
        job->doubt[class_id] = one.bound;
        job->gains = widened(job->gains, one.gain);
        out->bound = larger(out->bound, one.bound);
    }
    out->target = control_target(job->control, larger(job->gains.high, -job->gains.low));
    return !job->arrays.failed;
}

/* Every run settles somewhere, so no gain is outside the range. */
static void settle_anywhere(average *job) {
    interval gains = job->gains;
    job->out->bound = rounded_up(job->out->bound + (gains.high - gains.low) / 2 +
                                 4 * ROUNDOFF * larger(gains.high, -gains.low));
    for (uint32_t state = 0; state < job->p->n_states; state++) {
        job->out->gain[state] = is_terminal(job->p, state) ? 0 : (gains.low + gains.high) / 2;
        FOR_EACH_PAIR (pair, job->p, state)
            job->passing[pair] = isnan(job->stay[job->classes.class_of[state]]);
    }
}

static bool take_destinations(average *job, const result *found, const subproblem *quotient) {
    result *out = job->out;
    if (!lift_policy(&job->graph, &job->classes, quotient, found->choice, out->choice))
        return false;
    /* The gain of a class does not matter if leaving it is surely better. */
    double doubt = 0;
    for (uint32_t class_id = 0; class_id < job->classes.n_classes; class_id++)
        if (!(found->values[class_id] - job->stay[class_id] >
              2 * (found->bound + job->doubt[class_id])))
            doubt = larger(doubt, job->doubt[class_id]);
    out->bound = rounded_up(doubt + found->bound);
    for (uint32_t state = 0; state < job->p->n_states; state++) {
        uint32_t class_id = job->classes.class_of[state], pair = found->choice[class_id];
        out->gain[state] = found->values[class_id];
        if (pair != NONE && quotient->origin[pair] != NONE)
            job->passing[out->choice[state]] = true;
    }
    out->target = found->target;
    return true;
}

/* The history goes on with a later problem only if it is still empty. */
static settings settings_for_later_problem(const average *job) {
    settings how = {.algorithm = job->how.algorithm, .share = 0.5, .partial = true};
    return job->control->iterations ? silently(NULL, how.share) : how;
}

/* On the way nothing counts but where the run settles. */
static bool choose_destinations(average *job) {
    problem unpaid;
    double *reward = problem_with_new_rewards(&unpaid, job->p);
    if (reward)
        memset(reward, 0, unpaid.n_pairs * sizeof *reward);
    subproblem quotient = {0};
    settings how = settings_for_later_problem(job);
    if (!how.silent)
        control_renumber(job->control, NULL); /* its values are gains */
    result found = result_new(&job->arrays, job->classes.n_classes);
    bool going = reward && !job->arrays.failed &&
                 make_quotient(&quotient, &unpaid, &job->classes, job->stay) &&
                 solve_shortest_path(job->control, &quotient.problem, how, &found);
    if (going && found.bound < (job->gains.high - job->gains.low) / 2)
        going = take_destinations(job, &found, &quotient);
    else if (going)
        settle_anywhere(job);
    problem_free(&quotient.problem);
    problem_free(&unpaid);
    return going;
}

/* What a passing state earns above its gain until the run settles. Where it has a choice of passing
 * pairs, they all lead to the same gain, and it takes the best by this measure. These values carry
 * no bound. */
static bool value_passing_states(average *job) {
    const problem *p = job->p;
    result *out = job->out, found = result_new(&job->arrays, p->n_states);
    problem above_gain;
    double *reward = problem_with_new_rewards(&above_gain, p);
    for (uint32_t state = 0; reward && state < p->n_states; state++)
        FOR_EACH_PAIR (pair, p, state)
            reward[pair] = p->reward[pair] - out->gain[state];
    above_gain.worth = out->values;
    subproblem passing = {0};
    bool going = reward && !job->arrays.failed &&
                 restrict_pairs(&passing, &above_gain, job->passing) &&
                 solve_shortest_path(job->control, &passing.problem,
                                     settings_for_later_problem(job), &found);
    if (going)
        take_first_of_equals(&passing.problem, found.bound + p->n_states * out->bound, &found);
    for (uint32_t state = 0; going && state < p->n_states; state++)
        if (found.choice[state] != NONE) {
            out->values[state] = found.values[state];
            out->choice[state] = passing.origin[found.choice[state]];
        }
    problem_free(&passing.problem);
    problem_free(&above_gain);
    return going;
}

static bool solve_by_classes(average *job) {
    note_method(job->control, MDPD_METHOD_END_COMPONENTS);
    job->passing = scratch_zero(&job->arrays, bool, job->p->n_pairs);
    if (!job->passing || !solve_components(job))
        return false;
    bool alike =
        job->gains.high - job->gains.low <= larger(2 * job->out->bound, job->out->target / 2);
    if (alike || control_must_stop(job->control))
        settle_anywhere(job);
    else if (!choose_destinations(job))
        return false;
    return value_passing_states(job);
}

static bool solve(average *job) {
    bool whole = false;
    result_unsolved(job->control, job->p, job->out);
    memset(job->out->gain, 0, (job->p->n_states + (size_t)1) * sizeof *job->out->gain);
    if (!job->p->ends)
        return solve_whole(job, &whole) && (whole || solve_by_classes(job));
    return find_classes(job) ? solve_by_classes(job) : job->control->interrupted;
}

/* No gain lies outside the range of the rewards, so moving one onto it adds only their error. */
static void clamp_gains(const problem *p, result *out) {
    interval rewards = p->ends ? (interval){0, 0} : (interval){INFINITY, -INFINITY};
    for (uint32_t pair = 0; pair < p->n_pairs; pair++)
        rewards = widened(rewards, p->reward[pair]);
    for (uint32_t state = 0; state < p->n_states; state++) {
        double gain = clamped(out->gain[state], rewards);
        if (gain != out->gain[state])
            out->bound = larger(out->bound, 2 * data_error(p) * fabs(gain) + p->reward_slack);
        out->gain[state] = gain;
    }
}

bool solve_average(control *c, const problem *p, settings how, result *out) {
    average job = {.control = c, .p = p, .how = how, .out = out};
    bool solved = solve(&job);
    if (solved) {
        clamp_gains(p, out);
        q_values_of(p, out->values, out->q_values);
    }
    for (uint32_t state = 0; solved && out->q_values && state < p->n_states; state++)
        FOR_EACH_PAIR (pair, p, state)
            out->q_values[pair] -= out->gain[state];
    end_components_free(&job.classes);
    predecessors_free(&job.graph);
    scratch_free(&job.arrays);
    return solved;
}
