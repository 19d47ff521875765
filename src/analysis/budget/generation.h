/* Column generation: the best mixture of policies for amount 0, while the others keep their limits.
 * The master program proposes prices, and the best policy at those prices is its next column. */
#ifndef ANALYSIS_BUDGET_GENERATION_H
#define ANALYSIS_BUDGET_GENERATION_H

#include "analysis/budget/master.h"
#include "analysis/budget/pricing.h"

typedef enum generation_end {
    GENERATION_OPEN, /* it was stopped */
    GENERATION_CLOSED,
    GENERATION_INFEASIBLE, /* proven */
    GENERATION_UNBOUNDED
} generation_end;

typedef struct generation {
    pricer pricer;
    master master;
    candidate *columns; /* those of the master, in its order */
    candidate last;     /* the best at the last prices, unless it is among those */
    const double *least;

    generation_end end;
    double ceiling;       /* proven: no policy that keeps the limits earns more of amount 0 */
    double best_bound;    /* the same, but counting guesses too */
    double *shadow_price; /* one an amount: the prices that give that */
    mdpd_status status;   /* why it was stopped */
    uint64_t rounds;
    bool is_smoothed; /* the next prices lie between the master's and `shadow_price` */
} generation;

/* `least` has an entry for each amount; the first is unused. Close it even on failure. */
bool generation_open(generation *g, budget_call *call, const signed_amount *amounts,
                     uint32_t n_amounts, const double *least, bool is_thorough);
/* Reports each round to the monitor's `progress`, which may be NULL. */
bool generation_run(generation *g, mdpd_monitor monitor);
void generation_close(generation *g);

/* A limit that can be missed by no more than this is not refused. The bound covers the excess. */
double allowed_excess(const mdpd_options *options, double limit);

/* What the master's mixture earns of an amount. */
double mixture_earns(const generation *g, uint32_t index);

#endif
