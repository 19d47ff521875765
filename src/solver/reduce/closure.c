#include "solver/reduce/closure.h"

#include "solver/graph/attractor.h"
#include "solver/kernel.h"
#include "solver/reduce/subproblem.h"
#include "solver/tuning.h"

bool count_steps(const predecessors *graph, approach how, uint32_t *steps, uint32_t *choice) {
    const problem *p = graph->problem;
    uint32_t n = p->n_states, reached = 0;
    scratch arrays = {0};
    uint32_t *queue = scratch_new(&arrays, uint32_t, (size_t)n + 1);
    uint32_t *outcomes_seen = scratch_zero(&arrays, uint32_t, p->n_pairs);
    uint32_t *pairs_seen = scratch_zero(&arrays, uint32_t, n);
    bool ready = !arrays.failed;
    for (uint32_t state = 0; ready && state <= n; state++)
        if (steps[state] == 0)
            queue[reached++] = state;
    for (uint32_t i = 0; i < reached; i++)
        FOR_EACH_ARRIVAL (from, graph, queue[i]) {
            uint32_t pair = from->pair, state = graph->state_of[pair];
            if (steps[state] != NONE ||
                ++outcomes_seen[pair] != (how.by_every_outcome ? row_length(p, pair) : 1) ||
                (how.by_every_pair &&
                 ++pairs_seen[state] < p->first_pair[state + 1] - p->first_pair[state]))
                continue;
            steps[state] = steps[queue[i]] + 1;
            queue[reached++] = state;
            if (choice)
                choice[state] = pair;
        }
    scratch_free(&arrays);
    return ready;
}

/* Most sets are closed already, or become so in a few sweeps against the numbering. */
typedef struct closing {
    problem p;
    closure_rule rule;
    const uint32_t *policy;
    bool *inside;
    bool *leaks; /* one a range */
} closing;

ALWAYS_INLINE bool counts(const closing *job, uint32_t state, uint32_t pair) {
    return job->rule == CHOSEN_PAIR ? pair == job->policy[state]
                                    : job->rule != SOME_FREE_PAIR || earns_nothing(&job->p, pair);
}

ALWAYS_INLINE bool is_kept(const closing *job, uint32_t state) {
    const problem *p = &job->p;
    if (is_terminal(p, state))
        return true;
    if (job->rule == CHOSEN_PAIR)
        return stays_inside(p, job->policy[state], job->inside);
    bool every = job->rule == EVERY_PAIR;
    FOR_EACH_PAIR (pair, p, state)
        if (counts(job, state, pair) && stays_inside(p, pair, job->inside) != every)
            return !every;
    return every;
}

static void look_for_leaks(void *context, range states) {
    closing *job = context;
    uint32_t state = states.begin;
    while (state < states.end && (!job->inside[state] || is_kept(job, state)))
        state++;
    job->leaks[states.slot] = state < states.end;
}

static bool close_by_search(const closing *job, scratch *arrays) {
    const problem *p = &job->p;
    bool *keep = scratch_new(arrays, bool, p->n_pairs);
    uint32_t *steps = no_targets(arrays, p);
    if (arrays->failed)
        return false;
    uint32_t kept = 0, ruled_out = 0;
    for (uint32_t state = 0; state < p->n_states; state++)
        FOR_EACH_PAIR (pair, p, state) {
            kept += keep[pair] = job->inside[state] && counts(job, state, pair);
            ruled_out += job->inside[state] && !keep[pair];
        }
    for (uint32_t state = 0; state <= p->n_states; state++)
        steps[state] = job->inside[state] ? NONE : 0;
    bool copies = ruled_out || kept < p->n_pairs / 2;
    subproblem rest = {.problem = problem_borrow(p)};
    predecessors graph = {0};
    bool closed =
        (!copies || restrict_pairs(&rest, p, keep)) && predecessors_build(&graph, &rest.problem) &&
        count_steps(&graph, (approach){.by_every_pair = job->rule != EVERY_PAIR}, steps, NULL);
    for (uint32_t state = 0; closed && state < p->n_states; state++)
        job->inside[state] = steps[state] == NONE;
    predecessors_free(&graph);
    problem_free(&rest.problem);
    return closed;
}

/* Returns whether the set is closed. */
ALWAYS_INLINE bool close_by_sweeps(const closing *job, uint32_t *listed) {
    uint32_t n = job->p.n_states, count = 0;
    for (uint32_t state = n; state-- > 0;) {
        listed[count] = state;
        count += job->inside[state] && !is_terminal(&job->p, state);
    }
    for (size_t visits = 0; visits <= FREE_VISITS + (size_t)MOST_VISITS_A_STATE * n;) {
        uint32_t kept = 0;
        for (uint32_t i = 0; i < count; i++) {
            uint32_t state = listed[kept] = listed[i];
            kept += job->inside[state] = is_kept(job, state);
        }
        if (kept == count)
            return true;
        visits += count;
        count = kept;
    }
    return false;
}

bool try_to_keep_closed(const problem *p, bool *inside, uint32_t *listed) {
    closing job = {.p = *p, .rule = SOME_PAIR};
    job.inside = inside;
    return close_by_sweeps(&job, listed);
}

bool keep_closed(const problem *p, closure_rule rule, const uint32_t *policy, bool *inside) {
    bool leaks_in[MOST_RANGES], leaks = false;
    closing job = {.p = *p, .rule = rule, .policy = policy, .leaks = leaks_in};
    job.inside = inside;
    for (uint32_t slot = parallel_states(p, look_for_leaks, &job); slot-- > 0;)
        leaks |= leaks_in[slot];
    if (!leaks)
        return true;
    scratch arrays = {0};
    uint32_t *listed = scratch_new(&arrays, uint32_t, p->n_states);
    bool closed = listed && (close_by_sweeps(&job, listed) || close_by_search(&job, &arrays));
    scratch_free(&arrays);
    return closed;
}
