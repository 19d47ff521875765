#include "analysis/budget/scout.h"

#include "analysis/induce.h"
#include "base/error.h"
#include "base/extremes.h"
#include "base/limits.h"
#include "base/memory.h"
#include "model/clock.h"
#include "solve/rows.h"
#include "solver/kernel.h"

#include <sys/param.h>

/* An action gives way only to one that is better by this share of the values' size. */
#define LEAST_GAIN 1e-13

enum {
    /* Past this, the solver gains more by eliminating actions and by its cores. A search then takes
     * some milliseconds, so it need not be stoppable. */
    MOST_ENTRIES = 1 << 17,
    MOST_IMPROVEMENTS = 64,
    MOST_ROUGH_ROUNDS = 16,
    MOST_SETBACKS = 3
};

static bool suits(const budget_call *call, uint32_t n_amounts) {
    const mdpd_model *model = call->model;
    const mdpd_options *options = &call->options;
    bool is_average = options->criterion == MDPD_AVERAGE;
    return !options->horizon && n_amounts <= STEPS_LANE + 1u - is_average &&
           options->algorithm == MDPD_AUTO && options->tolerance != 0 && model->next &&
           model->n_entries <= MOST_ENTRIES && !model->stages && !model->factors &&
           !model->goal.states && !has_clock(model) && !(is_average && model->ends);
}

/* Rows are sorted, and the sink comes last. */
static band_shape shape_of(const problem *p) {
    int64_t least = 0, most = 0;
    for (uint32_t state = 0; state < p->n_states; state++) {
        FOR_EACH_PAIR (pair, p, state) {
            const uint32_t *first = p->next + p->first_entry[pair];
            const uint32_t *last = p->next + p->first_entry[pair + 1] - 1;
            last -= *last == p->n_states;
            if (last < first)
                continue;
            least = MIN(least, (int64_t)*first - state);
            most = MAX(most, (int64_t)*last - state);
        }
    }
    return (band_shape){p->n_states, -least, most};
}

static bool enter_amount(scout *s, uint32_t lane, signed_amount of) {
    const budget_call *call = s->call;
    mdpd_model *made = NULL;
    const mdpd_model *model = of.measure == OWN_REWARD
                                  ? call->model
                                  : (made = model_of_measure(call->model, of.measure, call->error));
    if (!model)
        return false;
    for (uint32_t pair = 0; pair < model->n_pairs; pair++)
        s->paid[pair][lane] = of.sign * model->reward[pair];
    for (uint32_t state = 0; model->worth && state < model->n_states; state++)
        s->worth[state][lane] = of.sign * model->worth[state];
    mdpd_model_free(made);
    return true;
}

bool scout_open(scout *s, budget_call *call, const signed_amount *amounts, uint32_t n_amounts) {
    *s = (scout){.call = call};
    if (!suits(call, n_amounts))
        return true;
    s->is_average = call->options.criterion == MDPD_AVERAGE;
    s->rows = problem_of(call->model, may_settle(&call->options) ? 1 : call->options.gamma);
    s->shape = shape_of(&s->rows);
    size_t n = s->rows.n_states, pairs = s->rows.n_pairs;
    s->paid = scratch_zero(&s->owned, quad, pairs);
    s->q_values = scratch_new(&s->owned, quad, pairs);
    s->values = scratch_zero(&s->owned, quad, n + 1);
    s->swept = scratch_zero(&s->owned, quad, n + 1);
    s->pair = scratch_new(&s->owned, uint32_t, n);
    s->worth = scratch_zero(&s->owned, quad, n);
    if (s->owned.failed || !(s->start = start_weights(call->start, n)))
        return fail_memory(call->error);
    double whole = start_total_weight(&(start_states){.weights = s->start, .count = n});
    for (uint32_t state = 0; state < n; state++)
        s->start[state] /= whole;
    for (uint32_t i = 0; i < n_amounts; i++)
        if (!enter_amount(s, i, amounts[i]))
            return false;
    for (uint32_t state = 0; state < n; state++)
        s->pair[state] = is_terminal(&s->rows, state) ? NONE : s->rows.first_pair[state];
    memcpy(s->q_values, s->paid, pairs * sizeof(quad));
    s->is_searching = true;
    return true;
}

void scout_close(scout *s) {
    scratch_free(&s->factors.owned);
    scratch_free(&s->owned);
    mem_free(s->start);
}

void scout_adopt(scout *s, const uint32_t *actions) {
    for (uint32_t state = 0; state < s->rows.n_states; state++) {
        uint32_t pair = model_find_pair(s->call->model, state, actions[state]);
        s->pair[state] = pair == MODEL_NO_PAIR ? s->pair[state] : pair;
        s->values[state] = (quad){0};
    }
    s->is_adopted = true;
}

VECTORISED static void back_up(scout *s) {
    const problem p = s->rows;
    const quad *paid = s->paid, *values = s->values;
    quad *q_values = s->q_values;
    for (uint32_t pair = 0; pair < p.n_pairs; pair++)
        find_q_value(&p, pair, paid, values, q_values + pair);
}

/* Returns the number of states that change their action. */
VECTORISED static uint32_t improve(scout *s, const double *price) {
    const quad prices = *(const quad *)price, *q_values = s->q_values;
    const uint32_t *first_pair = s->rows.first_pair;
    uint32_t changes = 0, *policy = s->pair;
    for (uint32_t state = 0, n = s->rows.n_states; state < n; state++) {
        uint32_t best = policy[state];
        if (best == NONE)
            continue;
        quad own = prices * q_values[best];
        double most = sum_of_lanes((quad[]){own + LEAST_GAIN * SIZE_OF(own)});
        for (uint32_t pair = first_pair[state], end = first_pair[state + 1]; pair < end; pair++) {
            double worth = sum_of_lanes((quad[]){prices * q_values[pair]});
            best = worth > most ? pair : best;
            most = larger(worth, most);
        }
        changes += best != policy[state];
        policy[state] = best;
    }
    return changes;
}

/* False where the values are out of range. */
VECTORISED static bool find_earned(scout *s) {
    quad mean = {0}, size = {0};
    for (uint32_t state = 0; state < s->rows.n_states; state++) {
        mean += s->start[state] * s->values[state];
        size += SIZE_OF(s->values[state]);
    }
    s->earned = *(s->is_average ? &s->gain : &mean);
    s->error += LEAST_GAIN * SIZE_OF(s->earned);
    return sum_of_lanes(&size) < LIMIT_VALUE;
}

/* While the policy changes, rough values are enough. */
bool scout_find_best(scout *s, const double *price) {
    for (unsigned round = 0; round < MOST_IMPROVEMENTS; round++) {
        bool has_changed = s->is_adopted || improve(s, price);
        if (!has_changed && s->is_evaluated)
            return true;
        valuation found = scout_evaluate(s, has_changed && round < MOST_ROUGH_ROUNDS);
        if (found == VALUES_FAILED || !find_earned(s))
            break;
        s->is_adopted = false;
        s->is_evaluated = found == VALUES_SETTLED;
        back_up(s);
    }
    s->is_evaluated = false;
    s->is_searching = ++s->setbacks < MOST_SETBACKS;
    return false;
}

/* The policy's chain takes the place of the model's rows. */
bool scout_follow(scout *s, const mdpd_policy *policy) {
    if (!s->is_evaluated)
        return false;
    const mdpd_model *model = s->call->model;
    rule followed = {s->pair, NULL};
    mdpd_error unused;
    if (!rule_of_stage(model, policy, 0, &followed, &unused))
        return false;
    mdpd_model *chain = induce_model(model, &followed);
    s->out_of_memory |= !chain;
    if (!chain)
        return false;
    s->rows = problem_of(chain, s->rows.gamma);
    for (uint32_t state = 0; state < model->n_states; state++) {
        quad mean = {0};
        FOR_EACH_PAIR (pair, model, state)
            mean += policy->weights[pair] * s->paid[pair];
        if ((s->pair[state] = is_terminal(&s->rows, state) ? NONE : chain->first_pair[state]) !=
            NONE)
            s->paid[s->pair[state]] = mean;
    }
    bool is_found = scout_evaluate(s, false) == VALUES_SETTLED && find_earned(s);
    s->is_searching = s->is_evaluated = false;
    induced_model_free(chain);
    return is_found;
}

void scout_copy_values(const scout *s, uint32_t lane, double sign, double *values) {
    for (uint32_t state = 0; state < s->call->model->n_states; state++)
        values[state] = sign * s->values[state][lane];
}
