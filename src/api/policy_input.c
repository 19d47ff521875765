#include "api/policy_input.h"

#include "analysis/policy.h"
#include "api/job_policy.h"
#include "base/limits.h"
#include "base/memory.h"
#include "formats/label_input.h"
#include "formats/values.h"

#include <string.h>

typedef struct policy_reader {
    const mdpd_model *model;
    size_t stages, stage;
    uint32_t state; /* whose distribution is being read */
    uint32_t *actions;
    double *weights; /* allocated at the first distribution */
} policy_reader;

static bool fail_there(mdpd_error *error, const path *place) {
    error_point_to(error, place);
    return false;
}

/* Those of the stage being read, or NULL when out of memory. */
static double *stage_weights(policy_reader *reader) {
    size_t count = first_weight_of(reader->model, reader->model->n_states);
    if (!reader->weights)
        reader->weights = mem_zalloc(count, reader->stages * sizeof(double));
    return reader->weights ? reader->weights + reader->stage * count : NULL;
}

static bool read_weight(void *context, uint32_t action, const json_t *item, const path *place,
                        mdpd_error *error) {
    policy_reader *reader = context;
    double weight = 0;
    size_t at;
    if (!json_is_null(item) &&
        !read_number(item, place, 0, 1 + LIMIT_PROBABILITY_SUM_ERROR, &weight, error))
        return false;
    if (weight == 0)
        return true;
    if (!policy_find_weight(reader->model, reader->state, action, &at, error))
        return fail_there(error, place);
    stage_weights(reader)[at] = weight;
    return true;
}

static bool read_distribution(policy_reader *reader, uint32_t state, const json_t *item,
                              const path *place, mdpd_error *error) {
    if (reader->model->factors) /* request_needs_rows took it for an action */
        return refuse_value(item, place, "an action", error);
    reader->state = state;
    const double *weights = stage_weights(reader);
    return (weights || fail_memory(error)) &&
           read_by_label(actions_of(reader->model), item, place, read_weight, reader, error) &&
           (policy_check_weights(reader->model, state, weights, error) || fail_there(error, place));
}

static bool read_choice_of(void *context, uint32_t state, const json_t *item, const path *place,
                           mdpd_error *error) {
    policy_reader *reader = context;
    const mdpd_model *model = reader->model;
    if (json_is_null(item) || !(pairs_vary(model) || has_actions(model, state)))
        return true;
    if (!is_one_label(actions_of(model), item))
        return read_distribution(reader, state, item, place, error);
    size_t at;
    uint32_t *action = &reader->actions[reader->stage * model->n_states + state];
    return read_label(actions_of(model), item, place, action, error) &&
           (policy_find_weight(model, state, *action, &at, error) || fail_there(error, place));
}

static bool means_uniform(const mdpd_model *model, const json_t *value) {
    return json_is_string(value) && span_is(value_span(value), "uniform") &&
           !names_a_label(actions_of(model), value);
}

static bool make_uniform(policy_reader *reader, mdpd_error *error) {
    double *weights = stage_weights(reader);
    for (uint32_t state = 0; weights && state < reader->model->n_states; state++) {
        size_t first = first_weight_of(reader->model, state);
        size_t end = first_weight_of(reader->model, state + 1);
        for (size_t at = first; at < end; at++)
            weights[at] = 1.0 / (double)(end - first);
    }
    return weights || fail_memory(error);
}

/* A list as long as the states has an entry for each, even if it could be one action. */
static bool is_by_state(const mdpd_model *model, const json_t *value) {
    return (json_is_array(value) && json_array_size(value) == model->n_states) ||
           !is_one_label(actions_of(model), value) ||
           (json_is_array(value) && !names_a_label(actions_of(model), value));
}

static bool read_stage(policy_reader *reader, const json_t *value, const path *place,
                       mdpd_error *error) {
    if (is_by_state(reader->model, value))
        return read_by_label(states_of(reader->model), value, place, read_choice_of, reader, error);
    if (means_uniform(reader->model, value))
        return make_uniform(reader, error);
    for (uint32_t state = 0; state < reader->model->n_states; state++)
        if (!read_choice_of(reader, state, value, place, error))
            return false;
    return true;
}

static bool check_stages(const api_call *call, const json_t *stages, mdpd_error *error) {
    if (member(call->members, "policy"))
        return fail_at(error, "/policy_by_stage", "give policy or policy_by_stage, but not both");
    return policy_suits_criterion(&(mdpd_policy){.by_stage = true}, &call->options, error) &&
           (list_size(stages) == call->options.horizon ||
            fail_at(error, "/policy_by_stage",
                    "policy_by_stage has %zu stages, but the horizon is %u", list_size(stages),
                    call->options.horizon));
}

static bool take_formula(const api_call *call, mdpd_policy *policy, mdpd_error *error) {
    const definition_extras *found = &call->loaded->extras;
    const mdpd_model *model = call->model;
    if (member(call->members, "policy") || member(call->members, "policy_by_stage"))
        return fail_at(error, "/policy_formula",
                       "give one of policy, policy_by_stage and policy_formula");
    if (!found->policy)
        return fail_at(
            error, "/policy_formula",
            "policy_formula needs a model given as formulas, whose variables it can name");
    size_t at;
    for (uint32_t state = 0; state < model->n_states; state++)
        if (has_actions(model, state) &&
            !policy_find_weight(model, state, found->policy[state], &at, error))
            return fail_there(error, PATH("policy_formula"));
    size_t cells =
        (size_t)model->n_states * (found->policy_is_by_stage ? call->options.horizon : 1);
    uint32_t *actions = mem_new(uint32_t, cells);
    if (!actions)
        return fail_memory(error);
    *policy = (mdpd_policy){memcpy(actions, found->policy, cells * sizeof *actions), NULL,
                            found->policy_is_by_stage};
    return true;
}

bool read_policy(const api_call *call, mdpd_policy *policy, mdpd_error *error) {
    const json_t *one = member(call->members, "policy");
    const json_t *stages = member(call->members, "policy_by_stage");
    *policy = (mdpd_policy){0};
    if (member(call->members, "policy_formula"))
        return take_formula(call, policy, error);
    const char *key = key_naming_a_job(call->members);
    if (key && !names_a_label(actions_of(call->model), member(call->members, key)))
        return call->only_checks || read_job_policy(call, key, policy, error);
    if (stages ? !check_stages(call, stages, error) : !one)
        return !stages;
    policy_reader reader = {.model = call->model, .stages = stages ? list_size(stages) : 1};
    size_t cells = reader.stages * call->model->n_states;
    if (!(reader.actions = mem_new(uint32_t, cells)))
        return fail_memory(error);
    memset(reader.actions, 0xff, cells * sizeof(uint32_t)); /* MDPD_NO_ACTION */
    bool ok = stages || read_stage(&reader, one, PATH("policy"), error);
    for (; ok && stages && reader.stage < reader.stages; reader.stage++)
        ok = read_stage(&reader, list_at(stages, reader.stage),
                        PATH_INDEX(PATH("policy_by_stage"), reader.stage), error);
    *policy = (mdpd_policy){reader.actions, reader.weights, stages != NULL};
    return ok;
}

void policy_free(mdpd_policy *policy) {
    mem_free((void *)policy->actions);
    mem_free((void *)policy->weights);
}
