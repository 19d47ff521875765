#include "base/buffer.h"

#include <stdint.h>

bool buffer_grow(buffer *bytes, size_t more) {
    size_t needed = more > SIZE_MAX / 2 ? SIZE_MAX / 2 : bytes->length + more;
    /* Large blocks grow without a copy, so they need little room to spare. */
    size_t roomy = bytes->capacity + (bytes->capacity < (4 << 20) ? bytes->capacity : needed / 8);
    size_t capacity = needed > roomy ? needed : roomy;
    char *data = mem_resize(bytes->data, capacity + BUFFER_PADDING, 1);
    if (!data)
        return false;
    bytes->data = data;
    bytes->capacity = capacity;
    return true;
}

bool buffer_append_text(buffer *bytes, const char *text) {
    return buffer_append(bytes, text, strlen(text));
}

void *buffer_renew(buffer *array, size_t count, size_t size) {
    if (count * size > array->capacity)
        buffer_free(array); /* growing would copy it */
    array->length = 0;
    return buffer_reserve(array, count * size) ? array->data : NULL;
}
