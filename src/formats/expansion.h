/* The output of a decompressor, which grows in steps so that the limits are checked in between. */
#ifndef FORMATS_EXPANSION_H
#define FORMATS_EXPANSION_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"
#include "formats/reading.h"

#include <sys/param.h>

enum {
    STEP = 4 << 20, /* bytes */
    SMALLEST_STEP = 1 << 14
};

/* Returns the bytes that the next step may append, or 0 after a failure. */
static inline size_t expansion_make_room(buffer *plain, size_t most, const reading *job) {
    size_t room = MIN(MAX(plain->length, SMALLEST_STEP), MIN(STEP, most - plain->length) + 1);
    return buffer_reserve(plain, room) || fail_memory(job->error) ? room : 0;
}

static inline bool expansion_advance(buffer *plain, size_t added, size_t most, const reading *job) {
    plain->length += added;
    if (plain->length > most)
        return fail(job->error, MDPD_TOO_LARGE,
                    "the body expands past the limit of %zu bytes; raise --max-body", most);
    return reading_goes_on(job);
}

static inline bool fail_as_damaged(const reading *job) {
    return fail(job->error, MDPD_MALFORMED, "the compressed data is damaged or cut off");
}

#endif
