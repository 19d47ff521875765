#include "solver/bellman.h"

#include "solver/kernel.h"
#include "solver/parallel.h"

#include <float.h>
#include <math.h>

enum {
    LONG_ROW = 6,           /* entries, from which a test to skip a pair costs less than its sum */
    LEAST_WORK_A_LEAD = 40, /* entries a state, from which keeping its lead pays */
    LEAST_ENTRIES_TO_SCREEN = 1 << 17, /* fewer stay in the cache, where they are cheap to sum */
    LOOK_AHEAD = 16,                   /* rows between a fetch and its sum */
    BATCH = 512
};

/* How a pair's expectation is had. The loop is compiled once for each. */
typedef enum row_source {
    ALL_ZERO,
    SHARED_ROW,
    OWN_ROW,
    OWN_SHORT_ROW, /* with no leads and no shortfall */
    SCREENED       /* from b->q_bounds */
} row_source;

typedef struct pass {
    bellman *b;
    row_source source;
    double rise;    /* no Q-value has risen by more since the last backup */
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
    if (source == SCREENED)
        return b->q_bounds[pair];
    size_t first = p->first_entry[pair];
    if (source == OWN_SHORT_ROW)
        return p->reward[pair] + p->gamma * dot_short(p->probability + first, p->next + first,
                                                      p->first_entry[pair + 1] - first, b->values);
    return p->reward[pair] + p->gamma * expected(p, pair, b->values);
}

/* Q-values closer than this to `q` cannot be told from it. */
ALWAYS_INLINE double tie_width(const problem *p, uint32_t pair, double q) {
    return 8 * ROUNDOFF * (fabs(q) + fabs(p->reward[pair])) +
           (p->shortfall ? p->shortfall[pair] : 0);
}

/* ---- Screening: a pair is summed only if its last Q-value, plus all that it may have risen since,
 * reaches the incumbent's. The rows that are left lie far apart, so they are fetched in batches. */

typedef struct batch {
    uint32_t pairs[BATCH], count;
    double q_values[BATCH];
} batch;

ALWAYS_INLINE void fetch_row(const problem *p, uint32_t pair) {
    uint32_t first = p->first_entry[pair], last = p->first_entry[pair + 1] - 1;
    uint32_t far = last < first + 24 ? last : first + 24, middle = (first + far) / 2;
    __builtin_prefetch(p->probability + first);
    __builtin_prefetch(p->probability + middle);
    __builtin_prefetch(p->probability + far);
    __builtin_prefetch(p->next + first);
    __builtin_prefetch(p->next + far);
}

VECTORISED static void sum_batch(const bellman *shared, batch *rows) {
    const bellman b = *shared;
    const problem p = *b.problem;
    for (uint32_t i = 0, count = rows->count; i < count + LOOK_AHEAD; i++) {
        if (i < count)
            fetch_row(&p, rows->pairs[i]);
        if (i >= LOOK_AHEAD)
            rows->q_values[i - LOOK_AHEAD] = q_value(&b, &p, OWN_ROW, rows->pairs[i - LOOK_AHEAD]);
    }
}

static void store_batch(const bellman *b, batch *rows) {
    sum_batch(b, rows);
    for (uint32_t i = 0; i < rows->count; i++)
        b->q_bounds[rows->pairs[i]] = rows->q_values[i];
    rows->count = 0;
}

ALWAYS_INLINE void screen_state(const pass *job, const problem *p, uint32_t state,
                                uint32_t incumbent, double q, batch *rivals) {
    const bellman *b = job->b;
    const double *last_bounds = b->last_bounds;
    bool afresh = last_bounds == p->reward;
    double ceiling = job->ceiling, rise = afresh ? job->rise : b->risen[state] + job->rise;
    double *q_bounds = b->q_bounds, useful = q - job->caution - 4 * tie_width(p, incumbent, q);
    bool leads = !afresh && b->lead[state] > b->drift;
    b->risen[state] = leads ? rise : 0;
    if (leads) {
        q_bounds[incumbent] = q;
        return;
    }
    uint32_t count = rivals->count;
    for (uint32_t pair = p->first_pair[state], end = p->first_pair[state + 1]; pair < end; pair++) {
        double bound = smaller(last_bounds[pair] + rise, p->reward[pair] + ceiling);
        bound += 4 * ROUNDOFF * fabs(bound);
        q_bounds[pair] = bound;
        rivals->pairs[count] = pair;
        count += (bound >= useful) & (pair != incumbent);
        if (count == BATCH) {
            rivals->count = count;
            store_batch(job->b, rivals);
            count = 0;
        }
    }
    rivals->count = count;
    q_bounds[incumbent] = q;
}

static void screen_states(const pass *job, span states) {
    const problem p = *job->b->problem;
    const uint32_t *choice = job->b->choice;
    batch incumbents, rivals;
    rivals.count = 0;
    for (uint32_t begin = states.begin, end; begin < states.end; begin = end) {
        end = states.end - begin < BATCH ? states.end : begin + BATCH;
        incumbents.count = 0;
        for (uint32_t state = begin; state < end; state++)
            if (!is_terminal(&p, state))
                incumbents.pairs[incumbents.count++] =
                    choice[state] == NONE ? p.first_pair[state] : choice[state];
        sum_batch(job->b, &incumbents);
        for (uint32_t state = begin, i = 0; state < end; state++)
            if (!is_terminal(&p, state)) {
                screen_state(job, &p, state, incumbents.pairs[i], incumbents.q_values[i], &rivals);
                i++;
            }
    }
    store_batch(job->b, &rivals);
}

ALWAYS_INLINE ranking rank_pairs(const bellman *b, const problem *p, row_source source,
                                 uint32_t state) {
    ranking top = {-INFINITY, -INFINITY, p->first_pair[state]};
    for (uint32_t pair = top.pair, end = p->first_pair[state + 1]; pair < end; pair++) {
        double q = q_value(b, p, source, pair);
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
    ranking top = rank_pairs(b, p, source, state);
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
    bellman b = *job->b;
    problem p = *b.problem;
    if (source == OWN_SHORT_ROW) { /* so that the compiler drops what tests them */
        b.lead = NULL;
        p.shortfall = NULL;
    }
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
    case OWN_SHORT_ROW:
        back_up_from(job, states, OWN_SHORT_ROW);
        break;
    case SCREENED:
        screen_states(job, states);
        back_up_from(job, states, SCREENED);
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
    job->caution = 16 * expectation_error(p) * (size + larger(most, -least) + b->drift);
    job->rise = p->gamma * most + job->caution;
    job->ceiling = p->gamma * top + job->caution;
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
    if (b->q_bounds)
        return SCREENED;
    if (!b->shared.count)
        return p->longest_row <= SHORT_ROW && !b->lead && !p->shortfall ? OWN_SHORT_ROW : OWN_ROW;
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
    job.rise = job.ceiling = job.caution = 0;
    if (b->previous)
        measure_drift(b, &job);
    uint32_t spans = parallel_states(b->problem, back_up_states, &job);
    b->last_bounds = job.source == SCREENED ? b->q_bounds : b->problem->reward;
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
    b->last_bounds = p->reward;
    if (!b->may_share_rows && p->n_entries >= LEAST_ENTRIES_TO_SCREEN &&
        p->n_entries / LONG_ROW >= p->n_pairs && p->n_pairs >= 2 * n)
        b->q_bounds = scratch_new(&b->owned, double, p->n_pairs);
    if (b->q_bounds)
        b->risen = scratch_new(&b->owned, double, n);
    if (b->q_bounds || (p->n_entries / LEAST_WORK_A_LEAD >= n && p->n_pairs > n)) {
        b->lead = scratch_zero(&b->owned, double, n);
        b->previous = scratch_zero(&b->owned, double, n + 1);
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
    b->last_bounds = b->problem->reward;
    if (b->previous)
        memset(b->previous, 0, b->problem->n_states * sizeof *b->previous);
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
