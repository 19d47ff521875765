/* Each state has a row: the weight that leaves the chain, and then that of going to each state.
 * States are eliminated from the last, so what is left of a row is always its front. The pivot's
 * inverse then takes the place of the self-loop, which no step reads. */
#include "solver/linear/dense.h"

#include "solver/kernel.h"

static size_t width_of(uint32_t n_states) {
    return (n_states + (size_t)4) / 4 * 4;
}

size_t dense_size(uint32_t n_states) {
    return n_states * width_of(n_states);
}

ALWAYS_INLINE void fill_rows(const equation *e, double *factors) {
    const problem p = *e->chain->problem;
    double discount = e->discount;
    memset(factors, 0, dense_size(p.n_states) * sizeof *factors);
    for (uint32_t state = 0; state < p.n_states; state++) {
        double *row = factors + state * width_of(p.n_states);
        uint32_t pair = e->chain->pair[state];
        row[0] = pair == NONE ? 1 : 1 - discount;
        if (pair != NONE)
            FOR_EACH_ENTRY (entry, &p, pair)
                row[p.next[entry] == p.n_states ? 0 : p.next[entry] + 1] +=
                    discount * p.probability[entry];
    }
}

/* Adds the paths through `state` to one or two rows. Its own row's front ends with `tail`. */
ALWAYS_INLINE void add_paths(double *const *rows, size_t count, const double *own, size_t state,
                             const quad *tail, double inverse) {
    quad *first = (quad *)rows[0], *second = (quad *)rows[count - 1];
    double shares[] = {rows[0][state + 1] * inverse, rows[count - 1][state + 1] * inverse};
    for (size_t i = 0; i < state / 4; i++) {
        quad onward = ((const quad *)own)[i];
        first[i] += shares[0] * onward;
        if (count > 1)
            second[i] += shares[1] * onward;
    }
    first[state / 4] += shares[0] * *tail;
    if (count > 1)
        second[state / 4] += shares[1] * *tail;
}

VECTORISED void dense_factorise(const equation *e, double *factors) {
    static const double keeps[] = {1, 1, 1, 1, 0, 0, 0};
    uint32_t n = e->chain->problem->n_states;
    size_t width = width_of(n);
    double *linked[MOST_STATES_DENSE];
    for (size_t i = 0; i < MOST_STATES_DENSE; i++)
        linked[i] = factors;
    fill_rows(e, factors);
    for (size_t state = n; state-- > 0;) {
        double *row = factors + state * width;
        size_t last = state / 4;
        quad tail = ((quad *)row)[last] * *(const quad *)(keeps + 3 - state % 4), sum = tail;
        for (size_t i = 0; i < last; i++)
            sum += ((quad *)row)[i];
        double inverse = row[state + 1] = 1 / ((sum[0] + sum[1]) + (sum[2] + sum[3]));
        /* Listed first, since a branch on each would be mispredicted. */
        size_t count = 0;
        for (double *other = factors; other < row; other += width) {
            linked[count] = other;
            count += other[state + 1] > 0;
        }
        size_t k = 0;
        for (; k + 2 <= count; k += 2)
            add_paths(linked + k, 2, row, state, &tail, inverse);
        if (k < count)
            add_paths(linked + k, 1, row, state, &tail, inverse);
    }
}

void dense_solve(const equation *e, const double *factors) {
    size_t n = e->chain->problem->n_states, width = width_of(n);
    double *restrict x = e->vector;
    for (size_t state = n; state-- > 0;) {
        const double *column = factors + state + 1;
        double value = clamped(x[state] * column[state * width], ANY_VALUE);
#pragma GCC unroll 4
        for (size_t other = state; other-- > 0;)
            x[other] += column[other * width] * value;
    }
    for (size_t state = 0; state < n; state++) {
        const double *column = factors + state + 1;
        double value = x[state] = clamped(x[state] * column[state * width], ANY_VALUE);
#pragma GCC unroll 4
        for (size_t other = state + 1; other < n; other++)
            x[other] += column[other * width] * value;
    }
}
