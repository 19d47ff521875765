/* The true probabilities of a row sum to 1, so a self-loop can be left out of both sides of the
 * equation. The error of the data then counts only in what moves, however slow the chain is. */
#include "solver/certify/balance.h"

#include "solver/kernel.h"

/* Of a sum of products of probabilities: the data's error, that of the source, and the roundings.
 */
static double relative_error(const problem *p) {
    double terms = p->n_entries;
    return data_error(p) + 8 * ROUNDOFF + terms * terms * ROUNDOFF * ROUNDOFF;
}

/* Returns the share of its visits that leave the state. */
static double send_on(const problem *p, uint32_t state, double visits, long_sum *inflow) {
    if (is_terminal(p, state))
        return 1;
    long_sum moves = {0};
    visits *= p->gamma;
    FOR_EACH_ENTRY (entry, p, p->first_pair[state]) {
        if (p->next[entry] == state)
            continue;
        long_add(&moves, p->probability[entry]);
        long_add(&inflow[p->next[entry]], visits * p->probability[entry]);
    }
    return (1 - p->gamma) + p->gamma * long_value(moves);
}

void bound_imbalance(state_list set, const double *source, const double *visits, long_sum *inflow,
                     double *imbalance) {
    const problem p = *set.chain;
    for (uint32_t state = 0; state <= p.n_states; state++)
        inflow[state] = (long_sum){source && state < p.n_states ? source[state] : 0, 0};
    for (const uint32_t *state = set.states; state < set.states + set.count; state++)
        imbalance[*state] = visits[*state] * send_on(&p, *state, visits[*state], inflow);
    double error = relative_error(&p);
    for (const uint32_t *state = set.states; state < set.states + set.count; state++) {
        double in = long_value(inflow[*state]), out = imbalance[*state];
        imbalance[*state] = rounded_up(fabs(in - out) + error * (in + out));
    }
}

/* At most the true (I - gamma P) steps, in one state. */
static double least_fall(const problem *p, const double *steps, uint32_t state) {
    if (is_terminal(p, state))
        return steps[state];
    uint32_t pair = p->first_pair[state];
    double fall = 0, size = 0;
    FOR_EACH_ENTRY (entry, p, pair) {
        double term = p->probability[entry] * (steps[state] - steps[p->next[entry]]);
        fall += term;
        size += fabs(term);
    }
    double discounted = (1 - p->gamma) * steps[state];
    double error = data_error(p) + (row_length(p, pair) + 8.0) * ROUNDOFF;
    return discounted + p->gamma * fall - error * (size + fabs(discounted)) - NEGLIGIBLE_SHARE;
}

double bound_steps(state_list set, const double *steps) {
    const problem p = *set.chain;
    double least = 1;
    for (const uint32_t *state = set.states; state < set.states + set.count; state++) {
        double fall = steps[*state] == 0 ? 1 : least_fall(&p, steps, *state);
        if (!(fall > 0x1p-10 && fabs(steps[*state]) <= MOST_STEPS_TO_BOUND))
            return INFINITY;
        least = smaller(least, fall);
    }
    return rounded_up(1 / least);
}
