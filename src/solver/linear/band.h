/* The direct solver's elimination, for a chain whose links are all short in the order given. There,
 * finding blocks, an order and the pattern of the fill would cost several times the arithmetic. */
#ifndef SOLVER_LINEAR_BAND_H
#define SOLVER_LINEAR_BAND_H

#include "base/vector.h"
#include "solver/scratch.h"

#include <stdint.h>

typedef struct band_shape {
    uint32_t count;
    uint32_t back, on; /* the longest link to an earlier position, and to a later one */
} band_shape;

typedef struct band {
    band_shape shape;
    size_t stride;
    double *cells;
    double *leak;    /* by position: the weight that leaves the chain */
    double *inverse; /* by position: of the pivot */
    scratch owned;
} band;

/* Of factorising and a solve or two, in multiplications. */
double band_work(band_shape shape);

/* False when out of memory. Free `owned` either way. */
bool band_open(band *b, band_shape shape);

/* To factorise a chain: clear, add its weights to the rows and to `leak`, and eliminate. A row is
 * indexed by position, and its self-loop is never read. */
void band_clear(band *b);
static inline double *band_row(const band *b, uint32_t from) {
    return b->cells + from * b->stride;
}
/* False if the chain can stay for ever. band_solve is then meaningless, and its transpose
 * gives huge but finite numbers there. */
bool band_eliminate(band *b);

/* Each turns b into x: in (I - P) x = b, and in its transpose. */
void band_solve(const band *b, quad *x); /* four at once */
void band_solve_transposed(const band *b, double *x);

#endif
