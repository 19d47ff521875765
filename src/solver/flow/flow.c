/* The graph parts the states that can be reached into transient ones and closed classes. Visits are
 * the balance of the first. Long-run shares are those of each class, times the chance of ending
 * there. */
#include "solver/flow/flow.h"

#include "solver/flow/balance.h"
#include "solver/graph/strong_components.h"
#include "solver/kernel.h"
#include "solver/tuning.h"

typedef enum __attribute__((packed)) state_kind {
    UNREACHED,
    TRANSIENT,
    ABSORBING, /* a closed class of its own */
    RECURRENT
} state_kind;

typedef struct parting {
    const problem *chain;
    uint32_t *root, *order; /* as find_strong_components gives them */
    state_kind *kind;       /* by root */
    uint32_t *size;         /* by root; then, where its next state goes in the list */
    bool reaches_all, reaches_sink;
    uint32_t n_closed;

    uint32_t *listed, n_transient, n_recurrent; /* the transient states first */
    uint32_t *class_end, n_classes;             /* of the recurrent ones */

    double *visits;
    long_sum *inflow;
    scratch owned;
} parting;

/* Passes on that the component is reached, and returns whether the state leads out of it. Where
 * the start has told all that, one way out is enough. */
static bool mark_exits(parting *parts, uint32_t state, bool needs_all) {
    const problem *p = parts->chain;
    const uint32_t *root = parts->root, *next = p->next + first_entry_of(p, state);
    const uint32_t *end = p->next + first_entry_of(p, state + 1), own = root[state],
                   sink = p->n_states;
    bool is_left = false;
    for (; next < end && (needs_all || !is_left); next++) {
        if (*next != sink && root[*next] == own)
            continue;
        is_left = true;
        if (*next == sink)
            parts->reaches_sink = true;
        else
            parts->kind[root[*next]] = TRANSIENT;
    }
    return is_left;
}

/* `first` to `end` is a component in `order`. The first of all can lead only to the sink. */
static state_kind classify(parting *parts, uint32_t first, uint32_t end, bool terminals_absorb) {
    const problem *p = parts->chain;
    if (is_terminal(p, parts->order[first]))
        return terminals_absorb ? ABSORBING : TRANSIENT;
    bool is_left = p->gamma<1, has_exits = first> 0 || p->ends;
    bool needs_all = !parts->reaches_all || (p->ends && !parts->reaches_sink);
    for (uint32_t i = first; has_exits && i < end && (needs_all || !is_left); i++)
        is_left |= mark_exits(parts, parts->order[i], needs_all);
    return is_left ? TRANSIENT : end - first == 1 ? ABSORBING : RECURRENT;
}

/* Components come upstream first. Within one, states keep their order, which is kind to the cache.
 */
static void list_states(parting *parts) {
    uint32_t n = parts->chain->n_states, transient = 0, recurrent = parts->n_transient;
    for (uint32_t end = n; end > 0;) {
        uint32_t root = parts->order[end - 1], size = parts->size[root];
        end -= size;
        if (parts->kind[root] == TRANSIENT) {
            parts->size[root] = transient;
            transient += size;
        } else if (parts->kind[root] == RECURRENT) {
            parts->size[root] = recurrent;
            parts->class_end[parts->n_classes++] = (recurrent += size) - parts->n_transient;
        }
    }
    for (uint32_t state = 0; state < n; state++) {
        uint32_t root = parts->root[state];
        if (parts->kind[root] == TRANSIENT || parts->kind[root] == RECURRENT)
            parts->listed[parts->size[root]++] = state;
    }
}

static bool part_states(parting *parts, const problem *p, const double *start,
                        bool terminals_absorb) {
    size_t n = p->n_states;
    *parts = (parting){.chain = p};
    parts->root = scratch_new(&parts->owned, uint32_t, n);
    parts->order = scratch_new(&parts->owned, uint32_t, n);
    parts->kind = scratch_zero(&parts->owned, state_kind, n);
    parts->size = scratch_new(&parts->owned, uint32_t, n);
    parts->listed = scratch_new(&parts->owned, uint32_t, n);
    parts->class_end = scratch_new(&parts->owned, uint32_t, n / 2);
    parts->visits = scratch_zero(&parts->owned, double, n + 1);
    parts->inflow = scratch_new(&parts->owned, long_sum, n + 1);
    if (parts->owned.failed ||
        !find_strong_components(NULL, (subgraph){.problem = p}, parts->root, parts->order))
        return false;
    parts->reaches_all = true;
    for (uint32_t state = 0; state < n; state++) {
        if (start[state] > 0)
            parts->kind[parts->root[state]] = TRANSIENT;
        else
            parts->reaches_all = false;
    }
    for (uint32_t end = n, first; end > 0; end = first) {
        uint32_t root = parts->order[end - 1];
        for (first = end - 1; first && parts->root[parts->order[first - 1]] == root;)
            first--;
        parts->size[root] = end - first;
        if (parts->kind[root] == UNREACHED)
            continue;
        state_kind kind = parts->kind[root] = classify(parts, first, end, terminals_absorb);
        parts->n_transient += kind == TRANSIENT ? end - first : 0;
        parts->n_recurrent += kind == RECURRENT ? end - first : 0;
        parts->n_closed += kind != TRANSIENT;
    }
    list_states(parts);
    return true;
}

static balance transient_balance(const parting *parts, const double *start) {
    return (balance){.set = {parts->chain, parts->listed, parts->n_transient},
                     .source = start,
                     .visits = parts->visits,
                     .inflow = parts->inflow};
}

mdpd_status flow_status(const control *c, double bound, double sum) {
    bool is_enough = bound <= (c->tolerance > 0 ? c->tolerance : LOOSEST_ACCURACY * larger(sum, 1));
    return is_enough ? MDPD_OPTIMAL : MDPD_PRECISION_LIMIT;
}

static void set_status(control *c, double bound, double sum) {
    if (!c->interrupted)
        c->status = flow_status(c, bound, sum);
}

bool find_visits(const problem *chain, const double *start, control *c, flow_result *found) {
    parting parts;
    bool ok = part_states(&parts, chain, start, false);
    balance job = transient_balance(&parts, start);
    ok = ok && (!parts.n_transient || balance_solve(&job, c));
    double sum = 0;
    for (uint32_t state = 0; ok && state < chain->n_states; state++) {
        found->by_state[state] =
            parts.kind[parts.root[state]] > TRANSIENT ? INFINITY : parts.visits[state];
        sum += parts.visits[state];
    }
    found->exit_bound = job.exit_bound;
    set_status(c, found->bound = job.bound, sum);
    scratch_free(&parts.owned);
    return ok;
}

/* Sets `inflow` to the chance of entering a closed class at each state. What a residual adds or
 * takes away leaves the transient states just once, so their steps do not count in the bound. */
static bool find_entries(parting *parts, const double *start, control *c, double *bound) {
    uint32_t n = parts->chain->n_states;
    if (parts->n_transient && parts->n_closed + parts->reaches_sink > 1 && parts->n_closed) {
        balance job = transient_balance(parts, start);
        job.only_exits_matter = true;
        bool ok = balance_solve(&job, c);
        memset(parts->visits, 0, n * sizeof *parts->visits);
        *bound = job.bound + 2 * (data_error(parts->chain) + 8 * ROUNDOFF);
        return ok;
    }
    for (uint32_t state = 0; state < n; state++) {
        bool is_only_end = parts->n_closed == 1 && parts->kind[state] > TRANSIENT;
        parts->inflow[state] = (long_sum){parts->n_closed == 1 ? is_only_end : start[state], 0};
    }
    *bound = 0;
    return true;
}

static bool share_out(parting *parts, control *c, double *found, double *bound) {
    const uint32_t *recurrent = parts->listed + parts->n_transient;
    double *shares = scratch_new(&parts->owned, double, parts->n_classes);
    if (!shares)
        return false;
    for (uint32_t state = 0; state < parts->chain->n_states; state++)
        found[state] =
            parts->kind[parts->root[state]] == ABSORBING ? long_value(parts->inflow[state]) : 0;
    for (uint32_t which = 0, at = 0; which < parts->n_classes; which++) {
        long_sum share = {0};
        for (; at < parts->class_end[which]; at++)
            long_add(&share, long_value(parts->inflow[recurrent[at]]));
        shares[which] = long_value(share);
    }
    balance job = {.set = {parts->chain, recurrent, parts->n_recurrent},
                   .class_end = parts->class_end,
                   .class_share = shares,
                   .n_classes = parts->n_classes,
                   .visits = parts->visits,
                   .inflow = parts->inflow};
    if (parts->n_classes && !balance_solve(&job, c))
        return false;
    double sum = 0;
    for (uint32_t state = 0; state < parts->chain->n_states; state++)
        sum += found[state] = smaller(found[state] + parts->visits[state], 1);
    /* The last term is for the start, the sums and the scaling. */
    *bound = smaller(rounded_up(*bound + job.bound + 16 * ROUNDOFF * (1 + sum)),
                     rounded_up(1 + sum * (1 + 0x1p-20)));
    return true;
}

bool find_long_run_shares(const problem *chain, const double *start, control *c,
                          flow_result *found) {
    parting parts;
    double target = flow_target(c, 1), tolerance = c->tolerance;
    c->tolerance = 0.45 * target; /* for each of the two equations */
    bool ok = part_states(&parts, chain, start, true) &&
              find_entries(&parts, start, c, &found->bound) &&
              share_out(&parts, c, found->by_state, &found->bound);
    found->has_several_ends = parts.n_closed + parts.reaches_sink > 1;
    c->tolerance = tolerance;
    if (ok)
        set_status(c, found->bound, 1);
    scratch_free(&parts.owned);
    return ok;
}
