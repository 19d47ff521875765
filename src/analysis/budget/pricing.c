#include "analysis/budget/pricing.h"

#include "analysis/measures.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/memory.h"
#include "model/column.h"
#include "model/measures.h"
#include "solver/kernel.h"

#include <float.h>

/* The share of a target that one solve may use: a bound adds up several, and the gap. */
#define SHARE_OF_TARGET (1.0 / 16)
/* A price this small beside the others changes no sum by more than its target. */
#define LEAST_PRICE 1e-11
/* With no tolerance given, the ledger serves while its error is within this share of an amount. */
#define LEDGER_ACCURACY 1e-10

void candidate_free(candidate *policy) {
    mem_free(policy->actions);
    mem_free(policy->earned);
    *policy = (candidate){0};
}

double tolerance_for(const pricer *p, double size) {
    if (p->is_thorough)
        return 0;
    double target = target_for(&p->call->options, size);
    return size > 0 || target > 0 ? SHARE_OF_TARGET * target : MDPD_DEFAULT_TOLERANCE;
}

/* ---- A weighted sum of the amounts, as a model and its options */

typedef struct posed {
    mdpd_model *model;
    mdpd_options options;
    double sense;    /* times its values, this gives the sum */
    double rounding; /* of its final values */
} posed;

static void add_final_values(const pricer *p, double weight, const double *given, posed *sum) {
    double largest = 0;
    for (uint32_t state = 0; weight && given && state < p->call->model->n_states; state++) {
        double term = isinf(given[state]) ? 0 : weight * given[state];
        p->by_state[state] += term;
        largest = larger(largest, fabs(term) + fabs(p->by_state[state]));
        sum->options.final_values = p->by_state;
    }
    sum->rounding += DBL_EPSILON * largest;
}

/* An infinite final value forbids a state, whatever is being counted. */
static void pose_final_values(const pricer *p, double own, posed *sum) {
    const budget_call *call = p->call;
    const double *given = call->options.final_values;
    memset(p->by_state, 0, call->model->n_states * sizeof(double));
    sum->options.final_values = given ? p->by_state : NULL;
    add_final_values(p, own, given, sum);
    for (uint32_t i = 0; i < model_count_measures(call->model); i++)
        add_final_values(p, p->weights[i], measure_final_values(call->model, &call->options, i),
                         sum);
    for (uint32_t state = 0; given && state < call->model->n_states; state++)
        p->by_state[state] = isinf(given[state]) ? -sum->sense * INFINITY : p->by_state[state];
}

static void pose_warm_start(const pricer *p, const double *price, posed *sum) {
    size_t n = p->call->model->n_states;
    bool is_known = false;
    memset(p->by_state, 0, n * sizeof(double));
    for (uint32_t i = 0; i < p->n_amounts; i++)
        for (size_t state = 0; price[i] && state < n; state++)
            p->by_state[state] += sum->sense * price[i] * p->last_values[i * n + state];
    for (size_t state = 0; state < n; state++) {
        p->by_state[state] = fabs(p->by_state[state]) < LIMIT_VALUE ? p->by_state[state] : 0;
        is_known |= p->by_state[state] != 0;
    }
    sum->options.initial_values = is_known ? p->by_state : NULL;
}

/* With a goal it is posed as a cost, since only then is missing the goal always the worst. */
static bool pose(pricer *p, const double *price, posed *sum) {
    const budget_call *call = p->call;
    double own = 0, size = 0;
    *sum = (posed){.options = side_options(&call->options),
                   .sense = call->model->goal.states ? -1 : 1};
    memset(p->weights, 0, model_count_measures(call->model) * sizeof(double));
    for (uint32_t i = 0; i < p->n_amounts; i++) {
        signed_amount of = p->amounts[i];
        *(of.measure == OWN_REWARD ? &own : &p->weights[of.measure]) +=
            sum->sense * of.sign * price[i];
        size = larger(size, price[i] * p->size[i]);
    }
    sum->options.minimize = sum->sense < 0;
    sum->options.monitor.progress = NULL;
    sum->options.tolerance = tolerance_for(p, price[0] == 1 && p->size[0] ? p->size[0] : size);
    if (call->options.horizon)
        pose_final_values(p, own, sum);
    else
        pose_warm_start(p, price, sum);
    return (sum->model = model_weighted(call->model, own, p->weights, call->error));
}

/* Frees the model, and turns the solution's values into those of the sum. */
static mdpd_solution *unpose(const pricer *p, const posed *sum, mdpd_solution *found) {
    mdpd_model_free(sum->model);
    if (!found)
        return NULL;
    for (uint32_t state = 0; sum->sense < 0 && state < p->call->model->n_states; state++)
        found->values[state] = -found->values[state];
    found->error_bound = rounded_up(found->error_bound + sum->rounding);
    note_solve(p->call, found);
    return found;
}

static mdpd_solution *evaluate_as(pricer *p, uint32_t index, const mdpd_policy *policy,
                                  mdpd_criterion criterion) {
    double only[LIMIT_CONSTRAINTS + 1] = {0};
    only[index] = 1;
    posed sum;
    if (!pose(p, only, &sum))
        return NULL;
    sum.options.criterion = criterion;
    return unpose(p, &sum,
                  evaluate_within(&p->call->left, sum.model, sum.options, policy, p->call->error));
}

static mdpd_solution *solve_priced(pricer *p) {
    posed sum;
    if (!pose(p, p->price, &sum))
        return NULL;
    sum.options.algorithm = p->call->options.algorithm;
    return unpose(p, &sum,
                  solve_within(&p->call->left, sum.model, sum.options, true, p->call->error));
}

/* ---- What the best policy earns of each amount */

static double *last_values_of(const pricer *p, uint32_t index) {
    return p->last_values + (size_t)index * p->call->model->n_states;
}

static bool evaluate_entry(pricer *p, uint32_t index, candidate *found) {
    const budget_call *call = p->call;
    mdpd_policy policy = {found->actions, .by_stage = call->options.horizon};
    mdpd_solution *values =
        evaluate_as(p, index, &policy, found->is_ray ? MDPD_AVERAGE : call->options.criterion);
    if (!values)
        return false;
    start_mean mean = start_mean_of(call->start, promised_by(values));
    found->earned[index] = mean.value;
    p->error[index] = values->error_bound + mean.rounding;
    if (!found->is_ray)
        memcpy(last_values_of(p, index), values->values, call->model->n_states * sizeof(double));
    mdpd_solution_free(values);
    return true;
}

/* The policy's weighted sum is known, so the amount that weighs most in it needs no solve. */
static uint32_t heaviest_amount(const pricer *p) {
    uint32_t heaviest = p->n_amounts;
    double most = 0;
    for (uint32_t i = 0; i < p->n_amounts; i++) {
        double weight = p->price[i] * (p->size[i] ? p->size[i] : 1);
        heaviest = weight > most ? i : heaviest;
        most = larger(most, weight);
    }
    return heaviest;
}

/* Says whether the result is accurate enough. */
static bool deduce_entry(pricer *p, uint32_t index, const mdpd_solution *best, start_mean sum,
                         candidate *found) {
    size_t n = p->call->model->n_states;
    double *values = memcpy(last_values_of(p, index), best->values, n * sizeof(double));
    double error = best->error_bound + sum.rounding;
    for (uint32_t i = 0; i < p->n_amounts; i++) {
        if (i == index || !p->price[i])
            continue;
        double term = p->price[i] * found->earned[i];
        sum.value -= term;
        error += p->price[i] * p->error[i] + DBL_EPSILON * (fabs(term) + fabs(sum.value));
        for (size_t state = 0; state < n; state++)
            values[state] -= p->price[i] * last_values_of(p, i)[state];
    }
    for (size_t state = 0; state < n; state++)
        values[state] /= p->price[index];
    found->earned[index] = sum.value / p->price[index];
    p->error[index] = rounded_up((error + DBL_EPSILON * fabs(sum.value)) / p->price[index]);
    double size = larger(p->size[index], fabs(found->earned[index]));
    return p->error[index] <= target_for(&p->call->options, size) / 2 && !p->is_thorough;
}

static bool describe(pricer *p, mdpd_solution *best, candidate *found) {
    const budget_call *call = p->call;
    start_mean sum = start_mean_of(call->start, promised_by(best));
    if (!(sum.value > -INFINITY))
        return fail_at(call->error, "/start",
                       "from this start every policy has an infinite total of something that "
                       "counts against it, so there is nothing to trade");
    found->is_ray = isinf(sum.value);
    found->ceiling = nextafter(sum.value + rounded_up(best->error_bound + sum.rounding), INFINITY);
    found->actions = call->options.horizon ? take(best->policy_by_stage) : take(best->policy);
    if (!(found->earned = mem_new_zero(double, p->n_amounts)))
        return fail_memory(call->error);
    if ((found->is_no_better = found->ceiling <= p->to_beat))
        return true;
    uint32_t deduced = found->is_ray ? p->n_amounts : heaviest_amount(p);
    for (uint32_t i = 0; i < p->n_amounts; i++)
        if (i != deduced && !evaluate_entry(p, i, found))
            return false;
    if (deduced < p->n_amounts && !deduce_entry(p, deduced, best, sum, found) &&
        !evaluate_entry(p, deduced, found))
        return false;
    found->doubt = found->is_ray ? 0 : found->ceiling - sum.value;
    for (uint32_t i = 0; i < p->n_amounts; i++)
        found->doubt += p->price[i] ? p->price[i] * p->error[i] : 0;
    return true;
}

/* Without a discount, an amount that has no price may be lost without limit, as by waiting for
 * ever. The least price puts an end to that. Says whether any was raised. */
static bool raise_floors(pricer *p, const candidate *found) {
    double size = 0;
    bool is_raised = false;
    for (uint32_t i = 0; i < p->n_amounts; i++)
        if (p->price[i])
            size = larger(size, p->price[i] * (p->size[i] ? p->size[i] : fabs(found->earned[i])));
    for (uint32_t i = 0; i < p->n_amounts; i++) {
        if (isfinite(found->earned[i]) || p->price[i])
            continue;
        p->floor[i] = LEAST_PRICE * (size ? size : 1) / (p->size[i] ? p->size[i] : 1);
        is_raised |= p->floor[i] > 0;
    }
    return is_raised;
}

static void take_prices(pricer *p, const double *price) {
    for (uint32_t i = 0; i < p->n_amounts; i++) {
        p->price[i] = larger(price[i], p->floor[i]);
        p->to_beat = p->price[i] == price[i] ? p->to_beat : -INFINITY;
    }
}

static bool price_by_solver(pricer *p, const double *price, candidate *found) {
    for (;; candidate_free(found)) {
        take_prices(p, price);
        mdpd_solution *best = solve_priced(p);
        bool ok = best && (is_interruption(p->call->status) || describe(p, best, found));
        mdpd_solution_free(best);
        if (!ok || is_interruption(p->call->status)) {
            candidate_free(found);
            return ok;
        }
        if (!raise_floors(p, found))
            return true;
    }
}

/* Leaves `found` empty if the scout gives up. */
static bool price_by_scout(pricer *p, const double *price, candidate *found) {
    budget_call *call = p->call;
    const scout *guide = &p->guide;
    size_t n = call->model->n_states;
    double prices[LEDGER_AMOUNTS] = {0};
    take_prices(p, price);
    if (allowance_status(&call->left) != MDPD_OPTIMAL ||
        !scout_find_best(&p->guide, memcpy(prices, p->price, p->n_amounts * sizeof *price)))
        return !guide->out_of_memory || fail_memory(call->error);
    if (!(found->actions = mem_new(uint32_t, n)) ||
        !(found->earned = mem_new(double, p->n_amounts)))
        return fail_memory(call->error);
    for (size_t state = 0; state < n; state++)
        found->actions[state] =
            guide->pair[state] == NONE ? MDPD_NO_ACTION : call->model->action[guide->pair[state]];
    for (uint32_t i = 0; i < p->n_amounts; i++) {
        scout_copy_values(guide, i, 1, last_values_of(p, i));
        found->earned[i] = guide->earned[i];
        found->doubt += prices[i] * guide->error[i];
        found->ceiling += prices[i] * (found->earned[i] + guide->error[i]);
    }
    found->is_guess = true;
    return true;
}

/* The ledger's bound counts the largest payment, which no good policy may ever make. */
static bool is_accurate_enough(const pricer *p, double error, double size) {
    double tolerance = p->call->options.tolerance;
    return error <= (tolerance > 0 ? tolerance / 4 : LEDGER_ACCURACY * (size ? size : 1));
}

/* Closes the ledger, and leaves `found` empty, if that is too coarse. */
static bool price_by_ledger(pricer *p, const double *price, candidate *found) {
    budget_call *call = p->call;
    double prices[LEDGER_AMOUNTS] = {0}, sum = 0;
    if ((call->status = allowance_status(&call->left)) != MDPD_OPTIMAL)
        return true;
    if (!(found->actions =
              mem_alloc(call->options.horizon, call->model->n_states * sizeof(uint32_t))) ||
        !(found->earned = mem_new(double, p->n_amounts)))
        return fail_memory(call->error);
    memcpy(p->price, price, p->n_amounts * sizeof *price);
    ledger_find_best(&p->book, memcpy(prices, price, p->n_amounts * sizeof *price), found->actions);
    call->methods |= 1u << MDPD_METHOD_BACKWARD_INDUCTION;
    bool is_accurate = true;
    for (uint32_t i = 0; i < p->n_amounts; i++) {
        ledger_copy_values(&p->book, i, 1, p->by_state);
        start_mean mean = start_mean_of(call->start, p->by_state);
        found->earned[i] = mean.value;
        p->error[i] = rounded_up(p->book.error[i] + mean.rounding);
        sum += price[i] * mean.value;
        found->doubt += price[i] * (p->error[i] + LEDGER_AMOUNTS * ROUNDOFF * fabs(mean.value));
        is_accurate &= is_accurate_enough(p, p->error[i], larger(p->size[i], fabs(mean.value)));
    }
    found->ceiling = nextafter(sum + rounded_up(found->doubt), INFINITY);
    if (!is_accurate) {
        candidate_free(found);
        ledger_close(&p->book);
    }
    return true;
}

bool price_policy(pricer *p, const double *price, candidate *found) {
    *found = (candidate){0};
    if ((p->book.pages && !price_by_ledger(p, price, found)) ||
        (p->guide.is_searching && !price_by_scout(p, price, found)) ||
        (!p->book.pages && !found->is_guess && !price_by_solver(p, price, found))) {
        candidate_free(found);
        return false;
    }
    if (p->guide.is_searching && found->actions && !found->is_guess)
        scout_adopt(&p->guide, found->actions);
    for (uint32_t i = 0; found->actions && i < p->n_amounts; i++)
        p->size[i] = p->size[i] || found->is_ray ? p->size[i] : fabs(found->earned[i]);
    return true;
}

bool pricer_open(pricer *p, budget_call *call, const signed_amount *amounts, uint32_t n_amounts,
                 bool is_thorough) {
    size_t n = call->model->n_states;
    *p = (pricer){.call = call,
                  .amounts = amounts,
                  .n_amounts = n_amounts,
                  .is_thorough = is_thorough,
                  .to_beat = -INFINITY};
    p->size = scratch_zero(&p->owned, double, n_amounts);
    p->floor = scratch_zero(&p->owned, double, n_amounts);
    p->price = scratch_zero(&p->owned, double, n_amounts);
    p->error = scratch_zero(&p->owned, double, n_amounts);
    p->last_values = scratch_zero(&p->owned, double, n_amounts *n);
    p->weights = scratch_new(&p->owned, double, model_count_measures(call->model));
    p->by_state = scratch_new(&p->owned, double, n);
    return (!p->owned.failed || fail_memory(call->error)) &&
           (is_thorough || ledger_open(&p->book, call, amounts, n_amounts));
}

void pricer_close(pricer *p) {
    scout_close(&p->guide);
    ledger_close(&p->book);
    scratch_free(&p->owned);
}
