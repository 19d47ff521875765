/* Symmetric Gauss-Seidel, and once that slows down, van der Vorst's BiCGSTAB preconditioned by it.
 * With J = L + U the unknown is y = (I - U) x, and Eisenstat's form of (I - L)^-1 (I - J) (I -
 * U)^-1 costs no more than one product with J. */
#include "base/extremes.h"
#include "solver/flow/jumps.h"
#include "solver/kernel.h"
#include "solver/tuning.h"

/* ---- Triangular solves, in place. They are inlined, since scalar code of the older kind runs at a
 * third of its speed when it is called from AVX code. */

ALWAYS_INLINE void take_jumps(direction way, const jump *first, const jump *end, bool in_reverse,
                              double *v) {
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < end - first; i++) {
        const jump each = in_reverse ? end[-1 - i] : first[i];
        v[way == AHEAD ? each.from : each.to] +=
            each.chance * v[way == AHEAD ? each.to : each.from];
    }
}

ALWAYS_INLINE void sweep_down(const jump_equation *e, double *v) {
    for (const jump_part *part = e->chain->parts + e->chain->n_parts; part-- > e->chain->parts;) {
        if (e->way == AHEAD)
            take_jumps(AHEAD, part->on, part->on_end, false, v);
        else
            take_jumps(WITH_THE_FLOW, part->back, part->back_end, true, v);
    }
}

ALWAYS_INLINE void sweep_up(const jump_equation *e, double *v) {
    for (const jump_part *part = e->chain->parts; part < e->chain->parts + e->chain->n_parts;
         part++) {
        if (e->way == AHEAD)
            take_jumps(AHEAD, part->back, part->back_end, false, v);
        else
            take_jumps(WITH_THE_FLOW, part->on, part->on_end, true, v);
    }
}

/* ---- The iterate and its residual. */

typedef struct iterating {
    jump_equation *e;
    size_t quads;
    quad *r, *shadow, *p, *v, *t, *half, *step;
    double first, left, enough; /* sizes of the residual */
    bool is_stopped;
} iterating;

typedef struct sizes {
    double sum, most;
} sizes;

VECTORISED static sizes sizes_of(const quad *v, size_t quads) {
    quad sums = {0}, most = {0};
    for (size_t i = 0; i < quads; i++) {
        quad size = SIZE_OF(v[i]);
        sums += size;
        raise_lanes(&most, &size);
    }
    return (sizes){sum_of_lanes(&sums), greatest_lane(&most)};
}

static double size_of_residual(const iterating *w) {
    sizes found = sizes_of(w->r, w->quads);
    return w->e->way == AHEAD && isfinite(found.sum) ? found.most : found.sum;
}

VECTORISED static void find_x(const iterating *w) {
    sweep_down(w->e, memcpy(w->e->x, w->e->y, w->quads * sizeof(quad)));
}

/* Preconditioned, it is (I - L)^-1 (b + U x) - x. */
VECTORISED static void find_residual(iterating *w) {
    jump_equation *e = w->e;
    const quad *x = (const quad *)e->x, *y = (const quad *)e->y, *b = (const quad *)e->b;
    quad *r = w->r;
    size_t quads = w->quads;
    find_x(w);
    for (size_t i = 0; i < quads; i++)
        r[i] = b ? b[i] + (x[i] - y[i]) : x[i] - y[i];
    sweep_up(e, (double *)r);
    for (size_t i = 0; i < quads; i++)
        r[i] -= x[i];
    w->left = size_of_residual(w);
    sizes flow = b ? (sizes){0, 1} : sizes_of(x, quads);
    w->enough = larger(e->accuracy * flow.most, ROUNDOFF * flow.sum);
}

VECTORISED static void move_by(const iterating *w, const quad *step) {
    quad *y = (quad *)w->e->y;
    for (size_t i = 0, quads = w->quads; i < quads; i++)
        y[i] += step[i];
}

/* `best` is the least residual so far. */
static bool goes_on(iterating *w, unsigned sweeps, double best) {
    const jump_equation *e = w->e;
    double work = sweeps * ((double)e->chain->n_jumps + SWEEP_WORK_A_STATE * e->chain->shape.count);
    if (!(w->left > w->enough) || w->is_stopped)
        return false;
    w->is_stopped =
        e->should_stop(e->context, work, log(w->first / best) / log(w->first / w->enough));
    return !w->is_stopped;
}

/* ---- BiCGSTAB */

/* Sets `out` to the operator times `in`, of which `half` is a copy. `sums` gets its products with
 * `with` and with itself. */
VECTORISED static void apply(const iterating w, const quad *in, quad *out, const quad *with,
                             double sums[2]) {
    sweep_down(w.e, (double *)w.half);
    for (size_t i = 0; i < w.quads; i++)
        out[i] = in[i] - w.half[i];
    sweep_up(w.e, (double *)out);
    quad mixed = {0}, square = {0};
    for (size_t i = 0; i < w.quads; i++) {
        quad sum = out[i] += w.half[i];
        mixed += sum * with[i];
        square += sum * sum;
    }
    sums[0] = sum_of_lanes(&mixed);
    sums[1] = sum_of_lanes(&square);
}

typedef struct scalars {
    double rho, beta, omega;
} scalars;

/* Returns the residual's size; or NaN at a breakdown, which leaves `step` as it was. */
VECTORISED static double take_step(const iterating w, scalars *now) {
    double sums[2], beta = now->beta, omega = now->omega;
    for (size_t i = 0; i < w.quads; i++)
        w.half[i] = w.p[i] = w.r[i] + beta * (w.p[i] - omega * w.v[i]);
    apply(w, w.p, w.v, w.shadow, sums);
    double alpha = now->rho / sums[0];
    if (!isfinite(alpha) || alpha == 0)
        return NAN;
    for (size_t i = 0; i < w.quads; i++) {
        w.step[i] += alpha * w.p[i];
        w.half[i] = w.r[i] -= alpha * w.v[i];
    }
    double left = size_of_residual(&w);
    if (left <= w.enough)
        return left;
    apply(w, w.r, w.t, w.r, sums);
    omega = isfinite(sums[0] / sums[1]) ? sums[0] / sums[1] : 0;
    quad products = {0};
    for (size_t i = 0; i < w.quads; i++) {
        w.step[i] += omega * w.r[i];
        w.r[i] -= omega * w.t[i];
        products += w.shadow[i] * w.r[i];
    }
    double rho = sum_of_lanes(&products);
    *now = (scalars){rho, rho / now->rho * (alpha / omega), omega};
    return smaller(size_of_residual(&w), INFINITY);
}

/* From the residual that was last found. Returns whether it halved that, so that a fresh start may
 * gain more. */
static bool run(iterating *w) {
    size_t bytes = w->quads * sizeof(quad);
    memcpy(w->shadow, w->r, bytes);
    quad *const cleared[] = {w->p, w->v, w->step};
    for (int i = 0; i < 3; i++)
        memset(cleared[i], 0, bytes);
    scalars now = {dot_contiguous((double *)w->r, (double *)w->r, 4 * w->quads), 0, 0};
    double before = w->left, best = before, halved = before;
    for (uint64_t steps = 0, last_gain = 0; steps <= 2 * last_gain + BICGSTAB_PATIENCE; steps++) {
        double left = take_step(*w, &now);
        if (isnan(left))
            break;
        best = smaller(best, w->left = left);
        if (left < halved / 2) {
            halved = left;
            last_gain = steps;
        }
        if (!goes_on(w, 2, best))
            break;
    }
    if (w->left < before)
        move_by(w, w->step);
    w->left = smaller(w->left, before);
    return w->left < before / 2;
}

/* Plain sweeps cannot diverge, and leave a smooth residual, from which BiCGSTAB starts well.
 * Returns whether there is more to do. */
static bool smooth(iterating *w, unsigned least_sweeps) {
    for (unsigned sweep = 0;; sweep++) {
        double before = w->left;
        find_residual(w);
        w->first = larger(w->first, w->left);
        if (!goes_on(w, 1, w->left))
            return false;
        if (sweep >= least_sweeps && !(w->left < before * QUICK_SWEEP_PACE))
            return true;
        move_by(w, w->r);
    }
}

bool jumps_iterate(jump_equation *e) {
    scratch arrays = {0};
    iterating w = {.e = e, .quads = (e->chain->shape.count + (size_t)3) / 4};
    quad **each[] = {&w.r, &w.shadow, &w.p, &w.v, &w.t, &w.half, &w.step};
    for (size_t i = 0; i < sizeof each / sizeof *each; i++)
        *each[i] = scratch_new(&arrays, quad, w.quads);
    bool ok = !arrays.failed;
    for (unsigned sweeps = 1; ok && smooth(&w, sweeps);) {
        sweeps *= run(&w) ? 1 : 8;
        if (w.left <= w.enough || w.is_stopped || sweeps > MOST_SMOOTHING_SWEEPS) {
            find_x(&w);
            break;
        }
    }
    e->accuracy *= w.enough > 0 ? smaller(w.left / w.enough, 1) : 1;
    scratch_free(&arrays);
    return ok;
}
