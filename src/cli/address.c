#include "cli/address.h"

#include "base/error.h"
#include "cli/values.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A lone port is on loopback, and ":PORT" is on every interface, as other servers have it. */
static struct addrinfo *resolve(const char *address, mdpd_error *error) {
    const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : address;
    char host[256] = "127.0.0.1";
    if (colon == address) {
        snprintf(host, sizeof host, "0.0.0.0");
    } else if (colon) {
        int brackets = *address == '[' && colon[-1] == ']';
        snprintf(host, sizeof host, "%.*s", (int)(colon - address) - 2 * brackets,
                 address + brackets);
    }
    unsigned number;
    if (!parse_count(port, &number) || number > 65535)
        return (void)fail(error, MDPD_INVALID,
                          "--listen takes HOST:PORT, such as 127.0.0.1:8080, not \"%.100s\"",
                          address),
               NULL;
    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int code = getaddrinfo(host, port, &hints, &found);
    if (code)
        return (void)fail(error, MDPD_INVALID, "cannot resolve %s: %s", host, gai_strerror(code)),
               NULL;
    return found;
}

typedef bool socket_use(int socket, const struct addrinfo *address, int seconds);

/* Tries each address that the name has. */
static int open_socket(const char *address, socket_use *use, int seconds, const char *verb,
                       mdpd_error *error) {
    struct addrinfo *found = resolve(address, error);
    int opened = -1;
    for (const struct addrinfo *each = found; each && opened < 0; each = each->ai_next) {
        opened = socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (opened >= 0 && use(opened, each, seconds))
            break;
        error_set(error, MDPD_BUSY, "", "cannot %s %s: %s%s", verb, address, strerror(errno),
                  errno == EADDRINUSE ? "; choose another port with --listen" : "");
        if (opened >= 0)
            close(opened);
        opened = -1;
    }
    if (found)
        freeaddrinfo(found);
    return opened;
}

static bool start_listening(int socket, const struct addrinfo *address, int unused) {
    (void)unused;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    return bind(socket, address->ai_addr, address->ai_addrlen) == 0 &&
           listen(socket, SOMAXCONN) == 0;
}

bool address_listen(const char *address, listener *opened, mdpd_error *error) {
    opened->socket = open_socket(address, start_listening, 0, "listen on", error);
    if (opened->socket < 0)
        return false;
    struct sockaddr_storage bound;
    socklen_t length = sizeof bound;
    char host[64] = "", port[8] = "";
    getsockname(opened->socket, (struct sockaddr *)&bound, &length);
    getnameinfo((struct sockaddr *)&bound, length, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    opened->is_loopback = strncmp(host, "127.", 4) == 0 || strcmp(host, "::1") == 0;
    snprintf(opened->url, sizeof opened->url, strchr(host, ':') ? "http://[%s]:%s" : "http://%s:%s",
             host, port);
    return true;
}

/* Linux takes a connection to the wildcard address as one to loopback. */
static bool start_talking(int socket, const struct addrinfo *address, int seconds) {
    struct timeval limit = {seconds, 0};
    setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    return connect(socket, address->ai_addr, address->ai_addrlen) == 0;
}

int address_connect(const char *address, int seconds, mdpd_error *error) {
    return open_socket(address, start_talking, seconds, "reach a server at", error);
}
