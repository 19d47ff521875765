/* The server's TCP address, as --listen gives it: HOST:PORT, [IPV6]:PORT, :PORT or PORT. */
#ifndef CLI_ADDRESS_H
#define CLI_ADDRESS_H

#include <mdpd/error.h>
#include <stdbool.h>

typedef struct listener {
    int socket;
    bool is_loopback;
    char url[96]; /* with the port that it really has */
} listener;

bool address_listen(const char *address, listener *opened, mdpd_error *error);

/* A socket whose every call gives up after `seconds`, or -1. */
int address_connect(const char *address, int seconds, mdpd_error *error);

#endif
