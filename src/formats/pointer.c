#include "formats/pointer.h"

#include <stdio.h>

static bool append_key(char *at, const char *end, span key) {
    *at++ = '/';
    for (size_t i = 0; i < key.length; i++) {
        char c = key.data[i];
        if (end - at < 3 || c == '\0')
            return false;
        *at++ = c == '/' ? '~' : c;
        if (c == '/' || c == '~')
            *at++ = c == '/' ? '1' : '0';
    }
    *at = '\0';
    return true;
}

static bool append_path(pointer *to, const path *place) {
    if (!place)
        return true;
    if (!append_path(to, place->parent))
        return false;
    char digits[24], *at = to->text + strlen(to->text), *end = to->text + sizeof to->text;
    snprintf(digits, sizeof digits, "%zu", place->index);
    if (end - at > 1 && append_key(at, end, place->key.data ? place->key : span_of(digits)))
        return true;
    *at = '\0';
    return false;
}

pointer pointer_to(const path *place) {
    pointer made = {""};
    append_path(&made, place);
    return made;
}

void error_point_to(mdpd_error *error, const path *place) {
    memcpy(error->pointer, pointer_to(place).text, sizeof error->pointer);
}

void error_name_line(mdpd_error *error, size_t line) {
    error_set(error, error->code, "", "line %zu: %s", line, error->detail);
    error->line = line;
}
