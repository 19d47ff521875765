#include "base/parallel.h"

#include "base/pages.h"
#include "base/team.h"

#include <sys/param.h>

/* About ten microseconds, well above the cost of handing a range to another core. */
enum {
    RANGE_WORK = 12000
};

#define SMALL_PAGE 4096

typedef struct division {
    range_boundary *boundary; /* NULL for ranges of equal length */
    const void *items;
    uint32_t count, ranges;
    range_task *task;
    void *context;
} division;

static uint32_t first_of(const division *cut, uint32_t slot) {
    if (cut->boundary && slot > 0 && slot < cut->ranges)
        return cut->boundary(cut->items, slot, cut->ranges);
    return (uint32_t)((uint64_t)cut->count * slot / cut->ranges);
}

static void run_range(void *context, size_t slot) {
    const division *cut = context;
    cut->task(cut->context, (range){first_of(cut, slot), first_of(cut, slot + 1), (uint32_t)slot});
}

uint32_t parallel_range_by(range_boundary *boundary, const void *items, uint32_t count, size_t work,
                           range_task *task, void *context) {
    uint32_t ranges = (uint32_t)MIN(work / RANGE_WORK, MOST_RANGES);
    if (ranges < 2) {
        task(context, (range){0, count, 0});
        return 1;
    }
    team_run(ranges, run_range, &(division){boundary, items, count, ranges, task, context});
    return ranges;
}

static void touch_pages(void *block, range pages) {
    for (size_t page = pages.begin; page < pages.end; page++)
        ((char *)block)[page * SMALL_PAGE] = 0;
}

void parallel_touch(void *block, size_t bytes) {
    if (block && bytes > HUGE_PAGE)
        parallel_range(bytes / SMALL_PAGE, bytes / HUGE_PAGE * 2 * RANGE_WORK, touch_pages, block);
}
