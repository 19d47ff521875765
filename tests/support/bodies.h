/* Request bodies that are not text. Each lasts until the test ends. */
#ifndef SUPPORT_BODIES_H
#define SUPPORT_BODIES_H

#include "support/npz_file.h"

/* One array, with a header in NumPy's words, such as "<f8" and "(3, 2)". */
span npy_body(const char *type, const char *shape, const void *data, size_t bytes);
span npz_body(const npz_entry *entries, bool deflate);

/* By the gzip program. */
span gzip_body(span plain);
span gunzip_body(span packed);

#endif
