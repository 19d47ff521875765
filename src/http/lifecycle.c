/* The life of a request: screen its headers, take its body, run its handler, send the reply.
 *
 * An exchange is the network thread's, except between its suspension and resumption, when it is the
 * pool's. libmicrohttpd neither calls back for nor closes a suspended connection. */
#include "http/lifecycle.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/memory.h"
#include "http/response.h"
#include "http/routes.h"
#include "http/screen.h"
#include "http/streams.h"
#include "jobs/stored.h"
#include "report/log.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Reading a refused body up to this size costs less than a new connection. */
#define WORTH_READING (64 << 10)

/* Outside the memory budget, so that a server whose budget is spent can still say so. */
typedef struct connection_state {
    client peer;
    exchange call;
} connection_state;

void lifecycle_connection_changed(void *context, struct MHD_Connection *connection, void **state,
                                  enum MHD_ConnectionNotificationCode change) {
    server *host = context;
    connection_state *link = *state;
    if (change == MHD_CONNECTION_NOTIFY_STARTED && (*state = link = calloc(1, sizeof *link))) {
        clients_add(
            host->clients, &link->peer,
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    } else if (link) {
        clients_remove(host->clients, &link->peer);
        free(link);
    }
}

/* A proxy's id is kept if it is safe to log and to echo. */
static void name_request(exchange *call) {
    const char *given = exchange_header(call, "X-Request-Id");
    size_t length = given ? strspn(given, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                          "0123456789-_.")
                          : 0;
    if (length && !given[length] && length < sizeof call->request_id)
        memcpy(call->request_id, given, length + 1);
    else
        snprintf(call->request_id, sizeof call->request_id, "%.12s-%" PRIu64,
                 call->host->request_prefix.text, ++call->host->requests);
}

static void note_failure(exchange *call) {
    call->failed = true;
    call->failed_at = clock_seconds();
    upload_free(&call->body, call->host);
}

/* A reply given now closes the connection; a later one must wait for the whole body. */
static enum MHD_Result begin(exchange *call, const char *version) {
    name_request(call);
    call->in_hand = !call->host->draining;
    call->host->in_hand += call->in_hand;
    client_enter(call->peer, CLIENT_UPLOADING);
    if (screen_request(call, version))
        return MHD_YES;
    note_failure(call);
    if (call->body.declared <= WORTH_READING && !exchange_header(call, MHD_HTTP_HEADER_EXPECT))
        return MHD_YES;
    clients_linger(call->host->clients, call->peer);
    return response_send(call);
}

static enum MHD_Result receive(exchange *call, const char *data, size_t *length) {
    size_t received = *length;
    *length = 0;
    call->bytes_in += received;
    call->peer->uploaded += received;
    if (call->failed)
        return clock_seconds() < call->failed_at + LIMIT_DISCARD_SECONDS ? MHD_YES : MHD_NO;
    if (call->route->takes_body
            ? !upload_append(&call->body, call->host, data, received, &call->error)
            : !screen_unwanted_body(call, call->bytes_in))
        note_failure(call);
    call->peer->upload_room = call->body.share;
    return MHD_YES;
}

static void run_handler(task *work) {
    exchange *call = (exchange *)work;
    mem_begin_request(call->body.bytes.capacity);
    call->failed = !call->route->handle(call);
    if (work->overran)
        reply_free(&call->reply);
}

static double find_time_limit(task *work) {
    exchange *call = (exchange *)work;
    api_request request;
    double seconds = INFINITY;
    if (exchange_request_head(call, &request)) {
        request.body = call->body.bytes;
        seconds = stored_time_limit(call->host->models, &request);
        call->body.bytes = request.body;
        request.body = (buffer){0};
    }
    request_free(&request);
    return seconds;
}

static void resume(task *work, const mdpd_error *refusal) {
    exchange *call = (exchange *)work;
    if (refusal) {
        call->failed = true;
        call->error = *refusal;
    }
    upload_free(&call->body, call->host);
    call->host->waiting--;
    MHD_resume_connection(call->connection);
}

/* A connection that waits cannot make way for a new one, and libmicrohttpd leaves clients beyond
 * its limit unanswered. So some are kept for probes and refusals. */
static bool check_room_to_wait(exchange *call) {
    server *host = call->host;
    return host->waiting + streams_count(host->streams) <
               (unsigned)(LIMIT_WAITING_SHARE * host->settings.max_connections) ||
           fail(&call->error, MDPD_BUSY,
                "too many connections are waiting: try again shortly, or raise --max-connections "
                "and --memory");
}

static enum MHD_Result dispatch(exchange *call) {
    call->dispatched = true;
    if (call->operation)
        LIST_INSERT_HEAD(&call->host->operations, call, link);
    call->work = (task){.run = run_handler,
                        .done = resume,
                        .find_time_limit = call->operation ? find_time_limit : NULL,
                        .abandoned = &call->peer->gone,
                        .small = call->body.bytes.length <= LIMIT_TRIAL_BYTES};
    if (call->route->thread == ON_NETWORK) {
        run_handler(&call->work);
        return response_send(call);
    }
    if (!check_room_to_wait(call)) {
        note_failure(call);
        return response_send(call);
    }
    call->host->waiting++;
    client_enter(call->peer, CLIENT_WAITING);
    MHD_suspend_connection(call->connection);
    pool_submit(call->route->thread == ON_WORKER ? call->host->workers : call->host->clerks,
                &call->work);
    return MHD_YES;
}

enum MHD_Result lifecycle_advance(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *data, size_t *length, void **state) {
    exchange *call = *state;
    if (call && *length)
        return receive(call, data, length);
    if (call)
        return call->failed || call->dispatched ? response_send(call) : dispatch(call);
    connection_state *link =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (!link)
        return MHD_NO;
    link->call = (exchange){.host = context,
                            .connection = connection,
                            .peer = &link->peer,
                            .method = method,
                            .path = path,
                            .began_at = clock_seconds()};
    *state = &link->call;
    return begin(&link->call, version);
}

static void record(exchange *call, bool delivered) {
    /* As nginx has it, 499 is a client that left before it had its reply. */
    unsigned status =
        call->reply.status && (delivered || call->reply.is_stream) ? call->reply.status : 499;
    const char *id =
        *call->reply.location ? strrchr(call->reply.location, '/') + 1 : call->argument;
    log_exchange line = {.request_id = call->request_id,
                         .method = route_method_name(call),
                         .route = route_name(call),
                         .id = text_is_random_id(id) ? id : "",
                         .status = status,
                         .bytes_in = call->bytes_in,
                         .bytes_out = call->bytes_out,
                         .seconds = clock_seconds() - call->began_at};
    metrics_record(&call->host->metrics, &line);
    if (!call->route || !call->route->is_routine || status >= 400)
        log_request(&line);
}

void lifecycle_complete(void *context, struct MHD_Connection *connection, void **state,
                        enum MHD_RequestTerminationCode reason) {
    (void)connection;
    exchange *call = *state;
    if (!call)
        return;
    *state = NULL;
    if (call->dispatched && call->operation)
        LIST_REMOVE(call, link);
    record(call, reason == MHD_REQUEST_TERMINATED_COMPLETED_OK && !call->peer->gone);
    upload_free(&call->body, context);
    reply_free(&call->reply);
    call->host->in_hand -= call->in_hand;
    client_enter(call->peer, CLIENT_IDLE);
}
