/* Loops cut into ranges by the size of the job alone, so that sums come out the same whichever
 * threads run them. */
#ifndef BASE_PARALLEL_H
#define BASE_PARALLEL_H

#include <stddef.h>
#include <stdint.h>

/* A task that sums something keeps one slot for each range. */
#define MOST_RANGES 256

typedef struct range {
    uint32_t begin, end;
    uint32_t slot; /* below MOST_RANGES */
} range;

typedef void range_task(void *context, range part);

/* The first item of range `slot` out of `ranges`, for 0 < slot < ranges. It never falls as `slot`
 * rises. */
typedef uint32_t range_boundary(const void *items, uint32_t slot, uint32_t ranges);

/* Covers `count` items that cost `work` multiplications in all. A range may be empty. Returns the
 * number of ranges, which is at least 1. */
uint32_t parallel_range_by(range_boundary *boundary, const void *items, uint32_t count, size_t work,
                           range_task *task, void *context);

/* The same, in ranges of equal length. */
static inline uint32_t parallel_range(uint32_t count, size_t work, range_task *task,
                                      void *context) {
    return parallel_range_by(NULL, NULL, count, work, task, context);
}

/* For a block that one thread is about to fill. The system takes longer to supply a new page than a
 * pass takes to write it, so all cores ask for them. It sets some of the bytes to 0. */
void parallel_touch(void *block, size_t bytes);

#endif
