/* From the rows of a part's last level to the entries of its marginals. */
#include "base/sort.h"
#include "base/vector.h"
#include "language/flat/step.h"
#include "model/row.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* Up to here, insertion is quicker than setting up the radix sort. */
#define MOST_INSERTED 96

typedef struct entries {
    uint64_t *offset;
    double *probability, *reward, *duration;
    size_t count;
} entries;

static void swap_entries(entries *list, size_t a, size_t b) {
    uint64_t offset = list->offset[a];
    double probability = list->probability[a];
    list->offset[a] = list->offset[b];
    list->probability[a] = list->probability[b];
    list->offset[b] = offset;
    list->probability[b] = probability;
}

static bool sort_many(step_worker *worker, entries *list) {
    size_t bytes = list->count * sizeof(uint64_t);
    if (!has_room(&worker->merging, 2 * bytes))
        return false;
    uint64_t *offset = memcpy(worker->merging.data, list->offset, bytes);
    double *probability = memcpy(offset + list->count, list->probability, bytes);
    uint32_t *order = sort_order(list->offset, list->count);
    for (size_t i = 0; order && i < list->count; i++) {
        list->offset[i] = offset[order[i]];
        list->probability[i] = probability[order[i]];
    }
    bool ok = order != NULL;
    mem_free(order);
    return ok;
}

/* Sorted once here, a marginal makes rows that need no sorting. */
static bool sort_and_merge(step_worker *worker, entries *list) {
    size_t count = list->count, descents = 0;
    bool falls = count > 1 && list->offset[0] > list->offset[count - 1];
    for (size_t i = 0; falls && i < count / 2; i++)
        swap_entries(list, i, count - 1 - i);
    for (size_t i = 1; i < count; i++)
        descents += list->offset[i - 1] > list->offset[i];
    if (descents && count > MOST_INSERTED && !sort_many(worker, list))
        return false;
    size_t kept = MIN(count, 1);
    for (size_t i = 1; descents && i < count; i++)
        for (size_t at = i; at && list->offset[at - 1] > list->offset[at]; at--)
            swap_entries(list, at - 1, at);
    exact_sum run = {descents ? list->probability[0] : 0, 0};
    for (size_t i = 1; descents && i < count; i++) {
        if (list->offset[i] == list->offset[kept - 1]) {
            exact_add(&run, list->probability[i]);
            list->probability[kept - 1] = exact_value(run);
        } else {
            run = (exact_sum){list->probability[i], 0};
            list->offset[kept] = list->offset[i];
            list->probability[kept++] = list->probability[i];
        }
    }
    list->count = descents ? kept : count;
    return true;
}

typedef struct last_level {
    operand offsets, dones, paid, durations;
    bool has_durations;
    const double *weights;
} last_level;

/* Neighbours that agree become one entry. */
ALWAYS_INLINE void list_entries(last_level rows, size_t first, size_t end, bool keeps_outcomes,
                                marginal *made, entries *list) {
    bool continues = false, is_lost = false;
    size_t count = 0;
    uint64_t before = UINT64_MAX;
    exact_sum run = {0}, ended = {0};
    for (size_t row = first; row < end; row++) {
        double offset = lane_of(rows.offsets, row), done = lane_of(rows.dones, row);
        uint64_t code = isnan(offset) ? CODE_LOST : (uint64_t)(int64_t)offset;
        if (done != 0) {
            exact_add(&ended, rows.weights[row]);
            made->reward += isnan(done) ? NAN : 0;
            code |= CODE_DONE;
            if (!keeps_outcomes)
                continue;
        }
        continues |= !(code & CODE_DONE);
        is_lost |= code == CODE_LOST;
        double reward = keeps_outcomes ? lane_of(rows.paid, row) : 0;
        bool is_timed = keeps_outcomes && rows.has_durations;
        double duration = is_timed ? lane_of(rows.durations, row) : 0;
        if (code == before && (!keeps_outcomes || list->reward[count - 1] == reward) &&
            (!is_timed || list->duration[count - 1] == duration)) {
            exact_add(&run, rows.weights[row]);
            list->probability[count - 1] = exact_value(run);
            continue;
        }
        if (keeps_outcomes) {
            list->reward[count] = reward;
            made->gains += fabs(reward) <= LIMIT_VALUE && !isnan(duration) ? 0 : NAN;
        }
        if (is_timed)
            list->duration[count] = duration;
        run = (exact_sum){rows.weights[row], 0};
        list->offset[count] = before = code;
        list->probability[count++] = rows.weights[row];
    }
    list->count = count;
    made->ended = exact_value(ended);
    made->continues = continues;
    made->is_lost = is_lost;
}

bool record_marginals(step_worker *worker, const step_part *part, const uint32_t *places,
                      size_t n_keys) {
    const sheet *rows = &worker->draws.rows;
    bool keeps_outcomes = worker->plan->detail == STEP_OUTCOMES;
    size_t width = 2 + keeps_outcomes + worker->plan->times_outcomes;
    if (!store_has_room(worker, width * rows->count))
        return false;
    last_level columns = {sheet_read(rows, &part->offset), sheet_read(rows, &part->done),
                          sheet_read(rows, &part->paid),   sheet_read(rows, &part->duration),
                          worker->plan->times_outcomes,    weights_of(worker)};
    uint64_t *store = (uint64_t *)worker->store.data,
             *words = store + worker->store.length / sizeof *store;
    for (size_t key = 0, first = 0, end; key < n_keys; key++, first = end) {
        end = end_of_key(rows, first, key);
        size_t room = end - first;
        marginal *made = marginal_at(worker, places[key]);
        entries list = {words, (double *)words + room,
                        (double *)words + (1 + keeps_outcomes) * room,
                        (double *)words + (width - 1) * room, 0};
        if (keeps_outcomes)
            list_entries(columns, first, end, true, made, &list);
        else
            list_entries(columns, first, end, false, made, &list);
        if (!keeps_outcomes && !sort_and_merge(worker, &list))
            return false;
        for (size_t column = 1; list.count < room && column < width; column++)
            memmove(words + column * list.count, words + column * room, list.count * sizeof *words);
        made->first = words - store;
        made->count = list.count;
        words += width * list.count;
    }
    worker->store.length = (words - store) * sizeof *store;
    return true;
}
