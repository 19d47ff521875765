/* UMB. A change to an archive seldom gets past its checksums, so an input that starts with the
 * index is taken as files, each a name, a line feed, its bytes and "\n--\n", and is packed here. */
#include "formats/text.h"
#include "fuzz/trial.h"

#include <stdio.h>

enum {
    BLOCK = 512,
    MODE_AT = 100,
    SIZE_AT = 124,
    CHECKSUM_AT = 148,
    TYPE_AT = 156,
    MAGIC_AT = 257
};

static void add_file(buffer *archive, span name, span bytes) {
    static const char zeros[BLOCK];
    char header[BLOCK] = {[TYPE_AT] = '0', [MAGIC_AT] = 'u', 's', 't', 'a', 'r', 0, '0', '0'};
    snprintf(header, MODE_AT, "%.*s", (int)name.length, name.data);
    snprintf(header + SIZE_AT, CHECKSUM_AT - SIZE_AT, "%011zo", bytes.length);
    unsigned sum = (TYPE_AT - CHECKSUM_AT) * ' ';
    for (size_t i = 0; i < BLOCK; i++)
        sum += (unsigned char)header[i];
    snprintf(header + CHECKSUM_AT, TYPE_AT - CHECKSUM_AT, "%06o", sum);
    buffer_append(archive, header, BLOCK);
    buffer_append(archive, bytes.data, bytes.length);
    buffer_append(archive, zeros, -bytes.length % BLOCK);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    span input = {(const char *)data, size};
    buffer archive = {0};
    for (span rest = input; span_starts_with(input, "index.json\n") && rest.length;) {
        span bytes = trial_cut(&rest, "\n--\n"), name = trial_cut(&bytes, "\n");
        add_file(&archive, name, bytes);
    }
    api_parameter asked = {"property", size % 2 ? "Rmax=? [C<=3]" : "Pmax=? [F \"got\"]"};
    api_request request = {
        .parameters = &asked, .n_parameters = 1, .content_type = "application/x-umb"};
    trial_run("solve", request, archive.length ? (span){archive.data, archive.length} : input);
    buffer_free(&archive);
    return 0;
}
