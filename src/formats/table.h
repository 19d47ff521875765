/* An array of numbers, one to three deep, from JSON or npz. Innermost lists are rows, of which only
 * the entries that are not zero are kept, in the layout that a model's draft takes over. */
#ifndef FORMATS_TABLE_H
#define FORMATS_TABLE_H

#include "base/buffer.h"

#include <mdpd/error.h>
#include <stdint.h>

#define TABLE_NULL_ROW UINT32_MAX

typedef struct table {
    const char *key;    /* its name in the request; NULL if it was not given */
    bool holds_indices; /* then it is one deep, and fills `index` instead of `value` */
    int rank;
    uint32_t shape[3]; /* the longest list at each level */

    buffer value;      /* double: an entry; one deep, zeros too */
    buffer index;      /* uint32_t: an entry's place in its row */
    buffer row_end;    /* uint32_t: 0, then where each row's entries end */
    buffer row_length; /* uint32_t: zeros included, or TABLE_NULL_ROW */
    buffer block_end;  /* uint32_t: three deep, 0 and then where each outer item's rows end */
    uint32_t open_length;

    bool by_stage; /* then the above is stage 0 */
    buffer later;  /* table: the other stages */
} table;

bool table_start(table *numbers, int rank, mdpd_error *error);
/* Adds to the open row. */
bool table_add(table *numbers, const double *values, size_t count, mdpd_error *error);
bool table_end_row(table *numbers, bool is_null, mdpd_error *error);
bool table_end_block(table *numbers, uint32_t rows_so_far, mdpd_error *error);
void table_free(table *numbers);
/* Of one that is not by stage. False when out of memory. */
bool table_copy(const table *numbers, table *copy);

/* Where to read the next stage of a table by stage, until the next call. NULL on failure. */
table *table_add_stage(table *numbers, mdpd_error *error);
/* Leaves that stage empty. */
table table_take_stage(table *numbers, uint32_t stage);

static inline uint32_t table_stages(const table *numbers) {
    return 1 + numbers->later.length / sizeof(table);
}

static inline table *table_of_stage(table *numbers, uint32_t stage) {
    return stage ? (table *)numbers->later.data + (stage - 1) : numbers;
}

/* For an array that is more than three deep. */
bool table_refuse_depth(const table *numbers, mdpd_error *error);
/* Refuses entry `position` of a table of indices. */
bool table_refuse_index(const table *numbers, size_t position, double value, mdpd_error *error);

/* Refuses a row whose length is not `length`. With `full`, also null rows and short outer lists. */
bool table_check_rows(const table *numbers, uint32_t length, bool full, mdpd_error *error);

/* [i][j][k] becomes [i][k][j], in a table that is three deep, full and without null rows. */
bool table_swap_inner_axes(table *numbers, mdpd_error *error);

static inline uint32_t *indices_in(const buffer *column) {
    return (uint32_t *)column->data;
}

static inline double *numbers_in(const buffer *column) {
    return (double *)column->data;
}

static inline uint32_t table_rows(const table *numbers) {
    return numbers->row_length.length / sizeof(uint32_t);
}

/* The column's memory, for a new owner. */
static inline void *take_column(buffer *column) {
    void *data = column->data;
    *column = (buffer){0};
    return data;
}

#define TABLE_NO_ROW UINT32_MAX

/* Row [i][j] of a table three deep, or TABLE_NO_ROW. */
uint32_t table_row(const table *numbers, uint32_t i, uint32_t j);
/* NaN where the row is absent, null or too short. */
double table_at(const table *numbers, uint32_t row, uint32_t column);

/* Such as "3 x 2 x 3". */
typedef struct shape_text {
    char text[48];
} shape_text;
shape_text table_shape_text(const table *numbers);

#endif
