#include "solver/criteria/matrix_free.h"

#include "solver/certify/certify.h"
#include "solver/kernel.h"
#include "solver/search/iteration.h"
#include "solver/search/matrix_free.h"
#include "solver/tuning.h"

typedef struct solving {
    free_search search;
    settings how;
    double most_work, more_a_step;
    double steps;  /* no policy's expected steps, discounted, are more */
    double offset; /* the values are the improved ones plus this */
    double *base;  /* that, for the tracked states */
    result *out;
} solving;

static void restart(free_search *s, const double *initial) {
    iterate_restart(&s->at, initial);
    free_search_open(s);
}

/* ---- Total reward: the steps until the end. */

/* After k backups the values are minus the least chance of having ended. Every policy ends if they
 * are all below 0, and some never does once the zeros stop falling in number. */
static free_outcome check_that_all_end(solving *job) {
    free_search *s = &job->search;
    s->t->at_end = -1;
    restart(s, NULL);
    for (uint32_t before = NONE, zeros = 0; before; before = zeros) {
        if (!free_search_back_up(s))
            return FREE_FAILED;
        zeros = 0;
        for (uint32_t state = s->t->op.n_states; state-- > 0;) {
            bool is_zero = s->at.improved[state] == 0;
            job->out->refused_state = is_zero ? state : job->out->refused_state;
            s->at.values[state] = is_zero ? 0 : -1; /* so that no chance underflows */
            zeros += is_zero;
        }
        if (zeros == before)
            return FREE_ENDLESS;
        if (s->work > job->most_work || control_interrupted(s->control))
            return FREE_TIRED;
    }
    return FREE_SOLVED;
}

/* If 1 + Pu - u is at most d < 1 for every action, no policy takes more than u / (1 - d) steps. */
static free_outcome bound_steps(solving *job) {
    free_search *s = &job->search;
    s->t->at_end = 0;
    restart(s, NULL);
    for (s->at.step_cost = -1;;) {
        if (!free_search_back_up(s))
            return FREE_FAILED;
        double excess = residual_of(&s->at.last) + noise_of(&s->at.last);
        job->steps = rounded_up((s->at.last.magnitude + 1) / (1 - excess));
        if (excess <= 0.5)
            return FREE_SOLVED;
        job->steps = INFINITY;
        if (s->work > job->most_work || control_interrupted(s->control) ||
            free_search_has_stalled(s))
            return FREE_TIRED;
        if (!free_search_step(s, 0.5))
            return FREE_FAILED;
    }
}

static free_outcome count_steps(solving *job) {
    matrix_free *t = job->search.t;
    job->steps = INFINITY;
    t->pays = false;
    free_outcome found = check_that_all_end(job);
    found = found == FREE_SOLVED ? bound_steps(job) : found;
    t->pays = true;
    t->at_end = job->search.at.step_cost = 0;
    return found;
}

/* ---- The proof. */

/* MacQueen's bounds: where nothing ends, what all states gain alike in this step they also gain in
 * each later one. */
static void prove(solving *job) {
    const free_search *s = &job->search;
    const backup *last = &s->at.last;
    double gamma = s->t->op.gamma, magnitude = fabs(s->middle);
    if (job->out->gain) {
        job->out->bound = gain_bound(last);
    } else {
        job->offset = s->is_relative ? gamma * s->middle / (1 - gamma) : 0;
        magnitude =
            larger(fabs(s->improved.low + job->offset), fabs(s->improved.high + job->offset));
        job->out->bound = gamma < 1 ? discounted_bound(last, gamma) : total_bound(last, job->steps);
        if (s->is_relative)
            job->out->bound =
                rounded_up(job->out->bound + ROUNDOFF * (4 * fabs(job->offset) + magnitude));
    }
    job->out->target = control_target(s->control, magnitude);
}

/* Its work is used up, and at its pace so far it would need half as much again. */
static bool is_tired(const solving *job, double first_bound) {
    double work = job->search.work, come = log(first_bound / job->out->bound);
    double to_go = log(job->out->bound / job->out->target);
    return work > job->most_work && !(work * to_go < come * job->most_work / 2);
}

static free_outcome converge(solving *job) {
    free_search *s = &job->search;
    control *c = s->control;
    restart(s, job->how.initial);
    for (double first_bound = INFINITY;;) {
        if (!free_search_back_up(s))
            return FREE_FAILED;
        prove(job);
        for (uint32_t i = 0; i < c->n_tracked; i++)
            job->base[c->tracked_at[i]] = job->offset;
        control_record(c, &s->at.last, s->at.improved, job->base, job->out->bound,
                       job->out->target);
        if (job->out->bound <= job->out->target || control_must_stop(c))
            return FREE_SOLVED;
        first_bound = isfinite(first_bound) ? first_bound : job->out->bound;
        if (s->at.last.policy_changes > SETTLED_POLICY * s->t->op.n_states)
            job->most_work += job->more_a_step;
        if (is_tired(job, first_bound))
            return FREE_TIRED;
        /* Value iteration may rightly take a step for each state before its residual falls. */
        bool is_patient = is_textbook(job->how.algorithm) && s->idle < job->steps &&
                          residual_of(&s->at.last) > noise_of(&s->at.last) / 4;
        if (!is_patient && free_search_has_stalled(s))
            return FREE_STALLED;
        double noise = noise_of(&s->at.last);
        if (is_textbook(job->how.algorithm))
            memcpy(s->at.values, s->at.improved, s->t->op.n_states * sizeof(double));
        else if (!free_search_step(s, larger(job->out->target / job->steps - noise, noise / 8)))
            return FREE_FAILED;
    }
}

static void take_result(const solving *job) {
    const free_search *s = &job->search;
    result *out = job->out;
    double offset = out->gain ? -out->values[0] : job->offset;
    for (uint32_t state = 0; state < s->t->op.n_states; state++) {
        out->values[state] += offset;
        if (out->gain)
            out->gain[state] = s->middle;
    }
}

free_outcome solve_matrix_free(control *c, matrix_free *t, settings how, work_allowance allowed,
                               result *out) {
    size_t n = t->op.n_states;
    scratch arrays = {0};
    bool is_total = t->op.gamma == 1 && !out->gain;
    solving job = {.search = {c,
                              t,
                              {&t->op, scratch_new(&arrays, double, n + 1), .improved = out->values,
                               .choice = out->choice},
                              !t->ends && !is_total && !is_textbook(how.algorithm)},
                   .how = how,
                   .most_work = allowed.work,
                   .more_a_step = allowed.each_step,
                   .steps = out->gain ? 1 : 1 / (1 - t->op.gamma),
                   .base = c->n_tracked ? scratch_new(&arrays, double, n) : NULL,
                   .out = out};
    memset(out->choice, 0xff, n * sizeof *out->choice);
    free_outcome outcome = arrays.failed ? FREE_FAILED : is_total ? count_steps(&job) : FREE_SOLVED;
    if (outcome == FREE_SOLVED || outcome == FREE_TIRED)
        outcome = converge(&job);
    if (outcome != FREE_FAILED && outcome != FREE_ENDLESS)
        take_result(&job);
    scratch_free(&arrays);
    return outcome;
}
