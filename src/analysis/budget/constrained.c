/* The search proposes a policy and prices. The proof takes nothing else from it: the policy is
 * evaluated as any other is, and the prices have bounded the optimum by weak duality. */
#include "analysis/budget/constrained.h"

#include "analysis/budget/limit_list.h"
#include "analysis/budget/mixture.h"
#include "analysis/measures.h"
#include "analysis/policy.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/team.h"
#include "model/clock.h"
#include "model/column.h"
#include "model/measures.h"
#include "solve/history.h"
#include "solver/kernel.h"

/* A policy that earns less than its mixture by this share has not just been rounded. */
#define CLEAR_LOSS 1e-7

typedef struct attempt {
    budget_call *call;
    const limit_list *limits;
    constrained *out;
    generation search;
    mdpd_policy policy;
    mdpd_solution *solution; /* it has the history from the start, and the rest in the end */
    bool is_scouted;         /* the scout has the policy's values, for warm starts */
    bool has_lost;           /* the policy clearly earns less of something than the mixture */
} attempt;

/* ---- The proof */

/* Adds the claim that amount `index` is at least `least`. The values were found for a share of the
 * target, so their own status gives way to that of the claim. */
static void prove_amount(attempt *job, uint32_t index, mdpd_solution *values, double least) {
    mdpd_solution *s = job->solution;
    start_mean mean = start_mean_of(job->call->start, promised_by(values));
    double earned = job->limits->amounts[index].sign * mean.value,
           error = rounded_up(values->error_bound + mean.rounding);
    double missed = rounded_up(larger(0, least - earned));
    double bound =
        index ? rounded_up(missed + error) : larger(error, rounded_up(fabs(least - earned)));
    double size = larger(job->search.pricer.size[index], isfinite(earned) ? fabs(earned) : 0);
    /* What rounding left of an objective of 0 sets no scale. */
    size = index || size > error + job->search.pricer.error[0] ? size : 0;
    judgement judged = judge_bound(job->call, values, isnan(earned) ? INFINITY : bound, size);
    values->status = judged.status;
    s->error_bound = larger(s->error_bound, judged.bound);
    s->tolerance = larger(s->tolerance, judged.target);
    s->status = status_of_both(s->status, judged.status);
    job->has_lost |= judged.status == MDPD_PRECISION_LIMIT &&
                     !(mixture_earns(&job->search, index) - earned <= CLEAR_LOSS * size + error);
}

/* NULL when out of memory. Only these members are set. */
static mdpd_solution *new_values(const budget_call *call, double error_bound) {
    mdpd_solution *made = mem_new(mdpd_solution, 1);
    if (made)
        *made = (mdpd_solution){.values = mem_new(double, call->model->n_states),
                                .error_bound = error_bound,
                                .stages = call->options.horizon};
    if (made && made->values)
        return made;
    mem_free(made);
    mem_explain_failure(call->error);
    return NULL;
}

/* What the policy earns of an amount, without its sign. */
static mdpd_solution *evaluate_amount(attempt *job, uint32_t index) {
    budget_call *call = job->call;
    const pricer *p = &job->search.pricer;
    signed_amount of = job->limits->amounts[index];
    mdpd_options options = side_options(&call->options);
    options.q_values = !index && call->options.q_values;
    options.values_by_stage = !index && call->options.values_by_stage;
    options.monitor.progress = NULL;
    options.tolerance = tolerance_for(p, p->size[index]);
    if (p->book.pages && !options.q_values && !options.values_by_stage) {
        mdpd_solution *earned = new_values(call, p->book.error[index]);
        if (earned)
            ledger_copy_values(&p->book, index, of.sign, earned->values);
        return earned;
    }
    if (job->is_scouted) {
        scout_copy_values(&p->guide, index, of.sign, p->by_state);
        options.initial_values = p->by_state;
    }
    return index ? policy_measure(&call->left, call->model, &options, &job->policy, of.measure,
                                  options.initial_values, call->error)
                 : evaluate_within(&call->left, call->model, options, &job->policy, call->error);
}

/* Where the reward is itself a measure, that needs no evaluation of its own. */
static bool share_with_measure(attempt *job, const mdpd_solution *earned) {
    const mdpd_model *model = job->call->model;
    bool is_plain = !model->unweighted && !has_clock(model) && earned->status == MDPD_OPTIMAL;
    for (uint32_t i = 0; is_plain && i < job->out->n_measures; i++) {
        if (!model->measures->list[i].is_reward)
            continue;
        if (!(job->out->measures[i] = new_values(job->call, earned->error_bound)))
            return false;
        memcpy(job->out->measures[i]->values, promised_by(earned),
               model->n_states * sizeof(double));
    }
    return true;
}

/* Moves what the policy earns into the solution. */
static bool prove_objective(attempt *job) {
    budget_call *call = job->call;
    mdpd_solution *s = job->solution, *earned = evaluate_amount(job, 0);
    if (!earned)
        return false;
    note_solve(call, earned);
    prove_amount(job, 0, earned, job->search.ceiling);
    bool ok = share_with_measure(job, earned), is_whole = earned->stages == call->options.horizon;
    for (uint32_t state = 0; !is_whole && state < call->model->n_states; state++)
        earned->values[state] = NAN; /* they are those of a later stage */
    s->values = take(earned->values);
    s->gain = take(earned->gain);
    s->q_values = is_whole ? take(earned->q_values) : NULL;
    s->values_by_stage = is_whole ? take(earned->values_by_stage) : NULL;
    mdpd_solution_free(earned);
    return ok;
}

static bool prove_limit(attempt *job, uint32_t index) {
    mdpd_solution **values = &job->out->measures[job->limits->amounts[index].measure];
    if (!*values && !(*values = evaluate_amount(job, index)))
        return false;
    note_solve(job->call, *values);
    prove_amount(job, index, *values, job->limits->least[index]);
    return true;
}

static bool prove(attempt *job) {
    job->solution->status = job->search.status;
    if (job->search.pricer.book.pages)
        ledger_evaluate(&job->search.pricer.book, &job->policy);
    job->is_scouted = scout_follow(&job->search.pricer.guide, &job->policy);
    bool ok = (!job->search.pricer.guide.out_of_memory || fail_memory(job->call->error)) &&
              prove_objective(job);
    for (uint32_t i = 1; ok && i < job->limits->count; i++)
        ok = prove_limit(job, i);
    job->solution->status = status_of_both(job->solution->status, job->call->status);
    return ok;
}

/* ---- The solution */

static void *copy_of(const void *items, size_t count, size_t size) {
    void *copy = mem_alloc(count, size);
    return copy ? memcpy(copy, items, count * size) : NULL;
}

static bool take_policy(attempt *job) {
    const mdpd_model *model = job->call->model;
    mdpd_solution *s = job->solution;
    mdpd_policy policy = job->policy;
    job->policy = (mdpd_policy){0};
    if (!policy.by_stage) {
        s->policy = (uint32_t *)policy.actions;
        s->policy_probabilities = (double *)policy.weights;
        return true;
    }
    s->stages = job->call->options.horizon;
    s->policy_by_stage = (uint32_t *)policy.actions;
    s->policy_probabilities_by_stage = (double *)policy.weights;
    if (!(s->policy = copy_of(policy.actions, model->n_states, sizeof(uint32_t))) ||
        !(s->policy_probabilities = copy_of(policy.weights, model->n_pairs, sizeof(double))))
        return fail_memory(job->call->error);
    for (uint32_t state = 0; pairs_vary(model) && state < model->n_states; state++)
        for (uint32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++)
            s->policy_probabilities[pair] =
                policy.weights[first_weight_of(model, state) + model->action[pair]];
    return true;
}

/* For a call that was stopped before it had any policy. */
static bool leave_unsolved(attempt *job) {
    mdpd_solution *s = job->solution;
    uint32_t n = job->call->model->n_states;
    if (!(s->values = mem_new(double, n)) || !(s->policy = mem_new(uint32_t, n)))
        return fail_memory(job->call->error);
    for (uint32_t state = 0; state < n; state++) {
        s->values[state] = NAN;
        s->policy[state] = MDPD_NO_ACTION;
    }
    s->status = job->search.status;
    s->error_bound = INFINITY;
    s->tolerance = target_for(&job->call->options, INFINITY);
    return true;
}

static bool refuse_lottery(const attempt *job) {
    return fail_at(job->call->error, "/constraints",
                   "the best within these limits, %.12g, takes a lottery drawn once among policies "
                   "that stay for ever in different states, and no policy that goes by the state "
                   "alone was found to earn it: use a gamma below 1 or a horizon, or ask /frontier "
                   "for the policies",
                   job->limits->amounts[0].sign * mixture_earns(&job->search, 0) + 0.0);
}

static bool finish(attempt *job) {
    budget_call *call = job->call;
    if (job->search.end == GENERATION_INFEASIBLE)
        return refuse_limits(call, job->limits);
    if (job->search.end == GENERATION_UNBOUNDED)
        return fail_at(call->error, "/constraints",
                       "a loop can be repeated without end within these limits, and makes a total "
                       "infinite: use a gamma below 1, a horizon, or the average criterion");
    if (!job->search.master.n_columns)
        return leave_unsolved(job);
    if (!mix_policies(&job->search, &job->policy) || !prove(job))
        return false;
    bool is_lottery = job->has_lost && job->search.end == GENERATION_CLOSED &&
                      call->status == MDPD_OPTIMAL && may_settle(&call->options);
    return is_lottery ? refuse_lottery(job) : take_policy(job);
}

static bool try_once(budget_call *call, const limit_list *limits, bool is_thorough,
                     constrained *out) {
    *out = (constrained){.solution = mem_new_zero(mdpd_solution, 1),
                         .n_measures = model_count_measures(call->model)};
    out->measures = mem_new_zero(mdpd_solution *, out->n_measures);
    attempt job = {call, limits, out, .solution = out->solution};
    history steps;
    bool ok =
        generation_open(&job.search, call, limits->amounts, limits->count, limits->least,
                        is_thorough) &&
        ((out->solution && out->measures && history_open(&steps, &call->options, job.solution)) ||
         fail_memory(call->error));
    if ((ok = ok && generation_run(&job.search, history_monitor(&steps)) && finish(&job))) {
        job.solution->criterion = call->criterion;
        job.solution->methods = call->methods;
        history_conclude(&steps);
        for (uint32_t i = 1; i < limits->count; i++)
            out->shadow_prices[limits->source[i]] += job.search.shadow_price[i];
    }
    mem_free((void *)job.policy.actions);
    mem_free((void *)job.policy.weights);
    generation_close(&job.search);
    return ok;
}

bool solve_constrained(const mdpd_model *model, const mdpd_options *options,
                       const start_states *start, const constraint_list *constraints,
                       constrained *out, mdpd_error *error) {
    budget_call call;
    limit_list limits;
    *out = (constrained){0};
    list_limits(&limits, options->minimize, constraints);
    team_enter();
    bool ok = budget_call_open(&call, model, options, start, error) &&
              try_once(&call, &limits, false, out);
    /* Each solve aimed for its share of the target, which a high price can multiply. */
    if (ok && out->solution->status == MDPD_PRECISION_LIMIT && options->tolerance != 0) {
        constrained_free(out);
        ok = try_once(&call, &limits, true, out);
    }
    team_leave();
    budget_call_close(&call);
    return ok;
}

void constrained_free(constrained *found) {
    mdpd_solution_free(found->solution);
    for (uint32_t i = 0; found->measures && i < found->n_measures; i++)
        mdpd_solution_free(found->measures[i]);
    mem_free(found->measures);
}
