/* The pricing step: the best policy for a weighted sum of amounts, with what it earns of each. */
#ifndef ANALYSIS_BUDGET_PRICING_H
#define ANALYSIS_BUDGET_PRICING_H

#include "analysis/budget/ledger.h"
#include "analysis/budget/scout.h"

/* A deterministic policy. Under the total criterion it may be a ray: a loop that gains without
 * limit at the prices, whose `earned` is by the step. */
typedef struct candidate {
    uint32_t *actions; /* one a state, for each stage of a horizon */
    double *earned;    /* one an amount */
    bool is_ray;
    bool is_guess;     /* it is the scout's, so its ceiling is not proven */
    bool is_no_better; /* its ceiling is within the pricer's `to_beat`, so `earned` is left at 0 */
    double ceiling;    /* no policy's weighted sum from the start is greater */
    double doubt;      /* how far the weighted sum of `earned` may be from the truth */
} candidate;

/* Accepts a zeroed one, and leaves it so. */
void candidate_free(candidate *policy);

typedef struct pricer {
    budget_call *call;
    const signed_amount *amounts;
    uint32_t n_amounts;

    /* One an amount. The caller may set the first two at any time. */
    double *size;     /* the scale of its value; 0 until that is known */
    double *floor;    /* its least price, which rises from 0 if it would be lost without limit */
    double *price;    /* those of the last column, with the floors */
    double *error;    /* of each entry of that column's `earned` */
    bool is_thorough; /* every solve goes on until rounding stops it */

    double to_beat; /* a weighted sum that is of no use; at first -INFINITY */

    scout guide;         /* goes before the solver, if the caller opens it */
    ledger book;         /* stands in for the solver while it has pages */
    double *last_values; /* n_amounts x states: of the last column, for warm starts */
    double *weights, *by_state;
    scratch owned;
} pricer;

/* False after a fault. Close it either way. */
bool pricer_open(pricer *p, budget_call *call, const signed_amount *amounts, uint32_t n_amounts,
                 bool is_thorough);
void pricer_close(pricer *p);

/* For one solve of an amount of this size. */
double tolerance_for(const pricer *p, double size);

/* False after a fault. If the call is interrupted, `found` is left empty. */
bool price_policy(pricer *p, const double *price, candidate *found);

#endif
