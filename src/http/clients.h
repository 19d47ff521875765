/* Watches every connection, as libmicrohttpd does not: it cuts off clients that are too slow, makes
 * room for new ones, and notices a client that leaves while its request is being worked on. */
#ifndef HTTP_CLIENTS_H
#define HTTP_CLIENTS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

typedef struct clients clients;

typedef enum client_phase {
    CLIENT_IDLE, /* or sending its headers */
    CLIENT_UPLOADING,
    CLIENT_WAITING,
    CLIENT_DOWNLOADING,
    CLIENT_STREAMING,
} client_phase;

typedef struct client {
    int socket;
    _Atomic client_phase phase;
    _Atomic double kept_pace_at;
    _Atomic uint64_t uploaded; /* over all of its requests */
    atomic_size_t upload_room; /* the memory that its unfinished upload holds */
    atomic_bool gone;

    uint64_t paced_bytes; /* the watcher's: what had moved at `kept_pace_at` */
    LIST_ENTRY(client) link;
} client;

typedef struct clients_settings {
    unsigned most;
    double timeout;
    void (*some_left)(void *context); /* after setting `gone` on waiting clients */
    void *context;
} clients_settings;

typedef struct clients_tally {
    unsigned open;
    uint64_t cut_off;
} clients_tally;

/* Sockets beyond `most` that it may hold open. */
#define CLIENTS_LINGERING 64

clients *clients_start(clients_settings settings);
/* Accepts NULL. */
void clients_free(clients *watch);
clients_tally clients_count(clients *watch);

/* Remove a client before its socket is closed. */
void clients_add(clients *watch, client *peer, int socket);
void clients_remove(clients *watch, client *peer);
void client_enter(client *peer, client_phase phase);

/* An upload has been refused for want of room: for a while, those that hold room must hurry. */
void clients_note_crowding(clients *watch);

/* For a client that is refused while it may still be sending. Closing on unread bytes would reset
 * the connection and lose the refusal, so they are read and dropped for a while after the close. */
void clients_linger(clients *watch, const client *peer);

#endif
