#include "model/rewards.h"

#include "base/error.h"
#include "base/limits.h"
#include "base/memory.h"
#include "model/clock.h"
#include "model/column.h"
#include "model/row.h"

#include <string.h>
#include <sys/param.h>

/* The first of a pair's rewards that is no usable number, with `penalty` before all; or else 0. */
static double find_unusable(row_view row, double penalty) {
    double found = 0;
    for (uint32_t i = 0; i < row.length && found != penalty; i++)
        if (!(fabs(row.reward[i]) <= LIMIT_VALUE))
            found = row.reward[i];
    return found;
}

/* The probabilities here have been rounded already, which moves a mean of unequal rewards by up to
 * twice their relative error, times the mean size. */
static double rounding_of_mean(row_view row) {
    double size = 0;
    bool differ = false;
    for (uint32_t i = 0; i < row.length; i++) {
        size += row.probability[i] * fabs(row.reward[i]);
        differ |= row.reward[i] != row.reward[0];
    }
    return differ ? 3 * MODEL_RELATIVE_ERROR * size : 0;
}

static bool take_means(mdpd_model *model, double penalty) {
    const model_outcomes *kept = &model->outcomes;
    if (!(model->reward = mem_new(double, model->n_pairs)) ||
        !(model->reward_is_noise = mem_new_zero(bool, model->n_pairs)))
        return false;
    bool has_noise = false;
    for (uint32_t pair = 0; pair < model->n_pairs; pair++) {
        uint32_t first = kept->first[pair];
        row_view row = {kept->next + first, kept->probability + first, kept->reward + first,
                        kept->first[pair + 1] - first};
        if ((model->reward[pair] = find_unusable(row, penalty)) != 0)
            continue;
        exact_sum sum = {0};
        for (uint32_t i = 0; i < row.length; i++)
            exact_add(&sum, row.probability[i]);
        row_reward mean = row_expected_reward(row, exact_value(sum));
        model->reward[pair] = mean.value;
        double slack = mean.slack + rounding_of_mean(row);
        has_noise |= model->reward_is_noise[pair] = mean.is_noise || (mean.value == 0 && slack > 0);
        model->reward_slack = MAX(model->reward_slack, slack);
    }
    if (!has_noise)
        mem_free(take(model->reward_is_noise));
    return true;
}

static bool refuse_reward(const mdpd_model *model, uint32_t pair, double penalty,
                          mdpd_error *error) {
    uint32_t state = 0;
    while (model->first_pair[state + 1] <= pair)
        state++;
    return fail(error, MDPD_INVALID,
                "state %s, action %s: the reward is %s; give a number within %g, or %s for an "
                "action that is unavailable",
                model_state_text(model, state).text,
                model_action_text(model, model->action[pair]).text,
                isnan(model->reward[pair]) ? "missing or NaN" : "too large", LIMIT_VALUE,
                penalty > 0 ? "Infinity" : "-Infinity");
}

/* Sets the range of the rewards, and counts the pairs that they leave available. */
static bool survey(mdpd_model *model, double penalty, uint32_t *available, mdpd_error *error) {
    double least = INFINITY, most = -INFINITY;
    for (uint32_t pair = 0; pair < model->n_pairs; pair++) {
        double reward = model->reward[pair];
        if (reward == penalty)
            continue;
        if (!(fabs(reward) <= LIMIT_VALUE))
            return refuse_reward(model, pair, penalty, error);
        ++*available;
        least = MIN(least, reward);
        most = MAX(most, reward);
    }
    model->reward_min = *available ? least : 0;
    model->reward_max = *available ? most : 0;
    return true;
}

/* ---- Dropping the pairs whose reward is infinite. */

/* A copy of the rows that stay. Its `reward` is that of `all`, closed up in place. */
static bool keep_rows(const mdpd_model *model, model_outcomes all, model_outcomes *kept) {
    size_t room = (size_t)all.first[model->n_pairs] + MODEL_ENTRY_PADDING;
    *kept = (model_outcomes){mem_new_zero(uint32_t, model->n_pairs + 1),
                             mem_new_zero(uint32_t, room), mem_new_zero(double, room), all.reward,
                             all.duration ? mem_new(double, room) : NULL};
    if (!kept->first || !kept->next || !kept->probability || (all.duration && !kept->duration))
        return false;
    for (uint32_t pair = 0, row = 0; pair < model->n_pairs; pair++) {
        if (isinf(model->reward[pair]))
            continue;
        uint32_t from = all.first[pair], length = all.first[pair + 1] - from, to = kept->first[row];
        memcpy(kept->next + to, all.next + from, length * sizeof(uint32_t));
        memcpy(kept->probability + to, all.probability + from, length * sizeof(double));
        if (all.reward)
            memmove(all.reward + to, all.reward + from, length * sizeof(double));
        if (all.duration)
            memcpy(kept->duration + to, all.duration + from, length * sizeof(double));
        kept->first[++row] = to + length;
    }
    return true;
}

static void keep_pairs(mdpd_model *model, const mdpd_model *base) {
    uint32_t count = 0;
    for (uint32_t state = 0; state < base->n_states; state++) {
        model->first_pair[state] = count;
        for (uint32_t pair = base->first_pair[state]; pair < base->first_pair[state + 1]; pair++) {
            if (isinf(model->reward[pair]))
                continue;
            if (model->reward_is_noise)
                model->reward_is_noise[count] = model->reward_is_noise[pair];
            model->action[count] = base->action[pair];
            model->reward[count++] = model->reward[pair];
        }
    }
    model->first_pair[base->n_states] = model->n_pairs = count;
    model->n_entries = model->first_entry[count];
    model->n_transitions = model_outcomes_of(model).first[count];
}

static bool has_pairs(const mdpd_model *model, uint32_t state) {
    return model->first_pair[state] < model->first_pair[state + 1];
}

/* Also sets `ends`. */
static bool check_dead_ends(mdpd_model *model, const mdpd_model *base, mdpd_error *error) {
    model->ends = false;
    for (uint32_t state = 0; state < model->n_states; state++)
        model->ends |= !has_pairs(model, state);
    for (uint32_t entry = 0; entry < model->n_entries; entry++) {
        uint32_t next = model->next[entry];
        if (next == model->n_states)
            model->ends = true;
        else if (has_pairs(base, next) && !has_pairs(model, next))
            return fail(error, MDPD_INVALID,
                        "state %s can be reached, but these rewards leave it no available action",
                        model_state_text(model, next).text);
    }
    return model->n_pairs || fail(error, MDPD_INVALID, "these rewards leave no action available");
}

static bool drop_unavailable(mdpd_model *model, const mdpd_model *base, mdpd_error *error) {
    model_outcomes rows;
    bool ok = keep_rows(
        model, (model_outcomes){base->first_entry, base->next, base->probability, NULL, NULL},
        &rows);
    model->first_entry = rows.first;
    model->next = rows.next;
    model->probability = rows.probability;
    if (!ok || (model->outcomes.first && !keep_rows(model, model->outcomes, &model->outcomes)) ||
        !(model->first_pair = mem_new(uint32_t, base->n_states + 1)) ||
        !(model->action = mem_new(uint32_t, base->n_pairs)))
        return fail_memory(error);
    keep_pairs(model, base);
    return (clock_keep_pairs(model, base) || fail_memory(error)) &&
           check_dead_ends(model, base, error);
}

mdpd_model *model_with_rewards(const mdpd_model *base, new_rewards rewards, mdpd_error *error) {
    mdpd_model *model = mem_new(mdpd_model, 1);
    if (!model) {
        mem_free(rewards.by_pair);
        mem_free(rewards.by_outcome);
        mem_explain_failure(error);
        return NULL;
    }
    *model = *base;
    model->reward = rewards.by_pair;
    model->reward_is_noise = NULL;
    model->reward_slack = 0;
    if (rewards.by_outcome)
        model->outcomes = model_outcomes_of(base);
    model->outcomes.reward = rewards.by_outcome;
    double penalty = rewards.minimize ? INFINITY : -INFINITY;
    uint32_t available = 0;
    if ((!rewards.by_outcome || take_means(model, penalty) || fail_memory(error)) &&
        survey(model, penalty, &available, error) &&
        (available == base->n_pairs || drop_unavailable(model, base, error)))
        return model;
    model_free_variant(model, base);
    return NULL;
}

void model_free_variant(mdpd_model *model, const mdpd_model *base) {
    if (!model)
        return;
    const model_outcomes *own = &model->outcomes, lent = model_outcomes_of(base);
    void *arrays[][2] = {{model->reward},
                         {model->reward_is_noise},
                         {own->reward},
                         {model->first_pair, base->first_pair},
                         {model->action, base->action},
                         {model->first_entry, base->first_entry},
                         {model->next, base->next},
                         {model->probability, base->probability},
                         {own->first, lent.first},
                         {own->next, lent.next},
                         {own->probability, lent.probability},
                         {own->duration, lent.duration}};
    clock_free(&model->clock, &base->clock);
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        if (arrays[i][0] != arrays[i][1])
            mem_free(arrays[i][0]);
    mem_free(model);
}
