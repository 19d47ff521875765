/* A fixed number of stages, by backward induction. Each stage is exact but for rounding, and a
 * backup passes on at most gamma times the error that it was given. */
#include "base/memory.h"
#include "solver/criteria/criteria.h"
#include "solver/kernel.h"

#include <math.h>

static bool allocate_stages(run *r) {
    mdpd_solution *s = r->solution;
    size_t n = r->model->n_states, stages = r->options->horizon;
    s->policy_by_stage = mem_new(uint32_t, stages * n);
    return s->policy_by_stage && (!r->options->values_by_stage ||
                                  (s->values_by_stage = mem_new(double, (stages + 1) * n)));
}

static void keep_values(run *r, const double *values, size_t stage) {
    size_t n = r->model->n_states;
    for (size_t state = 0; r->solution->values_by_stage && state < n; state++)
        r->solution->values_by_stage[stage * n + state] = r->sign * values[state] + 0.0;
}

/* A stopped run has solved the last stages. They move to the front. */
static void drop_unsolved_stages(run *r, size_t unsolved) {
    mdpd_solution *s = r->solution;
    size_t n = r->model->n_states;
    memmove(s->policy_by_stage, s->policy_by_stage + unsolved * n,
            s->stages * n * sizeof(uint32_t));
    if (s->values_by_stage)
        memmove(s->values_by_stage, s->values_by_stage + unsolved * n,
                (s->stages + (size_t)1) * n * sizeof(double));
}

static void induce(run *r, bellman *b) {
    mdpd_solution *s = r->solution;
    size_t stage = r->options->horizon, n = r->model->n_states;
    double error = 0, bound = 0, target; /* of this stage, and of the worst so far */
    keep_values(r, b->values, stage);
    for (;; bellman_advance(b)) {
        bellman_backup(b);
        error = (b->problem->gamma * error + noise_of(&b->last)) * (1 + 4 * ROUNDOFF);
        bound = larger(bound, error);
        target = run_target(r, b->last.magnitude);
        s->stages++;
        keep_values(r, b->improved, --stage);
        run_take_policy(r, b->choice, s->policy_by_stage + stage * n);
        run_record(r, &b->last, b->improved, NULL, INFINITY, target);
        if (stage == 0 || run_must_stop(r))
            break;
    }
    if (stage)
        drop_unsolved_stages(r, stage);
    run_take_values(r, b->improved, NULL);
    run_conclude(r, stage ? INFINITY : bound, target);
}

bool solve_finite_horizon(run *r, const problem *p) {
    bellman b;
    bool ready = bellman_open(&b, p, r->options->final_values, r->sign) && allocate_stages(r);
    if (ready) {
        induce(r, &b);
        run_take_policy(r, b.choice, r->solution->policy);
        run_take_q_values(r, p, b.values, NULL);
    }
    bellman_close(&b);
    return ready || fail_memory(r->error);
}
