#include "http/exchange.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"

#include <string.h>

const char *exchange_header(const exchange *call, const char *name) {
    return MHD_lookup_connection_value(call->connection, MHD_HEADER_KIND, name);
}

const char *exchange_query(const exchange *call, const char *name) {
    return MHD_lookup_connection_value(call->connection, MHD_GET_ARGUMENT_KIND, name);
}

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

bool exchange_request_head(exchange *call, api_request *request) {
    *request = request_within(&call->host->settings.limits);
    request->content_type = exchange_header(call, MHD_HTTP_HEADER_CONTENT_TYPE);
    request->content_encoding = exchange_header(call, MHD_HTTP_HEADER_CONTENT_ENCODING);
    request->accept = exchange_header(call, MHD_HTTP_HEADER_ACCEPT);
    request->accept_encoding = exchange_header(call, MHD_HTTP_HEADER_ACCEPT_ENCODING);
    request->queue_seconds = clock_seconds() - call->work.queued_at;
    request->timed_from = call->work.queued_at;
    return read_query(call, request);
}

bool exchange_request(exchange *call, api_request *request) {
    if (!exchange_request_head(call, request))
        return false;
    /* A trial may be run again, and so needs the body again. */
    const buffer *body = &call->body.bytes;
    if (call->work.on_trial || !body->data)
        return buffer_append(&request->body, body->data ? body->data : "", body->length) ||
               fail_memory(&call->error);
    request->body = *body;
    call->body.bytes = (buffer){0};
    return true;
}

bool reply_json(exchange *call, json_t *value) {
    call->reply.content_type = "application/json";
    return (text_append_json(&call->reply.body, value) &&
            buffer_append(&call->reply.body, "\n", 1)) ||
           fail_memory(&call->error);
}

bool reply_constant(exchange *call, const char *content_type, const char *data, size_t length) {
    call->reply.content_type = content_type;
    call->reply.constant.data = data;
    call->reply.constant.length = length;
    return true;
}

void reply_free(reply *unsent) {
    buffer_free(&unsent->body);
    if (unsent->ready)
        MHD_destroy_response(unsent->ready);
    unsent->ready = NULL;
}
