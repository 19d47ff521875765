/* Better values from the last backup: Newton's method on the Bellman equation, which is policy
 * iteration, with short cuts for models where that takes many steps. Nothing here needs to be
 * right, only quick. */
#ifndef SOLVER_SEARCH_H
#define SOLVER_SEARCH_H

#include "solver/evaluator.h"
#include "solver/graph/predecessors.h"
#include "solver/run.h"

typedef struct search {
    run *run;
    bellman *b;
    mdpd_algorithm algorithm;  /* auto, policy iteration or modified policy iteration */
    bool relative;             /* values matter only up to a constant, and the toll is the gain */
    bool may_guess;            /* the values hold nothing that is worth keeping */
    const predecessors *graph; /* the problem's, if the caller has it already */

    /* Without a discount a policy's equation may have no solution, so it is solved as if the run
     * ended after about this many steps. That only shortens the step. */
    double horizon;
    unsigned steps_at_horizon;

    evaluator linear;
    uint32_t *policy; /* where it is not the backup's own */
    predecessors own_graph;
    double last_residual;
    unsigned creeping; /* steps in a row that changed few actions and gained little */
    bool swept_last;   /* the last step was a sweep, whose choices are in `policy` */
    double residual_at_sweep;
    unsigned vain_sweeps; /* such steps that found the residual not halved since the one before */
    scratch owned;
} search;

typedef struct search_request {
    double residual; /* the largest size of b->improved - b->values */
    double goal;     /* the residual that would end the run */
    uint64_t idle;   /* steps since the residual last reached a new low */
    bool fine;       /* only tiny values are left to settle, so add nothing to all states alike */
} search_request;

/* The caller may then set `relative`, `may_guess`, `graph` and `linear.base`. It allocates nothing
 * yet. */
void search_open(search *s, run *r, bellman *b, mdpd_algorithm algorithm);
void search_close(search *s);

void search_set_horizon(search *s, double horizon);

/* Changes b->values and spoils b->improved. False when out of memory. */
bool search_step(search *s, search_request request);

/* Replaces b->values by a best-first guess. False when out of memory. */
bool search_guess(search *s);

#endif
