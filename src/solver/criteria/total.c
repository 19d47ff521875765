/* Total reward, reduced to an ending problem in two steps.
 *
 * First, each free loop (an end component with no rewards) becomes one state, which may leave by
 * any way out of it or stay for 0. Left as they are, such loops hold any value that reaches them,
 * and tie with the way out. Second, the infinite states are set aside. */
#include "solver/criteria/total.h"

#include "base/error.h"
#include "base/memory.h"
#include "solver/criteria/criteria.h"
#include "solver/criteria/ending.h"
#include "solver/criteria/infinite.h"
#include "solver/graph/projection.h"

#include <math.h>
#include <string.h>

typedef struct reduction {
    run *run;
    total_answer *answer;
    const problem *p;
    predecessors graph;

    end_components loops; /* the rest of this group is unused if there are none */
    projection merged;
    predecessors merged_graph;

    const predecessors *loopless; /* one of the two graphs */
    infinities infinite;
    projection finite; /* unused if none is infinite */
    scratch arrays;
} reduction;

static uint32_t part_of(const reduction *job, uint32_t state) {
    return job->loops.n_components ? job->loops.part_of[state] : state;
}

static bool clean_rewards(problem *cleaned, const problem *p, const bool *is_noise) {
    *cleaned = problem_borrow(p);
    if (!is_noise)
        return true;
    double *reward = scratch_new(&cleaned->owned, double, p->n_pairs);
    for (uint32_t pair = 0; reward && pair < p->n_pairs; pair++)
        reward[pair] = is_noise[pair] ? 0 : p->reward[pair];
    cleaned->reward = reward;
    return reward;
}

static bool can_lose(const problem *p) {
    bool negative = false;
    for (uint32_t pair = 0; pair < p->n_pairs; pair++)
        negative |= p->reward[pair] < 0;
    for (uint32_t state = 0; p->worth && state < p->n_states; state++)
        negative |= p->worth[state] < 0;
    return negative;
}

static bool has_way_out(const reduction *job, uint32_t part) {
    FOR_EACH_MEMBER (member, &job->loops, part)
        FOR_EACH_PAIR (pair, job->p, *member)
            if (!job->loops.inside[pair])
                return true;
    return false;
}

static bool merge_free_loops(reduction *job) {
    const problem *p = job->p;
    uint32_t first_free = 0;
    while (first_free < p->n_pairs && p->reward[first_free] != 0)
        first_free++;
    job->loopless = &job->graph;
    if (first_free < p->n_pairs &&
        !end_components_find(&job->loops, job->run, &job->graph, FREE_PAIRS))
        return false;
    if (!job->loops.n_components)
        return true;
    /* Where nothing can be lost, staying is not offered, so no gain is too small to leave for. */
    double *stay = scratch_new(&job->arrays, double, job->loops.n_parts);
    bool staying_may_pay = can_lose(p);
    for (uint32_t part = 0; stay && part < job->loops.n_parts; part++) {
        bool may_stay =
            is_component(&job->loops, p, part) && (staying_may_pay || !has_way_out(job, part));
        stay[part] = may_stay ? 0 : NAN;
    }
    job->loopless = &job->merged_graph;
    return stay && project_parts(&job->merged, p, &job->loops, stay) &&
           predecessors_build(&job->merged_graph, &job->merged.problem);
}

static bool set_infinite_states_aside(reduction *job) {
    infinities *infinite = &job->infinite;
    if (find_infinities(infinite, job->run, job->loopless))
        return !infinite->any ||
               project_pairs(&job->finite, job->loopless->problem, infinite->finite);
    if (!infinite->refusal)
        return false;
    uint32_t state = infinite->refused_state;
    state = job->loops.n_components ? job->loops.members[job->loops.first[state]] : state;
    return fail_at(job->run->error, "/gamma",
                   "state %s %s: use a gamma below 1, a horizon, or the average criterion",
                   model_state_text(job->run->model, state).text, infinite->refusal);
}

static double infinite_value(const reduction *job, uint32_t state) {
    return job->infinite.any ? job->infinite.value[part_of(job, state)] : 0;
}

static bool open_iteration(reduction *job, iteration *it, bool silent) {
    run *r = job->run;
    const problem *ending = job->infinite.any ? &job->finite.problem : job->loopless->problem;
    const double *given = silent ? NULL : r->options->initial_values;
    double *initial = given ? scratch_new(&job->arrays, double, ending->n_states) : NULL;
    for (uint32_t state = 0; initial && state < job->p->n_states; state++)
        initial[part_of(job, state)] = given[state];
    for (uint32_t i = 0; !silent && i < r->options->n_track; i++) {
        uint32_t state = r->options->track[i];
        r->solution->values[state] = r->sign * infinite_value(job, state);
        r->tracked_at[i] = infinite_value(job, state) ? NONE : part_of(job, state);
    }
    if (job->arrays.failed ||
        !iteration_open(it, r, ending, silent ? MDPD_AUTO : r->options->algorithm, initial))
        return false;
    it->search.graph = job->infinite.any ? NULL : job->loopless;
    it->settles = run_settles_each_state(r);
    it->bound_is_whole = true;
    it->silent = silent;
    it->share = silent ? 1.0 / 16 : 1;
    return true;
}

/* Undoes both steps. */
static bool take_answer(reduction *job, iteration *it) {
    total_answer *answer = job->answer;
    uint32_t *choice = it->b.choice;
    for (uint32_t part = 0; job->infinite.any && part < it->problem->n_states; part++) {
        if (job->infinite.value[part])
            choice[part] = job->infinite.choice[part];
        else if (choice[part] != NONE)
            choice[part] = job->finite.origin[choice[part]];
    }
    for (uint32_t state = 0; state < job->p->n_states; state++) {
        answer->values[state] =
            infinite_value(job, state) + iteration_value(it, part_of(job, state));
        answer->choice[state] =
            job->loops.n_components ? first_pair_inside(&job->loops, job->p, state) : choice[state];
    }
    answer->bound = it->bound;
    answer->target = it->target / it->share;
    answer->reach = it->reach;
    return !job->loops.n_components ||
           lift_policy(&job->graph, &job->loops, &job->merged, choice, answer->choice);
}

static bool reduce_and_solve(reduction *job, bool silent) {
    iteration it = {0};
    bool solved = predecessors_build(&job->graph, job->p) && !run_interrupted(job->run) &&
                  merge_free_loops(job) && !run_interrupted(job->run) &&
                  set_infinite_states_aside(job) && !run_interrupted(job->run) &&
                  open_iteration(job, &it, silent) && solve_ending(&it) && take_answer(job, &it);
    iteration_close(&it);
    scratch_free(&job->arrays);
    problem_free(&job->finite.problem);
    scratch_free(&job->infinite.owned);
    predecessors_free(&job->merged_graph);
    problem_free(&job->merged.problem);
    end_components_free(&job->loops);
    predecessors_free(&job->graph);
    return solved;
}

bool total_answer_find(total_answer *answer, run *r, const problem *p, bool silent) {
    *answer = (total_answer){.bound = INFINITY, .target = run_target(r, INFINITY)};
    answer->values = scratch_zero(&answer->owned, double, (size_t)p->n_states + 1);
    answer->choice = scratch_new(&answer->owned, uint32_t, p->n_states);
    if (answer->owned.failed || !clean_rewards(&answer->cleaned, p, r->model->reward_is_noise))
        return fail_memory(r->error);
    reduction job = {.run = r, .answer = answer, .p = &answer->cleaned};
    r->error->code = MDPD_OK;
    if (reduce_and_solve(&job, silent))
        return true;
    if (r->error->code != MDPD_OK || !r->interrupted)
        return r->error->code == MDPD_OK && fail_memory(r->error);
    for (uint32_t state = 0; state < p->n_states; state++) {
        answer->values[state] = is_terminal(p, state) ? worth_of(p, state) : 0;
        answer->choice[state] = is_terminal(p, state) ? NONE : p->first_pair[state];
    }
    answer->bound = INFINITY;
    return true;
}

void total_answer_free(total_answer *answer) {
    problem_free(&answer->cleaned);
    scratch_free(&answer->owned);
}

bool solve_total(run *r, const problem *p) {
    total_answer answer;
    bool solved = total_answer_find(&answer, r, p, false);
    if (solved) {
        run_take_values(r, answer.values, NULL);
        run_conclude(r, answer.bound, answer.target);
        run_take_policy(r, answer.choice, r->solution->policy);
        run_take_q_values(r, &answer.cleaned, answer.values, NULL);
    }
    total_answer_free(&answer);
    return solved;
}
