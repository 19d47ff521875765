/* Newton's method for a soft operator on certain rows. Its derivative is the Markov chain of the
 * backup's probabilities, so a step evaluates that random policy: soft policy iteration, or in
 * econometrics a Newton-Kantorovich step. */
#ifndef SOLVER_SEARCH_SOFT_STEP_H
#define SOLVER_SEARCH_SOFT_STEP_H

#include "solver/operator/general.h"
#include "solver/search/newton.h"

/* The chain of a random policy, as a problem with one pair a state and no rewards. */
typedef struct mixture {
    problem chain;
    uint32_t *first_pair, *first_entry, *next;
    uint32_t *pair; /* one a state: its pair in the chain, or NONE */
    uint32_t *slot; /* by next state: its entry in the row that last had one */
    double *probability;
    bool *is_mixed; /* one a pair of the problem: its row is in the chain */
} mixture;

typedef struct soft_search {
    control *control;
    const general_operator *t;
    iterate *at;
    mixture mixed;
    bellman_operator linear_op; /* these two show the chain to the strategy */
    iterate linear_at;
    strategy linear;
    double last_residual;
    size_t patterns; /* that the chain has had */
} soft_search;

/* It allocates nothing yet, and must not be moved. */
void soft_search_open(soft_search *s, control *c, const general_operator *t, iterate *at);
void soft_search_close(soft_search *s);

/* Changes the iterate's values, and spoils its improved ones. False when out of memory. */
bool soft_step(soft_search *s, step_request request);

#endif
