/* gzip, and the bare deflate streams of zip files, on ISA-L. */
#ifndef FORMATS_GZIP_H
#define FORMATS_GZIP_H

#include "base/buffer.h"
#include "formats/reading.h"
#include "formats/span.h"

bool gzip_starts(span bytes);

/* Both append to `plain`, which may not grow past `most` bytes. */
bool gzip_expand(span packed, size_t most, buffer *plain, const reading *job);
bool deflate_expand(span packed, size_t most, buffer *plain, const reading *job);

/* False when out of memory. */
bool gzip_compress(span plain, buffer *packed);

uint32_t crc32_of(span bytes);

#endif
