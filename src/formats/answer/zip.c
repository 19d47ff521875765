/* Each member has a local header before it. The central directory follows, and then its end. */
#include "formats/answer/zip.h"

#include "formats/gzip.h"

#include <string.h>

#define SUFFIX ".npy"

enum {
    LOCAL_HEADER_BYTES = 30,
    CENTRAL_HEADER_BYTES = 46,
    END_BYTES = 22,
    LOCAL_SIGNATURE = 0x04034B50,
    CENTRAL_SIGNATURE = 0x02014B50,
    END_SIGNATURE = 0x06054B50,
    VERSION = 20,
    ALIGNMENT = 16, /* so that a client can use the numbers where they lie */
    NAME_IS_UTF8 = 1 << 11,
    FIRST_DAY_OF_1980 = 0x21 /* a fixed date, so that the same members give the same bytes */
};

static size_t name_bytes(const zip_member *member) {
    return member->name.length + strlen(SUFFIX);
}

size_t zip_lay_out(zip_member *members, size_t count) {
    size_t end = 0, directory = END_BYTES;
    for (zip_member *member = members; member < members + count; member++) {
        member->offset = end + LOCAL_HEADER_BYTES + name_bytes(member);
        member->padding = -member->offset % ALIGNMENT;
        member->size += member->padding;
        end = member->offset + member->size;
        directory += CENTRAL_HEADER_BYTES + name_bytes(member);
    }
    return end + directory;
}

/* Little-endian. Each of these returns the place after what it wrote. */
static char *put(char *at, uint64_t number, int bytes) {
    for (; bytes--; number >>= 8)
        *at++ = (char)number;
    return at;
}

static char *put_name(char *at, const zip_member *member) {
    return mempcpy(mempcpy(at, member->name.data, member->name.length), SUFFIX, strlen(SUFFIX));
}

/* The fields that both headers have. */
static char *put_description(char *at, const zip_member *member, uint32_t crc) {
    at = put(at, VERSION, 2);
    at = put(at, NAME_IS_UTF8, 2);
    at = put(at, 0, 4); /* the method, and the time of day */
    at = put(at, FIRST_DAY_OF_1980, 2);
    at = put(at, crc, 4);
    at = put(at, member->size, 4); /* packed */
    at = put(at, member->size, 4);
    at = put(at, name_bytes(member), 2);
    return put(at, 0, 2); /* no extra field */
}

void zip_finish(char *file, const zip_member *members, size_t count) {
    size_t directory = count ? members[count - 1].offset + members[count - 1].size : 0;
    char *at = file + directory;
    for (const zip_member *member = members; member < members + count; member++) {
        uint32_t crc = crc32_of((span){file + member->offset, member->size});
        size_t local = member->offset - name_bytes(member) - LOCAL_HEADER_BYTES;
        put_name(put_description(put(file + local, LOCAL_SIGNATURE, 4), member, crc), member);
        at = put(at, CENTRAL_SIGNATURE, 4);
        at = put_description(put(at, VERSION, 2), member, crc);
        at = put(at, 0, 10); /* no comment, the first disk, and no attributes */
        at = put_name(put(at, local, 4), member);
    }
    size_t directory_bytes = at - file - directory;
    at = put(at, END_SIGNATURE, 4);
    at = put(at, 0, 4);     /* the only disk */
    at = put(at, count, 2); /* on this disk */
    at = put(at, count, 2);
    at = put(at, directory_bytes, 4);
    at = put(at, directory, 4);
    put(at, 0, 2); /* no comment */
}
