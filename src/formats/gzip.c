#include "formats/gzip.h"

#include "formats/expansion.h"
#include "formats/text.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

bool gzip_starts(span bytes) {
    return span_starts_with(bytes, "\x1f\x8b");
}

uint32_t crc32_of(span bytes) {
    return crc32_gzip_refl(0, (const unsigned char *)bytes.data, bytes.length);
}

/* Expands one stream, and moves `*packed` past it. */
static bool expand_stream(struct inflate_state *state, span *packed, size_t most, buffer *plain,
                          const reading *job) {
    while (state->block_state != ISAL_BLOCK_FINISH) {
        size_t offered = MIN(packed->length, STEP);
        size_t room = expansion_make_room(plain, most, job);
        if (!room)
            return false;
        state->next_in = (uint8_t *)packed->data;
        state->avail_in = offered;
        state->next_out = (uint8_t *)plain->data + plain->length;
        state->avail_out = room;
        int result = isal_inflate(state);
        bool is_stuck = state->avail_in == offered && state->avail_out == room &&
                        state->block_state != ISAL_BLOCK_FINISH;
        if (result != ISAL_DECOMP_OK || is_stuck)
            return fail_as_damaged(job);
        *packed = span_after(*packed, offered - state->avail_in);
        if (!expansion_advance(plain, room - state->avail_out, most, job))
            return false;
    }
    return true;
}

static bool expand(span *packed, int wrapper, size_t most, buffer *plain, const reading *job) {
    struct inflate_state *state = mem_new(struct inflate_state, 1);
    if (!state)
        return fail_memory(job->error);
    isal_inflate_init(state);
    state->crc_flag = wrapper;
    bool ok = expand_stream(state, packed, most, plain, job);
    mem_free(state);
    return ok;
}

bool deflate_expand(span packed, size_t most, buffer *plain, const reading *job) {
    return expand(&packed, ISAL_DEFLATE, most, plain, job);
}

bool gzip_expand(span packed, size_t most, buffer *plain, const reading *job) {
    do { /* gzip files may be joined end to end */
        if (!expand(&packed, ISAL_GZIP, most, plain, job))
            return false;
    } while (gzip_starts(packed));
    return packed.length == 0 ||
           fail(job->error, MDPD_MALFORMED, "other bytes follow the end of the gzip data");
}

typedef struct compressor {
    struct isal_zstream stream;
    uint8_t memory[ISAL_DEF_LVL1_DEFAULT];
} compressor;

bool gzip_compress(span plain, buffer *packed) {
    compressor *work = mem_new(compressor, 1);
    if (!work)
        return false;
    struct isal_zstream *stream = &work->stream;
    isal_deflate_init(stream);
    stream->gzip_flag = IGZIP_GZIP;
    stream->level = 1;
    stream->level_buf = work->memory;
    stream->level_buf_size = sizeof work->memory;
    bool ok = true;
    while (ok && stream->internal_state.state != ZSTATE_END) {
        size_t offered = MIN(plain.length, STEP), room = offered / 2 + SMALLEST_STEP;
        if (!(ok = buffer_reserve(packed, room)))
            break;
        stream->next_in = (uint8_t *)plain.data;
        stream->avail_in = offered;
        stream->end_of_stream = offered == plain.length;
        stream->next_out = (uint8_t *)packed->data + packed->length;
        stream->avail_out = room;
        ok = isal_deflate(stream) == COMP_OK;
        plain = span_after(plain, offered - stream->avail_in);
        packed->length += room - stream->avail_out;
    }
    mem_free(work);
    return ok;
}
