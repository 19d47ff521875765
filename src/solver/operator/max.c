#include "solver/operator/max.h"

#include "solver/linear/chain.h"

#include <float.h>

/* Where a pair's Q-value comes from. The loop is compiled once for each. */
typedef enum q_source {
    REWARD_ALONE, /* all values are 0 */
    SHARED_ROW,
    OWN_ROW,
    OWN_SHORT_ROW, /* with no action gaps */
    Q_BOUND
} q_source;

typedef struct pass {
    const max_operator *t;
    const iterate *at;
    q_source source;
    backup parts[MOST_RANGES];
} pass;

/* Copies, so that the compiler knows that no store changes them. */
typedef struct inputs {
    problem p;
    elimination e;
    shared_rows shared;
    const double *values;
    uint32_t *choice;
} inputs;

ALWAYS_INLINE double q_value(const inputs *in, q_source source, uint32_t pair) {
    const problem *p = &in->p;
    if (source == REWARD_ALONE)
        return p->reward[pair];
    if (source == SHARED_ROW)
        return p->reward[pair] + in->shared.expectation[in->shared.row_of[pair]];
    if (source == Q_BOUND)
        return in->e.q_bounds[pair];
    if (source == OWN_ROW)
        return q_value_of(p, pair, in->values);
    size_t first = p->first_entry[pair];
    return p->reward[pair] + p->gamma * dot_short(p->probability + first, p->next + first,
                                                  p->first_entry[pair + 1] - first, in->values);
}

typedef struct ranking {
    double best, second;
    uint32_t pair;
} ranking;

ALWAYS_INLINE ranking rank_pairs(const inputs *in, q_source source, uint32_t state) {
    ranking top = {-INFINITY, -INFINITY, in->p.first_pair[state]};
    for (uint32_t pair = top.pair, end = in->p.first_pair[state + 1]; pair < end; pair++) {
        double q = q_value(in, source, pair);
        /* A mask, since compilers would branch here, and the branch cannot be predicted. */
        top.pair ^= (top.pair ^ pair) & -(uint32_t)(q > top.best);
        top.second = larger(top.second, smaller(top.best, q));
        top.best = larger(top.best, q);
    }
    return top;
}

ALWAYS_INLINE void take_choice(const inputs *in, uint32_t state, uint32_t pair, backup *part) {
    part->policy_changes += pair != in->choice[state];
    in->choice[state] = pair;
}

/* Picks the first pair that ties with the best, and returns the best Q-value. */
ALWAYS_INLINE double choose(const inputs *in, q_source source, uint32_t state, backup *part) {
    const elimination *e = &in->e;
    bool has_gaps = source != OWN_SHORT_ROW && e->gap;
    if (has_gaps && e->gap[state] > e->drift) {
        take_choice(in, state, e->incumbent[state], part);
        part->action_gap = smaller(part->action_gap, e->gap[state] - e->drift);
        return q_value(in, source, e->incumbent[state]);
    }
    ranking top = rank_pairs(in, source, state);
    double tied = top.best - tie_width(&in->p, top.pair, top.best);
    uint32_t pair = top.pair;
    part->action_gap = smaller(part->action_gap, top.best - top.second);
    if (top.second >= tied && pair > in->p.first_pair[state]) {
        double q;
        for (pair = in->p.first_pair[state]; (q = q_value(in, source, pair)) < tied;)
            pair++;
        part->loss = larger(part->loss, top.best - q);
    }
    take_choice(in, state, pair, part);
    if (has_gaps) {
        e->incumbent[state] = pair;
        e->gap[state] = e->drift + (top.best - top.second - safe_distance(e, top.best));
    }
    return top.best;
}

ALWAYS_INLINE void back_up_from(pass *job, range states, q_source source) {
    const max_operator *t = job->t;
    const inputs in = {*t->op.rows, t->elimination, t->shared, job->at->values, job->at->choice};
    double *improved = job->at->improved, step_cost = job->at->step_cost;
    backup part = {.low = INFINITY, .high = -INFINITY, .action_gap = INFINITY};
    for (uint32_t state = states.begin; state < states.end; state++) {
        double best;
        if (is_terminal(&in.p, state)) {
            best = worth_of(&in.p, state);
            in.choice[state] = NONE;
        } else {
            best = choose(&in, source, state, &part) - step_cost;
        }
        double change = best - in.values[state];
        improved[state] = best;
        part.low = smaller(part.low, change);
        part.high = larger(part.high, change);
        part.total_change += fabs(change);
        part.magnitude = larger(part.magnitude, fabs(best));
    }
    job->parts[states.slot] = part;
}

VECTORISED static void back_up_states(void *context, range states) {
    pass *job = context;
    switch (job->source) {
    case REWARD_ALONE:
        back_up_from(job, states, REWARD_ALONE);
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
    case Q_BOUND:
        elimination_update_bounds(&job->t->elimination, job->t->op.rows, job->at->values, states);
        back_up_from(job, states, Q_BOUND);
        break;
    }
}

VECTORISED static void sum_shared_rows(void *context, range rows) {
    const pass *job = context;
    const shared_rows *shared = &job->t->shared;
    const problem *p = job->t->op.rows;
    for (uint32_t row = rows.begin; row < rows.end; row++)
        shared->expectation[row] = p->gamma * expected(p, shared->pair_of[row], job->at->values);
}

static q_source pick_source(max_operator *t, const double *values) {
    const problem *p = t->op.rows;
    uint32_t zeros = 0;
    while (zeros < p->n_states && values[zeros] == 0)
        zeros++;
    if (zeros == p->n_states)
        return REWARD_ALONE;
    if (t->may_share_rows)
        shared_rows_find(&t->shared, p);
    t->may_share_rows = false;
    if (t->elimination.q_bounds)
        return Q_BOUND;
    if (t->shared.count)
        return SHARED_ROW;
    return p->longest_row <= SHORT_ROW && !t->elimination.gap ? OWN_SHORT_ROW : OWN_ROW;
}

/* A Q-value q is off by at most e V + r |reward| + ROUNDOFF |q|, where V bounds the values and
 * |reward| <= |q| + V. With its error added, q still rises with q, so the best pair's error covers
 * all the others: an action worth -1e9 costs nothing. DBL_MIN covers what underflowed. */
double max_rounding(const problem *p, const backup *last, double step_cost) {
    double residual = residual_of(last), values = last->magnitude + residual;
    double error =
        (expectation_error(p) + data_error(p)) * values +
        (data_error(p) + 3 * ROUNDOFF) * (last->magnitude + fabs(step_cost) + last->loss) +
        2 * ROUNDOFF * residual;
    return error + p->reward_slack + (values > 0 ? DBL_MIN : 0);
}

static bool apply(bellman_operator *op, iterate *at) {
    max_operator *t = (max_operator *)op;
    const problem *p = op->rows;
    pass job; /* not zeroed: most of `parts` is never used */
    job.t = t;
    job.at = at;
    job.source = pick_source(t, at->values);
    if (job.source == SHARED_ROW)
        parallel_range(t->shared.count, (size_t)t->shared.count * (p->n_entries / p->n_pairs),
                       sum_shared_rows, &job);
    if (t->elimination.gap)
        elimination_measure(&t->elimination, p, at->values);
    uint32_t ranges = parallel_states(p, back_up_states, &job);
    t->elimination.has_bounds = job.source == Q_BOUND;
    at->last = job.parts[0];
    for (uint32_t slot = 1; slot < ranges; slot++)
        at->last = backup_join(at->last, job.parts[slot]);
    at->last.rounding = max_rounding(p, &at->last, at->step_cost);
    /* Values that were once huge or not finite would spoil the elimination for good. */
    if (!isfinite(at->last.total_change) || t->elimination.margin > at->last.magnitude)
        elimination_forget(&t->elimination, p);
    return true;
}

static bool linearize(bellman_operator *op, const uint32_t *choice, chain *out) {
    return chain_follow(out, op->rows, choice);
}

bool max_operator_open(max_operator *t, const problem *p) {
    *t = (max_operator){.may_share_rows = rows_look_shared(p)};
    t->op = (bellman_operator){.n_states = p->n_states,
                               .gamma = p->gamma,
                               .work = 2.0 * p->n_pairs + (t->may_share_rows ? 0 : p->n_entries),
                               .rows = p,
                               .apply = apply,
                               .linearize = linearize};
    return elimination_open(&t->elimination, p, !t->may_share_rows);
}

void max_operator_close(max_operator *t) {
    shared_rows_free(&t->shared);
    scratch_free(&t->elimination.owned);
}

void max_operator_set_rewards(max_operator *t, const problem *p) {
    t->op.rows = p;
    elimination_forget(&t->elimination, p);
}

typedef struct q_job {
    const problem *p;
    const double *values;
    double *q_values;
} q_job;

VECTORISED static void fill_q_values(void *context, range pairs) {
    const q_job *job = context;
    for (uint32_t pair = pairs.begin; pair < pairs.end; pair++)
        job->q_values[pair] = q_value_of(job->p, pair, job->values);
}

void q_values_of(const problem *p, const double *values, double *q_values) {
    q_job job = {.p = p, .values = values};
    job.q_values = q_values;
    if (q_values)
        parallel_range(p->n_pairs, p->n_entries, fill_q_values, &job);
}
