#include "formats/by_variable.h"

#include "base/memory.h"
#include "formats/values.h"
#include "model/spelling.h"
#include "model/variables.h"

#include <math.h>
#include <stdio.h>

/* So that 0.3 finds 0.30000000000000004, and so does a value copied from a message. */
#define ABSOLUTE_SLACK 1e-9
#define RELATIVE_SLACK 1e-11

enum {
    MOST_NAME_BYTES = 256
};

typedef struct assignment {
    const variables *by;
    const char *noun;
    uint32_t *positions; /* one a variable; LABEL_MISSING until it is given */
    mdpd_error *error;
    uint32_t *steps; /* only in a slice: one a variable, from its position on; 0 is that alone */
} assignment;

static bool read_name(const variable *of, const json_t *value, const path *place,
                      uint32_t *position, mdpd_error *error) {
    char noun[MOST_NAME_BYTES];
    if (json_is_string(value)) { /* as it stands, since a name may look like a number */
        span name = value_span(value);
        *position = labels_find(of->names, of->count, label_of_name(name.data, name.length));
        if (*position != LABEL_MISSING)
            return true;
    }
    snprintf(noun, sizeof noun, "%s value", of->name);
    return read_label((label_space){of->names, of->count, noun}, value, place, position, error);
}

static bool to_number(const json_t *value, double *number) {
    span text = json_is_string(value) ? span_trim(value_span(value)) : span_of("");
    bool is_true = json_is_true(value) || span_is_any_case(text, "true");
    *number = is_true ? 1 : json_number_value(value);
    return is_true || json_is_false(value) || json_is_number(value) ||
           span_is_any_case(text, "false") || (text_to_number(text, number) && isfinite(*number));
}

static bool read_value(assignment *work, uint32_t index, const json_t *value, const path *place) {
    const variable *of = variables_at(work->by, index);
    uint32_t *position = &work->positions[index];
    double number;
    if (*position != LABEL_MISSING)
        return fail_in(work->error, place, "%s is given twice", of->name);
    if (of->kind == VARIABLE_NAME)
        return read_name(of, value, place, position, work->error);
    if (!to_number(value, &number)) {
        char expected[MOST_NAME_BYTES];
        snprintf(expected, sizeof expected, "a value of %s, such as %s", of->name,
                 variable_value_text(of, 0).text);
        return refuse_value(value, place, expected, work->error);
    }
    *position = variable_nearest(of, number);
    return fabs(variable_number(of, *position) - number) <=
               ABSOLUTE_SLACK + RELATIVE_SLACK * fabs(number) ||
           fail_in(work->error, place, "%s cannot be %.12g; its nearest value is %s", of->name,
                   number, variable_value_text(of, *position).text);
}

static bool refuse_name(const assignment *work, span name, const path *place) {
    spelling search = spelling_start(name.data, name.length);
    hint meant = {""};
    for (uint32_t i = 0; i < variables_count(work->by); i++) {
        span known = span_of(variables_at(work->by, i)->name);
        if (spelling_is_nearer(&search, known.data, known.length))
            meant = hint_of(label_of_name(known.data, known.length));
    }
    return fail_in(work->error, place, "there is no %s variable %s%s", work->noun,
                   span_quoted(name).text, meant.text);
}

/* {"every": 10, "from": 5} is every tenth of a variable's values, from 5 or else from the first. */
static bool read_sample(assignment *work, uint32_t index, const json_t *value, const path *place) {
    static const char *const keys[] = {"every", "from", NULL};
    const json_t *from = member(value, "from");
    uint64_t step = 1;
    if (!check_keys(value, place, keys, work->error) ||
        !read_count(member(value, "every"), PATH_KEY(place, span_of("every")), 1, UINT32_MAX, &step,
                    work->error))
        return false;
    work->steps[index] = (uint32_t)step;
    if (from)
        return read_value(work, index, from, PATH_KEY(place, span_of("from")));
    work->positions[index] = 0;
    return true;
}

/* A list under the name "wear" gives wear[0], wear[1] and so on. */
static bool read_named(assignment *work, span name, const json_t *value, const path *place) {
    uint32_t index = variables_named(work->by, name.data, name.length);
    if (index != LABEL_MISSING)
        return (work->steps && json_is_object(value) ? read_sample : read_value)(work, index, value,
                                                                                 place);
    if (!json_is_array(value) || name.length > MOST_NAME_BYTES / 2)
        return refuse_name(work, name, place);
    for (size_t i = 0; i < json_array_size(value); i++) {
        char element[MOST_NAME_BYTES];
        snprintf(element, sizeof element, "%.*s[%zu]", (int)name.length, name.data, i);
        if (!read_named(work, span_of(element), json_array_get(value, i), PATH_INDEX(place, i)))
            return false;
    }
    return true;
}

static bool read_entries(assignment *work, const json_t *object, const path *place) {
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)object, key, value)
        if (!read_named(work, span_of(key), value, PATH_KEY(place, span_of(key))))
            return false;
    return true;
}

static bool read_object(assignment *work, const json_t *object, const path *place) {
    if (!read_entries(work, object, place))
        return false;
    for (uint32_t i = 0; i < variables_count(work->by); i++)
        if (work->positions[i] == LABEL_MISSING)
            return fail_in(work->error, place, "%s gives no value to the %s variable %s",
                           place_name(place).text, work->noun, variables_at(work->by, i)->name);
    return true;
}

/* A fault within a list that was given as text is placed at that text. */
static bool read_list(assignment *work, const json_t *list, const path *place, bool has_places) {
    uint32_t count = variables_count(work->by);
    if (list_size(list) != count)
        return fail_in(
            work->error, place,
            "%s must give a value to each of the %u %s variables, as in %s, but gives %zu",
            place_name(place).text, count, work->noun, variables_text(work->by, 0).text,
            list_size(list));
    for (uint32_t i = 0; i < count; i++)
        if (!read_value(work, i, list_at(list, i), has_places ? PATH_INDEX(place, i) : place))
            return false;
    return true;
}

static bool read_positions(assignment *work, const json_t *value, const path *place) {
    if (json_is_object(value))
        return read_object(work, value, place);
    json_t *list = NULL;
    if (json_is_string(value) && variables_count(work->by) != 1 &&
        !literal_to_value(label_of_text(value_span(value)), &list))
        return fail_memory(work->error);
    bool ok = read_list(work, list ? list : value, place, json_is_array(value));
    json_decref(list);
    return ok;
}

bool read_variable_positions(const variables *by, const char *noun, const json_t *value,
                             const path *place, uint32_t *positions, mdpd_error *error) {
    memset(positions, 0xff, variables_count(by) * sizeof *positions); /* LABEL_MISSING */
    return read_positions(&(assignment){by, noun, positions, error, NULL}, value, place);
}

bool read_by_variable(label_space space, const json_t *value, const path *place, uint32_t *index,
                      mdpd_error *error) {
    const variables *by = labels_variables(space.set);
    uint32_t count = variables_count(by), few[64];
    uint32_t *positions = count <= sizeof few / sizeof *few ? few : mem_new(uint32_t, count);
    if (!positions)
        return fail_memory(error);
    bool ok = read_variable_positions(by, space.noun, value, place, positions, error);
    if (ok && (*index = variables_find(by, positions)) == LABEL_MISSING)
        ok = fail_in(error, place, "%s is not among the %ss that the model allows and reaches",
                     variables_positions_text(by, positions).text, space.noun);
    mem_free(positions == few ? NULL : positions);
    return ok;
}

static bool agrees(const assignment *work, uint32_t member) {
    for (uint32_t i = 0; i < variables_count(work->by); i++) {
        uint32_t first = work->positions[i], step = work->steps[i];
        if (first == LABEL_MISSING)
            continue;
        uint32_t position = variables_position(work->by, member, variables_at(work->by, i));
        if (position != first && (!step || position < first || (position - first) % step))
            return false;
    }
    return true;
}

static bool collect_slice(const assignment *work, const path *place, buffer *members) {
    for (uint32_t i = 0, count = variables_members(work->by); i < count; i++)
        if (agrees(work, i) && !buffer_append(members, &i, sizeof i))
            return fail_memory(work->error);
    return members->length ||
           fail_in(work->error, place, "no %s that the model allows and reaches has these values",
                   work->noun);
}

bool read_slice(label_space space, const json_t *value, const path *place, uint32_t **indices,
                uint32_t *count, mdpd_error *error) {
    const variables *by = labels_variables(space.set);
    if (!by || !json_is_object(value))
        return read_labels(space, value, place, indices, count, error);
    assignment work = {by, space.noun, mem_new_zero(uint32_t, 2 * (size_t)variables_count(by)),
                       error, NULL};
    if (!work.positions)
        return fail_memory(error);
    work.steps = work.positions + variables_count(by);
    memset(work.positions, 0xff, variables_count(by) * sizeof(uint32_t)); /* LABEL_MISSING */
    buffer members = {0};
    bool ok = read_entries(&work, value, place) && collect_slice(&work, place, &members);
    mem_free(work.positions);
    *indices = (uint32_t *)members.data;
    *count = members.length / sizeof **indices;
    return ok;
}

bool is_keyed_by_variable(const variables *by, const json_t *object) {
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)object, key, value) {
        char element[MOST_NAME_BYTES];
        snprintf(element, sizeof element, "%s[0]", key);
        if (variables_named(by, key, strlen(key)) != LABEL_MISSING ||
            variables_named(by, element, strlen(element)) != LABEL_MISSING)
            return true;
    }
    return false;
}
