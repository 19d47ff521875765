/* Where a Markov chain goes from its start. The chain is a problem with at most one pair a state,
 * and `start` has a probability for each state, within two roundings of a distribution.
 *
 * Each call sets the control's status, and is false when out of memory. */
#ifndef SOLVER_FLOW_FLOW_H
#define SOLVER_FLOW_FLOW_H

#include "solver/control.h"

typedef struct flow_result {
    double *by_state;      /* the caller's, to be filled */
    double bound;          /* at least the sum of the errors' sizes */
    double exit_bound;     /* of visits: the same over the terminal states */
    bool has_several_ends; /* among the closed classes and the sink that the start reaches */
} flow_result;

/* Of work that went as far as it could, under the same rule as a solve's. */
mdpd_status flow_status(const control *c, double bound, double sum);

/* Expected visits, discounted by the chain's gamma. A terminal state is visited once. Without a
 * discount, the recurrent states that can be reached have INFINITY. */
bool find_visits(const problem *chain, const double *start, control *c, flow_result *found);

/* The limit of the mean distribution over time. A terminal state keeps what enters it, and what
 * goes to the sink is nowhere. The chain's gamma must be 1. */
bool find_long_run_shares(const problem *chain, const double *start, control *c,
                          flow_result *found);

#endif
