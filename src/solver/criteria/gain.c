/* Whatever the values, the optimal gain and the chosen policy's gain lie between the least and the
 * greatest change of one backup (Odoni; Puterman, section 8.5). */
#include "solver/criteria/gain.h"

#include "solver/kernel.h"

#include <math.h>

static bool prove(iteration *it) {
    it->bound = (residual_of(&it->b.last) + noise_of(&it->b.last)) * (1 + 4 * ROUNDOFF);
    return true;
}

bool solve_gain(iteration *it) {
    it->search.relative = true;
    return iteration_converge(it, (proof){.prove = prove});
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
