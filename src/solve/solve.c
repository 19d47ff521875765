/* The library's entry point: from a model to the solver's problem, and from its result back. */
#include "solve/solve.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/extremes.h"
#include "base/memory.h"
#include "base/team.h"
#include "model/schedule.h"
#include "solve/call.h"
#include "solve/goal.h"
#include "solve/history.h"
#include "solve/options.h"
#include "solve/rows.h"
#include "solve/uniformize.h"
#include "solver/kernel.h"

/* ---- To the solver */

const double *as_maximised(call *job, const double *numbers, size_t count) {
    if (!numbers || job->sign > 0)
        return numbers;
    double *copy = scratch_new(&job->owned, double, count);
    if (copy)
        translate_values(job, numbers, count, copy);
    return copy;
}

static void pose_problem(call *job) {
    const mdpd_model *model = job->model;
    if (model->factors)
        return;
    job->problem = problem_of(model, job->options->gamma);
    if (job->options->criterion == MDPD_REACH) {
        pay_only_for_goal(&job->problem, &job->owned, model, job->sign);
        return;
    }
    job->problem.reward = as_maximised(job, model->reward, model->n_pairs);
    job->problem.worth = as_maximised(job, model->worth, model->n_states);
    interval rewards = widened((interval){0}, job->sign * model->reward_min);
    rewards = widened(rewards, job->sign * model->reward_max);
    job->problem.possible = possible_values(&job->problem, rewards);
}

static void open_control(call *job, history *steps) {
    const mdpd_options *options = job->options;
    job->control = (control){.tolerance = options->tolerance,
                             .max_iterations = options->max_iterations,
                             .deadline = clock_seconds() + options->time_limit,
                             .monitor = history_monitor(steps),
                             .n_tracked = options->n_track,
                             .tracked_at = scratch_new(&job->owned, uint32_t, options->n_track),
                             .tracked = scratch_zero(&job->owned, double, options->n_track)};
    for (uint32_t i = 0; !job->owned.failed && i < options->n_track; i++)
        job->control.tracked_at[i] = options->track[i];
}

static bool allocate_solution(call *job) {
    const mdpd_options *options = job->options;
    mdpd_solution *s = job->solution;
    size_t n = job->model->n_states, pairs = job->model->n_pairs;
    bool with_q = options->q_values || options->optimal_actions;
    if (!(s->values = mem_new(double, n + 1)) || !(s->policy = mem_new(uint32_t, n)) ||
        (options->criterion == MDPD_AVERAGE && !(s->gain = mem_new(double, n + 1))) ||
        (with_q && !(s->q_values = mem_new(double, pairs))) ||
        (options->optimal_actions && !(s->optimal_actions = mem_new(bool, pairs))))
        return false;
    s->values[n] = 0;
    job->result = (result){
        .values = s->values, .choice = s->policy, .gain = s->gain, .q_values = s->q_values};
    return true;
}

static bool run_solver(call *job) {
    const mdpd_options *options = job->options;
    if (job->model->factors)
        return solve_factored(job);
    bool by_recurrence =
        options->algorithm == MDPD_VALUE_ITERATION || options->algorithm == MDPD_Q_ITERATION;
    criterion_solver *solve = options->criterion == MDPD_AVERAGE      ? solve_average
                              : options->algorithm == MDPD_Q_LEARNING ? solve_by_q_learning
                              : options->criterion == MDPD_DISCOUNTED ? solve_discounted
                              : by_recurrence                         ? solve_total_by_textbook
                                                                      : solve_total;
    settings how = {.algorithm = options->algorithm,
                    .initial = as_maximised(job, options->initial_values, job->model->n_states),
                    .seed = options->seed,
                    .share = 1};
    if (is_general(job->model, options))
        return !job->owned.failed && solve_generally(job, how);
    if (horizon_of(options))
        return solve_stages(job);
    if (options->criterion == MDPD_TOTAL && job->model->goal.states)
        return !job->owned.failed && solve_until_goal(job, how);
    return !job->owned.failed && solve(&job->control, &job->problem, how, &job->result);
}

/* ---- Back to the caller */

typedef struct translating {
    const call *job;
    const void *in;
    void *out;
} translating;

/* Adding 0 turns the -0 of a negated zero into 0. */
static void translate_some_values(void *context, range part) {
    const translating *job = context;
    const double *in = job->in, sign = job->job->sign;
    double *out = job->out;
    for (uint32_t i = part.begin; i < part.end; i++)
        out[i] = sign * in[i] + 0.0;
}

void translate_values(const call *job, const double *values, size_t count, double *out) {
    translating work = {.job = job, .in = values};
    work.out = out;
    parallel_range((uint32_t)count, count, translate_some_values, &work);
}

static void translate_some_choices(void *context, range states) {
    const translating *job = context;
    const mdpd_model *model = job->job->model;
    const uint32_t *pairs = job->in, *action = model->action, *first_pair = model->first_pair;
    uint32_t *out = job->out;
    size_t state = states.begin;
    /* Where every state has every action, a pair's place among its state's is its action. */
    bool is_full = model->n_pairs == (size_t)model->n_states * model->n_actions;
    for (; is_full && state + 4 <= states.end; state += 4) {
        index_quad four = *(const index_quad *)(pairs + state);
        *(index_quad *)(out + state) =
            (four - *(const index_quad *)(first_pair + state)) | (four == (int32_t)NONE);
    }
    for (; state < states.end; state++)
        out[state] = pairs[state] == NONE ? MDPD_NO_ACTION : action[pairs[state]];
}

void translate_choices(const call *job, const uint32_t *pairs, uint32_t *actions) {
    translating work = {.job = job, .in = pairs};
    work.out = actions;
    if (job->model->stages || job->model->factors) /* its operator chooses actions */
        memmove(actions, pairs, job->model->n_states * sizeof *actions);
    else
        parallel_range(job->model->n_states, job->model->n_states, translate_some_choices, &work);
}

/* Each Q-value may be off by the bound, and by the rounding of numbers of its size. Under the
 * average criterion an optimal action must also keep the gain. */
static void mark_optimal_actions(const call *job, uint32_t state) {
    const result *found = &job->result;
    const mdpd_model *model = job->model;
    uint32_t first = model->first_pair[state], end = model->first_pair[state + 1];
    uint32_t chosen = job->solution->policy[state];
    double best = -INFINITY, gain = found->gain ? found->gain[state] : 0;
    for (uint32_t pair = first; pair < end; pair++)
        if (!found->gain || model->action[pair] == chosen)
            best = larger(best, found->q_values[pair]);
    double doubt = isinf(best) ? 0 : 2 * found->bound + 16 * ROUNDOFF * (fabs(best) + fabs(gain));
    for (uint32_t pair = first; pair < end; pair++) {
        bool is_noise = model->reward_is_noise && model->reward_is_noise[pair];
        doubt += is_noise ? fabs(model->reward[pair]) : 0;
    }
    for (uint32_t pair = first; pair < end; pair++)
        job->solution->optimal_actions[pair] =
            model->action[pair] == chosen ||
            (found->q_values[pair] >= best - doubt &&
             (!found->gain || expected(&job->problem, pair, found->gain) >= gain - doubt));
}

static void take_q_values(const call *job) {
    mdpd_solution *s = job->solution;
    for (uint32_t pair = 0; job->options->criterion == MDPD_TOTAL && pair < job->model->n_pairs;
         pair++)
        if (isnan(s->q_values[pair])) /* it risks an endless loss for an endless gain */
            s->q_values[pair] = -INFINITY;
    for (uint32_t state = 0; s->optimal_actions && state < job->model->n_states; state++)
        mark_optimal_actions(job, state);
    translate_values(job, s->q_values, job->model->n_pairs, s->q_values);
    if (!job->options->q_values) {
        mem_free(s->q_values);
        s->q_values = NULL;
    }
}

static double largest_payment(const call *job) {
    if (job->options->criterion == MDPD_REACH)
        return 1;
    const double *last = job->options->horizon ? job->options->final_values : NULL;
    double size = larger(job->model->reward_max, -job->model->reward_min);
    size = size > job->model->reward_slack ? size : 0; /* what rounding left of 0 sets no scale */
    for (uint32_t state = 0; last && state < job->model->n_states; state++)
        size = larger(size, isinf(last[state]) ? 0 : fabs(last[state]));
    return size;
}

static void take_result(call *job) {
    mdpd_solution *s = job->solution;
    const mdpd_model *model = job->model;
    conclude(&job->control, s->gain ? s->gain : s->values, model->n_states, largest_payment(job),
             &job->result);
    s->status = job->control.status;
    s->criterion = job->options->criterion;
    s->methods = job->control.methods;
    s->error_bound = job->result.bound;
    s->tolerance = job->result.target;
    translate_choices(job, s->policy, s->policy);
    if (s->q_values)
        take_q_values(job);
    translate_values(job, s->values, model->n_states, s->values);
    if (s->gain)
        translate_values(job, s->gain, model->n_states, s->gain);
}

static bool explain_failure(const call *job) {
    const result *found = &job->result;
    if (job->error->code != MDPD_OK)
        return false;
    if (!found->refused)
        return fail_memory(job->error);
    label_text state = model_state_text(job->model, found->refused_state);
    if (found->refused == RECURRENCE_MISSES)
        return fail_at(job->error, "/algorithm",
                       "without a discount, %s never reaches the value of state %s, which is %g: "
                       "use auto or policy_iteration",
                       mdpd_algorithm_names[job->options->algorithm], state.text,
                       job->sign * found->values[found->refused_state] + 0.0);
    if (job->model->goal.states)
        return fail_at(
            job->error, "/goal",
            "state %s can reach a loop that gains, or whose gains and losses cancel, and "
            "still arrive, so no policy that arrives is best: make every loop cost "
            "something, or nothing at each step",
            state.text);
    return fail_at(job->error, "/gamma",
                   "state %s %s: use a gamma below 1, a horizon, or the average criterion",
                   state.text,
                   found->refused == GAINS_AND_LOSSES_CANCEL
                       ? "is on a loop whose gains and losses cancel, as far as rounding can tell, "
                         "so its total has no limit"
                       : "can reach an endless gain only at the risk of an endless loss, so its "
                         "total is undefined");
}

static bool make_call(call *job) {
    history steps;
    if (!job->solution || !history_open(&steps, job->options, job->solution))
        return false;
    open_control(job, &steps);
    pose_problem(job);
    if (job->owned.failed || !allocate_solution(job) || !run_solver(job) ||
        (job->options->criterion == MDPD_REACH && !settle_chances(job)))
        return false;
    if (!job->is_complete) {
        take_result(job);
        history_conclude(&steps);
    }
    return true;
}

static mdpd_solution *solve_model(const mdpd_model *model, const mdpd_options *given,
                                  bool keeps_each_policy, const given_policy *policy,
                                  mdpd_error *error) {
    if (has_clock(model))
        return solve_in_time(model, given, error);
    const mdpd_options options = with_implied_options(*given);
    if (!check_options(model, &options, error))
        return NULL;
    /* Only the layered operator takes infinite values. */
    bool needs_layers = !model->stages && horizon_of(&options) &&
                        any_is_infinite(options.final_values, model->n_states);
    mdpd_model *layered = needs_layers ? model_lent_by_stage(model, error) : NULL;
    if (needs_layers && !layered)
        return NULL;
    call job = {.model = layered ? layered : model,
                .options = &options,
                .solution = mem_new_zero(mdpd_solution, 1),
                .error = error,
                .sign = options.minimize ? -1 : 1,
                .keeps_each_policy = keeps_each_policy,
                .given = policy};
    error->code = MDPD_OK;
    team_enter();
    bool solved = make_call(&job) || explain_failure(&job);
    team_leave();
    scratch_free(&job.owned);
    mdpd_model_free(layered);
    if (!solved)
        mdpd_solution_free(job.solution);
    return solved ? job.solution : NULL;
}

mdpd_solution *mdpd_solve(const mdpd_model *model, const mdpd_options *options, mdpd_error *error) {
    return solve_model(model, options, true, NULL, error);
}

mdpd_solution *solve_for_first_stage(const mdpd_model *model, const mdpd_options *options,
                                     mdpd_error *error) {
    return solve_model(model, options, false, NULL, error);
}

mdpd_solution *solve_for_policy(const mdpd_model *model, const mdpd_options *options,
                                const given_policy *policy, mdpd_error *error) {
    return solve_model(model, options, false, policy, error);
}

void mdpd_solution_free(mdpd_solution *solution) {
    if (!solution)
        return;
    mem_free(solution->values);
    mem_free(solution->policy);
    mem_free(solution->history);
    mem_free(solution->q_values);
    mem_free(solution->optimal_actions);
    mem_free(solution->gain);
    mem_free(solution->policy_by_stage);
    mem_free(solution->values_by_stage);
    mem_free(solution->q_values_by_stage);
    mem_free(solution->policy_probabilities);
    mem_free(solution->policy_probabilities_by_stage);
    mdpd_model_free(solution->nature_model);
    mem_free(solution);
}
