#include "solver/operator/soft.h"

#include <float.h>

/* Of parallel_range's work. */
#define WORK_A_PAIR 16

/* In units of the temperature: past it, exp(-gap) is 0. */
#define WIDEST_GAP 746

typedef struct tally {
    backup found;
    double spread;       /* the most that a state's mean gap and entropy bonus come to together */
    uint32_t most_pairs; /* of a state */
} tally;

typedef struct pass {
    const soft_operator *t;
    const iterate *at;
    double *weights;
    tally parts[MOST_RANGES];
} pass;

/* What a state earns beyond its greatest Q-value is bonus - mean_gap. Only gaps are exponentiated,
 * so nothing overflows at any temperature. */
typedef struct softening {
    double gain, spread;
} softening;

ALWAYS_INLINE softening take_logit(const double *q, uint32_t count, uint32_t top,
                                   double temperature, double *weights) {
    double rest = 0, gaps = 0;
    for (uint32_t i = 0; i < count; i++) {
        double gap = smaller((q[top] - q[i]) / temperature, WIDEST_GAP);
        weights[i] = i == top || gap == WIDEST_GAP ? 0 : exp(-gap);
        rest += weights[i];
        gaps += weights[i] * gap;
    }
    weights[top] = 1;
    for (uint32_t i = 0; i < count; i++)
        weights[i] /= 1 + rest;
    double gain = temperature * log1p(rest);
    return (softening){gain, gain + temperature * gaps * weights[top]};
}

ALWAYS_INLINE softening take_mean(const double *q, uint32_t count, uint32_t top, double temperature,
                                  const double *weights) {
    double mean_gap = 0, bonus = 0;
    for (uint32_t i = 0; i < count; i++) {
        mean_gap += weights[i] > 0 ? weights[i] * (q[top] - q[i]) : 0;
        bonus -= weights[i] > 0 && temperature > 0 ? temperature * weights[i] * log(weights[i]) : 0;
    }
    return (softening){bonus - mean_gap, mean_gap + bonus + (bonus > 0 ? temperature : 0)};
}

static void soften_states(void *context, range states) {
    pass *job = context;
    const soft_operator *t = job->t;
    const uint32_t *first = t->table->first_pair;
    tally part = {.found = backup_of_no_states()};
    for (uint32_t state = states.begin; state < states.end; state++) {
        uint32_t count = first[state + 1] - first[state], top = 0;
        const double *q = t->table->q_values + first[state];
        double *weights = job->weights + first[state];
        for (uint32_t i = 1; i < count; i++)
            top = q[i] > q[top] ? i : top;
        softening soft = !count           ? (softening){0}
                         : t->given.weigh ? take_mean(q, count, top, t->temperature, weights)
                                          : take_logit(q, count, top, t->temperature, weights);
        part.spread = larger(part.spread, soft.spread);
        part.most_pairs = count > part.most_pairs ? count : part.most_pairs;
        backup_take(&part.found, job->at, state, job->at->improved[state] + soft.gain);
    }
    job->parts[states.slot] = part;
}

static bool apply(bellman_operator *op, iterate *at) {
    soft_operator *t = (soft_operator *)op;
    if (!t->inner->apply(t->inner, at))
        return false;
    uint32_t n_pairs = t->table->first_pair[op->n_states];
    pass job; /* not zeroed: most of `parts` is never used */
    job.t = t;
    job.at = at;
    if (!(job.weights = buffer_renew(&t->weights, n_pairs, sizeof(double))) ||
        (t->given.weigh && !t->given.weigh(t->given.context, at->stage, job.weights)))
        return false;
    tally all = {.found = backup_of_no_states()};
    for (uint32_t slot =
             parallel_range(op->n_states, (size_t)WORK_A_PAIR * n_pairs, soften_states, &job);
         slot-- > 0;) {
        const tally *part = &job.parts[slot];
        all = (tally){backup_join(all.found, part->found), larger(all.spread, part->spread),
                      part->most_pairs > all.most_pairs ? part->most_pairs : all.most_pairs};
    }
    /* docs/theory.md derives this. The last term covers what underflowed. */
    double share = t->table->error_a_gap + (all.most_pairs + 16) * ROUNDOFF;
    all.found.rounding =
        at->last.rounding + share * all.spread +
        2 * ROUNDOFF * (all.found.magnitude + residual_of(&all.found)) +
        (t->temperature > 0 || all.spread > 0 ? (1 + t->temperature) * DBL_MIN : 0);
    all.found.policy_changes = t->given.weigh ? 0 : at->last.policy_changes;
    at->last = all.found;
    return true;
}

soft_operator soft_operator_over(bellman_operator *inner, const q_table *table, double temperature,
                                 policy_source given) {
    soft_operator t = {*inner, inner, table, temperature, given, {0}};
    t.op.apply = apply;
    t.op.linearize = NULL;
    return t;
}
