/* What surrounds a body: the query, the headers, gzip and the choice of operation. An input is a
 * line each for the query, Content-Type, Content-Encoding, Accept and Accept-Encoding, and then the
 * body. */
#include "fuzz/trial.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_PARAMETERS = 16
};

static char *next_line(span *input) {
    span line = trial_cut(input, "\n");
    return strndup(line.data, line.length);
}

static size_t split_query(char *query, api_parameter *parameters) {
    size_t count = 0;
    for (char *pair; count < MOST_PARAMETERS && (pair = strsep(&query, "&")) && *pair; count++) {
        parameters[count].name = strsep(&pair, "=");
        parameters[count].value = pair;
    }
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    span input = {(const char *)data, size};
    char *lines[5];
    for (int i = 0; i < 5; i++)
        lines[i] = next_line(&input);
    api_parameter parameters[MOST_PARAMETERS];
    api_request request = {.content_type = lines[1],
                           .content_encoding = lines[2],
                           .accept = lines[3],
                           .accept_encoding = lines[4],
                           .parameters = parameters,
                           .n_parameters = split_query(lines[0], parameters)};
    trial_run(NULL, request, input);
    for (int i = 0; i < 5; i++)
        free(lines[i]);
    return 0;
}
