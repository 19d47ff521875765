#include "solver/linear/series.h"

#include "solver/kernel.h"
#include "solver/parallel.h"
#include "solver/run.h"

#include <math.h>

/* Single precision cannot shrink the remainder much further than this. */
#define FINEST_REDUCTION 1e-6

/* Terms over which the rate is measured. */
enum {
    WINDOW = 4
};

typedef struct series {
    equation *e;
    float *term, *next_term, *sum; /* scaled by 1 / e->size */
    float shift;                   /* the constant part of `term` */
    float low[MOST_SPANS], high[MOST_SPANS];
} series;

ALWAYS_INLINE float row_sum(const chain_link *link, uint32_t length, const float *term) {
    float s0 = 0, s1 = 0, s2 = 0, s3 = 0;
    for (; length >= 4; length -= 4, link += 4) {
        s0 += link[0].probability * term[link[0].next];
        s1 += link[1].probability * term[link[1].next];
        s2 += link[2].probability * term[link[2].next];
        s3 += link[3].probability * term[link[3].next];
    }
    for (; length; length--, link++)
        s0 += link->probability * term[link->next];
    return (s0 + s1) + (s2 + s3);
}

VECTORISED static void add_term(void *context, span states) {
    series *job = context;
    const chain c = *job->e->chain;
    const float *term = job->term, shift = job->shift, discount = (float)job->e->discount;
    float *next_term = job->next_term, *sum = job->sum, low = INFINITY, high = -INFINITY;
    for (uint32_t state = states.begin; state < states.end; state++) {
        float value = discount * (row_sum(c.links + c.start[state], c.length[state], term) - shift);
        value = (value + 1e-14F) - 1e-14F; /* flushes what would become subnormal, and slow */
        sum[state] += term[state] - shift;
        next_term[state] = value;
        low = value < low ? value : low;
        high = value > high ? value : high;
    }
    job->low[states.slot] = low;
    job->high[states.slot] = high;
}

static void load(void *context, span states) {
    series *job = context;
    double scale = 1 / job->e->size;
    for (uint32_t state = states.begin; state < states.end; state++) {
        job->term[state] = (float)((scale * job->e->residual[state] + 1e-6) - 1e-6);
        job->sum[state] = 0;
    }
}

static void unload(void *context, span states) {
    series *job = context;
    for (uint32_t state = states.begin; state < states.end; state++)
        job->e->residual[state] =
            job->e->size * ((double)job->sum[state] + (job->term[state] - job->shift));
}

/* Returns the size of the new term, less its constant part. */
static double advance(series *job, bool deflate, size_t work) {
    uint32_t spans = parallel_range(job->e->chain->problem->n_states, work, add_term, job);
    double low = INFINITY, high = -INFINITY;
    for (uint32_t slot = 0; slot < spans; slot++) {
        low = smaller(low, job->low[slot]);
        high = larger(high, job->high[slot]);
    }
    float *spare = job->term;
    job->term = job->next_term;
    job->next_term = spare;
    job->shift = deflate ? (float)((low + high) / 2) : 0;
    return larger(high - job->shift, job->shift - low);
}

static void sum_terms(series *job, bool deflate, unsigned most_terms) {
    equation *e = job->e;
    size_t work = e->chain->n_links + 3 * (size_t)e->chain->problem->n_states;
    double enough = larger(e->enough / e->size, FINEST_REDUCTION), left = 1, earlier = 1;
    for (unsigned terms = 1; terms <= most_terms && left > enough; terms++) {
        left = advance(job, deflate, work);
        e->constant += e->size * job->shift / (1 - e->discount);
        e->work += (double)work;
        if (terms % WINDOW)
            continue;
        double terms_needed =
            left < earlier ? WINDOW * log(enough / left) / log(left / earlier) : INFINITY;
        if (terms_needed * (double)work > e->work_limit || run_interrupted(e->run))
            break;
        earlier = left;
    }
    e->left = left <= enough ? smaller(e->enough, left * e->size) : left * e->size;
}

bool series_solve(equation *e, bool deflate, unsigned most_terms) {
    uint32_t n = e->chain->problem->n_states;
    scratch arrays = {0};
    series job;
    job.e = e;
    job.shift = 0;
    job.term = scratch_new(&arrays, float, (size_t)n + 1);
    job.next_term = scratch_new(&arrays, float, (size_t)n + 1);
    job.sum = scratch_new(&arrays, float, n);
    bool ready = !arrays.failed;
    if (ready) {
        job.term[n] = job.next_term[n] = 0;
        parallel_range(n, n, load, &job);
        sum_terms(&job, deflate, most_terms);
        parallel_range(n, n, unload, &job);
    }
    scratch_free(&arrays);
    return ready;
}
