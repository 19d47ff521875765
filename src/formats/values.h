/* Typed reading of a request's small members. A query string holds only text, so a number may be
 * written as a string, and a list of one item as the item alone. */
#ifndef FORMATS_VALUES_H
#define FORMATS_VALUES_H

#include "base/buffer.h"
#include "formats/pointer.h"

#include <jansson.h>

/* NULL where the key is absent or null. A request asks for a hundred, so it is inline, where the
 * length of a constant key costs nothing. */
static inline const json_t *member(const json_t *object, const char *key) {
    const json_t *value = object && key ? json_object_getn(object, key, strlen(key)) : NULL;
    return json_is_null(value) ? NULL : value;
}

static inline span value_span(const json_t *string) {
    return (span){json_string_value(string), json_string_length(string)};
}

static inline size_t list_size(const json_t *list) {
    return json_is_array(list) ? json_array_size(list) : list != NULL;
}

static inline const json_t *list_at(const json_t *list, size_t index) {
    return json_is_array(list) ? json_array_get(list, index) : list;
}

/* Each of these leaves its result as it was if `value` is NULL, so set the default first. */
bool read_number(const json_t *value, const path *place, double least, double most, double *number,
                 mdpd_error *error);
/* Whether the value is one of the two, which `number` then holds. */
bool read_infinity(const json_t *value, double *number);
bool read_count(const json_t *value, const path *place, uint64_t least, uint64_t most,
                uint64_t *count, mdpd_error *error);
/* The index of one of `count` words, in any letter case. */
bool read_choice(const json_t *value, const path *place, const char *const *words, int count,
                 int *choice, mdpd_error *error);

/* Appends the text under `key`, which may be a list of its lines. */
bool join_lines(const json_t *given, const char *key, buffer *text, mdpd_error *error);

/* Refuses anything but an object with only these keys, which end with NULL. Accepts NULL. */
bool check_keys(const json_t *object, const path *place, const char *const *keys,
                mdpd_error *error);

/* Always false: "gamma must be EXPECTED, not ...". */
bool refuse_value(const json_t *value, const path *place, const char *expected, mdpd_error *error);

/* The place as a message names it: its pointer without the first slash. */
pointer place_name(const path *place);

#endif
