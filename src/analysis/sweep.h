/* A sweep in progress: sweep.c solves the gammas, and switches.c finds what changes between. */
#ifndef ANALYSIS_SWEEP_H
#define ANALYSIS_SWEEP_H

#include "analysis/shared.h"

typedef struct point {
    double gamma;
    mdpd_solution *solution;
    uint32_t index; /* among the caller's gammas */
} point;

typedef struct sweeper {
    const mdpd_model *model;
    mdpd_options options;
    const mdpd_gammas *gammas;
    allowance left;
    point *points; /* rising */
    uint32_t n_solved;
    point below_one; /* if it has a solution, it is among the points but is no result */
    double *guess;   /* one a state */
    mdpd_sweep *result;
    mdpd_error *error;
} sweeper;

/* Solves at `gamma`, from a guess made of `count` solved points in rising order, the last of them
 * the nearest. */
mdpd_solution *sweep_solve(sweeper *job, mdpd_options options, double gamma, const point *known,
                           uint32_t count);

/* False, with the status set, once the clock or the caller has ended the sweep. */
bool sweep_goes_on(sweeper *job);

bool find_switches(sweeper *job);

#endif
