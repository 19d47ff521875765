#include "api/input.h"

#include "api/job_policy.h"
#include "base/clock.h"
#include "base/memory.h"
#include "formats/body.h"
#include "formats/constraints.h"
#include "formats/goal.h"
#include "formats/measures.h"
#include "formats/pairings.h"
#include "formats/values.h"
#include "model/stages.h"

#include <math.h>

/* What checking a job may spend on expanding its formulas: about as much as storing it. */
#define CHECKED_TRANSITIONS 1e5
#define CHECKING_SECONDS 0.02

static document start_document(const api_operation *operation, const api_request *request,
                               mdpd_error *error) {
    edition rules = request->edition ? request->edition : EDITION_LATEST;
    return (document){.job = {request->monitor, error, request->max_body, .edition = rules},
                      .operation_keys = operation->keys};
}

bool input_open(api_input *input, const api_operation *operation, const api_request *request,
                mdpd_error *error) {
    *input = (api_input){.request = request,
                         .query = start_document(operation, request, error),
                         .body = start_document(operation, request, error)};
    for (size_t i = 0; i < request->n_parameters; i++)
        if (!document_read_parameter(&input->query, request->parameters[i].name,
                                     request->parameters[i].value))
            return false;
    return true;
}

static bool merge_settings(json_t *both, const json_t *lower, const json_t *upper) {
    for (const char *const *key = keys_of_settings; *key; key++) {
        json_t *under = json_object_get(lower, *key), *over = json_object_get(upper, *key);
        bool is_listed = strcmp(*key, "constraints") == 0 && constraints_are_listed(under);
        if (!(is_listed || json_is_object(under)) || !json_is_object(over) ||
            (strcmp(*key, "constraints") == 0 && constraints_are_listed(over)))
            continue;
        json_t *merged = json_object();
        if (json_object_set_new(both, *key, merged) != 0 ||
            !(is_listed ? constraints_to_settings(under, merged)
                        : json_object_update(merged, under) == 0) ||
            json_object_update(merged, over) != 0)
            return false;
    }
    return true;
}

static bool overlay(document *body, const json_t *lower, const json_t *upper) {
    json_t *both = options_overlay(lower, upper);
    bool ok = both && merge_settings(both, lower, upper);
    json_decref(body->members);
    body->members = both;
    return ok || fail_memory(body->job.error);
}

bool input_inherit(api_input *input, const json_t *members) {
    return overlay(&input->body, members, input->body.members);
}

bool input_read_body(api_input *input, buffer *bytes) {
    const api_request *request = input->request;
    document *body = &input->body;
    bool is_needed = bytes->length || !member(input->query.members, "model");
    if (!document_adopt_columns(body, member(input->query.members, "columns")))
        return false;
    bool ok = request->n_parts ? document_read_parts(body, request->parts, request->n_parts)
                               : !is_needed || document_read(body, bytes, request->content_type,
                                                             request->content_encoding);
    buffer_free(bytes);
    for (size_t i = 0; i < request->n_parts; i++)
        buffer_free(&request->parts[i].bytes);
    body->keys_given |= input->query.keys_given;
    return ok && overlay(body, body->members, input->query.members);
}

static bool check_operation(const document *body, const api_operation *operation) {
    const json_t *named = member(body->members, "operation");
    if (member(body->members, "scenarios"))
        return fail_at(body->job.error, "/scenarios",
                       "\"scenarios\" make a batch; post it to /batch or /jobs, or run mdpd batch");
    return !named ||
           (json_is_string(named) && span_is_any_case(value_span(named), operation->name)) ||
           fail_at(body->job.error, "/operation",
                   "this is a request to %s; leave \"operation\" out, or post it to /jobs",
                   operation->name);
}

bool input_acquire_model(api_input *input) {
    const json_t *id = member(input->body.members, "model");
    if (!id)
        return true;
    const api_library *library = input->request->library;
    mdpd_error *error = input->body.job.error;
    const char *part = key_of_a_fixed_part(input->body.keys_given);
    if (input->body.rows.kind || part)
        return fail_in(error, PATH(part ? part : "model"),
                       "\"model\" names a stored model, so the request cannot also give %s",
                       part ? span_quoted(span_of(part)).text : "rows");
    if (!json_is_string(id))
        return refuse_value(id, PATH("model"), "the id of a stored model", error);
    if (!library)
        return fail_at(error, "/model", "there are no stored models here; give the model itself");
    input->stored = library->acquire_model(library->context, json_string_value(id), error);
    if (!input->stored && error->code == MDPD_NOT_FOUND)
        error_point_to(error, PATH("model"));
    input->lent = input->stored ? &input->stored->loaded : NULL;
    return input->stored && input_inherit(input, input->stored->members);
}

/* As model_factors.flat_work: a fraction of a second. A step drawn from rows is many times quicker
 * than one drawn from the formulas. */
#define SIMULATED_ROWS_WORTH 3e8

static bool build_model(api_input *input, const api_operation *operation, input_purpose purpose,
                        const expansion_memo *memo) {
    const api_request *request = input->request;
    const char *option_keys[MOST_OPTION_KEYS];
    list_option_keys(option_keys);
    model_need need = {.keep_outcomes = purpose == INPUT_TO_STORE || purpose == INPUT_TO_VARY ||
                                        asks_for_balls(input->body.members) ||
                                        (purpose == INPUT_TO_RUN && operation->needs_outcomes),
                       .awaits_rewards = purpose == INPUT_TO_VARY,
                       .awaits_weights = purpose == INPUT_TO_STORE || purpose == INPUT_TO_VARY,
                       .is_about_measures = operation->is_about_measures,
                       .needs_gamma = purpose != INPUT_TO_VARY && !operation->gamma_is_optional,
                       .memo = memo ? *memo : (expansion_memo){0},
                       .most_built = INFINITY,
                       .option_keys = option_keys,
                       .limits = {request->monitor, request->expanding, request->max_solve_time,
                                  request->timed_from ? request->timed_from : clock_seconds()}};
    if (operation->needs_outcomes)
        need.memo.rows_worth = SIMULATED_ROWS_WORTH;
    need.draws_actions = purpose == INPUT_TO_RUN && member(input->body.members, "formulas") &&
                         job_policy_draws(request->library, input->body.members);
    if (purpose == INPUT_TO_CHECK) {
        need.most_built = CHECKED_TRANSITIONS;
        need.limits = (watch){request->monitor, NULL, CHECKING_SECONDS, clock_seconds()};
    } else if (operation->most_built) {
        need.counts_exactly = true;
        if (!operation->most_built(input->body.members, &need.most_built, input->body.job.error))
            return false;
    }
    return document_build_model(&input->body, &need, &input->own);
}

static bool check_no_parameters(const document *body) {
    return !member(body->members, "parameters") ||
           fail_at(body->job.error, "/parameters",
                   "this model is not formulas, so it has no parameters");
}

bool input_make_model(api_input *input, const api_operation *operation, input_purpose purpose,
                      const expansion_memo *memo) {
    document *body = &input->body;
    const loaded_model *lent = input->lent;
    if (!lent || lent->is_expanded)
        return build_model(input, operation, purpose, memo);
    if (!check_no_parameters(body))
        return false;
    if (body->rewards || body->tables[TABLE_REWARDS].key)
        return document_replace_rewards(body, lent, &input->own);
    return !lent->lacks_rewards || asks_to_reach(body->members) ||
           fail_at(body->job.error, "/rewards",
                   "\"rewards\" is missing; give them in each scenario, or beside the model");
}

bool input_read(api_input *input, const api_operation *operation, buffer *bytes,
                input_purpose purpose) {
    input->is_only_kept = purpose == INPUT_TO_STORE;
    return input_read_body(input, bytes) && check_operation(&input->body, operation) &&
           input_acquire_model(input) && input_make_model(input, operation, purpose, NULL) &&
           input_read_options(input, operation);
}

/* A model that is only kept needs none yet. */
static bool apply_weights(api_input *input, const api_operation *operation) {
    const loaded_model *loaded = input_model(input);
    const json_t *members = input->body.members;
    mdpd_error *error = input->body.job.error;
    if (member(members, "weights") && !loaded->is_weighted) {
        double weights[LIMIT_MEASURES + 1] = {0};
        return (read_weights(members, loaded->model, weights, error) &&
                (input->weighted = model_with_objective(loaded->model, weights, error)));
    }
    if (!loaded->without_weights || input->is_only_kept || operation->is_about_measures ||
        asks_to_reach(members))
        return true;
    *error = *loaded->without_weights;
    return false;
}

static bool check_stages(const api_input *input) {
    const mdpd_model *rows = rows_of_stages(input_model(input)->model);
    return !rows || check_schedule(rows, input->options.solver.horizon, &input->options.start,
                                   input->body.job.error);
}

bool input_read_options(api_input *input, const api_operation *operation) {
    const document *body = &input->body;
    const loaded_model *loaded = input_model(input);
    if (!options_read(body->members, loaded->model, loaded->has_costs, operation->gamma_is_optional,
                      &input->options, body->job.error))
        return false;
    if (!input->options.solver.final_values)
        input->options.solver.final_values = loaded->extras.final_values;
    bool has_work = !operation->most_built && loaded->model->first_pair;
    pairing_facts facts = {body->members,
                           loaded->model,
                           &input->options.solver,
                           operation->name,
                           {input->stored ? input->stored->members : NULL, loaded->extras.options}};
    return (input->is_only_kept || check_pairings(&facts, body->job.error)) &&
           check_stages(input) &&
           check_measures_to_report(body->members, loaded->model, body->job.error) &&
           apply_weights(input, operation) &&
           read_goal(body->members, input_posed_model(input), has_work ? &input->with_goal : NULL,
                     body->job.error);
}

bool input_warm_start(api_input *input) {
    const char *id = options_warm_start_id(input->body.members);
    const api_library *library = input->request->library;
    reading *job = &input->body.job;
    if (!id)
        return true;
    if (!library)
        return fail_at(job->error, "/initial_values",
                       "initial_values must be one number for each state; there are no jobs here");
    buffer answer = {0};
    bool found = library->read_answer(library->context, id, &answer, job->error);
    if (!found)
        error_point_to(job->error, PATH("initial_values"));
    bool ok = found && options_warm_start(&input->options, &answer,
                                          input_model(input)->model->n_states, job);
    buffer_free(&answer);
    return ok;
}

void input_close(api_input *input, bool failed) {
    if (failed) {
        loaded_locate_option(&input->own, input->body.members, input->body.job.error);
        key_respell_pointer(input->body.keys_given, input->body.job.error);
    }
    mdpd_model_free(input->with_goal);
    mdpd_model_free(input->weighted);
    options_free(&input->options);
    document_free(&input->body);
    if (input->request->n_parameters)
        document_free(&input->query);
    loaded_model_free(&input->own);
    if (input->stored)
        input->request->library->release_model(input->request->library->context, input->stored);
}
