/* A health check for images that have no curl. */
#include "base/error.h"
#include "cli/address.h"
#include "cli/commands.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS = 3
};

bool command_health(const flags *given, mdpd_error *error) {
    static const char request[] =
        "GET /healthz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n";
    static const char healthy[] = "HTTP/1.1 200";
    int socket = address_connect(given->listen, PATIENCE_SECONDS, error);
    if (socket < 0)
        return false;
    char reply[1024] = "";
    if (send(socket, request, strlen(request), MSG_NOSIGNAL) > 0)
        recv(socket, reply, sizeof reply - 1, MSG_WAITALL);
    close(socket);
    if (strncmp(reply, healthy, strlen(healthy)) != 0)
        return fail(error, MDPD_BUSY, "the server at %s did not answer /healthz with 200",
                    given->listen);
    puts("ok");
    return true;
}
