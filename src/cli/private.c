#include "cli/private.h"

#include "base/error.h"
#include "cli/address.h"

#include <errno.h>
#include <ftw.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FOLDER_NAME "/mdpd-XXXXXX"
#define SOCKET_NAME "/socket"

static char folder[ADDRESS_PATH_BYTES - sizeof SOCKET_NAME + 1];

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)about, (void)kind, (void)place;
    remove(path);
    return 0;
}

void private_end(void) {
    if (*folder)
        nftw(folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}

/* The kernel closes the program's end of the pipe however it dies. Nobody is left to take an
 * answer, so there is nothing to drain. */
static void *end_with_input(void *unused) {
    (void)unused;
    char ignored[256];
    for (ssize_t got = 1; got > 0 || (got < 0 && errno == EINTR);)
        got = read(STDIN_FILENO, ignored, sizeof ignored);
    private_end();
    _exit(EXIT_SUCCESS);
}

bool private_begin(flags *given, mdpd_error *error) {
    static char address[sizeof ADDRESS_UNIX + ADDRESS_PATH_BYTES];
    const char *base = getenv("TMPDIR");
    /* A socket's path is short, and a cluster's TMPDIR may leave no room for it. */
    if (!base || *base != '/' || strlen(base) + sizeof FOLDER_NAME > sizeof folder)
        base = "/tmp";
    snprintf(folder, sizeof folder, "%s" FOLDER_NAME, base);
    if (!mkdtemp(folder)) {
        *folder = '\0';
        return fail(error, MDPD_INVALID, "cannot make a folder in %s: %s; set TMPDIR", base,
                    strerror(errno));
    }
    snprintf(address, sizeof address, ADDRESS_UNIX "%s" SOCKET_NAME, folder);
    given->listen = address;
    given->server.store.directory = folder;
    given->server.store.url = given->server.access.token = given->token_file = NULL;
    pthread_t watcher;
    return (pthread_create(&watcher, NULL, end_with_input, NULL) == 0 &&
            pthread_detach(watcher) == 0) ||
           fail(error, MDPD_INTERNAL, "cannot start a thread");
}
