/* A batch's answer in other forms. They start from its JSON, since that is what a job keeps and
 * what replicas pass to each other. Each scenario may have states and actions of its own. */
#ifndef FORMATS_ANSWER_BATCH_H
#define FORMATS_ANSWER_BATCH_H

#include "formats/answer/writer.h"

#include <jansson.h>

bool answer_is_of_batch(const buffer *json);
/* The name of the operation that its scenarios ran. */
span batch_operation_name(const buffer *json);

/* Each appends to `out`, whose failures are for the caller to check. `at` is NULL, or the states to
 * keep of each scenario. */
bool batch_to_json(buffer *json, const json_t *at, writer *out, mdpd_error *error);
bool batch_to_npz(buffer *json, const json_t *at, writer *out, mdpd_error *error);
/* The tables of the scenarios one below another, with their settings in front. */
bool batch_to_csv(buffer *json, const json_t *at, writer *out, mdpd_error *error);

#endif
