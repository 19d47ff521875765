/* One NumPy array in the .npy format, read where it lies. */
#ifndef FORMATS_NPZ_NPY_H
#define FORMATS_NPZ_NPY_H

#include "base/buffer.h"
#include "formats/span.h"

#include <mdpd/error.h>
#include <stdint.h>

#define NPY_MAX_RANK 4

typedef struct npy_array {
    const char *data;
    char kind; /* NumPy's letter: b, i, u, f, or U and S for text */
    size_t item_size, count;
    bool is_swapped; /* its byte order is not this machine's */
    int rank;
    size_t shape[NPY_MAX_RANK], stride[NPY_MAX_RANK]; /* strides are in items */
} npy_array;

/* The length of the .npy file at the start of `bytes`, as its header says; 0 if there is none. */
size_t npy_file_length(span bytes);
bool npy_open(span bytes, const char *name, npy_array *array, mdpd_error *error);

static inline bool npy_holds_text(const npy_array *array) {
    return array->kind == 'U' || array->kind == 'S';
}

/* The item at this index of the first axis. */
npy_array npy_slice(npy_array whole, size_t index);

/* `count` numbers, starting with item `first` and `stride` items apart. */
void npy_numbers(const npy_array *array, size_t first, size_t stride, size_t count,
                 double *numbers);
/* An item of kind i or u, with all its 64 bits. */
uint64_t npy_integer(const npy_array *array, size_t item);
/* Replaces `text` with an item as UTF-8, which the caller must still check. */
bool npy_text(const npy_array *array, size_t item, buffer *text);

#endif
