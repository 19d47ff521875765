#include "solver/criteria/matrix_free.h"

#include "solver/certify/certify.h"
#include "solver/kernel.h"
#include "solver/search/iteration.h"
#include "solver/search/matrix_free.h"
#include "solver/search/settle.h"
#include "solver/tuning.h"

typedef struct solving {
    free_search search;
    settings how;
    double most_work, more_a_step;
    double most_steps; /* no policy's expected steps, discounted, are more */
    double least_cost; /* under the total criterion, of any step; or 0 */
    double steps;      /* those that count in the bound */
    double offset;     /* the values are the improved ones plus this */
    double *base;      /* that, for the tracked states */
    double *scales;    /* of the states, once they are needed */
    double magnitude;  /* of the values that the bound is about */
    double *kept;      /* the improved values, where the next backup is long enough to be stopped */
    scratch arrays;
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
    double enough =
        job->least_cost > 0 ? s->work + BACKUPS_TO_COUNT_STEPS * s->t->op.work : INFINITY;
    for (s->at.step_cost = -1;;) {
        if (!free_search_back_up(s))
            return FREE_FAILED;
        double excess = residual_of(&s->at.last) + noise_of(&s->at.last);
        if (excess <= 0.5) {
            job->most_steps = rounded_up((s->at.last.magnitude + 1) / (1 - excess));
            return FREE_SOLVED;
        }
        if (s->work > smaller(job->most_work, enough) || control_interrupted(s->control) ||
            free_search_has_stalled(s))
            return FREE_TIRED;
        if (!free_search_step(s, 0.5))
            return FREE_FAILED;
    }
}

static bool find_least_cost(solving *job) {
    free_search *s = &job->search;
    restart(s, NULL);
    if (!free_search_back_up(s))
        return false;
    double best = -INFINITY;
    for (uint32_t state = 0; state < s->t->op.n_states; state++)
        best = s->at.choice[state] == NONE ? best : larger(best, s->at.improved[state]);
    job->least_cost = larger(0, -best - 2 * noise_of(&s->at.last));
    return true;
}

/* Where every step costs something, a good policy cannot take many, however long a bad one takes.
 */
static double steps_by_cost(const solving *job) {
    const free_search *s = &job->search;
    double error = rounded_up(residual_of(&s->at.last) + noise_of(&s->at.last));
    double spread = larger(s->improved.high, 0) - smaller(s->improved.low, 0);
    return error < job->least_cost / 2
               ? rounded_up((spread + 3 * error) / (job->least_cost - error) + 1)
               : INFINITY;
}

static free_outcome count_steps(solving *job) {
    matrix_free *t = job->search.t;
    if (!find_least_cost(job))
        return FREE_FAILED;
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
        job->steps = smaller(job->most_steps, steps_by_cost(job));
        job->out->bound = gamma < 1 ? discounted_bound(last, gamma) : total_bound(last, job->steps);
        if (s->is_relative)
            job->out->bound =
                rounded_up(job->out->bound + ROUNDOFF * (4 * fabs(job->offset) + magnitude));
    }
    job->magnitude = magnitude;
    job->out->target = control_target(s->control, magnitude);
}

static bool take_backup(solving *job) {
    free_search *s = &job->search;
    control *c = s->control;
    if (!free_search_back_up(s))
        return false;
    prove(job);
    if (job->kept)
        memcpy(job->kept, s->at.improved, s->t->op.n_states * sizeof *job->kept);
    for (uint32_t i = 0; i < c->n_tracked; i++)
        job->base[c->tracked_at[i]] = job->offset;
    control_record(c, &s->at.last, s->at.improved, job->base, job->out->bound, job->out->target);
    return true;
}

/* ---- Each state at its own scale. */

/* A state's scale is the size of its value and of those that it leads to. */
static bool find_scales(solving *job) {
    free_search *s = &job->search;
    uint32_t n = s->t->op.n_states;
    if (!job->scales && !(job->scales = scratch_new(&job->arrays, double, n)))
        return false;
    for (uint32_t state = 0; state < n; state++)
        job->scales[state] = fabs(s->at.improved[state] + job->offset);
    s->work += s->t->sweep_work;
    return s->t->sweep(s->t, job->scales, s->t->op.gamma, job->scales, job->scales);
}

/* As find_unsettled, where no change may be more than `coarsest` either. In place of the scales it
 * leaves the improved values with the changes of settled states undone, since the rounding in those
 * would hide the others from a step. */
static unsettled judge_states(const solving *job, double coarsest) {
    const free_search *s = &job->search;
    const iterate *at = &s->at;
    double share = larger(STATE_ACCURACY / job->steps, NEAR_FLOOR * ROUNDOFF);
    double hidden = s->is_relative ? noise_of(&at->last) : 0;
    unsettled left = {0, INFINITY};
    for (uint32_t state = 0; state < at->op->n_states; state++) {
        double change = fabs(at->improved[state] - at->values[state] - s->middle) + hidden;
        double allowed = smaller(share * job->scales[state] + NEGLIGIBLE, coarsest + hidden);
        if (change > allowed)
            left = (unsettled){larger(left.residual, change), smaller(left.goal, allowed - hidden)};
        job->scales[state] = change > allowed ? at->improved[state] : at->values[state];
    }
    return left;
}

/* Takes the shift out of the values, since it rounds the small ones. Those that cannot be told from
 * 0 start from there, where many stay, as once an epidemic has died out. */
static void restart_small_states(solving *job) {
    free_search *s = &job->search;
    for (uint32_t state = 0; state < s->t->op.n_states; state++) {
        double value = s->at.improved[state] + job->offset;
        s->at.values[state] =
            fabs(value) > job->out->bound || s->at.choice[state] == NONE ? value : 0;
    }
    s->is_relative = false;
}

static bool step_unsettled(solving *job, unsettled left) {
    free_search *s = &job->search;
    if (!s->is_relative) {
        memcpy(s->at.improved, job->scales, s->t->op.n_states * sizeof(double));
        s->at.last.low = s->at.last.high = left.residual;
    }
    return free_search_step(s, left.goal);
}

/* Goes on from a bound that will do, until each state has settled too (search/settle.h). */
static free_outcome settle_each_state(solving *job) {
    free_search *s = &job->search;
    const result *out = job->out;
    double enough = larger(out->target, out->bound), lowest = INFINITY;
    bool has_restarted = false, by_sweeps = is_textbook(job->how.algorithm);
    for (uint32_t idle = 0;;) {
        double least = larger(s->improved.low + job->offset, -(s->improved.high + job->offset));
        double noise = noise_of(&s->at.last);
        if (out->bound <= smaller(enough, STATE_ACCURACY * least))
            return FREE_SOLVED;
        if (!find_scales(job))
            return FREE_FAILED;
        unsettled left = judge_states(job, out->bound <= enough
                                               ? INFINITY
                                               : larger(enough / (job->steps + 1) - noise, noise));
        if (left.residual == 0 || control_must_stop(s->control))
            return FREE_SOLVED;
        if (s->work > job->most_work)
            return FREE_TIRED;
        s->idle = idle = left.residual < lowest ? 0 : idle + 1;
        lowest = smaller(lowest, left.residual);
        if (idle > FREE_PATIENCE + (by_sweeps ? job->steps : 0))
            return FREE_STALLED;
        if (by_sweeps) {
            memcpy(s->at.values, s->at.improved, s->t->op.n_states * sizeof(double));
        } else if (left.goal < noise && !has_restarted) {
            restart_small_states(job);
            has_restarted = true;
            lowest = INFINITY;
        } else if (!step_unsettled(job, left)) {
            return FREE_FAILED;
        }
        if (!take_backup(job))
            return FREE_FAILED;
    }
}

/* ---- The iteration. */

/* Its work is used up, and at its pace so far it would need half as much again. */
static bool is_tired(const solving *job, double first_bound) {
    double work = job->search.work, come = log(first_bound / job->out->bound);
    double to_go = log(job->out->bound / job->out->target);
    return work > job->most_work && !(work * to_go < come * job->most_work / 2);
}

/* Value iteration may rightly take a step for each state before its residual falls. */
static bool has_stalled(const solving *job) {
    const free_search *s = &job->search;
    bool is_patient = is_textbook(job->how.algorithm) && s->idle < job->steps &&
                      residual_of(&s->at.last) > noise_of(&s->at.last) / 4;
    return !is_patient && free_search_has_stalled(s);
}

/* Where rounding keeps the bound from the default target, the relative part of that will do. */
static bool will_do(const solving *job) {
    return job->out->bound <= job->out->target ||
           (job->search.control->tolerance < 0 &&
            job->out->bound <= DEFAULT_RELATIVE_TOLERANCE * job->magnitude);
}

/* From a bound that meets the target, or can fall no further. */
static free_outcome finish(solving *job) {
    const free_search *s = &job->search;
    bool is_at_floor = residual_of(&s->at.last) <= NEAR_FLOOR * noise_of(&s->at.last);
    free_outcome outcome = FREE_SOLVED;
    if (settles_each_state(s->control) && !job->out->gain && isfinite(job->out->bound) &&
        (is_at_floor || will_do(job)))
        outcome = settle_each_state(job);
    if (outcome != FREE_SOLVED || will_do(job) || s->control->status != MDPD_OPTIMAL)
        return outcome;
    return job->out->gain && !is_at_floor ? FREE_UNEVEN : FREE_STALLED;
}

static free_outcome converge(solving *job) {
    free_search *s = &job->search;
    const result *out = job->out;
    restart(s, job->how.initial);
    for (double first_bound = INFINITY;;) {
        if (!take_backup(job))
            return FREE_FAILED;
        if (out->bound <= out->target)
            return finish(job);
        if (control_must_stop(s->control))
            return FREE_SOLVED;
        if (has_stalled(job))
            return finish(job);
        first_bound = isfinite(first_bound) ? first_bound : out->bound;
        if (s->at.last.policy_changes > SETTLED_POLICY * s->t->op.n_states)
            job->most_work += job->more_a_step;
        if (is_tired(job, first_bound))
            return FREE_TIRED;
        double noise = noise_of(&s->at.last);
        if (is_textbook(job->how.algorithm))
            memcpy(s->at.values, s->at.improved, s->t->op.n_states * sizeof(double));
        else if (!free_search_step(s, larger(out->target / job->steps - noise, noise / 8)))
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
    bool is_total = t->op.gamma == 1 && !out->gain;
    solving job = {.search = {c,
                              t,
                              {&t->op, .improved = out->values, .choice = out->choice},
                              !t->ends && !is_total && !is_textbook(how.algorithm)},
                   .how = how,
                   .most_work = allowed.work,
                   .more_a_step = allowed.each_step,
                   .most_steps = t->op.gamma < 1 ? 1 / (1 - t->op.gamma) : INFINITY,
                   .steps = 1,
                   .out = out};
    job.search.at.values = scratch_new(&job.arrays, double, n + 1);
    job.base = c->n_tracked ? scratch_new(&job.arrays, double, n) : NULL;
    job.kept = t->op.work >= UNINTERRUPTED_WORK ? scratch_new(&job.arrays, double, n) : NULL;
    uint64_t before = c->iterations;
    memset(out->choice, 0xff, n * sizeof *out->choice);
    free_outcome outcome = job.arrays.failed ? FREE_FAILED
                           : is_total        ? count_steps(&job)
                                             : FREE_SOLVED;
    if (outcome == FREE_SOLVED || outcome == FREE_TIRED)
        outcome = converge(&job);
    if (outcome == FREE_FAILED && c->interrupted && job.kept && c->iterations > before) {
        memcpy(out->values, job.kept, n * sizeof *job.kept);
        outcome = FREE_SOLVED;
    }
    if (outcome != FREE_FAILED && outcome != FREE_ENDLESS)
        take_result(&job);
    scratch_free(&job.arrays);
    return outcome;
}
