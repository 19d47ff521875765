/* Value and Q iteration with no discount. The recurrence cannot tell by itself how far it has to
 * go, or whether it is going to the right place, and its greedy policy may loop for ever. So the
 * proven answer is found first: it gives the policy, and each iterate's bound is its distance from
 * it. */
#include "base/error.h"
#include "base/memory.h"
#include "solver/criteria/criteria.h"
#include "solver/criteria/total.h"
#include "solver/kernel.h"

#include <math.h>

typedef struct distance {
    double largest, sum;
    uint32_t farthest_state;
} distance;

static distance distance_between(const double *values, const double *truth, uint32_t n_states) {
    distance apart = {0};
    for (uint32_t state = 0; state < n_states; state++) {
        double gap = fabs(values[state] - truth[state]);
        apart.farthest_state = gap > apart.largest ? state : apart.farthest_state;
        apart.largest = larger(apart.largest, gap);
        apart.sum += gap;
    }
    return apart;
}

static bool refuse(run *r, uint32_t state, double truth) {
    return fail_at(r->error, "/algorithm",
                   "without a discount, %s never reaches the value of state %s, which is %g: use "
                   "auto or policy_iteration",
                   mdpd_algorithm_names[r->options->algorithm],
                   model_state_text(r->model, state).text, r->sign * truth + 0.0);
}

/* On its way to the answer, the recurrence comes nearer within a step for each state. */
static bool iterate(run *r, bellman *b, const total_answer *truth) {
    uint32_t n = b->problem->n_states;
    distance nearest = {INFINITY, INFINITY, 0};
    for (uint64_t idle = 0;; bellman_advance(b)) {
        bellman_backup(b);
        distance apart = distance_between(b->improved, truth->values, n);
        double bound = (apart.largest + truth->bound) * (1 + 4 * ROUNDOFF);
        idle = apart.largest < nearest.largest || apart.sum < nearest.sum ? 0 : idle + 1;
        nearest.largest = smaller(nearest.largest, apart.largest);
        nearest.sum = smaller(nearest.sum, apart.sum);
        bool stalled = residual_of(&b->last) == 0 || idle > 100 + 2 * (uint64_t)n;
        double rounding = 4 * truth->reach * noise_of(&b->last);
        bool astray = apart.largest > truth->bound + larger(truth->target, rounding);
        if (isinf(apart.largest) || (stalled && astray))
            return refuse(r, apart.farthest_state, truth->values[apart.farthest_state]);
        run_record(r, &b->last, b->improved, NULL, bound, truth->target);
        if (bound <= truth->target || stalled || run_must_stop(r)) {
            run_take_values(r, b->improved, NULL);
            run_conclude(r, bound, truth->target);
            return true;
        }
    }
}

bool solve_total_by_textbook(run *r, const problem *p) {
    total_answer truth;
    bellman b = {0};
    bool solved = total_answer_find(&truth, r, p, true) &&
                  (bellman_open(&b, &truth.cleaned, r->options->initial_values, r->sign) ||
                   fail_memory(r->error)) &&
                  iterate(r, &b, &truth);
    if (solved) {
        run_take_policy(r, truth.choice, r->solution->policy);
        run_take_q_values(r, &truth.cleaned, b.values, NULL);
    }
    bellman_close(&b);
    total_answer_free(&truth);
    return solved;
}
