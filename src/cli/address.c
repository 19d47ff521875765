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

static const char *path_in(const char *address) {
    size_t prefix = strlen(ADDRESS_UNIX);
    return strncmp(address, ADDRESS_UNIX, prefix) == 0 ? address + prefix : NULL;
}

static int open_first(const struct addrinfo *found, const char *address, socket_use *use,
                      int seconds, const char *verb, mdpd_error *error) {
    for (const struct addrinfo *each = found; each; each = each->ai_next) {
        int opened = socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (opened >= 0 && use(opened, each, seconds))
            return opened;
        error_set(error, MDPD_BUSY, "", "cannot %s %s: %s%s", verb, address, strerror(errno),
                  errno != EADDRINUSE          ? ""
                  : each->ai_family == AF_UNIX ? "; remove that file if no server has it"
                                               : "; choose another port with --listen");
        if (opened >= 0)
            close(opened);
    }
    return -1;
}

/* Tries each address that the name has. */
static int open_socket(const char *address, socket_use *use, int seconds, const char *verb,
                       mdpd_error *error) {
    const char *path = path_in(address);
    if (path && (!*path || strlen(path) >= ADDRESS_PATH_BYTES))
        return (void)fail(error, MDPD_INVALID, "a socket's path must have 1 to %zu bytes",
                          ADDRESS_PATH_BYTES - 1),
               -1;
    if (path) {
        struct sockaddr_un file = {.sun_family = AF_UNIX};
        snprintf(file.sun_path, sizeof file.sun_path, "%s", path);
        struct addrinfo only = {
            .ai_family = AF_UNIX, .ai_addr = (struct sockaddr *)&file, .ai_addrlen = sizeof file};
        return open_first(&only, address, use, seconds, verb, error);
    }
    struct addrinfo *found = resolve(address, error);
    int opened = open_first(found, address, use, seconds, verb, error);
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
    if (path_in(address)) {
        opened->is_local = true;
        snprintf(opened->url, sizeof opened->url, "%s", address);
        return true;
    }
    struct sockaddr_storage bound;
    socklen_t length = sizeof bound;
    char host[64] = "", port[8] = "";
    getsockname(opened->socket, (struct sockaddr *)&bound, &length);
    getnameinfo((struct sockaddr *)&bound, length, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    opened->is_local = strncmp(host, "127.", 4) == 0 || strcmp(host, "::1") == 0;
    snprintf(opened->url, sizeof opened->url, strchr(host, ':') ? "http://[%s]:%s" : "http://%s:%s",
             host, port);
    return true;
}

void address_release(const char *address) {
    if (path_in(address))
        unlink(path_in(address));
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
