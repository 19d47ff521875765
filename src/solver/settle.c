#include "solver/settle.h"

#include "solver/kernel.h"
#include "solver/parallel.h"

#include <math.h>

#define RELATIVE_ACCURACY 1e-8
/* Just above the subnormal numbers, which have no relative accuracy. */
#define NEGLIGIBLE 1e-300

typedef struct judging {
    const bellman *b;
    const double *base;
    double share; /* of a state's size */
    bool discard_settled;
    unsettled parts[MOST_SPANS];
} judging;

static double allowed_change(const judging *job, uint32_t state) {
    const problem *p = job->b->problem;
    uint32_t pair = job->b->choice[state];
    double size = fabs(p->reward[pair]) + (job->base ? fabs(job->base[state]) : 0);
    FOR_EACH_ENTRY (entry, p, pair)
        size += p->gamma * p->probability[entry] * fabs(job->b->values[p->next[entry]]);
    return job->share * size + (p->shortfall ? p->shortfall[pair] : 0) + NEGLIGIBLE;
}

static void judge_states(void *context, span states) {
    judging *job = context;
    const bellman *b = job->b;
    unsettled found = {0, INFINITY};
    for (uint32_t state = states.begin; state < states.end; state++) {
        double change = fabs(b->improved[state] - b->values[state]);
        /* The value is no larger than its parts, so most states pass without a look at them. */
        double allowed = job->share * fabs(b->improved[state]);
        if (change > allowed && change > (allowed = allowed_change(job, state))) {
            found.residual = larger(found.residual, change);
            found.goal = smaller(found.goal, allowed);
        } else if (job->discard_settled) {
            b->improved[state] = b->values[state];
        }
    }
    job->parts[states.slot] = found;
}

unsettled find_unsettled(const bellman *b, const double *base, double reach, bool discard_settled) {
    judging job;
    job.b = b;
    job.base = base;
    job.share = larger(RELATIVE_ACCURACY / reach, 2 * expectation_error(b->problem));
    job.discard_settled = discard_settled;
    uint32_t n = b->problem->n_states;
    unsettled all = {0, INFINITY};
    for (uint32_t slot = parallel_range(n, 2 * (size_t)n, judge_states, &job); slot-- > 0;) {
        all.residual = larger(all.residual, job.parts[slot].residual);
        all.goal = smaller(all.goal, job.parts[slot].goal);
    }
    return all;
}
