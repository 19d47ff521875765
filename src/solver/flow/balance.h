/* Solves the balance equation of some states of a chain, and proves the result. */
#ifndef SOLVER_FLOW_BALANCE_H
#define SOLVER_FLOW_BALANCE_H

#include "solver/certify/balance.h"
#include "solver/control.h"

typedef struct balance {
    state_list set;

    /* Either the chain is sure to leave the set, and this is what enters each state at first; */
    const double *source;
    bool only_exits_matter; /* then the bound is on `inflow` outside the set */
    /* or the set is closed classes, each a run of its states, with these shares of the whole. */
    const uint32_t *class_end;
    const double *class_share;
    uint32_t n_classes;

    /* Out, as in bound_imbalance. `visits` starts zeroed. */
    double *visits;
    long_sum *inflow;
    double bound;      /* on the sum of the errors' sizes */
    double exit_bound; /* the same over terminal states, none of which is visited twice */
    double target;
} balance;

/* The bound to aim for, where the visits have this sum. */
double flow_target(const control *c, double sum);

/* False when out of memory. */
bool balance_solve(balance *job, control *c);

#endif
