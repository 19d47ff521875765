/* Looking at a request before it is stored, or while it waits. */
#include "api/batch.h"
#include "api/input.h"
#include "base/memory.h"
#include "formats/body.h"
#include "formats/values.h"

#include <math.h>
#include <sys/param.h>

/* Reading this much takes about as long as storing a job. */
#define CHECKED_BODY_BYTES ((size_t)1 << 20)

static bool may_hold(const buffer *body, const char *key) {
    return body_is_packed((span){body->data, body->length}) ||
           (body->length && memmem(body->data, body->length, key, strlen(key)));
}

/* Looks for one key, in the query or else in the body. `found` is for document_free. */
static bool skim(api_request *request, const char *key, document *found, mdpd_error *error) {
    edition rules = request->edition ? request->edition : EDITION_LATEST;
    *found = (document){.job = {request->monitor, error, request->max_body, .edition = rules},
                        .skim = key};
    for (size_t i = 0; i < request->n_parameters; i++)
        if (strcmp(request->parameters[i].name, key) == 0 &&
            !document_read_parameter(found, key, request->parameters[i].value))
            return false;
    return found->members || !may_hold(&request->body, key) ||
           document_read(found, &request->body, request->content_type, request->content_encoding);
}

const api_operation *api_requested_operation(api_request *request, mdpd_error *error) {
    document found;
    const api_operation *operation =
        skim(request, "operation", &found, error)
            ? operation_named(member(found.members, "operation"), error)
            : NULL;
    document_free(&found);
    if (!operation)
        return NULL;
    if (!skim(request, "scenarios", &found, error))
        operation = NULL;
    else if (member(found.members, "scenarios"))
        operation = &batch_operation;
    document_free(&found);
    return operation;
}

json_t *api_requested_option(api_request *request, const char *key) {
    document found;
    json_t *value = skim(request, key, &found, &(mdpd_error){0})
                        ? json_incref(json_object_get(found.members, key))
                        : NULL;
    document_free(&found);
    return value;
}

double api_time_limit(const json_t *option) {
    double seconds = INFINITY;
    return read_number(option, PATH("time_limit"), 0, INFINITY, &seconds, &(mdpd_error){0})
               ? seconds
               : INFINITY;
}

const json_t *api_model_option(const api_model *model, const char *key) {
    return member(model->members, key);
}

static bool check_own_keys(const api_operation *operation, const api_input *input,
                           mdpd_error *error) {
    api_call call = call_open(operation, input);
    call.only_checks = true;
    /* A short policy_by_stage may stand for an action in every state at every stage. */
    bool is_cheap = call.model->first_pair &&
                    (size_t)call.options.horizon * call.model->n_states <= CHECKED_BODY_BYTES;
    bool ok = !operation->keys || !is_cheap || operation->run(&call, error);
    answer_free(&call.answer);
    return ok;
}

/* Only what its scenarios have in common, since each of them fails alone. */
static bool check_batch(api_request request, mdpd_error *error) {
    buffer copy = {0};
    if (request.body.length > CHECKED_BODY_BYTES ||
        !buffer_append(&copy, request.body.data, request.body.length))
        return true;
    request.max_body = MIN(request.max_body, CHECKED_BODY_BYTES);
    api_batch *batch = batch_read(&request, &copy, INPUT_TO_CHECK, error);
    bool ok = batch || error->code == MDPD_TOO_LARGE || error->code == MDPD_BUSY;
    api_batch_close(batch);
    buffer_free(&copy);
    return ok;
}

bool api_check(const api_operation *operation, const api_request *request, mdpd_error *error) {
    if (operation == &batch_operation)
        return check_batch(*request, error);
    api_input input;
    buffer copy = {0};
    bool ok = input_open(&input, operation, request, error);
    if (ok && request->body.length <= CHECKED_BODY_BYTES) {
        /* What passes a limit is left for the job to report. */
        input.body.job.max_body = MIN(request->max_body, CHECKED_BODY_BYTES);
        ok = !buffer_append(&copy, request->body.data, request->body.length) ||
             (input_read(&input, operation, &copy, INPUT_TO_CHECK) &&
              check_own_keys(operation, &input, error)) ||
             error->code == MDPD_TOO_LARGE || error->code == MDPD_BUSY;
    }
    input_close(&input, !ok);
    return ok;
}
