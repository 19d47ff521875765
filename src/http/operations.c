/* POST /solve and the other operations. */
#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "http/routes.h"

#include <string.h>

typedef struct query {
    api_parameter *parameters;
    size_t count;
    bool has_nul;
} query;

static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                     size_t name_length, const char *value, size_t value_length) {
    (void)kind;
    query *found = context;
    found->has_nul |= strlen(name) != name_length || (value && strlen(value) != value_length);
    if (*name || value)
        found->parameters[found->count++] = (api_parameter){name, value ? value : ""};
    return MHD_YES;
}

static bool read_query(exchange *call, api_request *request) {
    int count = MHD_get_connection_values_n(call->connection, MHD_GET_ARGUMENT_KIND, NULL, NULL);
    if (count <= 0)
        return true;
    query found = {.parameters = mem_new(api_parameter, count)};
    if (!found.parameters)
        return fail_memory(&call->error);
    MHD_get_connection_values_n(call->connection, MHD_GET_ARGUMENT_KIND, add_parameter, &found);
    request->parameters = found.parameters;
    request->n_parameters = found.count;
    return !found.has_nul ||
           fail(&call->error, MDPD_MALFORMED, "the query string holds a NUL (%%00)");
}

bool exchange_request(exchange *call, api_request *request) {
    *request = request_within(&call->host->settings.limits);
    request->content_type = exchange_header(call, MHD_HTTP_HEADER_CONTENT_TYPE);
    request->content_encoding = exchange_header(call, MHD_HTTP_HEADER_CONTENT_ENCODING);
    request->accept = exchange_header(call, MHD_HTTP_HEADER_ACCEPT);
    request->accept_encoding = exchange_header(call, MHD_HTTP_HEADER_ACCEPT_ENCODING);
    request->queue_seconds = clock_seconds() - call->work.queued_at;
    if (!read_query(call, request))
        return false;
    /* A trial may be run again, and so needs the body again. */
    const buffer *body = &call->body.bytes;
    if (call->work.on_trial || !body->data)
        return buffer_append(&request->body, body->data, body->length) || fail_memory(&call->error);
    request->body = *body;
    call->body.bytes = (buffer){0};
    return true;
}

static bool should_stop(void *call) {
    return task_should_stop(&((exchange *)call)->work);
}

/* By the first iteration the body has been freed. */
static void note_progress(void *context, const mdpd_step *step, double target) {
    (void)step, (void)target;
    exchange *call = context;
    if (!call->work.on_trial)
        upload_return_share(&call->body, call->host);
}

bool handle_operation(exchange *call) {
    api_request request;
    api_reply answer = {0};
    bool answered = exchange_request(call, &request);
    request.monitor = (mdpd_monitor){should_stop, note_progress, call};
    answered = answered && library_run(call->host->models, &call->work, call->operation, &request,
                                       &answer, &call->error);
    request_free(&request);
    call->reply.body = answer.body;
    call->reply.content_type = answer.content_type;
    call->reply.content_encoding = answer.content_encoding;
    return answered;
}
