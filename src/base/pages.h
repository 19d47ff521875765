/* Runs of huge pages for the allocator's large blocks. Sizes are multiples of PAGES_UNIT. */
#ifndef BASE_PAGES_H
#define BASE_PAGES_H

#include <stdbool.h>
#include <stddef.h>

#define PAGES_UNIT ((size_t)2 << 20)

/* NULL on failure. `*zeroed` tells whether the pages are new from the system. */
void *pages_take(size_t bytes, bool *zeroed);
/* NULL, with the run untouched, where it cannot be done without a copy. */
void *pages_grow(void *run, size_t bytes, size_t new_bytes);
/* Keeps the run, or any part of one, for reuse. */
void pages_give(void *run, size_t bytes);
/* Returns kept runs to the system until at most `bytes` are kept. */
void pages_keep_at_most(size_t bytes);

#endif
