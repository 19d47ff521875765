#include "base/error.h"
#include "base/sort.h"
#include "base/team.h"
#include "model/build.h"

#include <string.h>
#include <sys/param.h>

static uint64_t key_of(const model_draft *draft, uint32_t row) {
    return (uint64_t)draft->state[row] * draft->n_actions + draft->action[row];
}

static bool rises_strictly(const model_draft *draft) {
    for (uint32_t row = 1; row < draft->n_rows; row++)
        if (key_of(draft, row - 1) >= key_of(draft, row) &&
            (key_of(draft, row - 1) > key_of(draft, row) ||
             row_stage(draft, row - 1) >= row_stage(draft, row)))
            return false;
    return true;
}

/* The sort is stable, so this is by stage first. */
static uint32_t *sorted_rows(const model_draft *draft) {
    uint64_t *keys = mem_new(uint64_t, draft->n_rows);
    for (uint32_t row = 0; keys && draft->stage && row < draft->n_rows; row++)
        keys[row] = draft->stage[row];
    uint32_t *by_stage = keys && draft->stage ? sort_order(keys, draft->n_rows) : NULL;
    bool ok = keys && (by_stage || !draft->stage);
    for (uint32_t i = 0; ok && i < draft->n_rows; i++)
        keys[i] = key_of(draft, by_stage ? by_stage[i] : i);
    uint32_t *order = ok ? sort_order(keys, draft->n_rows) : NULL;
    for (uint32_t i = 0; order && by_stage && i < draft->n_rows; i++)
        order[i] = by_stage[order[i]];
    mem_free(keys);
    mem_free(by_stage);
    return order;
}

/* Copying one column into sorted order. */
typedef struct gathering {
    const build *work;
    const char *from;
    char *to;
    size_t size;
    bool by_outcome;
} gathering;

static inline void gather_sized(const gathering *job, size_t chunk, size_t size) {
    const build *work = job->work;
    size_t end = MIN((chunk + 1) * BUILD_CHUNK, work->given_rows);
    for (size_t row = chunk * BUILD_CHUNK; row < end; row++) {
        size_t given = work->order[row];
        size_t from = job->by_outcome ? work->given_first[given] : given;
        size_t to = job->by_outcome ? work->draft->first[row] : row;
        size_t count = job->by_outcome ? work->draft->first[row + 1] - to : 1;
        for (size_t i = 0; i < count; i++)
            memcpy(job->to + (to + i) * size, job->from + (from + i) * size, size);
    }
}

static void gather_chunk(void *context, size_t chunk) {
    const gathering *job = context;
    if (job->size == sizeof(double))
        gather_sized(job, chunk, sizeof(double));
    else if (job->size == sizeof(uint32_t))
        gather_sized(job, chunk, sizeof(uint32_t));
    else
        gather_sized(job, chunk, sizeof(bool));
}

/* Returns the sorted column in place of `column`; after a failure, `column` itself. */
static void *gather(const build *work, void *column, size_t size, bool by_outcome, bool *ok) {
    if (!column || !*ok)
        return column;
    size_t count = by_outcome ? work->draft->n_outcomes + MODEL_ENTRY_PADDING : work->given_rows;
    gathering job = {work, column, mem_alloc(count, size), size, by_outcome};
    if (!(*ok = job.to != NULL))
        return column;
    team_run(howmany(work->given_rows, BUILD_CHUNK), gather_chunk, &job);
    mem_free(column);
    return job.to;
}

static bool gather_columns(build *work) {
    model_draft *draft = work->draft;
    work->given_rows = draft->n_rows;
    work->given_first = draft->first;
    if (!(draft->first = mem_new(uint32_t, draft->n_rows + 1)))
        return false;
    draft->first[0] = 0;
    for (uint32_t row = 0; row < draft->n_rows; row++) {
        const uint32_t *given = &work->given_first[work->order[row]];
        draft->first[row + 1] = draft->first[row] + (given[1] - given[0]);
    }
    bool ok = true;
    draft->state = gather(work, draft->state, sizeof(uint32_t), false, &ok);
    draft->action = gather(work, draft->action, sizeof(uint32_t), false, &ok);
    draft->stage = gather(work, draft->stage, sizeof(uint32_t), false, &ok);
    draft->row_reward = gather(work, draft->row_reward, sizeof(double), false, &ok);
    draft->unavailable = gather(work, draft->unavailable, sizeof(bool), false, &ok);
    draft->next = gather(work, draft->next, sizeof(uint32_t), true, &ok);
    draft->probability = gather(work, draft->probability, sizeof(double), true, &ok);
    draft->reward = gather(work, draft->reward, sizeof(double), true, &ok);
    for (further_column *each = draft->further; each != draft_further_end(draft); each++) {
        each->values = gather(work, each->values, sizeof(double), !each->is_by_row, &ok);
        each->capacity = each->length;
    }
    return ok;
}

static bool join_rows_of_a_pair(build *work) {
    model_draft *draft = work->draft;
    uint32_t kept = 1;
    for (uint32_t row = 1; row < draft->n_rows; row++) {
        bool repeated = key_of(draft, row) == key_of(draft, kept - 1) &&
                        row_stage(draft, row) == row_stage(draft, kept - 1);
        if (repeated && draft->unique_rows) {
            build_fault(work, DRAFT_PAIR, row, draft->first[row],
                        "this pair is given twice; give each state and action once");
            return false;
        }
        if (repeated)
            continue;
        draft->state[kept] = draft->state[row];
        draft->action[kept] = draft->action[row];
        if (draft->stage)
            draft->stage[kept] = draft->stage[row];
        draft->first[kept++] = draft->first[row];
    }
    draft->n_rows = kept;
    draft->first[kept] = draft->n_outcomes;
    return true;
}

bool build_sort_rows(build *work) {
    if (rises_strictly(work->draft))
        return true;
    if (!(work->order = sorted_rows(work->draft)) || !gather_columns(work))
        return fail_memory(work->error);
    return join_rows_of_a_pair(work);
}
