#include "solver/criteria/shortest_path.h"

#include "solver/graph/attractor.h"
#include "solver/reduce/components.h"
#include "solver/search/plateau.h"
#include "solver/search/polish.h"
#include "solver/tuning.h"

typedef struct proving {
    bracket bracket;
    effort effort;
    result *out;
    bool missed; /* the last attempt found no witness */
    bool met_plateau, is_polished;
} proving;

static void measure(iteration *it, proving *job) {
    iteration_take_result(it, job->out);
    it->bound = job->out->bound = bracket_bound(&job->bracket, job->out->values);
}

static bool prove(iteration *it, void *context) {
    proving *job = context;
    if (!offer_witnesses(it, &job->bracket, job->effort))
        return false;
    measure(it, job);
    job->missed = isinf(it->bound);
    return true;
}

static bool looks_like_plateau(const iteration *it, void *context) {
    const proving *job = context;
    bool is_far = residual_of(&it->at.last) > it->target / NEAR_FLOOR;
    return job->missed || (it->rounds >= USUAL_ROUNDS && is_far && !steps_are_exact(&it->search));
}

static bool is_good_enough(const iteration *it, double share_of_values) {
    return it->bound <= larger(it->target, share_of_values * it->magnitude);
}

/* A search that seems settled can still miss what gains little a step, but for long. */
static bool doubts_some_value(const bracket *b, const double *values) {
    bool doubts = false;
    for (uint32_t state = 0; state < b->p->n_states; state++)
        doubts |=
            !is_terminal(b->p, state) &&
            b->upper[state] - b->lower[state] > LOOSEST_ACCURACY * fabs(values[state]) + NEGLIGIBLE;
    return doubts;
}

static bool needs_polish(const iteration *it, const proving *job) {
    if (it->problem->gamma < 1 || job->is_polished || iteration_must_stop(it))
        return false;
    if (isinf(it->bound) || (job->met_plateau && !is_good_enough(it, 0)))
        return job->met_plateau;
    bool is_cheap = steps_are_exact(&it->search) ||
                    (it->how.algorithm == MDPD_AUTO && it->problem->n_states <= SMALL_ELIMINATION);
    return (job->met_plateau || is_cheap) && settles_each_state(it->control) &&
           doubts_some_value(&job->bracket, job->out->values);
}

/* In a chain, what the policy earns is the optimum. */
static double bound_of_polished(const bracket *b, const polished *found) {
    if (is_chain(b->p) || isinf(found->error))
        return found->error;
    if (!b->has_upper)
        return INFINITY;
    double gap = found->error;
    for (uint32_t state = 0; state < b->p->n_states; state++)
        gap = larger(gap, b->upper[state] - found->values[state]);
    return rounded_up(gap);
}

static bool polish(iteration *it, proving *job) {
    const problem *p = it->problem;
    result *out = job->out;
    scratch arrays = {0};
    polished found = {.policy = scratch_new(&arrays, uint32_t, p->n_states),
                      .values = scratch_new(&arrays, double, p->n_states + (size_t)1)};
    if (!arrays.failed)
        memcpy(found.policy, out->choice, p->n_states * sizeof *out->choice);
    bool going = !arrays.failed && polish_policy(it->control, p, &found);
    double bound = going ? bound_of_polished(&job->bracket, &found) : INFINITY;
    /* The old values may lie midway between the witnesses, and so have half the bound. */
    double allowed = larger(it->target, (settles_each_state(it->control) ? 2 : 1) * out->bound);
    if (going && isfinite(found.error) && bound <= allowed) {
        memcpy(out->values, found.values, p->n_states * sizeof *out->values);
        memcpy(out->choice, found.policy, p->n_states * sizeof *out->choice);
        it->bound = out->bound = bound;
        it->magnitude = largest_difference(out->values, NULL, p->n_states);
        out->target = control_target(it->control, it->magnitude);
    }
    scratch_free(&arrays);
    return going;
}

/* A loose bound calls for exact steps, whose witnesses charge each state only its own error. The
 * plateau's witnesses come next, and the search goes on only if those fall short too. */
static bool converge(iteration *it, proving *job) {
    prover proof = {prove, looks_like_plateau, job, true};
    job->effort = (effort){USUAL_WITNESS_ROUNDS, it->problem->gamma == 1, USUAL_STEPS};
    if (it->problem->gamma < 1)
        job->effort.steps = 16 / (1 - it->problem->gamma);
    if (!iteration_converge(it, proof))
        return false;
    measure(it, job);
    double floor = settles_each_state(it->control) ? LOOSEST_ACCURACY / 10 : 1e6 * ROUNDOFF;
    if (is_good_enough(it, it->paused ? 0 : floor) || iteration_must_stop(it))
        return true;
    if (isfinite(it->bound)) {
        strategy_insist_on_direct(&it->search.linear);
        if (steps_are_exact(&it->search) && !iteration_resume(it, proof))
            return false;
        measure(it, job);
        if (is_good_enough(it, floor) || iteration_must_stop(it))
            return true;
    }
    job->met_plateau = true;
    if (it->problem->gamma == 1 && it->problem->n_states <= SMALL_ELIMINATION &&
        is_chain(it->problem)) {
        if (!polish(it, job))
            return false;
        if ((job->is_polished = is_good_enough(it, floor)))
            return true;
    }
    if (!offer_plateau_witnesses(it, &job->bracket))
        return false;
    measure(it, job);
    if (is_good_enough(it, it->control->tolerance > 0 ? 0 : LOOSEST_ACCURACY / 100) ||
        iteration_must_stop(it))
        return true;
    proof.should_pause = NULL;
    job->effort = (effort){MOST_WITNESS_ROUNDS, false, MOST_STEPS};
    if (!(it->paused ? iteration_converge(it, proof) : prove(it, job)))
        return false;
    measure(it, job);
    return true;
}

/* Even a policy that is not proven must end. */
static bool take_policy(iteration *it, const proving *job) {
    uint32_t *choice = job->out->choice;
    bool proven = job->bracket.has_lower;
    memcpy(choice, proven ? job->bracket.policy : iteration_policy(it),
           it->problem->n_states * sizeof *choice);
    return proven || it->problem->gamma < 1 ||
           (newton_graph(&it->search) && make_proper(it->search.graph, choice));
}

static bool search_and_prove(control *c, const problem *p, const predecessors *graph, settings how,
                             result *out) {
    iteration it;
    proving job = {.out = out};
    bool solved = iteration_open(&it, c, p, how) && bracket_open(&job.bracket, p);
    it.search.graph = graph;
    it.expected_steps = smaller(1e3 + 10.0 * p->n_states, 1 / (1 - p->gamma));
    solved = solved && converge(&it, &job) && take_policy(&it, &job);
    /* Inexact steps can leave values too high for good, whereas the lower side is really earned. */
    bool takes_lower = job.bracket.has_lower && !steps_are_exact(&it.search);
    for (uint32_t state = 0; solved && isinf(out->bound) && state < p->n_states; state++)
        if (!is_terminal(p, state))
            out->values[state] =
                clamped(takes_lower ? job.bracket.lower[state] : out->values[state], p->possible);
    solved = solved && (!needs_polish(&it, &job) || polish(&it, &job));
    scratch_free(&job.bracket.owned);
    iteration_close(&it);
    return solved;
}

bool solve_connected_shortest_path(control *c, const problem *p, const predecessors *graph,
                                   settings how, result *out) {
    return solve_after_best_exits(c, p, graph, how, search_and_prove, out);
}

static bool solve_group(control *c, const problem *p, settings how, result *out) {
    return solve_connected_shortest_path(c, p, NULL, how, out);
}

bool solve_shortest_path(control *c, const problem *p, settings how, result *out) {
    return solve_by_components(c, p, how, solve_group, out);
}
