#ifndef SOLVER_SEARCH_GAUSS_SEIDEL_H
#define SOLVER_SEARCH_GAUSS_SEIDEL_H

#include "solver/control.h"
#include "solver/estimate.h"

typedef struct sweep {
    const uint32_t *order; /* visited from last to first; NULL visits 0, 1, 2, ... */
    double discount;       /* below 1: that of a state's loop to itself, which is solved for */
    double step_cost;      /* taken from every reward */
    uint32_t *choice;      /* NULL, or one a state: gets the best pair */
} sweep;

/* Backs up each state in place, so that later ones see its new value. */
void gauss_seidel_sweep(const problem *p, sweep how, double *values);

/* Sweeps the two halves of a long order side by side; neither sees the other's new values. `spare`
 * is laid out as `values`, and is overwritten. */
void gauss_seidel_sweep_halves(const problem *p, sweep how, double *values, double *spare);

/* Sweeps the first `count` states of the order, from first to last, until they change little. */
void gauss_seidel_settle(const problem *p, sweep how, uint32_t count, double *values);

/* The same for one state. */
void gauss_seidel_update(const problem *p, sweep how, uint32_t state, double *values);

/* Sweeps until no value changes by more than the estimate's precision. Returns the sweeps taken, or
 * 0 as soon as their pace shows that Newton's method would be quicker. */
unsigned gauss_seidel_converge(control *c, const estimate *e);

#endif
