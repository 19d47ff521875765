/* The arithmetic that every algorithm shares: the expected value of a row. */
#ifndef SOLVER_KERNEL_H
#define SOLVER_KERNEL_H

#include "base/vector.h"
#include "solver/problem.h"

#include <math.h>
#include <string.h>

/* The cases of a switch that calls `function` with a constant last argument. */
#define SMALL_WIDTH 8
#define WIDTH_CASE(width, function, ...)                                                           \
    case width:                                                                                    \
        function(__VA_ARGS__, width);                                                              \
        break
#define FOR_SMALL_WIDTHS(...)                                                                      \
    WIDTH_CASE(1, __VA_ARGS__);                                                                    \
    WIDTH_CASE(2, __VA_ARGS__);                                                                    \
    WIDTH_CASE(3, __VA_ARGS__);                                                                    \
    WIDTH_CASE(4, __VA_ARGS__);                                                                    \
    WIDTH_CASE(5, __VA_ARGS__);                                                                    \
    WIDTH_CASE(6, __VA_ARGS__);                                                                    \
    WIDTH_CASE(7, __VA_ARGS__);                                                                    \
    WIDTH_CASE(8, __VA_ARGS__);

/* Half the gap between 1 and the next double: the relative error of one operation. */
#define ROUNDOFF 0x1p-53

/* Unlike fmax and fmin, these are one instruction. They can lose a NaN, so a proof that uses them
 * also keeps a sum, which cannot. */
ALWAYS_INLINE double larger(double a, double b) {
    return a > b ? a : b;
}

ALWAYS_INLINE double smaller(double a, double b) {
    return a < b ? a : b;
}

ALWAYS_INLINE interval widened(interval so_far, double x) {
    return (interval){smaller(so_far.low, x), larger(so_far.high, x)};
}

/* NaN becomes the low end. */
ALWAYS_INLINE double clamped(double x, interval allowed) {
    return smaller(larger(x, allowed.low), allowed.high);
}

/* A bound from the few operations that gave `x`: at least their exact result, and never NaN. */
ALWAYS_INLINE double rounded_up(double x) {
    return x >= 0 ? x * (1 + 8 * ROUNDOFF) : INFINITY;
}

/* Entries. The processor fetches a stream ahead by itself, but not far enough to fill the bus. */
#define STREAM_AHEAD 512

ALWAYS_INLINE double dot_contiguous(const double *a, const double *b, size_t length) {
    const quad *x = (const quad *)a, *y = (const quad *)b;
    quad s0 = {0}, s1 = {0}, s2 = {0}, s3 = {0};
    size_t i = 0;
    for (; i + 4 <= length / 4; i += 4) {
        __builtin_prefetch(a + 4 * i + STREAM_AHEAD);
        __builtin_prefetch(a + 4 * i + STREAM_AHEAD + 8);
        s0 += x[i] * y[i];
        s1 += x[i + 1] * y[i + 1];
        s2 += x[i + 2] * y[i + 2];
        s3 += x[i + 3] * y[i + 3];
    }
    for (; i < length / 4; i++)
        s0 += x[i] * y[i];
    double tail = 0;
    for (i *= 4; i < length; i++)
        tail += a[i] * b[i];
    quad sum = (s0 + s1) + (s2 + s3);
    return ((sum[0] + sum[1]) + (sum[2] + sum[3])) + tail;
}

/* Indices are loaded two at a time, since loads are the bottleneck. */
ALWAYS_INLINE void add_four(quad *sum, const double *weight, const uint32_t *index,
                            const double *values) {
    uint64_t low, high;
    memcpy(&low, index, sizeof low);
    memcpy(&high, index + 2, sizeof high);
    *sum += *(const quad *)weight * (quad){values[(uint32_t)low], values[low >> 32],
                                           values[(uint32_t)high], values[high >> 32]};
}
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "add_four takes the first index from the low half");

ALWAYS_INLINE double dot_gathered(const double *weight, const uint32_t *index, size_t length,
                                  const double *values) {
    quad sum = {0};
    size_t i = 0;
    for (; i + 8 <= length; i += 8) {
        if (length >= STREAM_AHEAD / 4) {
            __builtin_prefetch(weight + i + STREAM_AHEAD);
            __builtin_prefetch(index + i + STREAM_AHEAD);
        }
        add_four(&sum, weight + i, index + i, values);
        add_four(&sum, weight + i + 4, index + i + 4, values);
    }
    if (i + 4 <= length) {
        add_four(&sum, weight + i, index + i, values);
        i += 4;
    }
    double tail = 0;
    for (; i < length; i++)
        tail += weight[i] * values[index[i]];
    return ((sum[0] + sum[1]) + (sum[2] + sum[3])) + tail;
}

/* Of at most SHORT_ROW entries. */
#define SHORT_ROW 4
ALWAYS_INLINE double dot_short(const double *weight, const uint32_t *index, size_t length,
                               const double *values) {
    double sum = weight[0] * values[index[0]];
    if (length > 1)
        sum += weight[1] * values[index[1]];
    if (length > 2)
        sum += weight[2] * values[index[2]];
    if (length > 3)
        sum += weight[3] * values[index[3]];
    return sum;
}

/* The expectation of `values` (one a state, then 0 for the sink) after `pair`. */
ALWAYS_INLINE double expected(const problem *p, uint32_t pair, const double *values) {
    uint32_t first = p->first_entry[pair], length = p->first_entry[pair + 1] - first;
    const double *probability = p->probability + first;
    const uint32_t *next = p->next + first;
    if (length <= SHORT_ROW)
        return dot_short(probability, next, length, values);
    if (length >= 16 && p->rows_sorted && next[length - 1] - next[0] == length - 1)
        return dot_contiguous(probability, values + next[0], length);
    return dot_gathered(probability, next, length, values);
}

ALWAYS_INLINE double q_value_of(const problem *p, uint32_t pair, const double *values) {
    return p->reward[pair] + p->gamma * expected(p, pair, values);
}

/* Bounds the error of gamma x expected(), as a fraction of the expectation of |values|: the longest
 * chain of roundings above, the product with gamma, and the stored probabilities' own error. */
static inline double expectation_error(const problem *p) {
    double depth = smaller(p->longest_row, p->longest_row / 4.0 + 6);
    return (depth + 2) * ROUNDOFF + data_error(p);
}

#endif
