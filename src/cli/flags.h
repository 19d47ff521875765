/* The command line and its twins in the environment. */
#ifndef CLI_FLAGS_H
#define CLI_FLAGS_H

#include "base/limits.h"
#include "http/server.h"

#include <stdio.h>

typedef enum command_kind {
    COMMAND_SERVE = 1,
    COMMAND_OPERATION = 2,
    COMMAND_HEALTH = 4,
} command_kind;

enum {
    MOST_OPTIONS = 64
};

/* Text is NULL, and `cores`, `memory` and `server.workers` are 0, where nothing was given. */
typedef struct flags {
    bool help, version;
    unsigned cores;
    size_t memory;

    server_settings server;
    const char *listen, *token_file, *log_level, *log_format;
    bool no_auth;

    const char *files[LIMIT_PARTS];
    size_t n_files;
    const char *input_format, *format;
    api_parameter options[MOST_OPTIONS]; /* for the operation */
    size_t n_options;
} flags;

/* `arguments` follow the command's name, end with NULL, and are edited in place. */
bool flags_read(flags *given, command_kind command, char **arguments, mdpd_error *error);

void flags_describe(FILE *out, command_kind command);

/* Sets the cores and the memory budget of this process, and lowers the body limit to fit. */
void flags_apply_limits(flags *given);

#endif
