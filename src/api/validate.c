#include "api/operation.h"
#include "formats/constraints.h"
#include "formats/values.h"
#include "model/clock.h"
#include "model/measures.h"

#include <math.h>
#include <string.h>

static void write_pair(writer *out, const mdpd_model *model, uint32_t state, uint32_t pair) {
    write_open(out, '{');
    write_label_at(write_key(out, "state"), model->state_labels, state);
    write_label_at(write_key(out, "action"), model->action_labels, model->action[pair]);
    write_number(write_key(out, "reward"), model->reward[pair]);
    uint32_t first = model->first_entry[pair], end = model->first_entry[pair + 1];
    write_open(write_key(out, "next"), '[');
    for (uint32_t entry = first; entry < end; entry++)
        if (model->next[entry] == model->n_states)
            write_null(out);
        else
            write_label_at(out, model->state_labels, model->next[entry]);
    write_close(out, ']');
    write_numbers(write_key(out, "probabilities"), model->probability + first, end - first);
    write_close(out, '}');
}

/* The same shape from every form, so that a client can draw a model without reading it. */
static void write_pairs(writer *out, const mdpd_model *model) {
    write_open(out, '[');
    for (uint32_t state = 0; state < model->n_states; state++)
        for (uint32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++)
            write_pair(out, model, state, pair);
    write_close(out, ']');
}

static bool read_most_listed(const json_t *members, double *transitions, mdpd_error *error) {
    uint64_t most = 0;
    bool ok =
        read_count(member(members, "list_up_to"), PATH("list_up_to"), 0, UINT64_MAX, &most, error);
    *transitions = most;
    return ok;
}

/* An estimate may be too large for an integer. */
static void write_size(writer *out, const char *key, double size) {
    if (size < 0x1p53)
        write_integer(write_key(out, key), size);
    else
        write_number(write_key(out, key), size);
}

static void write_name_at(writer *out, const void *names, size_t index) {
    write_string(out, json_string_value(json_array_get(names, index)));
}

/* Those that a request could weigh or limit. A reward structure is incidental until one does. */
static void write_measure_names(writer *out, const mdpd_model *model, bool is_expanded) {
    write_open(write_key(out, "measure_names"), '[');
    for (uint32_t measure = 0; measure < model_count_measures(model); measure++)
        if ((is_expanded || !model->measures->list[measure].is_incidental) &&
            model_measure_is_usable(model, measure))
            write_string(out, model_measure_name(model, measure));
    write_close(out, ']');
}

/* What the objective counts where a request gives no weights. */
static void write_own_weights(writer *out, const mdpd_model *model, bool has_costs) {
    write_open(write_key(out, "own_weights"), '{');
    for (uint32_t measure = 0; measure < model_count_measures(model); measure++) {
        const model_measure *each = &model->measures->list[measure];
        bool is_cost = strcmp(each->name, "cost_rate") == 0;
        if (each->is_reward || is_cost || strcmp(each->name, "reward_rate") == 0)
            write_integer(write_any_key(out, span_of(each->name)),
                          each->is_reward || is_cost == has_costs ? 1 : -1);
    }
    write_close(out, '}');
}

/* The largest expected reward that is only what rounding left of terms that cancel. */
static double reward_noise(const mdpd_model *model) {
    double most = 0;
    for (uint32_t pair = 0; model->reward_is_noise && pair < model->n_pairs; pair++)
        if (model->reward_is_noise[pair])
            most = fmax(most, fabs(model->reward[pair]));
    return most;
}

static bool validate(api_call *call, mdpd_error *error) {
    double most_listed;
    constraint_list limits;
    if (!read_most_listed(call->members, &most_listed, error) ||
        !read_constraints(call->members, call->model, &limits, error))
        return false;
    const model_size *size = &call->loaded->size;
    writer *out = &call->answer.outline;
    write_string(write_key(out, "form"), call->loaded->form);
    write_integer(write_key(out, "n_states"), call->model->n_states);
    write_integer(write_key(out, "n_actions"), call->model->n_actions);
    write_size(out, "n_pairs", size->pairs);
    write_size(out, "n_transitions", size->transitions);
    if (call->options.horizon)
        write_integer(write_key(out, "horizon"), call->options.horizon);
    const json_t *properties = call->loaded->extras.properties;
    if (json_array_size(properties))
        write_list(write_key(out, "properties"), json_array_size(properties), 1, write_name_at,
                   properties);
    if (model_count_measures(call->model))
        write_measure_names(out, call->model, call->loaded->is_expanded);
    if (model_count_measures(call->model) && !member(call->members, "weights"))
        write_own_weights(out, call->model, call->loaded->has_costs);
    if (has_clock(call->model))
        write_bool(write_key(out, "timed"), true);
    double noise = reward_noise(call->model);
    if (noise > 0)
        write_number(write_key(out, "reward_noise"), noise);
    if (size->is_estimate)
        write_bool(write_key(out, "estimated"), true);
    if (!call->only_checks && most_listed && size->transitions <= most_listed &&
        call->model->first_entry)
        write_pairs(write_key(out, "pairs"), call->model);
    return call->only_checks || call_finish(call, MDPD_OPTIMAL, error);
}

const api_operation validate_operation = {.name = "validate",
                                          .keys = (const char *const[]){"list_up_to", NULL},
                                          .gamma_is_optional = true,
                                          .most_built = read_most_listed,
                                          .run = validate};
