/* The HTTP service. A process runs one. */
#ifndef HTTP_SERVER_H
#define HTTP_SERVER_H

#include "jobs/library.h"

typedef struct access_rules {
    const char *token;           /* NULL where none is needed */
    const char *hosts, *origins; /* allowed beyond the usual: lists with commas, or "*" */
} access_rules;

typedef struct server_settings {
    access_rules access;
    request_limits limits;
    store_settings store;
    bool store_is_optional; /* serve without jobs for as long as it cannot be opened */
    unsigned workers, queue, max_connections;
    double client_timeout, drain_timeout; /* seconds */
} server_settings;

typedef struct server server;

/* Takes `listener`, a listening socket. The settings' text must outlast the server. */
server *server_start(const server_settings *settings, int listener, mdpd_error *error);

/* Call it about once a second: it gives memory back to the system when all is quiet. */
void server_tidy(server *host);

/* Refuses new work. Call it again until it is true: the work in hand is done, or out of time. */
bool server_drain(server *host);

/* Stops what still runs, sends what can be sent at once, and frees the server. */
void server_stop(server *host);

#endif
