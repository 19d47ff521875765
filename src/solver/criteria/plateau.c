#include "solver/criteria/plateau.h"

#include "solver/criteria/toll.h"
#include "solver/kernel.h"

#include <math.h>

/* As shares of the largest value. */
#define FIRST_TOLL 1e-7
#define BONUS (100 * ROUNDOFF)
/* The steps that one dose of the bonus counts for. */
#define BONUS_HORIZON 1e4

enum {
    TOLL_FALL = 100,
    ROUNDS_A_TOLL = 100,
    FIRST_SWEEPS = 32,
    CAREFUL_ROUNDS = 8
};

typedef struct plateau {
    plateau_answer *answer;
    const iteration *caller;
    bellman b;
    search search;
    bool *holds;   /* one a state: no action improves its upper value */
    double *lower; /* the same: what answer->choice is proven to earn */
} plateau;

static double target_of(const plateau *job) {
    return job->caller->share * run_target(job->caller->run, job->answer->magnitude);
}

/* A toll on every step makes the search choose a brisk policy among the ties, and wears down any
 * value that is too high. If the policy gains on the values found, it ends and earns at least them.
 * The toll is lowered until it no longer matters, or rounding hides it. */
static bool find_lower_side(plateau *job) {
    bellman *b = &job->b;
    size_t n = b->problem->n_states;
    if (!search_guess(&job->search))
        return false;
    bellman_backup(b);
    for (b->toll = FIRST_TOLL * b->last.magnitude; b->toll > 0;) {
        double moved;
        if (!search_with_toll(&job->search, job->lower, (effort){ROUNDS_A_TOLL, INFINITY}, &moved))
            return false;
        if (isinf(moved))
            break;
        memcpy(job->lower, b->values, n * sizeof *job->lower);
        memcpy(job->answer->choice, b->choice, n * sizeof *b->choice);
        job->answer->found = true;
        job->answer->magnitude = b->last.magnitude;
        double least = 4 * noise_of(&b->last);
        if (moved < target_of(job) || b->toll < 2 * least)
            break;
        b->toll = larger(least, b->toll / TOLL_FALL);
    }
    return true;
}

/* Gives room for rounding to every state that is soon left. */
static bool add_bonus(plateau *job) {
    bellman *b = &job->b;
    b->toll = -BONUS * job->answer->magnitude;
    job->search.algorithm = MDPD_POLICY_ITERATION;
    search_set_horizon(&job->search, BONUS_HORIZON);
    bellman_backup(b);
    double residual = residual_of(&b->last);
    return search_step(&job->search,
                       (search_request){.residual = residual, .goal = residual / 1e3});
}

/* Returns whether the state had to rise. A pair that earns nothing cannot lift it above its highest
 * successor, so rounding does not pile up on a plateau. */
static bool raise_state(const problem *p, uint32_t state, double quantum, double *upper) {
    double before = upper[state];
    FOR_EACH_PAIR (pair, p, state) {
        advantage gained = advantage_of(p, state, pair, upper);
        double excess = gained.estimate + gained.error + (p->reward[pair] ? p->reward_slack : 0);
        if (excess <= 0)
            continue;
        double ceiling =
            p->reward[pair] + p->reward_slack > 0 && p->reward[pair] ? INFINITY : -INFINITY;
        FOR_EACH_ENTRY (entry, p, pair)
            ceiling = larger(ceiling, upper[p->next[entry]]);
        double raised = nextafter(upper[state] + excess + quantum, INFINITY);
        upper[state] = larger(upper[state], smaller(raised, ceiling));
    }
    return upper[state] != before;
}

/* Returns whether no state had to rise. */
static bool raise_all(plateau *job, bool downstream, double quantum) {
    const predecessors *graph = job->search.graph;
    const problem *p = job->b.problem;
    bool all_hold = true;
    for (uint32_t i = 0; i < p->n_states; i++) {
        uint32_t state = job->search.linear.order[downstream ? i : p->n_states - 1 - i];
        if (job->holds[state] ||
            (job->holds[state] = !raise_state(p, state, quantum, job->b.values)))
            continue;
        all_hold = false;
        FOR_EACH_ARRIVAL (from, graph, state)
            job->holds[graph->state_of[from->pair]] = false;
    }
    return all_hold;
}

/* Raises b.values until no action improves them. That can creep a rounding at a time, so each
 * further round adds a bonus and sweeps for longer, and the last ones raise in ever larger quanta.
 */
static bool find_upper_side(plateau *job, bool *proven) {
    size_t n = job->b.problem->n_states;
    double quantum = 0, magnitude = job->answer->magnitude;
    memcpy(job->b.values, job->lower, n * sizeof *job->lower);
    *proven = false;
    for (unsigned round = 0, sweeps = FIRST_SWEEPS; !*proven && quantum < magnitude; round++) {
        if (!add_bonus(job))
            return false;
        if (largest_difference(job->b.values, job->lower, (uint32_t)n) > job->caller->bound)
            break;
        memset(job->holds, false, n);
        for (unsigned i = 0; i < sweeps && !*proven; i++) {
            if (run_interrupted(job->search.run))
                return true;
            *proven = raise_all(job, i % 2, quantum);
        }
        if (round < CAREFUL_ROUNDS)
            sweeps *= 2;
        else
            quantum = 1e3 * larger(quantum, BONUS * magnitude);
    }
    return true;
}

/* The caller's values are kept where they lie between the sides: many are exact. */
static bool find_both_sides(plateau *job) {
    plateau_answer *answer = job->answer;
    bool proven = false;
    if (!find_lower_side(job) || (answer->found && !find_upper_side(job, &proven)))
        return false;
    double gap = 0;
    for (uint32_t state = 0; answer->found && state < job->b.problem->n_states; state++) {
        double value = iteration_value(job->caller, state), low = job->lower[state];
        double high = proven ? job->b.values[state] : low;
        value = answer->values[state] = value >= low && value <= high ? value : low;
        gap = larger(gap, larger(high - value, value - low));
    }
    answer->bound = proven ? gap * (1 + 4 * ROUNDOFF) : INFINITY;
    return true;
}

bool solve_on_plateau(plateau_answer *answer, const iteration *it) {
    size_t n = it->problem->n_states;
    *answer = (plateau_answer){.bound = INFINITY};
    answer->values = scratch_zero(&answer->owned, double, n + 1);
    answer->choice = scratch_new(&answer->owned, uint32_t, n);
    plateau job = {
        .answer = answer, .caller = it, .lower = scratch_zero(&answer->owned, double, n)};
    job.holds = scratch_zero(&answer->owned, bool, n);
    bool ready = bellman_open(&job.b, it->problem, NULL, 1) && !answer->owned.failed;
    search_open(&job.search, it->run, &job.b, MDPD_AUTO);
    job.search.graph = it->search.graph;
    ready = ready && find_both_sides(&job);
    search_close(&job.search);
    bellman_close(&job.b);
    return ready;
}
