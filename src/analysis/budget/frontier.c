/* Dichotomic search. For the edge between two neighbours, the best policy at the prices that make
 * them tie either lies on the edge, which proves it, or is a new corner. The edge that is furthest
 * from the frontier is split first, so a search that stops early has the corners that matter most.
 */
#include "analysis/budget/frontier.h"

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/team.h"
#include "solver/kernel.h"

#include <float.h>

typedef struct point {
    corner corner;
    double error[2];
} point;

/* A corner, and what is known of the edge from it to the next. */
typedef struct node {
    point at;
    point beyond;  /* the best at the edge's prices */
    double height; /* of that above the edge, as a share of the frontier's size; 0 if it is none */
    double bound;  /* no policy beats a point of the edge by more in both amounts */
} node;

typedef struct tracer {
    budget_call call;
    pricer pricer;
    const trade_off *asked;
    buffer nodes;      /* in order */
    double ceiling[2]; /* of each amount by itself */
    double extent[2];  /* from one end of the frontier to the other */
    uint64_t solves;
} tracer;

static node *node_at(const tracer *job, size_t index) {
    return (node *)job->nodes.data + index;
}

static size_t node_count(const tracer *job) {
    return job->nodes.length / sizeof(node);
}

static bool is_stopped(const tracer *job) {
    return job->call.status != MDPD_OPTIMAL;
}

static double worth_at(const double *price, const double *amounts) {
    return price[0] * amounts[0] + price[1] * amounts[1];
}

/* Leaves `*ceiling` as it was if the call is interrupted. */
static bool find_point(tracer *job, const double *price, point *found, double *ceiling) {
    const pricer *p = &job->pricer;
    candidate best;
    if (!price_policy(&job->pricer, price, &best))
        return false;
    if (!best.actions)
        return true;
    job->solves++;
    bool is_finite = !best.is_ray && isfinite(best.earned[0]) && isfinite(best.earned[1]);
    *found = (point){{.earned = {best.earned[0], best.earned[1]}}, {p->error[0], p->error[1]}};
    *ceiling = best.ceiling;
    for (int i = 0; i < 2; i++) /* a floor's part, for policies that earn as much of that amount */
        *ceiling -= (p->price[i] - price[i]) * best.earned[i];
    if (job->asked->keeps_policies && is_finite) {
        found->corner.actions = best.actions;
        best.actions = NULL;
    }
    candidate_free(&best);
    return is_finite ||
           fail_at(
               job->call.error, "/gamma",
               "a loop can be repeated without end, and makes a total infinite, so the frontier "
               "has no end: use a gamma below 1, a horizon, or the average criterion");
}

/* What a difference of one amount between two points must pass to count. */
static double noise_in(const tracer *job, int i, const point *a, const point *b) {
    double size = larger(fabs(a->corner.earned[i]), fabs(b->corner.earned[i]));
    return larger(a->error[i] + b->error[i] + 4 * DBL_EPSILON * size,
                  target_for(&job->call.options, size) / 4);
}

/* The prices, which sum to 1, at which two points tie. False unless each is better in one amount.
 */
static bool tie_prices(const tracer *job, const point *a, const point *b, double *price) {
    double gained = b->corner.earned[1] - a->corner.earned[1];
    double lost = a->corner.earned[0] - b->corner.earned[0];
    price[0] = gained / (gained + lost);
    price[1] = lost / (gained + lost);
    return lost > noise_in(job, 0, a, b) && gained > noise_in(job, 1, a, b);
}

/* How far `middle` lies beyond the line from `a` at these prices; 0 where that is only noise. */
static double height_of(const tracer *job, const double *price, const point *a,
                        const point *middle) {
    double height = worth_at(price, middle->corner.earned) - worth_at(price, a->corner.earned);
    double noise[2] = {noise_in(job, 0, a, middle), noise_in(job, 1, a, middle)};
    return height > worth_at(price, noise) ? height : 0;
}

static double distance_to(double ceiling, const double *price, const point *from) {
    const double *earned = from->corner.earned, sizes[2] = {fabs(earned[0]), fabs(earned[1])};
    return rounded_up(larger(0, ceiling - worth_at(price, earned)) +
                      4 * DBL_EPSILON * worth_at(price, sizes));
}

static void forget_beyond(node *edge) {
    mem_free(edge->beyond.corner.actions);
    edge->beyond.corner.actions = NULL;
    edge->height = 0;
}

/* If the call is interrupted, the edge keeps the bound of the one that it was split from. */
static bool probe_edge(tracer *job, size_t index) {
    node *edge = node_at(job, index);
    const point *a = &edge->at, *b = &node_at(job, index + 1)->at;
    double price[2], ceiling = INFINITY;
    forget_beyond(edge);
    if (!tie_prices(job, a, b, price))
        return true; /* one of them will be dropped */
    if (!find_point(job, price, &edge->beyond, &ceiling))
        return false;
    if (is_stopped(job))
        return true;
    edge->bound = larger(distance_to(ceiling, price, a), distance_to(ceiling, price, b));
    edge->height = height_of(job, price, a, &edge->beyond) / worth_at(price, job->extent);
    if (!edge->height)
        forget_beyond(edge);
    return true;
}

static void remove_node(tracer *job, size_t index) {
    node *gone = node_at(job, index);
    forget_beyond(gone);
    mem_free(gone->at.corner.actions);
    job->nodes.length -= sizeof *gone;
    memmove(gone, gone + 1, job->nodes.length - index * sizeof *gone);
}

/* Whether a point is no corner: its neighbour is as good in both amounts, as happens where one has
 * ties; or it lies on the edge between its neighbours. */
static bool is_redundant(const tracer *job, size_t index) {
    const point *at = &node_at(job, index)->at;
    const point *before = index ? &node_at(job, index - 1)->at : NULL;
    const point *after = index + 1 < node_count(job) ? &node_at(job, index + 1)->at : NULL;
    double price[2];
    if (after && at->corner.earned[0] - after->corner.earned[0] <= noise_in(job, 0, at, after) &&
        after->corner.earned[1] >= at->corner.earned[1])
        return true;
    if (before && at->corner.earned[1] - before->corner.earned[1] <= noise_in(job, 1, at, before))
        return true;
    return before && after && tie_prices(job, before, after, price) &&
           !height_of(job, price, before, at);
}

/* Tidies the neighbourhood of a new point, and probes the edges that are new. */
static bool settle_around(tracer *job, size_t index) {
    for (; index && is_redundant(job, index - 1); index--)
        remove_node(job, index - 1);
    while (index + 1 < node_count(job) && is_redundant(job, index + 1))
        remove_node(job, index + 1);
    forget_beyond(node_at(job, index));
    return (!index || probe_edge(job, index - 1)) &&
           (index + 1 == node_count(job) || probe_edge(job, index));
}

static bool insert_point(tracer *job, size_t index, point at) {
    node made = {at, .bound = INFINITY};
    if (!buffer_append(&job->nodes, &made, sizeof made)) {
        mem_free(at.corner.actions);
        return fail_memory(job->call.error);
    }
    node *place = node_at(job, index);
    memmove(place + 1, place, job->nodes.length - (index + 1) * sizeof made);
    *place = made;
    return true;
}

static bool split_edge(tracer *job, size_t index) {
    node *edge = node_at(job, index);
    point found = edge->beyond;
    edge->beyond.corner.actions = NULL;
    if (!insert_point(job, index + 1, found))
        return false;
    node_at(job, index + 1)->bound = node_at(job, index)->bound;
    return settle_around(job, index + 1);
}

static size_t highest_edge(const tracer *job) {
    size_t highest = 0;
    for (size_t i = 1; i < node_count(job); i++)
        highest = node_at(job, i)->height > node_at(job, highest)->height ? i : highest;
    return highest;
}

static bool find_ends(tracer *job) {
    for (int i = 0; i < 2 && !is_stopped(job); i++) {
        point end = {0};
        if (!find_point(job, (double[]){i == 0, i == 1}, &end, &job->ceiling[i]) ||
            (!is_stopped(job) && !insert_point(job, i, end)))
            return false;
    }
    if (node_count(job) < 2)
        return true;
    for (int i = 0; i < 2; i++) {
        double first = node_at(job, 0)->at.corner.earned[i];
        double last = node_at(job, 1)->at.corner.earned[i];
        job->extent[i] = fabs(last - first);
        job->pricer.size[i] = larger(fabs(first), fabs(last));
    }
    if (!is_redundant(job, 0) && is_redundant(job, 1)) {
        remove_node(job, 1);
        return true;
    }
    return settle_around(job, 1);
}

static void report(const tracer *job, double bound) {
    const mdpd_options *options = &job->call.options;
    mdpd_step step = {.iteration = job->solves, .residual = bound, .error_bound = bound};
    if (options->monitor.progress)
        options->monitor.progress(options->monitor.context, &step,
                                  target_for(options, job->pricer.size[0]));
}

static bool search(tracer *job) {
    uint64_t most_solves = job->call.options.max_iterations;
    if (!find_ends(job))
        return false;
    while (!is_stopped(job) && node_count(job) < job->asked->most_corners) {
        size_t edge = highest_edge(job);
        if (!node_at(job, edge)->height)
            break;
        report(job, node_at(job, edge)->bound);
        if (most_solves && job->solves >= most_solves)
            job->call.status = MDPD_ITERATION_LIMIT;
        else if (!split_edge(job, edge))
            return false;
    }
    return true;
}

static double bound_of(const tracer *job) {
    size_t count = node_count(job);
    if (!count)
        return INFINITY;
    double bound =
        larger(distance_to(job->ceiling[0], (double[]){1, 0}, &node_at(job, 0)->at),
               distance_to(job->ceiling[1], (double[]){0, 1}, &node_at(job, count - 1)->at));
    for (size_t i = 0; i < count; i++) {
        const node *one = node_at(job, i);
        bound = larger(bound, larger(one->at.error[0], one->at.error[1]));
        bound = larger(bound, i + 1 < count ? one->bound : 0);
    }
    return bound;
}

static bool take_corners(tracer *job, frontier *found) {
    size_t count = node_count(job);
    if (!(found->corners = mem_new(corner, count)))
        return fail_memory(job->call.error);
    for (size_t i = 0; i < count; i++) {
        corner *one = &found->corners[found->n_corners++];
        *one = node_at(job, i)->at.corner;
        node_at(job, i)->at.corner.actions = NULL;
        if (i)
            one->price =
                (one[-1].earned[0] - one->earned[0]) / (one->earned[1] - one[-1].earned[1]);
    }
    found->solves = job->solves;
    found->error_bound = bound_of(job);
    found->is_complete = !is_stopped(job) && !node_at(job, highest_edge(job))->height;
    double size = larger(job->pricer.size[0], job->pricer.size[1]);
    size = size > job->pricer.error[0] + job->pricer.error[1] ? size : 0; /* or it is rounding */
    mdpd_status judged = judge_bound(&job->call, NULL, found->error_bound, size).status;
    bool is_capped = !found->is_complete && judged == MDPD_PRECISION_LIMIT;
    found->status = !is_capped                        ? judged
                    : job->call.options.tolerance > 0 ? MDPD_ITERATION_LIMIT
                                                      : MDPD_OPTIMAL;
    return true;
}

bool trace_frontier(const mdpd_model *model, const mdpd_options *options, const start_states *start,
                    const trade_off *asked, frontier *found, mdpd_error *error) {
    tracer job = {.asked = asked, .ceiling = {INFINITY, INFINITY}};
    *found = (frontier){0};
    team_enter();
    bool ok = budget_call_open(&job.call, model, options, start, error) &&
              pricer_open(&job.pricer, &job.call, asked->amounts, 2, false) && search(&job) &&
              take_corners(&job, found);
    team_leave();
    while (node_count(&job))
        remove_node(&job, node_count(&job) - 1);
    buffer_free(&job.nodes);
    pricer_close(&job.pricer);
    found->criterion = job.call.criterion;
    budget_call_close(&job.call);
    return ok;
}

void frontier_free(frontier *found) {
    for (uint32_t i = 0; i < found->n_corners; i++)
        mem_free(found->corners[i].actions);
    mem_free(found->corners);
}
