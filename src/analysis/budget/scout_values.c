/* What the scout's policy earns: from the factors of a narrow model, and by sweeps in a wide one
 * that mixes or ends quickly. */
#include "analysis/budget/scout.h"
#include "base/extremes.h"
#include "solver/kernel.h"

/* Sweeps aim for this share of each amount's size; where no discount counts the steps, for the
 * second. */
#define DISCOUNTED_ACCURACY 1e-10
#define UNDISCOUNTED_ACCURACY 1e-13
/* In the multiplications of band_work: all the sweeps of an entry; and the most for a band. */
#define SWEEPING_WORK_AN_ENTRY 250.0
#define MOST_FACTORING_WORK 4e6
/* Relative values lose a digit for each factor of ten in the steps to the anchor. */
#define MOST_STEPS_A_STATE 100.0

enum {
    ROUGH_SWEEPS = 4,
    SWEEPS_BETWEEN_CHECKS = 4,
    MOST_SWEEPS = 200
};

/* ---- Factors */

/* A state that stays for ever and earns nothing ends the run too. */
static bool ends_at(const scout *s, uint32_t state) {
    uint32_t pair = s->pair[state];
    if (pair == NONE || s->is_average)
        return pair == NONE || state == s->anchor;
    return row_length(&s->rows, pair) == 1 && s->rows.next[s->rows.first_entry[pair]] == state &&
           sum_of_lanes((quad[]){SIZE_OF(s->paid[pair])}) == 0;
}

/* False if the policy may never end. */
static bool factorise(scout *s) {
    const problem p = s->rows;
    band *b = &s->factors;
    band_clear(b);
    for (uint32_t state = 0; state < p.n_states; state++) {
        double *row = band_row(b, state), *leak = &b->leak[state];
        bool ends = ends_at(s, state);
        *leak = ends ? 1 : 1 - p.gamma;
        if (!ends)
            FOR_EACH_ENTRY (entry, &p, s->pair[state])
                *(p.next[entry] == p.n_states ? leak : row + p.next[entry]) +=
                    p.gamma * p.probability[entry];
    }
    return band_eliminate(b);
}

/* Sets `values` to what is earned until the end, or until the anchor. */
static void add_up_payments(scout *s) {
    for (uint32_t state = 0; state < s->rows.n_states; state++) {
        if (s->pair[state] != NONE)
            s->values[state] = s->paid[s->pair[state]];
        else
            s->values[state] = s->worth[state];
        if (s->is_average)
            s->values[state][STEPS_LANE] = 1;
    }
    if (s->is_average)
        s->values[s->anchor] = (quad){0};
    band_solve(&s->factors, s->values);
}

/* False if the policy may never end, or under the average criterion is long in coming to the
 * anchor. */
static bool try_factors(scout *s) {
    if (!factorise(s))
        return false;
    add_up_payments(s);
    bool is_soon = true;
    for (uint32_t state = 0; s->is_average && state < s->rows.n_states; state++)
        is_soon &= s->values[state][STEPS_LANE] <= MOST_STEPS_A_STATE * s->rows.n_states;
    return is_soon;
}

/* To the state where most time is spent on the way to the old one. */
static void move_anchor(scout *s) {
    uint32_t n = s->rows.n_states;
    double *visits = (double *)s->swept;
    for (uint32_t state = 0; state < n; state++)
        visits[state] = 1;
    band_solve_transposed(&s->factors, visits);
    for (uint32_t state = 0; state < n; state++)
        s->anchor = visits[state] > visits[s->anchor] ? state : s->anchor;
}

/* A gain is what a return to the anchor earns, over the steps that it takes. */
static void take_out_gain(scout *s) {
    quad round;
    find_q_value(&s->rows, s->pair[s->anchor], s->paid, s->values, &round);
    round[STEPS_LANE] += 1;
    s->gain = round / round[STEPS_LANE];
    for (uint32_t state = 0; state < s->rows.n_states; state++)
        s->values[state] -= s->gain * s->values[state][STEPS_LANE];
}

static valuation evaluate_by_factors(scout *s) {
    s->call->methods |= 1u << MDPD_METHOD_SPARSE_LU;
    bool is_solved = try_factors(s);
    if (s->is_average && !is_solved) {
        move_anchor(s);
        is_solved = try_factors(s);
    }
    if (s->is_average && is_solved)
        take_out_gain(s);
    s->error = (quad){0};
    return is_solved ? VALUES_SETTLED : VALUES_FAILED;
}

/* ---- Sweeps */

ALWAYS_INLINE void sweep(const scout *s, const quad *from, quad *to) {
    const problem p = s->rows;
    const quad *paid = s->paid;
    const uint32_t *policy = s->pair;
    for (uint32_t state = 0; state < p.n_states; state++) {
        if (policy[state] == NONE)
            to[state] = s->worth[state];
        else
            find_q_value(&p, policy[state], paid, from, to + state);
    }
}

/* Judges the last sweep, which came from `swept`. Where no run ends, the changes become equal long
 * before they vanish, and the rest of their series is added at once (MacQueen). */
ALWAYS_INLINE bool extrapolate(scout *s) {
    const size_t n = s->rows.n_states;
    quad *values = s->values, mean = {0}, apart = {0}, size;
    const quad *before = s->swept;
    for (size_t state = 0; !s->rows.ends && state < n; state++)
        mean += values[state] - before[state];
    s->gain = mean /= (double)n;
    double gamma = s->rows.gamma, steps = gamma < 1 ? gamma / (1 - gamma) : 1;
    quad shift = steps * mean;
    if (s->is_average)
        shift = -values[0];
    size = SIZE_OF(mean);
    for (size_t state = 0; state < n; state++) {
        raise_lanes(&apart, (quad[]){SIZE_OF(values[state] - before[state] - mean)});
        raise_lanes(&size, (quad[]){SIZE_OF(values[state] += shift)});
    }
    double accuracy = gamma < 1 ? DISCOUNTED_ACCURACY : UNDISCOUNTED_ACCURACY;
    s->error = steps * apart;
    lane_mask is_near = s->error <= accuracy * size;
    return is_near[0] & is_near[1] & is_near[2] & is_near[3];
}

VECTORISED static valuation evaluate_by_sweeps(scout *s, bool may_be_rough) {
    s->call->methods |= 1u << MDPD_METHOD_RICHARDSON;
    for (unsigned sweeps = 2; sweeps <= MOST_SWEEPS; sweeps += 2) {
        sweep(s, s->values, s->swept);
        sweep(s, s->swept, s->values);
        if (sweeps % SWEEPS_BETWEEN_CHECKS == 0 && extrapolate(s))
            return VALUES_SETTLED;
        if (may_be_rough && sweeps >= ROUGH_SWEEPS)
            return VALUES_ROUGH;
    }
    return VALUES_FAILED;
}

valuation scout_evaluate(scout *s, bool may_be_rough) {
    const problem *p = &s->rows;
    double work = band_work(s->shape), entries = (double)p->n_entries / p->n_pairs * p->n_states;
    bool may_sweep = p->ends || p->gamma < 1 || s->is_average;
    if (!s->factors.cells && may_sweep && work > SWEEPING_WORK_AN_ENTRY * entries) {
        valuation found = evaluate_by_sweeps(s, may_be_rough);
        if (found != VALUES_FAILED)
            return found;
    }
    if (work > MOST_FACTORING_WORK ||
        (s->out_of_memory |= !s->factors.cells && !band_open(&s->factors, s->shape))) {
        scratch_free(&s->factors.owned);
        s->factors = (band){0};
        return VALUES_FAILED;
    }
    return evaluate_by_factors(s);
}
