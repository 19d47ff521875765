#include "solver/search/anderson.h"

#include "solver/kernel.h"

typedef float narrow_quad __attribute__((vector_size(16), aligned(4), may_alias));

#define WIDENED(numbers) __builtin_convertvector(*(const narrow_quad *)(numbers), quad)
#define STORE(place, numbers)                                                                      \
    (*(narrow_quad *)(place) = __builtin_convertvector(numbers, narrow_quad))

/* The columns of four entries lie together. */
ALWAYS_INLINE size_t place_of(size_t entry, unsigned column) {
    return entry * MIXED_STEPS + 4 * (size_t)column;
}

bool anderson_start(anderson *a, size_t length) {
    if (length > a->room) {
        size_t room = grown(a->room, length);
        anderson_free(a);
        a->changes = scratch_new(&a->owned, float, room *MIXED_STEPS);
        a->results = scratch_new(&a->owned, float, room *MIXED_STEPS);
        if (a->owned.failed)
            return false;
        a->room = room;
    }
    a->length = length;
    a->n_columns = a->newest = 0;
    memset(a->changes, 0, length * MIXED_STEPS * sizeof *a->changes);
    memset(a->results, 0, length * MIXED_STEPS * sizeof *a->results);
    return true;
}

/* Sets `along` to each column's product with the change. */
VECTORISED static void complete_column(anderson *a, const double *before, const double *x,
                                       double along[MIXED_STEPS]) {
    quad with_newest[MIXED_STEPS] = {0}, with_change[MIXED_STEPS] = {0};
    float *changes = a->changes, *results = a->results;
    const unsigned newest = a->newest;
    const double unit = 1 / a->size[newest];
    for (size_t i = 0, length = a->length; i < length; i += 4) {
        quad change = unit * (*(const quad *)(x + i) - *(const quad *)(before + i));
        STORE(changes + place_of(i, newest), WIDENED(changes + place_of(i, newest)) + change);
        STORE(results + place_of(i, newest), WIDENED(results + place_of(i, newest)) + change);
        quad difference = WIDENED(changes + place_of(i, newest));
#pragma GCC unroll 16
        for (unsigned j = 0; j < MIXED_STEPS; j++) {
            quad column = WIDENED(changes + place_of(i, j));
            with_newest[j] += column * difference;
            with_change[j] += column * change;
        }
    }
    for (unsigned j = 0; j < MIXED_STEPS; j++) {
        a->product[j][newest] = a->product[newest][j] = sum_of_lanes(with_newest + j);
        along[j] = a->size[newest] * sum_of_lanes(with_change + j);
    }
}

/* The normal equations, by elimination. A column that adds only rounding gets no weight. */
static void solve_least_squares(const anderson *a, double weight[MIXED_STEPS]) {
    double m[MIXED_STEPS][MIXED_STEPS], inverse[MIXED_STEPS];
    memcpy(m, a->product, sizeof m);
    for (unsigned i = 0; i < a->n_columns; i++) {
        m[i][i] += MIXING_RIDGE * a->product[i][i];
        inverse[i] = m[i][i] > 0 ? 1 / m[i][i] : 0;
        for (unsigned j = i + 1; j < a->n_columns; j++) {
            double factor = m[j][i] * inverse[i];
            for (unsigned k = i + 1; k < a->n_columns; k++)
                m[j][k] -= factor * m[i][k];
            weight[j] -= factor * weight[i];
        }
    }
    for (unsigned i = a->n_columns; i-- > 0;) {
        for (unsigned k = i + 1; k < a->n_columns; k++)
            weight[i] -= m[i][k] * weight[k];
        weight[i] *= inverse[i];
    }
}

/* It also begins the newest column, in the place of the oldest. */
VECTORISED static void apply_weights(const anderson *a, const double weight[MIXED_STEPS],
                                     double *before, double *x) {
    float *changes = a->changes, *results = a->results;
    const unsigned newest = a->newest;
    const double unit = 1 / a->size[newest];
    double w[MIXED_STEPS];
    memcpy(w, weight, sizeof w);
    for (size_t i = 0, length = a->length; i < length; i += 4) {
        quad move = {0}, result = *(quad *)(x + i);
#pragma GCC unroll 16
        for (unsigned j = 0; j < MIXED_STEPS; j++)
            move -= w[j] * WIDENED(results + place_of(i, j));
        STORE(changes + place_of(i, newest), unit * (*(quad *)(before + i) - result));
        STORE(results + place_of(i, newest), unit * move);
        *(quad *)(before + i) = *(quad *)(x + i) = result + move;
    }
}

void anderson_mix(anderson *a, double *before, double *x, double change) {
    double weight[MIXED_STEPS] = {0};
    if (a->n_columns) {
        complete_column(a, before, x, weight);
        solve_least_squares(a, weight);
        a->newest = (a->newest + 1) % MIXED_STEPS;
    }
    a->n_columns += a->n_columns < MIXED_STEPS;
    a->size[a->newest] = change;
    apply_weights(a, weight, before, x);
}

void anderson_free(anderson *a) {
    scratch_free(&a->owned);
    *a = (anderson){0};
}
