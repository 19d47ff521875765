#include "solver/operator/operator.h"

#include "solver/kernel.h"

bool iterate_open(iterate *at, bellman_operator *op, const double *initial) {
    size_t n = op->n_states;
    *at = (iterate){.op = op};
    at->values = scratch_new(&at->owned, double, n + 1);
    at->improved = scratch_new(&at->owned, double, n + 1);
    at->choice = scratch_new(&at->owned, uint32_t, n);
    if (at->owned.failed)
        return false;
    at->values[n] = at->improved[n] = 0;
    memset(at->choice, 0xff, n * sizeof *at->choice);
    iterate_restart(at, initial);
    return true;
}

void iterate_restart(iterate *at, const double *initial) {
    const problem *p = at->op->rows;
    if (initial)
        memcpy(at->values, initial, at->op->n_states * sizeof *initial);
    else
        memset(at->values, 0, at->op->n_states * sizeof *at->values);
    for (uint32_t state = 0; p && (initial || p->worth) && state < p->n_states; state++)
        if (is_terminal(p, state))
            at->values[state] = worth_of(p, state);
}

void iterate_close(iterate *at) {
    scratch_free(&at->owned);
}

bool iterate_back_up(iterate *at) {
    at->values[at->op->n_states] = at->improved[at->op->n_states] = 0;
    if (!at->op->apply(at->op, at))
        return false;
    if (!isfinite(at->last.total_change + at->last.rounding))
        at->last.rounding = INFINITY;
    return true;
}

void iterate_advance(iterate *at) {
    double *spare = at->values;
    at->values = at->improved;
    at->improved = spare;
}

backup backup_join(backup a, backup b) {
    return (backup){.low = smaller(a.low, b.low),
                    .high = larger(a.high, b.high),
                    .total_change = a.total_change + b.total_change,
                    .magnitude = larger(a.magnitude, b.magnitude),
                    .policy_changes = a.policy_changes + b.policy_changes,
                    .rounding = larger(a.rounding, b.rounding),
                    .loss = larger(a.loss, b.loss),
                    .action_gap = smaller(a.action_gap, b.action_gap)};
}
