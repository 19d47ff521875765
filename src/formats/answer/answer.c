#include "formats/answer/answer.h"

const member_kind member_kinds[MEMBER_COUNT] = {
    [MEMBER_GAMMA] = {"gamma", SHAPE_SCALAR, .heading = "gamma"},
    [MEMBER_PRICE] = {"price", SHAPE_SCALAR, .heading = "price"},
    [MEMBER_STATES] = {"states", SHAPE_STATE, .heading = "state"},
    [MEMBER_VALUES] = {"values", SHAPE_NUMBER, .heading = "value"},
    [MEMBER_POLICY] = {"policy", SHAPE_ACTION, .heading = "action"},
    [MEMBER_POLICY_PROBABILITIES] = {"policy_probabilities", SHAPE_BY_ACTION,
                                     .heading = "probability_", .is_probability = true},
    [MEMBER_GAIN] = {"gain", SHAPE_NUMBER, .heading = "gain"},
    [MEMBER_REGRET] = {"regret", SHAPE_NUMBER, .heading = "regret"},
    [MEMBER_Q_VALUES] = {"q_values", SHAPE_BY_ACTION, .heading = "q_"},
    [MEMBER_OPTIMAL_ACTIONS] = {"optimal_actions", SHAPE_ACTION_SET, .heading = "optimal_actions"},
    [MEMBER_MEASURES] = {"measures", SHAPE_NUMBER, .heading = "measures.", .is_named = true},
    [MEMBER_OCCUPANCY] = {"occupancy", SHAPE_NUMBER, .heading = "occupancy"},
    [MEMBER_STATIONARY] = {"stationary", SHAPE_NUMBER, .heading = "stationary"},
    [MEMBER_DISTRIBUTION_BY_STAGE] = {"distribution_by_stage", SHAPE_NUMBER,
                                      .heading = "distribution", .by_stage = true,
                                      MEMBER_DISTRIBUTION_BY_STAGE},
    [MEMBER_START_MEASURES] = {"start_measures", SHAPE_SCALAR, .heading = "start_measures.",
                               .is_named = true},
    [MEMBER_START_VALUE] = {"start_value", SHAPE_SCALAR, .heading = "start_value"},
    [MEMBER_SHADOW_PRICES] = {"shadow_prices", SHAPE_SCALAR, .heading = "shadow_prices.",
                              .is_named = true, .is_list = true},
    [MEMBER_ERROR_BOUND] = {"error_bound", SHAPE_SCALAR, .heading = "error_bound"},
    [MEMBER_HORIZON] = {"horizon", .shape = SHAPE_SCALAR},
    [MEMBER_VALUES_BY_STAGE] = {"values_by_stage", SHAPE_NUMBER, .by_stage = true, MEMBER_VALUES},
    [MEMBER_POLICY_BY_STAGE] = {"policy_by_stage", SHAPE_ACTION, .by_stage = true, MEMBER_POLICY},
    [MEMBER_POLICY_PROBABILITIES_BY_STAGE] = {"policy_probabilities_by_stage", SHAPE_BY_ACTION,
                                              .by_stage = true, MEMBER_POLICY_PROBABILITIES,
                                              .is_probability = true},
    [MEMBER_Q_VALUES_BY_STAGE] = {"q_values_by_stage", SHAPE_BY_ACTION, .by_stage = true,
                                  MEMBER_Q_VALUES},
    [MEMBER_OPTIMAL_VALUES] = {"optimal_values", .shape = SHAPE_NUMBER},
    [MEMBER_OPTIMAL_GAIN] = {"optimal_gain", .shape = SHAPE_NUMBER},
    [MEMBER_OPTIMAL_POLICY] = {"optimal_policy", .shape = SHAPE_ACTION},
    [MEMBER_ACTIONS] = {"actions", .shape = SHAPE_ALL_ACTIONS},
    [MEMBER_STATE_VARIABLES] = {"state_variables", .shape = SHAPE_VARIABLES},
    [MEMBER_ACTION_VARIABLES] = {"action_variables", .shape = SHAPE_VARIABLES},
};

void answer_add(answer_parts *whole, member_data data) {
    writer *outline = member_kinds[data.id].is_list ? &whole->outline
                      : data.name ? write_any_key(&whole->outline, span_of(data.name))
                                  : write_key(&whole->outline, member_kinds[data.id].key);
    write_null(outline);
    data.offset = outline->bytes.length - strlen("null");
    data.result = whole->open_result;
    outline->out_of_memory |= !buffer_append(&whole->members, &data, sizeof data);
}

void answer_add_scalar(answer_parts *whole, member_id id, double number) {
    answer_add(whole, (member_data){id, .scalar = number});
}

void answer_add_array(answer_parts *whole, member_id id, const void *array) {
    if (array)
        answer_add(whole, (member_data){id, .array = array});
}

static bool counts_from_zero(label_space space) {
    bool counts = label_part_count(space.set) == 1;
    for (uint32_t i = 0; counts && i < space.count; i++) {
        datum item = label_part(space.set, i, 0);
        counts = item.kind == DATUM_INTEGER && item.integer == i;
    }
    return counts;
}

static bool needs_listing(const labels *set) {
    return set && !(labels_variables(set) && variables_are_whole_product(labels_variables(set)));
}

void answer_add_labels(answer_parts *whole) {
    if (labels_variables(whole->states.set))
        answer_add(whole, (member_data){.id = MEMBER_STATE_VARIABLES});
    if (labels_variables(whole->actions.set))
        answer_add(whole, (member_data){.id = MEMBER_ACTION_VARIABLES});
    if (whole->at || (needs_listing(whole->states.set) && !counts_from_zero(whole->states)))
        answer_add(whole, (member_data){.id = MEMBER_STATES});
    if (needs_listing(whole->actions.set))
        answer_add(whole, (member_data){.id = MEMBER_ACTIONS});
}

void answer_open_results(answer_parts *whole) {
    write_open(write_key(&whole->outline, "results"), '[');
    whole->has_results = true;
}

void answer_open_result(answer_parts *whole) {
    write_open(&whole->outline, '{');
    whole->open_result = ++whole->n_results;
}

void answer_close_result(answer_parts *whole) {
    write_close(&whole->outline, '}');
    whole->open_result = 0;
}

bool answer_has(const answer_parts *whole, member_id id) {
    for (size_t i = 0; i < answer_member_count(whole); i++)
        if (answer_member(whole, i)->id == id)
            return true;
    return false;
}

void answer_free(answer_parts *whole) {
    buffer_free(&whole->outline.bytes);
    buffer_free(&whole->members);
}

pair_cursor pairs_of(const answer_parts *whole, const member_data *data, size_t stage,
                     uint32_t state) {
    size_t width = whole->actions.count, states = whole->states.count;
    size_t before = stage * (data->first_pair ? data->first_pair[states] : states * width);
    size_t first = data->first_pair ? data->first_pair[state] : state * width;
    return (pair_cursor){data, first, first,
                         data->first_pair ? data->first_pair[state + 1] : first + width, before};
}

static uint32_t action_of(const pair_cursor *pairs) {
    const uint32_t *actions = pairs->data->pair_action;
    return actions ? actions[pairs->next] : pairs->next - pairs->first;
}

double pairs_next_number(pair_cursor *pairs, uint32_t action) {
    bool is_available = pairs->next < pairs->end && action_of(pairs) == action;
    if (is_available)
        return ((const double *)pairs->data->array)[pairs->before + pairs->next++];
    return pairs->data && member_kinds[pairs->data->id].is_probability ? 0 : NAN;
}

uint32_t pairs_next_action(pair_cursor *pairs) {
    const bool *chosen = pairs->data->array;
    while (chosen && pairs->next < pairs->end && !chosen[pairs->next])
        pairs->next++;
    if (pairs->next == pairs->end)
        return MDPD_NO_ACTION;
    uint32_t action = action_of(pairs);
    pairs->next++;
    return action;
}
