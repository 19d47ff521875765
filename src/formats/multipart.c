/* multipart/form-data (RFC 7578, on RFC 2046 section 5.1.1). libmicrohttpd's post processor needs
 * the live connection, which a job or a stored model no longer has when it is read. */
#include "base/error.h"
#include "base/limits.h"
#include "base/memory.h"
#include "formats/body.h"
#include "formats/npz/npy.h"
#include "formats/text.h"

#include <stdio.h>

enum {
    LONGEST_BOUNDARY = 70, /* by the RFC */
    USUAL_HEADER_BYTES = 1024,
    WORTH_SKIPPING = 1 << 16
};

static const char *find(span text, const char *word) {
    return memmem(text.data, text.length, word, strlen(word));
}

/* Returns the text before the first `mark` outside double quotes, and moves past it. */
static span cut_at(span *text, char mark) {
    size_t length = 0;
    for (bool quoted = false; length < text->length; length++) {
        if (text->data[length] == mark && !quoted)
            break;
        quoted ^= text->data[length] == '"' && mark != '\n';
    }
    span before = {text->data, length};
    *text = span_after(*text, length + (length < text->length));
    return span_trim(before);
}

/* Of a header such as: form-data; name="rewards". Empty if it is not there. */
static span parameter_of(span header, const char *name) {
    while (header.length) {
        span value = cut_at(&header, ';');
        if (!span_is_any_case(cut_at(&value, '='), name))
            continue;
        value = span_trim(value);
        bool is_quoted = value.length > 1 && value.data[0] == '"';
        return is_quoted ? (span){value.data + 1, value.length - 2} : value;
    }
    return header;
}

#define COPY(to, from) snprintf(to, sizeof(to), "%.*s", (int)(from).length, (from).data)

void body_part_free(body_part *part) {
    if (part->is_borrowed)
        part->bytes = (buffer){0};
    buffer_free(&part->bytes);
}

/* `text` starts with the rest of the boundary's line. */
static bool add_part(span text, buffer *parts, mdpd_error *error) {
    const char *gap = find(text, "\r\n\r\n");
    if (parts->length == LIMIT_PARTS * sizeof(body_part))
        return fail(error, MDPD_TOO_LARGE, "a request may have at most %d parts", LIMIT_PARTS);
    body_part part = {0};
    for (span headers = {text.data, gap ? (size_t)(gap - text.data) : text.length};
         headers.length;) {
        span value = cut_at(&headers, '\n'), name = cut_at(&value, ':');
        if (span_is_any_case(name, "Content-Type"))
            COPY(part.type, value);
        if (span_is_any_case(name, "Content-Disposition")) {
            COPY(part.field, parameter_of(value, "name"));
            COPY(part.file, parameter_of(value, "filename"));
        }
    }
    span content = span_after(text, gap ? gap - text.data + strlen("\r\n\r\n") : text.length);
    if ((part.is_borrowed = span_starts_with(content, "\x93NUMPY")))
        part.bytes = (buffer){(char *)content.data, content.length, content.length};
    if ((part.is_borrowed || buffer_append(&part.bytes, content.data, content.length)) &&
        buffer_append(parts, &part, sizeof part))
        return true;
    body_part_free(&part);
    return fail_memory(error);
}

/* An array says where it ends, which saves a search through all its bytes. */
static const char *find_end_of_part(span text, const char *delimiter) {
    if (text.length < WORTH_SKIPPING)
        return find(text, delimiter);
    span head = {text.data, USUAL_HEADER_BYTES};
    const char *early = find(head, delimiter), *gap = find(head, "\r\n\r\n");
    if (early)
        return early;
    span content = span_after(text, gap ? gap - text.data + strlen("\r\n\r\n") : text.length);
    size_t length = npy_file_length(content);
    return length && span_starts_with(span_after(content, length), delimiter)
               ? content.data + length
               : find(text, delimiter);
}

bool multipart_split(span body, const char *content_type, buffer *parts, mdpd_error *error) {
    span boundary = parameter_of(span_of(content_type), "boundary");
    if (boundary.length == 0 || boundary.length > LONGEST_BOUNDARY)
        return fail(error, MDPD_MALFORMED,
                    "multipart/form-data needs a boundary of 1 to %d characters; leave "
                    "Content-Type to the client that builds the form",
                    LONGEST_BOUNDARY);
    char delimiter[sizeof "\r\n--" + LONGEST_BOUNDARY];
    snprintf(delimiter, sizeof delimiter, "\r\n--%.*s", (int)boundary.length, boundary.data);
    const char *opening = delimiter + strlen("\r\n"), *at = find(body, opening);
    for (size_t length = strlen(opening); at; length = strlen(delimiter)) {
        body = span_after(body, at + length - body.data);
        if (span_starts_with(body, "--"))
            return true;
        if ((at = find_end_of_part(body, delimiter)) &&
            !add_part((span){body.data, at - body.data}, parts, error))
            return false;
    }
    return fail(error, MDPD_MALFORMED,
                "the multipart body does not end with its closing boundary; is it cut off?");
}
