/* The server's address, as --listen gives it: HOST:PORT, [IPV6]:PORT, :PORT, PORT or unix:PATH. */
#ifndef CLI_ADDRESS_H
#define CLI_ADDRESS_H

#include <mdpd/error.h>
#include <stdbool.h>
#include <sys/un.h>

#define ADDRESS_UNIX "unix:"
#define ADDRESS_PATH_BYTES sizeof((struct sockaddr_un){0}.sun_path)

typedef struct listener {
    int socket;
    bool is_local;                                      /* out of other machines' reach */
    char url[sizeof ADDRESS_UNIX + ADDRESS_PATH_BYTES]; /* with the port that it really has */
} listener;

bool address_listen(const char *address, listener *opened, mdpd_error *error);

/* Removes the file that listening on a Unix socket made. */
void address_release(const char *address);

/* A socket whose every call gives up after `seconds`, or -1. */
int address_connect(const char *address, int seconds, mdpd_error *error);

#endif
