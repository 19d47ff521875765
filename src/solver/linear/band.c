/* Rows overlap where they lie outside the band. A position has the same lane in every row, so that
 * each load finds what one store has left. */
#include "solver/linear/band.h"

#include "solver/kernel.h"
#include "solver/tuning.h"

#include <float.h>
#include <sys/param.h>

/* Whole quads reach up to three cells past each end of a row. */
static size_t stride_of(band_shape shape) {
    return roundup(MIN((size_t)shape.back + shape.on + 6, shape.count), 4);
}

static size_t count_cells(const band *b) {
    return b->shape.count * (b->stride + 1) + 4;
}

double band_work(band_shape shape) {
    double shorter = MIN(shape.back, shape.on), longer = MAX(shape.back, shape.on);
    double corner = shorter * (longer * longer / 2 + shorter * shorter / 6); /* lies past the end */
    return shape.count * ((shape.back + 4.0) * (shape.on + 8.0) + BAND_WORK_A_STATE) - corner;
}

bool band_open(band *b, band_shape shape) {
    *b = (band){.shape = shape, .stride = stride_of(shape)};
    b->cells = scratch_new(&b->owned, double, count_cells(b));
    b->leak = scratch_new(&b->owned, double, shape.count);
    b->inverse = scratch_new(&b->owned, double, shape.count);
    return !b->owned.failed;
}

void band_clear(band *b) {
    memset(b->cells, 0, count_cells(b) * sizeof *b->cells);
    memset(b->leak, 0, b->shape.count * sizeof *b->leak);
}

/* Adds the paths through `at` to the later rows. Its own goes on for `quads`, from `head`. */
ALWAYS_INLINE void add_paths(const band b, size_t at, const quad *head, size_t quads) {
    size_t first = (at + 1) / 4, last = MIN(at + b.shape.back, b.shape.count - (size_t)1);
    const quad *own = (const quad *)band_row(&b, at) + first;
    double inverse = b.inverse[at], leak = b.leak[at];
    for (size_t from = at + 1; from <= last; from++) {
        double *row = band_row(&b, from), share = row[at] * inverse;
        if (share == 0)
            continue;
        quad *sums = (quad *)row + first;
        b.leak[from] += share * leak;
        sums[0] += share * *head;
#pragma GCC unroll 8
        for (size_t i = 1; i < quads; i++)
            sums[i] += share * own[i];
    }
}

VECTORISED bool band_eliminate(band *given) {
    static const double keeps[] = {0, 0, 0, 1, 1, 1, 1};
    const band b = *given;
    bool is_left = true;
    for (size_t at = 0, n = b.shape.count; at < n; at++) {
        size_t first = (at + 1) / 4, quads = MIN(at + MAX(b.shape.on, 1), n - 1) / 4 + 1 - first;
        const quad *own = (const quad *)band_row(&b, at) + first;
        quad head = own[0] * *(const quad *)(keeps + 3 - (at + 1) % 4);
        quad sum = head;
        for (size_t i = 1; i < quads; i++)
            sum += own[i];
        double pivot = b.leak[at] + sum_of_lanes(&sum);
        is_left &= pivot >= DBL_MIN;
        b.inverse[at] = 1 / larger(pivot, DBL_MIN);
        switch (quads) {
            FOR_SMALL_WIDTHS(add_paths, b, at, &head)
        default:
            add_paths(b, at, &head, quads);
        }
    }
    return is_left;
}

/* The entry that was found last is added last, so that the others need not wait for it. */
VECTORISED void band_solve(const band *given, quad *restrict x) {
    const band b = *given;
    size_t n = b.shape.count;
    for (size_t at = 0; at < n; at++) {
        const double *row = band_row(&b, at);
        quad sum = x[at];
#pragma GCC unroll 4
        for (size_t to = at - MIN(at, b.shape.back); to < at; to++)
            sum += row[to] * x[to];
        x[at] = sum * b.inverse[at];
    }
    for (size_t at = n; at-- > 0;) {
        const double *row = band_row(&b, at);
        quad sum = {0};
#pragma GCC unroll 4
        for (size_t to = MIN(at + b.shape.on, n - 1); to > at; to--)
            sum += row[to] * x[to];
        x[at] += sum * b.inverse[at];
    }
}

void band_solve_transposed(const band *given, double *restrict x) {
    const band b = *given;
    size_t n = b.shape.count;
    for (size_t at = 0; at < n; at++) {
        const double *row = band_row(&b, at), visits = clamped(x[at] * b.inverse[at], ANY_VALUE);
#pragma GCC unroll 4
        for (size_t to = at + 1, end = visits == 0 ? 0 : MIN(at + 1 + b.shape.on, n); to < end;
             to++)
            x[to] += row[to] * visits;
    }
    for (size_t at = n; at-- > 0;) {
        const double *row = band_row(&b, at);
        double visits = x[at] = clamped(x[at] * b.inverse[at], ANY_VALUE);
#pragma GCC unroll 4
        for (size_t to = at, first = at - MIN(at, b.shape.back); to-- > first;)
            x[to] += row[to] * visits;
    }
}
