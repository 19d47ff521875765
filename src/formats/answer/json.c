/* An answer as JSON: its outline, with each member written in its place. */
#include "formats/answer/answer.h"

#include "formats/answer/long_policy.h"

/* The context of a list. */
typedef struct member_stage {
    const answer_parts *whole;
    const member_data *data;
    size_t stage;
} member_stage;

static void write_pairs(writer *out, const answer_parts *whole, const member_data *data,
                        size_t stage, uint32_t state) {
    pair_cursor pairs = pairs_of(whole, data, stage, state);
    write_open(out, '[');
    if (member_kinds[data->id].shape == SHAPE_BY_ACTION)
        for (uint32_t action = 0; action < whole->actions.count; action++)
            write_number(out, pairs_next_number(&pairs, action));
    else
        for (uint32_t action; (action = pairs_next_action(&pairs)) != MDPD_NO_ACTION;)
            write_label_at(out, whole->actions.set, action);
    write_close(out, ']');
}

void write_entry(writer *out, const answer_parts *whole, const member_data *data, size_t stage,
                 uint32_t state) {
    member_shape shape = member_kinds[data->id].shape;
    if (shape == SHAPE_NUMBER)
        write_number(out, member_number(whole, data, stage, state));
    else if (shape == SHAPE_ACTION)
        write_label_at(out, whole->actions.set, member_action(whole, data, stage, state));
    else if (shape == SHAPE_STATE)
        write_label_at(out, whole->states.set, state);
    else
        write_pairs(out, whole, data, stage, state);
}

static void write_row(writer *out, const void *context, size_t row) {
    const member_stage *list = context;
    write_entry(out, list->whole, list->data, list->stage, answer_state(list->whole, row));
}

static size_t entry_weight(const member_stage *list) {
    member_shape shape = member_kinds[list->data->id].shape;
    return shape == SHAPE_BY_ACTION ? list->whole->actions.count : 1 + (shape == SHAPE_ACTION_SET);
}

static void write_stage(writer *out, const void *context, size_t stage) {
    member_stage list = *(const member_stage *)context;
    list.stage = stage;
    write_list(out, answer_state_count(list.whole), entry_weight(&list), write_row, &list);
}

static void write_by_state(writer *out, const answer_parts *whole, const member_data *data) {
    member_stage list = {whole, data, 0};
    if (member_kinds[data->id].shape == SHAPE_ACTION && write_long_policy(out, whole, data))
        return;
    if (member_kinds[data->id].by_stage)
        write_list(out, data->stages, answer_state_count(whole) * entry_weight(&list), write_stage,
                   &list);
    else
        write_stage(out, &list, 0);
}

static void write_value(writer *out, const void *of, size_t position) {
    write_datum(out, datum_of_variable(of, position));
}

static void write_count(writer *out, const void *of, size_t position) {
    write_integer(out, (int64_t)((const variable *)of)->first + (int64_t)position);
}

static void write_variable(writer *out, const variable *one) {
    write_open(out, '{');
    write_string(write_key(out, "name"), one->name);
    bool is_range = one->kind == VARIABLE_NUMBER && !one->numbers &&
                    datum_of_variable(one, 0).kind == DATUM_INTEGER && fabs(one->first) < 0x1p52;
    write_list(write_key(out, "values"), one->count, 1, is_range ? write_count : write_value, one);
    write_close(out, '}');
}

static void write_member(writer *out, const answer_parts *whole, const member_data *data) {
    const member_kind *kind = &member_kinds[data->id];
    if (data->id == MEMBER_HORIZON) {
        write_integer(out, (int64_t)data->scalar);
    } else if (kind->shape == SHAPE_SCALAR) {
        write_number(out, data->scalar);
    } else if (kind->shape == SHAPE_ALL_ACTIONS) {
        write_labels(out, whole->actions.set);
    } else if (kind->shape == SHAPE_VARIABLES) {
        const variables *by = member_variables(whole, data->id);
        write_open(out, '[');
        for (uint32_t i = 0; i < variables_count(by); i++)
            write_variable(out, variables_at(by, i));
        write_close(out, ']');
    } else {
        write_by_state(out, whole, data);
    }
}

void answer_to_json(const answer_parts *whole, writer *out) {
    const buffer *outline = &whole->outline.bytes;
    size_t done = 0;
    for (size_t i = 0; i < answer_member_count(whole); i++) {
        const member_data *data = answer_member(whole, i);
        bool has_comma = outline->data[data->offset - 1] == ','; /* the member writes its own */
        write_raw(out, (span){outline->data + done, data->offset - has_comma - done});
        write_member(out, whole, data);
        done = data->offset + strlen("null");
    }
    write_raw(out, (span){outline->data + done, outline->length - done});
}
