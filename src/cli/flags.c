#include "cli/flags.h"

#include "base/error.h"
#include "base/limits.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/team.h"
#include "cli/values.h"
#include "formats/body.h"

#include <ctype.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

typedef enum value_kind {
    SWITCH,
    TEXT,
    LIST,   /* text that adds up, with commas, when it is given again */
    CHOICE, /* one of those that the placeholder lists */
    COUNT,
    SIZE,
    DURATION
} value_kind;

typedef struct flag {
    const char *name, *placeholder;
    value_kind kind;
    unsigned commands;
    size_t offset;
    double least;
    const char *help;
} flag;

static const flags defaults = {
    .listen = "127.0.0.1:8080",
    .log_level = "info",
    .format = "json",
    .server = {.limits = {DEFAULT_MAX_BODY, DEFAULT_MAX_ANSWER, DEFAULT_MAX_SOLVE_TIME},
               .store = {.max_jobs = DEFAULT_MAX_JOBS,
                         .max_stored = DEFAULT_MAX_STORED,
                         .keep_bytes = DEFAULT_KEEP_BYTES,
                         .keep_for = DEFAULT_KEEP_FOR,
                         .lease = DEFAULT_LEASE},
               .queue = DEFAULT_QUEUE,
               .max_connections = DEFAULT_MAX_CONNECTIONS,
               .client_timeout = DEFAULT_CLIENT_TIMEOUT,
               .drain_timeout = DEFAULT_DRAIN_TIMEOUT},
};

#define AT(member) offsetof(flags, member)
#define SERVE COMMAND_SERVE
#define BOTH (COMMAND_SERVE | COMMAND_OPERATION)

// clang-format off
static const flag table[] = {
    {"listen", "HOST:PORT", TEXT, SERVE | COMMAND_HEALTH, AT(listen), 0,
     "the server's address, or unix:PATH; port 0 picks a free one"},
    {"private", "", SWITCH, SERVE, AT(server.is_private), 0,
     "serve this user alone, from a temporary folder, until standard input ends"},
    {"format", "json|csv|npz", CHOICE, COMMAND_OPERATION, AT(format), 0,
     "what to write"},
    {"input-format", "EXTENSION", TEXT, COMMAND_OPERATION, AT(input_format), 0,
     "what to read, such as csv (default: by each file's name, else its content)"},
    {"cores", "N", COUNT, BOTH, AT(cores), 1,
     "cores to use (default: all that the cgroup allows)"},
    {"memory", "SIZE", SIZE, BOTH, AT(memory), LIMIT_LEAST_MEMORY,
     "memory to stay within (default: 80% of what the cgroup allows)"},
    {"max-body", "SIZE", SIZE, BOTH, AT(server.limits.max_body), 1,
     "largest request, lowered to a third of the memory"},
    {"max-answer", "SIZE", SIZE, BOTH, AT(server.limits.max_answer), 1,
     "largest answer"},
    {"max-solve-time", "TIME", DURATION, BOTH, AT(server.limits.max_solve_time), 0.001,
     "when a solve stops with its best answer so far"},
    {"workers", "N", COUNT, SERVE, AT(server.workers), 1,
     "requests and jobs solved at once (default: one a core)"},
    {"queue", "N", COUNT, SERVE, AT(server.queue), 0,
     "requests that may wait for a worker"},
    {"max-connections", "N", COUNT, SERVE, AT(server.max_connections), 2,
     "open connections; the stalest makes way for a new one"},
    {"client-timeout", "TIME", DURATION, SERVE, AT(server.client_timeout), 0.1,
     "when an idle or dripping client is cut off"},
    {"drain-timeout", "TIME", DURATION, SERVE, AT(server.drain_timeout), 0,
     "how long requests get to finish on SIGTERM"},
    {"token-file", "FILE", TEXT, SERVE, AT(token_file), 0,
     "holds the bearer token to require; or set MDPD_TOKEN"},
    {"no-auth", "", SWITCH, SERVE, AT(no_auth), 0,
     "require no token, even beyond loopback"},
    {"allow-host", "NAMES", LIST, SERVE, AT(server.access.hosts), 0,
     "more Host names to answer to, with commas, or *"},
    {"allow-origin", "ORIGINS", LIST, SERVE, AT(server.access.origins), 0,
     "more web origins that may call, with commas, or *"},
    {"data-dir", "DIR", TEXT, SERVE, AT(server.store.directory), 0,
     "where jobs and models are kept (default: ~/.local/state/mdpd)"},
    {"store", "URL", TEXT, SERVE, AT(server.store.url), 0,
     "postgresql://... to share jobs and models between replicas"},
    {"max-jobs", "N", COUNT, SERVE, AT(server.store.max_jobs), 1,
     "jobs that may be queued"},
    {"max-stored", "SIZE", SIZE, SERVE, AT(server.store.max_stored), 1,
     "total of stored models and unfinished jobs"},
    {"keep-for", "TIME", DURATION, SERVE, AT(server.store.keep_for), 0.1,
     "how long finished jobs are kept"},
    {"keep-bytes", "SIZE", SIZE, SERVE, AT(server.store.keep_bytes), 1,
     "total of finished jobs; the oldest go first"},
    {"lease", "TIME", DURATION, SERVE, AT(server.store.lease), 1,
     "when a silent replica's jobs are given to another"},
    {"log-level", "info|warning|error", CHOICE, SERVE, AT(log_level), 0,
     "the least that is logged; info has every request"},
    {"log-format", "json|text", CHOICE, SERVE, AT(log_format), 0,
     "of the log (default: text on a terminal, else json)"},
    {NULL, NULL, SWITCH, 0, 0, 0, NULL},
};
// clang-format on

static void show_value(const flag *entry, const void *value, char *text, size_t room) {
    *text = '\0';
    if (entry->kind == COUNT && *(const unsigned *)value)
        snprintf(text, room, "%u", *(const unsigned *)value);
    else if (entry->kind == SIZE && *(const size_t *)value)
        show_size(text, room, *(const size_t *)value);
    else if (entry->kind == DURATION)
        show_duration(text, room, *(const double *)value);
    else if ((entry->kind == TEXT || entry->kind == CHOICE) && *(const char *const *)value)
        snprintf(text, room, "%s", *(const char *const *)value);
}

void flags_describe(FILE *out, command_kind command) {
    for (const flag *entry = table; entry->name; entry++) {
        char usage[64], usual[64];
        snprintf(usage, sizeof usage, "--%s %s", entry->name, entry->placeholder);
        show_value(entry, (const char *)&defaults + entry->offset, usual, sizeof usual);
        if (entry->commands & command)
            fprintf(out, *usual ? "  %-31s %s (default: %s)\n" : "  %-31s %s%s\n", usage,
                    entry->help, usual);
    }
}

/* The text lasts as long as the process. */
static bool extend_list(const char **list, const char *more) {
    static char lists[16 << 10];
    static size_t used;
    char *joined = lists + used;
    used += 1 + (size_t)snprintf(joined, sizeof lists - used, "%s,%s", *list ? *list : "", more);
    *list = joined;
    return used < sizeof lists;
}

static bool parse_value(const flag *entry, const char *text, void *value) {
    switch (entry->kind) {
    case SWITCH:
        return parse_switch(text, value);
    case COUNT:
        return parse_count(text, value) && *(unsigned *)value >= entry->least;
    case SIZE:
        return parse_size(text, value) && (double)*(size_t *)value >= entry->least;
    case DURATION:
        return parse_duration(text, value) && *(double *)value >= entry->least;
    case LIST:
        return extend_list(value, text);
    default:
        *(const char **)value = text;
        return *text && (entry->kind == TEXT || parse_choice(text, entry->placeholder));
    }
}

/* `source` is what the user typed: the flag, or its variable. */
static bool set_flag(flags *given, const flag *entry, const char *source, const char *text,
                     mdpd_error *error) {
    if (parse_value(entry, text, (char *)given + entry->offset))
        return true;
    char wanted[96], least[32];
    if (entry->kind == SIZE) {
        show_size(least, sizeof least, (size_t)entry->least);
        snprintf(wanted, sizeof wanted, "a size of at least %s, such as 512MiB or 2GiB", least);
    } else if (entry->kind == DURATION) {
        snprintf(wanted, sizeof wanted, "a time of at least %gs, such as 30s, 5m or 7d",
                 entry->least);
    } else if (entry->kind == COUNT) {
        snprintf(wanted, sizeof wanted, "a whole number of at least %g", entry->least);
    } else {
        snprintf(wanted, sizeof wanted, "%s",
                 entry->kind == SWITCH ? "1 or 0" : entry->placeholder);
    }
    return fail(error, MDPD_INVALID, "%s takes %s, not \"%.100s\"", source, wanted, text);
}

/* What follows a dot is the caller's own name, as in --parameters.lead_time. */
static void replace_all(char *text, char old, char new) {
    for (; *text && *text != '.'; text++)
        if (*text == old)
            *text = new;
}

/* An empty variable is an unset one, as Compose files make them. */
static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool read_environment(flags *given, command_kind command, mdpd_error *error) {
    given->server.access.token = variable("MDPD_TOKEN");
    for (const flag *entry = table; entry->name; entry++) {
        char name[64];
        snprintf(name, sizeof name, "MDPD_%s", entry->name);
        replace_all(name, '-', '_');
        for (char *c = name; *c; c++)
            *c = (char)toupper(*c);
        const char *text = entry->commands & command ? variable(name) : NULL;
        if (text && !set_flag(given, entry, name, text, error))
            return false;
    }
    return true;
}

static const flag *find_flag(const char *name, command_kind command) {
    const flag *entry = table;
    while (entry->name && !(entry->commands & command && strcmp(entry->name, name) == 0))
        entry++;
    return entry->name ? entry : NULL;
}

/* Reads "--name value" or "--name=value", and moves past it. */
static bool read_flag(flags *given, command_kind command, char ***cursor, mdpd_error *error) {
    char *value = *(*cursor)++, *typed = strsep(&value, "="), *name = typed + strlen("--");
    replace_all(name, '_', '-');
    const flag *entry = find_flag(name, command);
    if (!entry && command != COMMAND_OPERATION)
        return fail(error, MDPD_INVALID, "there is no flag %.100s", typed);
    if (!value && entry && entry->kind == SWITCH)
        value = "1";
    else if (!value && **cursor && strncmp(**cursor, "--", 2) != 0)
        value = *(*cursor)++;
    if (!value)
        return fail(error, MDPD_INVALID, "%.100s needs a value", typed);
    if (entry)
        return set_flag(given, entry, typed, value, error);
    if (given->n_options == MOST_OPTIONS)
        return fail(error, MDPD_INVALID, "there are more than %d options", MOST_OPTIONS);
    replace_all(name, '-', '_');
    given->options[given->n_options++] = (api_parameter){name, value};
    return true;
}

static bool read_argument(flags *given, command_kind command, char ***cursor, mdpd_error *error) {
    const char *word = **cursor;
    if (parse_choice(word, "--help|-h"))
        given->help = true;
    else if (strcmp(word, "--version") == 0)
        given->version = true;
    else if (strncmp(word, "--", 2) == 0)
        return read_flag(given, command, cursor, error);
    else if (command == COMMAND_OPERATION && given->n_files < LIMIT_PARTS)
        given->files[given->n_files++] = word;
    else
        return fail(error, MDPD_INVALID, "\"%.100s\" was not expected", word);
    ++*cursor;
    return true;
}

bool flags_read(flags *given, command_kind command, char **arguments, mdpd_error *error) {
    *given = defaults;
    bool read = read_environment(given, command, error);
    while (read && *arguments)
        read = read_argument(given, command, &arguments, error);
    if (read && given->input_format && !body_is_kind(given->input_format))
        return fail(error, MDPD_INVALID,
                    "--input-format takes an extension such as json, csv or npz, not \"%.100s\"",
                    given->input_format);
    return read &&
           ((given->cores <= LIMIT_THREADS && given->server.workers <= LIMIT_THREADS) ||
            fail(error, MDPD_INVALID, "--cores and --workers take at most %u", LIMIT_THREADS));
}

/* By default malloc returns freed pages so soon that a request of a few megabytes spends half its
 * time getting them back. Each thread may keep this much, out of what is set aside. */
static void keep_freed_heap(double memory) {
    double share = memory * LIMIT_MEMORY_SET_ASIDE_SHARE / (8 * team_cores());
    mallopt(M_MMAP_THRESHOLD, 2 << 20);
    mallopt(M_TRIM_THRESHOLD, share < (8 << 20) ? (int)share : 8 << 20);
}

void flags_apply_limits(flags *given) {
    machine allowed = machine_measure("");
    team_set_cores(given->cores ? given->cores : allowed.cores);
    double memory = given->memory ? given->memory : DEFAULT_MEMORY_SHARE * allowed.memory;
    memory = memory > LIMIT_LEAST_MEMORY ? memory : LIMIT_LEAST_MEMORY;
    mem_set_budget((size_t)(memory * (1 - LIMIT_MEMORY_SET_ASIDE_SHARE)) - LIMIT_MEMORY_SET_ASIDE);
    keep_freed_heap(memory);
    size_t fits = (size_t)(LIMIT_BODY_SHARE * mem_budget());
    size_t *max_body = &given->server.limits.max_body;
    *max_body = *max_body < fits ? *max_body : fits;
}
