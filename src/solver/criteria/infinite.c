/* A run that never ends settles in an end component, and gains or loses without limit by the sign
 * of its gain there. So a state is worth minus infinity if it cannot be sure to end or to reach a
 * gaining component, and plus infinity if it can be, with some chance of the latter. */
#include "solver/criteria/infinite.h"

#include "solver/criteria/gain.h"
#include "solver/graph/walk.h"

#include <math.h>
#include <string.h>

typedef struct sorting {
    infinities *found;
    run *run;
    const predecessors *graph;
    const problem *p;
    end_components parts;
    uint32_t *to_gain; /* one a state: the distance to a gaining component */
    scratch arrays;
} sorting;

static bool refuse(sorting *job, uint32_t state, const char *why) {
    job->found->refused_state = state;
    job->found->refusal = why;
    return false;
}

static bool may_gain_for_ever(const problem *p) {
    for (uint32_t pair = 0; pair < p->n_pairs; pair++) {
        if (p->reward[pair] <= 0)
            continue;
        bool may_end = false;
        FOR_EACH_ENTRY (entry, p, pair)
            may_end |= p->next[entry] == p->n_states || is_terminal(p, p->next[entry]);
        if (!may_end)
            return true;
    }
    return false;
}

/* The usual case, which needs no end components. False when out of memory. */
static bool check_all_can_end(sorting *job, bool *all) {
    uint32_t n = job->p->n_states, *distance = no_targets(&job->arrays, job->p);
    for (uint32_t state = 0; distance && state <= n; state++)
        if (state == n || is_terminal(job->p, state))
            distance[state] = 0;
    if (!distance || !walk_to_targets(job->graph, NULL, distance, NULL))
        return false;
    *all = true;
    for (uint32_t state = 0; state < n; state++)
        *all &= distance[state] != NONE;
    return true;
}

/* If the part gains, makes targets of some of its states, with the choices that keep it gaining. */
static bool find_gain(sorting *job, uint32_t part, component_gain *mixed) {
    uint32_t earning = NONE;
    bool losing = false;
    FOR_EACH_MEMBER (member, &job->parts, part)
        FOR_EACH_PAIR (pair, job->p, *member) {
            earning = job->parts.inside[pair] && job->p->reward[pair] > 0 ? pair : earning;
            losing |= job->parts.inside[pair] && job->p->reward[pair] < 0;
        }
    if (earning == NONE)
        return true;
    uint32_t state = job->graph->state_of[earning];
    if (!losing) {
        job->found->choice[state] = earning;
        job->to_gain[state] = 0;
        return true;
    }
    if (!solve_component_gain(job->run, job->p, &job->parts, part, mixed) || job->run->interrupted)
        return false;
    if (fabs(mixed->gain) <= mixed->bound)
        return refuse(job, state,
                      "is on a loop whose gains and losses cancel, so its total has no limit");
    FOR_EACH_MEMBER (member, &job->parts, part)
        job->to_gain[*member] = mixed->gain > 0 ? 0 : NONE;
    return true;
}

static bool find_gaining_components(sorting *job) {
    component_gain mixed = {.relative_target = 0.5, .silent = true, .choice = job->found->choice};
    mixed.index = scratch_new(&job->arrays, uint32_t, job->p->n_states);
    job->to_gain = no_targets(&job->arrays, job->p);
    bool going = !job->arrays.failed;
    for (uint32_t part = 0; going && part < job->parts.n_parts; part++)
        going = find_gain(job, part, &mixed);
    return going &&
           walk_to_targets(job->graph, job->parts.inside, job->to_gain, job->found->choice);
}

/* The pairs that can leave a part; NONE if it need not be left. */
static uint32_t count_ways_out(const sorting *job, uint32_t part) {
    uint32_t ways = 0;
    FOR_EACH_MEMBER (member, &job->parts, part) {
        if (job->to_gain[*member] != NONE || is_terminal(job->p, *member))
            return NONE;
        FOR_EACH_PAIR (pair, job->p, *member)
            ways += !job->parts.inside[pair];
    }
    return ways;
}

/* A part is lost if every way out risks a lost part. Parts have no end components among them, so
 * from the others a run that takes no such risk is sure to end or to gain. */
static bool find_lost_states(sorting *job) {
    const end_components *parts = &job->parts;
    uint32_t *ways_out = scratch_new(&job->arrays, uint32_t, parts->n_parts);
    uint32_t *lost = scratch_new(&job->arrays, uint32_t, parts->n_parts), n_lost = 0;
    if (job->arrays.failed)
        return false;
    memset(job->found->finite, true, job->p->n_pairs);
    for (uint32_t part = 0; part < parts->n_parts; part++)
        if (!(ways_out[part] = count_ways_out(job, part)))
            lost[n_lost++] = part;
    for (uint32_t i = 0; i < n_lost; i++)
        FOR_EACH_MEMBER (member, parts, lost[i]) {
            job->found->value[*member] = -INFINITY;
            job->found->choice[*member] = job->p->first_pair[*member];
            FOR_EACH_ARRIVAL (from, job->graph, *member) {
                uint32_t part = parts->part_of[job->graph->state_of[from->pair]];
                bool way_out = job->found->finite[from->pair] && !parts->inside[from->pair];
                job->found->finite[from->pair] = false;
                if (way_out && --ways_out[part] == 0)
                    lost[n_lost++] = part;
            }
        }
    job->found->any = n_lost;
    return true;
}

static bool find_winning_states(sorting *job) {
    infinities *found = job->found;
    uint32_t n = job->p->n_states;
    for (uint32_t state = 0; state < n; state++)
        job->to_gain[state] = job->to_gain[state] == NONE ? NONE : 0;
    if (!walk_to_targets(job->graph, found->finite, job->to_gain, found->choice))
        return false;
    for (uint32_t state = 0; state < n; state++) {
        if (job->to_gain[state] == NONE)
            continue;
        found->any = true;
        found->value[state] = INFINITY;
        FOR_EACH_PAIR (pair, job->p, state)
            found->finite[pair] = false;
        FOR_EACH_ARRIVAL (from, job->graph, state)
            if (job->to_gain[job->graph->state_of[from->pair]] == NONE)
                return refuse(job, job->graph->state_of[from->pair],
                              "can reach an endless gain only at the risk of an endless loss, so "
                              "its total is undefined");
    }
    return true;
}

static bool sort_states(sorting *job) {
    infinities *found = job->found;
    found->value = scratch_zero(&found->owned, double, job->p->n_states);
    found->choice = scratch_new(&found->owned, uint32_t, job->p->n_states);
    found->finite = scratch_new(&found->owned, bool, job->p->n_pairs);
    return !found->owned.failed &&
           end_components_find(&job->parts, job->run, job->graph, ANY_PAIRS) &&
           find_gaining_components(job) && find_lost_states(job) && find_winning_states(job);
}

bool find_infinities(infinities *found, run *r, const predecessors *graph) {
    *found = (infinities){0};
    sorting job = {.found = found, .run = r, .graph = graph, .p = graph->problem};
    bool all_finite = false;
    bool sorted = (may_gain_for_ever(job.p) || check_all_can_end(&job, &all_finite)) &&
                  (all_finite || (!run_interrupted(r) && sort_states(&job)));
    end_components_free(&job.parts);
    scratch_free(&job.arrays);
    return sorted;
}
