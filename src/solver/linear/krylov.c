#include "solver/linear/krylov.h"

#include "solver/kernel.h"
#include "solver/tuning.h"

#include <math.h>

/* Beyond this, the chain's single precision matters more than the residual. */
#define FINEST_REDUCTION 1e-7

/* Direction k is a step `move[k]` whose effect on the residual, made orthogonal to the earlier
 * effects, is `effect[k]`. The moves are left as they are and combined once, at the end. */
typedef struct krylov {
    equation *e;
    preconditioner inverse;
    bool takes_whole; /* the next direction, which confines the residual to the preconditioner's cut
                       */
    uint32_t n, count;
    double *residual; /* scaled by 1 / e->size, so that its squares do not underflow */
    double *move[MOST_DIRECTIONS], *effect[MOST_DIRECTIONS];
    double square[MOST_DIRECTIONS];                   /* of each effect */
    double overlap[MOST_DIRECTIONS][MOST_DIRECTIONS]; /* [k][j]: times effect j, taken from k */
    double amount[MOST_DIRECTIONS];
    double sums[MOST_RANGES][MOST_DIRECTIONS];
} krylov;

static double total(const krylov *k, uint32_t ranges, uint32_t which) {
    double sum = 0;
    for (uint32_t slot = 0; slot < ranges; slot++)
        sum += k->sums[slot][which];
    return sum;
}

ALWAYS_INLINE void add_multiple(double *to, double factor, const double *from, range part) {
    uint32_t i = part.begin;
    for (; i + 4 <= part.end; i += 4)
        *(quad *)(to + i) += factor * *(const quad *)(from + i);
    for (; i < part.end; i++)
        to[i] += factor * from[i];
}

ALWAYS_INLINE double dot(const double *a, const double *b, range part) {
    return dot_contiguous(a + part.begin, b + part.begin, part.end - part.begin);
}

/* From differences, so that rows still sum to exactly 1 in single precision. */
ALWAYS_INLINE void multiply_by_chain(const krylov *k, range states) {
    const chain c = *k->e->chain;
    const double *move = k->move[k->count], discount = k->e->discount;
    double *effect = k->effect[k->count];
    for (uint32_t state = states.begin; state < states.end; state++) {
        const chain_link *link = c.links + c.start[state], *end = link + c.length[state];
        double here = move[state], fall = link == end ? here : 0;
        for (; link < end; link++)
            fall += link->probability * (here - move[link->next]);
        effect[state] = (1 - discount) * here + discount * fall;
    }
}

VECTORISED static void find_effect(void *context, range states) {
    krylov *k = context;
    if (!k->inverse.multiply)
        multiply_by_chain(k, states);
    for (uint32_t j = 0; j < k->count; j++)
        k->sums[states.slot][j] = dot(k->effect[k->count], k->effect[j], states);
}

VECTORISED static void make_orthogonal(void *context, range states) {
    krylov *k = context;
    double *effect = k->effect[k->count];
    for (uint32_t j = 0; j < k->count; j++)
        add_multiple(effect, -k->overlap[k->count][j], k->effect[j], states);
    k->sums[states.slot][0] = dot(effect, effect, states);
    k->sums[states.slot][1] = dot(effect, k->residual, states);
}

VECTORISED static void shrink_residual(void *context, range states) {
    krylov *k = context;
    add_multiple(k->residual, -k->amount[k->count], k->effect[k->count], states);
    double size = 0;
    for (uint32_t state = states.begin; state < states.end; state++)
        size = larger(size, fabs(k->residual[state]));
    k->sums[states.slot][0] = size;
}

/* Returns the size of the residual, or NAN where the new direction is of no use. */
static double add_direction(krylov *k) {
    uint32_t n = k->n, last = k->count;
    size_t work = (k->e->chain ? k->e->chain->n_links : 0) + (size_t)n * (2 + last);
    k->e->work += k->inverse.work + (double)work + 8.0 * n;
    if (k->inverse.slow_mode && last == 0 && !k->takes_whole)
        memcpy(k->move[0], k->inverse.slow_mode, n * sizeof(double));
    else
        k->inverse.apply(k->inverse.context, k->residual, k->move[last]);
    k->move[last][n] = 0;
    if (k->inverse.multiply)
        k->inverse.multiply(k->inverse.context, k->move[last], k->effect[last]);
    uint32_t ranges = parallel_range(n, work, find_effect, k);
    for (uint32_t j = 0; j < last; j++)
        k->overlap[last][j] = total(k, ranges, j) / k->square[j];
    ranges = parallel_range(n, (size_t)n * (2 + last) / 2, make_orthogonal, k);
    k->square[last] = total(k, ranges, 0);
    k->amount[last] = k->takes_whole ? 1 : total(k, ranges, 1) / k->square[last];
    if (!isfinite(k->amount[last]) || !isfinite(k->square[last]))
        return NAN;
    double size = 0;
    for (ranges = parallel_range(n, n, shrink_residual, k); ranges-- > 0;)
        size = larger(size, k->sums[ranges][0]);
    k->count++;
    return size;
}

VECTORISED static void add_moves(void *context, range states) {
    krylov *k = context;
    for (uint32_t j = 0; j < k->count; j++)
        add_multiple(k->e->vector, k->e->size * k->amount[j], k->move[j], states);
}

static void commit_directions(krylov *k) {
    for (uint32_t later = k->count; later-- > 0;)
        for (uint32_t j = 0; j < later; j++)
            k->amount[j] -= k->overlap[later][j] * k->amount[later];
    parallel_range(k->n, (size_t)k->n * k->count, add_moves, k);
    k->count = 0;
}

static void load(void *context, range states) {
    krylov *k = context;
    double scale = 1 / k->e->size;
    for (uint32_t state = states.begin; state < states.end; state++) {
        k->residual[state] = scale * k->e->vector[state];
        k->e->vector[state] = 0;
    }
}

static bool add_directions(krylov *k, scratch *arrays) {
    equation *e = k->e;
    double enough = larger(e->enough / e->size, FINEST_REDUCTION), left = 1;
    for (uint32_t allocated = 0; !(left <= enough) || !allocated;) {
        if (k->count == (k->takes_whole ? 1 : k->inverse.directions)) {
            commit_directions(k);
            k->takes_whole = false;
        }
        if (k->count == allocated) {
            k->move[allocated] = scratch_new(arrays, double, (size_t)k->n + 1);
            k->effect[allocated++] = scratch_new(arrays, double, k->n);
        }
        if (arrays->failed)
            return false;
        double size = add_direction(k);
        left = isnan(size) ? left : size;
        if (isnan(size) || e->work > e->work_limit || control_interrupted(e->control))
            break;
    }
    commit_directions(k);
    e->left = left <= enough ? smaller(e->enough, left * e->size) : left * e->size;
    return true;
}

bool krylov_solve(equation *e, preconditioner inverse) {
    scratch arrays = {0};
    krylov k;
    k.e = e;
    k.inverse = inverse;
    k.takes_whole = inverse.exact_but_on_a_cut;
    k.inverse.directions = e->chain ? MOST_DIRECTIONS : inverse.directions;
    k.n = e->chain ? e->chain->problem->n_states : inverse.n_states;
    k.count = 0;
    k.residual = scratch_new(&arrays, double, k.n);
    if (!arrays.failed)
        parallel_range(k.n, k.n, load, &k);
    bool solved = !arrays.failed && add_directions(&k, &arrays);
    scratch_free(&arrays);
    return solved;
}
