#include "support/bodies.h"

#include "support/program.h"

#include <stdlib.h>

static span joined(span first, const void *second, size_t length) {
    char *both = scratch_keep(malloc(first.length + length + 1));
    memcpy(both, first.data, first.length);
    memcpy(both + first.length, second, length);
    return (span){both, first.length + length};
}

span npy_body(const char *type, const char *shape, const void *data, size_t bytes) {
    char *header = scratch_format(
        "\x93NUMPY\1...{'descr': '%s', 'fortran_order': False, 'shape': %s, }\n", type, shape);
    size_t length = strlen(header);
    header[7] = header[9] = 0;
    header[8] = (char)(length - 10);
    return joined((span){header, length}, data, bytes);
}

span npz_body(const npz_entry *entries, bool deflate) {
    buffer file = npz_file(entries, deflate);
    span kept = joined((span){"", 0}, file.data, file.length);
    buffer_free(&file);
    return kept;
}

static span run_gzip(const char *flags, span input) {
    const char *file = scratch_file("input", input.data, input.length);
    program gzip = program_run((program_setup){.path = "gzip", .args = LIST(flags, file)});
    cr_assert_eq(gzip.status, 0, "%s", gzip.err);
    span output;
    output.data = scratch_read(gzip.out_path, &output.length);
    return output;
}

span gzip_body(span plain) {
    return run_gzip("-1c", plain);
}

span gunzip_body(span packed) {
    return run_gzip("-dc", packed);
}
