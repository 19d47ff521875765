/* Starting the server's parts, and stopping them in an order that loses nothing. */
#include "http/server.h"

#include "base/alarm.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/memory.h"
#include "http/clients.h"
#include "http/lifecycle.h"
#include "http/state.h"
#include "http/streams.h"
#include "jobs/envelope.h"

#include <malloc.h>
#include <math.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    /* They mostly wait for the disk, and commits that wait together share a sync. */
    CLERKS = 8,
    /* New connections that are let in while the stale ones that they displace are closing. */
    SPARE_CONNECTIONS = 32,
    OTHER_FILES = 64
};

#define TRIM_AFTER_SECONDS 10.0
/* A server that has just been killed may hold its directory for a moment more. */
#define OPEN_STORE_SECONDS 1.0
#define LAST_REPLIES_SECONDS 2.0
#define POLL_SECONDS 0.01

static size_t connection_memory(const server_settings *settings) {
    return settings->is_private ? LIMIT_PRIVATE_CONNECTION_MEMORY : LIMIT_CONNECTION_MEMORY;
}

static unsigned fit_connections(const server_settings *settings) {
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    double by_files = (double)files.rlim_max - SPARE_CONNECTIONS - CLIENTS_LINGERING - OTHER_FILES;
    double set_aside = LIMIT_MEMORY_SET_ASIDE / 2.0 + LIMIT_MEMORY_SET_ASIDE_SHARE * mem_budget();
    double by_memory = set_aside / (double)connection_memory(settings);
    return (unsigned)fmax(2, fmin(settings->max_connections, fmin(by_files, by_memory)));
}

/* A shared database may come up after its replicas, and a default directory was never asked for:
 * neither keeps the server from solving, nor does a long upgrade. The job runner goes on trying. */
static bool open_store(server *host, mdpd_error *error) {
    const server_settings *settings = &host->settings;
    host->settings.store.find_title = envelope_find_title;
    if (!(host->db = store_new(&settings->store, error)))
        return false;
    for (double until = clock_seconds() + OPEN_STORE_SECONDS; !store_connect(host->db, error);) {
        bool can_wait =
            settings->store_is_optional || settings->store.url || store_is_upgrading(host->db);
        if (error->code == MDPD_CONFLICT || (!can_wait && clock_seconds() > until))
            return false;
        if (can_wait) {
            log_say(LOG_LEVEL_WARNING, "jobs and stored models are off for now: %s", error->detail);
            break;
        }
        alarm_sleep(POLL_SECONDS);
    }
    return true;
}

static void hear_store(void *context, store_notice notice, const char *id) {
    server *host = context;
    jobs_hear(host->runner, notice, id);
    if (notice != NOTICE_QUEUED)
        streams_job_changed(host->streams, id);
}

static void purge_queues(void *context) {
    server *host = context;
    pool_purge(host->workers);
    pool_purge(host->clerks);
}

static bool start_parts(server *host) {
    const server_settings *settings = &host->settings;
    return (host->workers =
                pool_start((pool_settings){settings->workers, settings->queue, true})) &&
           (host->clerks = pool_start((pool_settings){CLERKS, DEFAULT_QUEUE, false})) &&
           (host->models = model_cache_new(host->db, &settings->limits)) &&
           (host->runner = jobs_new(&(jobs_settings){host->db, host->models, host->workers,
                                                     settings->limits, settings->store.lease})) &&
           (host->streams = streams_start(host->db, settings->max_connections / 2)) &&
           (host->clients = clients_start((clients_settings){
                settings->max_connections, settings->client_timeout, purge_queues, host})) &&
           store_listen(host->db, hear_store, host) && jobs_start(host->runner);
}

/* From 1.0 on, libmicrohttpd joins a folded header before screen.c can see it, unless it is strict.
 */
static int needs_strictness(void) {
    return strverscmp(MHD_get_version(), "1.0") >= 0;
}

/* With poll, not epoll: it measured faster, and epoll missed closes that came with part of a body.
 * The library's own time-out is for a stream whose client has stopped reading. */
static struct MHD_Daemon *start_daemon(server *host, int listener) {
    return MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, lifecycle_advance,
        host, MHD_OPTION_LISTEN_SOCKET, listener,                                          //
        MHD_OPTION_NOTIFY_CONNECTION, lifecycle_connection_changed, host,                  //
        MHD_OPTION_NOTIFY_COMPLETED, lifecycle_complete, host,                             //
        MHD_OPTION_CONNECTION_LIMIT, host->settings.max_connections + SPARE_CONNECTIONS,   //
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, connection_memory(&host->settings),            //
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)ceil(host->settings.client_timeout) + 1u, //
        MHD_OPTION_STRICT_FOR_CLIENT, needs_strictness(),                                  //
        MHD_OPTION_END);
}

server *server_start(const server_settings *settings, int listener, mdpd_error *error) {
    server *host = mem_new_zero(server, 1);
    if (!host)
        return close(listener), (void)fail_memory(error), NULL;
    host->settings = *settings;
    host->settings.max_connections = fit_connections(settings);
    host->request_prefix = text_random_id();
    if (open_store(host, error) &&
        ((start_parts(host) && (host->daemon = start_daemon(host, listener))) ||
         fail(error, MDPD_INTERNAL, "cannot start the server's threads: try fewer --workers")))
        return host;
    close(listener);
    server_stop(host);
    return NULL;
}

void server_tidy(server *host) {
    double idle = pool_measure(host->workers).idle_seconds;
    if (idle > TRIM_AFTER_SECONDS && !host->body_bytes) {
        mem_trim();
        malloc_trim(0);
    }
}

bool server_drain(server *host) {
    if (!host->draining) {
        host->drain_began = clock_seconds();
        host->draining = true;
        jobs_drain(host->runner);
    }
    double elapsed = clock_seconds() - host->drain_began;
    if (elapsed > LIMIT_JOB_DRAIN_SECONDS)
        jobs_interrupt(host->runner);
    return (!host->in_hand && !pool_measure(host->workers).running) ||
           elapsed > host->settings.drain_timeout;
}

/* Afterwards no connection is suspended, or can become so; libmicrohttpd aborts on one that is. */
static void stop_work(server *host) {
    host->draining = true;
    if (host->runner)
        jobs_interrupt(host->runner);
    if (host->workers)
        pool_stop(host->workers);
    if (host->clerks)
        pool_stop(host->clerks);
    if (host->runner)
        jobs_stop(host->runner);
    if (host->streams)
        streams_stop(host->streams);
}

void server_stop(server *host) {
    stop_work(host);
    if (host->daemon) {
        double until = clock_seconds() + LAST_REPLIES_SECONDS;
        while ((host->in_hand || streams_count(host->streams)) && clock_seconds() < until)
            alarm_sleep(POLL_SECONDS);
        MHD_stop_daemon(host->daemon);
    }
    clients_free(host->clients);
    store_free(host->db);
    streams_free(host->streams);
    jobs_free(host->runner);
    model_cache_free(host->models);
    pool_free(host->clerks);
    pool_free(host->workers);
    json_decref(host->examples);
    mem_free(host);
}
