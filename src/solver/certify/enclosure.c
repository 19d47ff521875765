#include "solver/certify/enclosure.h"

#include "base/memory.h"
#include "solver/kernel.h"

#include <float.h>

/* A width is in proportion to this power of a value's size, to which the least size is added. Below
 * 1, the discount leaves some of it to spare for the residual. */
#define WIDTH_POWER 0.99
#define LEAST_SIZE 1e-280

static interval widened_by(double value, double width) {
    width += 2 * ROUNDOFF * (fabs(value) + width);
    return (interval){value - width, value + width};
}

void enclose_within(enclosing of, const double *values, double bound, interval *around) {
    const problem *p = of.rows;
    for (uint32_t state = 0; state < p->n_states; state++) {
        double worth = of.sign * worth_of(p, state);
        around[state] = is_terminal(p, state)
                            ? (interval){worth, worth}
                            : widened_by(values ? of.sign * values[state] : 0, bound);
    }
    around[p->n_states] = (interval){0, 0};
}

interval enclose_q_value(enclosing of, uint32_t pair, const interval *around) {
    const problem *p = of.rows;
    double low = 0, high = 0, size = 0, largest = 0;
    FOR_EACH_ENTRY (entry, p, pair) {
        interval next = around[p->next[entry]];
        double chance = p->probability[entry], own = larger(-next.low, next.high);
        low += chance * next.low;
        high += chance * next.high;
        size += chance * own;
        largest = larger(largest, own);
    }
    double reward = of.sign * p->reward[pair];
    double relative = data_error(p) + (row_length(p, pair) + 6.0) * ROUNDOFF;
    /* A reward that is noise may count as 0. The last term is for whatever has underflowed. */
    double error = relative * (fabs(reward) + p->gamma * size) + slack_of(p, pair) +
                   (earns_nothing(p, pair) ? fabs(reward) : 0) + DBL_MIN * (1 + largest);
    return (interval){reward + p->gamma * low - rounded_up(error),
                      reward + p->gamma * high + rounded_up(error)};
}

static interval enclose_best(enclosing of, uint32_t state, const interval *around) {
    if (is_terminal(of.rows, state))
        return around[state];
    interval best = {-INFINITY, -INFINITY};
    FOR_EACH_PAIR (pair, of.rows, state) {
        interval q = enclose_q_value(of, pair, around);
        best = (interval){larger(best.low, q.low), larger(best.high, q.high)};
    }
    return best;
}

void enclose_backup(enclosing of, const interval *after, interval *before) {
    for (uint32_t state = 0; state < of.rows->n_states; state++)
        before[state] = enclose_best(of, state, after);
    before[of.rows->n_states] = (interval){0, 0};
}

static bool intersect(interval *kept, interval other) {
    bool shrinks = other.low > kept->low || other.high < kept->high;
    *kept = (interval){larger(kept->low, other.low), smaller(kept->high, other.high)};
    return shrinks;
}

bool enclosure_narrow(enclosing of, interval *around) {
    bool any = false;
    for (uint32_t state = 0; state < of.rows->n_states; state++)
        any |= intersect(&around[state], enclose_best(of, state, around));
    return any;
}

/* The factor that makes each state's spare width twice its residual. */
static double guess_factor(enclosing of, const interval *values, const double *shape) {
    double factor = 0;
    for (uint32_t state = 0; state < of.rows->n_states; state++) {
        interval own = values[state], next = enclose_best(of, state, values);
        factor = larger(factor, larger(next.high - own.low, own.high - next.low) / shape[state]);
    }
    return 2 * factor / (1 - pow(of.rows->gamma, 1 - WIDTH_POWER));
}

static bool holds_its_backup(enclosing of, const interval *guess) {
    for (uint32_t state = 0; state < of.rows->n_states; state++) {
        interval next = enclose_best(of, state, guess);
        if (!(next.low >= guess[state].low && next.high <= guess[state].high &&
              larger(-guess[state].low, guess[state].high) <= LARGEST_VALUE))
            return false;
    }
    return true;
}

bool enclosure_scale(enclosing of, const double *values, interval *around) {
    uint32_t n = of.rows->n_states;
    interval *guess = mem_new(interval, n + (size_t)1);
    double *shape = mem_new(double, n);
    bool ok = guess && shape;
    if (ok && of.rows->gamma < 1) {
        enclose_within(of, values, 0, guess);
        for (uint32_t state = 0; state < n; state++)
            shape[state] = pow(fabs(values[state]) + LEAST_SIZE, WIDTH_POWER);
        double factor = guess_factor(of, guess, shape);
        for (uint32_t state = 0; state < n; state++)
            if (!is_terminal(of.rows, state))
                guess[state] = widened_by(of.sign * values[state], factor * shape[state]);
        bool is_proven = holds_its_backup(of, guess);
        for (uint32_t state = 0; is_proven && state < n; state++)
            intersect(&around[state], guess[state]);
    }
    mem_free(guess);
    mem_free(shape);
    return ok;
}
