/* The server's process: its token, its directory, its log and its signals. */
#include "base/alarm.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/team.h"
#include "cli/address.h"
#include "cli/commands.h"
#include "cli/private.h"
#include "report/log.h"

#include <errno.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#define TIDY_SECONDS 1.0
#define DRAIN_POLL_SECONDS 0.01

/* Text that the settings point to. */
typedef struct made_text {
    char token[4096], directory[4096];
    bool token_is_new;
} made_text;

/* Takes `source`, and closes it. A secret often ends in a newline, which no header can carry. */
static bool read_token(FILE *source, const char *name, made_text *made, mdpd_error *error) {
    if (!source)
        return fail(error, MDPD_INVALID, "cannot read %s: %s", name, strerror(errno));
    char more;
    bool is_one_word = fscanf(source, "%4095s %c", made->token, &more) == 1;
    fclose(source);
    return is_one_word ||
           fail(error, MDPD_INVALID, "%s must hold the token: one word of under 4 KiB", name);
}

static bool choose_token(flags *given, bool is_local, made_text *made, mdpd_error *error) {
    const char **token = &given->server.access.token, *set = *token;
    if (given->no_auth)
        return !(set || given->token_file) ||
               fail(error, MDPD_INVALID, "both a token and --no-auth are set: choose one");
    *token = made->token;
    if (given->token_file)
        return read_token(fopen(given->token_file, "re"), "--token-file", made, error);
    if (set)
        return read_token(fmemopen((void *)set, strlen(set), "r"), "MDPD_TOKEN", made, error);
    if (given->server.store.url)
        return fail(error, MDPD_INVALID,
                    "replicas that share a --store need the same token: set MDPD_TOKEN or "
                    "--token-file, or else --no-auth");
    made->token_is_new = !is_local;
    snprintf(made->token, sizeof made->token, "%s", text_random_id().text);
    *token = made->token_is_new ? made->token : NULL;
    return true;
}

static bool choose_store(server_settings *settings, made_text *made, mdpd_error *error) {
    const char *url = settings->store.url, *state = getenv("XDG_STATE_HOME"),
               *home = getenv("HOME");
    if (url && strncmp(url, "postgresql://", 13) != 0 && strncmp(url, "postgres://", 11) != 0)
        return fail(error, MDPD_INVALID,
                    "--store takes a postgresql:// URL; for the embedded store, use --data-dir");
    if (url || settings->store.directory)
        return true;
    const struct passwd *user = home && *home ? NULL : getpwuid(getuid());
    if (state && *state == '/')
        snprintf(made->directory, sizeof made->directory, "%s/mdpd", state);
    else
        snprintf(made->directory, sizeof made->directory, "%s/.local/state/mdpd",
                 user   ? user->pw_dir
                 : home ? home
                        : "");
    settings->store.directory = made->directory;
    settings->store_is_optional = true;
    return true;
}

static bool start_log(const flags *given) {
    log_level least = LOG_LEVEL_INFO;
    while (strcasecmp(log_level_names[least], given->log_level) != 0)
        least++;
    return log_start(least, given->log_format ? strcasecmp(given->log_format, "json") == 0
                                              : !isatty(STDERR_FILENO));
}

/* Before any thread starts, so that all of them inherit it. Without the ignored ones, a closed log
 * pipe or a limit on file size would end the process. */
static sigset_t hold_signals(void) {
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGINT);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return stops;
}

static bool await_signal(const sigset_t *stops, double seconds) {
    struct timespec span = alarm_timespec(seconds);
    return sigtimedwait(stops, NULL, &span) > 0;
}

static void announce(const flags *given, const char *url, const made_text *made) {
    const server_settings *settings = &given->server;
    log_say(LOG_LEVEL_INFO,
            "mdpd %s has %u workers, %u cores and a budget of %zu MiB; its store is %s",
            MDPD_VERSION, settings->workers, team_cores(), mem_budget() >> 20,
            settings->store.url ? "PostgreSQL" : settings->store.directory);
    /* On standard output, so that the log holds no secret. */
    if (made->token_is_new)
        printf("This address is open to other machines, so requests need this header:\n"
               "  Authorization: Bearer %s\n"
               "Set MDPD_TOKEN to choose the token, or --no-auth to need none.\n",
               made->token);
    if (given->server.is_private)
        puts(url);
    fflush(stdout);
    log_say(LOG_LEVEL_INFO, "listening on %s", url);
}

static void serve_until_stopped(server *host, const sigset_t *stops) {
    while (!await_signal(stops, TIDY_SECONDS))
        server_tidy(host);
    log_say(LOG_LEVEL_INFO, "finishing the work in hand; signal again to stop it now");
    while (!server_drain(host) && !await_signal(stops, DRAIN_POLL_SECONDS)) {
    }
    server_stop(host);
    log_say(LOG_LEVEL_INFO, "stopped");
}

static bool serve_on(const listener *opened, flags *given, made_text *made, const sigset_t *stops,
                     mdpd_error *error) {
    if (!choose_token(given, opened->is_local, made, error) ||
        !(start_log(given) || fail(error, MDPD_INTERNAL, "cannot start a thread"))) {
        close(opened->socket);
        return false;
    }
    server *host = server_start(&given->server, opened->socket, error);
    if (host) {
        announce(given, opened->url, made);
        serve_until_stopped(host, stops);
    }
    log_stop();
    return host;
}

bool command_serve(flags *given, mdpd_error *error) {
    server_settings *settings = &given->server;
    made_text made = {0};
    listener opened;
    flags_apply_limits(given);
    settings->workers = settings->workers ? settings->workers : team_cores();
    umask(0077); /* jobs, models and a Unix socket are private even in a directory that is not */
    sigset_t stops = hold_signals();
    bool ok = (!given->server.is_private || private_begin(given, error)) &&
              choose_store(settings, &made, error) && address_listen(given->listen, &opened, error);
    if (ok) {
        ok = serve_on(&opened, given, &made, &stops, error);
        address_release(given->listen);
    }
    private_end();
    return ok;
}
