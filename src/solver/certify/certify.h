/* Proofs. Each holds for whatever values and policy it is handed, and is infinite where those prove
 * nothing. None calls the search. docs/theory.md has the arguments. */
#ifndef SOLVER_CERTIFY_CERTIFY_H
#define SOLVER_CERTIFY_CERTIFY_H

#include "solver/control.h"
#include "solver/estimate.h"
#include "solver/operator/advantage.h"
#include "solver/operator/operator.h"

/* ---- Discounted reward: the distance from the optimal values, and from what the policy earns. */

/* Of a backup's improved values and choice. */
double discounted_bound(const backup *last, double gamma);

/* Of `v`. It costs a pass over the problem, but rounds far less where gamma is near 1. */
double discounted_bound_at(const problem *p, split_vector v, const uint32_t *policy);

/* ---- Total reward, where no policy takes more than these expected steps: the same distances, for
 * a backup's improved values and choice. */
double total_bound(const backup *last, double steps);

/* ---- Average reward, for a problem that never ends: the distance of an estimate from the optimal
 * gain and from the policy's, in every state. It only closes if those gains are all equal. */

/* The estimate is the backup's step cost. */
double gain_bound(const backup *last);

double gain_bound_at(const problem *p, split_vector v, double gain, const uint32_t *policy);

/* ---- Stochastic shortest paths: a policy that may never end loses without limit, or gamma is
 * below 1. Here no single backup proves anything, so the search offers witnesses, and the bracket
 * keeps those that hold. */

typedef struct bracket {
    const problem *p;
    double *upper;    /* one a state: at least the optimal value */
    double *lower;    /* one a state: at most what `policy` earns */
    uint32_t *policy; /* one a state */
    bool has_upper, has_lower;
    scratch owned;
} bracket;

/* False when out of memory. Free `owned` either way. */
bool bracket_open(bracket *b, const problem *p);

/* Returns whether no pair improves `u`. Then `upper` is lowered to it. */
bool bracket_offer_upper(bracket *b, split_vector u);

/* Sets `*holds` to whether the policy ends and nowhere loses on `l`. Then both are kept, unless the
 * bracket holds a better pair. False when out of memory. */
bool bracket_offer_lower(bracket *b, split_vector l, const uint32_t *policy, bool *holds);

/* Moves any of `values` that lies outside the bracket onto it, and returns the distance of the
 * values from the optimal ones and from what `b->policy` earns. */
double bracket_bound(const bracket *b, double *values);

/* ---- What a policy earns with no discount, where it takes too many steps for any witness. */

/* Sets `values`, and `*error` to their distance from the truth. That is infinite, and they mean
 * nothing, if the policy may never end or the elimination proves nothing. False when out of memory.
 */
bool evaluate_by_elimination(control *c, const problem *p, const uint32_t *policy, double *values,
                             double *error);

/* ---- Total reward, where no reward is noise. Nothing is assumed of the loops. */

/* Moves the guesses up, and down, until each holds. Outside the estimate's states, they must equal
 * its values. False if that takes more passes. */
bool widen_into_witnesses(const estimate *e, unsigned most_passes, witnesses out);

#endif
