/* The listing of a factor's edges. edges.c shares out parts of its rows, and cases.c lists each. */
#ifndef LANGUAGE_FACTORED_CASES_H
#define LANGUAGE_FACTORED_CASES_H

#include "language/factored/factoring.h"

#include <stdatomic.h>

enum {
    CASES = 512 /* at a time */
};

typedef struct part {
    uint32_t first_row, end_row;
    buffer key, number, digit; /* of each edge; a number is its weight or its reward */
    size_t n_edges;
} part;

/* Cases of one row that are next to each other in a batch. */
typedef struct segment {
    uint32_t row, count;
} segment;

typedef struct listing listing;

typedef struct worker {
    const listing *job;
    double *room, **row_inputs, **row_outputs, **case_inputs, **case_outputs, *scratch;
    double *arguments, *extremes, *weight, *key;
    law_cache cache;
    segment segments[CASES];
    uint32_t n_segments, n_cases;
    size_t cases, longest; /* in all, and of one row */
    bool has_fault, has_faulty_guard, has_dead_end, out_of_memory;
} worker;

struct listing {
    const factor_plan *plan;
    factor *made; /* until the parts are joined, `first_edge[row + 1]` counts the row's edges */
    kernel *of_rows, *of_cases;
    /* Rows give the arguments, and then what the cases share. Cases take those and the counter, and
     * give the columns' codes, the terms and, of a choice, `allowed` and the digit. */
    uint32_t n_row_inputs, n_arguments, n_shared, n_case_outputs;
    part *parts;
    worker *workers;
    uint32_t n_parts, n_workers, wave_end;
    atomic_uint next_part;
};

/* A team_task on a `listing`: that worker lists parts until the wave has none left. */
void list_parts(void *context, size_t index);

#endif
