#include "solve/factored/operator.h"

#include "base/error.h"
#include "base/memory.h"
#include "solve/terms.h"

/* Actions whose values differ by no more than this share of their size count as equal. That of
 * the largest value is the most, and stands for all where the values are shifted. */
#define TIE_MARGIN (16 * ROUNDOFF)

typedef struct finishing {
    const factored_operator *t;
    const iterate *at;
    lane_table table;
    double scale; /* of `values`, for their extremes */
    backup parts[MOST_RANGES];
} finishing;

static double pay_of(const factored_operator *t) {
    return t->base.pays ? t->sign : 0;
}

static bool explain_failure(const factored_operator *t) {
    return !(t->tables.control && t->tables.control->interrupted) && fail_memory(t->error);
}

/* ---- The backup. */

VECTORISED static void find_extremes(void *context, range states) {
    finishing *job = context;
    const double *values = job->at->values + states.begin;
    job->parts[states.slot].high = greatest_of(values, states.end - states.begin, job->scale, 0);
    job->parts[states.slot].low = greatest_of(values, states.end - states.begin, -job->scale, 0);
}

/* The rewards as maximised, with the discounted next value as one more term. */
static reward_bounds bound_terms(finishing *job, double *largest_value) {
    const factored_operator *t = job->t;
    reward_bounds terms = t->model->factors->rewards;
    double gains = 0, losses = fabs(t->base.at_end), pay = pay_of(t);
    job->scale = t->base.op.gamma;
    for (uint32_t ranges =
             parallel_range(t->model->n_states, t->model->n_states / 2, find_extremes, job);
         ranges-- > 0;) {
        gains = larger(gains, job->parts[ranges].high);
        losses = larger(losses, job->parts[ranges].low);
    }
    *largest_value = larger(gains, losses);
    return (reward_bounds){gains + fabs(job->at->step_cost) +
                               (pay > 0   ? terms.gains
                                : pay < 0 ? terms.losses
                                          : 0),
                           losses + (pay > 0   ? terms.losses
                                     : pay < 0 ? terms.gains
                                               : 0),
                           terms.relative, 0};
}

VECTORISED static void take_states(void *context, range states) {
    finishing *job = context;
    const factored_operator *t = job->t;
    const bool *terminal = t->model->factors->terminal;
    const uint32_t *origin = t->origin;
    const lane_table table = job->table;
    const double pay = pay_of(t), cost = job->at->step_cost;
    double *improved = job->at->improved;
    uint32_t *choice = job->at->choice, *after = t->after, changes = 0;
    for (size_t state = states.begin; state < states.end; state++) {
        size_t cell = origin ? origin[state] : state;
        if (terminal && terminal[state]) {
            improved[state] = (pay ? pay * t->model->worth[state] : t->base.at_end) - cost;
            choice[state] = NONE;
        } else if (t->paid) {
            improved[state] = (pay * t->paid[state] + table.values[after[state]]) - cost;
        } else {
            uint64_t mark = table.marks ? table.marks[cell] : cell;
            improved[state] = table.values[cell] - cost;
            after[state] = (uint32_t)mark;
            changes += choice[state] != mark >> MARK_ACTION_SHIFT;
            choice[state] = mark >> MARK_ACTION_SHIFT;
        }
    }
    job->parts[states.slot] = (backup){.policy_changes = changes};
    measure_changes(job->at, states, &job->parts[states.slot]);
}

static bool follow_stage(factored_operator *t, iterate *at) {
    const model_factors *factors = t->model->factors;
    const uint32_t *actions =
        factors->followed + (factors->follows_stages ? (size_t)at->stage * t->model->n_states : 0);
    bool is_known = t->followed == actions;
    t->followed = actions;
    return is_known || follow_rule(t, actions, at->choice);
}

static bool apply(bellman_operator *op, iterate *at) {
    factored_operator *t = (factored_operator *)op;
    const model_factors *factors = t->model->factors;
    finishing job; /* not zeroed: most of `parts` is never used */
    job.t = t;
    job.at = at;
    double largest_value, choices = 0;
    reward_bounds terms = bound_terms(&job, &largest_value);
    table_run run = {at->values,
                     op->gamma,
                     t->base.at_end,
                     pay_of(t),
                     {t->base.is_shifted ? INFINITY : TIE_MARGIN, TIE_MARGIN * largest_value},
                     false,
                     t->paid ? t->tables.passes.first_choice : t->tables.passes.count};
    t->chain.is_stale |= !t->paid || !t->followed;
    if (!run_tables(&t->tables, run, &job.table))
        return explain_failure(t);
    if (t->paid && !follow_stage(t, at))
        return false;
    uint32_t ranges = parallel_range(op->n_states, 2 * (size_t)op->n_states, take_states, &job);
    at->last = job.parts[0];
    for (uint32_t slot = 1; slot < ranges; slot++)
        at->last = backup_join(at->last, job.parts[slot]);
    for (uint32_t i = 0; !t->paid && i < factors->count; i++)
        choices += factors->chain[i].kind == FACTOR_CHOICE;
    /* Each choice may keep the value of an action that is short of the best by the margin, or the
     * best value with such an action. */
    double ties = 2 * choices * run.ties.widest;
    at->last.loss = ties;
    at->last.rounding = ties + rounding_of_terms(share_with_terms((4 + choices) * ROUNDOFF, terms),
                                                 terms, &at->last);
    return true;
}

static bool sweep(matrix_free *self, const double *values, double scale, const double *base,
                  double *out) {
    factored_operator *t = (factored_operator *)self;
    return sweep_chain(&t->chain, values, scale, base, out) || explain_failure(t);
}

bool takes_first_of_equals(factored_operator *t, const result *found, double doubt, bool *is_so) {
    table_run run = {found->values, t->base.op.gamma,      0, t->sign, {INFINITY, doubt},
                     true,          t->tables.passes.count};
    lane_table table;
    if (!run_tables(&t->tables, run, &table))
        return explain_failure(t);
    *is_so = true;
    for (uint32_t state = 0; table.marks && state < t->model->n_states; state++)
        *is_so &= found->choice[state] == NONE ||
                  found->choice[state] ==
                      table.marks[t->origin ? t->origin[state] : state] >> MARK_ACTION_SHIFT;
    return true;
}

/* ---- Opening. */

static bool find_origins(factored_operator *t) {
    const model_factors *factors = t->model->factors;
    projection where = project(factors->axes, &factors->first, &t->tables.passes.first);
    if (!factors->origin && where.count == 1 && where.stride[0] == 1)
        return true;
    if (!(t->origin = mem_new(uint32_t, t->model->n_states)))
        return false;
    if (!factors->origin)
        fill_offsets(&where, 0, t->model->n_states, t->origin);
    for (uint32_t state = 0; factors->origin && state < t->model->n_states; state++)
        t->origin[state] = offset_of(&where, (uint32_t)factors->origin[state]);
    return true;
}

bool factored_operator_open(factored_operator *t, const mdpd_model *model, double gamma,
                            double sign, mdpd_error *error) {
    const model_factors *factors = model->factors;
    *t = (factored_operator){
        .base = {.op = {.n_states = model->n_states, .gamma = gamma, .apply = apply},
                 .ends = model->ends,
                 .period = factors->period,
                 .pays = true,
                 .sweep = sweep},
        .model = model,
        .sign = sign,
        .error = error};
    bool ok =
        table_runner_open(&t->tables, factors, model->n_states) &&
        (t->after = mem_new(uint32_t, model->n_states)) &&
        (factors->followed ? !!(t->paid = mem_new(double, model->n_states)) : find_origins(t));
    t->chain = (policy_chain){.tables = &t->tables, .n_states = model->n_states, .after = t->after};
    t->base.sweep_work = t->tables.passes.sweep_work + 2.0 * model->n_states;
    t->base.op.work =
        (t->paid ? t->tables.passes.chance_work : t->tables.passes.work) + 4.0 * model->n_states;
    return ok || fail_memory(error);
}

void factored_operator_close(factored_operator *t) {
    policy_chain_close(&t->chain);
    table_runner_close(&t->tables);
    mem_free(t->origin);
    mem_free(t->after);
    mem_free(t->paid);
}

/* With the rewards as they are, a fault wins every choice and outweighs every chance. */
bool find_faulty_pair(const mdpd_model *model, control *limits, faulty_pair *found,
                      mdpd_error *error) {
    factored_operator t;
    iterate at = {0};
    bool ok = factored_operator_open(&t, model, 1, 1, error);
    t.tables.control = limits;
    ok = ok && (iterate_open(&at, &t.base.op, NULL) || fail_memory(error)) && iterate_back_up(&at);
    *found = (faulty_pair){NONE, NONE};
    for (uint32_t state = 0; ok && state < model->n_states && found->state == NONE; state++)
        if (!isfinite(at.improved[state]))
            *found = (faulty_pair){state, at.improved[state] > 0 ? at.choice[state] : NONE};
    iterate_close(&at);
    factored_operator_close(&t);
    return ok;
}
