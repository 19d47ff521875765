/* Rows as products of marginals. */
#include "base/vector.h"
#include "language/flat/step.h"
#include "model/clock.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

void batch_clear(step_batch *batch) {
    batch->heads.length = batch->places.length = batch->clocks.length = batch->n_pairs = 0;
    batch->n_entries = batch->reward_slack = 0;
    batch->has_noise = false;
}

void batch_free(step_batch *batch) {
    buffer *buffers[] = {&batch->heads, &batch->places, &batch->terminal,
                         &batch->worth, &batch->clocks, &batch->prefixes};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++)
        buffer_free(buffers[i]);
}

/* Completes a head from its marginals, given the size of its own terms. False for a fault. */
static inline bool combine(const step_worker *worker, const uint32_t *places, double done,
                           double own_size, pair_head *head, double *slack) {
    const step_plan *plan = worker->plan;
    double reward = head->reward, gains = 0, losses = 0, length = 1;
    bool continues = done == 0, is_lost = head->base == CODE_LOST, may_end = false;
    for (uint32_t i = 0; i < plan->n_parts; i++) {
        const marginal *part = marginal_at(worker, places[i]);
        reward += part->reward;
        gains += part->gains;
        losses += part->losses;
        if (i < plan->n_moving) {
            length *= part->count;
            continues &= part->continues;
            is_lost |= part->is_lost;
            may_end |= part->ended > 0;
        }
    }
    bool is_usable =
        fabs(reward) + gains + losses <= LIMIT_VALUE && !isnan(done) && !(continues && is_lost);
    if (plan->detail == STEP_ROWS) {
        gains += (own_size + head->reward) / 2;
        losses += (own_size - head->reward) / 2;
        /* The terms' size is that of the reward, and twice what cancels. */
        double cancelled = MIN(gains, losses);
        *slack = MAX(*slack, 2 * cancelled * plan->reward_error);
        head->is_noise = cancelled > 0 && fabs(reward) <= (gains + losses) * plan->reward_error;
        head->reward = reward + 0.0; /* never -0 */
        length = continues ? length + may_end : 1;
    }
    head->base |= continues || (plan->detail == STEP_OUTCOMES && done == 0) ? 0 : CODE_DONE;
    head->length = length;
    return is_usable;
}

static flat_result add_clocks(step_batch *batch, const step_plan *plan, const sheet *pairs) {
    if (!buffer_reserve(&batch->clocks, pairs->count * sizeof(pair_clock) + 1))
        return FLAT_NO_MEMORY;
    pair_clock *clocks = (pair_clock *)(batch->clocks.data + batch->clocks.length);
    operand time = sheet_read(pairs, &plan->time), paid = sheet_read(pairs, &plan->reward_rate);
    bool is_usable = true;
    for (size_t row = 0; row < pairs->count; row++) {
        clocks[row] = (pair_clock){lane_of(time, row), lane_of(paid, row)};
        is_usable &= !isnan(clocks[row].time) && is_usable_reward_rate(clocks[row].reward_rate);
    }
    batch->clocks.length += pairs->count * sizeof(pair_clock);
    return is_usable ? FLAT_FINE : FLAT_FAULTY;
}

flat_result batch_add_pairs(step_batch *batch, step_worker *worker, size_t first_state) {
    const step_plan *plan = worker->plan;
    const sheet *pairs = &worker->pairs.rows;
    size_t place_bytes = pairs->count * plan->n_parts * sizeof(uint32_t);
    batch->worker = worker;
    if (!buffer_reserve(&batch->heads, pairs->count * sizeof(pair_head) + 1) ||
        !buffer_reserve(&batch->places, place_bytes + 1))
        return FLAT_NO_MEMORY;
    uint32_t *places = (uint32_t *)(batch->places.data + batch->places.length);
    for (uint32_t part = 0; part < plan->n_parts; part++) {
        flat_result result = find_marginals(worker, part, places + part, plan->n_parts);
        if (result)
            return result;
    }
    operand action = sheet_read(pairs, &plan->pairs.action), base = sheet_read(pairs, &plan->base);
    operand done = sheet_read(pairs, &plan->done), reward = sheet_read(pairs, &plan->reward.sum);
    operand size = sheet_read(pairs, &plan->reward.size);
    pair_head *heads = (pair_head *)batch->heads.data + batch->n_pairs;
    bool is_usable = true, has_noise = batch->has_noise;
    double n_entries = 0, slack = batch->reward_slack;
    for (size_t row = 0; row < pairs->count; row++) {
        double code = lane_of(base, row);
        heads[row] = (pair_head){first_state + pairs->origin[row],
                                 false,
                                 lane_of(action, row),
                                 isnan(code) ? CODE_LOST : (uint64_t)(int64_t)code,
                                 lane_of(reward, row),
                                 0};
        is_usable &= combine(worker, places + row * plan->n_parts, lane_of(done, row),
                             fabs(lane_of(size, row)), &heads[row], &slack);
        has_noise |= heads[row].is_noise;
        n_entries += heads[row].length;
    }
    batch->n_entries += n_entries;
    batch->reward_slack = slack;
    batch->has_noise = has_noise;
    batch->n_pairs += pairs->count;
    batch->heads.length += pairs->count * sizeof(pair_head);
    batch->places.length += place_bytes;
    if (!is_usable)
        return FLAT_FAULTY;
    return plan->space->model->clock.kind ? add_clocks(batch, plan, pairs) : FLAT_FINE;
}

bool keep_wanted_pairs(step_worker *worker, size_t first_state) {
    const step_plan *plan = worker->plan;
    nest_work *work = &worker->pairs;
    if (!plan->wanted)
        return true;
    if (!nest_reserve_branches(work, work->rows.count))
        return false;
    for (size_t row = 0; row < work->rows.count; row++)
        if (plan->wanted[plan->first_pair[first_state] + row])
            work->parent[work->n_branches++] = row;
    return nest_keep(work, plan->pairs.loops.levels[plan->pairs.loops.depth].n_kept);
}

static flat_result evaluate_states(step_batch *batch, step_worker *worker, uint32_t stage,
                                   size_t first, size_t count) {
    listing_notes notes = {.worth = (double *)batch->worth.data + first,
                           .terminal = (bool *)batch->terminal.data + first};
    flat_result result = list_pairs(&worker->plan->pairs, run_part(batch->states, first, count),
                                    stage, &worker->pairs, &notes);
    if (!result && !keep_wanted_pairs(worker, batch->states.first + first))
        return FLAT_NO_MEMORY;
    if (result != FLAT_CROWDED)
        return result ? result : batch_add_pairs(batch, worker, first);
    result = evaluate_states(batch, worker, stage, first, count / 2);
    return result ? result
                  : evaluate_states(batch, worker, stage, first + count / 2, count - count / 2);
}

void batch_evaluate(step_batch *batch, step_worker *worker, uint32_t stage) {
    size_t count = batch->states.count;
    batch_clear(batch);
    worker->began_at = worker_operations(worker);
    bool has_room = buffer_reserve(&batch->terminal, count) &&
                    buffer_reserve(&batch->worth, count * sizeof(double));
    batch->result = has_room ? evaluate_states(batch, worker, stage, 0, count) : FLAT_NO_MEMORY;
    batch->operations = worker_operations(worker) - worker->began_at;
}

/* ---- Products. */

/* A choice of one entry from each part but the last. */
typedef struct prefix {
    uint64_t code;
    double probability, reward;
} prefix;

typedef struct factor {
    const uint64_t *offset;
    const double *probability, *reward;
    size_t count;
} factor;

/* A row: each prefix with each entry of `last`, and then `ended` for STEP_ROWS. */
typedef struct product {
    const prefix *prefixes;
    size_t n_prefixes;
    factor last;
    double ended;
    prefix only;
} product;

static const factor certain = {(const uint64_t[]){0}, (const double[]){1}, (const double[]){0}, 1};

static inline factor factor_of(const step_worker *worker, const marginal *part) {
    const uint64_t *words = (const uint64_t *)worker->store.data + part->first;
    return (factor){words, (const double *)words + part->count,
                    (const double *)words + 2 * (size_t)part->count, part->count};
}

static inline uint64_t add_codes(uint64_t a, uint64_t b) {
    return ((a & ~CODE_FLAGS) + (b & ~CODE_FLAGS)) | ((a | b) & CODE_FLAGS);
}

/* In place, from the back. */
static bool multiply(step_batch *batch, product *row, factor by) {
    bool keeps_outcomes = batch->worker->plan->detail == STEP_OUTCOMES;
    size_t bytes = row->n_prefixes * by.count * sizeof(prefix);
    bool is_first = row->prefixes == &row->only;
    if (bytes >= batch->prefixes.capacity && !buffer_reserve(&batch->prefixes, bytes + 1))
        return false;
    prefix *list = (prefix *)batch->prefixes.data;
    for (size_t i = row->n_prefixes; i-- > 0;) {
        prefix before = is_first ? row->only : list[i];
        for (size_t k = 0; k < by.count; k++)
            list[i * by.count + k] = (prefix){add_codes(before.code, by.offset[k]),
                                              before.probability * by.probability[k],
                                              keeps_outcomes ? before.reward + by.reward[k] : 0};
    }
    row->prefixes = list;
    row->n_prefixes *= by.count;
    return true;
}

ALWAYS_INLINE bool open_product(step_batch *batch, size_t pair, product *row) {
    const step_plan *plan = batch->worker->plan;
    const pair_head *head = (const pair_head *)batch->heads.data + pair;
    const uint32_t *places = (const uint32_t *)batch->places.data + pair * plan->n_parts;
    *row = (product){&row->only, 1, certain, 0, {head->base, 1, head->reward}};
    if (plan->detail == STEP_ROWS && head->base & CODE_DONE) {
        row->n_prefixes = 0;
        row->ended = 1;
        return true;
    }
    for (uint32_t i = 0; i < plan->n_moving; i++) {
        const marginal *part = marginal_at(batch->worker, places[i]);
        if (i > 0 && !multiply(batch, row, row->last))
            return false;
        row->last = factor_of(batch->worker, part);
        row->ended += part->ended;
    }
    return true;
}

static inline void append_entry(entry_columns *into, uint32_t next, double probability) {
    *into->next++ = next;
    *into->probability++ = probability;
}

/* Where codes are the states' own numbers. */
VECTORISED static flat_result write_whole_rows(step_batch *batch, entry_columns into) {
    for (size_t pair = 0; pair < batch->n_pairs; pair++) {
        product row;
        if (!open_product(batch, pair, &row))
            return FLAT_NO_MEMORY;
        size_t count = row.last.count;
        const uint64_t *restrict offset = row.last.offset;
        const double *restrict chance = row.last.probability;
        for (const prefix *before = row.prefixes; before < row.prefixes + row.n_prefixes;
             before++) {
            uint32_t *restrict next = into.next, code = before->code;
            double *restrict probability = into.probability, weight = before->probability;
            size_t k = 0;
            for (; k + 4 <= count; k += 4) {
                *(quad *)(probability + k) = *(const quad *)(chance + k) * weight;
                for (size_t lane = k; lane < k + 4; lane++)
                    next[lane] = code + (uint32_t)offset[lane];
            }
            for (; k < count; k++) {
                probability[k] = chance[k] * weight;
                next[k] = code + (uint32_t)offset[k];
            }
            into.next += count;
            into.probability += count;
        }
        if (row.ended > 0)
            append_entry(&into, OUTCOME_DONE, row.ended);
    }
    return FLAT_FINE;
}

/* An outcome that ends the episode outside the states is shown as staying where it is. */
static uint32_t find_next(const step_batch *batch, size_t pair, uint64_t code) {
    const flat_space *space = batch->worker->plan->space;
    uint32_t state = code & CODE_LOST ? NO_STATE : flat_find_state(space, code & ~CODE_DONE);
    if (!(code & CODE_DONE))
        return state;
    if (state == NO_STATE)
        state = batch->states.first + ((const pair_head *)batch->heads.data)[pair].state;
    return state | OUTCOME_DONE;
}

flat_result batch_write_rows(step_batch *batch, entry_columns into) {
    if (batch->n_pairs && !into.rewards && !batch->worker->plan->space->codes)
        return write_whole_rows(batch, into);
    for (size_t pair = 0; pair < batch->n_pairs; pair++) {
        product row;
        if (!open_product(batch, pair, &row))
            return FLAT_NO_MEMORY;
        for (const prefix *before = row.prefixes; before < row.prefixes + row.n_prefixes;
             before++) {
            for (size_t k = 0; k < row.last.count; k++) {
                uint32_t next = find_next(batch, pair, add_codes(before->code, row.last.offset[k]));
                if (next == NO_STATE)
                    return FLAT_FAULTY;
                append_entry(&into, next, before->probability * row.last.probability[k]);
                if (into.rewards)
                    *into.rewards++ = before->reward + row.last.reward[k];
                if (into.durations) /* they follow the rewards of the only part */
                    *into.durations++ = row.last.reward[row.last.count + k];
            }
        }
        if (row.ended > 0 && !into.rewards)
            append_entry(&into, OUTCOME_DONE, row.ended);
    }
    return FLAT_FINE;
}

flat_result batch_visit_codes(step_batch *batch, code_visitor *visit, void *context) {
    for (size_t pair = 0; pair < batch->n_pairs; pair++) {
        product row;
        if (!open_product(batch, pair, &row))
            return FLAT_NO_MEMORY;
        for (const prefix *before = row.prefixes; before < row.prefixes + row.n_prefixes;
             before++) {
            for (size_t k = 0; k < row.last.count; k++) {
                uint64_t code = add_codes(before->code, row.last.offset[k]);
                flat_result result = code & CODE_FLAGS ? FLAT_FINE : visit(context, code);
                if (result)
                    return result;
            }
        }
    }
    return FLAT_FINE;
}

static flat_result check_code(void *space, uint64_t code) {
    return flat_find_state(space, code) == NO_STATE ? FLAT_FAULTY : FLAT_FINE;
}

flat_result batch_check_codes(step_batch *batch) {
    const flat_space *space = batch->n_pairs ? batch->worker->plan->space : NULL;
    return space && space->codes ? batch_visit_codes(batch, check_code, (void *)space) : FLAT_FINE;
}
