/* Writing npz files, so that tests can make what NumPy would, and what it never would. */
#ifndef SUPPORT_NPZ_FILE_H
#define SUPPORT_NPZ_FILE_H

#include "base/buffer.h"
#include "formats/span.h"

typedef struct npz_entry {
    const char *name; /* such as "data.npy"; NULL ends a list */
    span bytes;
} npz_entry;

/* The caller frees the result. */
buffer npz_file(const npz_entry *entries, bool deflate);

#endif
