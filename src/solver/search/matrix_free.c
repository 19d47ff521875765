/* Each step solves the policy's equation roughly, by one cycle of GCR. Its preconditioner is a
 * window of sweeps, 1 + A + ... + A^(k-1) for A = discount P, which leaves GCR the equation of A^k.
 * A periodic chain has eigenvalues all round the unit circle, and a window of whole periods folds
 * them onto one. The window doubles whenever a cycle gains little, so a chain that mixes slowly or
 * only drifts is never solved more slowly than by its sweeps. */
#include "solver/search/matrix_free.h"

#include "base/extremes.h"
#include "solver/kernel.h"
#include "solver/linear/krylov.h"
#include "solver/tuning.h"

typedef struct measuring {
    const free_search *s;
    const double *from;
    double *to, amount;
    double sums[MOST_RANGES];
    interval ranges[MOST_RANGES];
} measuring;

static uint32_t over_states(range_task *task, measuring *job) {
    return parallel_range(job->s->t->op.n_states, job->s->t->op.n_states / 2, task, job);
}

static double total_of(const measuring *job, uint32_t ranges) {
    double sum = 0;
    for (uint32_t slot = 0; slot < ranges; slot++)
        sum += job->sums[slot];
    return sum;
}

void free_search_open(free_search *s) {
    s->lowest_residual = INFINITY;
    s->idle = 0;
    s->window = (LEAST_FREE_WINDOW + s->t->period - 1) / s->t->period * s->t->period;
}

/* ---- The backup. */

VECTORISED static void measure_around_middle(void *context, range states) {
    measuring *job = context;
    const double *improved = job->s->at.improved, *values = job->s->at.values,
                 middle = job->s->middle;
    double sum = 0;
    for (uint32_t state = states.begin; job->s->is_relative && state < states.end; state++)
        sum += fabs(improved[state] - values[state] - middle);
    job->sums[states.slot] = sum;
    job->ranges[states.slot] =
        (interval){-greatest_of(improved + states.begin, states.end - states.begin, -1, -INFINITY),
                   greatest_of(improved + states.begin, states.end - states.begin, 1, -INFINITY)};
}

bool free_search_back_up(free_search *s) {
    backup *last = &s->at.last;
    s->t->is_shifted = s->is_relative;
    if (!iterate_back_up(&s->at))
        return false;
    s->work += s->t->op.work;
    s->middle = s->is_relative ? (last->low + last->high) / 2 : 0;
    measuring job;
    job.s = s;
    uint32_t ranges = over_states(measure_around_middle, &job);
    s->improved = job.ranges[0];
    for (uint32_t slot = 1; slot < ranges; slot++)
        s->improved = widened(widened(s->improved, job.ranges[slot].low), job.ranges[slot].high);
    if (s->is_relative) {
        last->total_change = total_of(&job, ranges);
        last->low -= s->middle;
        last->high -= s->middle;
        last->rounding += 2 * ROUNDOFF * fabs(s->middle);
    }
    double residual = residual_of(last);
    s->idle = residual < (1 - LEAST_PROGRESS) * s->lowest_residual ? 0 : s->idle + 1;
    s->lowest_residual = s->idle ? s->lowest_residual : residual;
    return true;
}

bool free_search_has_stalled(const free_search *s) {
    double residual = residual_of(&s->at.last), noise = noise_of(&s->at.last);
    return residual <= noise / 4 || s->idle > (residual <= NEAR_FLOOR * noise ? 5 : FREE_PATIENCE);
}

/* ---- The step. */

VECTORISED static void add_up(void *context, range states) {
    measuring *job = context;
    quad sums[2] = {{0}};
    uint32_t state = states.begin;
    for (; state + 8 <= states.end; state += 8) {
        sums[0] += *(const quad *)(job->from + state);
        sums[1] += *(const quad *)(job->from + state + 4);
    }
    sums[0] += sums[1];
    double sum = (sums[0][0] + sums[0][1]) + (sums[0][2] + sums[0][3]);
    for (; state < states.end; state++)
        sum += job->from[state];
    job->sums[states.slot] = sum;
}

/* to += sign x from - amount, for a sign of 1, 0 or -1. */
ALWAYS_INLINE void combine(const measuring *job, range states, double sign) {
    const double *from = job->from, amount = job->amount;
    double *to = job->to;
    uint32_t state = states.begin;
    for (; state + 4 <= states.end; state += 4)
        *(quad *)(to + state) +=
            sign ? sign * *(const quad *)(from + state) - amount : (quad){0} - amount;
    for (; state < states.end; state++)
        to[state] += sign ? sign * from[state] - amount : -amount;
}

VECTORISED static void shift(void *context, range states) {
    combine(context, states, 0);
}

VECTORISED static void add(void *context, range states) {
    combine(context, states, 1);
}

VECTORISED static void subtract(void *context, range states) {
    combine(context, states, -1);
}

static void remove_mean(const free_search *s, double *vector) {
    measuring job;
    job.s = s;
    job.from = job.to = vector;
    job.amount = total_of(&job, over_states(add_up, &job)) / s->t->op.n_states;
    over_states(shift, &job);
}

typedef struct stepping {
    free_search *s;
    double discount;
    bool *failed;
} stepping;

static void sum_window(const void *context, const double *residual, double *move) {
    const stepping *job = context;
    matrix_free *t = job->s->t;
    const double *so_far = residual;
    for (uint32_t term = 1; term < job->s->window && !*job->failed; term++, so_far = move) {
        *job->failed = !t->sweep(t, so_far, job->discount, residual, move);
        if (control_interrupted(job->s->control))
            break;
    }
}

static void find_effect(const void *context, const double *move, double *effect) {
    const stepping *job = context;
    if (*job->failed ||
        (*job->failed = !job->s->t->sweep(job->s->t, move, -job->discount, move, effect)))
        memset(effect, 0xff, job->s->t->op.n_states * sizeof *effect); /* NaN ends the cycle */
    else if (job->s->is_relative)
        remove_mean(job->s, effect);
}

/* While the policy still changes, a finer step would be wasted, unless a backup costs many sweeps.
 * A search that gets nowhere turns into policy iteration, which cannot cycle. */
static double share_to_leave(const free_search *s) {
    double changed = (double)s->at.last.policy_changes / s->t->op.n_states;
    double share = ROUGH_STEP * smaller(1, 4 * s->t->sweep_work / s->t->op.work);
    return share * smaller(1, sqrt(changed / SETTLED_POLICY)) / (1 + s->idle * s->idle);
}

bool free_search_step(free_search *s, double goal) {
    uint32_t n = s->t->op.n_states;
    double residual = residual_of(&s->at.last), *correction = s->at.improved;
    measuring job;
    job.s = s;
    job.from = s->at.values;
    job.to = correction;
    job.amount = s->middle;
    over_states(subtract, &job);
    if (s->is_relative)
        remove_mean(s, correction);

    bool failed = false;
    double discount = s->t->op.gamma < 1 || !s->is_relative ? s->t->op.gamma : NEARLY_UNDISCOUNTED;
    preconditioner window = {
        .apply = sum_window,
        .multiply = find_effect,
        .context = &(stepping){s, discount, &failed},
        .work = s->window * s->t->sweep_work,
        .n_states = n,
        .directions = (uint32_t)clamped(FREE_DIRECTION_CELLS / n, (interval){1, MOST_DIRECTIONS})};
    equation e = {.vector = correction,
                  .size = residual,
                  .enough = larger(goal / 2, share_to_leave(s) * residual),
                  .work_limit = larger((MOST_DIRECTIONS - 0.5) * window.work, 2 * s->t->op.work),
                  .control = s->control};
    if (!krylov_solve(&e, window) || failed)
        return false;
    s->work += e.work;
    if (fell_short(&e) && !(e.left <= SLOW_CYCLE * residual) && s->window < LONGEST_FREE_WINDOW)
        s->window *= 2;
    job.from = correction;
    job.to = s->at.values;
    job.amount = s->is_relative ? s->at.values[0] + correction[0] : 0;
    over_states(add, &job);
    note_method(s->control, MDPD_METHOD_RICHARDSON);
    return true;
}
