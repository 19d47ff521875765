/* An operation on a file, through the same code as the server's. */
#include "base/error.h"
#include "base/memory.h"
#include "base/pages.h"
#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/values.h"
#include "formats/body.h"
#include "report/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PIPE_BYTES = 64 << 10
};

static atomic_bool interrupted;

static void note_interruption(int signal) {
    (void)signal;
    interrupted = true;
}

static bool was_interrupted(void *unused) {
    (void)unused;
    return interrupted;
}

static bool check_length(size_t length, size_t most, mdpd_error *error) {
    return length <= most ||
           fail(error, MDPD_TOO_LARGE,
                "it is past the limit of %zu bytes: raise --max-body, which is at most a third of "
                "--memory",
                most);
}

static bool read_all(int file, size_t most, buffer *bytes, mdpd_error *error) {
    struct stat status;
    size_t expected = fstat(file, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
    for (size_t room = expected + 1;; room = bytes->length < bytes->capacity ? 1 : PIPE_BYTES) {
        if (!check_length(bytes->length > expected ? bytes->length : expected, most, error))
            return false;
        if (!buffer_reserve(bytes, room))
            return fail_memory(error);
        ssize_t got = read(file, bytes->data + bytes->length, bytes->capacity - bytes->length);
        if (got <= 0)
            return got == 0 || fail(error, MDPD_INVALID, "%s", strerror(errno));
        bytes->length += got;
    }
}

static bool read_file(const char *path, size_t most, buffer *bytes, mdpd_error *error) {
    int file = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return fail(error, MDPD_INVALID, "%s", strerror(errno));
    bool read = read_all(file, most, bytes, error);
    close(file);
    return read;
}

static bool read_files(const flags *given, api_request *request, mdpd_error *error) {
    size_t room = request->max_body;
    for (size_t i = 0; i < given->n_files; i++) {
        body_part *part = &request->parts[request->n_parts++];
        snprintf(part->file, sizeof part->file, "%.200s%s%s", basename(given->files[i]),
                 given->input_format ? "." : "", given->input_format ? given->input_format : "");
        if (!read_file(given->files[i], room, &part->bytes, error)) {
            if (given->n_files > 1)
                error_set(error, error->code, "", "%s: %s", given->files[i], error->detail);
            return false;
        }
        room -= part->bytes.length;
    }
    return true;
}

static bool write_answer(const buffer *answer, mdpd_error *error) {
    fwrite(answer->data, 1, answer->length, stdout);
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           fail(error, MDPD_INTERNAL, "cannot write the answer: %s", strerror(errno));
}

static bool choose_format(const flags *given, api_request *request, mdpd_error *error) {
    bool is_npz = parse_choice(given->format, "npz");
    request->accept = is_npz                               ? "application/x-npz"
                      : parse_choice(given->format, "csv") ? "text/csv"
                                                           : NULL;
    return !is_npz || !isatty(STDOUT_FILENO) ||
           fail(error, MDPD_INVALID, "npz is not text: send it to a file, as with >answer.npz");
}

/* The first Ctrl-C asks for the best answer so far; the second ends the process. */
static bool run(const api_operation *operation, api_request *request, bool *is_unproven,
                mdpd_error *error) {
    sigaction(
        SIGINT,
        &(struct sigaction){.sa_handler = note_interruption, .sa_flags = SA_RESETHAND | SA_RESTART},
        NULL);
    progress_bar bar = {0};
    request->monitor =
        (mdpd_monitor){was_interrupted, isatty(STDERR_FILENO) ? progress_bar_update : NULL, &bar};
    request->expanding = request->monitor.progress ? progress_bar_expand : NULL;
    api_reply reply = {0};
    bool answered = api_run(operation, request, &reply, error);
    progress_bar_erase(&bar);
    answered = answered && write_answer(&reply.body, error);
    *is_unproven = api_is_unproven(&reply) && (answered || error->code == MDPD_NOT_ACCEPTABLE);
    text_blank_controls(reply.doubt, '?');
    if (answered && *reply.doubt)
        fprintf(stderr, "mdpd: warning: %s\n", reply.doubt);
    if (answered && reply.status != MDPD_OPTIMAL)
        fprintf(stderr, "mdpd: stopped early (%s): this is the best answer so far\n",
                mdpd_status_names[reply.status]);
    buffer_free(&reply.body);
    if (!answered || !reply.n_failed || reply.status != MDPD_OPTIMAL)
        return answered;
    return fail(error, MDPD_INVALID, "%u of the scenarios failed; the answer says why",
                reply.n_failed);
}

bool command_operate(flags *given, const api_operation *operation, bool *is_unproven,
                     mdpd_error *error) {
    flags_apply_limits(given);
    pages_expect_one_use();
    api_request request = request_within(&given->server.limits);
    request.parameters = given->options;
    request.n_parameters = given->n_options;
    body_part parts[LIMIT_PARTS] = {0};
    request.parts = parts;
    bool answered = choose_format(given, &request, error) && read_files(given, &request, error) &&
                    run(operation, &request, is_unproven, error);
    for (size_t i = 0; i < request.n_parts; i++)
        buffer_free(&parts[i].bytes);
    return answered;
}
