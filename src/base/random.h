/* Seeded random numbers by SplitMix64. A stream is one word, so each episode or pair can have its
 * own, and the result does not depend on which thread draws from it. */
#ifndef BASE_RANDOM_H
#define BASE_RANDOM_H

#include <stdint.h>

static inline uint64_t stream_next(uint64_t *stream) {
    uint64_t bits = *stream += 0x9e3779b97f4a7c15u;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebu;
    return bits ^ (bits >> 31);
}

/* From 0 up to 1. */
static inline double stream_next_unit(uint64_t *stream) {
    return (double)(stream_next(stream) >> 11) * 0x1p-53;
}

/* An index with these weights, where they last too short a time to repay an alias table. `unit` is
 * from 0 up to their sum, within rounding. */
static inline uint32_t draw_by_inversion(const double *weights, uint32_t count, double unit) {
    uint32_t index = 0;
    while (index + 1 < count && (unit -= weights[index]) >= 0)
        index++;
    while (weights[index] == 0)
        index--;
    return index;
}

/* Neighbouring seeds and numbers give unrelated streams. */
static inline uint64_t stream_open(uint64_t seed, uint64_t number) {
    uint64_t stream = stream_next(&seed) ^ number;
    return stream_next(&stream);
}

#endif
