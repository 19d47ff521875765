/* Van der Vorst's BiCGSTAB, preconditioned on both sides by symmetric Gauss-Seidel. With J = L + U,
 * Eisenstat's form of (I - L)^-1 (I - J) (I - U)^-1 costs no more than one product with J. */
#include "solver/flow/jumps.h"
#include "solver/kernel.h"
#include "solver/tuning.h"

/* ---- Triangular solves, in place. */

static void sweep_down(const jump_equation *e, double *v) {
    const jump_list list = e->way == AHEAD ? e->chain->on : e->chain->back;
    if (e->way == AHEAD)
        for (const jump *each = list.jumps + list.count; each-- > list.jumps;)
            v[each->from] += each->chance * v[each->to];
    else
        for (const jump *each = list.jumps + list.count; each-- > list.jumps;)
            v[each->to] += each->chance * v[each->from];
}

static void sweep_up(const jump_equation *e, double *v) {
    const jump_list list = e->way == AHEAD ? e->chain->back : e->chain->on;
    if (e->way == AHEAD)
        for (const jump *each = list.jumps; each < list.jumps + list.count; each++)
            v[each->from] += each->chance * v[each->to];
    else
        for (const jump *each = list.jumps; each < list.jumps + list.count; each++)
            v[each->to] += each->chance * v[each->from];
}

/* Preconditioned. With U the part of J that sweep_down uses, it is (I - L)^-1 (b + U x) - x. */
static void find_residual(const jump_equation *e, double *r) {
    uint32_t n = e->chain->count;
    const jump_list list = e->way == AHEAD ? e->chain->on : e->chain->back;
    for (uint32_t i = 0; i < n; i++)
        r[i] = e->b ? e->b[i] : 0;
    for (const jump *each = list.jumps; each < list.jumps + list.count; each++)
        r[e->way == AHEAD ? each->from : each->to] +=
            each->chance * e->x[e->way == AHEAD ? each->to : each->from];
    sweep_up(e, r);
    for (uint32_t i = 0; i < n; i++)
        r[i] -= e->x[i];
}

/* ---- Vectors, padded with zeros to whole quads. */

typedef struct vectors {
    size_t quads;
    quad *r, *shadow, *p, *v, *t, *half, *step;
} vectors;

ALWAYS_INLINE double total(quad lanes) {
    return (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
}

/* Sets `out` to the operator times `in`, of which `half` is a copy. `sums` gets its products with
 * `with` and with itself. */
VECTORISED static void apply(const jump_equation *e, vectors w, const quad *in, quad *out,
                             const quad *with, double sums[2]) {
    sweep_down(e, (double *)w.half);
    for (size_t i = 0; i < w.quads; i++)
        out[i] = in[i] - w.half[i];
    sweep_up(e, (double *)out);
    quad mixed = {0}, square = {0};
    for (size_t i = 0; i < w.quads; i++) {
        quad sum = out[i] += w.half[i];
        mixed += sum * with[i];
        square += sum * sum;
    }
    sums[0] = total(mixed);
    sums[1] = total(square);
}

VECTORISED static double size_of(const jump_equation *e, vectors w) {
    double sums[4] = {0}, most[4] = {0};
    for (size_t i = 0; i < w.quads; i++)
        for (int lane = 0; lane < 4; lane++) {
            sums[lane] += fabs(w.r[i][lane]);
            most[lane] = larger(most[lane], fabs(w.r[i][lane]));
        }
    double sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    return e->way == AHEAD && isfinite(sum)
               ? larger(larger(most[0], most[1]), larger(most[2], most[3]))
               : sum;
}

typedef struct scalars {
    double rho, beta, omega;
} scalars;

/* False at a breakdown, which leaves `step` as it was. */
VECTORISED static bool take_step(const jump_equation *e, vectors w, scalars *now) {
    double sums[2], beta = now->beta, omega = now->omega;
    for (size_t i = 0; i < w.quads; i++)
        w.half[i] = w.p[i] = w.r[i] + beta * (w.p[i] - omega * w.v[i]);
    apply(e, w, w.p, w.v, w.shadow, sums);
    double alpha = now->rho / sums[0];
    if (!isfinite(alpha) || alpha == 0)
        return false;
    for (size_t i = 0; i < w.quads; i++)
        w.half[i] = w.r[i] -= alpha * w.v[i];
    apply(e, w, w.r, w.t, w.r, sums);
    omega = isfinite(sums[0] / sums[1]) ? sums[0] / sums[1] : 0;
    quad rho = {0};
    for (size_t i = 0; i < w.quads; i++) {
        w.step[i] += alpha * w.p[i] + omega * w.r[i];
        w.r[i] -= omega * w.t[i];
        rho += w.shadow[i] * w.r[i];
    }
    *now = (scalars){total(rho), total(rho) / now->rho * (alpha / omega), omega};
    return true;
}

typedef enum run_end {
    RUN_FAILED,
    RUN_GAINED, /* so a fresh start may gain more */
    RUN_OVER
} run_end;

static run_end run(const jump_equation *e, vectors w) {
    const jump_chain *c = e->chain;
    size_t bytes = w.quads * sizeof(quad);
    double work = 2.0 * (double)(c->back.count + c->on.count) + BICGSTAB_WORK_A_STATE * c->count;
    memset(w.r, 0, bytes);
    find_residual(e, (double *)w.r);
    memcpy(w.shadow, w.r, bytes);
    quad *const cleared[] = {w.p, w.v, w.step};
    for (int i = 0; i < 3; i++)
        memset(cleared[i], 0, bytes);
    quad square = {0};
    for (size_t i = 0; i < w.quads; i++)
        square += w.r[i] * w.r[i];
    scalars now = {total(square), 0, 0};
    double first = size_of(e, w), left = first, best = first;
    bool is_stopped = false;
    for (uint64_t steps = 0, last_gain = 0; left > e->enough && !is_stopped; steps++) {
        if (steps > 2 * last_gain + BICGSTAB_PATIENCE || !take_step(e, w, &now))
            break;
        left = size_of(e, w);
        if (left < best / 2) {
            best = left;
            last_gain = steps;
        }
        is_stopped = e->should_stop(e->context, work);
    }
    if (left < first) {
        sweep_down(e, (double *)w.step);
        for (uint32_t i = 0; i < c->count; i++)
            e->x[i] += ((const double *)w.step)[i];
    }
    return is_stopped || left <= e->enough ? RUN_OVER : left < first / 2 ? RUN_GAINED : RUN_FAILED;
}

/* Plain sweeps cannot diverge, and leave a smooth residual, from which the method starts well. */
static bool smooth(const jump_equation *e, vectors w, unsigned sweeps) {
    const jump_chain *c = e->chain;
    double *r = (double *)w.r;
    for (unsigned sweep = 0; sweep < sweeps; sweep++) {
        find_residual(e, r);
        sweep_down(e, r);
        for (uint32_t i = 0; i < c->count; i++)
            e->x[i] += r[i];
        if (e->should_stop(e->context, 2.0 * (double)(c->back.count + c->on.count + c->count)))
            return false;
    }
    return true;
}

bool jumps_iterate(const jump_equation *e) {
    scratch arrays = {0};
    vectors w = {.quads = (e->chain->count + (size_t)3) / 4};
    quad **each[] = {&w.r, &w.shadow, &w.p, &w.v, &w.t, &w.half, &w.step};
    for (size_t i = 0; i < sizeof each / sizeof *each; i++)
        *each[i] = scratch_new(&arrays, quad, w.quads);
    bool ok = !arrays.failed;
    for (unsigned sweeps = 1; ok && sweeps <= MOST_SMOOTHING_SWEEPS && smooth(e, w, sweeps);) {
        run_end end = run(e, w);
        if (end == RUN_OVER)
            break;
        sweeps *= end == RUN_FAILED ? 8 : 1;
    }
    scratch_free(&arrays);
    return ok;
}
