#include "analysis/budget/generation.h"

#include "base/clock.h"
#include "base/limits.h"
#include "base/memory.h"
#include "solver/kernel.h"

#include <float.h>

/* A ray counts as gaining this share more than it does, so that at the final prices it
 * loses, and the best total is finite. */
#define RAY_MARGIN 1e-10

/* A refusal shows the best level to twelve digits, and a limit at that level must be accepted. */
#define SHOWN_ERROR 1e-11

/* With several limits the master's prices swing widely. So this share of the prices that are tried
 * comes from the best so far (Wentges's smoothing), until that finds no better policy. */
#define SMOOTHING 0.6

enum {
    ROUNDS_A_ROW = 200,  /* several times what any trial took */
    ROUNDS_TO_FINISH = 3 /* mixing and proving take about as long as these */
};

double mixture_earns(const generation *g, uint32_t index) {
    double sum = 0;
    for (uint32_t j = 0; j < g->master.n_columns; j++)
        sum += g->master.weight[j] * g->columns[j].earned[index];
    return sum;
}

/* The targets follow the size of what the mixture earns, not that of policies long left behind. */
static void resize_objective(generation *g) {
    double size = 0;
    for (uint32_t j = 0; j < g->master.n_columns; j++)
        size += g->master.weight[j] * fabs(g->columns[j].earned[0]);
    g->pricer.size[0] = size > 0 ? size : g->pricer.size[0];
}

/* Weak duality: a policy that keeps the limits has price[0] x amount 0 of at most this. */
static double dual_bound(const generation *g, const candidate *found) {
    double bound = found->ceiling, size = fabs(bound);
    for (uint32_t i = 1; i < g->pricer.n_amounts; i++) {
        if (!g->pricer.price[i])
            continue;
        bound -= g->pricer.price[i] * g->least[i];
        size += fabs(g->pricer.price[i] * g->least[i]);
    }
    return bound + (g->pricer.n_amounts + 1) * DBL_EPSILON * size;
}

double allowed_excess(const mdpd_options *options, double limit) {
    double shown = options->tolerance < 0 ? SHOWN_ERROR * fabs(limit) : 0;
    return larger(target_for(options, fabs(limit)) / 2, shown);
}

static bool proves_infeasible(const generation *g, const candidate *found) {
    double allowed = g->pricer.price[0] * fabs(found->earned[0]);
    for (uint32_t i = 1; i < g->pricer.n_amounts; i++)
        if (g->pricer.price[i])
            allowed += g->pricer.price[i] * allowed_excess(&g->pricer.call->options, g->least[i]);
    return !found->is_ray && dual_bound(g, found) < -allowed;
}

static double least_gain(const generation *g) {
    return g->master.is_feasible ? target_for(&g->pricer.call->options, g->pricer.size[0]) / 4 : 0;
}

static bool improves(const generation *g, const candidate *found) {
    const master *lp = &g->master;
    if (!lp->n_columns || found->is_ray)
        return true;
    if (found->is_no_better)
        return false;
    double gain = -lp->value, size = fabs(lp->value);
    for (uint32_t i = 0; i < lp->n_rows; i++) {
        gain += lp->price[i] * found->earned[i];
        size += fabs(lp->price[i] * found->earned[i]);
    }
    return gain > larger(least_gain(g), larger(found->doubt, 4 * DBL_EPSILON * size));
}

static bool is_finite(const candidate *found, uint32_t n_amounts) {
    for (uint32_t i = 0; i < n_amounts; i++)
        if (!isfinite(found->earned[i]))
            return false;
    return true;
}

/* Takes the column. */
static void add_column(generation *g, candidate *found) {
    double amounts[LIMIT_CONSTRAINTS + 1];
    memcpy(amounts, found->earned, g->pricer.n_amounts * sizeof *amounts);
    for (uint32_t i = 0; found->is_ray && i < g->pricer.n_amounts; i++)
        amounts[i] += RAY_MARGIN * fabs(amounts[i]);
    candidate *place = &g->columns[master_add(&g->master, amounts, found->is_ray)];
    candidate_free(place);
    *place = *found;
    *found = (candidate){0};
}

static uint32_t count_priced(const master *lp) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < lp->n_rows; i++)
        count += lp->price[i] > 0;
    return count;
}

static void solve_master(generation *g) {
    master *lp = &g->master;
    double before[LIMIT_CONSTRAINTS + 1];
    size_t bytes = lp->n_rows * sizeof *before;
    memcpy(before, lp->price, bytes);
    if (!master_solve(lp)) {
        g->end = GENERATION_UNBOUNDED;
        return;
    }
    resize_objective(g);
    bool was_smoothed = g->is_smoothed, has_moved = memcmp(before, lp->price, bytes) != 0;
    g->is_smoothed =
        has_moved && count_priced(lp) > 2 && lp->is_feasible && isfinite(g->best_bound);
    if (has_moved || was_smoothed)
        return;
    if (lp->is_feasible) { /* the same prices would only find the same policy */
        g->end = GENERATION_CLOSED;
    } else {
        master_forgive(lp);
        solve_master(g);
    }
}

static void take_column(generation *g, const double *price, candidate *found) {
    master *lp = &g->master;
    if (!is_finite(found, lp->n_rows)) {
        g->end = GENERATION_UNBOUNDED;
        return;
    }
    double bound = found->is_ray ? INFINITY : dual_bound(g, found);
    bool is_better = improves(g, found);
    if (lp->price[0] && !found->is_guess)
        g->ceiling = smaller(g->ceiling, bound);
    if (lp->price[0] && (bound < g->best_bound || (!is_better && !g->is_smoothed))) {
        g->best_bound = smaller(g->best_bound, bound);
        memcpy(g->shadow_price, price, lp->n_rows * sizeof(double));
    }
    if (!lp->price[0] && proves_infeasible(g, found)) {
        g->end = GENERATION_INFEASIBLE;
    } else if (is_better) {
        add_column(g, found);
        solve_master(g);
    } else if (g->is_smoothed) {
        g->is_smoothed = false;
    } else if (lp->is_feasible) {
        g->end = GENERATION_CLOSED;
    } else {
        master_forgive(lp);
        solve_master(g);
    }
}

static void report(const generation *g, mdpd_monitor monitor) {
    double unknown[LIMIT_TRACKED_STATES];
    const mdpd_options *options = &g->pricer.call->options;
    if (!monitor.progress)
        return;
    for (uint32_t i = 0; i < options->n_track; i++)
        unknown[i] = NAN;
    double earned = g->master.is_feasible ? mixture_earns(g, 0) : -INFINITY;
    double gap = larger(g->best_bound - earned, 0);
    mdpd_step step = {.iteration = g->rounds,
                      .residual = isfinite(gap) ? gap : NAN,
                      .total_change = isfinite(gap) ? gap : NAN,
                      .error_bound = larger(g->ceiling - earned, 0),
                      .n_tracked = options->n_track,
                      .tracked = unknown};
    monitor.progress(monitor.context, &step, target_for(options, g->pricer.size[0]));
}

static mdpd_status reason_to_stop(const generation *g, double longest_round) {
    const budget_call *call = g->pricer.call;
    uint64_t most = call->options.max_iterations;
    if (call->status != MDPD_OPTIMAL)
        return call->status;
    if (most && g->rounds >= most)
        return MDPD_ITERATION_LIMIT;
    if (g->rounds && allowance_seconds(&call->left) < (ROUNDS_TO_FINISH + 1) * longest_round)
        return MDPD_TIME_LIMIT;
    return g->rounds < (uint64_t)ROUNDS_A_ROW * g->master.n_rows ? MDPD_OPTIMAL
                                                                 : MDPD_PRECISION_LIMIT;
}

bool generation_run(generation *g, mdpd_monitor monitor) {
    double longest = 0, price[LIMIT_CONSTRAINTS + 1];
    while (g->end == GENERATION_OPEN && (g->status = reason_to_stop(g, longest)) == MDPD_OPTIMAL) {
        double began = clock_seconds();
        candidate_free(&g->last);
        for (uint32_t i = 0; i < g->master.n_rows; i++)
            price[i] = g->master.price[i] +
                       (g->is_smoothed ? SMOOTHING : 0) * (g->shadow_price[i] - g->master.price[i]);
        bool has_value = g->master.n_columns && g->master.is_feasible && !g->is_smoothed;
        g->pricer.to_beat = has_value ? g->master.value + least_gain(g) : -INFINITY;
        if (!price_policy(&g->pricer, price, &g->last))
            return false;
        if (!g->last.actions)
            continue;
        bool is_guess = g->last.is_guess;
        take_column(g, price, &g->last);
        if (is_guess && g->end != GENERATION_OPEN) { /* only the solver can say that */
            g->end = GENERATION_OPEN;
            g->best_bound = g->ceiling;
            g->pricer.guide.is_searching = false;
            continue;
        }
        g->rounds++;
        report(g, monitor);
        longest = larger(longest, clock_seconds() - began);
    }
    return true;
}

bool generation_open(generation *g, budget_call *call, const signed_amount *amounts,
                     uint32_t n_amounts, const double *least, bool is_thorough) {
    *g = (generation){.least = least, .ceiling = INFINITY, .best_bound = INFINITY};
    if (!pricer_open(&g->pricer, call, amounts, n_amounts, is_thorough))
        return false;
    /* A search that may be cut short needs a proof in every round. */
    if (!is_thorough && !call->options.max_iterations &&
        !scout_open(&g->pricer.guide, call, amounts, n_amounts))
        return false;
    for (uint32_t i = 1; i < n_amounts; i++)
        g->pricer.size[i] = isinf(least[i]) ? 0 : fabs(least[i]);
    return (master_open(&g->master, n_amounts, least) &&
            (g->columns = mem_new_zero(candidate, g->master.most_columns)) &&
            (g->shadow_price = mem_new_zero(double, n_amounts))) ||
           fail_memory(call->error);
}

void generation_close(generation *g) {
    for (uint32_t j = 0; g->columns && j < g->master.n_columns; j++)
        candidate_free(&g->columns[j]);
    candidate_free(&g->last);
    mem_free(g->columns);
    mem_free(g->shadow_price);
    master_close(&g->master);
    pricer_close(&g->pricer);
}
