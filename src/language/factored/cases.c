/* A case is a row with one value of the variable. They are evaluated a batch at a time, and never
 * stored. */
#include "language/factored/cases.h"

#include "base/memory.h"
#include "base/vector.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum {
    ROWS = 128 /* at a time */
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

void list_parts(void *context, size_t index) {
    listing *job = context;
    worker *self = &job->workers[index];
    for (uint32_t at; (at = job->next_part++) < job->wave_end;)
        if (!(self->out_of_memory |= !self->room && !open_worker(self, job)))
            list_part(self, &job->parts[at]);
}
