#include "formats/xz.h"

#include "base/error.h"
#include "base/memory.h"
#include "formats/expansion.h"

#include <lzma.h>
#include <string.h>

bool xz_starts(span bytes) {
    static const char magic[] = {'\xFD', '7', 'z', 'X', 'Z', 0};
    return bytes.length >= sizeof magic && memcmp(bytes.data, magic, sizeof magic) == 0;
}

/* The file chooses the size of the dictionary, so that has to count against the budget. */
static void *allocate(void *unused, size_t count, size_t size) {
    (void)unused;
    return mem_alloc(count, size);
}

static void release(void *unused, void *block) {
    (void)unused;
    mem_free(block);
}

bool xz_expand(span packed, size_t most, buffer *plain, const reading *job) {
    static const lzma_allocator budgeted = {allocate, release, NULL};
    lzma_stream stream = {
        .next_in = (const uint8_t *)packed.data, .avail_in = packed.length, .allocator = &budgeted};
    lzma_ret result = lzma_stream_decoder(&stream, UINT64_MAX, LZMA_CONCATENATED);
    bool ok = true;
    while (ok && result == LZMA_OK) {
        size_t room = expansion_make_room(plain, most, job);
        if (!(ok = room))
            break;
        stream.next_out = (uint8_t *)plain->data + plain->length;
        stream.avail_out = room;
        result = lzma_code(&stream, LZMA_FINISH);
        ok = expansion_advance(plain, room - stream.avail_out, most, job);
    }
    lzma_end(&stream);
    return ok && (result == LZMA_STREAM_END ||
                  (result == LZMA_MEM_ERROR ? fail_memory(job->error) : fail_as_damaged(job)));
}
