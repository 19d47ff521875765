/* The loop that every infinite-horizon solve runs: back up, judge, step. A criterion supplies the
 * proof and an algorithm the step. */
#ifndef SOLVER_ITERATION_H
#define SOLVER_ITERATION_H

#include "solver/search.h"

typedef struct iteration iteration;

typedef struct proof {
    /* Sets `bound` for the last backup. False when out of memory. */
    bool (*prove)(iteration *it);
    bool costly; /* so it is tried only when `reach` says that it will do; it may correct that */
} proof;

struct iteration {
    run *run;
    const problem *problem;
    mdpd_algorithm algorithm;
    bellman b;
    search search;

    /* When rounding keeps the bound from the target, the values so far become `base`, and `b` goes
     * on with what is left to add to them. */
    double *base;
    problem rebased;
    unsigned rebases;

    /* The caller may change these before it converges. */
    double reach;           /* about how many times the residual the bound is */
    double share;           /* of the run's tolerance that this solve may use */
    double relative_target; /* if set, the target is this share of `magnitude` instead */
    uint32_t rounds_left;   /* if set, it gives up after this many */
    bool settles;           /* each state must also settle relative to its own size */
    bool silent;            /* a side calculation: no part of the history or the iteration count */
    bool bound_is_whole;    /* the bound is that of the whole run, fit for the history */
    bool pauses_when_slow;  /* it returns, `paused`, before the search turns to elimination */
    bool stops_when_lost;   /* it returns, `lost`, once the search seems to have run away */

    double magnitude; /* of the values that the bound is about */
    double bound, target;
    bool paused, lost;
    bool last_chance; /* this proof is the last that will be tried */
    double lowest_residual;
    uint64_t idle; /* iterations since that fell */
    scratch owned;
};

/* `initial` is as in mdpd_options. Close it even after a failure; it must not be moved. */
bool iteration_open(iteration *it, run *r, const problem *p, mdpd_algorithm algorithm,
                    const double *initial);
void iteration_close(iteration *it);

/* Runs until the bound meets the target, rounding allows no more, or the run must stop. The result
 * is b.improved (plus `base`) and b.choice. False when out of memory. */
bool iteration_converge(iteration *it, proof how);

static inline double iteration_value(const iteration *it, uint32_t state) {
    return it->base ? it->base[state] + it->b.improved[state] : it->b.improved[state];
}

#endif
