/* Runs of huge pages for the allocator's large blocks. Sizes come from pages_round_up. */
#ifndef BASE_PAGES_H
#define BASE_PAGES_H

#include <stdbool.h>
#include <stddef.h>

#define HUGE_PAGE ((size_t)2 << 20)
#define PAGES_UNIT ((size_t)32 << 10)

/* Small runs share a huge page. Others are whole ones, which can be moved without being split. */
static inline size_t pages_round_up(size_t bytes) {
    size_t unit = bytes <= HUGE_PAGE / 2 ? PAGES_UNIT : HUGE_PAGE;
    return (bytes + unit - 1) / unit * unit;
}

/* NULL on failure. `*zeroed` tells whether the pages are new from the system. */
void *pages_take(size_t bytes, bool *zeroed);
/* NULL, with the run untouched, where a copy is needed or would be quicker. */
void *pages_grow(void *run, size_t bytes, size_t new_bytes);
/* Keeps the run, or any part of one, for reuse. */
void pages_give(void *run, size_t bytes);
/* Returns kept runs to the system until at most `bytes` are kept. */
void pages_keep_at_most(size_t bytes);

/* For a process that ends after one request, so that slow huge pages would not pay for themselves.
 * It turns to small pages if it meets one. */
void pages_expect_one_use(void);

#endif
