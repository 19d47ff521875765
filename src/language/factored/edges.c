/* A factor's edges. The cases, a row with one value of the variable, are evaluated a batch at a
 * time and never stored. Parts of the rows are listed on all cores, and joined in order. */
#include "base/error.h"
#include "base/memory.h"
#include "base/team.h"
#include "base/vector.h"
#include "language/factored/factoring.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>

enum {
    ROWS = 128,  /* at a time */
    CASES = 512, /* likewise */
    MOST_PARTS = 4096,
    PART_CASES = 1 << 14,
    WAVE_CASES = 1 << 22 /* between checks of the limits */
};

typedef struct part {
    uint32_t first_row, end_row;
    buffer key, number, digit; /* of each edge; a number is its weight or its reward */
    size_t n_edges;
} part;

/* Cases of one row that are next to each other in a batch. */
typedef struct segment {
    uint32_t row, count;
} segment;

typedef struct listing listing;

typedef struct worker {
    const listing *job;
    double *room, **row_inputs, **row_outputs, **case_inputs, **case_outputs, *scratch;
    double *arguments, *extremes, *weight, *key;
    law_cache cache;
    segment segments[CASES];
    uint32_t n_segments, n_cases;
    size_t cases, longest; /* in all, and of one row */
    bool has_fault, has_faulty_guard, has_dead_end, out_of_memory;
} worker;

struct listing {
    const factor_plan *plan;
    factor *made; /* until the parts are joined, `first_edge[row + 1]` counts the row's edges */
    kernel *of_rows, *of_cases;
    /* Rows give the arguments, and then what the cases share. Cases take those and the counter, and
     * give the columns' codes, the terms and, of a choice, `allowed` and the digit. */
    uint32_t n_row_inputs, n_arguments, n_shared, n_case_outputs;
    part *parts;
    worker *workers;
    uint32_t n_parts, n_workers, wave_end;
    atomic_uint next_part;
};

/* ---- A batch of cases. */

typedef int64_t quad_mask __attribute__((vector_size(32), aligned(8), may_alias));

/* A key is NaN where a code is past its bounds. */
ALWAYS_INLINE void find_keys(const worker *self) {
    const factor_plan *plan = self->job->plan;
    memset(self->key, 0, lanes_padded(self->n_cases) * sizeof(double));
    for (uint32_t i = 0; i < plan->n_columns; i++) {
        const carried of = plan->columns[i];
        double other = of.radix > of.range ? of.range : NAN;
        const quad others = {other, other, other, other};
        for (size_t at = 0; at < self->n_cases; at += LANE_GROUP) {
            quad digit = *(const quad *)(self->case_outputs[i] + at) - of.low;
            quad_mask fits = (digit >= 0) & (digit < (double)of.range);
            digit = (quad)((fits & (quad_mask)digit) | (~fits & (quad_mask)others));
            *(quad *)(self->key + at) = *(quad *)(self->key + at) * (double)of.radix + digit;
        }
    }
}

ALWAYS_INLINE void add_choices(worker *self, part *to, const double *reward) {
    const listing *job = self->job;
    const double *allowed = self->case_outputs[job->n_case_outputs - 2];
    const double *digit = self->case_outputs[job->n_case_outputs - 1], *keys = self->key;
    uint32_t *key = (uint32_t *)to->key.data, *digits = (uint32_t *)to->digit.data;
    double *rewards = (double *)to->number.data;
    size_t edge = to->n_edges, at = 0;
    for (const segment *run = self->segments; run < self->segments + self->n_segments; run++) {
        size_t first = edge;
        for (size_t end = at + run->count; at < end; at++) {
            if (allowed[at] == 0)
                continue;
            double paid = reward ? reward[at] : 0;
            bool is_fine = isfinite(allowed[at] * 0 + digit[at] + keys[at] + paid * 0);
            key[edge] = keys[at] >= 0 ? (uint32_t)keys[at] : FAULTY_KEY;
            digits[edge] = digit[at] >= 0 ? (uint32_t)digit[at] : 0;
            rewards[edge++] = is_fine ? paid : INFINITY;
            if (!is_fine) {
                self->has_fault = true;
                self->has_faulty_guard |= isnan(allowed[at] + digit[at]);
            }
        }
        job->made->first_edge[run->row + 1] += edge - first;
    }
    to->n_edges = edge;
}

/* Neighbouring outcomes with one key, such as all demands past the stock, become one edge. */
ALWAYS_INLINE void add_chances(worker *self, part *to, const double *reward) {
    factor *made = self->job->made;
    uint32_t *key = (uint32_t *)to->key.data;
    double *weight = (double *)to->number.data;
    const double *keys = self->key, *chance = self->weight;
    size_t edge = to->n_edges, at = 0;
    for (const segment *run = self->segments; run < self->segments + self->n_segments; run++) {
        size_t first = edge - made->first_edge[run->row + 1];
        double paid = 0, sum = edge > first ? weight[edge - 1] : 0;
        double last = edge > first ? key[edge - 1] : -1.0;
        for (size_t end = at + run->count; at < end; at++) {
            paid += chance[at] * (reward ? reward[at] : 0);
            if (keys[at] != last) {
                last = keys[at];
                paid += last * 0;
                key[edge++] = last >= 0 ? (uint32_t)last : FAULTY_KEY;
                sum = 0;
            }
            weight[edge - 1] = sum += chance[at];
        }
        made->first_edge[run->row + 1] = edge - first;
        paid += made->reward[run->row];
        made->reward[run->row] = isfinite(paid) ? paid : INFINITY;
        self->has_fault |= !isfinite(paid);
    }
    to->n_edges = edge;
}

static bool make_room(part *to, size_t more, bool has_digits) {
    to->key.length = to->n_edges * sizeof(uint32_t);
    to->digit.length = has_digits ? to->key.length : 0;
    to->number.length = to->n_edges * sizeof(double);
    return buffer_reserve(&to->key, more * sizeof(uint32_t)) &&
           buffer_reserve(&to->number, more * sizeof(double)) &&
           (!has_digits || buffer_reserve(&to->digit, more * sizeof(uint32_t)));
}

VECTORISED static void finish_batch(worker *self, part *to) {
    const listing *job = self->job;
    const factor_plan *plan = job->plan;
    double *const *terms = self->case_outputs + plan->n_columns;
    self->out_of_memory |= !make_room(to, self->n_cases, plan->kind == FACTOR_CHOICE);
    if (!self->out_of_memory) {
        kernel_run(job->of_cases, (const double *const *)self->case_inputs, self->case_outputs,
                   self->n_cases, self->scratch);
        find_keys(self);
        add_up_terms(terms, plan->terms.count, self->n_cases, self->extremes);
        if (plan->kind == FACTOR_CHOICE)
            add_choices(self, to, plan->terms.count ? terms[0] : NULL);
        else
            add_chances(self, to, plan->terms.count ? terms[0] : NULL);
    }
    self->cases += self->n_cases;
    self->n_cases = self->n_segments = 0;
}

/* ---- Rows. */

/* Columns have a group to spare, so that runs are written in whole groups. */
ALWAYS_INLINE void add_cases(worker *self, part *to, uint32_t row, size_t lane, law_outcomes all) {
    const listing *job = self->job;
    double *counter = self->case_inputs[job->n_shared];
    for (uint32_t done = 0; done < all.count;) {
        size_t first = self->n_cases, count = MIN(all.count - done, CASES - first), at = first;
        for (size_t i = 0; !all.probability && i < count; i += LANE_GROUP)
            *(quad *)(counter + first + i) = all.first + (double)(done + i) + (quad){0, 1, 2, 3};
        for (uint32_t i = done; all.probability && i < done + count; i++) {
            counter[at] = all.first + i;
            self->weight[at] = all.probability[i];
            at += all.probability[i] > 0;
        }
        done += count;
        count = all.probability ? at - first : count;
        for (uint32_t column = 0; column < job->n_shared; column++) {
            double value = self->row_outputs[job->n_arguments + column][lane];
            for (size_t i = 0; i < count; i += LANE_GROUP)
                *(quad *)(self->case_inputs[column] + first + i) =
                    (quad){value, value, value, value};
        }
        if (count)
            self->segments[self->n_segments++] = (segment){row, count};
        if ((self->n_cases += count) == CASES)
            finish_batch(self, to);
    }
}

/* `*all` holds the last row's, which serve again if the arguments are the same. */
static bool find_values(worker *self, size_t lane, law_outcomes *all) {
    static const double certain = 1;
    const listing *job = self->job;
    bool is_same = all->count;
    for (uint32_t i = 0; i < job->n_arguments; i++) {
        is_same &= self->arguments[i] == self->row_outputs[i][lane];
        self->arguments[i] = self->row_outputs[i][lane];
    }
    if (!job->plan->turn) {
        *all = (law_outcomes){0, 1, &certain};
    } else if (job->plan->kind == FACTOR_CHANCE) {
        return is_same || law_find_outcomes(&job->plan->turn->variable->law, self->arguments,
                                            &self->cache, all);
    } else { /* a counter of NaN makes the digit a fault */
        double count = fmax(self->arguments[1] - self->arguments[0] + 1, 0);
        bool is_fine =
            !isnan(self->arguments[0] + self->arguments[1]) && count <= LIMIT_JOINT_VALUES;
        *all = (law_outcomes){is_fine ? self->arguments[0] : NAN, is_fine ? count : 1, NULL};
    }
    return true;
}

VECTORISED static void list_part(worker *self, part *to) {
    const listing *job = self->job;
    law_outcomes all = {0};
    for (uint32_t first = to->first_row; first < to->end_row; first += ROWS) {
        size_t count = MIN(ROWS, to->end_row - first);
        grid_fill(&job->plan->rows, first, count, self->row_inputs);
        kernel_run(job->of_rows, (const double *const *)self->row_inputs, self->row_outputs, count,
                   self->scratch);
        for (size_t lane = 0; lane < count; lane++) {
            if (self->out_of_memory || (self->out_of_memory = !find_values(self, lane, &all)))
                return;
            self->longest = MAX(self->longest, all.count);
            add_cases(self, to, first + lane, lane, all);
        }
    }
    finish_batch(self, to);
    for (uint32_t row = to->first_row; row < to->end_row; row++)
        self->has_dead_end |= !job->made->first_edge[row + 1];
}

static double **take_columns(double **room, size_t count, size_t lanes) {
    double **columns = (double **)*room;
    for (size_t i = 0; i < count; i++)
        columns[i] = *room + count + i * lanes;
    *room += count * (1 + lanes);
    return columns;
}

static bool open_worker(worker *self, const listing *job) {
    size_t rows = MIN(ROWS, lanes_padded(job->made->n_rows)), cases = CASES + LANE_GROUP;
    size_t row_outputs = job->n_arguments + job->n_shared, n_terms = job->plan->terms.count;
    size_t scratch = MAX(kernel_scratch(job->of_rows), kernel_scratch(job->of_cases));
    double *room = self->room = mem_new_zero(
        double, (job->n_row_inputs + row_outputs) * (1 + rows) + scratch + job->n_arguments +
                    (job->n_shared + 3 + job->n_case_outputs) * (1 + cases) + 2 * n_terms);
    if (!room)
        return false;
    self->job = job;
    self->row_inputs = take_columns(&room, job->n_row_inputs, rows);
    self->row_outputs = take_columns(&room, row_outputs, rows);
    self->case_inputs = take_columns(&room, job->n_shared + 1, cases);
    self->case_outputs = take_columns(&room, job->n_case_outputs, cases);
    self->weight = *take_columns(&room, 1, cases);
    self->key = *take_columns(&room, 1, cases);
    self->arguments = room;
    self->extremes = room + job->n_arguments;
    self->scratch = self->extremes + 2 * n_terms;
    return true;
}

static void list_parts(void *context, size_t index) {
    listing *job = context;
    worker *self = &job->workers[index];
    for (uint32_t at; (at = job->next_part++) < job->wave_end;)
        if (!(self->out_of_memory |= !self->room && !open_worker(self, job)))
            list_part(self, &job->parts[at]);
}

/* ---- The whole. */

static bool compile(factoring *job, listing *work) {
    const factor_plan *plan = work->plan;
    const turn none = {.allowed = EXPR_TRUE, .digit = EXPR_ZERO},
               *of = plan->turn ? plan->turn : &none;
    expr_graph *graph = &job->graph;
    expr_id *outputs = arena_new(&job->pool, expr_id, plan->n_columns + plan->terms.count + 2);
    node_list inputs = grid_nodes(job, &plan->rows);
    if (!outputs || !inputs.items)
        return false;
    uint32_t count = 0;
    for (uint32_t i = 0; i < plan->n_columns; i++)
        outputs[count++] = plan->columns[i].code;
    for (uint32_t i = 0; i < plan->terms.count; i++) /* what is forbidden must not set the bounds */
        outputs[count++] = plan->kind == FACTOR_CHOICE
                               ? expr_select(graph, of->allowed, plan->terms.items[i], EXPR_ZERO)
                               : plan->terms.items[i];
    if (plan->kind == FACTOR_CHOICE) {
        outputs[count++] = of->allowed;
        outputs[count++] = of->digit;
    }
    bool *needed = arena_new(&job->pool, bool, 2 * (size_t)graph->count),
         *is_old = needed + graph->count;
    expr_id *shared = arena_new(&job->pool, expr_id, of->arguments.count + graph->count + 1);
    if (!needed || !shared || graph->condition)
        return false;
    for (expr_id id = 0; id < graph->count; id++) {
        variable_set uses = expr_at(graph, id)->uses;
        is_old[id] = !set_is_empty(uses) &&
                     !(of->variable && set_has(uses, of->variable - job->model->variables));
    }
    for (uint32_t i = 0; i < count; i++)
        needed[outputs[i]] = true;
    expr_mark_needed(graph, needed, is_old);
    uint32_t end = 0;
    for (; end < of->arguments.count; end++)
        shared[end] = of->arguments.items[end];
    for (expr_id id = 0; id < graph->count; id++)
        if (needed[id] && is_old[id])
            shared[end++] = id;
    shared[end] = of->variable ? of->variable->counter : NO_EXPR;
    work->n_row_inputs = inputs.count;
    work->n_arguments = of->arguments.count;
    work->n_shared = end - of->arguments.count;
    work->n_case_outputs = count;
    return (work->of_rows = kernel_new(graph, inputs.items, inputs.count, shared, end)) &&
           (work->of_cases = kernel_new(graph, shared + work->n_arguments,
                                        work->n_shared + !!of->variable, outputs, count));
}

/* By the size of the factor alone, so that its sums are the same on any number of cores. */
static bool cut_into_parts(factoring *job, listing *work) {
    const factor_plan *plan = work->plan;
    const expr_node *counter =
        plan->turn ? expr_at(&job->graph, plan->turn->variable->counter) : NULL;
    double width = counter ? fmin(counter->high - counter->low + 1, PART_CASES) : 1;
    uint64_t rows = work->made->n_rows;
    work->n_parts =
        (uint32_t)fmin(ceil((double)rows * fmax(width, 1) / PART_CASES), MIN(rows, MOST_PARTS));
    work->n_workers = MIN(work->n_parts, team_cores());
    work->parts = mem_new_zero(part, work->n_parts);
    work->workers = mem_new_zero(worker, work->n_workers);
    for (uint32_t i = 0; work->parts && i < work->n_parts; i++) {
        work->parts[i].first_row = rows * i / work->n_parts;
        work->parts[i].end_row = rows * (i + 1) / work->n_parts;
    }
    return work->parts && work->workers;
}

/* After each wave, the rows so far foretell the whole. */
static bool list_in_waves(factoring *job, listing *work) {
    double edges = 0, whole = 0;
    for (uint32_t done = 0, size = 1; done < work->n_parts; done = work->wave_end) {
        work->next_part = done;
        work->wave_end = MIN(done + size, work->n_parts);
        team_run(MIN(work->wave_end - done, work->n_workers), list_parts, work);
        double cases = 0;
        for (const worker *one = work->workers; one < work->workers + work->n_workers; one++) {
            if (one->out_of_memory)
                return fail_memory(job->error);
            cases += one->cases;
        }
        for (uint32_t i = done; i < work->wave_end; i++)
            edges += work->parts[i].n_edges;
        double scale = (double)work->n_parts / work->wave_end;
        whole = work_of_factor(job, work->plan, scale * cases, scale * edges);
        job->listed = work->plan;
        job->listed_edges = scale * edges;
        if (!(edges <= LIMIT_TRANSITIONS || decline(job)) ||
            !can_afford(job, work->wave_end < work->n_parts ? whole / 2 : whole) ||
            !watch_goes_on(job->limits, job->error))
            return false;
        size = (uint32_t)fmin(16.0 * size, fmax(WAVE_CASES * (work->wave_end / (cases + 1)), 2));
    }
    job->listed = NULL;
    job->work += whole;
    return true;
}

static void join_part(void *context, size_t index) {
    const listing *work = context;
    part *from = &work->parts[index];
    factor *made = work->made;
    size_t at = made->first_edge[from->first_row];
    double *numbers = made->kind == FACTOR_CHOICE ? made->reward : made->weight;
    if (!from->n_edges)
        return;
    memcpy(made->target + at, from->key.data, from->n_edges * sizeof(uint32_t));
    memcpy(numbers + at, from->number.data, from->n_edges * sizeof(double));
    if (made->digit)
        memcpy(made->digit + at, from->digit.data, from->n_edges * sizeof(uint32_t));
}

static bool join_parts(listing *work) {
    factor *made = work->made;
    for (uint32_t row = 0; row < made->n_rows; row++)
        made->first_edge[row + 1] += made->first_edge[row];
    size_t edges = made->first_edge[made->n_rows];
    bool ok = (made->target = mem_new(uint32_t, edges)) &&
              (made->kind == FACTOR_CHOICE ? (made->digit = mem_new(uint32_t, edges)) &&
                                                 (made->reward = mem_new(double, edges))
                                           : !!(made->weight = mem_new(double, edges)));
    if (ok)
        team_run(work->n_parts, join_part, work);
    return ok;
}

/* A chance adds up its outcomes one by one, into weights and rewards and then in each backup.
 * A reward meets both sums whole, since the backup starts from it. */
static bool take_findings(factoring *job, const listing *work) {
    uint32_t n_terms = work->plan->terms.count;
    double *extremes = arena_new(&job->pool, double, 2 * (size_t)n_terms), longest = 0;
    bool had_faulty_guard = job->has_faulty_guard, has_dead_end = false;
    for (const worker *one = work->workers; extremes && one < work->workers + work->n_workers;
         one++) {
        for (uint32_t i = 0; one->room && i < 2 * n_terms; i++)
            extremes[i] = fmax(extremes[i], one->extremes[i]);
        longest = fmax(longest, one->longest);
        job->may_fail |= one->has_fault || one->has_dead_end;
        job->has_faulty_guard |= one->has_faulty_guard;
        has_dead_end |= one->has_dead_end;
    }
    if (!extremes)
        return fail_memory(job->error);
    add_extremes(&job->rewards, extremes, n_terms);
    job->rewards.relative += (n_terms + 2) * 0x1p-53;
    if (work->plan->kind == FACTOR_CHANCE)
        job->rewards.relative += ((n_terms ? 2 : 1) * longest + 2) * 0x1p-53 + MODEL_RELATIVE_ERROR;
    /* A choice with no way on would hide the fault of an earlier one. */
    return !(had_faulty_guard && has_dead_end) || decline(job);
}

bool list_edges(factoring *job, const factor_plan *plan, factor *made) {
    double keys = 1;
    for (uint32_t i = 0; i < plan->n_columns; i++)
        keys *= plan->columns[i].radix;
    if (keys > LIMIT_STATES)
        return decline(job);
    if (!can_afford(job, keys + work_of_factor(job, plan, made->n_rows, made->n_rows)))
        return false;
    listing work = {.plan = plan, .made = made};
    made->digit_stride = plan->turn ? plan->turn->digit_stride : 1;
    made->n_digits = plan->turn ? plan->turn->n_digits : 1;
    bool ok =
        (compile(job, &work) && cut_into_parts(job, &work) &&
         (made->first_edge = mem_new_zero(uint32_t, made->n_rows + (size_t)1)) &&
         (plan->kind == FACTOR_CHOICE || (made->reward = mem_new_zero(double, made->n_rows)))) ||
        fail_memory(job->error);
    ok = ok && list_in_waves(job, &work) && take_findings(job, &work) &&
         (join_parts(&work) || fail_memory(job->error));
    for (uint32_t i = 0; work.parts && i < work.n_parts; i++) {
        buffer_free(&work.parts[i].key);
        buffer_free(&work.parts[i].number);
        buffer_free(&work.parts[i].digit);
    }
    for (uint32_t i = 0; work.workers && i < work.n_workers; i++) {
        mem_free(work.workers[i].room);
        law_cache_free(&work.workers[i].cache);
    }
    mem_free(work.parts);
    mem_free(work.workers);
    kernel_free(work.of_rows);
    kernel_free(work.of_cases);
    return ok;
}
