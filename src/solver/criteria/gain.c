#include "solver/criteria/gain.h"

#include "solver/certify/certify.h"
#include "solver/reduce/subproblem.h"
#include "solver/tuning.h"

bool gain_search_open(gain_search *s, control *c, const problem *p, settings how) {
    s->ties = (tie_breaker){0};
    s->pauses_when_slow = false;
    s->problem = problem_borrow(p);
    s->problem.possible = ANY_VALUE; /* values are relative */
    bool opened = iteration_open(&s->it, c, &s->problem, how) && tie_breaker_open(&s->ties, p);
    s->it.search.relative = true;
    return opened;
}

void gain_search_close(gain_search *s) {
    scratch_free(&s->ties.owned);
    iteration_close(&s->it);
}

static bool prove(iteration *it, void *context) {
    gain_search *s = context;
    it->bound = it->base_high ? gain_bound_at(it->problem, iteration_vector(it), it->at.step_cost,
                                              it->at.choice)
                              : gain_bound(&it->at.last);
    prefer_first_of_equals(it, 1, &s->ties);
    return true;
}

static bool is_slow(const gain_search *s) {
    return s->pauses_when_slow && !strategy_uses(&s->it.search.linear, MDPD_METHOD_RICHARDSON);
}

/* Among many loops of nearly equal gain, the search can pursue one after another until rounding
 * hides their rewards. */
static bool is_slow_or_lost(const iteration *it, void *context) {
    return is_slow(context) || (it->idle > LOST_ROUNDS && it->search.damping > LOST_DAMPING);
}

static bool take_residual_as_bound(iteration *it, void *context) {
    (void)context;
    it->bound = gain_bound(&it->at.last);
    return true;
}

/* With a discount the search cannot be lost, and a slight one leads to nearly the best policy. */
static bool restart_from_discounted(iteration *it) {
    iteration before = *it, guide = {0};
    problem discounted = problem_borrow(it->problem);
    discounted.gamma = NEARLY_UNDISCOUNTED;
    before.how.initial = NULL;
    iteration_close(it);
    bool going = iteration_open(it, before.control, before.problem, before.how) &&
                 iteration_open(&guide, it->control, &discounted, silently(NULL, 1));
    it->relative_target = before.relative_target;
    it->search.relative = true;
    it->search.may_guess = false;
    guide.relative_target = RESTART_ACCURACY;
    going = going && iteration_converge(&guide, (prover){.prove = take_residual_as_bound});
    split_vector v = going ? iteration_vector(&guide) : (split_vector){0};
    for (uint32_t state = 0; going && state < discounted.n_states; state++)
        it->at.values[state] = entry_of(v, state) - entry_of(v, 0);
    iteration_close(&guide);
    return going;
}

bool gain_search_converge(gain_search *s) {
    if (!iteration_converge(&s->it, (prover){prove, is_slow_or_lost, s, false}))
        return false;
    return !s->it.paused || is_slow(s) ||
           (restart_from_discounted(&s->it) &&
            iteration_converge(&s->it, (prover){.prove = prove, .context = s}));
}

double gain_search_take_result(gain_search *s, result *out) {
    iteration_take_result(&s->it, out);
    tie_breaker_take_choice(&s->ties, s->it.problem, out->choice);
    for (uint32_t state = s->it.problem->n_states; state-- > 0;)
        out->values[state] -= out->values[0];
    return s->it.at.step_cost;
}

static void gain_of_one_state(const problem *p, const bool *inside, uint32_t state,
                              component_gain *job) {
    job->gain = -INFINITY;
    FOR_EACH_PAIR (pair, p, state)
        if (inside[pair] && p->reward[pair] > job->gain) {
            job->gain = p->reward[pair];
            job->choice[state] = pair;
        }
    job->bound = 2 * data_error(p) * fabs(job->gain) + p->reward_slack;
    if (job->values)
        job->values[state] = 0;
}

static void track_component(control *c, const end_components *classes, uint32_t class_id,
                            const uint32_t *index) {
    for (uint32_t i = 0; i < c->n_tracked; i++) {
        uint32_t state = c->tracked_at[i];
        c->tracked_at[i] =
            state != NONE && classes->class_of[state] == class_id ? index[state] : NONE;
    }
}

bool solve_component_gain(control *c, const problem *p, const end_components *classes,
                          uint32_t class_id, component_gain *job) {
    const uint32_t *members = classes->members + classes->first[class_id];
    uint32_t count = classes->first[class_id + 1] - classes->first[class_id];
    if (count == 1) {
        gain_of_one_state(p, classes->inside, members[0], job);
        return true;
    }
    subproblem alone;
    gain_search search = {0};
    scratch arrays = {0};
    result found = result_new(&arrays, count);
    bool solved = restrict_to_component(&alone, p, classes, class_id, job->index) &&
                  !arrays.failed && gain_search_open(&search, c, &alone.problem, job->how);
    search.it.relative_target = job->sign_only ? 0.5 : 0;
    if (solved && !job->how.silent)
        track_component(c, classes, class_id, job->index);
    if (solved && (solved = gain_search_converge(&search))) {
        job->gain = gain_search_take_result(&search, &found);
        job->bound = found.bound;
    }
    for (uint32_t i = 0; solved && i < count; i++) {
        job->choice[members[i]] = alone.origin[found.choice[i]];
        if (job->values)
            job->values[members[i]] = found.values[i];
    }
    gain_search_close(&search);
    scratch_free(&arrays);
    problem_free(&alone.problem);
    return solved;
}
