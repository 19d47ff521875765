/* npz. A change to a zip file seldom gets past its checksums, so any other input is taken as
 * members, each a name, a line feed, its bytes and "\n--\n", and is packed here. */
#include "formats/text.h"
#include "fuzz/trial.h"
#include "support/npz_file.h"

#include <stdio.h>

enum {
    MOST_MEMBERS = 12
};

static buffer pack(span input) {
    char names[MOST_MEMBERS][40];
    npz_entry entries[MOST_MEMBERS + 1] = {0};
    for (int i = 0; i < MOST_MEMBERS && input.length; i++) {
        span bytes = trial_cut(&input, "\n--\n"), name = trial_cut(&bytes, "\n");
        snprintf(names[i], sizeof *names, "%.*s.npy", (int)name.length, name.data);
        entries[i] = (npz_entry){names[i], bytes};
    }
    return npz_file(entries, false);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    span input = {(const char *)data, size};
    buffer packed = span_starts_with(input, "PK") ? (buffer){0} : pack(input);
    trial_run("solve", (api_request){.content_type = "application/x-npz"},
              packed.length ? (span){packed.data, packed.length} : input);
    buffer_free(&packed);
    return 0;
}
