/* Picks the command, reads its flags, and reports how it ended. */
#include "cli/commands.h"
#include "report/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    EXIT_USAGE = 2,
    EXIT_UNPROVEN = 3
};

static void print_usage(void) {
    puts("mdpd solves Markov decision processes, and proves each answer.\n\n"
         "Usage:\n"
         "  mdpd [serve] [FLAGS]       run the HTTP service and its dashboard\n"
         "  mdpd OPERATION FILE [...]  work on a model's file or files; - is standard input\n"
         "  mdpd health                exit with 0 if the server at --listen is alive\n");
    fputs("Operations:", stdout);
    for (size_t i = 0; api_operation_at(i); i++)
        printf(" %s", api_operation_name(api_operation_at(i)));
    puts("\n\nAn operation takes any option of its request as a flag, which wins over the file:\n"
         "  mdpd solve model.json --gamma 0.95 --tolerance 1e-9 --include q_values");
}

static void print_help(command_kind command) {
    print_usage();
    puts(command == COMMAND_OPERATION ? "\nFlags of an operation:" : "\nFlags:");
    flags_describe(stdout, command);
    puts("\nEach flag has a twin in the environment: --max-body is MDPD_MAX_BODY.");
}

/* The detail may quote the file, whose control characters must not reach a terminal. */
static void print_error(const char *file, mdpd_error *error) {
    char line[sizeof *error + 4096], place[48] = "";
    /* A fault in formulas starts with its place, which is the file's own only if they are the file.
     */
    char own[48];
    size_t length = snprintf(own, sizeof own, "line %zu, column %zu: ", error->line, error->column);
    const char *said = strstr(error->detail, own), *extension = file ? strrchr(file, '.') : NULL;
    if (said && said > error->detail + 1 && said[-2] != ':' && said[-2] != ',')
        said = NULL; /* within a sentence, as in "not valid JSON at line 2, column 10: " */
    bool is_the_file = said == error->detail && extension && strcasecmp(extension, ".mdpd") == 0;
    if (file && error->line && (!said || is_the_file))
        snprintf(place, sizeof place, error->column ? ":%zu:%zu" : ":%zu", error->line,
                 error->column);
    bool points = *error->pointer && !said;
    snprintf(line, sizeof line, "%s%s%s%s%s%s%s", file ? file : "", place, file ? ": " : "",
             error->detail + (is_the_file ? length : 0), points ? " (at " : "",
             points ? error->pointer : "", points ? ")" : "");
    text_blank_controls(line, '?');
    fprintf(stderr, "mdpd: %s\n", line);
}

static int refuse_usage(const char *complaint, const char *word) {
    fprintf(stderr, "mdpd: %s%s\nTry \"mdpd --help\".\n", complaint, word);
    return EXIT_USAGE;
}

static int run(command_kind command, const api_operation *operation, char **arguments) {
    static flags given;
    mdpd_error error;
    if (!flags_read(&given, command, arguments, &error))
        return refuse_usage(error.detail, "");
    bool succeeded = true, is_unproven = false;
    if (given.help)
        print_help(command);
    else if (given.version)
        puts("mdpd " MDPD_VERSION);
    else if (operation && !given.n_files)
        return refuse_usage("name a file, or - for standard input, to ",
                            api_operation_name(operation));
    else if (operation)
        succeeded = command_operate(&given, operation, &is_unproven, &error);
    else
        succeeded = command == COMMAND_HEALTH ? command_health(&given, &error)
                                              : command_serve(&given, &error);
    if (!succeeded)
        print_error(given.n_files == 1 ? *given.files : NULL, &error);
    return is_unproven ? EXIT_UNPROVEN : succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv) {
    if (argc < 2 || *argv[1] == '-')
        return run(COMMAND_SERVE, NULL, argv + (argc > 0));
    const char *name = argv[1];
    const api_operation *operation = api_find_operation(name);
    if (operation)
        return run(COMMAND_OPERATION, operation, argv + 2);
    if (strcmp(name, "serve") == 0 || strcmp(name, "health") == 0)
        return run(strcmp(name, "serve") == 0 ? COMMAND_SERVE : COMMAND_HEALTH, NULL, argv + 2);
    if (strcmp(name, "help") != 0)
        return refuse_usage("there is no command ", name);
    print_help(COMMAND_SERVE);
    return EXIT_SUCCESS;
}
