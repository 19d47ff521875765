/* Where runs begin: one state, or a probability for each. */
#ifndef MODEL_START_H
#define MODEL_START_H

#include <stdbool.h>
#include <stdint.h>

typedef struct start_states {
    bool is_given;
    uint32_t state;
    double *weights; /* in its place: `count` of them, not yet divided by their sum; or NULL */
    uint32_t count;
} start_states;

/* The sum of `weights`. */
double start_total_weight(const start_states *start);

/* A weight for each state, for mem_free; all alike if there is no start. NULL when out of memory.
 */
double *start_weights(const start_states *start, uint32_t n_states);

typedef struct start_mean {
    double value;    /* NaN if infinities of both signs are mixed */
    double rounding; /* the most by which that differs from the exact mean */
} start_mean;

/* Of `values`, one a state. */
start_mean start_mean_of(const start_states *start, const double *values);

#endif
