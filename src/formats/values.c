#include "formats/values.h"

#include "base/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

pointer place_name(const path *place) {
    pointer name = pointer_to(place);
    memmove(name.text, name.text + 1, sizeof name.text - 1);
    return name;
}

static label_text describe(const json_t *value) {
    if (json_is_string(value))
        return span_quoted(value_span(value));
    label_text shown;
    if (json_is_number(value))
        snprintf(shown.text, sizeof shown.text, "%.15g", json_number_value(value));
    else
        snprintf(shown.text, sizeof shown.text, "%s",
                 json_is_array(value)    ? "a list"
                 : json_is_object(value) ? "an object"
                 : json_is_true(value)   ? "true"
                 : json_is_false(value)  ? "false"
                                         : "null");
    return shown;
}

bool refuse_value(const json_t *value, const path *place, const char *expected, mdpd_error *error) {
    return fail_in(error, place, "%s must be %s, not %s", place_name(place).text, expected,
                   describe(value).text);
}

static double to_number(const json_t *value) {
    double number = json_number_value(value);
    return json_is_number(value) ||
                   (json_is_string(value) && text_to_number(span_trim(value_span(value)), &number))
               ? number
               : NAN;
}

bool read_number(const json_t *value, const path *place, double least, double most, double *number,
                 mdpd_error *error) {
    if (!value)
        return true;
    *number = to_number(value);
    if (*number >= least && *number <= most)
        return true;
    char expected[80];
    if (isinf(most))
        snprintf(expected, sizeof expected, "a number of at least %g", least);
    else
        snprintf(expected, sizeof expected, "a number from %g to %g", least, most);
    return refuse_value(value, place, expected, error);
}

bool read_infinity(const json_t *value, double *number) {
    *number = to_number(value);
    return isinf(*number);
}

static bool to_count(const json_t *value, uint64_t *count) {
    const char *text = json_string_value(value);
    if (text && *text && strspn(text, "0123456789") == json_string_length(value)) {
        errno = 0;
        *count = strtoull(text, NULL, 10);
        return !errno;
    }
    double number = to_number(value);
    if (!(number >= 0 && number < 0x1p64) || number != floor(number))
        return false;
    *count = json_is_integer(value) ? (uint64_t)json_integer_value(value) : (uint64_t)number;
    return true;
}

bool read_count(const json_t *value, const path *place, uint64_t least, uint64_t most,
                uint64_t *count, mdpd_error *error) {
    if (!value || (to_count(value, count) && *count >= least && *count <= most))
        return true;
    char expected[80];
    if (most == UINT64_MAX)
        snprintf(expected, sizeof expected, "a whole number of at least %" PRIu64, least);
    else
        snprintf(expected, sizeof expected, "a whole number from %" PRIu64 " to %" PRIu64, least,
                 most);
    return refuse_value(value, place, expected, error);
}

typedef struct word_list {
    char text[256];
} word_list;

static word_list join(const char *const *words, int count) {
    word_list list = {""};
    for (int i = 0; i < count; i++) {
        size_t at = strlen(list.text);
        const char *joint = i == 0 ? "" : i + 1 < count ? ", " : " or ";
        snprintf(list.text + at, sizeof list.text - at, "%s\"%s\"", joint, words[i]);
    }
    return list;
}

bool read_choice(const json_t *value, const path *place, const char *const *words, int count,
                 int *choice, mdpd_error *error) {
    if (!value)
        return true;
    for (int i = 0; i < count && json_is_string(value); i++) {
        if (span_is_any_case(span_trim(value_span(value)), words[i])) {
            *choice = i;
            return true;
        }
    }
    return refuse_value(value, place, join(words, count).text, error);
}

bool check_keys(const json_t *object, const path *place, const char *const *keys,
                mdpd_error *error) {
    if (object && !json_is_object(object))
        return refuse_value(object, place, "an object", error);
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)object, key, value) {
        int count = 0;
        while (keys[count] && strcmp(keys[count], key) != 0)
            count++;
        if (!keys[count])
            return fail_in(error, PATH_KEY(place, span_of(key)), "%s takes %s, but not %s%s",
                           place_name(place).text, join(keys, count).text,
                           span_quoted(span_of(key)).text, hint_among(span_of(key), keys).text);
    }
    return true;
}

bool join_lines(const json_t *given, const char *key, buffer *text, mdpd_error *error) {
    const path *place = PATH(key);
    for (size_t i = 0; i < list_size(given); i++) {
        const json_t *line = list_at(given, i);
        if (!json_is_string(line))
            return refuse_value(line, json_is_array(given) ? PATH_INDEX(place, i) : place,
                                "text, or a list of its lines", error);
        span words = value_span(line);
        bool is_ended = words.length && words.data[words.length - 1] == '\n';
        if (!buffer_append(text, words.data, words.length) || !buffer_append(text, "\n", !is_ended))
            return fail_memory(error);
    }
    return true;
}
