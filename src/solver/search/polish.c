#include "solver/search/polish.h"

#include "solver/certify/certify.h"
#include "solver/tuning.h"

/* Returns whether any state had a pair that is better by more than the rounding of its value. */
static bool improve(const problem *p, const double *values, uint32_t *policy) {
    bool changed = false;
    for (uint32_t state = 0; state < p->n_states; state++) {
        uint32_t before = policy[state];
        double best = POLISH_MARGIN * fabs(values[state]);
        FOR_EACH_PAIR (pair, p, state) {
            double rise = pair == before ? 0 : rise_by(p, state, pair, values);
            policy[state] = rise > best ? pair : policy[state];
            best = larger(best, rise);
        }
        changed |= policy[state] != before;
    }
    return changed;
}

bool polish_policy(control *c, const problem *p, polished *out) {
    scratch arrays = {0};
    size_t n = p->n_states;
    uint32_t *policy = scratch_new(&arrays, uint32_t, n);
    double *values = scratch_zero(&arrays, double, n + 1), error;
    bool going = !arrays.failed;
    if (going)
        memcpy(policy, out->policy, n * sizeof *policy);
    out->error = INFINITY;
    for (int round = 0; going && round < MOST_POLISH_ROUNDS && !control_interrupted(c); round++) {
        if (!(going = evaluate_by_elimination(c, p, policy, values, &error)) || isinf(error))
            break;
        memcpy(out->policy, policy, n * sizeof *policy);
        memcpy(out->values, values, (n + 1) * sizeof *values);
        out->error = error;
        note_method(c, MDPD_METHOD_SPARSE_LU);
        if (!improve(p, values, policy))
            break;
    }
    scratch_free(&arrays);
    return going;
}
