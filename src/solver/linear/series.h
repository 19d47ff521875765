/* x = e + A e + A^2 e + ..., where A = discount P: the sweeps of modified policy iteration. They
 * run on all cores, and nothing is faster on a chain that mixes or ends quickly. */
#ifndef SOLVER_LINEAR_SERIES_H
#define SOLVER_LINEAR_SERIES_H

#include "solver/linear/chain.h"

/* With `deflate`, the constant part of each term is summed in closed form, so the terms shrink as
 * fast as the chain mixes; that needs a chain that never ends. Without `may_mix` the terms are
 * plain sweeps. False when out of memory. */
bool series_solve(equation *e, bool deflate, bool may_mix);

#endif
