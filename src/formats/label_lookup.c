/* Finding the states and actions that options name. */
#include "base/memory.h"
#include "formats/by_variable.h"
#include "formats/values.h"
#include "model/variables.h"

static bool find(label_space space, label item, const path *place, uint32_t *index,
                 mdpd_error *error) {
    if ((*index = label_search(space, item)) != LABEL_MISSING)
        return true;
    uint32_t meant = labels_nearest(space.set, item, NULL);
    if (meant != LABEL_MISSING)
        return fail_in(error, place, "there is no %s %s%s", space.noun, label_to_text(item).text,
                       hint_of(labels_at(space.set, meant)).text);
    if (space.count == 0)
        return fail_in(error, place, "the model has no %ss", space.noun);
    return fail_in(error, place, "there is no %s %s; the %ss run from %s to %s", space.noun,
                   label_to_text(item).text, space.noun,
                   label_to_text(labels_at(space.set, 0)).text,
                   label_to_text(labels_at(space.set, space.count - 1)).text);
}

/* A query string holds only text, so start=3,wet arrives as ["3", "wet"]. */
static uint32_t search_as_query(label_space space, const json_t *list) {
    char text[LIMIT_LABEL_BYTES];
    size_t length = 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        span part = value_span(json_array_get(list, i));
        if (!part.data || part.length + 2 > sizeof text - length)
            return LABEL_MISSING;
        text[length++] = i ? ',' : '(';
        memcpy(text + length, part.data, part.length);
        length += part.length;
    }
    text[length++] = ')';
    return length > 1 ? label_search(space, label_of_name(text, length)) : LABEL_MISSING;
}

static uint32_t search(label_space space, const json_t *value) {
    label item;
    label_room room;
    uint32_t index =
        label_of_value(value, &room, &item) ? label_search(space, item) : LABEL_MISSING;
    return index != LABEL_MISSING ? index : search_as_query(space, value);
}

bool read_label(label_space space, const json_t *value, const path *place, uint32_t *index,
                mdpd_error *error) {
    if (labels_variables(space.set))
        return read_by_variable(space, value, place, index, error);
    if ((*index = search(space, value)) != LABEL_MISSING)
        return true;
    label item;
    label_room room;
    if (!label_of_value(value, &room, &item))
        return refuse_value(value, place, LABEL_KINDS, error);
    return find(space, item, place, index, error);
}

bool names_a_label(label_space space, const json_t *value) {
    return labels_variables(space.set)
               ? read_by_variable(space, value, PATH(""), &(uint32_t){0}, &(mdpd_error){0})
               : search(space, value) != LABEL_MISSING;
}

static bool has_tuples(label_space space) {
    const variables *by = labels_variables(space.set);
    for (uint32_t i = 0; space.set && !by && i < space.count; i++)
        if (span_starts_with(label_json(labels_at(space.set, i)), "["))
            return true;
    return by && variables_count(by) != 1;
}

/* A list that fits both readings is a label only where answers write labels as lists, so that
 * whatever an answer holds can be sent back. */
bool is_one_label(label_space space, const json_t *value) {
    const variables *by = labels_variables(space.set);
    if (!json_is_array(value))
        return !json_is_object(value) || (by && is_keyed_by_variable(by, value));
    if (json_array_size(value) == space.count)
        return has_tuples(space) && names_a_label(space, value);
    return names_a_label(space, value) || has_tuples(space) || (by && json_array_size(value) == 1);
}

/* Such as [3, "wet"] in place of [[3, "wet"]], which is also what at=3,wet gives. */
static bool is_flat_label(label_space space, const json_t *list) {
    const json_t *first = json_array_get(list, 0);
    if (!first || json_is_array(first) || json_is_object(first) || names_a_label(space, first))
        return false;
    bool is_tuple_text = json_is_string(first) && strspn(json_string_value(first), "([");
    return labels_variables(space.set) ? has_tuples(space) && !is_tuple_text
                                       : names_a_label(space, list);
}

bool read_labels(label_space space, const json_t *value, const path *place, uint32_t **indices,
                 uint32_t *count, mdpd_error *error) {
    bool is_list = json_is_array(value) && !is_flat_label(space, value);
    *count = is_list ? json_array_size(value) : 1;
    if (!(*indices = mem_new(uint32_t, *count)))
        return fail_memory(error);
    for (uint32_t i = 0; is_list && i < *count; i++)
        if (!read_label(space, json_array_get(value, i), PATH_INDEX(place, i), *indices + i, error))
            return false;
    return is_list || read_label(space, value, place, *indices, error);
}

static bool find_key(label_space space, span key, const path *place, uint32_t *index,
                     mdpd_error *error) {
    if (!labels_variables(space.set))
        return find(space, label_of_text(key), place, index, error);
    json_t *text = json_stringn_nocheck(key.data, key.length);
    bool ok = text ? read_by_variable(space, text, place, index, error) : fail_memory(error);
    json_decref(text);
    return ok;
}

static bool read_keyed(label_space space, const json_t *object, const path *place, bool *seen,
                       item_reader *each, void *context, mdpd_error *error) {
    json_t *members = (json_t *)object; /* jansson has no iterator over a constant object */
    for (void *at = json_object_iter(members); at; at = json_object_iter_next(members, at)) {
        span key = {json_object_iter_key(at), json_object_iter_key_len(at)};
        uint32_t index;
        if (!find_key(space, key, PATH_KEY(place, key), &index, error))
            return false;
        if (seen[index])
            return fail_in(error, PATH_KEY(place, key), "%s %s is given twice", space.noun,
                           labels_text(space.set, index).text);
        seen[index] = true;
        if (!each(context, index, json_object_iter_value(at), PATH_KEY(place, key), error))
            return false;
    }
    return true;
}

bool read_by_label(label_space space, const json_t *value, const path *place, item_reader *each,
                   void *context, mdpd_error *error) {
    if (json_is_object(value)) {
        /* The inputs of one state, such as a distribution over actions, should not allocate. */
        bool few[256] = {0}, *seen = space.count <= sizeof few ? few : mem_zalloc(space.count, 1);
        bool ok =
            seen ? read_keyed(space, value, place, seen, each, context, error) : fail_memory(error);
        mem_free(seen == few ? NULL : seen);
        return ok;
    }
    if (list_size(value) != space.count)
        return fail_in(error, place,
                       "%s has %zu entries, but the model has %u %ss; give one for each, or an "
                       "object keyed by %s",
                       place_name(place).text, list_size(value), space.count, space.noun,
                       space.noun);
    for (uint32_t i = 0; i < space.count; i++)
        if (!each(context, i, list_at(value, i), PATH_INDEX(place, i), error))
            return false;
    return true;
}

static bool store_number(void *numbers, uint32_t index, const json_t *item, const path *place,
                         mdpd_error *error) {
    double *number = (double *)numbers + index;
    return read_infinity(item, number) ||
           read_number(item, place, -LIMIT_VALUE, LIMIT_VALUE, number, error);
}

double *read_numbers_by_label(label_space space, const json_t *value, const path *place,
                              mdpd_error *error) {
    double *numbers = mem_new_zero(double, space.count);
    if (numbers ? read_by_label(space, value, place, store_number, numbers, error)
                : fail_memory(error))
        return numbers;
    mem_free(numbers);
    return NULL;
}
