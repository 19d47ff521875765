#include "solver/reduce/components.h"

#include "solver/graph/strong_components.h"
#include "solver/reduce/quick_component.h"
#include "solver/reduce/single_state.h"
#include "solver/reduce/subproblem.h"
#include "solver/search/gauss_seidel.h"
#include "solver/tuning.h"

/* Of positions among the waiting states. */
typedef struct group {
    uint32_t begin, end;
} group;

typedef struct decomposition {
    control *control;
    const problem *p;
    settings how;
    criterion_solver *solve_group;
    result *out;

    known_values known; /* the high parts are the result's values */
    uint32_t n_active;  /* the states that are not terminal */
    double magnitude;   /* the largest size of a value that a component has led to */
    bool has_history;
    quick_solver quick;

    /* A component that has no quick solution waits for others to join it. The group ends with the
     * last of more than one state. */
    uint32_t *waiting, n_waiting, n_grouped;
    bool *ends_component;

    /* For the group in hand: its states and then its boundary, and each one's place in that list.
     */
    uint32_t *listed, *index;
    bool *is_boundary;
    scratch arrays;
} decomposition;

static bool knows(const decomposition *job, uint32_t state) {
    return is_known(known_at(&job->known, state));
}

/* After an interruption, what the state leads to may be unsolved. */
static bool solve_state(decomposition *job, uint32_t state) {
    __builtin_prefetch(job->known.high + state - 8, 1); /* its neighbours' turn comes soon */
    __builtin_prefetch(job->known.high + state + 8, 1);
    if (solve_single_state(job->p, state, &job->known, job->out->choice) ||
        job->control->interrupted)
        return true;
    job->out->refused = ENDLESS_GAIN_RISKS_LOSS;
    job->out->refused_state = state;
    return false;
}

/* Errors add up along a path of components. Half of the tolerance is shared out by size. That
 * leaves little for a small component, which may take a part of what is left of the other half. */
static allowance share_for(decomposition *job, uint32_t n_states, boundary beyond) {
    job->magnitude = larger(job->magnitude, beyond.magnitude);
    double whole = job->how.share * control_target(job->control, job->magnitude);
    double left = 0.5 - (beyond.error > 0 ? beyond.error / whole : 0);
    double part = left / COMPONENTS_TO_SHARE, by_size = 0.5 * n_states / job->p->n_states;
    return (allowance){job->how.share * larger(part, by_size),
                       job->how.share * larger(SHARES_TO_SPARE * part, by_size)};
}

/* ---- Groups */

static uint32_t component_end(const decomposition *job, uint32_t at) {
    while (!job->ends_component[at])
        at++;
    return at + 1;
}

/* Whether the caller's numbering suits the cache: it keeps neighbours close, or the model is small
 * enough not to care. Otherwise the depth-first order is better. */
static bool is_well_numbered(const problem *p) {
    uint32_t far = 0, sampled = 0;
    for (uint32_t state = 0; state < p->n_states; state += p->n_states / 256 + 1) {
        uint32_t next = is_terminal(p, state) ? state : p->next[first_entry_of(p, state)];
        far += next < p->n_states && (next > state ? next - state : state - next) > NEAR_STATES;
        sampled++;
    }
    return 2 * far < sampled;
}

static void sort_if_large(const decomposition *job, uint32_t count) {
    uint32_t n = job->p->n_states;
    if (count < n / 16 || !is_well_numbered(job->p))
        return;
    for (uint32_t state = 0, place = 0; state < n; state++)
        if (job->index[state] != NONE)
            job->listed[job->index[state] = place++] = state;
}

/* Returns the number of states listed. */
static uint32_t list_states(const decomposition *job, group g, boundary *beyond) {
    const problem *p = job->p;
    uint32_t count = 0;
    for (uint32_t at = g.begin; at < g.end; at++)
        job->listed[job->index[job->waiting[at]] = count++] = job->waiting[at];
    for (uint32_t i = 0, members = count; i < members; i++)
        for (uint32_t entry = first_entry_of(p, job->listed[i]),
                      end = first_entry_of(p, job->listed[i] + 1);
             entry < end; entry++) {
            uint32_t next = p->next[entry];
            if (next == p->n_states || job->index[next] != NONE)
                continue;
            job->listed[job->index[next] = count++] = next;
            boundary_add(beyond, known_at(&job->known, next));
        }
    sort_if_large(job, count);
    for (uint32_t i = 0; i < count; i++)
        job->is_boundary[i] = knows(job, job->listed[i]);
    return count;
}

/* A first guess for small components: a few sweeps of each, from the value
 * of the one before. That mostly finds the policy, for less than a step of Newton's method. */
static void guess_group(const decomposition *job, group g, uint32_t count, double *guess) {
    const problem *p = job->p;
    double *values = job->known.high, start = 0;
    sweep how = {.discount = smaller(p->gamma, 1 - 1 / LEAST_DAMPING)};
    for (uint32_t begin = g.begin, end; begin < g.end; begin = end) {
        end = component_end(job, begin);
        how.order = job->waiting + begin;
        for (uint32_t entry = first_entry_of(p, *how.order);
             entry < first_entry_of(p, *how.order + 1); entry++)
            if (p->next[entry] < p->n_states && values[p->next[entry]] != 0)
                start = values[p->next[entry]];
        for (uint32_t at = begin; at < end; at++)
            values[job->waiting[at]] = start;
        gauss_seidel_settle(p, how, end - begin, values);
    }
    for (uint32_t i = 0; i < count; i++) {
        guess[i] = values[job->listed[i]];
        values[job->listed[i]] = job->is_boundary[i] ? guess[i] : 0;
    }
}

static bool is_main_group(const decomposition *job, group g) {
    return !job->how.silent && !job->has_history &&
           (g.end - g.begin >= job->n_active / MAIN_GROUP_PARTS || job->n_active <= GROUP_STATES);
}

static settings settings_for(decomposition *job, group g, uint32_t count, boundary beyond,
                             scratch *arrays) {
    settings how = job->how;
    bool guesses = !how.initial && how.algorithm == MDPD_AUTO && job->n_active > GROUP_STATES &&
                   component_end(job, g.begin) < g.end;
    double *initial = guesses || how.initial ? scratch_new(arrays, double, count) : NULL;
    if (initial && guesses)
        guess_group(job, g, count, initial);
    for (uint32_t i = 0; initial && how.initial && i < count; i++)
        initial[i] = how.initial[job->listed[i]];
    how.initial = initial;
    how.share = share_for(job, g.end - g.begin, beyond).aim;
    how.partial = true;
    if (!is_main_group(job, g))
        return silently(initial, how.share);
    job->has_history = true;
    control_renumber(job->control, job->index);
    return how;
}

static void take_group(decomposition *job, const subproblem *sub, const result *found,
                       double error) {
    for (uint32_t i = 0; i < sub->problem.n_states; i++) {
        if (job->is_boundary[i])
            continue;
        uint32_t state = job->listed[i];
        double value = found->values[i];
        make_known(&job->known, state, (known_value){value, 0, isinf(value) ? 0 : error});
        job->out->choice[state] = sub->origin[found->choice[i]];
    }
}

/* Components that fail together may each succeed alone, where their exits are more alike. */
static bool may_do_better_apart(const decomposition *job, group g, const result *found,
                                uint32_t count) {
    double size = 0;
    for (uint32_t i = 0; i < count; i++)
        size = isinf(found->values[i]) ? size : larger(size, fabs(found->values[i]));
    return job->control->status == MDPD_OPTIMAL && component_end(job, g.begin) < g.end &&
           found->bound > larger(found->target, DEFAULT_RELATIVE_TOLERANCE * size);
}

/* Leaves `*apart` set if the group is still to be solved. */
static bool solve_together(decomposition *job, group g, bool *apart) {
    scratch arrays = {0};
    boundary beyond = {0};
    uint32_t count = list_states(job, g, &beyond);
    problem parent = problem_borrow(job->p);
    parent.worth = job->known.high;
    subproblem sub = {0};
    settings how = settings_for(job, g, count, beyond, &arrays);
    result found = result_new(&arrays, count);
    bool solved =
        !arrays.failed &&
        restrict_states(&sub, &parent, job->listed, count, job->is_boundary, job->index) &&
        job->solve_group(job->control, &sub.problem, how, &found);
    if (solved && !(*apart = may_do_better_apart(job, g, &found, count)))
        take_group(job, &sub, &found, rounded_up(found.bound + beyond.error));
    if ((job->out->refused = found.refused))
        job->out->refused_state = job->listed[found.refused_state];
    for (uint32_t i = 0; i < count; i++)
        job->index[job->listed[i]] = NONE;
    problem_free(&sub.problem);
    scratch_free(&arrays);
    return solved;
}

static bool solve_waiting(decomposition *job) {
    uint32_t count = job->n_waiting, at = job->n_grouped;
    bool apart = false;
    job->n_waiting = job->n_grouped = 0;
    bool going = !control_interrupted(job->control) && solve_together(job, (group){0, at}, &apart);
    for (at = apart ? 0 : at; going && at < count; at = component_end(job, at)) {
        group alone = {at, component_end(job, at)};
        going = alone.end == at + 1
                    ? solve_state(job, job->waiting[at])
                    : !control_interrupted(job->control) && solve_together(job, alone, &apart);
    }
    return going;
}

/* ---- Each component, as it is found */

static bool have_lists(decomposition *job) {
    size_t n = job->p->n_states;
    if (job->index)
        return true;
    job->waiting = scratch_new(&job->arrays, uint32_t, n);
    job->ends_component = scratch_new(&job->arrays, bool, n);
    job->listed = scratch_new(&job->arrays, uint32_t, n + 2);
    job->is_boundary = scratch_new(&job->arrays, bool, n);
    job->index = scratch_new(&job->arrays, uint32_t, n + 1);
    return job->index && memset(job->index, 0xff, (n + 1) * sizeof *job->index);
}

static void add_waiting(decomposition *job, const uint32_t *states, uint32_t count) {
    uint32_t before = job->n_waiting;
    for (uint32_t i = 0; i < count; i++) {
        job->waiting[job->n_waiting] = states[i];
        job->ends_component[job->n_waiting] = false;
        job->n_waiting += !knows(job, states[i]);
    }
    if (job->n_waiting > before)
        job->ends_component[job->n_waiting - 1] = true;
    if (job->n_waiting > before && count > 1)
        job->n_grouped = job->n_waiting;
}

static bool try_quickly(decomposition *job, const uint32_t *states, uint32_t count) {
    if (job->n_waiting || job->how.algorithm != MDPD_AUTO || job->p->gamma < 1)
        return true;
    if (!quick_settle_in_place(&job->quick, states, count))
        return false;
    if (knows(job, *states) || !quick_is_promising(&job->quick, states, count))
        return true;
    return quick_load(&job->quick, states, count, job->index, job->listed) &&
           quick_solve(&job->quick, share_for(job, count, job->quick.beyond));
}

static bool take_component(void *context, const uint32_t *states, uint32_t count) {
    decomposition *job = context;
    bool group_is_full = job->n_waiting && (job->n_waiting + count > GROUP_STATES ||
                                            job->n_waiting - job->n_grouped >= GROUP_GAP);
    if (group_is_full && !solve_waiting(job))
        return false;
    if (count == 1 && !job->n_waiting)
        return solve_state(job, *states);
    if (!have_lists(job) || !try_quickly(job, states, count))
        return false;
    add_waiting(job, states, count);
    if (job->n_waiting > GROUP_STATES)
        quick_free(&job->quick);
    return true;
}

/* ---- The whole */

/* Where no group had a history, the whole is one iteration from zeros. */
static void finish(const decomposition *job, uint64_t iterations_before) {
    result *out = job->out;
    backup pass = {.policy_changes = job->n_active};
    double bound = 0;
    for (uint32_t state = 0; state < job->p->n_states; state++) {
        known_value v = known_at(&job->known, state);
        double size = isinf(v.high) ? 0 : fabs(v.high);
        bound = larger(bound, is_known(v) ? v.error + fabs(v.low) : INFINITY);
        pass.high = larger(pass.high, size);
        pass.total_change += size;
    }
    out->bound = rounded_up(bound);
    out->target = control_target(job->control, pass.high);
    if (job->has_history)
        control_renumber(job->control, NULL);
    if (!job->how.silent && job->control->iterations == iterations_before)
        control_record(job->control, &pass, out->values, NULL,
                       job->how.partial ? INFINITY : out->bound, out->target);
}

/* One component holds every state, and a copy would be no better numbered. */
static bool is_whole(const decomposition *job) {
    return job->n_waiting && component_end(job, 0) == job->n_active && is_well_numbered(job->p);
}

static bool solve(decomposition *job) {
    control *c = job->control;
    const problem *p = job->p;
    uint64_t iterations_before = c->iterations;
    parallel_touch(job->out->choice, p->n_states * sizeof *job->out->choice);
    for (uint32_t state = 0; state < p->n_states; state++) {
        job->out->choice[state] = is_terminal(p, state) ? NONE : p->first_pair[state];
        job->n_active += !is_terminal(p, state);
    }
    bool going = visit_strong_components(c, p, job->known.mark, take_component, job);
    quick_free(&job->quick);
    if (going && is_whole(job)) {
        scratch_free(&job->arrays);
        return job->solve_group(c, p, job->how, job->out);
    }
    if (!(going && (!job->n_waiting || solve_waiting(job))) &&
        (!c->interrupted || job->out->refused))
        return false;
    note_method(c, MDPD_METHOD_COMPONENTS);
    finish(job, iterations_before);
    return true;
}

bool solve_by_components(control *c, const problem *p, settings how, criterion_solver *solve_group,
                         result *out) {
    decomposition job = {.control = c, .p = p, .how = how, .solve_group = solve_group, .out = out};
    job.quick =
        (quick_solver){.control = c, .whole = p, .known = &job.known, .chosen = out->choice};
    bool solved =
        know_only_ends(&job.known, p, out->values, p->n_states, &job.arrays) && solve(&job);
    scratch_free(&job.arrays);
    return solved;
}
