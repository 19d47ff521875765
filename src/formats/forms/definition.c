#include "base/clock.h"
#include "base/extremes.h"
#include "formats/by_variable.h"
#include "formats/forms/formulas.h"
#include "formats/forms/program_measures.h"
#include "formats/options.h"
#include "formats/values.h"
#include "language/factored/factored.h"
#include "language/fault.h"
#include "language/flat/flat.h"
#include "language/staged/staged.h"
#include "model/column.h"
#include "model/variables.h"
#include "solve/factored/operator.h"

#include <math.h>

/* Seconds. However short its `time_limit`, a small model gets an answer that says so. */
#define LEAST_EXPANSION_TIME 0.1

/* ---- Defaults. */

/* Takes `value`. */
static bool add_default(definition_extras *extras, const char *key, json_t *value,
                        source_place place, mdpd_error *error) {
    if (json_object_get(extras->options, key)) {
        json_decref(value);
        return fail_in_source(error, place, "%s is already given, on line %d", key,
                              (int)json_integer_value(json_object_get(extras->lines, key)));
    }
    return (json_object_set_new(extras->options, key, value) == 0 &&
            json_object_set_new(extras->lines, key, json_integer(place.line)) == 0) ||
           fail_memory(error);
}

static bool add_option(const formulas_option *line, const model_need *need,
                       definition_extras *extras, mdpd_error *error) {
    static const char *const of_requests[] = {"model", "operation", "scenarios", "parameters",
                                              "policy_formula"};
    request_key key;
    if (!key_find(span_of(line->name), need->option_keys, &key)) {
        hint meant = key_hint(span_of(line->name), need->option_keys);
        return fail_in_source(error, line->place, "unknown option \"%.60s\"%s", line->name,
                              strstr(meant.text, "did you mean")
                                  ? meant.text
                                  : "; for a value of the model's own, write param");
    }
    bool is_option = key.role == KEY_OPTION;
    for (size_t i = 0; i < sizeof of_requests / sizeof *of_requests; i++)
        is_option &= strcmp(key.meaning, of_requests[i]) != 0;
    return is_option
               ? add_default(extras, key.meaning, json_incref(line->value), line->place, error)
               : fail_in_source(error, line->place, "%s is not an option that formulas can set",
                                line->name);
}

static json_t *start_of(const program *model) {
    json_t *start = json_object();
    for (uint32_t i = model->first_state; start && i < model->first_action; i++) {
        const program_variable *state = &model->variables[i];
        double number = table_value(state->domain, model->start[i - model->first_state]);
        label name =
            state->domain->type == TYPE_NAME ? labels_at(model->graph.names, number) : (label){0};
        json_t *value =
            name.name ? json_stringn_nocheck(name.name, name.length) : json_real(number);
        if (json_object_set_new_nocheck(start, state->name, value) != 0)
            json_decref(take(start));
    }
    return start;
}

bool definition_add_defaults(document *request, const compiled_formulas *compiled,
                             const model_need *need, definition_extras *extras) {
    mdpd_error *error = request->job.error;
    const program *model = compiled->model;
    extras->parameters = json_incref(compiled->parameters);
    if (!(extras->options = json_object()) || !(extras->lines = json_object()))
        return fail_memory(error);
    for (uint32_t i = 0; i < compiled->n_options; i++)
        if (!add_option(&compiled->options[i], need, extras, error))
            return false;
    if (model->start && !add_default(extras, "start", start_of(model), model->start_place, error))
        return false;
    return definition_lay_defaults(request, extras);
}

bool definition_lay_defaults(document *request, const definition_extras *extras) {
    json_t *both = options_overlay(extras->options, request->members);
    if (!both)
        return fail_memory(request->job.error);
    json_decref(request->members);
    request->members = both;
    return true;
}

void loaded_locate_option(const loaded_model *loaded, const json_t *members, mdpd_error *error) {
    if (loaded->is_expanded && error->line && !*error->pointer) /* a fault at some stage */
        snprintf(error->pointer, sizeof error->pointer, "/%s", loaded->form);
    if (loaded->extras.lines && strcmp(error->pointer, "/gamma") == 0 && !member(members, "gamma"))
        error_set(error, error->code, "/gamma",
                  "%s; formulas give it with a line such as: option gamma = 0.9", error->detail);
    const char *key = error->pointer + (*error->pointer == '/');
    size_t length = strcspn(key, "/");
    const json_t *given = json_object_getn(loaded->extras.options, key, length);
    if (!given || error->line || given != json_object_getn(members, key, length))
        return;
    source_place place = {json_integer_value(json_object_getn(loaded->extras.lines, key, length)),
                          1, NULL};
    fault_set(error, error->code, place, "%s", error->detail);
    snprintf(error->pointer, sizeof error->pointer, "/%s", loaded->form);
}

/* ---- The states to start from. */

static bool add_start(const variables *by, const json_t *state, buffer *codes, mdpd_error *error) {
    uint32_t positions[LIMIT_VARIABLES];
    if (!read_variable_positions(by, "state", state, PATH("start"), positions, error))
        return false;
    uint64_t code = 0;
    for (uint32_t i = 0; i < variables_count(by); i++)
        code = code * variables_at(by, i)->count + positions[i];
    return buffer_append(codes, &code, sizeof code) || fail_memory(error);
}

static bool add_starts(const variables *by, const json_t *start, buffer *codes, mdpd_error *error) {
    if (!json_is_object(start) || is_keyed_by_variable(by, start))
        return add_start(by, start, codes, error);
    const char *key;
    json_t *probability;
    json_object_foreach ((json_t *)start, key, probability) {
        json_t *state = json_string_nocheck(key);
        bool ok = state ? add_start(by, state, codes, error) : fail_memory(error);
        json_decref(state);
        if (!ok)
            return false;
    }
    return codes->length || fail_at(error, "/start", "start names no state");
}

static bool read_starts(const json_t *members, const program *model, buffer *codes,
                        mdpd_error *error) {
    const json_t *option = member(members, "only_reachable"), *start = member(members, "start");
    int is_wanted = json_is_true(option);
    if (!json_is_boolean(option) &&
        !read_choice(option, PATH("only_reachable"), (const char *[]){"false", "true"}, 2,
                     &is_wanted, error))
        return false;
    if (!is_wanted)
        return true;
    if (!start)
        return fail_at(error, "/only_reachable",
                       "only_reachable needs a start; add a line such as: start %s = ...",
                       model->variables[model->first_state].name);
    variables *by = flat_state_variables(model);
    bool ok = by ? add_starts(by, start, codes, error) : fail_memory(error);
    variables_free(by);
    return ok;
}

/* ---- The model. */

static bool add_final_values(const flat_space *space, uint32_t horizon, definition_extras *extras,
                             mdpd_error *error) {
    extras->final_values = mem_new(double, flat_states(space));
    return extras->final_values ? flat_final_values(space, horizon, extras->final_values, error)
                                : fail_memory(error);
}

static bool add_policy(const flat_space *space, uint32_t horizon, const watch *limits,
                       definition_extras *extras, mdpd_error *error) {
    extras->policy_is_by_stage = flat_rule_uses_stage(space);
    if (extras->policy_is_by_stage && !horizon)
        return fail_at(error, "/policy_formula",
                       "policy_formula uses stage, which needs a \"horizon\"");
    size_t stages = extras->policy_is_by_stage ? horizon : 1, n_states = flat_states(space);
    bool ok =
        (extras->policy = mem_alloc(stages, n_states * sizeof(uint32_t))) || fail_memory(error);
    for (size_t stage = 0; ok && stage < stages; stage++)
        ok = flat_follow_rule(space, stage, extras->policy + stage * n_states, error) &&
             watch_goes_on(limits, error);
    return ok;
}

/* Only sizes and labels. */
static mdpd_model *make_outline(const flat_space *space, mdpd_error *error) {
    mdpd_model *model = mem_new_zero(mdpd_model, 1);
    if (!model) {
        mem_explain_failure(error);
        return NULL;
    }
    model->n_states = flat_states(space);
    model->n_actions = flat_actions(space);
    if (!flat_labels(space, &model->state_labels, &model->action_labels, error))
        mdpd_model_free(take(model));
    return model;
}

/* The factors show which pair has a fault, and its row says what that is. False with the error set
 * if it is so. */
static bool look_for_fault(const mdpd_model *made, const flat_space *space, const watch *limits,
                           bool *is_suspect, mdpd_error *error) {
    control stops = {.deadline = limits->started + limits->time_limit, .monitor = limits->monitor};
    faulty_pair found;
    if (!find_faulty_pair(made, &stops, &found, error))
        return stops.interrupted && watch_goes_on(limits, error);
    if (!(*is_suspect = found.state != NONE) ||
        flat_check_pair(space, found.state, found.action, limits, error))
        return true;
    if (error->code != MDPD_TOO_LARGE || !error->line)
        return false;
    label_text state = model_state_text(made, found.state);
    if (found.action == NONE)
        return fail_at(error, "/formulas",
                       "state %s has no action; allow one, make the state terminal, or drop it "
                       "with a require before the first action",
                       state.text);
    return fail_at(error, "/formulas",
                   "a value cannot be computed, or leaves its domain, in state %s under action %s; "
                   "there are too many outcomes to say which, so try a smaller model",
                   state.text, model_action_text(made, found.action).text);
}

/* As factored_model. Should the rows lack a fault that the factors have, they are the model. */
static bool factor_if_faultless(const program *code, const flat_space *space,
                                factoring_request *request, mdpd_model **made, mdpd_error *error) {
    bool is_suspect = false;
    bool ok = factored_model(code, space, request, made, error) &&
              (!*made || !(*made)->factors->may_fail ||
               look_for_fault(*made, space, request->limits, &is_suspect, error));
    if (!ok || is_suspect)
        mdpd_model_free(take(*made));
    return ok;
}

static bool try_factors(program **source, flat_space **space, factoring_request *request,
                        mdpd_model **made, mdpd_error *error) {
    bool ok = factor_if_faultless(*source, *space, request, made, error);
    if (*made)
        factored_take_program(*made, take(*source), take(*space));
    return ok;
}

/* Where even one state is too large to write out, only the factors can tell. */
static bool find_size(const program *code, const flat_space *space, factoring_request *factoring,
                      const model_need *need, const watch *limits, model_size *size,
                      mdpd_error *error) {
    flat_size found = {0};
    bool ok = isinf(need->most_built) || (need->counts_exactly ? flat_measure : flat_estimate)(
                                             space, 0, limits, &found, error);
    *size = (model_size){found.pairs, found.transitions, !found.is_exact};
    if (ok || error->code != MDPD_TOO_LARGE || !error->line || !factoring ||
        program_uses_stage(code))
        return ok;
    mdpd_error too_large = *error;
    mdpd_model *made;
    if (!factor_if_faultless(code, space, factoring, &made, error))
        return false;
    *error = too_large;
    if (!made)
        return false;
    *error = (mdpd_error){0};
    *size = (model_size){made->factors->flat_pairs, made->factors->flat_transitions, true};
    mdpd_model_free(made);
    return true;
}

static mdpd_model *expand_without_rows(program **source, flat_space **space, factoring_request *how,
                                       mdpd_error *error) {
    mdpd_model *made = NULL;
    if (program_uses_stage(*source))
        return staged_model(take(*source), take(*space), how->limits, error);
    return !try_factors(source, space, how, &made, error) || made
               ? made
               : flat_expand(*space, 0, how->limits, error);
}

static void explain_size(const program *model, const factoring_request *request,
                         mdpd_error *error) {
    if (error->code != MDPD_TOO_LARGE || error->line || model->clock.kind)
        return;
    if (!request)
        error_set(error, error->code, "",
                  "%s; a request for only values and a policy, by auto, may need no "
                  "transitions",
                  error->detail);
    else if (request->too_many && request->crowded)
        fault_set(error, error->code, request->crowded->place,
                  "%s; nor does it help to take one variable at a time, since %s alone has about "
                  "%.3g cases",
                  error->detail, request->crowded->name, request->too_many);
    else if (request->too_many)
        error_set(error, error->code, "",
                  "%s; and with no transitions, the values of %.3g combinations of the state "
                  "variables still need more memory than there is",
                  error->detail, request->too_many);
}

/* `factoring` is NULL where the request needs rows. */
static bool build(program **source, flat_space **space, uint32_t horizon,
                  factoring_request *factoring, const model_need *need, const watch *limits,
                  mdpd_model **alike, loaded_model *loaded, mdpd_error *error) {
    const program *model = *source;
    if (!find_size(model, *space, factoring, need, limits, &loaded->size, error))
        return false;
    bool only_describes = isfinite(need->most_built);
    if (only_describes && (!need->most_built || loaded->size.transitions > need->most_built))
        return (loaded->model = make_outline(*space, error));
    if ((horizon && model->final != NO_EXPR &&
         !add_final_values(*space, horizon, &loaded->extras, error)) ||
        (model->rule && !add_policy(*space, horizon, limits, &loaded->extras, error)))
        return false;
    if (any_is_infinite(loaded->extras.final_values, flat_states(*space)))
        factoring = NULL;
    if (factoring && !only_describes && !program_uses_stage(model) &&
        (!try_factors(source, space, factoring, &loaded->model, error) || loaded->model))
        return loaded->model;
    /* What is kept for outcomes or sets of states would be of the other parameters. */
    if (alike && !only_describes && !need->keep_outcomes && !(*alike)->state_sets &&
        !(*alike)->factors && !model->clock.kind && !program_uses_stage(model))
        return flat_renew_rewards(loaded->model = take(*alike), *source, *space, limits, error);
    if (program_uses_stage(model) && !only_describes)
        return (loaded->model = staged_model(take(*source), take(*space), limits, error));
    if (!(loaded->model = flat_expand(*space, 0, limits, error)))
        explain_size(model, factoring, error);
    return loaded->model && (!need->keep_outcomes || only_describes ||
                             flat_offer_outcomes(loaded->model, source, space, limits, error));
}

watch definition_limits(const model_need *need, double time_limit) {
    watch limits = need->limits;
    limits.time_limit = fmin(limits.time_limit, fmax(time_limit, clock_seconds() - limits.started +
                                                                     LEAST_EXPANSION_TIME));
    return limits;
}

bool definition_expand(document *request, program **source, const model_need *need,
                       mdpd_model **alike, loaded_model *loaded) {
    mdpd_error *error = request->job.error;
    program *model = *source;
    loaded->is_expanded = loaded->is_weighted = true;
    if (!program_take_weights(model, request->members, need, error))
        return false;
    loaded->has_costs = model->is_cost;

    /* A fault in an option should not wait for the expansion. */
    solve_options options;
    bool may_lack_gamma = !need->needs_gamma || program_uses_stage(model); /* it needs a horizon */
    bool ok = options_read(request->members, NULL, model->is_cost, may_lack_gamma, &options, error);
    uint32_t horizon = options.solver.horizon;
    watch limits = definition_limits(need, options.solver.time_limit);
    bool is_endless = options.solver.criterion == MDPD_AVERAGE;
    factoring_request factoring = {is_endless ? 1 : options.solver.gamma, horizon, &limits,
                                   .least_flat_work = need->memo.rows_worth};
    options_free(&options);
    if (ok && program_uses_stage(model) && !horizon && isinf(need->most_built))
        return fail_in_source(error, model->stage_place,
                              "stage counts the stages of a finite horizon, but there is none; add "
                              "a line such as: option horizon = 10");

    buffer starts = {0};
    ok = ok && read_starts(request->members, model, &starts, error);
    model_need for_goal = *need; /* a goal asks where episodes are done */
    for_goal.keep_outcomes |= member(request->members, "goal") || asks_for_balls(request->members);
    flat_scope scope = {horizon, (const uint64_t *)starts.data, starts.length / sizeof(uint64_t)};
    flat_space *space = ok ? flat_space_new(model, scope, &limits, error) : NULL;
    program_expansion made = {model, space, scope, factoring, expand_without_rows, need};
    ok = space &&
         build(source, &space, horizon,
               need->draws_actions || request_needs_rows(request->members, model) ? NULL
                                                                                  : &factoring,
               &for_goal, &limits, alike, loaded, error) &&
         program_add_measures(&made, request->members, loaded->model, error);
    flat_space_free(space);
    buffer_free(&starts);
    return ok;
}
