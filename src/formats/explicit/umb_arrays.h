/* The binary files of UMB. They are read where they lie, and one that is absent has its default. */
#ifndef FORMATS_EXPLICIT_UMB_ARRAYS_H
#define FORMATS_EXPLICIT_UMB_ARRAYS_H

#include "formats/explicit/tar.h"

#include <endian.h>
#include <jansson.h>
#include <string.h>

/* An entry for each index; all are 0 where `bytes` is NULL. */
typedef struct umb_array {
    const char *bytes;
    size_t width; /* of an entry, in bytes */
    bool is_rational;
} umb_array;

/* Each of these finds the named `file`, and checks its size. */

bool umb_open_array(const tar_files *files, const char *file, size_t count, size_t width,
                    umb_array *array, mdpd_error *error);
bool umb_open_bits(const tar_files *files, const char *file, size_t count, umb_array *bits,
                   mdpd_error *error);
/* `type` is as the index gives it. */
bool umb_open_numbers(const tar_files *files, const char *file, size_t count, const json_t *type,
                      umb_array *numbers, mdpd_error *error);
/* Compressed sparse rows: it also checks that `count` ranges cover `total` items in order. */
bool umb_open_ranges(const tar_files *files, const char *file, size_t count, size_t total,
                     umb_array *ranges, mdpd_error *error);

static inline uint64_t umb_integer_at(umb_array array, size_t index) {
    uint64_t value = 0;
    if (array.bytes && array.width == sizeof value)
        memcpy(&value, array.bytes + index * sizeof value, sizeof value);
    else if (array.bytes)
        memcpy(&value, array.bytes + index * sizeof(uint32_t), sizeof(uint32_t));
    return le64toh(value);
}

static inline bool umb_bit_at(umb_array bits, size_t index) {
    return bits.bytes && (unsigned char)bits.bytes[index / 8] >> index % 8 & 1;
}

/* By default each range holds one item. */
static inline uint64_t umb_range_start(umb_array ranges, size_t index) {
    return ranges.bytes ? umb_integer_at(ranges, index) : index;
}

/* Not finite for a denominator of 0. */
double umb_number_at(umb_array numbers, size_t index);

#endif
