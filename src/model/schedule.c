#include "model/schedule.h"

#include "base/error.h"
#include "base/sort.h"

#include <math.h>

void schedule_free(model_schedule *schedule) {
    if (!schedule)
        return;
    mem_free(schedule->stage);
    mem_free(schedule->pairs);
    mem_free(schedule->terminal);
    mem_free(schedule->rewards.amount);
    mem_free(schedule);
}

size_t schedule_bytes(const mdpd_model *rows) {
    const model_schedule *all = rows->schedule;
    return !all ? 0
                : all->count * (sizeof *all->stage + sizeof *all->pairs) + rows->n_states +
                      sizeof(double) * all->rewards.n_stages * all->rewards.n_rows;
}

/* ---- One stage. */

typedef struct run {
    const scheduled_pair *at, *end;
} run;

static run run_of(const model_schedule *all, uint32_t stage) {
    return (run){all->pairs + first_at_least(all->stage, all->count, stage),
                 all->pairs + first_at_least(all->stage, all->count, stage + (uint64_t)1)};
}

static uint64_t next_key(run left) {
    return left.at < left.end ? (uint64_t)left.at->state << 32 | left.at->action : UINT64_MAX;
}

static bool list_every_pair(const mdpd_model *rows, buffer *found) {
    scheduled_pair *out = buffer_renew(found, rows->n_pairs + (size_t)1, sizeof *out);
    for (uint32_t state = 0; out && state < rows->n_states; state++)
        for (uint32_t pair = rows->first_pair[state]; pair < rows->first_pair[state + 1]; pair++)
            out[pair] = (scheduled_pair){state, rows->action[pair], pair, pair};
    found->length = out ? rows->n_pairs * sizeof *out : 0;
    return out;
}

bool list_stage(const mdpd_model *rows, uint32_t stage, buffer *found) {
    const model_schedule *all = rows->schedule;
    if (!all)
        return list_every_pair(rows, found);
    run own = run_of(all, stage), usual = run_of(all, ANY_STAGE);
    scheduled_pair *out =
        buffer_renew(found, (own.end - own.at) + (usual.end - usual.at) + 1, sizeof *out);
    if (!out)
        return false;
    const double *rewards =
        all->rewards.amount ? all->rewards.amount + (size_t)stage * all->rewards.n_rows : NULL;
    while (own.at < own.end || usual.at < usual.end) {
        uint64_t first = next_key(own), second = next_key(usual);
        *out = first <= second ? *own.at++ : *usual.at;
        usual.at += second <= first;
        out += out->pair != MODEL_NO_PAIR && !(rewards && isinf(rewards[out->row]));
    }
    found->length = (char *)out - found->data;
    return true;
}

bool ends_at_every_stage(const mdpd_model *rows, uint32_t state) {
    const model_schedule *all = rows->schedule;
    return all ? all->terminal && all->terminal[state]
               : rows->first_pair[state] == rows->first_pair[state + 1];
}

/* ---- A horizon. */

static run listed(const buffer *pairs) {
    const scheduled_pair *first = (const scheduled_pair *)pairs->data;
    return (run){first, first + pairs->length / sizeof *first};
}

/* `present` has an entry for the sink too. Returns whether all states are. */
static bool mark_present(const mdpd_model *rows, run pairs, bool *present) {
    for (uint32_t state = 0; state < rows->n_states; state++)
        present[state] = ends_at_every_stage(rows, state);
    for (; pairs.at < pairs.end; pairs.at++)
        present[pairs.at->state] = true;
    present[rows->n_states] = true;
    return !memchr(present, false, rows->n_states);
}

static bool check_start(const mdpd_model *rows, const start_states *start, const bool *present,
                        mdpd_error *error) {
    for (uint32_t state = 0; start->is_given && state < rows->n_states; state++)
        if (!present[state] && (start->weights ? start->weights[state] > 0 : state == start->state))
            return fail_at(error, "/start", "state %s has no action at stage 0, so it is no start",
                           model_state_text(rows, state).text);
    return true;
}

static bool check_arrivals(const mdpd_model *rows, run before, uint32_t stage, const bool *present,
                           mdpd_error *error) {
    for (const scheduled_pair *from = before.at; from < before.end; from++)
        for (uint32_t i = rows->first_entry[from->pair]; i < rows->first_entry[from->pair + 1]; i++)
            if (!present[rows->next[i]])
                return fail_at(
                    error, "/horizon",
                    "state %s has no action at stage %u, but state %s, action %s leads "
                    "there; give it one, list it in \"terminal\", or make the horizon %u",
                    model_state_text(rows, rows->next[i]).text, stage,
                    model_state_text(rows, from->state).text,
                    model_action_text(rows, from->action).text, stage);
    return true;
}

/* Stages with no rows of their own are alike, so two of them in a row stand for all. */
static uint64_t next_to_check(const model_schedule *all, uint32_t stage) {
    uint32_t at = first_at_least(all->stage, all->count, stage - (stage > 0));
    uint64_t own = at < all->count ? all->stage[at] : ANY_STAGE;
    return stage == 0 || all->rewards.amount || own <= stage ? stage + (uint64_t)1 : own;
}

static bool check_stage(const mdpd_model *rows, uint32_t stage, const start_states *start,
                        buffer lists[2], bool *present, mdpd_error *error) {
    buffer before = lists[0];
    lists[0] = lists[1];
    lists[1] = before;
    if (!list_stage(rows, stage, &lists[0]))
        return fail_memory(error);
    if (mark_present(rows, listed(&lists[0]), present))
        return true;
    if (stage > 0)
        return check_arrivals(rows, listed(&before), stage, present, error);
    return lists[0].length ? check_start(rows, start, present, error)
                           : fail_at(error, "/horizon",
                                     "no state has an action at stage 0; stages count from 0, so "
                                     "subtract the first from each");
}

bool check_schedule(const mdpd_model *rows, uint32_t horizon, const start_states *start,
                    mdpd_error *error) {
    const model_schedule *all = rows->schedule;
    if (all->rewards.amount && horizon > all->rewards.n_stages)
        return fail_at(error, "/horizon", "the horizon is %u, but there are rewards for %u stage%s",
                       horizon, all->rewards.n_stages, all->rewards.n_stages == 1 ? "" : "s");
    buffer lists[2] = {0}; /* of this stage and the one before */
    bool *present = mem_new(bool, rows->n_states + (size_t)1), ok = present || fail_memory(error);
    for (uint64_t stage = 0; ok && stage < horizon; stage = next_to_check(all, stage))
        ok = check_stage(rows, stage, start, lists, present, error);
    buffer_free(&lists[0]);
    buffer_free(&lists[1]);
    mem_free(present);
    return ok;
}
