/* The unknown is the flow out of each state: its visits times its chance of moving. Iteration goes
 * first, and gives way to factors once those cost less than it looks set to.
 *
 * The proof weighs each state's residual by its expected steps to leave the set. A closed class is
 * never left, so there they are the steps to its anchor, the state that is entered most often. */
#include "solver/flow/balance.h"

#include "base/parallel.h"
#include "solver/flow/jumps.h"
#include "solver/kernel.h"
#include "solver/tuning.h"

typedef struct balancing {
    balance *job;
    control *c;
    jump_chain jumps;
    jump_factors factors;
    double spent, to_spend; /* by the iterations: so far, and from here on at their pace */
    double price;           /* of the factors, as far as that is known */
    double accuracy;        /* of the flow: as in jump_equation, but a share of any source */
    bool has_pace;          /* the first sweep of an equation shows none */
    bool out_of_memory;

    double *flow, *rhs, *ahead; /* by position */
    double *flow_iterate, *ahead_iterate;
    uint32_t *anchor;          /* one a class: a position */
    bool *is_cut;              /* by position: an anchor of the factors */
    double *imbalance, *steps; /* by state */
    double steps_factor;       /* from bound_steps */
    scratch owned;
} balancing;

static uint32_t class_begin(const balance *job, uint32_t which) {
    return which ? job->class_end[which - 1] : 0;
}

/* Returns whether any was much worse than the new one. */
static bool choose_anchors(balancing *work) {
    bool were_poor = false;
    for (uint32_t which = 0; which < work->job->n_classes; which++) {
        uint32_t best = class_begin(work->job, which);
        double most = work->flow[best];
        for (uint32_t at = best; at < work->job->class_end[which]; at++)
            if (work->flow[at] > most)
                most = work->flow[best = at];
        were_poor |= !(work->flow[work->anchor[which]] > work->flow[best] / 16);
        work->anchor[which] = best;
    }
    return were_poor;
}

static bool is_factored(const balancing *work) {
    return work->factors.ready;
}

static void factor(balancing *work, double work_limit) {
    memset(work->is_cut, false, work->job->set.count);
    for (uint32_t which = 0; which < work->job->n_classes; which++)
        work->is_cut[work->anchor[which]] = true;
    update_outcome outcome =
        jump_factors_build(&work->factors, &work->jumps, work->is_cut, work_limit, work->c);
    work->price = outcome == UPDATE_ABANDONED ? work->factors.lu.solver.update_work : INFINITY;
    work->steps_factor = INFINITY;
    work->out_of_memory |= outcome == UPDATE_NO_MEMORY;
    if (outcome != UPDATED)
        jump_factors_free(&work->factors);
}

/* The sparse LU's price is known only with its order, which is not sought before as much has been
 * spent. */
static bool prefers_factors(const balancing *work) {
    return work->to_spend >= work->price &&
           (suits_band(&work->jumps) || work->spent >= least_factoring_work(&work->jumps));
}

static bool should_stop(void *context, double step_work, double progress) {
    balancing *work = context;
    work->spent += FLOW_ITERATION_COST * step_work;
    double lead = progress > 0 ? FLOW_WORK_WITH_PROOF / progress - 1 : FLOW_FORESIGHT;
    work->to_spend = work->has_pace * smaller(lead, FLOW_FORESIGHT) * work->spent;
    work->has_pace = true;
    return control_interrupted(work->c) || prefers_factors(work);
}

/* Returns the accuracy that was reached. */
static double approach(balancing *work, jump_equation e) {
    e.chain = &work->jumps;
    e.should_stop = should_stop;
    e.context = work;
    for (;;) {
        work->to_spend = 0;
        work->has_pace = false;
        work->out_of_memory |= !jumps_iterate(&e);
        if (work->out_of_memory || work->c->interrupted || !prefers_factors(work))
            return e.accuracy;
        if (e.way == WITH_THE_FLOW)
            choose_anchors(work);
        factor(work, work->to_spend + work->price);
        if (is_factored(work) || work->out_of_memory || work->c->interrupted)
            return e.accuracy;
    }
}

/* ---- The flow. */

static void write_source(const balancing *work, double *b) {
    const balance *job = work->job;
    for (uint32_t at = 0; at < job->set.count; at++)
        b[at] = job->source ? job->source[job->set.states[at]] : 0;
}

/* One unit leaves each anchor, and the cut chain follows it until it is back. */
static void solve_flow_exactly(balancing *work) {
    write_source(work, work->flow);
    FOR_EACH_JUMP (each, &work->jumps)
        if (work->is_cut[each->from])
            work->flow[each->to] += each->chance;
    work->out_of_memory |= !jump_factors_solve(&work->factors, WITH_THE_FLOW, work->flow);
}

static double sum_of(const double *numbers, uint32_t count) {
    double sum = 0;
    for (uint32_t i = 0; i < count; i++)
        sum += numbers[i];
    return sum;
}

/* The sums have a relative error of three roundings. */
static void scale_class(balancing *work, uint32_t which) {
    const balance *job = work->job;
    uint32_t begin = class_begin(job, which), end = job->class_end[which];
    long_sum sum = {0};
    for (uint32_t at = begin; at < end; at++)
        long_add(&sum, job->visits[job->set.states[at]]);
    double share = larger(job->class_share[which], NEGLIGIBLE_SHARE * ROUNDOFF),
           whole = long_value(sum);
    for (uint32_t at = begin; at < end; at++) {
        double *visits = &job->visits[job->set.states[at]];
        *visits = (whole > 0 ? *visits / whole : 1.0 / (end - begin)) * share;
        work->flow[at] = *visits * work->jumps.moving[at];
        work->flow_iterate[at] =
            whole > 0 ? work->flow_iterate[at] * (share / whole) : work->flow[at];
    }
}

static void take_visits(balancing *work) {
    const balance *job = work->job;
    for (uint32_t at = 0; at < job->set.count; at++)
        job->visits[job->set.states[at]] = clamped(work->flow[at] / work->jumps.moving[at],
                                                   (interval){0, 0x1p-40 * LARGEST_VALUE});
    for (uint32_t which = 0; which < job->n_classes; which++)
        scale_class(work, which);
}

static void find_flow(balancing *work) {
    const balance *job = work->job;
    if (!is_factored(work)) {
        jump_equation e = {.way = WITH_THE_FLOW, .x = work->flow, .y = work->flow_iterate};
        double size = 1;
        if (job->source) {
            write_source(work, work->rhs);
            e.b = work->rhs;
            size = larger(sum_of(e.b, job->set.count), NEGLIGIBLE_SHARE);
        }
        e.accuracy = work->accuracy * size;
        work->accuracy = approach(work, e) / size;
    }
    if (is_factored(work))
        solve_flow_exactly(work);
    take_visits(work);
}

/* ---- The proof. */

/* In a closed class, the anchor pays back what the others earn, so that the equation is solvable.
 */
static void write_step_costs(balancing *work, double *b, double unit, bool is_cut) {
    const balance *job = work->job;
    for (uint32_t at = 0; at < job->set.count; at++)
        b[at] = unit / work->jumps.moving[at];
    for (uint32_t which = 0; which < job->n_classes; which++) {
        uint32_t anchor = work->anchor[which];
        double others = 0;
        for (uint32_t at = class_begin(job, which); at < job->class_end[which]; at++)
            others += at == anchor ? 0 : work->flow[at] * b[at];
        b[anchor] = is_cut ? 0 : -others / work->flow[anchor];
    }
}

static void find_steps(balancing *work) {
    const balance *job = work->job;
    double unit = 0;
    for (uint32_t at = 0; at < job->set.count; at++)
        unit = larger(unit, work->jumps.moving[at]);
    if (!is_factored(work)) {
        choose_anchors(work);
        write_step_costs(work, work->rhs, unit, false);
        memset(work->ahead_iterate, 0, job->set.count * sizeof *work->ahead_iterate);
        approach(work, (jump_equation){.way = AHEAD,
                                       .b = work->rhs,
                                       .x = work->ahead,
                                       .y = work->ahead_iterate,
                                       .accuracy = FLOW_STEPS_RESIDUAL});
    }
    if (is_factored(work)) {
        write_step_costs(work, work->ahead, unit, true);
        work->out_of_memory |= !jump_factors_solve(&work->factors, AHEAD, work->ahead);
    }
    /* Only an anchor may have 0, since that is what marks it. */
    for (uint32_t at = 0, which = 0; at < job->set.count; at++) {
        which += job->n_classes && at == job->class_end[which];
        double base = job->n_classes ? work->ahead[work->anchor[which]] : 0;
        bool is_anchor = job->n_classes && at == work->anchor[which];
        work->steps[job->set.states[at]] =
            is_anchor ? 0 : larger((work->ahead[at] - base) / unit, 1);
    }
    work->steps_factor = bound_steps(job->set, work->steps);
}

/* `steps` is NULL where `factor` alone bounds them. */
static double weigh_imbalance(const balancing *work, const double *steps, double factor,
                              double visits) {
    const balance *job = work->job;
    double weighted = 0;
    for (const uint32_t *state = job->set.states; state < job->set.states + job->set.count; state++)
        weighted += work->imbalance[*state] * (steps ? steps[*state] : 1);
    /* Scaling a class to its share can double the error. */
    return rounded_up((job->n_classes ? 2 : 1) * factor * weighted * (1 + 0x1p-20) +
                      NEGLIGIBLE_SHARE * (1 + visits));
}

/* The two sides of the bound share nothing that either writes. */
static void find_sides(void *context, range sides) {
    balancing *work = context;
    const balance *job = work->job;
    for (uint32_t side = sides.begin; side < sides.end; side++) {
        if (side == 0)
            find_steps(work);
        else
            bound_imbalance(job->set, job->source, job->visits, job->inflow, work->imbalance);
    }
}

/* Under a discount the steps are counted only where it alone has proven too little, as when
 * episodes end long before it would end them. */
static void judge(balancing *work, bool is_first_try) {
    balance *job = work->job;
    double gamma = job->set.chain->gamma, visits = 0;
    bool lacks_steps =
        isinf(work->steps_factor) && !job->only_exits_matter && !work->c->interrupted;
    if (lacks_steps && gamma == 1)
        parallel_range(2, work->jumps.n_jumps, find_sides, work);
    else
        find_sides(work, (range){.begin = 1, .end = 2});
    for (uint32_t at = 0; at < job->set.count; at++)
        visits += job->visits[job->set.states[at]];
    job->target = flow_target(work->c, job->only_exits_matter ? 1 : visits);
    job->exit_bound = weigh_imbalance(work, NULL, 1, visits);
    job->bound = job->only_exits_matter ? job->exit_bound
                 : gamma < 1            ? weigh_imbalance(work, NULL, 1 / (1 - gamma), visits)
                                        : INFINITY;
    if (job->only_exits_matter || job->bound <= job->target ||
        (gamma < 1 && is_first_try && !is_factored(work)))
        return;
    if (lacks_steps && gamma < 1)
        find_steps(work);
    if (isfinite(work->steps_factor))
        job->bound =
            smaller(job->bound, weigh_imbalance(work, work->steps, work->steps_factor, visits));
}

/* ---- The search. */

/* The steps to an anchor are about the time between its visits, which is 1 over its flow. */
static void start_search(balancing *work) {
    const jump_chain *jumps = &work->jumps;
    double target = work->job->n_classes ? flow_target(work->c, 1) : 0;
    work->accuracy = clamped(target / FLOW_ANCHOR_MARGIN, FLOW_FIRST_ACCURACY);
    work->steps_factor = INFINITY;
    work->price = least_factoring_work(jumps);
    for (uint32_t at = 0; at < jumps->shape.count; at++)
        work->flow_iterate[at] = work->job->n_classes ? jumps->moving[at] : 0;
    for (uint32_t which = 0; which < work->job->n_classes; which++)
        work->anchor[which] = class_begin(work->job, which);
}

static void search(balancing *work) {
    balance *job = work->job;
    double last = INFINITY;
    start_search(work);
    for (int round = 0; round < FLOW_ROUNDS; round++) {
        find_flow(work);
        bool is_exact = is_factored(work);
        judge(work, round == 0);
        if (job->bound <= job->target || work->out_of_memory || work->c->interrupted)
            return;
        bool gains = round == 0 || job->bound < last / 2;
        last = job->bound;
        work->accuracy = larger(
            work->accuracy * clamped(job->target / job->bound / 8, (interval){1e-4, 1}), ROUNDOFF);
        if (is_exact ? !choose_anchors(work) : !is_factored(work) && !gains && isinf(work->price))
            return;
        if (is_exact || (!gains && !is_factored(work))) {
            choose_anchors(work);
            factor(work, INFINITY);
        }
    }
}

double flow_target(const control *c, double sum) {
    return c->tolerance >= 0
               ? c->tolerance
               : smaller(DEFAULT_ABSOLUTE_TOLERANCE * sum,
                         larger(DEFAULT_ABSOLUTE_TOLERANCE, DEFAULT_RELATIVE_TOLERANCE * sum));
}

bool balance_solve(balance *job, control *c) {
    size_t count = job->set.count, n = job->set.chain->n_states;
    balancing work = {.job = job, .c = c};
    double **padded[] = {&work.flow, &work.rhs, &work.ahead, &work.flow_iterate,
                         &work.ahead_iterate};
    for (size_t i = 0; i < sizeof padded / sizeof *padded; i++)
        if ((*padded[i] = scratch_new(&work.owned, double, count + 3)))
            memset(*padded[i] + count, 0, 3 * sizeof(double));
    work.anchor = scratch_new(&work.owned, uint32_t, job->n_classes);
    work.is_cut = scratch_new(&work.owned, bool, count);
    work.imbalance = scratch_new(&work.owned, double, n + 1);
    work.steps = scratch_zero(&work.owned, double, n + 1);
    work.out_of_memory = work.owned.failed || !jump_chain_build(&work.jumps, job->set);
    if (!work.out_of_memory)
        search(&work);
    jump_factors_free(&work.factors);
    scratch_free(&work.jumps.owned);
    scratch_free(&work.owned);
    return !work.out_of_memory;
}
