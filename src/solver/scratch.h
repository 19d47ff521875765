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

/* The room for arrays that are kept from one use to the next. */
static inline size_t grown(size_t room, size_t wanted) {
    return wanted <= room ? room : wanted > 2 * room ? wanted : 2 * room;
}

/* Leaves it empty and usable. */
void scratch_free(scratch *arrays);

#endif
