/* The questions about a goal, as problems of total reward or of a finite horizon. */
#include "solve/goal.h"

#include "base/memory.h"
#include "solve/call.h"
#include "solve/rows.h"
#include "solver/kernel.h"
#include "solver/operator/max.h"
#include "solver/reduce/arrival.h"
#include "solver/reduce/certain.h"

double worth_of_missing(const mdpd_model *model, const mdpd_options *options) {
    return options->criterion == MDPD_REACH               ? 0
           : !options->minimize && model->goal.has_losses ? -INFINITY
                                                          : INFINITY;
}

double *q_values_for_goal(const mdpd_model *model, const mdpd_options *options,
                          const double *values) {
    problem p = problem_of(model, 1);
    double *after = scratch_new(&p.owned, double, p.n_states + (size_t)1);
    if (options->criterion == MDPD_REACH)
        pay_only_for_goal(&p, &p.owned, model, 1);
    double *q_values = p.owned.failed ? NULL : mem_new(double, p.n_pairs);
    if (q_values) {
        memcpy(after, values, p.n_states * sizeof *after);
        after[p.n_states] = worth_of_missing(model, options);
        q_values_of(&p, after, q_values);
    }
    problem_free(&p);
    return q_values;
}

/* ---- The chance of arriving: the total where only the goal is worth anything. */

void pay_only_for_goal(problem *p, scratch *owner, const mdpd_model *model, double sign) {
    bool pays = model->reward_min != 0 || model->reward_max != 0;
    p->reward = pays ? scratch_zero(owner, double, p->n_pairs) : model->reward;
    double *worth = scratch_zero(owner, double, p->n_states);
    parallel_touch(worth, p->n_states * sizeof *worth);
    for (uint32_t state = 0; worth && state < p->n_states; state++)
        if (model->goal.states[state])
            worth[state] = sign;
    p->worth = worth;
    p->possible = widened((interval){0}, sign);
    p->reward_slack = 0;
    p->reward_is_noise = NULL;
}

typedef struct timing {
    const call *job;
    deadlines within;
} timing;

static double chance_within(const deadlines *within, uint32_t state, uint32_t steps,
                            double computed) {
    return steps < within->possible[state] ? 0
           : steps >= within->sure[state]  ? 1
                                           : uncertain_chance(computed);
}

static void settle_stages(void *context, range states) {
    const timing *work = context;
    const call *job = work->job;
    const deadlines *within = &work->within;
    const mdpd_solution *s = job->solution;
    size_t n = job->model->n_states;
    for (uint32_t stage = 0; s->values_by_stage && stage < s->stages; stage++)
        for (uint32_t state = states.begin; state < states.end; state++) {
            double *value = s->values_by_stage + stage * n + state;
            *value = chance_within(within, state, s->stages - stage, *value);
        }
    for (uint32_t state = states.begin; state < states.end; state++) {
        double *value = job->result.values + state;
        *value = job->sign * chance_within(within, state, s->stages, job->sign * *value);
        uint32_t sure = within->sure[state];
        if (!within->choice || !sure || sure > s->stages)
            continue;
        job->result.choice[state] = within->choice[state];
        for (uint32_t stage = 0; s->policy_by_stage && stage <= s->stages - sure; stage++)
            s->policy_by_stage[stage * n + state] = job->model->action[within->choice[state]];
    }
}

/* With goals worth 1, the bound is already above what uncertain_chance can add. */
static bool settle_chances_in_time(call *job) {
    timing work = {.job = job};
    bool found = find_deadlines(&work.within, &job->problem, job->sign);
    size_t n = job->model->n_states;
    if (found)
        parallel_range(n, n * job->solution->stages, settle_stages, &work);
    scratch_free(&work.within.owned);
    return found;
}

bool settle_chances(call *job) {
    result *out = &job->result;
    for (uint32_t pair = 0; job->solution->q_values && pair < job->model->n_pairs; pair++)
        out->q_values[pair] = clamped(out->q_values[pair], job->problem.possible);
    if (job->control.status == MDPD_OPTIMAL && !job->model->stages && !job->only_clamps)
        return job->options->horizon
                   ? settle_chances_in_time(job)
                   : settle_certain_chances(&job->control, &job->problem, job->sign, out);
    for (uint32_t state = 0; state < job->model->n_states; state++)
        out->values[state] = clamped(out->values[state], job->problem.possible);
    double *by_stage = job->solution->values_by_stage;
    for (size_t i = 0; by_stage && i < (size_t)job->solution->stages * job->model->n_states; i++)
        by_stage[i] = clamped(by_stage[i], (interval){0, 1});
    return true;
}

/* ---- The total until arrival. */

/* The sink is always worth 0, so it becomes a terminal state, which can be worth a miss. */
static void make_sink_a_state(problem *p, settings *how, result *found) {
    size_t n = p->n_states++;
    uint32_t *first_pair = scratch_new(&p->owned, uint32_t, n + 2);
    double *initial = how->initial ? scratch_zero(&p->owned, double, n + 1) : NULL;
    *found = result_new(&p->owned, p->n_states);
    if (p->owned.failed)
        return;
    p->first_pair = memcpy(first_pair, p->first_pair, (n + 1) * sizeof *first_pair);
    first_pair[n + 1] = p->n_pairs;
    how->initial = initial ? memcpy(initial, how->initial, n * sizeof *initial) : NULL;
}

bool solve_until_goal(call *job, settings how) {
    const bool *goal = job->model->goal.states;
    uint32_t n = job->model->n_states;
    double miss = job->sign * worth_of_missing(job->model, job->options);
    problem p = problem_borrow(&job->problem);
    double *worth = scratch_new(&p.owned, double, n + (size_t)1);
    parallel_touch(worth, n * sizeof *worth);
    for (uint32_t state = 0; worth && state <= n; state++)
        worth[state] = state < n && goal[state] ? worth_of(&p, state) : miss;
    p.worth = worth;
    result *out = &job->result, found = {.values = out->values, .choice = out->choice};
    if (job->model->goal.may_be_done)
        make_sink_a_state(&p, &how, &found);
    bool solved = !p.owned.failed && solve_until_arrival(&job->control, &p, miss, how, &found);
    if (solved)
        q_values_of(&p, found.values, out->q_values);
    if (solved && found.values != out->values) {
        memcpy(out->values, found.values, n * sizeof *out->values);
        memcpy(out->choice, found.choice, n * sizeof *out->choice);
    }
    out->bound = found.bound;
    out->target = found.target;
    out->refused = found.refused;
    out->refused_state = found.refused_state;
    problem_free(&p);
    return solved;
}
