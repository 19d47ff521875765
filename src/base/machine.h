/* What this process may use of the machine, as its control groups (version 1 or 2) limit it. */
#ifndef BASE_MACHINE_H
#define BASE_MACHINE_H

#include <stddef.h>

typedef struct machine {
    unsigned cores;
    size_t memory; /* bytes */
} machine;

/* `root` stands before /proc and /sys: "" for the real ones. */
machine machine_measure(const char *root);

#endif
