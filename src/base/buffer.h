/* Growable bytes within the memory budget. A zeroed struct is an empty buffer. */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include "base/memory.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* Bytes that can be read past the capacity, as vector parsers need. */
#define BUFFER_PADDING 64

typedef struct buffer {
    char *data;
    size_t length, capacity;
} buffer;

/* The slow path of buffer_reserve. */
bool buffer_grow(buffer *bytes, size_t more);

/* Makes room for `more` bytes after `length`. On false, fail_memory says why. */
static inline bool buffer_reserve(buffer *bytes, size_t more) {
    return (bytes->data && more <= bytes->capacity - bytes->length) || buffer_grow(bytes, more);
}

static inline bool buffer_append(buffer *bytes, const void *data, size_t length) {
    if (!buffer_reserve(bytes, length))
        return false;
    if (length)
        memcpy(bytes->data + bytes->length, data, length);
    bytes->length += length;
    return true;
}

/* Without its NUL. */
bool buffer_append_text(buffer *bytes, const char *text);
/* Room for `count` items, or NULL. What it held is lost, but its room is used again. */
void *buffer_renew(buffer *array, size_t count, size_t size);
/* Leaves it empty and usable. */
static inline void buffer_free(buffer *bytes) {
    if (bytes->data)
        mem_free(bytes->data);
    *bytes = (buffer){0};
}

#endif
