/* The real server, on a free port of the loopback address, and requests to it. A test reads:
 *
 *     service *mdpd = start_service(.args = LIST("--workers", "1"));
 *     response reply = send_request(mdpd, "/solve", .body = TINY_REQUEST);
 *     assert_status(reply, 200);
 *     cr_assert_eq(number_at(reply.json, "policy/0"), 1);
 *     service_stop(mdpd);
 */
#ifndef SUPPORT_SERVICE_H
#define SUPPORT_SERVICE_H

#include "support/program.h"

/* One state, worth 4 by its second action. */
#define TINY_MODEL "\"transitions\":[[0,0,0,1,1],[0,1,0,1,2]]"
#define TINY_REQUEST "{" TINY_MODEL ",\"gamma\":0.5}"

/* Takes one core for many minutes, unless it is stopped: "?time_limit=0.5" makes it that long. */
#define SLOW_MODEL "\"transitions\":[[0,0,1,1,1],[1,0,0,1,0]]"
#define SLOW_OPTIONS "\"gamma\":0.9999999999,\"algorithm\":\"value_iteration\""
#define SLOW_REQUEST "{" SLOW_MODEL "," SLOW_OPTIONS "}"

/* A square map on which every step costs 1, with no way out: each state is worth -2. */
const char *open_grid_request(size_t side);

typedef struct service_setup {
    const char *const *args, *const *env; /* LISTs, which win over the helper's own settings */
    const char *data_dir;                 /* a new one if NULL */
    const char *path, *error_path;        /* as in program_setup */
    int port; /* if 0, the server picks one, which is read from its log at level info */
} service_setup;

typedef struct service {
    program process;
    const char *data_dir, *url;
    int port;
} service;

/* Returns once it answers. */
service *service_start(service_setup setup);
#define start_service(...) service_start((service_setup){__VA_ARGS__})
/* Sends SIGTERM, and fails unless the server ends cleanly: so end every test with it. */
void service_stop(service *mdpd);
void service_kill(service *mdpd);
/* What has been written so far. */
const char *service_log(const service *mdpd);
/* A sample of /metrics by its name and labels, as they are written there; 0 if there is none. */
double service_metric(const service *mdpd, const char *sample);

int free_port(void);

typedef struct request_setup {
    const char *path;
    const char *method; /* POST if there is a body, else GET */
    const char *body;
    size_t length;              /* of a body that is not text */
    const char *const *headers; /* a LIST of "Name: value"; "Name:" removes one of curl's own */
} request_setup;

typedef struct response {
    long status; /* 0 if no whole reply came, and `body` says why */
    const char *head, *body;
    size_t length;
    json_t *json; /* NULL if the body is not JSON */
} response;

/* Any thread may call it. */
response service_request(const service *mdpd, request_setup setup);
#define send_request(mdpd, ...) service_request(mdpd, (request_setup){.path = __VA_ARGS__})

/* NULL if it was not sent. */
const char *response_header(response reply, const char *name);

void check_status(response reply, long status, const char *file, int line);
#define assert_status(reply, status) check_status(reply, status, __FILE__, __LINE__)
/* A problem document with this status, which has `words` in it. */
void check_problem(response reply, long status, const char *words, const char *file, int line);
#define assert_problem(reply, status, words) check_problem(reply, status, words, __FILE__, __LINE__)

/* ---- Bare sockets, for requests that stay open, are abandoned or are malformed. */

int raw_connect(const service *mdpd);
/* False if the server has closed the connection. */
bool raw_send(int socket, const char *text);
/* Connects and sends a whole request, without waiting for its reply. */
int raw_request(const service *mdpd, request_setup setup);
#define begin_request(mdpd, ...) raw_request(mdpd, (request_setup){.path = __VA_ARGS__})
/* Reads up to and including `marker`; or to the close, if that comes first or `marker` is NULL. */
const char *raw_read_until(int socket, const char *marker);
/* Reads one reply that has a Content-Length, or no body. */
response raw_response(int socket);

#endif
