/* The allocator. Every block counts against one budget for the whole process, and an allocation
 * that would pass it fails at once: nobody waits for memory while holding some. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <mdpd/error.h>
#include <stdbool.h>

/* These return NULL on overflow or when the budget is spent, but never for a count of 0. */
void *mem_alloc(size_t count, size_t size);
void *mem_zalloc(size_t count, size_t size);
/* Accepts NULL. A failure leaves `block` as it was. Large blocks move without being copied. */
void *mem_resize(void *block, size_t count, size_t size);
/* Accepts NULL. */
void mem_free(void *block);

#define mem_new(type, count) ((type *)mem_alloc(count, sizeof(type)))
#define mem_new_zero(type, count) ((type *)mem_zalloc(count, sizeof(type)))

/* Counts memory that a library allocates by itself. */
bool mem_reserve(size_t bytes);
void mem_unreserve(size_t bytes);

/* Between these calls the thread reserves a little ahead, so that its small blocks seldom touch the
 * count that all threads share. It must stay on one tally. */
void mem_open_credit(void);
void mem_close_credit(void);

/* Starts this thread's tally for a request that already holds `held` bytes, such as its body. */
void mem_begin_request(size_t held);
/* What that request holds now. */
size_t mem_request_bytes(void);

/* A thread that works on another's request joins that one's tally, and then NULL. */
typedef struct mem_tally mem_tally;
mem_tally *mem_current_tally(void);
void mem_join_tally(mem_tally *tally);

/* Explains this thread's last failed allocation: MDPD_TOO_LARGE if its request would not fit in
 * the budget even alone, else MDPD_BUSY. */
void mem_explain_failure(mdpd_error *error);
#define fail_memory(error) (mem_explain_failure(error), false)

/* Before an allocation is refused, `reclaim` is asked to empty a cache until `bytes` fit, and says
 * whether they do. It runs on any thread. Set it, or NULL, while no other thread allocates. */
void mem_set_reclaimer(bool (*reclaim)(void *context, size_t bytes), void *context);

void mem_set_budget(size_t bytes); /* there is none at first */
size_t mem_budget(void);
size_t mem_used(void);

/* Large freed blocks are kept for reuse: within the budget or, if there is none, up to as many
 * bytes as are in use. This returns them to the system. */
void mem_trim(void);

#endif
