/* Where an action picks a position and chance then acts on it (stock after ordering, savings before
 * income), thousands of pairs have the very same row. Each is then summed once a backup. */
#ifndef SOLVER_OPERATOR_SHARED_ROWS_H
#define SOLVER_OPERATOR_SHARED_ROWS_H

#include "solver/problem.h"

typedef struct shared_rows {
    uint32_t count;          /* distinct rows; 0 where sharing does not pay */
    const uint32_t *row_of;  /* one a pair */
    const uint32_t *pair_of; /* one a row: some pair that has it */
    double *expectation;     /* one a row, for the backup's use */
    scratch owned;
} shared_rows;

/* Unless the problem says, it is judged from a fixed sample, so the same every time. */
bool rows_look_shared(const problem *p);

/* Sharing changes no result, so it is simply left off where it fails. */
void shared_rows_find(shared_rows *rows, const problem *p);
void shared_rows_free(shared_rows *rows);

#endif
