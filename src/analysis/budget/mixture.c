#include "analysis/budget/mixture.h"

#include "analysis/flow.h"
#include "analysis/policy.h"
#include "base/error.h"
#include "base/memory.h"
#include "solver/kernel.h"

/* A policy that moves no amount of the mixture by this share is in it only through rounding.
 */
#define LEAST_EFFECT 1e-12
/* The amounts have a relative target, which is finer than that of long-run shares by default. */
#define SHARES_TOLERANCE 1e-9

typedef struct mixer {
    generation *g;
    const mdpd_model *model;
    size_t stages, width; /* the weights of one stage */
    uint32_t *actions;
    double *weights;
    double *start;
    bool *is_settled; /* one a state: some policy stays there for ever */
} mixer;

static double *weight_at(const mixer *job, size_t stage, uint32_t state, uint32_t action) {
    const mdpd_model *model = job->model;
    size_t first = first_weight_of(model, state);
    bool has_all = first_weight_of(model, state + 1) - first == model->n_actions;
    return &job->weights[stage * job->width +
                         (has_all ? first + action : model_find_pair(model, state, action))];
}

static bool has_effect(const generation *g, uint32_t j) {
    const candidate *policy = &g->columns[j];
    if (g->master.weight[j] > sqrt(LEAST_EFFECT))
        return true;
    for (uint32_t i = 0; g->master.weight[j] > 0 && i < g->pricer.n_amounts; i++) {
        double mean = mixture_earns(g, i), apart = policy->earned[i] - (policy->is_ray ? 0 : mean);
        if (g->master.weight[j] * fabs(apart) > LEAST_EFFECT * fabs(mean))
            return true;
    }
    return false;
}

static bool find_flow(const mixer *job, uint32_t *actions, flow_kind kind, flow *found) {
    pricer *p = &job->g->pricer;
    budget_call *call = p->call;
    if (p->book.pages) {
        if (!(found->shares = mem_alloc(job->stages, job->model->n_states * sizeof(double))))
            return fail_memory(call->error);
        ledger_follow(&p->book, actions, job->start, found->shares);
        return true;
    }
    mdpd_options options = side_options(&call->options);
    options.tolerance = p->is_thorough            ? 0
                        : kind == FLOW_STATIONARY ? SHARES_TOLERANCE
                                                  : MDPD_DEFAULT_TOLERANCE;
    return policy_flow(&call->left, call->model, &options,
                       &(mdpd_policy){actions, .by_stage = options.horizon}, job->start, kind,
                       found, call->error);
}

/* Where a run stays for ever, the visits on the way there count for nothing. */
static bool add_flow(mixer *job, uint32_t j, flow_kind kind) {
    budget_call *call = job->g->pricer.call;
    const candidate *policy = &job->g->columns[j];
    bool settles = kind == FLOW_STATIONARY && !policy->is_ray;
    size_t n = job->model->n_states;
    const double *durations = job->model->clock.duration;
    flow found = {0};
    if (!find_flow(job, policy->actions, kind, &found))
        return false;
    call->status = is_interruption(found.status) ? found.status : call->status;
    for (size_t stage = 0; stage < job->stages; stage++) {
        for (uint32_t state = 0; state < n; state++) {
            double share = found.shares[stage * n + state];
            uint32_t action = policy->actions[stage * n + state];
            if (!(share > 0 && share < INFINITY) || action == MDPD_NO_ACTION ||
                (job->is_settled[state] && !settles))
                continue;
            job->is_settled[state] = settles;
            double *weight = weight_at(job, stage, state, action);
            if (kind == FLOW_STATIONARY &&
                durations) /* from time to steps, which is when it draws */
                share /= durations[weight - job->weights];
            *weight += job->g->master.weight[j] * share;
        }
    }
    mem_free(found.shares);
    return true;
}

static bool add_flows(mixer *job) {
    const generation *g = job->g;
    const mdpd_options *options = &g->pricer.call->options;
    flow_kind passing = options->horizon ? FLOW_BY_STAGE : FLOW_OCCUPANCY;
    for (uint32_t j = 0; may_settle(options) && j < g->master.n_columns; j++)
        if (has_effect(g, j) && !g->columns[j].is_ray && !add_flow(job, j, FLOW_STATIONARY))
            return false;
    for (uint32_t j = 0; j < g->master.n_columns; j++)
        if (has_effect(g, j) && !add_flow(job, j, g->columns[j].is_ray ? FLOW_STATIONARY : passing))
            return false;
    return true;
}

/* `otherwise` is the action of a state that the mixture never visits. */
static void normalize(const mixer *job, size_t stage, uint32_t state, uint32_t otherwise) {
    const mdpd_model *model = job->model;
    size_t first = first_weight_of(model, state), count = first_weight_of(model, state + 1) - first;
    double *weights = job->weights + stage * job->width + first;
    uint32_t *action = &job->actions[stage * model->n_states + state], taken = 0;
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += weights[i];
    *action = otherwise;
    if (sum == 0 && otherwise != MDPD_NO_ACTION)
        *weight_at(job, stage, state, otherwise) = 1;
    for (size_t i = 0; sum > 0 && i < count; i++) {
        if (!weights[i] || !(weights[i] /= sum))
            continue;
        *action = taken++ ? MDPD_NO_ACTION : pairs_vary(model) ? i : model->action[first + i];
    }
}

static const candidate *heaviest_policy(const generation *g, uint32_t *n_mixed) {
    const candidate *heaviest = NULL;
    double most = -1;
    for (uint32_t j = 0; j < g->master.n_columns; j++) {
        *n_mixed += has_effect(g, j);
        if (!g->columns[j].is_ray && g->master.weight[j] > most) {
            most = g->master.weight[j];
            heaviest = &g->columns[j];
        }
    }
    return heaviest ? heaviest : g->columns;
}

bool mix_policies(generation *g, mdpd_policy *mixed) {
    budget_call *call = g->pricer.call;
    size_t n = call->model->n_states;
    mixer job = {.g = g,
                 .model = call->model,
                 .stages = call->options.horizon ? call->options.horizon : 1,
                 .width = first_weight_of(call->model, n),
                 .start = start_weights(call->start, n),
                 .is_settled = mem_new_zero(bool, n)};
    *mixed = (mdpd_policy){job.actions = mem_alloc(job.stages, n * sizeof(uint32_t)),
                           job.weights = mem_zalloc(job.stages, job.width * sizeof(double)),
                           call->options.horizon};
    uint32_t n_mixed = 0;
    const candidate *elsewhere = heaviest_policy(g, &n_mixed);
    bool ok =
        (job.actions && job.weights && job.start && job.is_settled) || fail_memory(call->error);
    if (ok && n_mixed > 1 && call->status == MDPD_OPTIMAL) {
        ok = add_flows(&job);
        elsewhere = g->last.actions && !g->last.is_ray ? &g->last : elsewhere;
    }
    for (size_t stage = 0; ok && stage < job.stages; stage++)
        for (uint32_t state = 0; state < n; state++)
            normalize(&job, stage, state, elsewhere->actions[stage * n + state]);
    mem_free(job.start);
    mem_free(job.is_settled);
    return ok;
}
