#include "solver/search/plateau.h"

#include "solver/tuning.h"

typedef struct plateau {
    const iteration *caller;
    bracket *bracket;
    max_operator bellman;
    iterate at;
    newton search;
    double magnitude;
    double *lower; /* one a state: the last lower witness that was found here, or zeros */
    bool *holds;   /* one a state: no action improves its upper value */
    scratch arrays;
} plateau;

/* A cost on every step makes the search choose a quick policy among the ties, and wears down any
 * value that is too high. It is lowered until it no longer matters, or rounding hides it. */
static bool find_lower_side(plateau *job) {
    iterate *at = &job->at;
    uint32_t n = at->op->n_states;
    iterate_back_up(at);
    if (!newton_guess(&job->search))
        return false;
    iterate_back_up(at);
    for (at->step_cost = FIRST_STEP_COST * at->last.magnitude; at->step_cost > 0;) {
        bool found;
        effort most = {MOST_WITNESS_ROUNDS, false, INFINITY};
        if (!search_with_margin(&job->search, NULL, most, &found) ||
            (found && !bracket_offer_lower(job->bracket, (split_vector){at->values, NULL},
                                           at->choice, &found)))
            return false;
        if (!found)
            break;
        double moved = largest_difference(at->values, job->lower, n);
        double least = 4 * noise_of(&at->last);
        memcpy(job->lower, at->values, n * sizeof *job->lower);
        job->magnitude = at->last.magnitude;
        double target =
            job->caller->how.share * control_target(job->caller->control, job->magnitude);
        if (moved < target || at->step_cost < 2 * least)
            break;
        at->step_cost = larger(least, at->step_cost / 100);
    }
    return true;
}

/* Gives room for rounding to every state that is soon left. */
static bool add_bonus(plateau *job) {
    job->at.step_cost = -PLATEAU_BONUS * job->magnitude;
    job->search.algorithm = MDPD_POLICY_ITERATION;
    job->search.damping = BONUS_STEPS;
    newton_restart(&job->search);
    iterate_back_up(&job->at);
    double residual = residual_of(&job->at.last);
    step_request request = {.residual = residual, .goal = residual / 1e3, .damped = true};
    return newton_step(&job->search, request);
}

/* Returns whether the state had to rise. A pair that earns nothing cannot lift it above its highest
 * successor, so rounding does not pile up on a plateau. */
static bool raise_state(const problem *p, uint32_t state, double quantum, double *upper) {
    double before = upper[state];
    FOR_EACH_PAIR (pair, p, state) {
        advantage gained = advantage_of(p, state, pair, (split_vector){upper, NULL});
        double excess = gained.estimate + gained.error;
        if (!(excess > 0))
            continue;
        double ceiling = p->reward[pair] + slack_of(p, pair) > 0 ? p->possible.high : -INFINITY;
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
    const problem *p = job->at.op->rows;
    bool all_hold = true;
    for (uint32_t i = 0; i < p->n_states; i++) {
        uint32_t state = job->search.linear.order[downstream ? i : p->n_states - 1 - i];
        if (job->holds[state] ||
            (job->holds[state] = !raise_state(p, state, quantum, job->at.values)))
            continue;
        all_hold = false;
        FOR_EACH_ARRIVAL (from, graph, state)
            job->holds[graph->state_of[from->pair]] = false;
    }
    return all_hold;
}

/* The cap at the best exit comes last: any sooner, it would take back the bonus of each round. */
static void offer_upper_side(plateau *job) {
    const problem *p = job->at.op->rows;
    double *upper = job->at.values;
    bracket_offer_upper(job->bracket, (split_vector){upper, NULL});
    for (uint32_t state = 0; state < p->n_states; state++)
        upper[state] = smaller(upper[state], p->possible.high);
    bracket_offer_upper(job->bracket, (split_vector){upper, NULL});
}

/* Raises the values until no action improves them. That can creep a rounding at a time, so each
 * further round adds a bonus and sweeps for longer, and the last ones raise in ever larger quanta.
 */
static bool find_upper_side(plateau *job) {
    uint32_t n = job->at.op->n_states;
    double quantum = 0;
    bool all_hold = false;
    memcpy(job->at.values, job->lower, n * sizeof *job->lower);
    for (unsigned round = 0, sweeps = FIRST_RAISING_SWEEPS; !all_hold && quantum < job->magnitude;
         round++) {
        if (!add_bonus(job))
            return false;
        if (largest_difference(job->at.values, job->lower, n) > job->caller->bound)
            return true;
        memset(job->holds, false, n);
        for (unsigned i = 0; i < sweeps && !all_hold; i++) {
            if (control_interrupted(job->search.control))
                return true;
            all_hold = raise_all(job, i % 2, quantum);
        }
        if (round < CAREFUL_ROUNDS)
            sweeps *= 2;
        else
            quantum = 1e3 * larger(quantum, PLATEAU_BONUS * job->magnitude + DBL_MIN);
    }
    if (all_hold)
        offer_upper_side(job);
    return true;
}

bool offer_plateau_witnesses(const iteration *it, bracket *b) {
    plateau job = {.caller = it, .bracket = b};
    job.lower = scratch_zero(&job.arrays, double, it->problem->n_states);
    job.holds = scratch_zero(&job.arrays, bool, it->problem->n_states);
    bool going = !job.arrays.failed && max_operator_open(&job.bellman, it->problem) &&
                 iterate_open(&job.at, &job.bellman.op, NULL);
    if (going) {
        newton_open(&job.search, it->control, &job.at, MDPD_AUTO);
        job.search.graph = it->search.graph;
        going = find_lower_side(&job) && find_upper_side(&job);
    }
    newton_close(&job.search);
    iterate_close(&job.at);
    max_operator_close(&job.bellman);
    scratch_free(&job.arrays);
    return going;
}
