/* Columns of numbers with a row for each case: computed, copied and merged. A call that takes
 * no error fails only when out of memory. */
#ifndef LANGUAGE_STAGED_FRAME_H
#define LANGUAGE_STAGED_FRAME_H

#include "base/buffer.h"
#include "language/staged/plan.h"
#include "language/watch.h"

/* A zeroed struct is empty. */
typedef struct frame {
    uint32_t rows;
    size_t stride; /* from one column to the next */
    buffer cells;
} frame;

#define renew(array, type, count) ((type *)buffer_renew(array, count, sizeof(type)))

static inline double *frame_column(const frame *of, uint32_t column) {
    return (double *)of->cells.data + column * of->stride;
}

/* What it held is lost. */
bool frame_resize(frame *of, uint32_t rows, uint32_t columns);

/* Repeats the last row of a column to fill its group of lanes, so that every lane is a real case.
 */
void frame_pad(const frame *of, uint32_t column);

/* Fills the first columns of `to`: its row i is row `rows[i]` of these columns of `from`. */
void frame_gather(const frame *to, const frame *from, index_list columns, const uint32_t *rows);

bool frame_compute(const frame *of, const routine *work, const double *clock, const watch *limits,
                   mdpd_error *error);

/* Numbers the distinct rows of the key columns, in the order in which they first appear. `group`
 * gets the number of each row. `merged` gets the keys of each group, as the first of its
 * `columns`. */
bool frame_merge(const frame *from, index_list keys, uint32_t *group, frame *merged,
                 uint32_t columns);

#endif
