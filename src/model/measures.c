#include "model/measures.h"

#include "base/error.h"
#include "base/extremes.h"
#include "base/limits.h"
#include "model/clock.h"
#include "model/column.h"
#include "model/row.h"
#include "model/schedule.h"
#include "model/stages.h"

#include <float.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

model_measure *model_add_measure(mdpd_model *model, const char *name, mdpd_error *error) {
    if (!model->measures && (model->measures = mem_new_zero(measure_set, 1)))
        model->measures->owner = model;
    measure_set *set = model->measures;
    char *copy = mem_new(char, strlen(name) + 1);
    if (!set || !copy || !resize_column(set->list, set->count + 1)) {
        mem_free(copy);
        mem_explain_failure(error);
        return NULL;
    }
    set->list[set->count] = (model_measure){.name = memcpy(copy, name, strlen(name) + 1)};
    return &set->list[set->count++];
}

void measure_set_free(measure_set *measures) {
    for (uint32_t i = 0; measures && i < measures->count; i++) {
        model_measure *each = &measures->list[i];
        void *parts[] = {each->name,          each->final_values, each->paid.amount,
                         each->paid.is_noise, each->paid.worth,   each->paid.by_outcome};
        for (size_t part = 0; part < sizeof parts / sizeof *parts; part++)
            mem_free(parts[part]);
    }
    mem_free(measures ? measures->list : NULL);
    mem_free(measures ? measures->context : NULL);
    mem_free(measures);
}

size_t measure_set_bytes(const measure_set *measures) {
    size_t numbers = 0;
    for (uint32_t i = 0; measures && i < measures->count; i++) {
        const pair_amounts *paid = &measures->list[i].paid;
        numbers += (paid->amount ? measures->owner->n_pairs : 0) +
                   (paid->worth ? measures->owner->n_states : 0) +
                   (paid->by_outcome ? measures->owner->n_transitions : 0);
    }
    return numbers * sizeof(double);
}

uint32_t model_find_measure(const mdpd_model *model, const char *name, size_t length) {
    uint32_t found = LABEL_MISSING;
    for (uint32_t i = 0; i < model_count_measures(model); i++) {
        const char *known = model_measure_name(model, i);
        if (strlen(known) != length || strncasecmp(known, name, length) != 0)
            continue;
        if (memcmp(known, name, length) == 0)
            return i;
        found = MIN(found, i);
    }
    return found;
}

bool model_measure_is_own(const mdpd_model *model, uint32_t measure) {
    const model_measure *of = &model->measures->list[measure];
    return of->is_reward ||
           (has_clock(model) && (strcmp(of->name, further_names[FURTHER_REWARD_RATE]) == 0 ||
                                 strcmp(of->name, further_names[FURTHER_COST_RATE]) == 0));
}

static bool is_usable(double amount) {
    return fabs(amount) <= LIMIT_VALUE;
}

bool model_measure_is_usable(const mdpd_model *model, uint32_t measure) {
    const double *amount = model->measures->list[measure].paid.amount;
    bool all_are = true;
    for (uint32_t pair = 0; amount && pair < model->measures->owner->n_pairs; pair++)
        all_are &= is_usable(amount[pair]);
    return all_are;
}

/* ---- Weighted sums. */

typedef struct term {
    const char *name;
    double weight;
    const mdpd_model *of; /* whose pairs `paid` is by */
    pair_amounts paid;
    uint32_t pair; /* the one in hand */
} term;

typedef struct weighing {
    const mdpd_model *base;
    mdpd_model *model;
    term *terms;
    uint32_t n_terms;
    mdpd_error *error;
    bool is_objective;
} weighing;

static pair_amounts reward_of(const mdpd_model *model) {
    return (pair_amounts){model->reward, model->reward_is_noise, model->reward_slack, model->worth,
                          model->outcomes.reward};
}

/* Those that a step pays once or, with `by_time`, those that it pays by unit of time. */
static void list_terms(weighing *job, double own, const double *weights, bool by_time) {
    const mdpd_model *base = job->base, *plain = base->unweighted ? base->unweighted : base;
    pair_amounts paid =
        by_time ? (pair_amounts){.amount = base->clock.reward_rate, .slack = base->clock.rate_slack}
                : reward_of(base);
    job->n_terms = 0;
    if (own != 0 && paid.amount)
        job->terms[job->n_terms++] = (term){"reward", own, base, paid, 0};
    for (uint32_t i = 0; base->measures && i < base->measures->count; i++) {
        const model_measure *each = &base->measures->list[i];
        bool is_rate = has_clock(base) && !each->is_reward && names_a_rate(each->name);
        if (weights[i] != 0 && is_rate == by_time)
            job->terms[job->n_terms++] =
                each->is_reward
                    ? (term){each->name, weights[i], plain, reward_of(plain), 0}
                    : (term){each->name, weights[i], base->measures->owner, each->paid, 0};
    }
}

static bool check_terms(const weighing *job) {
    bool has_all = job->base->next;
    for (const term *each = job->terms; each < job->terms + job->n_terms; each++)
        has_all &= each->paid.amount || !job->base->n_pairs;
    return has_all || fail(job->error, MDPD_INTERNAL, "the model was built without that measure");
}

static void find_pair(const weighing *job, uint32_t state, uint32_t pair) {
    for (term *each = job->terms; each < job->terms + job->n_terms; each++)
        each->pair = each->of->first_pair == job->base->first_pair
                         ? pair
                         : model_find_pair(each->of, state, job->base->action[pair]);
}

/* The sum is as if in twice the precision. Its error is that of the amounts, and one rounding. */
static row_reward weigh_pair(const weighing *job) {
    exact_sum sum = {0};
    double size = 0, noise = 0;
    bool pays = false;
    for (const term *each = job->terms; each < job->terms + job->n_terms; each++) {
        double amount = each->paid.amount[each->pair], product = each->weight * amount;
        bool is_noise = each->paid.is_noise && each->paid.is_noise[each->pair];
        exact_add(&sum, product);
        sum.low += fma(each->weight, amount, -product);
        size += fabs(product);
        noise += is_noise ? 2 * fabs(product) : 0;
        pays |= amount != 0 || is_noise;
    }
    double value = exact_value(sum);
    bool is_exact = !pays || (job->n_terms == 1 && fabs(job->terms->weight) == 1);
    return (row_reward){value,
                        is_exact ? 0
                                 : 2 * (MODEL_RELATIVE_ERROR + job->base->added_error) * size +
                                       job->n_terms * DBL_TRUE_MIN,
                        pays && fabs(value) <= 0x1p-50 * size + noise};
}

static bool refuse_pair(const weighing *job, uint32_t state, uint32_t pair) {
    label_text from = model_state_text(job->base, state);
    label_text action = model_action_text(job->base, job->base->action[pair]);
    for (const term *each = job->terms; each < job->terms + job->n_terms; each++)
        if (!is_usable(each->paid.amount[each->pair]))
            return fail(
                job->error, MDPD_INVALID,
                "state %s, action %s: the measure %s is %s; give a number within %g", from.text,
                action.text, label_to_text(label_of_name(each->name, strlen(each->name))).text,
                isnan(each->paid.amount[each->pair]) ? "blank or NaN" : "too large", LIMIT_VALUE);
    return fail_at(job->error, "/weights",
                   "state %s, action %s: the weighted sum is beyond %g; make the weights smaller",
                   from.text, action.text, LIMIT_VALUE);
}

/* A product that has underflowed has the size DBL_MIN, so that it is not taken for an exact 0. */
ALWAYS_INLINE void add_term(double weight, const double *amounts, size_t count, double *sums,
                            double *sizes) {
    const quad least = {DBL_MIN, DBL_MIN, DBL_MIN, DBL_MIN};
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        quad some = *(const quad *)(amounts + i), product = weight * some, size = -product;
        raise_lanes(&size, &product);
        raise_lanes(&size, (quad[]){(quad)((some != 0) & (__typeof__(some != 0))least)});
        *(quad *)(sums + i) += product;
        *(quad *)(sizes + i) += size;
    }
    for (; i < count; i++) {
        sums[i] += weight * amounts[i];
        sizes[i] += MAX(fabs(weight * amounts[i]), amounts[i] != 0 ? DBL_MIN : 0);
    }
}

typedef struct pair_survey {
    double least, most, slack;
} pair_survey;

/* A search weighs many times, and its proof counts any rounding. So the usual case takes plain sums
 * in vector code. False where a pair needs weigh_pair's care, or is a fault. */
VECTORISED static bool weigh_quickly(const weighing *job, pair_survey *found) {
    enum {
        BLOCK = 256
    };
    double *reward = job->model->reward, sizes[BLOCK], largest = 0;
    double rounding = (job->n_terms + 8) * (DBL_EPSILON / 2);
    size_t n_pairs = job->model->n_pairs, doubtful = 0;
    for (const term *each = job->terms; each < job->terms + job->n_terms; each++)
        doubtful += each->of->first_pair != job->base->first_pair || each->paid.is_noise;
    for (size_t first = 0; first < n_pairs && !doubtful; first += BLOCK) {
        size_t count = MIN(BLOCK, n_pairs - first);
        double *sums = memset(reward + first, 0, count * sizeof *sums);
        memset(sizes, 0, count * sizeof *sizes);
        for (const term *each = job->terms; each < job->terms + job->n_terms; each++)
            add_term(each->weight, each->paid.amount + first, count, sums, sizes);
        for (size_t i = 0; i < count; i++)
            doubtful += !((fabs(sums[i]) >= rounding * sizes[i]) & (sizes[i] <= LIMIT_VALUE));
        largest = greatest_of(sizes, count, 1, largest);
    }
    if (doubtful)
        return false;
    bool is_exact = job->n_terms == 1 && fabs(job->terms->weight) == 1;
    *found = (pair_survey){
        -greatest_of(reward, n_pairs, -1, -INFINITY), greatest_of(reward, n_pairs, 1, -INFINITY),
        is_exact ? 0 : (MODEL_RELATIVE_ERROR + 2 * job->base->added_error + rounding) * largest};
    return true;
}

static bool weigh_carefully(const weighing *job, pair_survey *found) {
    mdpd_model *model = job->model;
    double least = INFINITY, most = -INFINITY, slack = 0;
    for (uint32_t state = 0; state < model->n_states; state++) {
        for (uint32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1];
             pair++) {
            find_pair(job, state, pair);
            row_reward sum = weigh_pair(job);
            if (!is_usable(model->reward[pair] = sum.value))
                return refuse_pair(job, state, pair);
            if (sum.is_noise && !model->reward_is_noise &&
                !(model->reward_is_noise = mem_new_zero(bool, model->n_pairs)))
                return fail_memory(job->error);
            if (sum.is_noise)
                model->reward_is_noise[pair] = true;
            least = MIN(least, sum.value);
            most = MAX(most, sum.value);
            slack = MAX(slack, sum.slack);
        }
    }
    *found = (pair_survey){least, most, slack};
    return true;
}

static bool weigh_pairs(const weighing *job) {
    mdpd_model *model = job->model;
    pair_survey found = {0};
    if (!check_terms(job))
        return false;
    if (!(model->reward = mem_new(double, model->n_pairs)))
        return fail_memory(job->error);
    if ((job->is_objective || !weigh_quickly(job, &found)) && !weigh_carefully(job, &found))
        return false;
    for (const term *each = job->terms; each < job->terms + job->n_terms; each++)
        found.slack += fabs(each->weight) * each->paid.slack * (1 + 0x1p-40);
    model->reward_slack = found.slack;
    model->reward_min = model->n_pairs ? found.least : 0;
    model->reward_max = model->n_pairs ? found.most : 0;
    model->goal.has_losses = model->goal.states && model_has_losses(model);
    return true;
}

/* A worth is received once, so a slack on each reward covers its rounding. */
static bool weigh_worths(const weighing *job, const double *kept) {
    mdpd_model *model = job->model;
    bool any = kept;
    for (const term *each = job->terms; each < job->terms + job->n_terms; each++)
        any |= each->paid.worth != NULL;
    if (any && !(model->worth = mem_new_zero(double, model->n_states)))
        return fail_memory(job->error);
    double rounding = 0;
    for (uint32_t state = 0; any && state < model->n_states; state++) {
        exact_sum sum = {kept ? kept[state] : 0, 0};
        for (const term *each = job->terms; each < job->terms + job->n_terms; each++) {
            double worth = each->paid.worth ? each->paid.worth[state] : 0;
            exact_add(&sum, each->weight * worth);
            sum.low += fma(each->weight, worth, -(each->weight * worth));
        }
        if (!is_usable(model->worth[state] = exact_value(sum)))
            return fail_at(job->error, "/weights",
                           "terminal state %s: its weighted worth is beyond %g",
                           model_state_text(model, state).text, LIMIT_VALUE);
        rounding = MAX(rounding, 2 * fabs(sum.low));
    }
    model->reward_slack += rounding;
    return true;
}

static bool weigh_outcomes(const weighing *job) {
    mdpd_model *model = job->model;
    bool any = false;
    for (const term *each = job->terms; each < job->terms + job->n_terms; each++)
        any |= each->paid.by_outcome != NULL;
    if (!any || !model->outcomes.first)
        return true;
    const uint32_t *first = model->outcomes.first;
    double *paid = model->outcomes.reward = mem_new_zero(double, first[model->n_pairs]);
    for (uint32_t state = 0; paid && state < model->n_states; state++) {
        for (uint32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1];
             pair++) {
            find_pair(job, state, pair);
            for (const term *each = job->terms; each < job->terms + job->n_terms; each++) {
                const double *own = each->paid.by_outcome;
                for (uint32_t i = 0; i < first[pair + 1] - first[pair]; i++)
                    paid[first[pair] + i] +=
                        each->weight * (own ? own[each->of->outcomes.first[each->pair] + i]
                                            : each->paid.amount[each->pair]);
            }
        }
    }
    return paid || fail_memory(job->error);
}

static bool weigh_rates(weighing job, double own, const double *weights) {
    model_clock *clock = &job.model->clock;
    mdpd_model by_time = *job.model;
    job.model = &by_time;
    list_terms(&job, own, weights, true);
    bool ok = !job.n_terms || weigh_pairs(&job);
    clock->reward_rate = by_time.reward;
    clock->rate_slack = job.n_terms ? by_time.reward_slack : 0;
    mem_free(by_time.reward_is_noise);
    return ok;
}

static bool reward_is_a_measure(const mdpd_model *model) {
    bool found = false;
    for (uint32_t i = 0; i < model_count_measures(model); i++)
        found |= model->measures->list[i].is_reward;
    return found;
}

static double weight_of_reward(const mdpd_model *model, const double *weights) {
    double weight = 0;
    for (uint32_t i = 0; model->measures && i < model->measures->count; i++)
        weight += model->measures->list[i].is_reward ? weights[i] : 0;
    return weight;
}

static mdpd_model *weigh(const mdpd_model *base, double own, const double *weights,
                         bool is_objective, mdpd_error *error) {
    if (base->measures && base->measures->weigh && base == base->measures->owner)
        return base->measures->weigh(base, own, weights, error);
    if (rows_of_stages(base)) {
        mdpd_model *rows = weigh(rows_of_stages(base), own, weights, is_objective, error);
        return rows ? model_reweighted_by_stage(base, own, weight_of_reward(base, weights), rows,
                                                error)
                    : NULL;
    }
    weighing job = {base,
                    mem_new(mdpd_model, 1),
                    mem_new(term, model_count_measures(base) + 1),
                    0,
                    error,
                    is_objective};
    mdpd_model *model = job.model;
    if (model) {
        *model = *base;
        model->lender = base;
        model->stages = NULL;
        model->unweighted = base->unweighted ? base->unweighted : base;
        model->reward = model->worth = model->outcomes.reward = NULL;
        model->reward_is_noise = NULL;
    }
    bool ok = ((model && job.terms) || fail_memory(error)) && weigh_rates(job, own, weights);
    if (ok)
        list_terms(&job, own, weights, false);
    ok = ok && weigh_pairs(&job) &&
         weigh_worths(&job, is_objective && !reward_is_a_measure(base) ? base->worth : NULL) &&
         (!is_objective || weigh_outcomes(&job));
    mem_free(job.terms);
    if (!ok)
        mdpd_model_free(take(model));
    return model;
}

mdpd_model *model_weighted(const mdpd_model *model, double own, const double *weights,
                           mdpd_error *error) {
    return weigh(model, own, weights, false, error);
}

mdpd_model *model_of_measure(const mdpd_model *model, uint32_t measure, mdpd_error *error) {
    double weights[LIMIT_MEASURES + 1] = {0};
    weights[measure] = 1;
    return weigh(model, 0, weights, false, error);
}

mdpd_model *model_with_objective(const mdpd_model *model, const double *weights,
                                 mdpd_error *error) {
    return weigh(model, 0, weights, true, error);
}
