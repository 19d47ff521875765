#include "analysis/shared.h"
#include "api/policy_input.h"
#include "base/clock.h"
#include "base/limits.h"
#include "base/memory.h"
#include "formats/label_input.h"
#include "formats/values.h"
#include "model/clock.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

enum {
    HISTOGRAM_BINS = 30
};

/* As Gymnasium does: evenly among the cells marked S, or else in the first. */
static void start_on_map(const json_t *map, double *weights) {
    size_t cells = 0, starts = 0;
    for (size_t i = 0; i < json_array_size(map); i++) {
        span row = span_trim(value_span(json_array_get(map, i)));
        for (size_t column = 0; column < row.length; column++)
            starts += (size_t)(weights[cells++] = toupper((unsigned char)row.data[column]) == 'S');
    }
    for (size_t cell = 0; cell < cells; cell++)
        weights[cell] = starts ? weights[cell] / (double)starts : cell == 0;
}

/* The caller frees `*on_map`, even on failure. */
static bool choose_start(const api_call *call, mdpd_episodes *episodes, double **on_map,
                         mdpd_error *error) {
    const json_t *map = member(member(call->members, "grid"), "map");
    episodes->start = call->start->state;
    episodes->start_weights = call->start->weights;
    if (call->start->is_given || !map)
        return true;
    if (!(episodes->start_weights = *on_map = mem_new_zero(double, call->model->n_states)))
        return fail_memory(error);
    start_on_map(map, *on_map);
    return true;
}

/* One past its limit is too large, rather than invalid. */
static bool read_size(const api_call *call, const char *key, uint32_t least, uint32_t limit,
                      uint32_t *size, mdpd_error *error) {
    uint64_t count = *size;
    if (!read_count(member(call->members, key), PATH(key), least, UINT64_MAX, &count, error))
        return false;
    *size = count;
    if (count > limit)
        error_set(error, MDPD_TOO_LARGE, pointer_to(PATH(key)).text,
                  "%s is %zu, past the limit of %u", key, (size_t)count, limit);
    return count <= limit;
}

static void write_quantiles(writer *out, const mdpd_simulation *simulation) {
    static const char *const shares[] = {"0.01", "0.05", "0.1",  "0.25", "0.5",
                                         "0.75", "0.9",  "0.95", "0.99"};
    write_open(out, '{');
    for (size_t i = 0; i < sizeof shares / sizeof *shares; i++)
        write_number(write_key(out, shares[i]),
                     mdpd_simulation_quantile(simulation, strtod(shares[i], NULL)));
    write_close(out, '}');
}

/* Of the finite returns: an episode that misses its goal may have another. */
static void write_histogram(writer *out, const mdpd_simulation *simulation) {
    const double *sorted = simulation->sorted;
    size_t counted = 0, end = simulation->episodes;
    while (counted < end && isinf(sorted[counted]))
        counted++;
    while (counted < end && isinf(sorted[end - 1]))
        end--;
    double least = counted < end ? sorted[counted] : 0, most = counted < end ? sorted[end - 1] : 0;
    double edges[HISTOGRAM_BINS + 1];
    size_t bins = most > least ? HISTOGRAM_BINS : counted < end;
    for (size_t i = 0; i <= bins; i++)
        edges[i] = i == bins ? most : least + (most - least) * ((double)i / (double)bins);
    write_open(out, '{');
    write_numbers(write_key(out, "edges"), edges, bins ? bins + 1 : 0);
    write_open(write_key(out, "counts"), '[');
    for (size_t bin = 1; bin <= bins; bin++) {
        size_t before = counted;
        while (counted < end && (bin == bins || sorted[counted] < edges[bin]))
            counted++;
        write_integer(out, (int64_t)(counted - before));
    }
    write_close(out, ']');
    write_close(out, '}');
}

static void write_shares(writer *out, const mdpd_simulation *simulation, double level) {
    double below = 0, above = 0;
    for (uint32_t i = 0; i < simulation->episodes; i++) {
        below += simulation->returns[i] < level;
        above += simulation->returns[i] > level;
    }
    write_number(write_key(out, "share_below"), below / simulation->episodes);
    write_number(write_key(out, "share_above"), above / simulation->episodes);
}

static void write_trajectory(writer *out, const mdpd_model *model, const mdpd_trajectory *one,
                             double earned) {
    write_open(out, '{');
    write_number(write_key(out, "return"), earned);
    write_integer(write_key(out, "length"), one->length);
    write_bool(write_key(out, "cut_short"), one->cut_short);
    write_open(write_key(out, "states"), '[');
    for (uint32_t i = 0; i <= one->n_moves; i++)
        write_label_at(out, model->state_labels, one->states[i]);
    write_close(out, ']');
    write_open(write_key(out, "actions"), '[');
    for (uint32_t i = 0; i < one->n_moves; i++)
        write_label_at(out, model->action_labels, one->actions[i]);
    write_close(out, ']');
    write_numbers(write_key(out, "rewards"), one->rewards, one->n_moves);
    if (one->times)
        write_numbers(write_key(out, "times"), one->times, one->n_moves + 1);
    write_close(out, '}');
}

static void write_simulation(api_call *call, const mdpd_simulation *simulation) {
    writer *out = &call->answer.outline;
    write_string(write_key(out, "status"), mdpd_status_names[simulation->status]);
    write_string(write_key(out, "criterion"), mdpd_criterion_names[call->options.criterion]);
    write_integer(write_key(out, "episodes"), simulation->episodes);
    write_integer(write_key(out, "steps"), simulation->steps);
    write_integer(write_key(out, "cut_short"), simulation->cut_short);
    write_number(write_key(out, "mean"), simulation->mean);
    write_number(write_key(out, "standard_error"), simulation->standard_error);
    write_number(write_key(out, "standard_deviation"), simulation->standard_deviation);
    if (!isnan(simulation->optimal_value))
        write_number(write_key(out, "optimal_value"), simulation->optimal_value);
    write_number(write_key(out, "min"), mdpd_simulation_quantile(simulation, 0));
    write_number(write_key(out, "max"), mdpd_simulation_quantile(simulation, 1));
    write_quantiles(write_key(out, "quantiles"), simulation);
    write_histogram(write_key(out, "histogram"), simulation);
    write_number(write_key(out, "mean_length"), simulation->mean_length);
    if (has_clock(call->model))
        write_number(write_key(out, "mean_time"), simulation->mean_time);
    write_open(write_key(out, "trajectories"), '[');
    for (uint32_t i = 0; i < simulation->n_trajectories; i++)
        write_trajectory(out, call->model, &simulation->trajectories[i], simulation->returns[i]);
    write_close(out, ']');
}

/* What `mean` estimates, in the time that is left. It is NaN where the solver cannot prove it, as
 * for a total that has no limit; such a policy can still be simulated. */
static bool find_start_value(const api_call *call, const mdpd_policy *policy, const allowance *left,
                             mdpd_simulation *simulation, double *value, mdpd_error *error) {
    *value = simulation->optimal_value;
    if (!call->start->is_given || !policy || is_interruption(simulation->status))
        return true;
    mdpd_options options = side_options(&call->options);
    options.time_limit = fmax(0, left->deadline - clock_seconds());
    options.monitor.progress = NULL;
    options.temperature = 0; /* a return holds no entropy */
    mdpd_evaluation *evaluation = mdpd_evaluate(call->model, &options, policy, false, error);
    if (!evaluation)
        return error->code == MDPD_INVALID || error->code == MDPD_TOO_LARGE;
    const mdpd_solution *earned = evaluation->earned;
    if (earned->status == MDPD_OPTIMAL)
        *value = start_mean_of(call->start, earned->gain ? earned->gain : earned->values).value;
    else if (is_interruption(earned->status))
        simulation->status = earned->status;
    mdpd_evaluation_free(evaluation);
    return true;
}

static bool run_episodes(api_call *call, const mdpd_episodes *episodes, double level,
                         mdpd_error *error) {
    double began = clock_seconds(), start_value;
    allowance left = allowance_of(&call->options);
    mdpd_simulation *simulation = mdpd_simulate(call->model, &call->options, episodes, error);
    bool ok = simulation &&
              find_start_value(call, episodes->policy, &left, simulation, &start_value, error);
    if (ok) {
        call->solve_seconds = clock_seconds() - began;
        write_simulation(call, simulation);
        if (!isnan(level))
            write_shares(&call->answer.outline, simulation, level);
        if (call->start->is_given)
            answer_add_scalar(&call->answer, MEMBER_START_VALUE, start_value);
        ok = call_finish(call, simulation->status, error);
    }
    mdpd_simulation_free(simulation);
    return ok;
}

static bool simulate(api_call *call, mdpd_error *error) {
    mdpd_policy policy;
    double *on_map = NULL, level = NAN;
    mdpd_episodes episodes = {.count = DEFAULT_EPISODES, .trajectories = DEFAULT_TRAJECTORIES};
    bool ok = read_policy(call, &policy, error) && choose_start(call, &episodes, &on_map, error) &&
              read_number(member(call->members, "level"), PATH("level"), -DBL_MAX, DBL_MAX, &level,
                          error) &&
              read_size(call, "episodes", 1, LIMIT_EPISODES, &episodes.count, error) &&
              read_size(call, "steps", 1, LIMIT_HORIZON, &episodes.steps, error) &&
              read_size(call, "trajectories", 0, LIMIT_TRAJECTORIES, &episodes.trajectories, error);
    episodes.policy = policy.actions ? &policy : NULL;
    ok = ok && (call->only_checks || run_episodes(call, &episodes, level, error));
    mem_free(on_map);
    policy_free(&policy);
    return ok;
}

const api_operation simulate_operation = {
    .name = "simulate",
    .keys = (const char *const[]){"policy", "policy_by_stage", "policy_formula", "episodes",
                                  "steps", "trajectories", "level", NULL},
    .needs_outcomes = true,
    .run = simulate};
