#include "solver/problem.h"

#include "solver/kernel.h"
#include "solver/parallel.h"

#include <float.h>
#include <math.h>

static const double *negated(scratch *owner, const double *numbers, size_t count) {
    double *copy = numbers ? scratch_new(owner, double, count) : NULL;
    for (size_t i = 0; copy && i < count; i++)
        copy[i] = 0 - numbers[i];
    return copy;
}

bool problem_from_model(problem *p, const mdpd_model *model, double gamma, double sign) {
    *p = (problem){
        .n_states = model->n_states,
        .n_pairs = model->n_pairs,
        .n_entries = model->n_entries,
        .longest_row = model->longest_row,
        .first_pair = model->first_pair,
        .first_entry = model->first_entry,
        .next = model->next,
        .probability = model->probability,
        .reward = model->reward,
        .worth = model->worth,
        .gamma = gamma,
        .ends = model->ends,
        .rows_sorted = true,
        .reward_slack = model->reward_slack,
    };
    if (sign < 0) {
        p->reward = negated(&p->owned, model->reward, model->n_pairs);
        p->worth = negated(&p->owned, model->worth, model->n_states);
    }
    return !p->owned.failed;
}

problem problem_borrow(const problem *parent) {
    problem p = *parent;
    p.owned = (scratch){0};
    return p;
}

void problem_free(problem *p) {
    scratch_free(&p->owned);
}

advantage advantage_of(const problem *p, uint32_t state, uint32_t pair, const double *base) {
    double here = base[state], rise = 0, movement = 0;
    FOR_EACH_ENTRY (entry, p, pair) {
        double step = p->probability[entry] * (base[p->next[entry]] - here);
        rise += step;
        movement += fabs(step);
    }
    double decay = (1 - p->gamma) * here, length = p->first_entry[pair + 1] - p->first_entry[pair];
    double error = (MODEL_RELATIVE_ERROR + 5 * ROUNDOFF) * (fabs(p->reward[pair]) + fabs(decay)) +
                   (MODEL_RELATIVE_ERROR + (length + 6) * ROUNDOFF) * movement;
    return (advantage){(p->reward[pair] - decay) + p->gamma * rise, error};
}

typedef struct rebasing {
    const problem *parent;
    const double *base;
    double *reward, *shortfall;
} rebasing;

static void rebase_states(void *context, span states) {
    const rebasing *job = context;
    for (uint32_t state = states.begin; state < states.end; state++)
        FOR_EACH_PAIR (pair, job->parent, state) {
            advantage gained = advantage_of(job->parent, state, pair, job->base);
            job->reward[pair] = gained.estimate + gained.error;
            job->shortfall[pair] = 2 * gained.error;
        }
}

bool problem_rebase(problem *p, const problem *parent, const double *base) {
    *p = problem_borrow(parent);
    rebasing job = {parent, base, scratch_new(&p->owned, double, p->n_pairs),
                    scratch_new(&p->owned, double, p->n_pairs)};
    if (p->owned.failed)
        return false;
    parallel_states(parent, rebase_states, &job);
    p->reward = job.reward;
    p->shortfall = job.shortfall;
    p->worth = NULL;
    p->reward_slack += DBL_MIN; /* for products that underflowed */
    return true;
}
