#include "support/npz_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <zip.h>

static void add_entry(zip_t *zip, const npz_entry *entry, bool deflate) {
    zip_source_t *bytes = zip_source_buffer(zip, entry->bytes.data, entry->bytes.length, 0);
    zip_int64_t index = zip_file_add(zip, entry->name, bytes, ZIP_FL_OVERWRITE);
    if (index < 0)
        zip_source_free(bytes);
    else
        zip_set_file_compression(zip, index, deflate ? ZIP_CM_DEFLATE : ZIP_CM_STORE, deflate);
}

buffer npz_file(const npz_entry *entries, bool deflate) {
    zip_source_t *memory = zip_source_buffer_create(NULL, 0, 0, NULL);
    zip_t *zip = zip_open_from_source(memory, ZIP_TRUNCATE, NULL);
    zip_source_keep(memory);
    for (; entries->name; entries++)
        add_entry(zip, entries, deflate);
    if (zip_close(zip) != 0)
        abort();
    buffer file = {0};
    char piece[1 << 14];
    if (zip_source_open(memory) == 0) /* an archive of nothing is not written */
        for (zip_int64_t length; (length = zip_source_read(memory, piece, sizeof piece)) > 0;)
            if (!buffer_append(&file, piece, length))
                abort();
    zip_source_free(memory);
    return file;
}
