#include "support/program.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_WORDS = 1024
};

static void redirect(int stream, const char *path, int mode) {
    if (dup2(open(path, mode | O_NOCTTY | O_CLOEXEC), stream) < 0)
        _exit(126);
}

/* Criterion's own variables would make a child a test worker. */
static void list_environment(const char *const *given, const char **list) {
    size_t count = 0;
    while (given && *given)
        list[count++] = *given++;
    size_t n_given = count;
    for (char **entry = environ; *entry && count + 1 < MOST_WORDS; entry++) {
        bool wanted = strncmp(*entry, "MDPD_", 5) != 0 && strncmp(*entry, "BXFI_", 5) != 0;
        for (size_t i = 0; wanted && i < n_given; i++)
            wanted = strncmp(*entry, list[i], strcspn(*entry, "=") + 1) != 0;
        if (wanted)
            list[count++] = *entry;
    }
}

program program_start(program_setup setup) {
    const char *words[MOST_WORDS] = {setup.path ? setup.path : getenv("MDPD_BINARY")};
    const char *environment[MOST_WORDS] = {0}, *input = setup.input ? setup.input : "";
    cr_assert(words[0], "MDPD_BINARY is not set: use `make test-http`");
    for (size_t i = 0; setup.args && setup.args[i]; i++)
        words[i + 1] = setup.args[i];
    list_environment(setup.env, environment);
    const char *in_path = scratch_file("in", input, strlen(input));
    program child = {.out_path = scratch_file("out", "", 0),
                     .err_path = scratch_file("err", "", 0)};
    child.pid = fork();
    if (child.pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        redirect(STDIN_FILENO, in_path, O_RDONLY);
        redirect(STDOUT_FILENO, child.out_path, O_WRONLY);
        redirect(STDERR_FILENO, setup.error_path ? setup.error_path : child.err_path, O_WRONLY);
        closefrom(STDERR_FILENO + 1);
        execvpe(words[0], (char **)words, (char **)environment);
        _exit(127);
    }
    cr_assert_gt(child.pid, 0);
    return child;
}

bool program_has_ended(program *child) {
    int status;
    if (child->ended || waitpid(child->pid, &status, WNOHANG) != child->pid)
        return child->ended;
    child->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    child->out = scratch_read(child->out_path, NULL);
    child->err = scratch_read(child->err_path, NULL);
    child->json = scratch_keep_json(json_loads(child->out, JSON_ALLOW_NUL, NULL));
    return child->ended = true;
}

const char *program_last_words(const program *child) {
    const char *text = scratch_read(child->err_path, NULL);
    size_t length = strlen(text), most = 8000;
    return length > most ? text + length - most : text;
}

int program_wait(program *child) {
    WAIT_UNTIL(program_has_ended(child));
    cr_assert(!strstr(child->err, "Sanitizer") && !strstr(child->err, "runtime error:"), "%s",
              program_last_words(child));
    return child->status;
}

program program_run(program_setup setup) {
    program child = program_start(setup);
    program_wait(&child);
    return child;
}
