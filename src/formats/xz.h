/* xz, on liblzma. */
#ifndef FORMATS_XZ_H
#define FORMATS_XZ_H

#include "base/buffer.h"
#include "formats/reading.h"
#include "formats/span.h"

bool xz_starts(span bytes);

/* Appends to `plain`, which may not grow past `most` bytes. */
bool xz_expand(span packed, size_t most, buffer *plain, const reading *job);

#endif
