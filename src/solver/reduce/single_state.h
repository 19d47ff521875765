/* A state that is a component by itself is worth the best pay of its pairs. */
#ifndef SOLVER_REDUCE_SINGLE_STATE_H
#define SOLVER_REDUCE_SINGLE_STATE_H

#include "solver/reduce/exit_value.h"

/* What a pair that only loops is worth. */
static inline known_value value_of_staying(const problem *p, uint32_t pair) {
    return (known_value){earns_nothing(p, pair) ? 0 : copysign(INFINITY, p->reward[pair]), 0, 0};
}

/* Most states of a protocol have nothing to choose, to earn or to draw. They share the value and
 * the tail of the next. */
ALWAYS_INLINE bool takes_next_value(const problem *p, uint32_t state, known_values *known) {
    uint32_t pair = p->first_pair[state], entry = p->first_entry[pair], next = p->next[entry];
    if (first_entry_of(p, state + 1) != entry + 1 || !is_known(value_passed_on(p, pair, known)) ||
        fabs(known->high[next]) == LARGEST_VALUE)
        return false;
    known->high[state] = known->high[next];
    known->mark[state] = known->mark[next];
    return true;
}

/* For a state that leads only to itself and to known ones. False where it can gain without limit
 * only at the risk of losing so; its error is then infinite. */
ALWAYS_INLINE bool solve_single_state(const problem *p, uint32_t state, known_values *known,
                                      uint32_t *choice) {
    if (takes_next_value(p, state, known)) {
        choice[state] = p->first_pair[state];
        return true;
    }
    known_value best = {-INFINITY, 0, 0};
    double above = -INFINITY; /* how far the optimum may lie above `best` */
    uint32_t chosen = p->first_pair[state];
    bool risks_both = false;
    FOR_EACH_PAIR (pair, p, state) {
        known_value q = exit_value(p, pair, known);
        q = is_known(q) ? q : value_of_staying(p, pair);
        risks_both |= isnan(q.high);
        if (!(q.high > -INFINITY) || best.high == INFINITY)
            continue;
        double lead = (q.high - best.high) + (q.low - best.low);
        double doubt = 4 * ROUNDOFF * (fabs(q.low) + fabs(best.low));
        double sure_lead = (1 - 4 * ROUNDOFF) * fabs(lead) - doubt;
        if (lead > 8 * ROUNDOFF * ROUNDOFF * fabs(best.high) || isinf(lead)) {
            above = larger(above - sure_lead, q.error);
            best = q;
            chosen = pair;
        } else {
            above = larger(above, q.error + (lead > 0 ? 2 * lead + doubt : -sure_lead));
        }
    }
    bool defined = !risks_both || best.high == INFINITY;
    best.error = !defined || fabs(best.high) == LARGEST_VALUE ? INFINITY
                 : isinf(best.high)                           ? 0
                                    : rounded_up(larger(best.error, above));
    make_known(known, state, best);
    choice[state] = chosen;
    return defined;
}

#endif
