/* The greatest of many numbers, in vector code. */
#ifndef BASE_EXTREMES_H
#define BASE_EXTREMES_H

#include "base/vector.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef int64_t lane_mask __attribute__((vector_size(32)));
typedef int32_t index_quad __attribute__((vector_size(16), aligned(4), may_alias));

#define BLEND(mask, then, otherwise)                                                               \
    ((quad)(((mask) & (lane_mask)(then)) | (~(mask) & (lane_mask)(otherwise))))
#define SIZE_OF(numbers) ((quad)((lane_mask)(numbers)&INT64_MAX))

/* Raises each lane of `most` to that of `numbers`, passing over NaN. */
ALWAYS_INLINE void raise_lanes(quad *most, const quad *numbers) {
    *most = BLEND(*numbers > *most, *numbers, *most);
}

ALWAYS_INLINE double greatest_lane(const quad *lanes) {
    double front = (*lanes)[0] > (*lanes)[1] ? (*lanes)[0] : (*lanes)[1];
    double back = (*lanes)[2] > (*lanes)[3] ? (*lanes)[2] : (*lanes)[3];
    return front > back ? front : back;
}

/* The greatest of `at_least` and each sign x numbers[i]. It passes over NaN. */
ALWAYS_INLINE double greatest_of(const double *numbers, size_t count, double sign,
                                 double at_least) {
    size_t i = 0;
    if (count >= 8) {
        quad even = {at_least, at_least, at_least, at_least}, odd = even;
        for (; i + 8 <= count; i += 8) {
            raise_lanes(&even, (quad[]){sign * *(const quad *)(numbers + i)});
            raise_lanes(&odd, (quad[]){sign * *(const quad *)(numbers + i + 4)});
        }
        raise_lanes(&even, &odd);
        at_least = greatest_lane(&even);
    }
#pragma GCC unroll 8
    for (; i < count; i++)
        at_least = sign * numbers[i] > at_least ? sign * numbers[i] : at_least;
    return at_least;
}

/* `values` may be NULL. */
static inline bool any_is_infinite(const double *values, size_t count) {
    bool found = false;
    for (size_t i = 0; values && i < count; i++)
        found |= __builtin_isinf(values[i]) != 0;
    return found;
}

#endif
