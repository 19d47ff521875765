/* Loops cut into spans by the size of the job alone, so that sums come out the same whichever
 * threads run them. */
#ifndef SOLVER_PARALLEL_H
#define SOLVER_PARALLEL_H

#include "solver/problem.h"

/* A task that sums something keeps one slot for each span. */
#define MOST_SPANS 256

typedef struct span {
    uint32_t begin, end;
    uint32_t slot; /* below MOST_SPANS */
} span;

typedef void span_task(void *context, span part);

/* Each returns the number of spans, at least 1. */

/* Over `count` items that cost `work` multiplications in all. */
uint32_t parallel_range(uint32_t count, size_t work, span_task *task, void *context);

/* Over the states, in spans with equal numbers of entries. */
uint32_t parallel_states(const problem *p, span_task *task, void *context);

#endif
