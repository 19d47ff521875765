/* What the arrays of an npz file become. Private to this folder. */
#ifndef FORMATS_NPZ_ARRAYS_H
#define FORMATS_NPZ_ARRAYS_H

#include "formats/document.h"
#include "formats/npz/npy.h"

typedef struct named_array {
    span name;
    npy_array array;
} named_array;

/* npz.c: whatever the name stands for. */
bool npz_read_array(document *request, span name, const npy_array *array);

/* stacks.c */
bool npz_names_a_stack(span name);
bool npz_keep_stack(document *request, span name, const npy_array *array);

/* values.c: a large part of a model, or a member of the request. The second is NULL on failure. */
bool npz_read_table(const npy_array *array, table *numbers, const reading *job);
json_t *npz_to_value(const npy_array *array, reading *job);

/* rows.c: rows from an array for each column, all of one length, or from one matrix. */
bool npz_read_columns(document *request, const named_array *columns, size_t count);
bool npz_read_row_matrix(document *request, const npy_array *matrix);

#endif
