/* Touching a new page costs more than a pass of the solver over it, so freed runs are kept and
 * handed out again. New pages displace as many kept ones, so keeping never raises the peak. */
#include "base/pages.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <time.h>

enum {
    MOST_KEPT_RUNS = 256
};

typedef struct run {
    char *start;
    size_t bytes;
} run;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static run kept[MOST_KEPT_RUNS];
static int n_kept;
static atomic_size_t kept_bytes; /* written under the lock */

static _Atomic enum {
    HUGE_ALWAYS,
    HUGE_WHILE_QUICK,
    SMALL
} policy;

/* What as many small pages would take, and some more for their slower use. */
#define SLOW_PAGE_SECONDS 1.5e-3

/* Unlike the clock, it leaves out waiting for a core. */
static double thread_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void *cut_front(int index, size_t bytes) {
    char *start = kept[index].start;
    kept[index].start += bytes;
    kept[index].bytes -= bytes;
    kept_bytes -= bytes;
    if (kept[index].bytes == 0)
        kept[index] = kept[--n_kept];
    return start;
}

/* What must be skipped at the front of a kept run for `bytes` to begin on a suitable boundary. */
static size_t skip_for(int index, size_t bytes) {
    return bytes < HUGE_PAGE ? 0 : -(uintptr_t)kept[index].start % HUGE_PAGE;
}

/* The smallest kept run with room for `bytes`, or -1. */
static int best_fit(size_t bytes) {
    int best = -1;
    for (int i = 0; i < n_kept; i++)
        if (kept[i].bytes >= skip_for(i, bytes) + bytes &&
            (best < 0 || kept[i].bytes < kept[best].bytes))
            best = i;
    return best;
}

void pages_keep_at_most(size_t bytes) {
    while (kept_bytes > bytes) {
        run dropped = {0};
        pthread_mutex_lock(&lock);
        if (kept_bytes > bytes) {
            int smallest = best_fit(0);
            size_t excess = pages_round_up(kept_bytes - bytes);
            dropped.bytes = excess < kept[smallest].bytes ? excess : kept[smallest].bytes;
            dropped.start = cut_front(smallest, dropped.bytes);
        }
        pthread_mutex_unlock(&lock);
        if (dropped.start)
            munmap(dropped.start, dropped.bytes);
    }
}

static void displace(size_t bytes) {
    size_t held = kept_bytes;
    pages_keep_at_most(held > bytes ? held - bytes : 0);
}

void pages_expect_one_use(void) {
    policy = HUGE_WHILE_QUICK;
}

/* A virtual machine may hand its free huge pages back to the host, and then takes fifty times as
 * long to supply one. Its small pages mostly stay. */
static void ask_for_huge_pages(char *start, size_t bytes) {
    if (policy != SMALL)
        madvise(start, bytes, MADV_HUGEPAGE);
    if (policy != HUGE_WHILE_QUICK)
        return;
    double before = thread_seconds();
    *(volatile char *)start = 0;
    if (thread_seconds() - before > SLOW_PAGE_SECONDS) {
        policy = SMALL;
        madvise(start, bytes, MADV_NOHUGEPAGE);
    }
}

static void *map_aligned(size_t bytes) {
    char *mapped =
        mmap(NULL, bytes + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    size_t lead = -(uintptr_t)mapped % HUGE_PAGE;
    if (lead)
        munmap(mapped, lead);
    munmap(mapped + lead + bytes, HUGE_PAGE - lead);
    ask_for_huge_pages(mapped + lead, bytes);
    return mapped + lead;
}

void *pages_take(size_t bytes, bool *zeroed) {
    pthread_mutex_lock(&lock);
    int fit = best_fit(bytes);
    size_t skipped = fit < 0 ? 0 : skip_for(fit, bytes);
    char *start = fit < 0 ? NULL : cut_front(fit, skipped + bytes);
    pthread_mutex_unlock(&lock);
    *zeroed = !start;
    if (skipped)
        pages_give(start, skipped);
    if (start)
        return start + skipped;
    size_t mapped = bytes < HUGE_PAGE ? HUGE_PAGE : bytes;
    displace(mapped);
    if ((start = map_aligned(mapped)) && mapped > bytes)
        pages_give(start + bytes, mapped - bytes);
    return start;
}

static bool take_following(const char *end, size_t bytes) {
    bool found = false;
    pthread_mutex_lock(&lock);
    for (int i = 0; i < n_kept && !found; i++)
        found = kept[i].start == end && kept[i].bytes >= bytes && cut_front(i, bytes);
    pthread_mutex_unlock(&lock);
    return found;
}

static bool is_kept(size_t bytes) {
    pthread_mutex_lock(&lock);
    bool found = best_fit(bytes) >= 0;
    pthread_mutex_unlock(&lock);
    return found;
}

void *pages_grow(void *start, size_t bytes, size_t new_bytes) {
    if (bytes < HUGE_PAGE && new_bytes >= HUGE_PAGE)
        return NULL;
    if (take_following((char *)start + bytes, new_bytes - bytes))
        return start;
    if (bytes < HUGE_PAGE || is_kept(new_bytes)) /* a copy costs less than new pages */
        return NULL;
    displace(new_bytes - bytes);
    void *grown = mremap(start, bytes, new_bytes, MREMAP_MAYMOVE);
    if (grown == MAP_FAILED)
        return NULL;
    /* Older kernels pick an unaligned address, where the new part would get no huge pages. */
    void *aligned = (uintptr_t)grown % HUGE_PAGE ? map_aligned(new_bytes) : NULL;
    if (!aligned)
        return grown;
    void *moved = mremap(grown, new_bytes, new_bytes, MREMAP_MAYMOVE | MREMAP_FIXED, aligned);
    return moved == MAP_FAILED ? grown : moved;
}

void pages_give(void *start, size_t bytes) {
    run freed = {start, bytes};
    pthread_mutex_lock(&lock);
    for (int i = n_kept - 1; i >= 0; i--) {
        run other = kept[i];
        bool precedes = other.start + other.bytes == freed.start;
        if (precedes || other.start == freed.start + freed.bytes) {
            cut_front(i, other.bytes);
            freed = (run){precedes ? other.start : freed.start, freed.bytes + other.bytes};
        }
    }
    bool has_room = n_kept < MOST_KEPT_RUNS;
    if (has_room) {
        kept[n_kept++] = freed;
        kept_bytes += freed.bytes;
    }
    pthread_mutex_unlock(&lock);
    if (!has_room)
        munmap(freed.start, freed.bytes);
}
