/* Writing a zip file whose members are stored as they are, and are filled in place.
 *
 * libzip would copy each member and check it with zlib's CRC, which takes longer than writing the
 * same answer as JSON. */
#ifndef FORMATS_ANSWER_ZIP_H
#define FORMATS_ANSWER_ZIP_H

#include "formats/span.h"

/* The most that a file holds without the zip64 extension. */
#define ZIP_MOST_BYTES 0xFFFFFFFEu
#define ZIP_MOST_MEMBERS 0xFFFEu

typedef struct zip_member {
    span name; /* UTF-8, with no ".npy" */
    size_t size;
    size_t offset; /* of its content in the file */
    size_t
        padding; /* added to its size: what its content starts with, for the rest to be aligned */
} zip_member;

/* Sets each offset and padding, and returns the size of the file. */
size_t zip_lay_out(zip_member *members, size_t count);
/* Once the contents are in `file`, writes all that surrounds them. */
void zip_finish(char *file, const zip_member *members, size_t count);

#endif
