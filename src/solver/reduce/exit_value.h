/* What a pair is worth if it is repeated until it leads to a state whose value is known:
 * (r + gamma sum of p v) / (1 - gamma + gamma sum of p), where the sums are over those states. */
#ifndef SOLVER_REDUCE_EXIT_VALUE_H
#define SOLVER_REDUCE_EXIT_VALUE_H

#include "solver/operator/advantage.h"

/* A value is within `error` of high + low. An infinite one is exact. */
typedef struct known_value {
    double high, low, error;
} known_value;

#define UNKNOWN_VALUE ((known_value){0, 0, -1})

ALWAYS_INLINE bool is_known(known_value v) {
    return v.error >= 0;
}

typedef struct value_tail {
    double low, error;
} value_tail;

/* Most values of a large chance problem are exact, so they share one tail. A known state's mark is
 * the complement of its tail's place, and so has the top bit set. Marks without it are left for
 * visit_strong_components to use. */
typedef struct known_values {
    double *high;   /* one a state, and the sink */
    uint32_t *mark; /* the same */
    value_tail *tails;
    uint32_t n_tails;
} known_values;

enum {
    UNKNOWN_TAIL,
    EXACT_TAIL,
    SHARED_TAILS
};

ALWAYS_INLINE known_value known_at(const known_values *known, uint32_t state) {
    uint32_t mark = known->mark[state];
    value_tail tail = known->tails[mark >> 31 ? ~mark : UNKNOWN_TAIL];
    return (known_value){known->high[state], tail.low, tail.error};
}

/* At most once for each state. */
ALWAYS_INLINE void make_known(known_values *known, uint32_t state, known_value v) {
    bool is_exact = v.low == 0 && v.error == 0;
    known->high[state] = v.high;
    known->mark[state] = ~(is_exact ? EXACT_TAIL : known->n_tails);
    known->tails[known->n_tails] = (value_tail){v.low, v.error};
    known->n_tails += !is_exact;
}

/* Knows the terminal states and the sink, in `high`, with room for `more`. The others are worth 0
 * and have the mark 0. False when out of memory. */
static inline bool know_only_ends(known_values *known, const problem *p, double *high, size_t more,
                                  scratch *owner) {
    uint32_t *mark = scratch_new(owner, uint32_t, p->n_states + (size_t)1);
    value_tail *tails = scratch_new(owner, value_tail, SHARED_TAILS + more + 1);
    if (owner->failed)
        return false;
    parallel_touch(high, p->n_states * sizeof *high);
    parallel_touch(mark, p->n_states * sizeof *mark);
    for (uint32_t state = 0; state < p->n_states; state++) {
        high[state] = is_terminal(p, state) ? worth_of(p, state) : 0;
        mark[state] = is_terminal(p, state) ? ~(uint32_t)EXACT_TAIL : 0;
    }
    high[p->n_states] = 0;
    mark[p->n_states] = ~(uint32_t)EXACT_TAIL;
    tails[UNKNOWN_TAIL] = (value_tail){0, UNKNOWN_VALUE.error};
    tails[EXACT_TAIL] = (value_tail){0};
    *known = (known_values){high, mark, tails, SHARED_TAILS};
    return true;
}

/* The usual pair of a protocol earns nothing and leads to states of one value, which it passes on
 * with no rounding. Any other is unknown here. */
ALWAYS_INLINE known_value value_passed_on(const problem *p, uint32_t pair,
                                          const known_values *known) {
    if (p->gamma < 1 || p->reward[pair] != 0 || slack_of(p, pair) != 0)
        return UNKNOWN_VALUE;
    uint32_t entry = p->first_entry[pair], end = p->first_entry[pair + 1];
    known_value first = known_at(known, p->next[entry]);
    while (++entry < end) {
        known_value next = known_at(known, p->next[entry]);
        if (next.high != first.high || next.low != first.low || next.error > first.error ||
            !is_known(next))
            return UNKNOWN_VALUE;
    }
    return first;
}

/* Probabilities below this are scaled up by as much, so that their products do not underflow. */
#define TINY_CHANCE 0x1p-500

/* The result is unknown if the pair never
 * leaves, NaN if it may lead to both infinities, and +-LARGEST_VALUE if it is finite but beyond
 * that. It is summed from differences to the likeliest exit, so that along a path the errors add up
 * as the rewards do, and not as the values do. */
ALWAYS_INLINE known_value exit_value(const problem *p, uint32_t pair, const known_values *known) {
    known_value same = value_passed_on(p, pair, known);
    if (is_known(same) && fabs(same.high) != LARGEST_VALUE)
        return same;
    double endless = 0; /* the sum of the infinite values that it may lead to */
    double mass = 0, likeliest = 1 - p->gamma; /* a discount is an exit worth 0 */
    known_value base = {0};
    bool repeats = false;
    FOR_EACH_ENTRY (entry, p, pair) {
        known_value next = known_at(known, p->next[entry]);
        double chance = is_known(next) ? p->probability[entry] : 0;
        repeats |= !is_known(next);
        mass += chance;
        endless += isinf(next.high) ? next.high : 0;
        base = chance > likeliest ? next : base;
        likeliest = larger(likeliest, chance);
    }
    double leaving = repeats ? (1 - p->gamma) + p->gamma * mass : 1;
    if (endless != 0 || leaving == 0)
        return leaving == 0 ? UNKNOWN_VALUE : (known_value){endless, 0, 0};

    double scale = leaving < TINY_CHANCE ? 1 / TINY_CHANCE : 1;
    double rise = 0, movement = 0, spread = 0, inherited = 0;
    FOR_EACH_ENTRY (entry, p, pair) {
        known_value next = known_at(known, p->next[entry]);
        if (!is_known(next))
            continue;
        double chance = scale * p->probability[entry];
        double size = fabs(next.high - base.high) + fabs(next.low - base.low);
        rise += chance * ((next.high - base.high) + (next.low - base.low));
        movement += chance * size;
        spread += size + next.error;
        inherited += chance * next.error;
    }
    double reward = scale * p->reward[pair], decay = (1 - p->gamma) * (base.high + base.low);
    double length = row_length(p, pair), terms = fabs(reward) + fabs(decay) + movement;
    double relative = 2 * data_error(p) + (2 * length + 12) * ROUNDOFF;
    relative += scale > 1 ? 3 * p->subnormal_error : 0;
    double error = relative * terms + (1 + relative) * inherited + scale * slack_of(p, pair);
    if (error < 0x1p-900 * (1 + spread) && spread + terms + fabs(base.high) > 0)
        error += DBL_TRUE_MIN * (length + 2 + spread);

    double gained = (reward - decay) + p->gamma * rise;
    known_value sum = {.error = error / (scale * leaving) + 4 * ROUNDOFF * fabs(base.low)};
    split_sum(base.high, base.low + gained / (scale * leaving), &sum.high, &sum.low);
    if (fabs(sum.high) < LARGEST_VALUE)
        return sum;
    bool sign_is_sure = error < fabs(gained) / 2 || isinf(reward);
    return (known_value){copysign(LARGEST_VALUE, sum.high), 0, sign_is_sure ? 0 : INFINITY};
}

#endif
