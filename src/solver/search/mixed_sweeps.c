#include "solver/search/mixed_sweeps.h"

#include "base/extremes.h"

typedef struct solving {
    mixed_sweeps *s;
    control *control;
    const estimate *e;
    bool mixes;
    size_t unchecked_work;
} solving;

typedef struct change {
    double largest, total, size; /* the last is the total of the values' sizes */
    bool settled;
} change;

/* A witness need only not move outwards, which is its `side`; for the values that is 0. */
VECTORISED static change measure(const mixed_sweeps *s, precision within, double side) {
    quad largest = {0}, total = {0}, size = {0};
    lane_mask unsettled = {0};
    for (size_t i = 0; i < s->plan.length; i += 4) {
        quad value = *(const quad *)(s->plan.values + i);
        quad step = value - *(const quad *)(s->plan.before + i), moved = SIZE_OF(step);
        raise_lanes(&largest, &moved);
        total += moved;
        size += SIZE_OF(value);
        if (side != 0)
            moved = side * step;
        unsettled |= moved > within.relative * SIZE_OF(value) + within.absolute;
    }
    return (change){greatest_lane(&largest), sum_of_lanes(&total), sum_of_lanes(&size),
                    !(unsettled[0] | unsettled[1] | unsettled[2] | unsettled[3])};
}

/* The least share of the values that a round has changed: by now, and when last judged. */
typedef struct pace {
    double least, judged;
} pace;

static bool is_too_slow(pace *so_far, unsigned round, change made, precision within) {
    so_far->least = smaller(so_far->least, made.total / made.size);
    if (round % ROUNDS_TO_JUDGE)
        return false;
    double fall = so_far->least / so_far->judged;
    so_far->judged = so_far->least;
    return round >= MOST_MIXED_ROUNDS ||
           so_far->least * pow(fall, (double)(MOST_MIXED_ROUNDS - round) / ROUNDS_TO_JUDGE) >
               within.relative;
}

static bool is_interrupted(solving *job) {
    if ((job->unchecked_work += job->s->plan.n_steps) < WORK_BETWEEN_CHECKS)
        return false;
    job->unchecked_work = 0;
    return control_interrupted(job->control);
}

/* Plain sweeps go on while they are quick. They cost less, and often end with the exact values. */
static sweeping_outcome converge(solving *job, precision within, double side) {
    mixed_sweeps *s = job->s;
    pace so_far = {INFINITY, INFINITY};
    double last_total = INFINITY;
    bool has_mixed = false;
    for (unsigned round = 1;; round++) {
        if (!has_mixed)
            memcpy(s->plan.before, s->plan.values, s->plan.length * sizeof *s->plan.before);
        for (int i = job->mixes ? SWEEPS_A_MIX : 1; i > 0; i--)
            sweep_plan_run(&s->plan);
        change made = measure(s, within, side);
        if (!(made.size < LARGEST_VALUE))
            return SWEEPS_GIVEN_UP;
        if (made.settled)
            return SWEEPS_SETTLED;
        if (is_too_slow(&so_far, round, made, within) || is_interrupted(job))
            return SWEEPS_GIVEN_UP;
        if (job->mixes) {
            if (!has_mixed && !anderson_start(&s->mixer, s->plan.length))
                return SWEEPS_NO_MEMORY;
            has_mixed = true;
            anderson_mix(&s->mixer, s->plan.before, s->plan.values, made.largest);
        }
        job->mixes |= round > PLAIN_ROUNDS && made.total > QUICK_SWEEP * last_total;
        last_total = made.total;
    }
}

static sweeping_outcome find(solving *job, precision within, double side, double *by_state) {
    const sweep_plan *plan = &job->s->plan;
    sweeping_outcome outcome = converge(job, within, side);
    for (uint32_t at = 0; at < job->e->count; at++)
        by_state[plan->state_at[at]] = plan->values[at];
    return outcome;
}

static void choose_pairs(const estimate *e, const double *values) {
    const problem p = *e->problem;
    for (uint32_t i = 0; i < e->count; i++) {
        uint32_t state = e->states[i], chosen = p.first_pair[state], end = p.first_pair[state + 1];
        double best = -INFINITY;
        for (uint32_t pair = chosen + 1 < end ? chosen : end; pair < end; pair++) {
            double rise = rise_by(&p, state, pair, values);
            chosen ^= (chosen ^ pair) & -(uint32_t)(rise > best);
            best = larger(best, rise);
        }
        e->choice[state] = chosen;
    }
}

sweeping_outcome mixed_sweeps_solve(mixed_sweeps *s, control *c, const estimate *e, double sign,
                                    witnesses guesses) {
    sweep_plan *plan = &s->plan;
    if (!sweep_plan_make(plan, e))
        return SWEEPS_NO_MEMORY;
    solving job = {.s = s, .control = c, .e = e};
    double margin = 2 * e->within.relative;
    sweeping_outcome outcome =
        find(&job, (precision){margin / 4, e->within.absolute}, 0, e->values);
    if (outcome != SWEEPS_SETTLED)
        return outcome;
    sweep_plan_scale(plan, 1 + sign * margin);
    if ((outcome = find(&job, e->within, 1, guesses.upper)) != SWEEPS_SETTLED)
        return outcome;
    /* The best policy takes no more steps than any, so the mirror image mostly holds at once. */
    for (uint32_t at = 0; at < e->count; at++)
        plan->values[at] = 2 * e->values[plan->state_at[at]] - plan->values[at];
    sweep_plan_scale(plan, 1 - 2 * sign * margin);
    if ((outcome = find(&job, e->within, -1, guesses.lower)) == SWEEPS_SETTLED)
        choose_pairs(e, guesses.lower);
    return outcome;
}

void mixed_sweeps_free(mixed_sweeps *s) {
    sweep_plan_free(&s->plan);
    anderson_free(&s->mixer);
}
