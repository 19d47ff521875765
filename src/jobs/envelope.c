/* The format is strings, each ending in NUL: the content type, the content encoding, then a name
 * and a value for each parameter. Unlike JSON it keeps bytes that are not UTF-8, for the reader to
 * refuse. It is part of the store's schema. */
#include "jobs/envelope.h"

#include "base/memory.h"

#include <string.h>

enum {
    HEADERS = 2
};

static bool write_string(buffer *envelope, const char *text) {
    return buffer_append(envelope, text ? text : "", (text ? strlen(text) : 0) + 1);
}

bool envelope_write(const api_request *request, buffer *envelope, mdpd_error *error) {
    bool written = write_string(envelope, request->content_type) &&
                   write_string(envelope, request->content_encoding);
    for (size_t i = 0; written && i < request->n_parameters; i++)
        written = write_string(envelope, request->parameters[i].name) &&
                  write_string(envelope, request->parameters[i].value);
    return written || fail_memory(error);
}

static const char *read_string(const char **rest) {
    const char *text = *rest;
    *rest += strlen(text) + 1;
    return text;
}

static const char *read_header(const char **rest) {
    const char *text = read_string(rest);
    return *text ? text : NULL;
}

bool envelope_read(const buffer *envelope, api_request *request, mdpd_error *error) {
    size_t n_strings = 0;
    for (size_t i = 0; i < envelope->length; i++)
        n_strings += !envelope->data[i];
    size_t n_parameters = (n_strings - HEADERS) / 2;
    api_parameter *parameters = mem_new(api_parameter, n_parameters);
    if (!parameters)
        return fail_memory(error);
    const char *rest = envelope->data;
    request->content_type = read_header(&rest);
    request->content_encoding = read_header(&rest);
    for (size_t i = 0; i < n_parameters; i++) {
        parameters[i].name = read_string(&rest);
        parameters[i].value = read_string(&rest);
    }
    request->parameters = parameters;
    request->n_parameters = n_parameters;
    return true;
}
