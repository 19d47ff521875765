#include "solver/search/gauss_seidel.h"

#include "base/team.h"
#include "solver/fetch.h"
#include "solver/kernel.h"
#include "solver/tuning.h"

#include <math.h>

/* The pair's Q-value with its self-loop solved for. */
ALWAYS_INLINE double value_of_repeating(const problem *p, sweep how, uint32_t state, uint32_t pair,
                                        const double *values) {
    double reward = p->reward[pair] - how.step_cost, elsewhere = 0, leaving = 0;
    if (row_length(p, pair) > LONGEST_ROW_WITH_SELF_LOOP)
        return reward + p->gamma * expected(p, pair, values);
    FOR_EACH_ENTRY (entry, p, pair) {
        double chance = p->next[entry] == state ? 0 : p->probability[entry];
        elsewhere += chance * values[p->next[entry]];
        leaving += chance;
    }
    /* Nothing is subtracted, since the division would magnify what that loses. */
    double unsolved = (p->gamma - how.discount) * (1 - leaving) * values[state];
    return (reward + p->gamma * elsewhere + unsolved) / (1 - how.discount + how.discount * leaving);
}

ALWAYS_INLINE void update_state(const problem *p, sweep how, uint32_t state, double *values) {
    double best = is_terminal(p, state) ? values[state] : -INFINITY;
    uint32_t chosen = is_terminal(p, state) ? NONE : p->first_pair[state];
    FOR_EACH_PAIR (pair, p, state) {
        double q = value_of_repeating(p, how, state, pair, values);
        if (how.choice)
            chosen ^= (chosen ^ pair) & -(uint32_t)(q > best);
        best = larger(best, q);
    }
    values[state] = best;
    if (how.choice)
        how.choice[state] = chosen;
}

void gauss_seidel_update(const problem *p, sweep how, uint32_t state, double *values) {
    update_state(p, how, state, values);
}

void gauss_seidel_settle(const problem *shared, sweep how, uint32_t count, double *values) {
    const problem p = *shared;
    double enough = 0, change = INFINITY;
    for (int sweeps = 0; sweeps < (count > 1 ? MOST_ROUGH_SWEEPS : 1) && change > enough;
         sweeps++) {
        change = 0;
        for (uint32_t i = 0; i < count; i++) {
            double before = values[how.order[i]];
            update_state(&p, how, how.order[i], values);
            change = larger(change, fabs(values[how.order[i]] - before));
        }
        enough = sweeps ? enough : ROUGH_SWEEP_REDUCTION * change;
    }
}

/* Visits the places from `end` down to `begin`. */
VECTORISED static void sweep_places(const problem *shared, sweep how, uint32_t begin, uint32_t end,
                                    double *values) {
    const problem p = *shared; /* a copy, so that the compiler knows that no store changes it */
    for (uint32_t left = end; left-- > begin;) {
        if (how.order && left >= FETCH_DISTANCE)
            fetch_rows_ahead(&p, how.order + left, -1);
        update_state(&p, how, how.order ? how.order[left] : p.n_states - 1 - left, values);
    }
}

void gauss_seidel_sweep(const problem *p, sweep how, double *values) {
    sweep_places(p, how, 0, p->n_states, values);
}

typedef struct halves {
    const problem *p;
    sweep how;
    double *values[2];
} halves;

static void sweep_half(void *context, size_t half) {
    const halves *job = context;
    size_t n = job->p->n_states;
    sweep_places(job->p, job->how, (uint32_t)(n * half / 2), (uint32_t)(n * (half + 1) / 2),
                 job->values[half]);
}

void gauss_seidel_sweep_halves(const problem *p, sweep how, double *values, double *spare) {
    if (p->n_states < LEAST_STATES_TO_HALVE) {
        gauss_seidel_sweep(p, how, values);
        return;
    }
    halves job = {p, how, {values, spare}};
    memcpy(spare, values, p->n_states * sizeof *values);
    team_run(2, sweep_half, &job);
    for (uint32_t place = p->n_states / 2; place < p->n_states; place++)
        values[how.order[place]] = spare[how.order[place]];
}

/* ---- To convergence */

typedef struct progress {
    double change, allowed; /* summed over the states */
    bool settled;
} progress;

/* A state keeps its pair until another is better by more than rounding, for the same reason that
 * rise_by sums differences. */
static progress sweep_estimate(const estimate *e) {
    const problem p = *e->problem;
    const precision within = e->within;
    double *values = e->values;
    progress made = {.settled = true};
    for (uint32_t i = 0; i < e->count; i++) {
        uint32_t state = e->states[i], before = e->choice[state], chosen = before;
        double margin = 4 * ROUNDOFF * fabs(values[state]), best = -INFINITY, kept = 0;
        FOR_EACH_PAIR (pair, &p, state) {
            double rise = rise_by(&p, state, pair, values);
            kept = pair == before ? rise : kept;
            chosen ^= (chosen ^ pair) & -(uint32_t)(rise > best);
            best = larger(best, rise);
        }
        bool changes = best > kept + margin;
        double rise = changes ? best : kept, quantum = quantum_at(within, values[state] += rise);
        e->choice[state] = changes ? chosen : before;
        made.change += fabs(rise);
        made.allowed += quantum;
        made.settled &= fabs(rise) <= quantum;
    }
    return made;
}

unsigned gauss_seidel_converge(control *c, const estimate *e) {
    unsigned patience = e->count <= SMALL_COMPONENT ? 2 * SWEEPS_TO_JUDGE : SWEEPS_TO_JUDGE;
    double before = 0;
    for (unsigned sweeps = 1; sweeps <= MOST_SWEEPS; sweeps++) {
        progress made = sweep_estimate(e);
        if (!(made.change < LARGEST_VALUE) ||
            (e->count > SMALL_COMPONENT && control_interrupted(c)))
            return 0;
        if (made.settled)
            return sweeps;
        if (sweeps % (patience / 2))
            continue;
        double spans_left = 2.0 * (MOST_SWEEPS - sweeps) / patience;
        if (before && made.change > made.allowed &&
            made.change * pow(made.change / before, spans_left) > made.allowed)
            return 0;
        before = made.change;
    }
    return 0;
}
