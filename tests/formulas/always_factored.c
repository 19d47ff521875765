/* Linked into a second server, which factors every program that it can, however small. */
#include "language/factored/factoring.h"

#include <math.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */

bool __wrap_is_surely_small(const program *model, const flat_space *space) {
    (void)model;
    (void)space;
    return false;
}

bool __wrap_can_afford(factoring *job, double work) {
    return isfinite(work) || decline(job);
}

bool __wrap_settle_cost(factoring *job, model_factors *made) {
    (void)job;
    made->flat_work = 1e9;
    return true;
}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
