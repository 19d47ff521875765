#include "http/screen.h"

#include "base/error.h"
#include "base/limits.h"
#include "http/access.h"
#include "http/routes.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct framing {
    const char *length, *coding;
    unsigned count;
} framing;

static enum MHD_Result note_framing(void *context, enum MHD_ValueKind kind, const char *name,
                                    const char *value) {
    (void)kind;
    framing *found = context;
    const char **slot = strcasecmp(name, MHD_HTTP_HEADER_CONTENT_LENGTH) == 0      ? &found->length
                        : strcasecmp(name, MHD_HTTP_HEADER_TRANSFER_ENCODING) == 0 ? &found->coding
                                                                                   : NULL;
    if (slot) {
        *slot = value;
        found->count++;
    }
    return MHD_YES;
}

/* libmicrohttpd accepts two lengths, but a proxy in front might have believed the other. */
static bool check_framing(exchange *call) {
    framing found = {0};
    MHD_get_connection_values(call->connection, MHD_HEADER_KIND, note_framing, &found);
    bool clear = found.count <= 1 && (!found.coding || strcasecmp(found.coding, "chunked") == 0);
    call->body.declared = found.coding || !clear ? UPLOAD_CHUNKED
                          : found.length         ? strtoull(found.length, NULL, 10)
                                                 : 0;
    return clear || fail(&call->error, MDPD_MALFORMED,
                         "send one Content-Length, or else \"Transfer-Encoding: chunked\" alone");
}

static bool check_source(exchange *call) {
    const access_rules *rules = &call->host->settings.access;
    const char *host = exchange_header(call, MHD_HTTP_HEADER_HOST);
    const char *origin = exchange_header(call, "Origin");
    bool origin_allowed = access_allows_origin(rules, origin, host);
    if (!access_allows_host(rules, host)) {
        call->allowed_origin = access_allows_origin(rules, origin, NULL) ? origin : NULL;
        return exchange_refuse(
            call, MHD_HTTP_FORBIDDEN,
            "the Host \"%.200s\" is not allowed: use localhost or an IP address, "
            "or start the server with --allow-host or a token",
            host);
    }
    call->allowed_origin = origin_allowed ? origin : NULL;
    return origin_allowed ||
           exchange_refuse(call, MHD_HTTP_FORBIDDEN,
                           "the Origin \"%.200s\" is not allowed: start the server with "
                           "--allow-origin to let that site's pages call it",
                           origin);
}

static bool check_token(exchange *call) {
    if (call->route->access == FOR_ANYONE)
        return true;
    call->lacks_token = !access_allows_bearer(&call->host->settings.access,
                                              exchange_header(call, MHD_HTTP_HEADER_AUTHORIZATION));
    return !call->lacks_token || (call->route->access == FOR_KEY && exchange_query(call, "key")) ||
           exchange_refuse_token(call);
}

bool screen_unwanted_body(exchange *call, uint64_t length) {
    return length <= LIMIT_CONNECTION_MEMORY ||
           fail(&call->error, MDPD_TOO_LARGE, "%s takes no body", route_name(call));
}

static bool check_body(exchange *call) {
    if (!call->route->takes_body)
        return call->body.declared == UPLOAD_CHUNKED ||
               screen_unwanted_body(call, call->body.declared);
    if (!call->in_hand)
        return fail(&call->error, MDPD_BUSY, "the server is shutting down: try again shortly");
    return upload_admit(&call->body, call->host, &call->error);
}

bool screen_request(exchange *call) {
    bool framed = check_framing(call);
    route_find(call);
    return check_source(call) && framed && (call->route || route_explain_absence(call)) &&
           check_token(call) && check_body(call);
}
