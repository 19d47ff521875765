#ifndef FORMATS_SPAN_H
#define FORMATS_SPAN_H

#include <stddef.h>

/* Borrowed text, not terminated. */
typedef struct span {
    const char *data;
    size_t length;
} span;

#endif
