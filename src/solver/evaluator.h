/* Solves each policy's linear equation by whichever method suits the model, judged by measured
 * progress. It starts with the series, which needs no preparation. Where that proves slow, it turns
 * to substitution if the model runs in stages, and else to elimination. Progress is counted in
 * work, never by the clock, so that answers repeat. */
#ifndef SOLVER_EVALUATOR_H
#define SOLVER_EVALUATOR_H

#include "solver/bellman.h"
#include "solver/linear/elimination.h"

typedef struct evaluator {
    const bellman *b;   /* its last backup led to the equation */
    const double *base; /* of a rebased problem, or NULL */
    chain chain;
    uint32_t *order;  /* NULL until needed: the states, upstream first */
    bool eliminating; /* or substituting: the series has been given up */
    bool staged; /* the order is that of the stages and stays; otherwise it follows the values */
    bool substituting; /* in place of elimination, while that is enough */
    bool numbers_tried, order_doubted, substitution_failed;

    double series_work; /* so far, with the backups between */
    double first_residual, diameter;
    double credit; /* work that the series may spend since elimination failed */

    elimination factors;
    double threshold, usual_threshold, least_threshold;
    double stale_work; /* spent with these factors since the policy moved away from them */
    double stale_states;
    unsigned failures; /* of fresh factors */
    bool just_failed;
    scratch owned;
} evaluator;

/* It allocates nothing yet. */
evaluator evaluator_for(const bellman *b);
void evaluator_close(evaluator *ev);

/* False when out of memory, as are the calls below. */
bool evaluator_have_order(evaluator *ev);

/* With `fine`, only tiny values are left to settle, so nothing is added to all states alike. */
bool evaluator_solve(evaluator *ev, equation *e, bool fine);

/* Gives up substitution, or makes the factors more exact from now on while that is cheap. A small
 * remainder can hide a large error in states that are seldom left; exact factors leave none. */
void evaluator_sharpen(evaluator *ev);

/* Plain sweeps, as in modified policy iteration. */
bool evaluator_sweep(evaluator *ev, equation *e, unsigned sweeps);

/* Of building the factors and using them once, in multiplications of a parallel sweep. */
static inline double eliminating_step_work(const evaluator *ev) {
    return 30 * (double)ev->chain.n_links + 150.0 * ev->b->problem->n_states;
}

/* Whether there is next to nothing to choose, as when a policy is evaluated. */
static inline bool is_chain(const problem *p) {
    return p->n_pairs <= p->n_states;
}

/* The share of states whose action the last backup changed. A first backup counts them all, even
 * where each has only one. */
static inline double share_changed(const bellman *b) {
    uint32_t changes = b->last.policy_changes;
    return changes == b->problem->n_pairs ? 0 : (double)changes / b->problem->n_states;
}

static inline bool policy_is_steady(const bellman *b) {
    return share_changed(b) < 0.005;
}

#endif
