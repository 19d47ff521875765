/* By the matrix-tree theorem, a chain's value is a ratio of sums of products that have one factor
 * from each row. So relative errors in the rows add up once each, however often a state is visited,
 * and an elimination that never subtracts makes only such errors. */
#include "solver/certify/certify.h"

#include "solver/linear/direct.h"

#include <fenv.h>

/* Below this, e^x - 1 and the rounding of the sum itself stay within a tenth more than x. */
#define MOST_RELATIVE_ERROR 1e-2

/* docs/theory.md counts these roundings. `n_earlier` is zeros, by position. */
static double relative_error(const direct *factors, const chain *c, double *n_earlier) {
    const problem *p = c->problem;
    double sum = 0;
    for (uint32_t at = 0; at < p->n_states; at++) {
        uint32_t pair = c->pair[factors->state_at[at]];
        double length = pair == NONE ? 0 : row_length(p, pair), earlier = n_earlier[at];
        double later = (double)(factors->first[at + 1] - factors->first[at]);
        for (size_t i = factors->first[at]; i < factors->first[at + 1]; i++)
            n_earlier[factors->later[i]]++;
        sum += 2 * data_error(p) +
               2 * ROUNDOFF * ((earlier + 2) * (earlier + length + 2) + (later + 3) * (later + 3));
    }
    return sum < MOST_RELATIVE_ERROR ? 1.1 * sum : INFINITY;
}

static bool has_subnormal_chance(const chain *c) {
    bool found = false;
    for (uint32_t state = 0; state < c->problem->n_states; state++)
        if (c->pair[state] != NONE)
            FOR_EACH_ENTRY (entry, c->problem, c->pair[state])
                found |= c->problem->probability[entry] < DBL_MIN;
    return found;
}

/* `sizes` becomes what the values would be if no reward or worth were negative. */
static bool solve_both(direct *factors, equation e, double relative, double *values,
                       double *sizes) {
    const problem *p = e.chain->problem;
    for (uint32_t state = 0; state < p->n_states; state++) {
        uint32_t pair = e.chain->pair[state];
        values[state] = pair == NONE ? worth_of(p, state) : p->reward[pair];
        sizes[state] = fabs(values[state]) + (pair == NONE ? 0 : 2 * slack_of(p, pair) / relative);
    }
    e.vector = values;
    if (!factors->solver.solve(&factors->solver, &e))
        return false;
    e.vector = sizes;
    return factors->solver.solve(&factors->solver, &e);
}

bool evaluate_by_elimination(control *c, const problem *p, const uint32_t *policy, double *values,
                             double *error) {
    scratch arrays = {0};
    double *sizes = scratch_zero(&arrays, double, p->n_states);
    chain rows = {0};
    direct factors = direct_solver();
    equation e = {.chain = &rows, .discount = 1, .work_limit = DBL_MAX, .control = c};
    bool going = sizes && chain_follow(&rows, p, policy);
    feclearexcept(FE_UNDERFLOW | FE_OVERFLOW); /* the factors are made on this thread alone */
    update_outcome outcome = going ? factors.solver.update(&factors.solver, &e) : UPDATE_NO_MEMORY;
    going = outcome != UPDATE_NO_MEMORY;
    *error = INFINITY;
    if (outcome == UPDATED && !factors.has_closed_class && !has_subnormal_chance(&rows)) {
        double relative = relative_error(&factors, &rows, sizes), largest = 0;
        going = solve_both(&factors, e, relative, values, sizes);
        for (uint32_t state = 0; state < p->n_states; state++)
            largest = larger(largest, sizes[state]);
        if (going && isfinite(relative) && largest < LARGEST_VALUE &&
            !fetestexcept(FE_UNDERFLOW | FE_OVERFLOW))
            *error = rounded_up(relative * largest + DBL_TRUE_MIN);
    }
    direct_discard(&factors);
    chain_close(&rows);
    scratch_free(&arrays);
    return going;
}
