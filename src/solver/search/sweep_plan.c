#include "solver/search/sweep_plan.h"

#include "base/memory.h"
#include "solver/fetch.h"
#include "solver/tuning.h"

#include <sys/param.h>

/* A step's value is reward + weight[0] values[from[0]] + weight[1] values[from[1]]. A longer row
 * first sums its other entries in a spare place. */
typedef struct sweep_step {
    uint32_t to, from[2], kind;
} sweep_step;

/* Most models have only a few, so the steps share them. */
typedef struct step_kind {
    double reward, weight[2];
    double carry; /* +Infinity where the best of the steps before counts too; else -Infinity */
} step_kind;

enum {
    FIRST_COPY, /* the two kinds that pass a value on unchanged */
    LATER_COPY,
    COPY_KINDS,
    REMEMBERED_KINDS = 64,
    SPARE_PLACES = 4 /* for the zeros, and for the sums of long rows */
};

/* ---- The order */

/* The share of the moves that go to a state whose turn is yet to come, from a sample. */
static double stale_share(const sweep_plan *plan, const estimate *e) {
    const problem *p = e->problem;
    double stale = 0, pairs = 0;
    for (uint32_t i = 0; i < e->count; i += e->count / SMALL_COMPONENT + 1)
        FOR_EACH_PAIR (pair, p, e->states[i]) {
            pairs++;
            FOR_EACH_ENTRY (entry, p, pair) {
                uint32_t place = plan->place[p->next[entry]];
                stale += place > i && place != NONE ? p->probability[entry] : 0;
            }
        }
    return stale / pairs;
}

/* Places are given from the last down, so that the furthest states are swept first. */
static void order_breadth_first(sweep_plan *plan, const estimate *e) {
    const problem p = *e->problem;
    uint32_t *place = plan->place, *state_at = plan->state_at, free = e->count, root = e->count;
    const uint32_t unmet = e->count;
    for (uint32_t i = 0; i < e->count; i++)
        place[e->states[i]] = unmet;
    for (uint32_t at = e->count; at-- > 0 && free;) {
        while (free > at) {
            uint32_t state = e->states[--root];
            if (place[state] == unmet)
                state_at[place[state] = --free] = state;
        }
        for (uint32_t entry = first_entry_of(&p, state_at[at]),
                      end = first_entry_of(&p, state_at[at] + 1);
             entry < end; entry++)
            if (place[p.next[entry]] == unmet)
                state_at[place[p.next[entry]] = --free] = p.next[entry];
    }
}

/* A depth-first order suits a component that is seldom gone round. In a mesh it wanders, and one
 * sweep of the levels of a breadth-first search does the work of three. */
static void order_states(sweep_plan *plan, const estimate *e) {
    memset(plan->place, 0xff, e->problem->n_states * sizeof *plan->place);
    for (uint32_t i = 0; i < e->count; i++)
        plan->place[plan->state_at[i] = e->states[i]] = i;
    if (stale_share(plan, e) > MESH_BACKFLOW)
        order_breadth_first(plan, e);
}

/* ---- The steps */

typedef struct planning {
    sweep_plan plan;
    problem p;
    const double *values;
    uint32_t spare, n_places;
    uint32_t remembered[REMEMBERED_KINDS]; /* by hash */
} planning;

ALWAYS_INLINE uint32_t place_of(planning *job, uint32_t state) {
    if (job->plan.place[state] == NONE)
        job->plan.values[job->plan.place[state] = job->n_places++] = job->values[state];
    return job->plan.place[state];
}

ALWAYS_INLINE uint32_t kind_like(planning *job, step_kind wanted) {
    double mixed = wanted.reward + 3 * wanted.weight[0] + 7 * wanted.weight[1] + (wanted.carry > 0);
    uint64_t bits;
    memcpy(&bits, &mixed, sizeof bits);
    uint32_t *seen = &job->remembered[(bits * 0x9E3779B97F4A7C15 >> 32) * REMEMBERED_KINDS >> 32];
    const step_kind *old = job->plan.kinds + *seen;
    if (old->reward != wanted.reward || old->weight[0] != wanted.weight[0] ||
        old->weight[1] != wanted.weight[1] || old->carry != wanted.carry)
        job->plan.kinds[ *seen = job->plan.n_kinds++] = wanted;
    return *seen;
}

ALWAYS_INLINE void add_step(planning *job, uint32_t to, const uint32_t from[2], uint32_t kind) {
    job->plan.steps[job->plan.n_steps++] = (sweep_step){to, {from[0], from[1]}, kind};
}

ALWAYS_INLINE void add_copy(planning *job, uint32_t to, uint32_t from, bool is_first) {
    add_step(job, to, (uint32_t[]){from, from}, is_first ? FIRST_COPY : LATER_COPY);
}

/* `scale` solves for the pair's loop to its own state. */
ALWAYS_INLINE void add_sum(planning *job, uint32_t to, uint32_t pair, double scale, bool is_first) {
    const problem *p = &job->p;
    uint32_t from[2] = {0}, held = 0;
    step_kind kind = {.carry = -INFINITY};
    FOR_EACH_ENTRY (entry, p, pair) {
        uint32_t place = place_of(job, p->next[entry]);
        if (place == to)
            continue;
        if (held == 2) {
            add_step(job, job->spare, from, kind_like(job, kind));
            from[0] = job->spare;
            kind.weight[0] = held = 1;
        }
        from[held] = from[1] = place;
        kind.weight[held++] = scale * p->probability[entry];
    }
    if (from[0] == job->spare && !is_first) /* brings back the best so far */
        add_copy(job, to, to, true);
    kind.reward = scale * p->reward[pair];
    kind.carry = is_first ? -INFINITY : INFINITY;
    add_step(job, to, from, kind_like(job, kind));
}

ALWAYS_INLINE void add_state(planning *job, uint32_t to) {
    const problem *p = &job->p;
    uint32_t state = job->plan.state_at[to];
    bool is_first = true;
    FOR_EACH_PAIR (pair, p, state) {
        double leaving = 0, least = INFINITY;
        bool loops = false;
        FOR_EACH_ENTRY (entry, p, pair) {
            loops |= p->next[entry] == state;
            leaving += p->next[entry] == state ? 0 : p->probability[entry];
            least = smaller(least, job->values[p->next[entry]]);
        }
        if (leaving == 0 || least == -INFINITY)
            continue;
        if (row_length(p, pair) == 1 && p->reward[pair] == 0)
            add_copy(job, to, place_of(job, p->next[p->first_entry[pair]]), is_first);
        else
            add_sum(job, to, pair, loops ? 1 / leaving : 1, is_first);
        is_first = false;
    }
}

/* A pair takes no more steps than it has entries. */
static bool make_room(sweep_plan *plan, const problem *p) {
    size_t n = (size_t)p->n_states + SPARE_PLACES, steps = p->n_entries;
    if (n <= plan->room_for_states && steps <= plan->room_for_steps)
        return true;
    n = plan->room_for_states = grown(plan->room_for_states, n);
    steps = plan->room_for_steps = grown(plan->room_for_steps, steps);
    scratch_free(&plan->owned);
    plan->values = scratch_new(&plan->owned, double, n);
    plan->before = scratch_new(&plan->owned, double, n);
    plan->state_at = scratch_new(&plan->owned, uint32_t, n);
    plan->place = scratch_new(&plan->owned, uint32_t, n);
    plan->steps = scratch_new(&plan->owned, sweep_step, steps);
    parallel_touch(plan->steps, p->n_pairs * sizeof *plan->steps);
    return !plan->owned.failed;
}

ALWAYS_INLINE bool make_room_for_kinds(sweep_plan *plan, size_t more) {
    if (plan->n_kinds + more <= plan->room_for_kinds)
        return true;
    plan->room_for_kinds = grown(plan->room_for_kinds, plan->n_kinds + more);
    step_kind *kinds = mem_resize(plan->kinds, plan->room_for_kinds, sizeof *kinds);
    plan->kinds = kinds ? kinds : plan->kinds;
    return kinds;
}

bool sweep_plan_make(sweep_plan *plan, const estimate *e) {
    plan->n_kinds = plan->n_steps = 0;
    if (!make_room(plan, e->problem) || !make_room_for_kinds(plan, COPY_KINDS))
        return false;
    order_states(plan, e);
    plan->length = roundup((size_t)e->count, 4);
    memset(plan->values + e->count, 0, (plan->length - e->count) * sizeof *plan->values);
    plan->kinds[FIRST_COPY] = (step_kind){.weight = {1, 0}, .carry = -INFINITY};
    plan->kinds[LATER_COPY] = (step_kind){.weight = {1, 0}, .carry = INFINITY};
    plan->n_kinds = COPY_KINDS;
    planning job = {*plan, *e->problem, e->values, plan->length, plan->length + 1, {0}};
    bool going = true;
    for (uint32_t at = 0; going && at < e->count; at++) {
        uint32_t state = plan->state_at[at];
        if (at + FETCH_DISTANCE < e->count)
            fetch_rows_ahead(&job.p, plan->state_at + at, 1);
        plan->values[at] = e->values[state];
        if ((going = make_room_for_kinds(&job.plan, first_entry_of(&job.p, state + 1) -
                                                        first_entry_of(&job.p, state))))
            add_state(&job, at);
    }
    *plan = job.plan;
    return going;
}

void sweep_plan_scale(sweep_plan *plan, double factor) {
    for (step_kind *kind = plan->kinds; kind < plan->kinds + plan->n_kinds; kind++) {
        kind->reward *= factor;
        kind->weight[0] *= factor;
        kind->weight[1] *= factor;
    }
}

void sweep_plan_run(const sweep_plan *plan) {
    const step_kind *kinds = plan->kinds;
    double *values = plan->values, best = 0;
    for (const sweep_step *step = plan->steps, *end = step + plan->n_steps; step < end; step++) {
        const step_kind *kind = kinds + step->kind;
        double value = (kind->reward + kind->weight[0] * values[step->from[0]]) +
                       kind->weight[1] * values[step->from[1]];
        values[step->to] = best = larger(smaller(best, kind->carry), value);
    }
}

void sweep_plan_free(sweep_plan *plan) {
    scratch_free(&plan->owned);
    mem_free(plan->kinds);
    *plan = (sweep_plan){0};
}
