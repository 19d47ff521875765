#include "solver/search/soft_step.h"

#include "solver/tuning.h"

void soft_search_open(soft_search *s, control *c, const general_operator *t, iterate *at) {
    *s = (soft_search){.control = c, .t = t, .at = at};
}

void soft_search_close(soft_search *s) {
    if (s->linear.at)
        strategy_close(&s->linear);
    problem_free(&s->mixed.chain);
}

/* ---- The chain */

static bool mixture_open(mixture *m, const problem *p) {
    size_t n = p->n_states, room = ENTRY_PADDING;
    for (uint32_t state = 0; state < n; state++) {
        size_t entries = first_entry_of(p, state + 1) - first_entry_of(p, state);
        room += entries < n + 1 ? entries : n + 1;
    }
    problem *c = &m->chain;
    *c = (problem){.n_states = n, .gamma = p->gamma, .possible = ANY_VALUE, .ends = p->ends};
    c->first_pair = m->first_pair = scratch_new(&c->owned, uint32_t, n + 1);
    c->first_entry = m->first_entry = scratch_new(&c->owned, uint32_t, n + 1);
    c->next = m->next = scratch_new(&c->owned, uint32_t, room);
    c->probability = m->probability = scratch_new(&c->owned, double, room);
    c->reward = scratch_zero(&c->owned, double, n);
    m->pair = scratch_new(&c->owned, uint32_t, n);
    m->slot = scratch_zero(&c->owned, uint32_t, n + 1);
    m->is_mixed = scratch_new(&c->owned, bool, p->n_pairs);
    if (c->owned.failed)
        return false;
    m->first_pair[0] = m->first_entry[0] = 0;
    for (uint32_t state = 0; state < n; m->first_pair[++state] = c->n_pairs)
        m->pair[state] = is_terminal(p, state) ? NONE : c->n_pairs++;
    return true;
}

/* Whether a long row leads to the same states as the one at `begin`. A run of states is known by
 * its ends, where that one is the copy of a single row. */
ALWAYS_INLINE bool has_same_links(const mixture *m, const problem *p, const uint32_t *next,
                                  uint32_t length, uint32_t begin, uint32_t copied) {
    const uint32_t *own = m->next + begin;
    bool is_run = p->rows_sorted && length == copied && next[length - 1] - next[0] == length - 1;
    return is_run ? next[0] == own[0] && next[length - 1] == own[length - 1]
                  : !memcmp(next, own, length * sizeof *next);
}

/* Adds a weighted row to the one that runs from `begin` to `end`, whose first part had `copied`
 * entries. Returns its new end. */
ALWAYS_INLINE uint32_t add_row(const mixture *m, const problem *p, uint32_t pair, double weight,
                               uint32_t begin, uint32_t copied, uint32_t end) {
    uint32_t first = p->first_entry[pair], length = row_length(p, pair);
    const uint32_t *next = p->next + first;
    const double *probability = p->probability + first;
    if (length >= 16 && length == end - begin &&
        has_same_links(m, p, next, length, begin, copied)) {
        double *sum = m->probability + begin;
        uint32_t i = 0;
        for (; i + 4 <= length; i += 4)
            *(quad *)(sum + i) += weight * *(const quad *)(probability + i);
        for (; i < length; i++)
            sum[i] += weight * probability[i];
        return end;
    }
    for (uint32_t i = 0; i < length; i++) {
        uint32_t at = m->slot[next[i]];
        if (at - begin >= end - begin || m->next[at] != next[i]) {
            m->next[at = m->slot[next[i]] = end++] = next[i];
            m->probability[at] = 0;
        }
        m->probability[at] += weight * probability[i];
    }
    return end;
}

VECTORISED static void mix(mixture *m, const problem *p, const double *weights) {
    problem *c = &m->chain;
    uint32_t end = c->longest_row = 0;
    for (uint32_t state = 0; state < p->n_states; state++) {
        uint32_t begin = end, copied = 0;
        FOR_EACH_PAIR (pair, p, state) {
            if (!m->is_mixed[pair])
                continue;
            double weight = weights[pair] > LEAST_WEIGHT ? weights[pair] : 0;
            end = add_row(m, p, pair, weight, begin, copied, end);
            copied = copied ? copied : end - begin;
        }
        m->first_entry[m->first_pair[state + 1]] = end;
        c->longest_row = end - begin > c->longest_row ? end - begin : c->longest_row;
    }
    c->n_entries = end;
    memset(m->next + end, 0, ENTRY_PADDING * sizeof *m->next);
    memset(m->probability + end, 0, ENTRY_PADDING * sizeof *m->probability);
}

/* Every row has changed, and perhaps its length. */
static bool follow_mixture(soft_search *s) {
    chain *c = &s->linear.chain;
    size_t rows_changed = c->rows_changed;
    chain_close(c);
    *c = (chain){.is_bare = c->is_bare};
    bool followed = chain_follow(c, &s->mixed.chain, s->mixed.pair);
    c->rows_changed += rows_changed;
    c->pattern = ++s->patterns;
    return followed;
}

/* Exact factors are worth keeping the pattern for, until a pair outside it gains some weight. */
static bool keeps_pattern(const soft_search *s, const problem *p, const double *weights) {
    if (!strategy_uses(&s->linear, MDPD_METHOD_SPARSE_LU) || !s->linear.exact.ready)
        return false;
    bool keeps = true;
    for (uint32_t pair = 0; pair < p->n_pairs; pair++)
        keeps &= s->mixed.is_mixed[pair] | (weights[pair] <= LEAST_WEIGHT);
    return keeps;
}

static bool linearize(soft_search *s) {
    const problem *p = &s->t->robust.sets->rows;
    bool is_first = !s->linear.at;
    if (!is_first && s->t->soft.given.weigh)
        return true;
    if (is_first && !mixture_open(&s->mixed, p))
        return false;
    const double *weights = (const double *)s->t->soft.weights.data;
    if (!is_first && keeps_pattern(s, p, weights)) {
        mix(&s->mixed, p, weights);
        s->linear.chain.rows_changed += p->n_states; /* the direct solver reads no packed rows */
        return true;
    }
    for (uint32_t pair = 0; pair < p->n_pairs; pair++)
        s->mixed.is_mixed[pair] = weights[pair] > LEAST_WEIGHT;
    mix(&s->mixed, p, weights);
    if (is_first) {
        s->linear_op = *s->t->op;
        s->linear_op.rows = &s->mixed.chain;
        s->linear_at.op = &s->linear_op;
        strategy_open(&s->linear, &s->linear_at);
        strategy_choose_first(&s->linear, s->control);
        strategy_expect_one_pattern(&s->linear);
    }
    return follow_mixture(s);
}

/* ---- The step */

/* The forcing term. A step can be expected to leave about residual / temperature of the residual,
 * so a finer solve would be wasted. */
static double reduction_wanted(const soft_search *s, step_request request) {
    if (s->t->soft.given.weigh)
        return 0;
    double overdue = larger(0, (double)request.idle - LEAST_PATIENCE);
    return smaller(ROUGHEST_SOFT_REDUCTION, request.residual / s->t->soft.temperature / 8) *
           pow(0.3, overdue);
}

/* With the last step's chain, a step gains about half as much as that one did (the chord method).
 * That may be enough for the end. */
static bool last_chain_will_do(const soft_search *s, step_request request) {
    return 4 * request.residual * (request.residual / s->last_residual) < request.goal;
}

bool soft_step(soft_search *s, step_request request) {
    iterate *at = s->at;
    if (!(s->linear.at && last_chain_will_do(s, request)) && !linearize(s))
        return false;
    s->last_residual = request.residual;
    s->linear_at.values = at->values;
    if (request.idle > 2 * (uint64_t)LEAST_PATIENCE)
        strategy_note_setback(&s->linear);
    for (uint32_t state = 0; state < at->op->n_states; state++)
        at->improved[state] -= at->values[state];
    double goal = smaller(request.goal, request.residual / 2) / 2;
    equation e = {.chain = &s->linear.chain,
                  .discount = at->op->gamma,
                  .vector = at->improved,
                  .size = request.residual,
                  .enough = larger(reduction_wanted(s, request) * request.residual, goal),
                  .goal = goal,
                  .componentwise = request.componentwise,
                  .control = s->control};
    if (!strategy_prepare(&s->linear, &e, false) || !strategy_solve(&s->linear, &e))
        return false;
    for (uint32_t state = 0; state < at->op->n_states; state++)
        at->values[state] =
            clamped(at->values[state] + (at->improved[state] + e.constant), ANY_VALUE);
    return true;
}
