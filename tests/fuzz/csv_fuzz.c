/* CSV in, and CSV out. */
#include "fuzz/trial.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const api_parameter gamma = {"gamma", "0.9"};
    api_request request = {
        .content_type = "text/csv", .accept = "text/csv", .parameters = &gamma, .n_parameters = 1};
    trial_run("solve", request, (span){(const char *)data, size});
    return 0;
}
