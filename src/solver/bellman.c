#include "solver/bellman.h"

#include "solver/kernel.h"
#include "solver/parallel.h"

#include <float.h>
#include <math.h>

enum {
    LONG_ROW = 32,         /* entries, from which a test to skip a pair costs less than its sum */
    LEAST_WORK_A_LEAD = 24 /* entries a state, from which keeping its lead pays */
};

/* How a pair's expectation is had. The loop is compiled once for each. */
typedef enum row_source {
    ALL_ZERO,
    SHARED_ROW,
    OWN_ROW,
    OWN_LONG_ROW
} row_source;

typedef struct pass {
    bellman *b;
    row_source source;
    double ceiling; /* no discounted expectation is higher */
    double caution; /* far above the rounding of any expectation */
    backup parts[MOST_SPANS];
} pass;

typedef struct ranking {
    double best, second;
    uint32_t pair;
} ranking;

ALWAYS_INLINE double q_value(const bellman *b, const problem *p, row_source source, uint32_t pair) {
    if (source == ALL_ZERO)
        return p->reward[pair];
    if (source == SHARED_ROW)
        return p->reward[pair] + b->shared.expectation[b->shared.row_of[pair]];
    return p->reward[pair] + p->gamma * expected(p, pair, b->values);
}

/* Q-values closer than this to `q` cannot be told from it. */
ALWAYS_INLINE double tie_width(const problem *p, uint32_t pair, double q) {
    return 8 * ROUNDOFF * (fabs(q) + fabs(p->reward[pair])) +
           (p->shortfall ? p->shortfall[pair] : 0);
}

/* A pair with a lower reward cannot match the incumbent, wherever it leads. */
ALWAYS_INLINE double least_useful_reward(const pass *job, const problem *p, uint32_t incumbent) {
    if (incumbent == NONE)
        return -INFINITY;
    double q = q_value(job->b, p, OWN_ROW, incumbent);
    return q - job->ceiling - job->caution - 4 * tie_width(p, incumbent, q);
}

ALWAYS_INLINE ranking rank_pairs(const pass *job, const bellman *b, const problem *p,
                                 row_source source, uint32_t state) {
    double useful = source == OWN_LONG_ROW ? least_useful_reward(job, p, b->choice[state]) : 0;
    ranking top = {-INFINITY, -INFINITY, p->first_pair[state]};
    for (uint32_t pair = top.pair, end = p->first_pair[state + 1]; pair < end; pair++) {
        bool hopeless = source == OWN_LONG_ROW && p->reward[pair] < useful;
        double q = hopeless ? p->reward[pair] + job->ceiling : q_value(b, p, source, pair);
        /* A mask, since compilers would branch here, and the branch cannot be predicted. */
        top.pair ^= (top.pair ^ pair) & -(uint32_t)(q > top.best);
        top.second = larger(top.second, smaller(top.best, q));
        top.best = larger(top.best, q);
    }
    return top;
}

/* Picks the state's pair and returns its improved value. */
ALWAYS_INLINE double choose(const pass *job, const bellman *b, const problem *p, row_source source,
                            uint32_t state, backup *part) {
    if (b->lead && b->lead[state] > b->drift) {
        if (p->shortfall)
            part->loss = larger(part->loss, p->shortfall[b->choice[state]]);
        return q_value(b, p, source, b->choice[state]);
    }
    ranking top = rank_pairs(job, b, p, source, state);
    double width = tie_width(p, top.pair, top.best), q = top.best;
    uint32_t pair = top.pair;
    if (top.second >= top.best - width && pair > p->first_pair[state])
        for (pair = p->first_pair[state]; (q = q_value(b, p, source, pair)) < top.best - width;)
            pair++;
    part->loss = larger(part->loss, top.best - q + (p->shortfall ? p->shortfall[pair] : 0));
    part->policy_changes += pair != b->choice[state];
    b->choice[state] = pair;
    if (b->lead)
        b->lead[state] = b->drift + (top.best - top.second - 4 * width - job->caution);
    return top.best;
}

ALWAYS_INLINE void back_up_from(pass *job, span states, row_source source) {
    /* Copies, so that the compiler knows that no store below changes them. */
    const bellman b = *job->b;
    const problem p = *b.problem;
    backup part = {.low = INFINITY, .high = -INFINITY};
    for (uint32_t state = states.begin; state < states.end; state++) {
        double value = b.values[state];
        double best =
            is_terminal(&p, state) ? value : choose(job, &b, &p, source, state, &part) - b.toll;
        b.improved[state] = best;
        part.low = smaller(part.low, best - value);
        part.high = larger(part.high, best - value);
        part.total_change += fabs(best - value);
        part.magnitude = larger(part.magnitude, fabs(best));
    }
    job->parts[states.slot] = part;
}

VECTORISED static void back_up_states(void *context, span states) {
    pass *job = context;
    switch (job->source) {
    case ALL_ZERO:
        back_up_from(job, states, ALL_ZERO);
        break;
    case SHARED_ROW:
        back_up_from(job, states, SHARED_ROW);
        break;
    case OWN_ROW:
        back_up_from(job, states, OWN_ROW);
        break;
    case OWN_LONG_ROW:
        back_up_from(job, states, OWN_LONG_ROW);
        break;
    }
}

VECTORISED static void sum_shared_rows(void *context, span rows) {
    const bellman *b = context;
    for (uint32_t row = rows.begin; row < rows.end; row++)
        b->shared.expectation[row] =
            b->problem->gamma * expected(b->problem, b->shared.pair_of[row], b->values);
}

/* Two Q-values of a state move apart by at most gamma times the spread of the values' movement
 * (Hastings' test). */
static void measure_drift(bellman *b, pass *job) {
    const problem *p = b->problem;
    double top = -INFINITY, size = 0, least = INFINITY, most = -INFINITY;
    for (uint32_t state = 0; state < p->n_states + p->ends; state++) {
        double value = b->values[state], moved = value - b->previous[state];
        top = larger(top, value);
        size = larger(size, fabs(value));
        least = smaller(least, moved);
        most = larger(most, moved);
        b->previous[state] = value;
    }
    job->ceiling = p->gamma * top;
    job->caution = 16 * expectation_error(p) * (size + larger(most, -least) + b->drift);
    b->drift += p->gamma * (most - least) + job->caution;
}

static row_source prepare_rows(bellman *b) {
    const problem *p = b->problem;
    uint32_t zeros = 0;
    while (zeros < p->n_states && b->values[zeros] == 0)
        zeros++;
    if (zeros == p->n_states)
        return ALL_ZERO;
    if (b->may_share_rows)
        shared_rows_find(&b->shared, p);
    b->may_share_rows = false;
    if (!b->shared.count)
        return b->lead && p->n_entries / LONG_ROW >= p->n_pairs ? OWN_LONG_ROW : OWN_ROW;
    size_t work = (size_t)b->shared.count * (p->n_entries / p->n_pairs);
    parallel_range(b->shared.count, work, sum_shared_rows, b);
    return SHARED_ROW;
}

/* A Q-value q is off by at most e V + r |reward| + ROUNDOFF |q|, where V bounds the values and
 * |reward| <= |q| + V. With its error added, q still rises with q, so the best pair's error covers
 * all the others: an action worth -1e9 costs nothing. */
static double rounding_of(const bellman *b, const backup *last) {
    const problem *p = b->problem;
    double residual = residual_of(last), values = last->magnitude + residual;
    double error =
        (expectation_error(p) + MODEL_RELATIVE_ERROR) * values +
        (MODEL_RELATIVE_ERROR + 3 * ROUNDOFF) * (last->magnitude + fabs(b->toll) + last->loss) +
        2 * ROUNDOFF * residual;
    return error + p->reward_slack + (values > 0 ? DBL_MIN : 0);
}

void bellman_backup(bellman *b) {
    pass job; /* not zeroed: most of `parts` is never used */
    job.b = b;
    job.source = prepare_rows(b);
    job.ceiling = job.caution = 0;
    if (b->lead)
        measure_drift(b, &job);
    uint32_t spans = parallel_states(b->problem, back_up_states, &job);
    backup all = job.parts[0];
    for (const backup *part = job.parts + 1; part < job.parts + spans; part++) {
        all.low = smaller(all.low, part->low);
        all.high = larger(all.high, part->high);
        all.total_change += part->total_change;
        all.magnitude = larger(all.magnitude, part->magnitude);
        all.policy_changes += part->policy_changes;
        all.loss = larger(all.loss, part->loss);
    }
    all.rounding = rounding_of(b, &all);
    b->last = all;
}

bool bellman_open(bellman *b, const problem *p, const double *initial, double sign) {
    size_t n = p->n_states;
    *b = (bellman){.problem = p, .may_share_rows = rows_look_shared(p)};
    b->work = b->may_share_rows ? 2.0 * p->n_pairs : (double)p->n_entries + 2.0 * p->n_pairs;
    b->values = scratch_zero(&b->owned, double, n + 1);
    b->improved = scratch_new(&b->owned, double, n + 1);
    b->choice = scratch_new(&b->owned, uint32_t, n);
    if (p->n_entries / LEAST_WORK_A_LEAD >= n && p->n_pairs > n) {
        b->previous = scratch_zero(&b->owned, double, n + 1);
        b->lead = scratch_zero(&b->owned, double, n);
    }
    if (b->owned.failed)
        return false;
    b->improved[n] = 0;
    memset(b->choice, 0xff, n * sizeof *b->choice);
    for (uint32_t state = 0; (initial || p->worth) && state < n; state++) {
        if (is_terminal(p, state))
            b->values[state] = worth_of(p, state);
        else if (initial)
            b->values[state] = sign * initial[state];
    }
    return true;
}

void bellman_close(bellman *b) {
    shared_rows_free(&b->shared);
    scratch_free(&b->owned);
}

void bellman_advance(bellman *b) {
    double *spare = b->values;
    b->values = b->improved;
    b->improved = spare;
}

void bellman_forget_leads(bellman *b) {
    b->drift = 0;
    if (b->lead)
        memset(b->lead, 0, b->problem->n_states * sizeof *b->lead);
}

typedef struct q_job {
    const problem *p;
    const double *values;
    double *q_values;
} q_job;

VECTORISED static void fill_q_values(void *context, span pairs) {
    const q_job *job = context;
    for (uint32_t pair = pairs.begin; pair < pairs.end; pair++)
        job->q_values[pair] =
            job->p->reward[pair] + job->p->gamma * expected(job->p, pair, job->values);
}

void q_values_of(const problem *p, const double *values, double *q_values) {
    q_job job = {.p = p, .values = values};
    job.q_values = q_values;
    parallel_range(p->n_pairs, p->n_entries, fill_q_values, &job);
}
