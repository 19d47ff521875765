/* Richardson iteration: x = b + A b + A^2 b + ..., where A = discount P. These are the sweeps of
 * modified policy iteration; nothing is faster on a chain that mixes or ends quickly.
 *
 * Terms are summed a few at a time. After each such window, its step and the step before it are
 * mixed to leave the least residual (Anderson acceleration). On a chain that diffuses, this takes
 * about the square root of the terms; on one that only drifts it gains nothing and is left out. In
 * a chain that never ends, the constant part of each term is summed in closed form (deflation). */
#include "solver/linear/linear.h"

#include "solver/kernel.h"
#include "solver/tuning.h"

#include <math.h>

/* Single precision cannot shrink the residual much further than this. */
#define FINEST_REDUCTION 1e-6

/* What a window leaves, what it took away, and what the step before it took away. */
enum {
    LEFT,
    TAKEN,
    TAKEN_BEFORE,
    PARTS
};

typedef float lanes __attribute__((vector_size(16)));
typedef int32_t lane_mask __attribute__((vector_size(16)));

typedef struct moments {
    double count, sum[PARTS], product[PARTS][PARTS];
} moments;

typedef struct iterating {
    equation *e;
    bool deflate, may_mix;
    /* All are scaled by 1 / e->size. */
    float *residual, *x;
    float *move, *next_move, *spare; /* the window's sum, without and with its last term */
    float *move_before, *taken_before;
    double constant_before; /* the part of that move that is the same in all states */

    bool measuring;
    float weight, weight_before, shift; /* of the mix, and the constant part of what it leaves */
    moments parts[MOST_RANGES];
    float low[MOST_RANGES], high[MOST_RANGES];
} iterating;

/* Short of four, the first is repeated, which changes no range and hardly any moment. */
ALWAYS_INLINE lanes load(const float *from, uint32_t count) {
    lanes loaded = {from[0], from[0], from[0], from[0]};
    memcpy(&loaded, from, count * sizeof *from);
    return loaded;
}

ALWAYS_INLINE void store(float *to, lanes value, uint32_t count) {
    memcpy(to, &value, count * sizeof *to);
}

ALWAYS_INLINE lanes pick(lane_mask first, lanes a, lanes b) {
    return (lanes)((first & (lane_mask)a) | (~first & (lane_mask)b));
}

/* Flushes what would become subnormal, and slow. */
#define FLUSHED(value) (((value) + 1e-9F) - 1e-9F)

ALWAYS_INLINE float row_sum(const chain_link *link, uint32_t length, const float *x) {
    float s0 = 0, s1 = 0, s2 = 0, s3 = 0;
    for (; length >= 4; length -= 4, link += 4) {
        s0 += link[0].probability * x[link[0].next];
        s1 += link[1].probability * x[link[1].next];
        s2 += link[2].probability * x[link[2].next];
        s3 += link[3].probability * x[link[3].next];
    }
    for (; length; length--, link++)
        s0 += link->probability * x[link->next];
    return (s0 + s1) + (s2 + s3);
}

ALWAYS_INLINE void add_term_to_any_rows(const iterating *job, range states) {
    const chain c = *job->e->chain;
    const float *move = job->move, *residual = job->residual, discount = (float)job->e->discount;
    float *next_move = job->next_move;
    for (uint32_t state = states.begin; state < states.end; state++) {
        float later = row_sum(c.links + c.start[state], c.length[state], move);
        next_move[state] = FLUSHED(residual[state] + discount * later);
    }
}

/* Compiled for each small `width`, which leaves no branch to mispredict. */
ALWAYS_INLINE void add_term_to_even_rows(const iterating *job, range states, uint32_t width) {
    const chain_link *link = job->e->chain->links + (size_t)states.begin * width;
    const float *move = job->move, *residual = job->residual, discount = (float)job->e->discount;
    float *next_move = job->next_move;
    for (uint32_t state = states.begin; state < states.end; state++, link += width) {
        float later = link[0].probability * move[link[0].next];
#pragma GCC unroll 8
        for (uint32_t i = 1; i < width; i++)
            later += link[i].probability * move[link[i].next];
        next_move[state] = FLUSHED(residual[state] + discount * later);
    }
}

typedef struct lane_moments {
    lanes sum[PARTS], product[PARTS][PARTS];
} lane_moments;

ALWAYS_INLINE void measure_lanes(const iterating *job, uint32_t at, uint32_t count,
                                 lane_moments *m) {
    lanes left = load(job->next_move + at, count) - load(job->move + at, count);
    lanes part[PARTS] = {left, load(job->residual + at, count) - left,
                         load(job->taken_before + at, count)};
#pragma GCC unroll 3
    for (int i = 0; i < PARTS; i++) {
        m->sum[i] += part[i];
#pragma GCC unroll 3
        for (int j = i; j < PARTS; j++)
            m->product[i][j] += part[i] * part[j];
    }
}

static double total(lanes sums) {
    return ((double)sums[0] + sums[1]) + ((double)sums[2] + sums[3]);
}

ALWAYS_INLINE void measure(iterating *job, range states) {
    lane_moments m = {0};
    uint32_t at = states.begin;
    for (; at + 4 <= states.end; at += 4)
        measure_lanes(job, at, 4, &m);
    if (at < states.end)
        measure_lanes(job, at, states.end - at, &m);
    moments *part = &job->parts[states.slot];
    part->count = (states.end - states.begin + 3) & ~3U;
    for (int i = 0; i < PARTS; i++) {
        part->sum[i] = total(m.sum[i]);
        for (int j = 0; j < PARTS; j++)
            part->product[i][j] = total(m.product[i][j]);
    }
}

VECTORISED static void add_term(void *context, range states) {
    iterating *job = context;
    switch (job->e->chain->width) {
        FOR_SMALL_WIDTHS(add_term_to_even_rows, job, states)
    default:
        add_term_to_any_rows(job, states);
    }
    if (job->measuring)
        measure(job, states);
}

static moments gather_moments(const iterating *job, uint32_t ranges) {
    moments all = job->parts[0];
    for (const moments *part = job->parts + 1; part < job->parts + ranges; part++) {
        all.count += part->count;
        for (int i = 0; i < PARTS; i++) {
            all.sum[i] += part->sum[i];
            for (int j = i; j < PARTS; j++)
                all.product[i][j] += part->product[i][j];
        }
    }
    /* Constants cost nothing where they are summed in closed form. The rest is widened by its
     * rounding, which keeps the mix from leaning on noise. */
    for (int i = 0; i < PARTS; i++) {
        all.product[i][i] *= 1 + (i == LEFT ? 0 : 1e-5);
        for (int j = i; job->deflate && j < PARTS; j++)
            all.product[i][j] -= all.sum[i] * all.sum[j] / all.count;
    }
    return all;
}

/* Least squares in two unknowns. */
static void choose_mix(iterating *job, const moments *m) {
    double now = m->product[TAKEN][TAKEN], both = m->product[TAKEN][TAKEN_BEFORE];
    double before = m->product[TAKEN_BEFORE][TAKEN_BEFORE] + 1e-30;
    double on_now = m->product[LEFT][TAKEN], on_before = m->product[LEFT][TAKEN_BEFORE];
    double determinant = now * before - both * both;
    double more = (on_now * before - on_before * both) / determinant;
    double again = (on_before * now - on_now * both) / determinant;
    double saved = more * on_now + again * on_before;
    bool mixing = job->may_mix && determinant > 0 && fabs(more) + fabs(again) < 1e4 &&
                  saved > (1 - WORTH_MIXING) * m->product[LEFT][LEFT];
    more = mixing ? more : 0;
    again = mixing ? again : 0;
    job->weight = (float)(1 + more);
    job->weight_before = (float)again;
    double left = m->sum[LEFT] - more * m->sum[TAKEN] - again * m->sum[TAKEN_BEFORE];
    job->shift = job->deflate ? (float)(left / m->count) : 0;
}

ALWAYS_INLINE lanes take_step_in_lanes(const iterating *job, uint32_t at, uint32_t count) {
    lanes residual = load(job->residual + at, count), move = load(job->move + at, count);
    lanes taken = residual - (load(job->next_move + at, count) - move);
    taken = job->weight * taken + job->weight_before * load(job->taken_before + at, count);
    taken = FLUSHED(taken + job->shift);
    move = FLUSHED(job->weight * move + job->weight_before * load(job->move_before + at, count));
    store(job->x + at, load(job->x + at, count) + move, count);
    store(job->move_before + at, move, count);
    store(job->taken_before + at, taken, count);
    store(job->residual + at, residual - taken, count);
    return residual - taken;
}

VECTORISED static void take_step(void *context, range states) {
    iterating *job = context;
    lanes low = (lanes){0} + INFINITY, high = -low;
    for (uint32_t at = states.begin; at < states.end; at += 4) {
        lanes left = at + 4 <= states.end ? take_step_in_lanes(job, at, 4)
                                          : take_step_in_lanes(job, at, states.end - at);
        low = pick(left < low, left, low);
        high = pick(left > high, left, high);
    }
    job->low[states.slot] = (float)smaller(smaller(low[0], low[1]), smaller(low[2], low[3]));
    job->high[states.slot] = (float)larger(larger(high[0], high[1]), larger(high[2], high[3]));
}

/* Returns the size of the residual, less `*middle`. */
static double sum_window(iterating *job, unsigned terms, double *middle) {
    equation *e = job->e;
    uint32_t n = e->chain->problem->n_states, ranges = 0;
    float *buffers[2] = {job->spare, job->spare + n + 1};
    job->next_move = job->residual;
    for (unsigned term = 0; term < terms; term++) {
        job->move = job->next_move;
        job->next_move = buffers[term % 2];
        job->measuring = term + 1 == terms;
        ranges = parallel_range(n, chain_work(e->chain), add_term, job);
    }
    moments found = gather_moments(job, ranges);
    choose_mix(job, &found);
    job->constant_before =
        job->weight_before * job->constant_before + job->shift / (1 - e->discount);
    e->constant += e->size * job->constant_before;
    e->work += (double)terms * (double)chain_work(e->chain) + 3.0 * n;
    double low = INFINITY, high = -INFINITY;
    for (ranges = parallel_range(n, 3 * (size_t)n, take_step, job); ranges-- > 0;) {
        low = smaller(low, job->low[ranges]);
        high = larger(high, job->high[ranges]);
    }
    *middle = job->deflate ? (low + high) / 2 : 0;
    return larger(high - *middle, *middle - low);
}

static void sum_windows(iterating *job) {
    equation *e = job->e;
    double goal = larger(e->goal / e->size, FINEST_REDUCTION), left = 1, middle = 0;
    double enough = larger(e->enough / e->size, goal);
    for (unsigned terms = FIRST_WINDOW;;) {
        double before = left;
        left = sum_window(job, terms, &middle);
        double aim = e->work < e->least_work ? goal : enough;
        if (!(left > aim) || e->work >= e->work_limit || control_interrupted(e->control))
            break;
        double needed = left < before ? terms * log(aim / left) / log(left / before) : INFINITY;
        terms = (unsigned)smaller(ceil(needed), LONGEST_WINDOW);
    }
    job->shift = (float)middle;
    e->constant += e->size * middle / (1 - e->discount);
    e->left = left <= enough ? smaller(e->enough, left * e->size) : left * e->size;
}

static void begin(void *context, range states) {
    iterating *job = context;
    double scale = 1 / job->e->size;
    for (uint32_t state = states.begin; state < states.end; state++) {
        job->residual[state] = (float)((scale * job->e->vector[state] + 1e-2) - 1e-2);
        job->x[state] = job->move_before[state] = job->taken_before[state] = 0;
    }
}

/* The residual is itself the next term. */
static void finish(void *context, range states) {
    iterating *job = context;
    for (uint32_t state = states.begin; state < states.end; state++)
        job->e->vector[state] =
            job->e->size * ((double)job->x[state] + (job->residual[state] - job->shift));
}

static bool sum_terms(equation *e, bool may_mix) {
    size_t n = e->chain->problem->n_states;
    scratch arrays = {0};
    iterating job; /* not zeroed: most of `parts` is never used */
    job.e = e;
    job.deflate = !e->chain->problem->ends && !e->componentwise;
    job.may_mix = may_mix;
    job.constant_before = 0;
    job.residual = scratch_new(&arrays, float, 6 * (n + 1));
    if (!job.residual)
        return false;
    job.spare = job.residual + (n + 1);
    job.x = job.residual + 3 * (n + 1);
    job.move_before = job.residual + 4 * (n + 1);
    job.taken_before = job.residual + 5 * (n + 1);
    job.residual[n] = job.spare[n] = job.spare[2 * n + 1] = 0;
    parallel_range((uint32_t)n, n, begin, &job);
    sum_windows(&job);
    parallel_range((uint32_t)n, n, finish, &job);
    scratch_free(&arrays);
    return true;
}

static bool solve(linear_solver *self, equation *e) {
    (void)self;
    return sum_terms(e, !e->componentwise);
}

linear_solver richardson_solver(void) {
    return (linear_solver){.name = MDPD_METHOD_RICHARDSON, .solve = solve};
}

bool sweep_equation(equation *e, unsigned sweeps) {
    e->work_limit = sweeps * (double)chain_work(e->chain);
    return sum_terms(e, false);
}
