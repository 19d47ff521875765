#include "formats/explicit/tar.h"

#include "base/error.h"
#include "base/memory.h"
#include "formats/text.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>

enum {
    MAGIC_OFFSET = 257,
    BLOCK_BYTES = 512
};

bool tar_starts(span bytes) {
    span magic = span_after(bytes, bytes.length < MAGIC_OFFSET ? 0 : MAGIC_OFFSET);
    return bytes.length > MAGIC_OFFSET + 8 &&
           (memcmp(magic.data, "ustar", 6) == 0 || memcmp(magic.data, "ustar  ", 8) == 0);
}

static bool refuse_archive(struct archive *reader, mdpd_error *error) {
    return fail(error, archive_errno(reader) == ENOMEM ? MDPD_BUSY : MDPD_MALFORMED, "%s",
                archive_errno(reader) == ENOMEM ? "out of memory while reading the archive"
                                                : "the tar archive is damaged or cut off");
}

/* The reader has consumed just the entry's headers, so its content comes next. */
static bool add_file(struct archive *reader, struct archive_entry *entry, span bytes,
                     tar_files *files, mdpd_error *error) {
    const char *name = archive_entry_pathname(entry);
    span path = span_of(name ? name : "");
    while (span_starts_with(path, "./") || span_starts_with(path, "/"))
        path = span_after(path, 1);
    uint64_t offset = archive_filter_bytes(reader, 0), size = archive_entry_size(entry);
    if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry) ||
        archive_entry_sparse_count(entry))
        return fail(error, MDPD_MALFORMED,
                    "the tar archive holds a link, a sparse file or a device; pack plain files");
    if (offset > bytes.length || size > bytes.length - offset)
        return refuse_archive(reader, error);
    span content = {bytes.data + offset, size};
    uint32_t index = labels_add(files->paths, label_of_name(path.data, path.length));
    if (index >= files->contents.length / sizeof content)
        return (index != LABEL_MISSING &&
                buffer_append(&files->contents, &content, sizeof content)) ||
               fail_memory(error);
    ((span *)files->contents.data)[index] = content; /* as when it is unpacked */
    return true;
}

/* libarchive also ends quietly where the bytes do, or at a header that was wiped. The files that
 * are lost so would seem never to have been there. */
static bool is_end_marker(span bytes, uint64_t offset) {
    bool is_blank = offset + BLOCK_BYTES <= bytes.length;
    for (; offset < bytes.length; offset++)
        is_blank &= bytes.data[offset] == 0;
    return is_blank;
}

bool tar_list(span bytes, tar_files *files, mdpd_error *error) {
    struct archive *reader = archive_read_new();
    bool ok = (reader && (files->paths = labels_new())) || fail_memory(error);
    ok = ok && ((archive_read_support_format_tar(reader) == ARCHIVE_OK &&
                 archive_read_open_memory(reader, bytes.data, bytes.length) == ARCHIVE_OK) ||
                refuse_archive(reader, error));
    while (ok) {
        struct archive_entry *entry;
        int result = archive_read_next_header(reader, &entry);
        if (result == ARCHIVE_EOF) {
            ok = is_end_marker(bytes, archive_read_header_position(reader)) ||
                 refuse_archive(reader, error);
            break;
        }
        ok = result != ARCHIVE_OK && result != ARCHIVE_WARN
                 ? refuse_archive(reader, error)
                 : archive_entry_filetype(entry) == AE_IFDIR ||
                       add_file(reader, entry, bytes, files, error);
    }
    archive_read_free(reader);
    return ok;
}

void tar_files_free(tar_files *files) {
    labels_free(files->paths);
    buffer_free(&files->contents);
}

span tar_find(const tar_files *files, const char *path) {
    uint32_t index = labels_find(files->paths, UINT32_MAX, label_of_name(path, strlen(path)));
    return index == LABEL_MISSING ? (span){0} : ((const span *)files->contents.data)[index];
}
