/* `lock` guards the lists, and keeps a listed client's socket from being closed. A client is cut
 * off by shutting its socket down, which libmicrohttpd sees as the client leaving. */
#include "http/clients.h"

#include "base/alarm.h"
#include "base/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/tcp.h>
#include <math.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* A quarter of the time within which a solve must stop once its client has left. */
#define ROUND_SECONDS 0.025

enum {
    BATCH = 256,
    DROPPED_AT_ONCE = 1 << 20
};

struct clients {
    clients_settings settings;
    pthread_t watcher;
    pthread_mutex_t lock;
    pthread_cond_t arrived;
    LIST_HEAD(, client) all;
    clients_tally tally;
    unsigned n_gone; /* of those that are open */
    _Atomic double crowded_until;
    bool asleep, stopping;
    struct {
        int socket;
        double until;
    } lingering[CLIENTS_LINGERING];
    unsigned n_lingering;
    char dropped[DROPPED_AT_ONCE]; /* never written to, so never resident */
};

void client_enter(client *peer, client_phase phase) {
    atomic_store_explicit(&peer->kept_pace_at, clock_seconds(), memory_order_relaxed);
    atomic_store_explicit(&peer->phase, phase, memory_order_release);
}

static void mark_gone(clients *watch, client *peer) {
    peer->gone = true;
    watch->n_gone++;
}

static void cut_off(clients *watch, client *peer) {
    shutdown(peer->socket, SHUT_RDWR);
    mark_gone(watch, peer);
    watch->tally.cut_off++;
}

static bool sets_the_pace(const client *peer) {
    client_phase phase = peer->phase;
    return !peer->gone && phase != CLIENT_WAITING && phase != CLIENT_STREAMING;
}

static void cut_off_the_stalest(clients *watch) {
    client *peer, *stalest = NULL;
    LIST_FOREACH(peer, &watch->all, link) {
        if (sets_the_pace(peer) && (!stalest || peer->kept_pace_at < stalest->kept_pace_at))
            stalest = peer;
    }
    if (stalest)
        cut_off(watch, stalest);
}

void clients_add(clients *watch, client *peer, int socket) {
    peer->socket = socket;
    client_enter(peer, CLIENT_IDLE);
    pthread_mutex_lock(&watch->lock);
    if (watch->tally.open - watch->n_gone >= watch->settings.most)
        cut_off_the_stalest(watch);
    LIST_INSERT_HEAD(&watch->all, peer, link);
    watch->tally.open++;
    if (watch->asleep)
        pthread_cond_signal(&watch->arrived);
    pthread_mutex_unlock(&watch->lock);
}

void clients_remove(clients *watch, client *peer) {
    pthread_mutex_lock(&watch->lock);
    LIST_REMOVE(peer, link);
    watch->tally.open--;
    watch->n_gone -= peer->gone;
    pthread_mutex_unlock(&watch->lock);
}

void clients_linger(clients *watch, const client *peer) {
    pthread_mutex_lock(&watch->lock);
    int copy =
        watch->n_lingering < CLIENTS_LINGERING ? fcntl(peer->socket, F_DUPFD_CLOEXEC, 0) : -1;
    if (copy >= 0) {
        watch->lingering[watch->n_lingering].socket = copy;
        watch->lingering[watch->n_lingering++].until = clock_seconds() + LIMIT_DISCARD_SECONDS;
    }
    pthread_mutex_unlock(&watch->lock);
}

/* Only the kernel knows how much of a reply has arrived. One that does not say gives 0. */
static uint64_t bytes_downloaded(const client *peer) {
    struct tcp_info info = {0};
    getsockopt(peer->socket, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    return info.tcpi_bytes_acked;
}

void clients_note_crowding(clients *watch) {
    watch->crowded_until = clock_seconds() + 2 * watch->settings.timeout;
}

static double least_rate(const clients *watch, const client *peer, double now) {
    bool must_hurry = peer->phase == CLIENT_UPLOADING && now < watch->crowded_until;
    return fmax(LIMIT_LEAST_RATE,
                must_hurry ? peer->upload_room / LIMIT_CROWDED_UPLOAD_SECONDS : 0);
}

static void check_pace(clients *watch, client *peer, double now) {
    client_phase phase = peer->phase;
    if (phase != CLIENT_IDLE) {
        uint64_t downloaded = bytes_downloaded(peer), moved = peer->uploaded + downloaded;
        if ((phase == CLIENT_DOWNLOADING && !downloaded) ||
            (double)(moved - peer->paced_bytes) >=
                least_rate(watch, peer, now) * watch->settings.timeout) {
            peer->paced_bytes = moved;
            peer->kept_pace_at = now;
        }
    }
    if (now > peer->kept_pace_at + watch->settings.timeout)
        cut_off(watch, peer);
}

static bool find_leavers(clients *watch, client **waiting, size_t count) {
    struct pollfd sockets[BATCH];
    for (size_t i = 0; i < count; i++)
        sockets[i] = (struct pollfd){waiting[i]->socket, POLLRDHUP, 0};
    if (!count || poll(sockets, count, 0) <= 0)
        return false;
    for (size_t i = 0; i < count; i++)
        if (sockets[i].revents)
            mark_gone(watch, waiting[i]);
    return true;
}

static bool inspect_clients(clients *watch, double now) {
    client *peer, *waiting[BATCH];
    size_t count = 0;
    bool some_left = false;
    LIST_FOREACH(peer, &watch->all, link) {
        if (sets_the_pace(peer))
            check_pace(watch, peer, now);
        else if (!peer->gone && peer->phase == CLIENT_WAITING)
            waiting[count++] = peer;
        if (count == BATCH) {
            some_left |= find_leavers(watch, waiting, count);
            count = 0;
        }
    }
    return find_leavers(watch, waiting, count) || some_left;
}

/* False once the client has closed its end. */
static bool drop_input(clients *watch, int socket) {
    ssize_t dropped = recv(socket, watch->dropped, DROPPED_AT_ONCE, MSG_DONTWAIT | MSG_TRUNC);
    return dropped > 0 || (dropped < 0 && errno == EAGAIN);
}

/* Enters and leaves with the lock held. Others only add to the end of `lingering`. */
static void serve_lingering(clients *watch, double seconds) {
    struct pollfd sockets[CLIENTS_LINGERING];
    unsigned count = watch->n_lingering;
    for (unsigned i = 0; i < count; i++)
        sockets[i] = (struct pollfd){watch->lingering[i].socket, POLLIN, 0};
    pthread_mutex_unlock(&watch->lock);
    poll(sockets, count, (int)(seconds * 1000) + 1);
    for (unsigned i = 0; i < count; i++)
        if (sockets[i].revents && !drop_input(watch, sockets[i].fd))
            sockets[i].events = 0;
    pthread_mutex_lock(&watch->lock);
    for (unsigned i = count; i-- > 0;) {
        if (!sockets[i].events || clock_seconds() > watch->lingering[i].until) {
            close(sockets[i].fd);
            watch->lingering[i] = watch->lingering[--watch->n_lingering];
        }
    }
}

static void *watcher_main(void *context) {
    clients *watch = context;
    double next_round = 0;
    pthread_mutex_lock(&watch->lock);
    while (!watch->stopping) {
        double now = clock_seconds();
        if (now < next_round) {
            serve_lingering(watch, next_round - now);
            continue;
        }
        if (inspect_clients(watch, now)) {
            pthread_mutex_unlock(&watch->lock);
            watch->settings.some_left(watch->settings.context);
            pthread_mutex_lock(&watch->lock);
        }
        watch->asleep = !watch->tally.open && !watch->n_lingering && !watch->stopping;
        if (watch->asleep)
            pthread_cond_wait(&watch->arrived, &watch->lock);
        watch->asleep = false;
        next_round = clock_seconds() + ROUND_SECONDS;
    }
    pthread_mutex_unlock(&watch->lock);
    return NULL;
}

clients *clients_start(clients_settings settings) {
    clients *watch = calloc(1, sizeof *watch);
    if (!watch)
        return NULL;
    watch->settings = settings;
    pthread_mutex_init(&watch->lock, NULL);
    pthread_cond_init(&watch->arrived, NULL);
    if (pthread_create(&watch->watcher, NULL, watcher_main, watch) == 0)
        return watch;
    free(watch);
    return NULL;
}

void clients_free(clients *watch) {
    if (!watch)
        return;
    pthread_mutex_lock(&watch->lock);
    watch->stopping = true;
    pthread_cond_signal(&watch->arrived);
    pthread_mutex_unlock(&watch->lock);
    pthread_join(watch->watcher, NULL);
    while (watch->n_lingering)
        close(watch->lingering[--watch->n_lingering].socket);
    free(watch);
}

clients_tally clients_count(clients *watch) {
    pthread_mutex_lock(&watch->lock);
    clients_tally tally = watch->tally;
    pthread_mutex_unlock(&watch->lock);
    return tally;
}
