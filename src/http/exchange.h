/* One request and its reply, as the handlers see them. */
#ifndef HTTP_EXCHANGE_H
#define HTTP_EXCHANGE_H

#include "http/clients.h"
#include "http/state.h"
#include "http/upload.h"

#include <microhttpd.h>

typedef struct reply {
    unsigned status; /* 0 is 200, or on failure the status that the error's code means */
    const char *content_type, *content_encoding; /* static text */
    /* The content is whichever of these three is set. */
    buffer body;
    struct {
        const char *data;
        size_t length;
    } constant;
    struct MHD_Response *ready; /* made by the handler */
    bool is_stream;
    char location[64], allow[48];
} reply;

/* Of an operation: the worker writes it while the network thread may read it. All start at 0. */
typedef struct operation_progress {
    _Atomic uint64_t iteration;
    _Atomic double error_bound, target;
    _Atomic double expanded; /* the share of the states, while formulas are expanded */
    _Atomic uint32_t scenarios_done, scenarios;
} operation_progress;

typedef struct exchange {
    task work; /* first, so that a task is its exchange */
    server *host;
    struct MHD_Connection *connection;
    client *peer;

    const char *method, *path;
    const struct route *route;      /* NULL if there is none */
    const api_operation *operation; /* for the operations' route */
    char argument[96];              /* the path at the route's {}, or the operation's */
    const char *allowed_origin;
    bool lacks_token; /* which only the route that takes a key lets by */
    char request_id[65];
    upload body;

    bool failed; /* and `error` is the reply */
    mdpd_error error;
    reply reply;

    operation_progress progress;
    LIST_ENTRY(exchange) link; /* in the server's `operations` */

    bool dispatched, in_hand;
    double began_at, failed_at;
    uint64_t bytes_in, bytes_out;
} exchange;

/* NULL where it was not sent. */
const char *exchange_header(const exchange *call, const char *name);
const char *exchange_query(const exchange *call, const char *name);

/* All of the request but its body. It is for request_free even if this fails. */
bool exchange_request_head(exchange *call, api_request *request);
/* The same, and moves the body into it. */
bool exchange_request(exchange *call, api_request *request);

/* These return false. */
#define exchange_refuse(call, http_status, ...)                                                    \
    ((call)->reply.status = (http_status), fail(&(call)->error, MDPD_INVALID, __VA_ARGS__))
#define exchange_refuse_token(call)                                                                \
    exchange_refuse(call, MHD_HTTP_UNAUTHORIZED,                                                   \
                    "the token is missing or wrong: send \"Authorization: Bearer TOKEN\"")

/* Frees `value`. NULL is a failed allocation. */
bool reply_json(exchange *call, json_t *value);
bool reply_constant(exchange *call, const char *content_type, const char *data, size_t length);
void reply_free(reply *unsent);

#endif
