/* Strategy iteration for nature. A backup picks its rows; the ordinary problem with those rows is
 * solved; and so on until no row changes. Each round leaves nature no worse off, so unlike Newton's
 * method on both players at once, it cannot cycle. */
#ifndef SOLVER_SEARCH_NATURE_SEARCH_H
#define SOLVER_SEARCH_NATURE_SEARCH_H

#include "solver/operator/general.h"
#include "solver/solver.h"

typedef struct nature_search nature_search;
struct nature_search {
    control *control;
    general_operator *t;
    iterate *at;
    settings how; /* with the share of the tolerance that the last rows are solved to */

    /* Solves the ordinary problem, as a criterion_solver does. */
    bool (*solve)(const nature_search *s, control *c, const problem *p, settings how, result *out);

    /* Unless NULL, for a nature that keeps from a goal: the states in which it can do so for ever.
     * They are held at 0, and the others are kept on the side of it where `prize` is. */
    const bool *never;
    double prize;

    result *found; /* out: the solution under the last rows that were solved */
};

/* Starts from the iterate's values, and leaves it with the backup of the last solution. False when
 * out of memory, or after a refusal. */
bool search_for_nature(const nature_search *s);

#endif
