/* A build of the server in which a test makes one allocation fail. They share a counter, in the
 * file that FAILING_COUNTER names: each allocation takes one off, and fails if that leaves 0. */
#ifndef OPERATE_FAILING_H
#define OPERATE_FAILING_H

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static inline atomic_long *map_counter(const char *path) {
    int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    void *counter = mmap(NULL, sizeof(atomic_long), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (counter == MAP_FAILED)
        abort();
    close(file);
    return counter;
}

#endif
