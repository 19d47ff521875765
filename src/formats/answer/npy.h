/* Building one NumPy array from cells, as numpy.array would from nested lists.
 *
 * Every cell is put twice. The first pass finds the shape and the narrowest type that holds them
 * all, and the second stores them. Lists of unequal length are padded. */
#ifndef FORMATS_ANSWER_NPY_H
#define FORMATS_ANSWER_NPY_H

#include "formats/answer/datum.h"

enum {
    NPY_MOST_AXES = 8
};

/* Where a cell goes. */
typedef struct npy_place {
    int rank;
    size_t index[NPY_MOST_AXES];
} npy_place;

/* A zeroed struct is ready for the first pass. */
typedef struct npy_builder {
    npy_place shape;
    unsigned kinds;        /* a bit for each datum_kind */
    size_t cells;          /* other than DATUM_NONE */
    size_t longest_text;   /* in characters */
    uint64_t integer_bits; /* of all integers, the negative ones inverted */
    bool has_minus_one;
    bool gap_is_minus_one; /* integers with gaps stay integers, if that is unambiguous */
    bool is_narrow;        /* integers take no more bytes than they need */

    datum_kind type;
    size_t item_size, stride[NPY_MOST_AXES];
    char *items; /* NULL in the first pass; perhaps not aligned */
} npy_builder;

/* Makes the type fit a cell that may not be put. */
void npy_admit(npy_builder *array, datum item);
/* Notes that there is a list of `count` items at `place`. */
void npy_list(npy_builder *array, const npy_place *place, size_t count);
void npy_put(npy_builder *array, const npy_place *place, datum item);
/* A whole list of numbers. */
void npy_put_numbers(npy_builder *array, const npy_place *place, const double *numbers,
                     size_t count);

bool npy_is_text(const npy_builder *array);

/* Between the passes: the size of the .npy file; and then where it is to be, and by how much its
 * header is to be longer. */
double npy_plan(npy_builder *array);
void npy_start(npy_builder *array, char *file, size_t padding);

/* In the second pass: where a cell is; and its bytes, in a place that is zeroed. */
char *npy_item(const npy_builder *array, const npy_place *place);
void npy_store(const npy_builder *array, char *at, datum item);

/* A block is a finished array that waits to become part of a larger one. This takes the place of
 * npy_plan and npy_start, and appends one to `blocks`. False if that has failed. */
bool npy_start_block(npy_builder *array, writer *blocks);
/* Puts all the cells of a block, and returns the next. */
const char *npy_put_block(npy_builder *array, npy_place *place, const char *block);

#endif
