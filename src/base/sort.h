#ifndef BASE_SORT_H
#define BASE_SORT_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* An integer that sorts as the number does. */
static inline uint64_t key_of_number(double number) {
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits >> 63 ? ~bits : bits | (uint64_t)1 << 63;
}

/* The positions of `keys` in rising order of key, equal keys in their own order, in linear time.
 * It overwrites `keys`. The caller frees the result, which is NULL when out of memory. */
uint32_t *sort_order(uint64_t *keys, size_t count);

/* The position of the first of the rising `values` that is at least `wanted`, or `count`. */
static inline uint32_t first_at_least(const uint32_t *values, uint32_t count, uint64_t wanted) {
    uint32_t low = 0, high = count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (values[middle] < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#endif
