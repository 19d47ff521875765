/* Running the real binary, which $MDPD_BINARY names, or another program. None outlives its test. */
#ifndef SUPPORT_PROGRAM_H
#define SUPPORT_PROGRAM_H

#include "support/scratch.h"

#include <sys/types.h>

typedef struct program_setup {
    const char *path;        /* looked up in PATH; mdpd if NULL */
    const char *const *args; /* a LIST */
    const char *const *env;  /* a LIST of NAME=value; no other MDPD_ variable is passed on */
    const char *input;       /* text for standard input */
    const char *error_path;  /* for standard error, such as a terminal; `err` is then empty */
} program_setup;

typedef struct program {
    pid_t pid;
    const char *out_path, *err_path;
    /* Once it has ended. A signal gives 128 plus its number. */
    bool ended;
    int status;
    const char *out, *err;
    json_t *json; /* `out`, or NULL if that is not JSON */
} program;

program program_start(program_setup setup);
bool program_has_ended(program *child);
/* Returns its status. A sanitizer's report fails the test. */
int program_wait(program *child);
program program_run(program_setup setup);
/* The end of its standard error so far, for a failure's message. */
const char *program_last_words(const program *child);

#define run_mdpd(...) program_run((program_setup){.args = LIST(__VA_ARGS__)})

#endif
