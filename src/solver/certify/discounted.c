/* T and the policy's own operator are both contractions of modulus gamma, so a vector that one step
 * moves by at most d is within d / (1 - gamma) of either fixed point. */
#include "solver/certify/certify.h"

double discounted_bound(const backup *last, double gamma) {
    if (!isfinite(last->rounding))
        return INFINITY;
    return rounded_up((gamma * residual_of(last) + noise_of(last)) / (1 - gamma));
}

/* Any policy's values differ from the vector by at most d for each of its steps. */
double total_bound(const backup *last, double steps) {
    return rounded_up((steps + 1) * (residual_of(last) + noise_of(last)));
}

double discounted_bound_at(const problem *p, split_vector v, const uint32_t *policy) {
    advantage_range found = range_of_advantages(p, v, 0, policy, false);
    return rounded_up(larger(0, larger(found.most, -found.least)) / (1 - p->gamma));
}
