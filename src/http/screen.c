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
    unsigned n_lengths, n_hosts;
    bool has_bad_name;
} framing;

/* libmicrohttpd 0.9 adds a folded line to its header's name, which it moves beyond the value. */
static bool is_plain_header(const char *name, const char *value) {
    return !strpbrk(name, " \t") && (!*value || name < value);
}

static enum MHD_Result note_framing(void *context, enum MHD_ValueKind kind, const char *name,
                                    const char *value) {
    (void)kind;
    framing *found = context;
    found->has_bad_name |= !is_plain_header(name, value);
    found->n_hosts += strcasecmp(name, MHD_HTTP_HEADER_HOST) == 0;
    const char **slot = strcasecmp(name, MHD_HTTP_HEADER_CONTENT_LENGTH) == 0      ? &found->length
                        : strcasecmp(name, MHD_HTTP_HEADER_TRANSFER_ENCODING) == 0 ? &found->coding
                                                                                   : NULL;
    if (slot) {
        *slot = value;
        found->n_lengths++;
    }
    return MHD_YES;
}

static const char *find_ambiguity(const framing *found, const char *version) {
    if (found->has_bad_name)
        return "send each header on one line, with no space in its name";
    if (found->n_hosts > 1)
        return "send one Host header";
    if (found->n_lengths > 1 || (found->coding && (strcasecmp(found->coding, "chunked") != 0 ||
                                                   strcmp(version, MHD_HTTP_VERSION_1_0) == 0)))
        return "send one Content-Length, or else \"Transfer-Encoding: chunked\" alone, in HTTP/1.1";
    return NULL;
}

/* libmicrohttpd accepts headers that a proxy in front might have read otherwise. Their length then
 * counts as unknown, which closes the connection after the refusal. */
static bool check_framing(exchange *call, const char *version) {
    framing found = {0};
    MHD_get_connection_values(call->connection, MHD_HEADER_KIND, note_framing, &found);
    const char *advice = find_ambiguity(&found, version);
    uint64_t length = found.length ? strtoull(found.length, NULL, 10) : 0;
    call->body.declared = advice || found.coding    ? UPLOAD_CHUNKED
                          : length < UPLOAD_CHUNKED ? length
                                                    : UPLOAD_CHUNKED - 1;
    return !advice || fail(&call->error, MDPD_MALFORMED, "%s", advice);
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

bool screen_request(exchange *call, const char *version) {
    bool framed = check_framing(call, version);
    route_find(call);
    return check_source(call) && framed && (call->route || route_explain_absence(call)) &&
           check_token(call) && check_body(call);
}
