#include "formats/options.h"

#include "base/memory.h"
#include "formats/by_variable.h"
#include "formats/goal.h"
#include "formats/json/body.h"
#include "formats/label_input.h"
#include "formats/measures.h"
#include "formats/values.h"
#include "model/uncertainty.h"

#include <math.h>

/* The value and the place of a top-level key. */
#define OPTION(key) member(members, key), PATH(key)

bool read_objective(const json_t *members, bool has_costs, bool *minimize, mdpd_error *error) {
    has_costs &= !member(members, "weights");
    int choice = has_costs;
    if (!read_choice(OPTION("objective"), (const char *[]){"maximize", "minimize"}, 2, &choice,
                     error))
        return false;
    *minimize = choice;
    return choice || !has_costs ||
           fail_at(error, "/objective",
                   "costs are minimized; to maximize these numbers, call them rewards");
}

bool read_penalty(const json_t *members, bool has_costs, bool *minimize, mdpd_error *error) {
    *minimize = has_costs;
    return asks_to_reach(members) || member(members, "weights") ||
           read_objective(members, has_costs, minimize, error);
}

static bool check_criterion(const json_t *members, mdpd_criterion criterion, double gamma,
                            mdpd_error *error) {
    const char *name = mdpd_criterion_names[criterion];
    const char *discount = member(members, "discount_rate") ? "discount_rate" : "gamma";
    bool is_undiscounted = criterion == MDPD_TOTAL || criterion == MDPD_REACH;
    if (criterion == MDPD_FINITE_HORIZON && !member(members, "horizon"))
        return fail_at(error, "/horizon", "finite_horizon needs \"horizon\", the number of stages");
    if (criterion != MDPD_FINITE_HORIZON && criterion != MDPD_REACH && member(members, "horizon"))
        return fail_at(error, "/horizon", "the criterion \"%s\" has no horizon; leave one out",
                       name);
    if (criterion == MDPD_REACH && member(members, "final_values"))
        return fail_at(error, "/final_values",
                       "under the criterion \"reach\" only the goal is worth anything; leave "
                       "final_values out");
    if (criterion != MDPD_FINITE_HORIZON && member(members, "final_values"))
        return fail_at(error, "/final_values", "final_values need a \"horizon\" to come after");
    if (!isnan(gamma) && (criterion == MDPD_AVERAGE || (is_undiscounted && gamma != 1)))
        return fail_in(error, PATH(discount), "the criterion \"%s\" has no discount; leave %s out",
                       name, discount);
    return true;
}

/* Without a gamma, the criterion may be yet to come. */
static bool check_goal(const json_t *members, mdpd_criterion criterion, double gamma,
                       bool gamma_is_optional, mdpd_error *error) {
    if (!member(members, "goal"))
        return (criterion != MDPD_REACH && !member(members, "avoid")) || gamma_is_optional ||
               fail_at(error, "/goal",
                       "goal is missing; give the states to reach, or the name of a label");
    return criterion == MDPD_REACH || criterion == MDPD_TOTAL ||
           (criterion == MDPD_DISCOUNTED && gamma == 1) || gamma_is_optional || refuse_goal(error);
}

/* Leaves gamma NaN where there is none. */
static bool read_discount(const json_t *members, mdpd_options *solver, mdpd_error *error) {
    solver->gamma = NAN;
    if (!member(members, "discount_rate"))
        return read_number(OPTION("gamma"), 0, 1, &solver->gamma, error);
    if (member(members, "gamma"))
        return fail_at(error, "/discount_rate",
                       "discount_rate stands for gamma, which is exp(-rate); give only one");
    if (!read_number(OPTION("discount_rate"), 0, LIMIT_TIME, &solver->discount_rate, error))
        return false;
    solver->gamma = exp(-solver->discount_rate);
    return solver->gamma < 1 || solver->discount_rate == 0 ||
           fail_at(error, "/discount_rate",
                   "a discount_rate of %g cannot be told from 0; use a longer unit of time",
                   solver->discount_rate);
}

static bool read_criterion(const json_t *members, bool gamma_is_optional, mdpd_options *solver,
                           mdpd_error *error) {
    uint64_t horizon = 0;
    if (!read_discount(members, solver, error) ||
        !read_count(OPTION("horizon"), 1, LIMIT_HORIZON, &horizon, error))
        return false;
    int criterion = horizon              ? MDPD_FINITE_HORIZON
                    : solver->gamma == 1 ? MDPD_TOTAL
                                         : MDPD_DISCOUNTED;
    if (!read_choice(OPTION("criterion"), mdpd_criterion_names, MDPD_CRITERION_COUNT, &criterion,
                     error) ||
        !check_criterion(members, criterion, solver->gamma, error) ||
        !check_goal(members, criterion, solver->gamma, gamma_is_optional, error))
        return false;
    solver->criterion = criterion;
    solver->horizon = horizon;
    if (isnan(solver->gamma) && criterion != MDPD_DISCOUNTED)
        solver->gamma = 1;
    return !isnan(solver->gamma) || gamma_is_optional ||
           fail_at(error, "/gamma",
                   "gamma is missing; give a discount from 0 to 1 in the body or as ?gamma=0.9, or "
                   "a \"horizon\", or the criterion \"average\"");
}

static bool read_include(const json_t *list, const path *place, mdpd_options *solver,
                         mdpd_error *error) {
    static const char *const names[] = {
        "q_values",    "optimal_actions",   "values_by_stage",
        "nature_rows", "q_values_by_stage", "measures",
        "occupancy",   "stationary",        "distribution_by_stage"};
    /* The others are no work of the solver's: request_includes finds them. */
    bool *wanted[sizeof names / sizeof *names] = {&solver->q_values, &solver->optimal_actions,
                                                  &solver->values_by_stage, &solver->nature_model,
                                                  &solver->q_values_by_stage};
    for (size_t i = 0; i < list_size(list); i++) {
        int part = 0;
        if (!read_choice(list_at(list, i), json_is_array(list) ? PATH_INDEX(place, i) : place,
                         names, sizeof names / sizeof *names, &part, error))
            return false;
        if (wanted[part])
            *wanted[part] = true;
    }
    solver->q_values |= solver->algorithm == MDPD_Q_ITERATION || solver->q_values_by_stage;
    return !(solver->values_by_stage || solver->q_values_by_stage) || solver->horizon ||
           fail_in(error, place, "%svalues_by_stage needs a \"horizon\"",
                   solver->values_by_stage ? "" : "q_");
}

static bool read_scalars(const json_t *members, mdpd_options *solver, mdpd_error *error) {
    int algorithm = MDPD_AUTO;
    bool ok = read_choice(OPTION("algorithm"), mdpd_algorithm_names, MDPD_ALGORITHM_COUNT,
                          &algorithm, error) &&
              read_number(OPTION("tolerance"), 0, LIMIT_VALUE, &solver->tolerance, error) &&
              read_count(OPTION("max_iterations"), 1, UINT64_MAX, &solver->max_iterations, error) &&
              read_number(OPTION("time_limit"), 0, INFINITY, &solver->time_limit, error) &&
              read_count(OPTION("seed"), 0, UINT64_MAX, &solver->seed, error);
    solver->algorithm = algorithm;
    return ok && read_include(OPTION("include"), solver, error);
}

bool asks_for_balls(const json_t *members) {
    return member(members, "l1_radius") || member(members, "confidence");
}

static bool read_operator(const json_t *members, const mdpd_model *model, mdpd_options *solver,
                          mdpd_error *error) {
    int helps = 0;
    if (!read_number(OPTION("temperature"), 0, LIMIT_VALUE, &solver->temperature, error) ||
        !read_number(OPTION("l1_radius"), 0, 2, &solver->l1_radius, error) ||
        !read_number(OPTION("confidence"), 0, 1, &solver->confidence, error) ||
        !read_choice(OPTION("nature"), (const char *[]){"worst", "best"}, 2, &helps, error))
        return false;
    solver->nature_helps = helps;
    bool is_certain = model && !has_intervals(model) && !asks_for_balls(members);
    return !is_certain || !(member(members, "nature") || solver->nature_model) ||
           fail_at(error, solver->nature_model ? "/include" : "/nature",
                   "nature has nothing to choose; give \"l1_radius\", \"confidence\", or the "
                   "columns lower and upper in place of probability");
}

static bool check_count(const json_t *value, const path *place, label_space space,
                        mdpd_error *error) {
    uint64_t stated = space.count;
    return read_count(value, place, 0, UINT64_MAX, &stated, error) &&
           (stated == space.count || fail_in(error, place, "n_%ss is %zu, but the model has %u %ss",
                                             space.noun, (size_t)stated, space.count, space.noun));
}

static bool read_track(const json_t *list, const path *place, const mdpd_model *model,
                       solve_options *options, mdpd_error *error) {
    uint32_t count = 1;
    if (list && !read_labels(states_of(model), list, place, &options->track, &count, error))
        return false;
    if (!list && !(options->track = mem_new_zero(uint32_t, count)))
        return fail_memory(error);
    options->solver.track = options->track;
    options->solver.n_track = count;
    if (count > LIMIT_TRACKED_STATES)
        error_set(error, MDPD_TOO_LARGE, "/track", "track lists %u states, past the limit of %u",
                  count, LIMIT_TRACKED_STATES);
    return count <= LIMIT_TRACKED_STATES;
}

static bool read_values(const json_t *value, const path *place, const mdpd_model *model,
                        double **numbers, mdpd_error *error) {
    return !value || (*numbers = read_numbers_by_label(states_of(model), value, place, error));
}

static bool read_by_state(const json_t *members, const mdpd_model *model, solve_options *options,
                          mdpd_error *error) {
    bool ok = check_count(OPTION("n_states"), states_of(model), error) &&
              check_count(OPTION("n_actions"), actions_of(model), error) &&
              read_track(OPTION("track"), model, options, error) &&
              read_start(states_of(model), member(members, "start"), &options->start, error) &&
              (!member(members, "at") ||
               read_slice(states_of(model), OPTION("at"), &options->at, &options->n_at, error)) &&
              read_values(OPTION("final_values"), model, &options->final_values, error) &&
              (options_warm_start_id(members) ||
               read_values(OPTION("initial_values"), model, &options->initial_values, error));
    options->solver.final_values = options->final_values;
    options->solver.initial_values = options->initial_values;
    return ok;
}

bool options_read(const json_t *members, const mdpd_model *model, bool has_costs,
                  bool gamma_is_optional, solve_options *options, mdpd_error *error) {
    *options = (solve_options){.solver = mdpd_default_options(1)};
    return read_criterion(members, gamma_is_optional, &options->solver, error) &&
           read_objective(members, has_costs && options->solver.criterion != MDPD_REACH,
                          &options->solver.minimize, error) &&
           read_scalars(members, &options->solver, error) &&
           read_operator(members, model, &options->solver, error) &&
           (!model || read_by_state(members, model, options, error));
}

void options_free(solve_options *options) {
    mem_free(options->initial_values);
    mem_free(options->final_values);
    mem_free(options->track);
    mem_free(options->start.weights);
    mem_free(options->at);
    *options = (solve_options){0};
}

const char *options_warm_start_id(const json_t *members) {
    /* In a query string, the values of a model with one state are a string too, but a short one. */
    const json_t *value = member(members, "initial_values");
    double number;
    bool is_number = json_is_string(value) && json_string_length(value) < 20 &&
                     text_to_number(value_span(value), &number);
    return is_number ? NULL : json_string_value(value);
}

bool options_warm_start(solve_options *options, buffer *answer, uint32_t n_states, reading *job) {
    json_reader json;
    token item;
    table values = {.key = "initial_values"};
    bool ok = json_open(&json, job, answer, &item);
    while (ok && !values.rank && json_next(&json, &item))
        ok = span_is(item.key, "values") ? json_read_table(&json, &item, &values)
                                         : json_skip(&json, &item);
    json_close(&json);
    ok = ok && !json.failed &&
         ((values.rank == 1 && values.shape[0] == n_states) ||
          fail_at(job->error, "/initial_values",
                  "that job's answer has %u values, but this model has %u states", values.shape[0],
                  n_states));
    options->solver.initial_values = options->initial_values = take_column(&values.value);
    for (uint32_t state = 0; ok && state < n_states; state++)
        if (!(fabs(options->initial_values[state]) <= LIMIT_VALUE))
            options->initial_values[state] = 0;
    table_free(&values);
    return ok;
}

static bool names_criterion(const json_t *value, mdpd_criterion criterion) {
    return json_is_string(value) &&
           span_is_any_case(value_span(value), mdpd_criterion_names[criterion]);
}

json_t *options_overlay(const json_t *lower, const json_t *upper) {
    if (!lower != !upper)
        return json_incref((json_t *)(lower ? lower : upper));
    json_t *both = json_object();
    /* json_copy would leave out, without a word, a member that it has no memory for. */
    if (lower && json_object_update(both, (json_t *)lower) != 0) {
        json_decref(both);
        return NULL;
    }
    if (!both || !upper)
        return both;
    const json_t *criterion = member(upper, "criterion");
    bool reaches = names_criterion(criterion, MDPD_REACH);
    bool discounts = member(upper, "gamma") || member(upper, "discount_rate");
    if (discounts ||
        (member(upper, "horizon") && !names_criterion(member(lower, "criterion"), MDPD_REACH)))
        json_object_del(both, "criterion");
    if (discounts || names_criterion(criterion, MDPD_AVERAGE) ||
        names_criterion(criterion, MDPD_TOTAL) || reaches) {
        json_object_del(both, "gamma");
        json_object_del(both, "discount_rate");
    }
    if (criterion && !names_criterion(criterion, MDPD_FINITE_HORIZON)) {
        if (!reaches)
            json_object_del(both, "horizon");
        json_object_del(both, "final_values");
    }
    if (json_object_update(both, (json_t *)upper) == 0)
        return both;
    json_decref(both);
    return NULL;
}
