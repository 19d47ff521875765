/* Whatever the values, the optimal gain and the chosen policy's gain lie between the least and the
 * greatest change of one backup (Odoni; Puterman, section 8.5). */
#include "solver/criteria/gain.h"

#include "solver/kernel.h"

#include <math.h>

static bool prove(iteration *it) {
    it->bound = (residual_of(&it->b.last) + noise_of(&it->b.last)) * (1 + 4 * ROUNDOFF);
    return true;
}

static bool reopen(iteration *it) {
    iteration before = *it;
    iteration_close(it);
    bool opened = iteration_open(it, before.run, before.problem, before.algorithm, NULL);
    it->share = before.share;
    it->relative_target = before.relative_target;
    it->silent = before.silent;
    it->bound_is_whole = before.bound_is_whole;
    it->search.graph = before.search.graph == &it->search.own_graph ? NULL : before.search.graph;
    it->search.relative = true;
    it->search.may_guess = false;
    return opened;
}

/* Among many loops of nearly equal gain, the search can chase one after another until rounding
 * hides their rewards. With a discount it cannot, and a slight one leads to nearly the best policy.
 */
static bool restart_from_discounted(iteration *it) {
    problem discounted = problem_borrow(it->problem);
    discounted.gamma = 1 - 1e-8;
    iteration guide = {0};
    bool going = reopen(it) && iteration_open(&guide, it->run, &discounted, MDPD_AUTO, NULL);
    guide.silent = true;
    guide.relative_target = 1e-13;
    going = going && iteration_converge(&guide, (proof){.prove = prove});
    for (uint32_t state = 0; going && state < discounted.n_states; state++)
        it->b.values[state] = iteration_value(&guide, state) - iteration_value(&guide, 0);
    iteration_close(&guide);
    return going;
}

bool solve_gain(iteration *it) {
    proof how = {.prove = prove};
    it->search.relative = it->stops_when_lost = true;
    return iteration_converge(it, how) &&
           (!it->lost || (restart_from_discounted(it) && iteration_converge(it, how)));
}

static void gain_of_one_state(const problem *p, const bool *inside, uint32_t state,
                              component_gain *job) {
    job->gain = -INFINITY;
    FOR_EACH_PAIR (pair, p, state)
        if (inside[pair] && p->reward[pair] > job->gain) {
            job->gain = p->reward[pair];
            job->choice[state] = pair;
        }
    job->bound = 2 * MODEL_RELATIVE_ERROR * fabs(job->gain) + p->reward_slack;
    if (job->values)
        job->values[state] = 0;
}

static void track_component(run *r, const end_components *parts, uint32_t part,
                            const uint32_t *index) {
    for (uint32_t i = 0; i < r->options->n_track; i++) {
        uint32_t state = r->options->track[i];
        r->tracked_at[i] = parts->part_of[state] == part ? index[state] : NONE;
    }
}

static void take_result(const iteration *it, const projection *alone, const uint32_t *members,
                        component_gain *job) {
    job->gain = it->b.toll;
    job->bound = it->bound;
    for (uint32_t i = 0; i < alone->problem.n_states; i++) {
        job->choice[members[i]] = alone->origin[it->b.choice[i]];
        if (job->values)
            job->values[members[i]] = iteration_value(it, i) - iteration_value(it, 0);
    }
}

bool solve_component_gain(run *r, const problem *p, const end_components *parts, uint32_t part,
                          component_gain *job) {
    const uint32_t *members = parts->members + parts->first[part];
    if (parts->first[part + 1] - parts->first[part] == 1) {
        gain_of_one_state(p, parts->inside, members[0], job);
        return true;
    }
    projection alone;
    iteration it = {0};
    bool solved = project_component(&alone, p, parts, part, job->index) &&
                  iteration_open(&it, r, &alone.problem,
                                 job->silent ? MDPD_AUTO : r->options->algorithm, NULL);
    it.share = 0.25;
    it.silent = job->silent;
    it.relative_target = job->relative_target;
    if (solved && !job->silent)
        track_component(r, parts, part, job->index);
    if (solved && (solved = solve_gain(&it)))
        take_result(&it, &alone, members, job);
    iteration_close(&it);
    problem_free(&alone.problem);
    return solved;
}
