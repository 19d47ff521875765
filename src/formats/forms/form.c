#include "formats/forms/form.h"

#include "base/limits.h"
#include "formats/constraints.h"
#include "formats/forms/amounts.h"
#include "formats/forms/explicit.h"
#include "formats/forms/intervals.h"
#include "formats/forms/timed_arrays.h"
#include "formats/goal.h"
#include "formats/options.h"
#include "formats/values.h"
#include "model/column.h"
#include "model/measures.h"
#include "model/rewards.h"

/* A request is in the first form that it gives. */
static const model_form *const forms[] = {&rows_form,  &gym_form,       &grid_form,  &formulas_form,
                                          &prism_form, &jani_form,      &drn_form,   &umb_form,
                                          &tra_form,   &cassandra_form, &pairs_form, &chain_form,
                                          &dense_form, &toolbox_form};

#define FOR_EACH_FORM(form)                                                                        \
    for (const model_form *const *(form) = forms; (form) < forms + sizeof forms / sizeof(void *);  \
         (form)++)

/* Its name in the request, or NULL. */
static const char *part_as_given(const document *request, const char *key) {
    const json_t *value = json_object_get(request->members, key);
    const char *given = key_as_given(request->keys_given, key);
    return json_is_null(value) ? NULL : given ? given : value ? key : NULL; /* a stored model's */
}

static const model_form *choose_form(const document *request) {
    FOR_EACH_FORM(form)
    if ((*form)->is_given ? (*form)->is_given(request)
                          : part_as_given(request, (*form)->keys[0]) != NULL)
        return *form;
    return NULL;
}

static bool takes(const model_form *form, const char *part) {
    const char *const *key = form->keys;
    while (*key && strcmp(*key, part) != 0)
        key++;
    return *key;
}

static bool check_parts(const document *request, const model_form *form) {
    if (!amounts_suit_form(request, form))
        return false;
    FOR_EACH_FORM(other) {
        for (const char *const *key = (*other)->keys; *key; key++) {
            const char *given = part_as_given(request, *key);
            if (given && !takes(form, *key))
                return fail_in(request->job.error, PATH(given),
                               "\"%s\" does not go with the %s form, which \"%s\" starts; give "
                               "one model in one form",
                               given, form->name, form->keys[0]);
        }
    }
    if (!timed_arrays_check_form(request, form))
        return false;
    return !request->rewards || request->rows.kind ||
           fail_in(request->job.error, PATH(key_as_given(request->keys_given, "rewards")),
                   "rewards by label go with rows; give the %s form an array of them", form->name);
}

static bool check_names(const labels *names, uint32_t count, const char *key, mdpd_error *error) {
    return !names || labels_count(names) == count ||
           fail_in(error, PATH(key), "\"%s\" has %u labels, but the model has %u %s", key,
                   labels_count(names), count, key);
}

bool assembly_set_size(assembly *work, uint32_t n_states, uint32_t n_actions) {
    work->draft->n_states = n_states;
    work->draft->n_actions = n_actions;
    return check_names(work->draft->state_labels, n_states, "states", work->error) &&
           check_names(work->draft->action_labels, n_actions, "actions", work->error);
}

bool assembly_need(const assembly *work, table_id id, const char *key, int least, int most,
                   const char *shape) {
    const table *numbers = &work->request->tables[id];
    if (!numbers->key)
        return fail_in(work->error, PATH(key), "\"%s\" is missing; give %s", key, shape);
    if (numbers->rank < least || numbers->rank > most)
        return fail_in(work->error, PATH(numbers->key), "\"%s\" has the shape %s; give %s",
                       numbers->key, table_shape_text(numbers).text, shape);
    return true;
}

bool assembly_stand_in_rewards(assembly *work, uint32_t count) {
    table *zeros = &work->request->tables[TABLE_REWARDS];
    if (!work->awaits_rewards)
        return true;
    zeros->key = "rewards";
    bool ok = table_start(zeros, 1, work->error);
    for (uint32_t i = 0; ok && i < count; i++)
        ok = table_add(zeros, &(double){0}, 1, work->error);
    return ok;
}

bool assembly_take_rows(assembly *work, table *probabilities) {
    model_draft *draft = work->draft;
    draft->unique_rows = true;
    draft->n_rows = table_rows(probabilities);
    draft->n_outcomes = probabilities->value.length / sizeof(double);
    draft->first = take_column(&probabilities->row_end);
    draft->next = take_column(&probabilities->index);
    draft->probability = take_column(&probabilities->value);
    for (uint32_t row = 0; row < draft->n_rows; row++)
        if (indices_in(&probabilities->row_length)[row] == TABLE_NULL_ROW &&
            !draft_set_unavailable(draft, row, work->error))
            return false;
    return true;
}

static bool read_names(const assembly *work, const char *key, labels **names) {
    const json_t *list = member(work->request->members, key);
    return !list || read_label_list(list, PATH(key), names, work->error);
}

static bool set_worth(void *draft, uint32_t state, const json_t *item, const path *place,
                      mdpd_error *error) {
    double worth = 0;
    return read_number(item, place, -LIMIT_VALUE, LIMIT_VALUE, &worth, error) &&
           draft_set_terminal(draft, state, worth, error);
}

bool assembly_check_no_lost_reward(const assembly *work, uint32_t state, const path *place) {
    if (work->rewards->rank != 1 || work->request->tables[TABLE_S_INDICES].key)
        return true;
    double reward = numbers_in(&work->rewards->value)[state];
    label_text name = label_to_text(labels_at(work->draft->state_labels, state));
    return !(reward > 0 || reward < 0) ||
           fail_in(work->error, place,
                   "terminal state %s has the reward %g, which it would never pay, since a state "
                   "pays on being left; to make it worth that, give \"terminal\" as a map of state "
                   "to worth, such as {\"%.*s\": %g}",
                   name.text, reward, (int)strlen(name.text) - 2 * (*name.text == '"'),
                   name.text + (*name.text == '"'), reward);
}

static bool read_terminals(const assembly *work) {
    const json_t *terminal = member(work->request->members, "terminal");
    const path *place = PATH("terminal");
    label_space states = draft_states(work->draft);
    if (json_is_object(terminal))
        return read_by_label(states, terminal, place, set_worth, work->draft, work->error);
    for (size_t i = 0; i < list_size(terminal); i++) {
        uint32_t state;
        if (!read_label(states, list_at(terminal, i), PATH_INDEX(place, i), &state, work->error) ||
            !assembly_check_no_lost_reward(work, state, PATH_INDEX(place, i)) ||
            !draft_set_terminal(work->draft, state, 0, work->error))
            return false;
    }
    return true;
}

static void drop_if_counting_from_zero(labels **set) {
    for (uint32_t i = 0; *set && i < labels_count(*set); i++)
        if (labels_at(*set, i).name || labels_at(*set, i).integer != i)
            return;
    labels_free(take(*set));
}

static void point_to_model(const assembly *work, const model_form *form) {
    const document *request = work->request;
    const char *key =
        request->rows.key ? request->rows.key : key_as_given(request->keys_given, form->keys[0]);
    if (key)
        error_point_to(work->error, PATH(key));
    else
        work->error->line = 1;
}

/* The model's own reward is one of its measures. */
static bool name_reward(const assembly *work, loaded_model *loaded) {
    const document *request = work->request,
                   *paying = request->rewards ? request->rewards : request;
    const char *column = paying->rows.columns.name_of[COLUMN_REWARD];
    const char *name = *column ? column : loaded->has_costs ? "cost" : "reward";
    if (work->has_no_reward ||
        model_find_measure(loaded->model, name, strlen(name)) != LABEL_MISSING)
        return true;
    model_measure *own = model_add_measure(loaded->model, name, work->error);
    if (!own)
        return false;
    own->is_reward = true;
    own->is_cost = loaded->has_costs;
    return true;
}

static bool build(assembly *work, const model_form *form, loaded_model *loaded) {
    drop_if_counting_from_zero(&work->draft->state_labels);
    drop_if_counting_from_zero(&work->draft->action_labels);
    if (work->draft->keep_outcomes && !reward_origin_note(work, form, &loaded->origin))
        return false;
    loaded->lacks_rewards = work->awaits_rewards && work->rewards->key && !work->has_no_reward;
    draft_place place;
    loaded->model = draft_build(work->draft, &place, work->error);
    if (!loaded->model && place.field != DRAFT_NOWHERE && staged_arrays_locate(work, &place))
        return false;
    if (!loaded->model && place.field != DRAFT_NOWHERE && form->locate)
        form->locate(work, &place);
    else if (!loaded->model && work->error->code == MDPD_INVALID)
        point_to_model(work, form);
    return loaded->model && (!form->finish || form->finish(work, loaded)) &&
           name_reward(work, loaded) &&
           (!loaded->model->schedule ||
            (loaded->model = model_by_stage(loaded->model, work->error)));
}

bool document_build_model(document *request, const model_need *need, loaded_model *loaded) {
    model_draft *draft = &request->draft;
    assembly work = {request, draft, &request->tables[TABLE_REWARDS], request->job.error,
                     .awaits_rewards = (need->awaits_rewards || asks_to_reach(request->members)) &&
                                       !part_as_given(request, "rewards")};
    const model_form *form = choose_form(request);
    if (!document_check_columns_were_found(request))
        return false;
    if (!form)
        return fail_at(
            work.error, "/transitions",
            "the request has no model; give \"formulas\", \"prism\", \"jani\", \"transitions\", "
            "\"transition_probabilities\", "
            "\"P\", \"s_indices\" and its arrays, \"grid\", or the id of a stored \"model\"");
    loaded->form = form->name;
    if (form->expand)
        return check_parts(request, form) && form->expand(request, need, loaded);
    draft->holds_costs = loaded->has_costs = document_has_costs(request);
    draft->keep_outcomes = need->keep_outcomes || member(request->members, "goal");
    work.awaits_weights =
        need->awaits_weights || need->is_about_measures ||
        (asks_to_reach(request->members) && request_has_constraints(request->members));
    bool ok = check_parts(request, form) && amounts_prepare(&work) &&
              read_penalty(request->members, loaded->has_costs, &draft->minimize, work.error) &&
              read_names(&work, "states", &draft->state_labels) &&
              read_names(&work, "actions", &draft->action_labels) &&
              intervals_check_arrays(&work) && timed_arrays_assemble(&work, form) &&
              intervals_take_arrays(&work) && read_terminals(&work) &&
              end_draft_at_goal(request->members, draft, work.error) && amounts_take(&work, form) &&
              reading_goes_on(&request->job) && build(&work, form, loaded);
    loaded->without_weights = work.without_weights;
    document_free_model(request);
    if (ok)
        loaded->size =
            (model_size){(loaded->model->lender ? loaded->model->lender : loaded->model)->n_pairs,
                         loaded->model->n_transitions, false};
    return ok;
}

bool document_parse_model(const document *request, parsed_model *parsed) {
    const model_form *form = choose_form(request);
    *parsed = (parsed_model){0};
    if (!form || !form->expand)
        return true;
    parsed->form = form;
    return check_parts(request, form) &&
           (!form->parse || (parsed->syntax = form->parse(request->members, request->job.error)));
}

void parsed_model_free(parsed_model *parsed) {
    if (parsed->syntax)
        parsed->form->free_parsed(take(parsed->syntax));
}

void loaded_model_free(loaded_model *loaded) {
    if (loaded->lender) {
        model_free_variant(loaded->model, loaded->lender->model);
        *loaded = (loaded_model){0};
    }
    reward_origin_free(&loaded->origin);
    mdpd_model_free(loaded->model);
    labels_free(loaded->ignored_columns);
    mem_free(loaded->without_weights);
    json_decref(loaded->extras.options);
    json_decref(loaded->extras.lines);
    json_decref(loaded->extras.properties);
    json_decref(loaded->extras.parameters);
    mem_free(loaded->extras.final_values);
    mem_free(loaded->extras.policy);
    *loaded = (loaded_model){0};
}
