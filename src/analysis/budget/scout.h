/* Policy iteration on a small model with no horizon, with the amounts as the lanes of one vector.
 *
 * Weighing, solving, proving and evaluating such a model for each price costs many times its
 * arithmetic, and only the last price needs a proof. So the scout proves nothing, and gives up
 * where it is not at home: the solver checks the prices that it leads to. */
#ifndef ANALYSIS_BUDGET_SCOUT_H
#define ANALYSIS_BUDGET_SCOUT_H

#include "analysis/budget/amount.h"
#include "analysis/budget/call.h"
#include "base/vector.h"
#include "solver/linear/band.h"
#include "solver/problem.h"

/* Under the average criterion this lane counts steps, so there is one amount less. */
#define STEPS_LANE 3

typedef struct scout {
    budget_call *call;
    problem rows;
    bool is_average;
    quad *paid;    /* one a pair, with the amounts' signs; NULL if the model does not suit */
    quad *worth;   /* one a state */
    double *start; /* a distribution */
    bool is_searching;
    unsigned setbacks;
    bool out_of_memory; /* which must fail the call, or memory would decide the answer */

    /* The present policy. */
    uint32_t *pair;     /* one a state; NONE where it is terminal */
    quad *values;       /* one a state, and the sink; relative ones under the average criterion */
    quad gain;          /* under that */
    quad earned, error; /* from the start; and an estimate */
    quad *q_values;     /* one a pair */
    bool is_evaluated;  /* the values have settled */
    bool is_adopted;    /* the Q-values are still those of another */

    band factors; /* sweeps take their place while it has no cells */
    band_shape shape;
    uint32_t anchor; /* under the average criterion: a state that is often visited */
    quad *swept;
    scratch owned;
} scout;

/* False after a fault. Close it either way. */
bool scout_open(scout *s, budget_call *call, const signed_amount *amounts, uint32_t n_amounts);
void scout_close(scout *s);

/* Goes from the present policy to the best at these prices, one a lane. False if it gives up. */
bool scout_find_best(scout *s, const double *price);
/* Takes the solver's policy as the present one, after giving up. */
void scout_adopt(scout *s, const uint32_t *actions);
/* Sets `values` to those of a policy from mix_policies, and ends the search. False if it cannot. */
bool scout_follow(scout *s, const mdpd_policy *policy);
/* Copies one amount's `values`, times `sign`. */
void scout_copy_values(const scout *s, uint32_t lane, double sign, double *values);

/* ---- scout_values.c */

typedef enum valuation {
    VALUES_FAILED,
    VALUES_ROUGH,
    VALUES_SETTLED
} valuation;

/* Brings `values` towards those of the present policy. */
valuation scout_evaluate(scout *s, bool may_be_rough);

ALWAYS_INLINE void find_q_value(const problem *p, uint32_t pair, const quad *paid,
                                const quad *values, quad *out) {
    size_t entry = p->first_entry[pair], end = p->first_entry[pair + 1];
    quad even = {0}, odd = {0};
    for (; entry + 2 <= end; entry += 2) {
        even += p->probability[entry] * values[p->next[entry]];
        odd += p->probability[entry + 1] * values[p->next[entry + 1]];
    }
    if (entry < end)
        even += p->probability[entry] * values[p->next[entry]];
    *out = paid[pair] + p->gamma * (even + odd);
}

#endif
