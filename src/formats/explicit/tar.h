/* The files of a tar archive, where they lie in its bytes. */
#ifndef FORMATS_EXPLICIT_TAR_H
#define FORMATS_EXPLICIT_TAR_H

#include "base/buffer.h"
#include "formats/span.h"
#include "model/labels.h"

#include <mdpd/error.h>

/* A zeroed struct is empty. */
typedef struct tar_files {
    labels *paths;   /* with no leading "./" or "/" */
    buffer contents; /* a span for each */
} tar_files;

bool tar_starts(span bytes);

/* Free the files even after a failure. */
bool tar_list(span bytes, tar_files *files, mdpd_error *error);
void tar_files_free(tar_files *files);

/* Its `data` is NULL if there is no such file. */
span tar_find(const tar_files *files, const char *path);

#endif
