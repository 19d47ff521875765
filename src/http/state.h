/* Inside the HTTP layer: the server's parts.
 *
 * One network thread, libmicrohttpd's, reads requests and writes replies, and never waits. It hands
 * computing to the workers, and whatever waits for the store to the clerks. */
#ifndef HTTP_STATE_H
#define HTTP_STATE_H

#include "http/metrics.h"
#include "http/settings.h"
#include "jobs/jobs.h"

#include <sys/queue.h>

typedef struct server {
    server_settings settings;
    struct MHD_Daemon *daemon;
    struct clients *clients;
    struct streams *streams;
    pool *workers, *clerks;
    store *db;
    model_cache *models;
    jobs *runner;

    atomic_size_t body_bytes; /* held by uploads that have not been read yet */
    atomic_uint in_hand;      /* requests that a drain waits for */
    atomic_uint waiting;      /* requests that a pool has */
    atomic_bool draining;
    double drain_began;

    /* The network thread's. */
    random_id request_prefix;
    uint64_t requests;
    LIST_HEAD(, exchange) operations; /* from when they are dispatched */
    metrics metrics;
    json_t *examples;
} server;

#endif
