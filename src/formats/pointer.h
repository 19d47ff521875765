/* Places in a request, as JSON Pointers. */
#ifndef FORMATS_POINTER_H
#define FORMATS_POINTER_H

#include "base/error.h"
#include "formats/text.h"

/* A step from `parent` (NULL at the top) by key, or by index where there is no key. Steps live on
 * the stack, and become text only when there is a fault. */
typedef struct path {
    const struct path *parent;
    span key;
    size_t index;
} path;

#define PATH(name) (&(const path){.key = span_of(name)})
#define PATH_KEY(from, name) (&(const path){.parent = (from), .key = (name)})
#define PATH_INDEX(from, number) (&(const path){.parent = (from), .index = (number)})

typedef struct pointer {
    char text[sizeof((mdpd_error *)0)->pointer];
} pointer;

/* A step that does not fit is left off, with all after it, so the pointer stays true. */
pointer pointer_to(const path *place);

#define fail_in(error, place, ...) fail_at(error, pointer_to(place).text, __VA_ARGS__)

/* Gives an error that is already worded its place. */
void error_point_to(mdpd_error *error, const path *place);
void error_name_line(mdpd_error *error, size_t line);

#endif
