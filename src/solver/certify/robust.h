/* The proof for a chance of arriving where one player picks both the pairs and the rows, and
 * maximises what it ends in. docs/theory.md has the argument. */
#ifndef SOLVER_CERTIFY_ROBUST_H
#define SOLVER_CERTIFY_ROBUST_H

#include "solver/operator/advantage.h"
#include "solver/row_sets.h"

/* Sets `*holds` to whether no row of any pair has a positive advantage at `w`, with nothing earned
 * on the way. Then `w` is at least the optimum, if it is at least the worth of each end, and at
 * least 0 wherever a run can stay for ever. False when out of memory. */
bool check_no_row_improves(const row_sets *s, split_vector w, bool *holds);

#endif
