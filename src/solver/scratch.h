/* Arrays that are freed together, so that a step checks for failure once and has one way out. */
#ifndef SOLVER_SCRATCH_H
#define SOLVER_SCRATCH_H

#include <stdbool.h>
#include <stddef.h>

/* Starts zeroed. */
typedef struct scratch {
    void *blocks[24];
    unsigned count;
    bool failed; /* some allocation returned NULL; later ones do too */
} scratch;

void *scratch_take(scratch *arrays, size_t count, size_t size, bool zeroed);
#define scratch_new(arrays, type, count) ((type *)scratch_take(arrays, count, sizeof(type), false))
#define scratch_zero(arrays, type, count) ((type *)scratch_take(arrays, count, sizeof(type), true))

/* Leaves it empty and usable. */
void scratch_free(scratch *arrays);

#endif
