/* Every JSON form, with its options. */
#include "fuzz/trial.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    trial_run("solve", (api_request){0}, (span){(const char *)data, size});
    return 0;
}
