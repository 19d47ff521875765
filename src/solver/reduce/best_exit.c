#include "solver/reduce/best_exit.h"

#include "solver/graph/attractor.h"
#include "solver/reduce/exit_value.h"
#include "solver/reduce/subproblem.h"
#include "solver/tuning.h"

typedef struct settling {
    control *control;
    const problem *p;
    const predecessors *graph;
    predecessors own_graph;
    known_values known; /* the terminal states and the sink */
    bool *is_end;       /* the same, packed for the cache */

    double *least;  /* one a pair: the least that its exit pays; NaN for a free step inside */
    interval exits; /* what any pays */
    double doubt;   /* of the highest pay */
    interval best;  /* what those pay that count as the best */

    bool *good;       /* one a pair: it leads only to the best exits and to settled states */
    uint32_t *n_good; /* one a state; it is settled if this is not 0 */
    uint32_t n_settled;
    scratch arrays;
} settling;

/* A step inside that may gain or lose could be repeated without limit. */
ALWAYS_INLINE interval pay_of(const settling *job, const problem *p, uint32_t pair) {
    bool exits = p->gamma < 1;
    FOR_EACH_ENTRY (entry, p, pair)
        exits |= job->is_end[p->next[entry]];
    double reward = p->reward[pair];
    if (!exits)
        return (interval){reward - slack_of(p, pair) < 0 ? -INFINITY : NAN,
                          reward + slack_of(p, pair) > 0 ? INFINITY : -INFINITY};
    known_value v = exit_value(p, pair, &job->known);
    double error = 2 * (v.error + fabs(v.low)); /* with room to check a witness at the high end */
    /* The slack is that of the largest rewards, and would make all tiny ones look alike. */
    if (!earns_nothing(p, pair) && settles_each_state(job->control) &&
        slack_of(p, pair) > STATE_ACCURACY * larger(fabs(reward), fabs(v.high)))
        return (interval){-INFINITY, INFINITY};
    if (error > 0)
        error += 2 * ROUNDOFF * fabs(v.high);
    return (interval){v.high > -LARGEST_VALUE ? v.high - error : -INFINITY,
                      v.high < LARGEST_VALUE ? v.high + error : INFINITY};
}

/* It stops once no exit can be the best. */
static void weigh_exits(settling *job) {
    const problem p = *job->p;
    for (uint32_t state = 0; state <= p.n_states; state++)
        job->is_end[state] = is_known(known_at(&job->known, state));
    interval exits = {INFINITY, -INFINITY};
    for (uint32_t pair = 0; pair < p.n_pairs && exits.high < INFINITY; pair++) {
        interval pay = pay_of(job, &p, pair);
        job->least[pair] = pay.low;
        job->doubt = pay.high > exits.high ? pay.high - pay.low : job->doubt;
        exits = (interval){smaller(pay.low, exits.low), larger(pay.high, exits.high)};
    }
    job->exits = exits;
}

static double alike_within(const settling *job, settings how) {
    double size = fabs(job->exits.high), target = how.share * control_target(job->control, size);
    double allowed = target > 0 ? smaller(ALIKE_EXITS * size, target / 4) : ALIKE_EXITS * size / 16;
    return allowed + 2 * job->doubt;
}

static void mark_good_pairs(settling *job, double lowest) {
    const problem p = *job->p;
    const double *least = job->least;
    bool *good = job->good;
    double low = job->exits.high;
    for (uint32_t state = 0; state < p.n_states; state++) {
        uint32_t count = 0;
        FOR_EACH_PAIR (pair, &p, state) {
            /* The NaN of a free step counts as good. */
            count += good[pair] = !(least[pair] < lowest);
            low = least[pair] >= lowest ? smaller(low, least[pair]) : low;
        }
        job->n_settled += (job->n_good[state] = count) > 0;
    }
    job->best = (interval){low, job->exits.high};
}

/* In most problems no state is sure, and this often shows it without the predecessors. */
static void remove_in_one_pass(settling *job) {
    const problem p = *job->p;
    for (uint32_t state = 0; state < p.n_states; state++) {
        if (!job->n_good[state])
            continue;
        FOR_EACH_PAIR (pair, &p, state) {
            bool stays = job->good[pair];
            for (uint32_t entry = p.first_entry[pair]; stays && entry < p.first_entry[pair + 1];
                 entry++)
                stays = job->n_good[p.next[entry]] || job->is_end[p.next[entry]];
            job->n_good[state] -= job->good[pair] && !stays;
            job->good[pair] = stays;
        }
        job->n_settled -= !job->n_good[state];
    }
}

/* The greatest set that good pairs can keep to. It has no end component, since that would have no
 * rewards, so any policy of good pairs leaves it, and by one of the best exits. */
static bool remove_unsure_states(settling *job) {
    const problem *p = job->p;
    if (!job->graph)
        remove_in_one_pass(job);
    if (!job->n_settled)
        return true;
    uint32_t *queue = scratch_new(&job->arrays, uint32_t, p->n_states), count = 0;
    for (uint32_t state = 0; queue && state < p->n_states; state++)
        if (!job->n_good[state] && !is_terminal(p, state))
            queue[count++] = state;
    if (count && !job->graph && predecessors_build(&job->own_graph, p))
        job->graph = &job->own_graph;
    if (!queue || (count && !job->graph))
        return false;
    for (uint32_t i = 0; i < count && job->n_settled; i++)
        FOR_EACH_ARRIVAL (from, job->graph, queue[i]) {
            uint32_t state = job->graph->state_of[from->pair];
            if (job->good[from->pair] && --job->n_good[state] == 0) {
                queue[count++] = state;
                job->n_settled--;
            }
            job->good[from->pair] = false;
        }
    return true;
}

static bool find_settled_states(settling *job, settings how) {
    const problem *p = job->p;
    double *ends = scratch_new(&job->arrays, double, p->n_states + (size_t)1);
    job->is_end = scratch_new(&job->arrays, bool, p->n_states + (size_t)1);
    job->least = scratch_new(&job->arrays, double, p->n_pairs);
    job->good = scratch_new(&job->arrays, bool, p->n_pairs);
    job->n_good = scratch_zero(&job->arrays, uint32_t, p->n_states + (size_t)1);
    if (!know_only_ends(&job->known, p, ends, 0, &job->arrays))
        return false;
    weigh_exits(job);
    if (!isfinite(job->exits.high + job->doubt)) {
        job->exits.low = -INFINITY; /* not all were weighed */
        return true;
    }
    mark_good_pairs(job, job->exits.high - alike_within(job, how));
    return !job->n_settled || remove_unsure_states(job);
}

/* The shortest number between them is most often the truth. */
static double settled_value(interval best) {
    double middle = best.low / 2 + best.high / 2, shorter = (float)middle;
    return shorter >= best.low && shorter <= best.high ? shorter : middle;
}

/* All the values that are not known lie between the exits. */
static void narrow_possible_values(const settling *job, problem *p) {
    interval all = job->exits;
    for (uint32_t state = 0; state < p->n_states; state++)
        all = is_terminal(p, state) ? widened(all, worth_of(p, state)) : all;
    p->possible = (interval){larger(p->possible.low, all.low), smaller(p->possible.high, all.high)};
}

/* Any good pair will do, but one that heads for an exit arrives far sooner than one that drifts. */
static bool choose_good_pairs(settling *job, uint32_t *choice) {
    const problem *p = job->p;
    uint32_t *distance = ends_as_targets(&job->arrays, p);
    if (!job->graph && predecessors_build(&job->own_graph, p))
        job->graph = &job->own_graph;
    for (uint32_t state = 0; state < p->n_states; state++)
        for (uint32_t pair = p->first_pair[state + 1];
             job->n_good[state] && pair-- > p->first_pair[state];)
            choice[state] = job->good[pair] ? pair : choice[state];
    return distance && job->graph && find_attractor(job->graph, job->good, distance, choice);
}

static bool solve_unsettled(settling *job, settings how, graph_solver *solve_rest, result *out) {
    const problem *p = job->p;
    double value = settled_value(job->best);
    double *worth = scratch_new(&job->arrays, double, p->n_states);
    bool *keep = scratch_new(&job->arrays, bool, p->n_pairs);
    if (job->arrays.failed)
        return false;
    for (uint32_t state = 0; state < p->n_states; state++) {
        worth[state] = job->n_good[state] ? value : worth_of(p, state);
        FOR_EACH_PAIR (pair, p, state)
            keep[pair] = !job->n_good[state];
    }
    problem parent = problem_borrow(p);
    parent.worth = worth;
    subproblem rest;
    how.share /= 2;
    how.partial = true;
    bool solved = restrict_pairs(&rest, &parent, keep);
    if (solved)
        narrow_possible_values(job, &rest.problem);
    solved = solved && solve_rest(job->control, &rest.problem, NULL, how, out);
    for (uint32_t state = 0; solved && state < p->n_states; state++)
        out->choice[state] = out->choice[state] == NONE ? NONE : rest.origin[out->choice[state]];
    problem_free(&rest.problem);
    out->bound = rounded_up(out->bound + larger(job->best.high - value, value - job->best.low));
    return solved && choose_good_pairs(job, out->choice);
}

bool solve_after_best_exits(control *c, const problem *p, const predecessors *graph, settings how,
                            graph_solver *solve_rest, result *out) {
    settling job = {.control = c, .p = p, .graph = graph};
    bool solved = find_settled_states(&job, how);
    if (solved && job.n_settled) {
        note_method(c, MDPD_METHOD_BEST_EXITS);
        solved = solve_unsettled(&job, how, solve_rest, out);
    } else if (solved) {
        problem narrowed = problem_borrow(p);
        narrow_possible_values(&job, &narrowed);
        scratch_free(&job.arrays);
        solved = solve_rest(c, &narrowed, job.graph, how, out);
    }
    predecessors_free(&job.own_graph);
    scratch_free(&job.arrays);
    return solved;
}
