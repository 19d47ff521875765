/* Episodes run in waves of groups. A wave counts only once all of it is over, since the episodes
 * that happen to finish first are no fair sample. */
#include "analysis/ordinary.h"
#include "analysis/returns.h"
#include "analysis/stagewise.h"
#include "analysis/timed.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/team.h"
#include "model/column.h"
#include "solve/goal.h"
#include "solve/options.h"

#include <math.h>
#include <sys/param.h>

enum {
    MOST_GROUPS_A_CORE = 16,
    STEPS_BETWEEN_CHECKS = 256,
    /* Episodes. Each such wave reads every stage, so they are few and large. */
    FIRST_STAGEWISE_WAVE = 1 << 12,
    LARGEST_STAGEWISE_WAVE = 1 << 20
};

typedef struct simulator {
    const mdpd_model *model;
    const mdpd_options *options;
    mdpd_episodes episodes;
    allowance left;
    mdpd_policy optimal; /* owned; followed unless one is given */
    mdpd_policy mixed;   /* the one given, as it goes with `clock` */
    model_clock clock;
    scratch owned;
    episode_plan plan;
    lane_group *groups;
    uint64_t total_length;
    mdpd_simulation *result;
    mdpd_error *error;
} simulator;

/* Where there is a clock, that of an exponential time with the shortest mean. */
static double discount_of_a_step(const mdpd_model *model, const mdpd_options *options) {
    if (!has_clock(model) || isinf(discount_rate_of(options)))
        return options->gamma;
    double shortest = INFINITY;
    for (uint32_t pair = 0; pair < model->n_pairs; pair++)
        shortest = MIN(shortest, mean_time_of(&model->clock, pair));
    return fmin(1 / (1 + discount_rate_of(options) * shortest), 1 - DBL_EPSILON);
}

static uint32_t steps_for(const mdpd_model *model, const mdpd_options *options,
                          const mdpd_episodes *episodes) {
    uint32_t given = episodes->steps, horizon = horizon_of(options);
    if (given || horizon)
        return given && horizon ? MIN(given, horizon) : MAX(given, horizon);
    if (options->criterion == MDPD_AVERAGE || options->gamma == 1)
        return DEFAULT_UNDISCOUNTED_STEPS;
    double needed = ceil(log(DEFAULT_LAST_DISCOUNT) / log(discount_of_a_step(model, options)));
    return (uint32_t)fmax(1, fmin(needed, DEFAULT_MOST_STEPS));
}

static bool check_start(const simulator *job) {
    const double *weights = job->episodes.start_weights;
    if (!weights)
        return job->episodes.start < job->model->n_states ||
               fail_at(job->error, "/start", "there is no state %u", job->episodes.start);
    double sum = sum_of_weights(weights, job->model->n_states);
    return is_sum_of_a_distribution(sum) ||
           fail_at(job->error, "/start", "the probabilities of start sum to %.9g, not 1", sum);
}

static bool check_request(simulator *job) {
    const mdpd_options *options = job->options;
    uint32_t count = job->episodes.count;
    if (options->criterion != MDPD_AVERAGE && !(options->gamma >= 0 && options->gamma <= 1))
        return fail_at(job->error, "/gamma", "gamma must be from 0 to 1");
    uint32_t steps = job->result->steps = steps_for(job->model, options, &job->episodes);
    if (count > LIMIT_EPISODES || job->episodes.trajectories > LIMIT_TRAJECTORIES)
        return fail(job->error, MDPD_TOO_LARGE,
                    "a simulation may have at most %u episodes and %u trajectories", LIMIT_EPISODES,
                    LIMIT_TRAJECTORIES);
    if ((double)count * steps > LIMIT_SIMULATED_STEPS)
        return fail(job->error, MDPD_TOO_LARGE,
                    "%u episodes of %u steps are past the limit of %g steps in all; lower "
                    "\"episodes\" or \"steps\"",
                    count, steps, LIMIT_SIMULATED_STEPS);
    return check_horizon(job->model, options, job->error) && check_start(job) &&
           (!job->episodes.policy ||
            policy_suits_criterion(job->episodes.policy, options, job->error));
}

double value_at_start(const mdpd_model *model, const mdpd_episodes *episodes,
                      const mdpd_solution *optimum) {
    const double *values = optimum->gain ? optimum->gain : optimum->values;
    const double *weights = episodes->start_weights;
    if (!weights)
        return values[episodes->start];
    double sum = 0;
    for (uint32_t state = 0; state < model->n_states; state++)
        sum += weights[state] > 0 ? weights[state] * values[state] : 0;
    return sum / sum_of_weights(weights, model->n_states);
}

/* A solve that stopped before stage 0 leaves no policy to follow. */
static bool find_optimal_policy(simulator *job) {
    uint32_t horizon = horizon_of(job->options);
    mdpd_solution *optimum = solve_within(&job->left, job->model, *job->options, true, job->error);
    if (!optimum)
        return false;
    job->result->status = optimum->status;
    if (optimum->status == MDPD_OPTIMAL || optimum->status == MDPD_PRECISION_LIMIT)
        job->result->optimal_value = value_at_start(job->model, &job->episodes, optimum);
    job->optimal = (mdpd_policy){horizon ? take(optimum->policy_by_stage) : take(optimum->policy),
                                 NULL, .by_stage = horizon};
    job->episodes.policy = horizon && optimum->stages < horizon ? NULL : &job->optimal;
    mdpd_solution_free(optimum);
    return true;
}

static bool plan_clock(simulator *job) {
    job->clock = job->model->clock;
    job->plan.clock = &job->clock;
    job->plan.discount_rate = discount_rate_of(job->options);
    job->plan.last_discount = job->episodes.steps ? 0 : DEFAULT_LAST_DISCOUNT;
    if (!(job->plan.times = scratch_new(&job->owned, double, job->episodes.count)))
        return fail_memory(job->error);
    if (!job->episodes.policy)
        return true;
    job->mixed = *job->episodes.policy;
    job->episodes.policy = &job->mixed;
    return mix_rates(job->model, &job->mixed, &job->clock, &job->owned, job->error);
}

static bool plan_episodes(simulator *job) {
    const mdpd_options *options = job->options;
    mdpd_simulation *result = job->result;
    bool is_average = options->criterion == MDPD_AVERAGE;
    job->plan = (episode_plan){.seed = options->seed,
                               .gamma = is_average ? 1 : options->gamma,
                               .steps = result->steps,
                               .horizon = horizon_of(options),
                               .worth = is_average ? NULL : job->model->worth,
                               .final_values = options->final_values,
                               .goal = job->model->goal.states,
                               .only_arrival_pays = options->criterion == MDPD_REACH,
                               .miss = worth_of_missing(job->model, options),
                               .is_average = is_average,
                               .n_trajectories = job->episodes.trajectories};
    if (has_clock(job->model) && !plan_clock(job))
        return false;
    result->returns = job->plan.returns = mem_new(double, job->episodes.count);
    result->trajectories = job->plan.trajectories =
        mem_new_zero(mdpd_trajectory, job->episodes.trajectories);
    return ((result->returns && result->trajectories) || fail_memory(job->error)) &&
           (job->episodes.policy || find_optimal_policy(job));
}

typedef struct wave {
    simulator *job;
    uint32_t first, count, n_groups; /* the first two are episodes */
    bool started;
} wave;

static void advance_group(void *context, size_t index) {
    const wave *now = context;
    lane_group *group = &now->job->groups[index];
    uint32_t begin = now->count * index / now->n_groups;
    uint32_t end = now->count * (index + 1) / now->n_groups;
    if (!now->started)
        group_start(group, &now->job->plan, now->first + begin, end - begin);
    group_advance(group, &now->job->plan, STEPS_BETWEEN_CHECKS);
}

/* False if it was interrupted. */
static bool run_wave(wave *now) {
    simulator *job = now->job;
    for (uint32_t active = now->count; active; now->started = true) {
        mdpd_status status = allowance_status(&job->left);
        job->result->status = status_of_both(job->result->status, status);
        if (status != MDPD_OPTIMAL)
            return false;
        team_run(now->n_groups, advance_group, now);
        active = 0;
        for (uint32_t i = 0; i < now->n_groups; i++)
            active += job->groups[i].active;
    }
    for (uint32_t i = 0; i < now->n_groups; i++) {
        job->result->cut_short += job->groups[i].cut_short;
        job->total_length += job->groups[i].total_length;
    }
    job->result->episodes += now->count;
    return true;
}

static void report_progress(const simulator *job) {
    const mdpd_monitor *monitor = &job->options->monitor;
    mdpd_step step = {.iteration = job->result->episodes, .error_bound = INFINITY};
    if (monitor->progress)
        monitor->progress(monitor->context, &step, INFINITY);
}

/* Waves start small, so that a run that is stopped early has something to show. */
static bool run_waves(simulator *job) {
    uint32_t cores = team_cores(), most = MOST_GROUPS_A_CORE * cores;
    if (!(job->groups = mem_new(lane_group, MIN(most, job->episodes.count))))
        return fail_memory(job->error);
    for (uint32_t size = cores; job->result->episodes < job->episodes.count;
         size = MIN(2 * size, most)) {
        wave now = {job, job->result->episodes, 0, 0, false};
        now.count = MIN(size * GROUP_LANES, job->episodes.count - now.first);
        now.n_groups = MIN(now.count, roundup(howmany(now.count, GROUP_LANES), cores));
        if (!run_wave(&now))
            break;
        report_progress(job);
    }
    return true;
}

static bool add_trajectory(mdpd_simulation *result, uint32_t steps) {
    mdpd_trajectory *one = &result->trajectories[result->n_trajectories++];
    one->n_moves = MIN(steps, LIMIT_TRAJECTORY_MOVES);
    return (one->states = mem_new(uint32_t, one->n_moves + 1)) &&
           (one->actions = mem_new(uint32_t, one->n_moves)) &&
           (one->rewards = mem_new(double, one->n_moves));
}

static void keep_trajectories(mdpd_simulation *result, uint32_t count) {
    while (result->n_trajectories > count) {
        const mdpd_trajectory *last = &result->trajectories[--result->n_trajectories];
        mem_free(last->states);
        mem_free(last->actions);
        mem_free(last->rewards);
        mem_free(last->times);
    }
}

static bool run_in_lockstep(simulator *job) {
    mdpd_simulation *result = job->result;
    if (!alias_tables_build(&job->plan.tables, job->model, &job->episodes, job->plan.horizon,
                            job->error) ||
        !run_waves(job))
        return false;
    for (uint32_t i = 0; i < MIN(job->episodes.trajectories, result->episodes); i++) {
        mdpd_trajectory *one = &result->trajectories[i];
        if (!add_trajectory(result, one->length) ||
            (job->plan.clock && !(one->times = mem_new(double, one->n_moves + 1))))
            return fail_memory(job->error);
        replay_episode(&job->plan, job->model, i, one);
    }
    return true;
}

static bool run_stagewise_waves(simulator *job) {
    mdpd_simulation *result = job->result;
    for (uint32_t size = FIRST_STAGEWISE_WAVE; result->episodes < job->episodes.count;
         size = MIN(4 * size, LARGEST_STAGEWISE_WAVE)) {
        stagewise_wave now = {.model = job->model,
                              .policy = job->episodes.policy,
                              .plan = &job->plan,
                              .left = &job->left,
                              .first = result->episodes,
                              .count = MIN(size, job->episodes.count - result->episodes)};
        if (!stagewise_run(&now, job->error))
            return false;
        result->status = status_of_both(result->status, now.status);
        if (now.status != MDPD_OPTIMAL)
            break;
        result->episodes += now.count;
        result->cut_short += now.cut_short;
        job->total_length += now.total_length;
        report_progress(job);
    }
    return true;
}

/* To replay an episode would read the stages again, so trajectories are written on the way. */
static bool run_stagewise(simulator *job) {
    mdpd_simulation *result = job->result;
    bool ready = alias_tables_build_start(&job->plan.tables, job->model, &job->episodes);
    while (ready && result->n_trajectories < job->episodes.trajectories)
        ready = add_trajectory(result, result->steps);
    if (!(ready || fail_memory(job->error)) || !run_stagewise_waves(job))
        return false;
    keep_trajectories(result, result->episodes);
    for (uint32_t i = 0; i < result->n_trajectories; i++)
        result->trajectories[i].n_moves =
            MIN(result->trajectories[i].length, LIMIT_TRAJECTORY_MOVES);
    return true;
}

static bool describe_returns(simulator *job) {
    mdpd_simulation *result = job->result;
    if (!result->episodes)
        return true;
    double time = 0;
    for (uint32_t i = 0; job->plan.times && i < result->episodes; i++)
        time += job->plan.times[i];
    result->mean_time = job->plan.times ? time / result->episodes : NAN;
    if (!summarize_returns(result))
        return fail_memory(job->error);
    result->mean_length = (double)job->total_length / result->episodes;
    return true;
}

mdpd_simulation *mdpd_simulate(const mdpd_model *model, const mdpd_options *options,
                               const mdpd_episodes *episodes, mdpd_error *error) {
    if (is_general(model, options))
        return simulate_generally(model, options, episodes, error);
    const mdpd_options implied = with_implied_options(*options);
    simulator job = {.model = model,
                     .options = &implied,
                     .episodes = *episodes,
                     .left = allowance_of(options),
                     .result = mem_new_zero(mdpd_simulation, 1),
                     .error = error};
    mdpd_simulation *result = job.result;
    if (!result) {
        mem_explain_failure(error);
        return NULL;
    }
    result->mean = result->standard_deviation = result->standard_error = result->mean_length =
        result->mean_time = result->optimal_value = NAN;
    team_enter();
    bool done = check_request(&job) && plan_episodes(&job) &&
                (!job.episodes.policy ||
                 (model->stages || model->factors ? run_stagewise : run_in_lockstep)(&job)) &&
                describe_returns(&job);
    team_leave();
    alias_tables_free(&job.plan.tables);
    mem_free(job.groups);
    scratch_free(&job.owned);
    mem_free((void *)job.optimal.actions);
    if (!done)
        mdpd_simulation_free(take(result));
    return result;
}

void mdpd_simulation_free(mdpd_simulation *simulation) {
    if (!simulation)
        return;
    keep_trajectories(simulation, 0);
    mem_free(simulation->trajectories);
    mem_free(simulation->returns);
    mem_free(simulation->sorted);
    mem_free(simulation);
}
