/* What the fuzz targets share: one request through the same calls as the server makes. */
#ifndef FUZZ_TRIAL_H
#define FUZZ_TRIAL_H

#include "api/api.h"
#include "formats/span.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Runs `operation` (NULL: the one that the request names) briefly. Aborts unless the outcome is a
 * well-formed answer or a worded refusal, is the same when the body is read in slices, and leaves
 * no memory held. */
void trial_run(const char *operation, api_request request, span body);

/* Cuts the text before the first `mark` off `*text`, and the mark with it. */
span trial_cut(span *text, const char *mark);

#endif
