/* From a draft's column of stages, and its rewards by stage, to the model's schedule. */
#include "base/error.h"
#include "base/limits.h"
#include "base/sort.h"
#include "model/build.h"

#include <math.h>

static bool is_stage(double number) {
    return isnan(number) || (number >= 0 && number < LIMIT_HORIZON && number == floor(number));
}

static uint32_t stage_of(double number) {
    return isnan(number) ? ANY_STAGE : (uint32_t)number;
}

/* Returns the number of rows that the stages make, or 0 after a fault. */
static uint32_t count_runs(build *work, const further_column *column) {
    const model_draft *draft = work->draft;
    const double *values = column->values;
    uint32_t count = draft->n_rows;
    for (uint32_t row = 0; row < draft->n_rows; row++) {
        uint32_t first = column->is_by_row ? row : draft->first[row];
        for (uint32_t i = first; i < (column->is_by_row ? row + 1 : draft->first[row + 1]); i++) {
            if (!is_stage(values[i])) {
                build_fault(work, DRAFT_PAIR, row, column->is_by_row ? draft->first[row] : i,
                            "the stage is %g, but must be a whole number from 0, or blank",
                            values[i]);
                return 0;
            }
            count += i > first && stage_of(values[i]) != stage_of(values[i - 1]);
        }
    }
    return count;
}

/* In place, from the back. */
static bool split_rows(model_draft *draft, const further_column *column, uint32_t count) {
    if (!resize_column(draft->state, count) || !resize_column(draft->action, count) ||
        !resize_column(draft->first, count + (size_t)1) ||
        !(draft->stage = mem_new(uint32_t, count)))
        return false;
    uint32_t end = draft->first[count] = draft->n_outcomes, row = draft->n_rows;
    draft->n_rows = draft->row_capacity = count;
    while (row-- > 0) {
        uint32_t first = draft->first[row], state = draft->state[row], action = draft->action[row];
        do {
            uint32_t stage = stage_of(column->values[column->is_by_row ? row : end - 1]);
            while (end > first && (column->is_by_row || stage_of(column->values[end - 1]) == stage))
                end--;
            draft->state[--count] = state;
            draft->action[count] = action;
            draft->stage[count] = stage;
            draft->first[count] = end;
        } while (end > first);
    }
    return true;
}

bool build_take_stages(build *work) {
    model_draft *draft = work->draft;
    further_column *column = draft_column(draft, FURTHER_STAGE);
    if (!column || !draft->n_rows)
        return true;
    uint32_t count = count_runs(work, column);
    if (!count || !(split_rows(draft, column, count) || fail_memory(work->error)))
        return false;
    draft_drop_further(draft, column - draft->further);
    return true;
}

static uint32_t given_row(const build *work, uint32_t row) {
    return work->order && work->draft->unique_rows ? work->order[row] : row;
}

static bool check_rewards(build *work, const stage_rewards *rewards) {
    const model_draft *draft = work->draft;
    double penalty = draft->minimize ? INFINITY : -INFINITY;
    for (size_t stage = 0; stage < rewards->n_stages; stage++) {
        for (uint32_t row = 0; row < draft->n_rows; row++) {
            double reward = rewards->amount[stage * rewards->n_rows + given_row(work, row)];
            if (fabs(reward) <= LIMIT_VALUE || reward == penalty || !row_counts(draft, row))
                continue;
            build_fault(work, DRAFT_REWARD, row, draft->first[row],
                        "the reward at stage %zu is %g; give a number within %g, or %sInfinity to "
                        "forbid the action then",
                        stage, reward, LIMIT_VALUE, draft->minimize ? "" : "-");
            work->place->stage = stage;
            return false;
        }
    }
    return true;
}

static bool order_by_stage(const build *work, model_schedule *made) {
    const model_draft *draft = work->draft;
    uint64_t *keys = mem_new(uint64_t, draft->n_rows);
    uint32_t *pairs = mem_new(uint32_t, draft->n_rows);
    for (uint32_t row = 0, pair = 0; keys && pairs && row < draft->n_rows; row++) {
        keys[row] = (uint32_t)(row_stage(draft, row) + 1); /* ANY_STAGE is 0, for short keys */
        pairs[row] = row_counts(draft, row) ? pair++ : MODEL_NO_PAIR;
    }
    uint32_t *order = keys && pairs ? sort_order(keys, draft->n_rows) : NULL, usual = 0;
    while (order && usual < draft->n_rows && row_stage(draft, order[usual]) == ANY_STAGE)
        usual++;
    for (uint32_t i = 0; order && i < draft->n_rows; i++) {
        uint32_t row = order[i], at = i < usual ? draft->n_rows - usual + i : i - usual;
        made->stage[at] = row_stage(draft, row);
        made->pairs[at] = (scheduled_pair){draft->state[row], draft->action[row], pairs[row],
                                           given_row(work, row)};
    }
    bool ok = order;
    mem_free(keys);
    mem_free(pairs);
    mem_free(order);
    return ok;
}

bool build_keep_schedule(build *work) {
    model_draft *draft = work->draft;
    if (!draft->stage && !draft->stage_rewards.amount)
        return true;
    model_schedule *made = work->model->schedule = mem_new_zero(model_schedule, 1);
    if (!made || !(made->stage = mem_new(uint32_t, draft->n_rows)) ||
        !(made->pairs = mem_new(scheduled_pair, draft->n_rows)) || !order_by_stage(work, made) ||
        (draft->terminal && !(made->terminal = mem_new(bool, draft->n_states))))
        return fail_memory(work->error);
    if (draft->terminal)
        memcpy(made->terminal, draft->terminal, draft->n_states);
    made->count = draft->n_rows;
    made->rewards = draft->stage_rewards;
    draft->stage_rewards.amount = NULL;
    return check_rewards(work, &made->rewards);
}
