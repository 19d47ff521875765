/* Witnesses that are made by moving an estimate outwards wherever a pair violates it. They hold
 * once a whole pass has found no violation. Unlike a bracket, this allows end components of zero
 * reward: their pairs are flat, and such a loop is harmless where the witness allows its 0. */
#include "solver/certify/certify.h"

#include "base/team.h"
#include "solver/tuning.h"

#include <string.h>

/* `direction` is 1 for the upper witness, which all pairs must respect, and -1 for the lower. */
#define FOR_EACH_BINDING_PAIR(pair, e, state, direction)                                           \
    for (uint32_t pair = (direction) > 0 ? (e)->problem->first_pair[state] : (e)->choice[state],   \
                  last = (direction) > 0 ? (e)->problem->first_pair[(state) + 1] - 1 : (pair);     \
         (pair) <= last; (pair)++)

/* A pair that earns nothing takes the state no further than its furthest successor. So the witness
 * becomes exactly constant on a loop that earns nothing, where no other could hold. */
ALWAYS_INLINE double moved_out(const problem *p, uint32_t state, uint32_t pair, const double *w,
                               double direction, double excess, double quantum) {
    double furthest = p->reward[pair] == 0 ? -INFINITY : INFINITY, leaving = 0;
    FOR_EACH_ENTRY (entry, p, pair) {
        furthest = larger(furthest, direction * w[p->next[entry]]);
        leaving += p->next[entry] == state ? 0 : p->probability[entry];
    }
    return direction * smaller(direction * w[state] + (excess / leaving + quantum), furthest);
}

ALWAYS_INLINE bool widen(const estimate *given, unsigned most_passes, double direction, double *w) {
    const problem p = *given->problem; /* copies, so that the compiler knows that they stay */
    estimate e = *given;
    e.problem = &p;
    bool holds = false;
    for (unsigned pass = 0; pass < most_passes && !holds; pass++) {
        holds = true;
        for (uint32_t i = 0; i < e.count; i++) {
            uint32_t state = e.states[i];
            FOR_EACH_BINDING_PAIR (pair, &e, state, direction) {
                advantage a = advantage_of(&p, state, pair, (split_vector){w, NULL});
                double excess = direction * a.estimate + a.error;
                if (excess <= 0 || direction * a.estimate == -INFINITY)
                    continue;
                holds = false;
                w[state] = moved_out(&p, state, pair, w, direction, excess,
                                     quantum_at(e.within, w[state]));
            }
        }
    }
    for (uint32_t i = 0; i < e.count; i++)
        holds &= fabs(w[e.states[i]]) < LARGEST_VALUE;
    return holds;
}

/* Whether the pair may be part of a loop on which nothing is earned and the witness is constant. */
ALWAYS_INLINE bool may_idle(const problem *p, uint32_t state, uint32_t pair, const double *w,
                            const bool *is_cleared) {
    bool may = p->reward[pair] == 0;
    for (uint32_t entry = p->first_entry[pair]; may && entry < p->first_entry[pair + 1]; entry++)
        may = !is_cleared[p->next[entry]] && w[p->next[entry]] == w[state];
    return may;
}

/* Whether there is no such loop where the witness rules out a total of 0. */
ALWAYS_INLINE bool allows_idling(const estimate *e, unsigned most_passes, double direction,
                                 const double *w, bool *is_cleared) {
    uint32_t left = 0;
    memset(is_cleared, true, e->problem->n_states);
    for (uint32_t i = 0; i < e->count; i++)
        left += !(is_cleared[e->states[i]] = direction * w[e->states[i]] >= 0);
    for (unsigned pass = 0; pass < most_passes && left; pass++)
        for (uint32_t i = 0; i < e->count; i++) {
            uint32_t state = e->states[i];
            if (is_cleared[state])
                continue;
            bool idles = false;
            FOR_EACH_BINDING_PAIR (pair, e, state, direction)
                idles |= may_idle(e->problem, state, pair, w, is_cleared);
            left -= is_cleared[state] = !idles;
        }
    return !left;
}

typedef struct widening {
    const estimate *e;
    unsigned most_passes;
    witnesses out;
    bool holds[2];
} widening;

ALWAYS_INLINE bool make_witness(const widening *job, double direction, double *w, bool *marks) {
    return widen(job->e, job->most_passes, direction, w) &&
           allows_idling(job->e, job->most_passes, direction, w, marks);
}

static void widen_side(void *context, size_t side) {
    widening *job = context;
    job->holds[side] = side ? make_witness(job, -1, job->out.lower, job->out.marks[side])
                            : make_witness(job, 1, job->out.upper, job->out.marks[side]);
}

bool widen_into_witnesses(const estimate *e, unsigned most_passes, witnesses out) {
    const uint32_t *first_pair = e->problem->first_pair;
    bool is_policy = true;
    for (uint32_t i = 0; i < e->count; i++) {
        uint32_t state = e->states[i];
        is_policy &=
            e->choice[state] >= first_pair[state] && e->choice[state] < first_pair[state + 1];
    }
    widening job = {e, most_passes, out, {false, false}};
    if (is_policy && e->count >= LEAST_STATES_TO_HALVE)
        team_run(2, widen_side, &job);
    else
        for (size_t side = 0; is_policy && side < 2; side++)
            widen_side(&job, side);
    return job.holds[0] && job.holds[1];
}
