/* The one pass over every outcome. Chunks of rows are worked on in place, on all cores. A row that
 * shrinks leaves a gap, which is closed afterwards. */
#include "base/error.h"
#include "base/limits.h"
#include "base/sort.h"
#include "base/team.h"
#include "base/vector.h"
#include "model/build.h"
#include "model/row.h"
#include "model/spelling.h"

#include <float.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

/* Rescaling by less would add more rounding than it removes. */
#define NEGLIGIBLE_EXCESS 0x1.4p-52

/* Entries, from which vector code pays. */
#define LONG_ROW 12

/* Stands in `next` just after the last entry of a row that shrank. */
#define END_OF_ROW UINT32_MAX

typedef enum row_result {
    ROW_FINE,
    ROW_FAULTY,
    ROW_OUT_OF_MEMORY
} row_result;

typedef struct tally {
    row_result result;
    uint32_t last_row; /* the one at fault, if any */
    uint32_t longest_row, transitions;
    double reward_min, reward_max, reward_slack, subnormal_error;
    bool ends, has_gaps, has_noise;
} tally;

typedef struct pass {
    model_draft *draft;
    bool *is_noise;
    tally *tallies;
} pass;

static row_view view_of(const model_draft *draft, uint32_t row) {
    uint32_t first = draft->first[row];
    return (row_view){draft->next + first, draft->probability + first,
                      draft->reward ? draft->reward + first : NULL, draft->first[row + 1] - first};
}

static bool is_usable(double reward) {
    return fabs(reward) <= LIMIT_VALUE;
}

static bool sums_to_one(double sum) {
    return fabs(sum - 1) <= LIMIT_PROBABILITY_SUM_ERROR * (1 + 1e-9);
}

/* Shares that were rounded may pass for counts, but much less than 1 cannot be one. */
static bool has_usable_sum(const model_draft *draft, row_view row, double sum) {
    if (draft->holds_rates) /* build_keep_clock has seen to it */
        return true;
    return draft->holds_counts ? sum >= 1 - LIMIT_ROUNDED_SUM_ERROR && sum <= LIMIT_COUNT_SUM
                               : sums_to_one(sum) || row_was_rounded(row, sum);
}

/* The first outcome with a fault, or the length of the row. */
static uint32_t find_faulty_outcome(const model_draft *draft, row_view row, draft_field *field) {
    for (uint32_t i = 0; i < row.length; i++) {
        double reward = row.reward ? row.reward[i] : 0;
        if (!(row.probability[i] >= 0 && row.probability[i] < INFINITY))
            *field = DRAFT_PROBABILITY;
        else if ((row.next[i] & ~OUTCOME_DONE) >= draft->n_states)
            *field = DRAFT_NEXT;
        else if (!is_usable(reward) &&
                 (row.probability[i] > 0 || (isnan(reward) && !draft->holds_counts)))
            *field = DRAFT_REWARD;
        else
            continue;
        return i;
    }
    return row.length;
}

/* The same as add_up, in four lanes, for as many entries as it returns. */
VECTORISED static uint32_t add_up_by_fours(row_view row, exact_sum *sum, bool *clean) {
    typedef uint32_t indices __attribute__((vector_size(16), aligned(4), may_alias));
    quad high = {0}, low = {0};
    __auto_type positive = high == 0;
    __auto_type rising = (indices){0} == 0;
    uint32_t i = 0;
    for (; i + 4 < row.length; i += 4) {
        quad term = *(const quad *)(row.probability + i), next = high + term, taken = next - high;
        low += (high - (next - taken)) + (term - taken);
        high = next;
        positive &= term > 0;
        rising &= *(const indices *)(row.next + i) < *(const indices *)(row.next + i + 1);
    }
    for (int lane = 0; lane < 4; lane++) {
        exact_add(sum, high[lane]);
        sum->low += low[lane];
        *clean &= positive[lane] && rising[lane];
    }
    return i;
}

/* Adds to `total`. Returns whether the row is already in the model's form, rescaling aside. */
ALWAYS_INLINE bool add_up(row_view row, uint32_t n_states, exact_sum *total) {
    bool starts_clean = true;
    uint32_t i = row.length < LONG_ROW ? 0 : add_up_by_fours(row, total, &starts_clean);
    /* Copies, which can stay in registers. */
    exact_sum sum = *total;
    bool clean = starts_clean;
    int64_t previous = i ? (int64_t)row.next[i - 1] : -1;
    for (; i < row.length; i++) {
        exact_add(&sum, row.probability[i]);
        clean &= (row.probability[i] > 0) & (row.next[i] > previous);
        previous = row.next[i];
    }
    *total = sum;
    return clean && previous < n_states;
}

static bool merge(row_view *row, uint32_t sink, tally *found) {
    for (uint32_t i = 0; i < row->length; i++)
        found->transitions -= row->probability[i] == 0;
    uint32_t length = row_merge(*row, sink);
    if (length == 0)
        return false;
    if (length < row->length) {
        row->next[length] = END_OF_ROW;
        found->has_gaps = true;
    }
    found->ends |= row->next[length - 1] == sink;
    row->length = length;
    return true;
}

static void set_expected_reward(const pass *job, uint32_t index, double sum, tally *found) {
    row_reward expected = row_expected_reward(view_of(job->draft, index), sum);
    job->draft->row_reward[index] = expected.value;
    job->is_noise[index] = expected.is_noise;
    found->has_noise |= expected.is_noise;
    found->reward_slack = MAX(found->reward_slack, expected.slack);
}

/* A subnormal quotient has few digits, but it is never further off than the number divided. */
static void rescale(row_view row, double sum, tally *found) {
    bool has_subnormal = false;
    for (uint32_t i = 0; i < row.length; i++)
        has_subnormal |= (row.probability[i] /= sum) < DBL_MIN;
    if (has_subnormal)
        found->subnormal_error = MAX(found->subnormal_error, 2 * fabs(sum - 1));
}

static row_result normalize_row(const pass *job, uint32_t index, tally *found) {
    const model_draft *draft = job->draft;
    row_view row = view_of(draft, index);
    exact_sum total = {0};
    bool clean = add_up(row, draft->n_states, &total);
    double sum = exact_value(total);
    draft_field field;
    if (!has_usable_sum(draft, row, sum) || (!row.reward && !is_usable(draft->row_reward[index])) ||
        ((!clean || row.reward) && find_faulty_outcome(draft, row, &field) < row.length))
        return ROW_FAULTY;

    if (row.reward)
        set_expected_reward(job, index, sum, found);
    found->transitions += row.length;
    if (!clean && !merge(&row, draft->n_states, found))
        return ROW_OUT_OF_MEMORY;
    if (fabs(total.high - 1 + total.low) > NEGLIGIBLE_EXCESS)
        rescale(row, sum, found);
    found->longest_row = MAX(found->longest_row, row.length);
    found->reward_min = MIN(found->reward_min, draft->row_reward[index]);
    found->reward_max = MAX(found->reward_max, draft->row_reward[index]);
    return ROW_FINE;
}

/* The first row that starts at or after the chunk's first outcome. */
static uint32_t first_row_of(const model_draft *draft, size_t chunk) {
    return first_at_least(draft->first, draft->n_rows, chunk * BUILD_CHUNK);
}

static void normalize_chunk(void *context, size_t chunk) {
    const pass *job = context;
    tally found = {.reward_min = INFINITY, .reward_max = -INFINITY};
    uint32_t end = first_row_of(job->draft, chunk + 1);
    for (uint32_t row = first_row_of(job->draft, chunk); row < end && !found.result; row++) {
        found.last_row = row;
        if (row_counts(job->draft, row))
            found.result = normalize_row(job, row, &found);
    }
    job->tallies[chunk] = found;
}

static void report_reward(build *work, uint32_t row, uint32_t outcome, double reward) {
    if (isnan(reward))
        build_fault(work, DRAFT_REWARD, row, outcome,
                    "the reward is missing or NaN; give a number, or leave the action out");
    else if (isinf(reward))
        build_fault(work, DRAFT_REWARD, row, outcome,
                    "the reward is infinite; only %s is allowed, which marks an action as "
                    "unavailable",
                    work->draft->minimize ? "Infinity" : "-Infinity");
    else
        build_fault(work, DRAFT_REWARD, row, outcome,
                    "a reward of %g would make the values overflow; rescale it to within %g",
                    reward, LIMIT_VALUE);
}

static double sum_of(const model_draft *draft, uint32_t row) {
    exact_sum total = {0};
    add_up(view_of(draft, row), draft->n_states, &total);
    return exact_value(total);
}

static bool look_alike(const labels *set, uint32_t a, uint32_t b) {
    label first = labels_at(set, a), second = labels_at(set, b);
    if (!first.name || !second.name)
        return false;
    spelling search = spelling_start(first.name, first.length);
    return spelling_is_nearer(&search, second.name, second.length);
}

/* A misspelt label splits a pair in two. Returns the row that completes this one, or `n_rows`. */
static uint32_t find_other_half(const model_draft *draft, uint32_t row, double sum) {
    uint32_t state = draft->state[row], action = draft->action[row], other = 0;
    for (; other < draft->n_rows; other++) {
        bool same_state = draft->state[other] == state;
        if (same_state != (draft->action[other] == action) &&
            row_stage(draft, other) == row_stage(draft, row) &&
            sums_to_one(sum + sum_of(draft, other)) &&
            (same_state ? look_alike(draft->action_labels, action, draft->action[other])
                        : look_alike(draft->state_labels, state, draft->state[other])))
            break;
    }
    return other;
}

static void report_sum(build *work, uint32_t row, double sum) {
    const model_draft *draft = work->draft;
    char advice[2 * sizeof(label_text) + 64] = "";
    uint32_t other =
        sum > LIMIT_PROBABILITY_SUM_ERROR ? find_other_half(draft, row, sum) : draft->n_rows;
    if (sum == 0)
        snprintf(advice, sizeof advice, "; leave an unavailable action out, or give null");
    else if (other < draft->n_rows)
        snprintf(advice, sizeof advice, "; the rest is under state %s, action %s: is one misspelt?",
                 draft_state_text(draft, draft->state[other]).text,
                 labels_text(draft->action_labels, draft->action[other]).text);
    build_fault(work, DRAFT_DISTRIBUTION, row, draft->first[row],
                "probabilities sum to %.9g, not 1%s", sum, advice);
}

static void report_row(build *work, uint32_t index) {
    const model_draft *draft = work->draft;
    row_view row = view_of(draft, index);
    double sum = sum_of(draft, index);
    draft_field field = DRAFT_NOWHERE;
    uint32_t first = draft->first[index], at = find_faulty_outcome(draft, row, &field);
    if (field == DRAFT_PROBABILITY && isnan(row.probability[at]))
        build_fault(work, field, index, first + at, "a probability is missing or NaN");
    else if (field == DRAFT_PROBABILITY && draft->holds_counts)
        build_fault(work, field, index, first + at, "%g is no count", row.probability[at]);
    else if (field == DRAFT_PROBABILITY)
        build_fault(work, field, index, first + at, "the probability %g is not between 0 and 1",
                    row.probability[at]);
    else if (field == DRAFT_NEXT)
        build_fault(work, field, index, first + at,
                    "it leads to state %u, but the states are numbered 0 to %u",
                    row.next[at] & ~OUTCOME_DONE, draft->n_states - 1);
    else if (field == DRAFT_REWARD && row.reward)
        report_reward(work, index, first + at, row.reward[at]);
    else if (draft->holds_counts && !has_usable_sum(draft, row, sum))
        build_fault(work, DRAFT_DISTRIBUTION, index, first,
                    "the counts sum to %g; give numbers of observations", sum);
    else if (!has_usable_sum(draft, row, sum))
        report_sum(work, index, sum);
    else
        report_reward(work, index, first, draft->row_reward[index]);
}

/* Drops the unavailable rows, and the space after those that shrank. */
static void close_gaps(model_draft *draft, bool *is_noise) {
    uint32_t rows = 0, entries = 0;
    for (uint32_t row = 0; row < draft->n_rows; row++) {
        if (!row_counts(draft, row))
            continue;
        uint32_t from = draft->first[row], end = draft->first[row + 1];
        draft->state[rows] = draft->state[row];
        draft->action[rows] = draft->action[row];
        if (draft->row_reward[rows] != draft->row_reward[row]) /* unwritten zeros take no memory */
            draft->row_reward[rows] = draft->row_reward[row];
        if (is_noise)
            is_noise[rows] = is_noise[row];
        draft->first[rows++] = entries;
        for (; from < end && draft->next[from] != END_OF_ROW; from++, entries++) {
            draft->next[entries] = draft->next[from];
            draft->probability[entries] = draft->probability[from];
        }
    }
    draft->n_rows = rows;
    draft->n_outcomes = entries;
}

static tally combine(const tally *tallies, size_t chunks) {
    tally all = tallies[0];
    for (const tally *part = tallies + 1; part < tallies + chunks && !all.result; part++) {
        all.result = part->result;
        all.last_row = part->last_row;
        all.longest_row = MAX(all.longest_row, part->longest_row);
        all.transitions += part->transitions;
        all.reward_min = MIN(all.reward_min, part->reward_min);
        all.reward_max = MAX(all.reward_max, part->reward_max);
        all.reward_slack = MAX(all.reward_slack, part->reward_slack);
        all.ends |= part->ends;
        all.has_gaps |= part->has_gaps;
        all.subnormal_error = MAX(all.subnormal_error, part->subnormal_error);
        all.has_noise |= part->has_noise;
    }
    return all;
}

static void record(build *work, tally all) {
    mdpd_model *model = work->model;
    mem_free(take(work->draft->reward));
    if (!all.has_noise)
        mem_free(take(model->reward_is_noise));
    if (all.has_gaps || work->draft->unavailable)
        close_gaps(work->draft, model->reward_is_noise);
    model->ends = all.ends;
    model->longest_row = all.longest_row;
    model->n_transitions = all.transitions;
    model->reward_min = all.transitions ? all.reward_min : 0;
    model->reward_max = all.transitions ? all.reward_max : 0;
    model->reward_slack = all.reward_slack;
    model->subnormal_error = all.subnormal_error;
}

bool build_normalize_rows(build *work) {
    model_draft *draft = work->draft;
    size_t chunks = draft->n_outcomes / BUILD_CHUNK + 1;
    if ((!draft->row_reward && !(draft->row_reward = mem_new_zero(double, draft->n_rows))) ||
        (draft->reward && !(work->model->reward_is_noise = mem_new(bool, draft->n_rows))))
        return fail_memory(work->error);
    pass job = {draft, work->model->reward_is_noise, mem_new(tally, chunks)};
    if (!job.tallies)
        return fail_memory(work->error);
    team_run(chunks, normalize_chunk, &job);
    tally all = combine(job.tallies, chunks);
    mem_free(job.tallies);
    if (all.result == ROW_OUT_OF_MEMORY)
        return fail_memory(work->error);
    if (all.result == ROW_FAULTY)
        report_row(work, all.last_row);
    else
        record(work, all);
    return all.result == ROW_FINE;
}
