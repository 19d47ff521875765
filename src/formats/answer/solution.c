#include "formats/answer/solution.h"

#include "formats/answer/nature_rows.h"
#include "solve/options.h"

#include "model/stages.h"

#include <sys/param.h>

/* About the bytes of a number in an answer, with its comma. */
#define NUMBER_BYTES 20.0

static double finite_or_nan(double bound) {
    return isfinite(bound) ? bound : NAN;
}

void write_bound(writer *out, double bound) {
    write_number(out, finite_or_nan(bound));
}

void write_step(writer *out, const mdpd_step *step) {
    write_open(out, '{');
    write_integer(write_key(out, "iteration"), (int64_t)step->iteration);
    write_number(write_key(out, "residual"), step->residual);
    write_number(write_key(out, "total_change"), step->total_change);
    write_bound(write_key(out, "error_bound"), step->error_bound);
    write_integer(write_key(out, "policy_changes"), step->policy_changes);
    write_numbers(write_key(out, "tracked"), step->tracked, step->n_tracked);
    write_close(out, '}');
}

static void write_step_at(writer *out, const void *history, size_t index) {
    write_step(out, (const mdpd_step *)history + index);
}

static void add_settings(answer_parts *whole, const mdpd_model *model, const mdpd_options *options,
                         mdpd_criterion criterion) {
    writer *out = &whole->outline;
    write_string(write_key(out, "criterion"), mdpd_criterion_names[criterion]);
    write_string(write_key(out, "objective"), options->minimize ? "minimize" : "maximize");
    if (criterion != MDPD_AVERAGE && criterion != MDPD_REACH)
        answer_add_scalar(whole, MEMBER_GAMMA, options->gamma);
    if (options->horizon)
        answer_add_scalar(whole, MEMBER_HORIZON, options->horizon);
    if (options->temperature > 0)
        write_number(write_key(out, "temperature"), options->temperature);
    if (is_robust(model, options))
        write_string(write_key(out, "nature"), options->nature_helps ? "best" : "worst");
    write_string(write_key(out, "algorithm"), mdpd_algorithm_names[options->algorithm]);
}

static void add_arrays(answer_parts *whole, const mdpd_model *model,
                       const mdpd_solution *solution) {
    const member_data arrays[] = {
        {MEMBER_VALUES, .array = solution->values},
        {MEMBER_POLICY, .array = solution->policy},
        {MEMBER_POLICY_PROBABILITIES, .array = solution->policy_probabilities,
         .first_pair = model->first_pair, .pair_action = model->action},
        {MEMBER_GAIN, .array = solution->gain},
        {MEMBER_Q_VALUES, .array = solution->q_values, .first_pair = model->first_pair,
         .pair_action = model->action},
        {MEMBER_OPTIMAL_ACTIONS, .array = solution->optimal_actions,
         .first_pair = model->first_pair, .pair_action = model->action},
        {MEMBER_POLICY_BY_STAGE, .array = solution->policy_by_stage, .stages = solution->stages},
        {MEMBER_POLICY_PROBABILITIES_BY_STAGE, .array = solution->policy_probabilities_by_stage,
         .stages = solution->stages, .first_pair = pairs_vary(model) ? NULL : model->first_pair,
         .pair_action = pairs_vary(model) ? NULL : model->action},
        {MEMBER_VALUES_BY_STAGE, .array = solution->values_by_stage,
         .stages = solution->stages + 1},
        {MEMBER_Q_VALUES_BY_STAGE, .array = solution->q_values_by_stage,
         .stages = solution->stages},
    };
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        if (arrays[i].array)
            answer_add(whole, arrays[i]);
}

/* The bound grows by the rounding of a mean of values, so that it covers `start_value` too. */
static void add_start_and_bound(answer_parts *whole, const start_states *start,
                                const mdpd_solution *solution) {
    double bound = solution->error_bound;
    if (start->is_given) {
        start_mean mean = start_mean_of(start, solution->gain ? solution->gain : solution->values);
        answer_add_scalar(whole, MEMBER_START_VALUE, mean.value);
        bound = mean.rounding ? nextafter(bound + mean.rounding, INFINITY) : bound;
    }
    answer_add_scalar(whole, MEMBER_ERROR_BOUND, finite_or_nan(bound));
}

static void write_method_at(writer *out, const void *names, size_t index) {
    write_string(out, ((const char *const *)names)[index]);
}

static void write_methods(writer *out, uint32_t methods) {
    const char *used[MDPD_METHOD_COUNT];
    size_t count = 0;
    for (int method = 0; method < MDPD_METHOD_COUNT; method++)
        if (methods >> method & 1)
            used[count++] = mdpd_method_names[method];
    write_list(out, count, 1, write_method_at, used);
}

void answer_add_solution(answer_parts *whole, const mdpd_model *model, const mdpd_options *options,
                         const start_states *start, const mdpd_solution *solution) {
    writer *out = &whole->outline;
    write_string(write_key(out, "status"), mdpd_status_names[solution->status]);
    write_bool(write_key(out, "converged"), solution->status == MDPD_OPTIMAL);
    add_settings(whole, model, options, solution->criterion);
    add_arrays(whole, model, solution);
    if (options->nature_model && solution->nature_model)
        answer_add_nature_rows(whole, solution->nature_model, options->minimize);
    add_start_and_bound(whole, start, solution);
    write_bound(write_key(out, "tolerance"), solution->tolerance);
    write_methods(write_key(out, "methods"), solution->methods);
    write_integer(write_key(out, "iterations"), (int64_t)solution->iterations);
    write_list(write_key(out, "history"), whole->omits_history ? 0 : solution->history_length,
               8 + options->n_track, write_step_at, solution->history);
}

/* Of the longest action; or of the last, where they are only numbered or are by variable. */
static double action_bytes(label_space actions) {
    bool is_listed = actions.set && !labels_variables(actions.set);
    size_t longest = 1;
    char digits[NUMBER_TEXT_MAX];
    for (uint32_t i = is_listed || !actions.count ? 0 : actions.count - 1; i < actions.count; i++) {
        size_t bytes = 0;
        for (uint32_t part = 0; part < label_part_count(actions.set); part++) {
            datum item = label_part(actions.set, i, part);
            bytes += datum_text(item, digits).length + (item.kind == DATUM_TEXT ? 3 : 1);
        }
        longest = MAX(longest, bytes);
    }
    return (double)longest;
}

double answer_solution_bytes(const answer_parts *whole, const mdpd_model *model,
                             const mdpd_options *options, int more) {
    double states = answer_state_count(whole), action = action_bytes(whole->actions);
    double stages = options->horizon;
    double number_lists = 1 + more + (options->criterion == MDPD_AVERAGE) +
                          (options->values_by_stage ? stages + 1 : 0);
    double bytes = number_lists * (states * NUMBER_BYTES + 2) +
                   (1 + stages + options->optimal_actions) * (states * action + 2);
    if (options->q_values) {
        double pairs = (double)model->n_pairs / whole->states.count * states;
        bytes += (1 + (options->q_values_by_stage ? stages : 0)) *
                 (pairs * NUMBER_BYTES + (states * whole->actions.count - pairs) * sizeof "null");
    }
    if (options->temperature > 0) /* at the least, each probability is a 0 and a comma */
        bytes += (1 + stages) * states * (NUMBER_BYTES + 2.0 * whole->actions.count);
    return bytes;
}
