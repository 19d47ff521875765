/* Prints the bytes a second that all cores together read from memory, at best. */
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"

/* Several streams a core keep more reads in flight than one does. */
enum {
    STREAMS = 4,
    REPEATS = 20
};

/* Far more than any cache holds. */
static const size_t total_bytes = (size_t)1 << 30;

typedef struct reader {
    pthread_t thread;
    const uint64_t *words;
    size_t count;
    uint64_t sum; /* keeps the compiler from dropping the reads */
} reader;

static void *read_share(void *argument) {
    reader *self = argument;
    size_t length = self->count / STREAMS;
    uint64_t sum = 0;
    for (size_t i = 0; i < length; i++)
        for (size_t stream = 0; stream < STREAMS; stream++)
            sum += self->words[(stream * length) + i];
    self->sum = sum;
    return NULL;
}

/* Returns the seconds taken, or 0 if a thread would not start. */
static double read_all(const uint64_t *words, int cores) {
    static reader readers[CPU_SETSIZE];
    size_t count = total_bytes / sizeof *words / (size_t)cores;
    double start = clock_seconds();
    for (int i = 0; i < cores; i++) {
        readers[i] = (reader){.words = words + (i * count), .count = count};
        if (pthread_create(&readers[i].thread, NULL, read_share, &readers[i]) != 0)
            return 0;
    }
    for (int i = 0; i < cores; i++)
        pthread_join(readers[i].thread, NULL);
    return clock_seconds() - start;
}

int main(void) {
    cpu_set_t cores;
    void *words =
        mmap(NULL, total_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (words == MAP_FAILED || sched_getaffinity(0, sizeof cores, &cores) != 0)
        return 1;
    madvise(words, total_bytes, MADV_HUGEPAGE);
    memset(words, 1, total_bytes);
    double best = 0;
    for (int i = 0; i < REPEATS; i++) {
        double seconds = read_all(words, CPU_COUNT(&cores));
        if (seconds == 0)
            return 1;
        if (i == 0 || seconds < best)
            best = seconds;
    }
    printf("%.0f\n", (double)total_bytes / best);
    return 0;
}
