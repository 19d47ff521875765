/* A request's body, which is one file or several, and the kinds of file that are read. */
#ifndef FORMATS_BODY_H
#define FORMATS_BODY_H

#include "base/buffer.h"
#include "formats/span.h"

#include <mdpd/error.h>

typedef struct document document;

/* One file or form field. Each of its three texts may be empty. */
typedef struct body_part {
    char field[128], file[256], type[128];
    buffer bytes;
    bool is_borrowed; /* the bytes are a .npy array, which is read where it lies in the body */
} body_part;

void body_part_free(body_part *part);

typedef struct body_kind {
    const char *name;
    const char *extensions, *types; /* with spaces between */
    /* Asked, in the order of the table, where neither the type nor the extension tells. The bytes
     * are padded, but may be any. NULL for a kind that only its name can tell. */
    bool (*recognises)(const document *request, buffer *bytes);
    /* NULL for a language, or UMB: all the bytes become the request's member of the same name. */
    bool (*read)(document *request, buffer *bytes);
} body_kind;

/* The type and the encoding are as in HTTP; either may be NULL. Unless the request is skimmed, the
 * body is of no use afterwards. */
bool document_read(document *request, buffer *body, const char *content_type,
                   const char *content_encoding);
/* Each part is known by its names or its content. Its bytes are of no use afterwards. */
bool document_read_parts(document *request, body_part *parts, size_t count);

/* By its name or an extension, such as "tsv". */
bool body_is_kind(const char *name);
bool body_is_language(const char *key);
/* By gzip or xz. */
bool body_is_packed(span bytes);

/* ---- Within this folder. */

/* In its field or its file, in any letter case. */
bool body_part_mentions(const body_part *part, const char *word);

/* Expands packed bytes in place, to at most `most` bytes. */
bool body_unpack(document *request, buffer *bytes, size_t most);
/* These three take unpacked bytes. */
const body_kind *body_kind_of(const document *request, body_part *part);
bool body_read_as(document *request, const body_kind *kind, buffer *bytes);
bool body_read_alone(document *request, body_part *part);

/* foreign.c: names a well-known format that is not read, and says what to send instead. */
bool body_check_not_foreign(span bytes, mdpd_error *error);

/* multipart.c: appends a body_part to `parts` for each part of multipart/form-data. */
bool multipart_split(span body, const char *content_type, buffer *parts, mdpd_error *error);

#endif
