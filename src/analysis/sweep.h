/* A sweep in progress: sweep.c solves the gammas, and switches.c finds what changes between. */
#ifndef ANALYSIS_SWEEP_H
#define ANALYSIS_SWEEP_H

#include "analysis/shared.h"
#include "solver/problem.h"

typedef struct point {
    double gamma;
    mdpd_solution *solution;
    uint32_t index; /* among the caller's gammas */
    /* For gaps.c, which looks for them at most once: the values that Q-values are made of. */
    bool was_enclosed;
    interval *around;
} point;

void point_free(point *probe);

typedef struct sweeper {
    const mdpd_model *model;
    mdpd_options options;
    const mdpd_gammas *gammas;
    allowance left;
    point *points; /* rising */
    uint32_t n_solved;
    point below_one;       /* if it has a solution, it is among the points but is no result */
    double *guess;         /* one a state */
    double narrowing_left; /* in transitions: what gaps.c may still spend */
    bool out_of_memory;    /* there */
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

/* ---- gaps.c */

/* How much better `action` is than `other`; how much of that may be error, by the solve's bound;
 * and the size of their Q-values. */
typedef struct action_gap {
    double size, doubt, scale;
} action_gap;

action_gap gap_at(const sweeper *job, const point *at, uint32_t state, uint32_t action,
                  uint32_t other);
/* Whether that is proven above 0. Once it is, it stays so. */
bool beats(sweeper *job, point *at, uint32_t state, uint32_t action, uint32_t other);
/* That needs the ordinary backup on rows, and no tolerance, which says what gaps do not matter. */
bool judges_at_own_scale(const sweeper *job);

#endif
