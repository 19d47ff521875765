/* An answer as JSON: its outline, with each member written in its place. */
#include "formats/answer/answer.h"

#include "base/memory.h"

#include <sys/param.h>

enum {
    ACTIONS_IN_A_BLOCK = 256,
    ACTIONS_TO_A_NUMBER = 4,     /* kept texts that take about the time and the room of one */
    LEAST_USES_OF_AN_ACTION = 16 /* for its text to be worth keeping */
};

/* An action's JSON with a comma after it, in one piece that is quick to copy. */
typedef struct action_text {
    char text[31];
    unsigned char length;
} action_text;

/* The context of a list. */
typedef struct member_stage {
    const answer_parts *whole;
    const member_data *data;
    size_t stage;
    const action_text *texts; /* by action + 1, so that MDPD_NO_ACTION is first; may be NULL */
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

/* NULL if they would not pay, or if any is too long. */
static action_text *make_action_texts(const answer_parts *whole, const member_data *data) {
    size_t count = (size_t)whole->actions.count + 1;
    size_t uses = (size_t)answer_state_count(whole) * MAX(data->stages, 1);
    if (member_kinds[data->id].shape != SHAPE_ACTION || uses < LEAST_USES_OF_AN_ACTION * count)
        return NULL;
    action_text *texts = mem_new_zero(action_text, count);
    writer one = {.limit = SIZE_MAX - 1};
    for (uint32_t i = 0; texts && i < count; i++) {
        one.bytes.length = 0;
        write_label_at(&one, whole->actions.set, i - 1);
        write_raw(&one, span_of(","));
        if (one.out_of_memory || one.bytes.length > sizeof texts->text) {
            mem_free(texts);
            texts = NULL;
        } else {
            memcpy(texts[i].text, one.bytes.data, texts[i].length = one.bytes.length);
        }
    }
    buffer_free(&one.bytes);
    return texts;
}

static void write_action_block(writer *out, const void *context, size_t block) {
    const member_stage *list = context;
    const answer_parts whole = *list->whole;
    const member_data data = *list->data;
    char text[ACTIONS_IN_A_BLOCK * sizeof(action_text)];
    size_t length = 0, end = MIN((block + 1) * ACTIONS_IN_A_BLOCK, answer_state_count(&whole));
    for (size_t row = block * ACTIONS_IN_A_BLOCK; row < end; row++) {
        uint32_t action = member_action(&whole, &data, list->stage, answer_state(&whole, row));
        const action_text *known = &list->texts[(uint32_t)(action + 1)];
        memcpy(text + length, known, sizeof *known);
        length += known->length;
    }
    write_json(out, (span){text, length - 1});
}

static void write_stage(writer *out, const void *context, size_t stage) {
    member_stage list = *(const member_stage *)context;
    size_t rows = answer_state_count(list.whole);
    list.stage = stage;
    if (list.texts)
        write_list(out, howmany(rows, ACTIONS_IN_A_BLOCK), ACTIONS_IN_A_BLOCK / ACTIONS_TO_A_NUMBER,
                   write_action_block, &list);
    else
        write_list(out, rows, entry_weight(&list), write_row, &list);
}

static void write_by_state(writer *out, const answer_parts *whole, const member_data *data) {
    action_text *texts = make_action_texts(whole, data);
    member_stage list = {whole, data, 0, texts};
    if (member_kinds[data->id].by_stage)
        write_list(out, data->stages,
                   answer_state_count(whole) * entry_weight(&list) /
                       (texts ? ACTIONS_TO_A_NUMBER : 1),
                   write_stage, &list);
    else
        write_stage(out, &list, 0);
    mem_free(texts);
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
