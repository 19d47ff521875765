#include "formats/slices.h"

#include "base/memory.h"
#include "base/team.h"
#include "formats/text.h"

#include <sys/param.h>

enum {
    USUAL_SIZE = 64 << 10, /* a slice and its part stay in a core's own cache */
    LONGEST_STRETCH = 64,  /* times the size, in search of a cut */
    SLICES_A_CORE = 16,
    MOST_SLICES = 64
};

static size_t slice_size = USUAL_SIZE;

void slices_set_size(size_t bytes) {
    slice_size = bytes ? bytes : USUAL_SIZE;
}

bool slices_are_worthwhile(size_t length) {
    return length / 4 > slice_size;
}

typedef struct batch {
    size_t count;
    span slices[MOST_SLICES];
    bool was_read[MOST_SLICES];
    char *parts;
} batch;

/* Each round joins one batch while it reads the next. */
typedef struct relay {
    const slicer *how;
    void *context;
    batch *earlier, *later;
    span *unjoined;
    joining outcome;
} relay;

static void join_earlier(relay *work) {
    const batch *ready = work->earlier;
    for (size_t i = 0; i < ready->count && work->outcome == JOIN_DONE; i++) {
        void *part = ready->parts + i * work->how->part_size;
        work->outcome = ready->was_read[i] ? work->how->join(work->context, part) : JOIN_STOP;
        if (work->outcome == JOIN_DONE)
            *work->unjoined = span_after(*work->unjoined, ready->slices[i].length);
    }
}

static void run_task(void *context, size_t task) {
    relay *work = context;
    if (task == 0) {
        join_earlier(work);
        return;
    }
    batch *next = work->later;
    void *part = next->parts + (task - 1) * work->how->part_size;
    next->was_read[task - 1] = work->how->read(work->context, next->slices[task - 1], part);
}

static void cut_later(const relay *work, span *uncut, size_t most) {
    batch *next = work->later;
    for (next->count = 0; next->count < most && uncut->length; next->count++) {
        span ahead = span_after(*uncut, MIN(slice_size, uncut->length));
        ahead.length = MIN(ahead.length, LONGEST_STRETCH * slice_size);
        const char *cut = work->how->cut(work->context, ahead);
        if (!cut) {
            uncut->length = 0;
            return;
        }
        next->slices[next->count] = (span){uncut->data, cut - uncut->data};
        *uncut = span_after(*uncut, cut - uncut->data);
    }
}

/* Batches start small, since the items may end long before the text does. */
static void run_rounds(relay *work, size_t widest, const reading *job) {
    span uncut = *work->unjoined;
    size_t width = 1;
    do {
        cut_later(work, &uncut, width);
        team_run(1 + work->later->count, run_task, work);
        if (work->outcome == JOIN_DONE && !reading_goes_on(job))
            work->outcome = JOIN_FAILED;
        batch *spare = work->earlier;
        work->earlier = work->later;
        work->later = spare;
        width = MIN(2 * width, widest);
    } while (work->outcome == JOIN_DONE && work->earlier->count);
}

bool slices_read(const slicer *how, void *context, span *text, const reading *job) {
    size_t widest = MIN(SLICES_A_CORE * team_cores(), MOST_SLICES);
    char *parts = mem_zalloc(2 * widest, how->part_size);
    if (!parts)
        return fail_memory(job->error);
    batch first = {.parts = parts}, second = {.parts = parts + widest * how->part_size};
    relay work = {how, context, &first, &second, text, JOIN_DONE};
    run_rounds(&work, widest, job);
    for (size_t i = 0; i < 2 * widest; i++)
        how->release(parts + i * how->part_size);
    mem_free(parts);
    return work.outcome != JOIN_FAILED;
}
