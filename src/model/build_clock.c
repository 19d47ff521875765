/* From a draft's rates, durations and rewards by unit of time to the model's clock. */
#include "base/error.h"
#include "base/limits.h"
#include "model/build.h"
#include "model/clock.h"
#include "model/measures.h"
#include "model/row.h"

#include <string.h>

static bool is_paid_by_time(const further_column *column) {
    return column->role == FURTHER_REWARD_RATE || column->role == FURTHER_COST_RATE ||
           (column->role == FURTHER_MEASURE && names_a_rate(column->name));
}

bool build_take_rates(build *work) {
    model_draft *draft = work->draft;
    further_column *rates = draft_column(draft, FURTHER_RATE);
    if (rates) {
        mem_free(draft->probability);
        draft->probability = take(rates->values);
        draft->holds_rates = true;
        draft_drop_further(draft, rates - draft->further);
    }
    bool has_durations = draft_column(draft, FURTHER_DURATION);
    if (draft->holds_rates && has_durations)
        return fail(work->error, MDPD_INVALID,
                    "rates already say how long a step takes, so they do not go with durations; "
                    "give rates, or probabilities and durations");
    return draft->holds_rates || has_durations ||
           !(draft_column(draft, FURTHER_REWARD_RATE) || draft_column(draft, FURTHER_COST_RATE)) ||
           fail(work->error, MDPD_INVALID,
                "a reward or cost by unit of time needs to know how long a step takes; give each a "
                "duration, or rates in place of the probabilities");
}

/* ---- Rates */

/* A column by outcome gets a blank for each empty row. */
static bool spread(const model_draft *draft, void **column, size_t size, uint32_t more) {
    if (!*column)
        return true;
    char *items = mem_resize(*column, (size_t)draft->n_outcomes + more, size);
    if (!items)
        return false;
    *column = items;
    for (uint32_t row = draft->n_rows; more && row-- > 0;) {
        size_t first = draft->first[row], length = draft->first[row + 1] - first;
        more -= length == 0;
        memmove(items + (first + more) * size, items + first * size, length * size);
        memset(items + (first + more) * size, 0, length ? 0 : size);
    }
    return true;
}

/* Arrays keep no zeros, so there a pair that never jumps has no outcome yet. */
static bool fill_empty_rows(model_draft *draft) {
    uint32_t empty = 0;
    for (uint32_t row = 0; row < draft->n_rows; row++)
        empty += draft->first[row] == draft->first[row + 1];
    if (!empty)
        return true;
    bool ok = spread(draft, (void **)&draft->next, sizeof(uint32_t), empty) &&
              spread(draft, (void **)&draft->probability, sizeof(double), empty) &&
              spread(draft, (void **)&draft->reward, sizeof(double), empty);
    for (further_column *each = draft->further; each != draft_further_end(draft); each++)
        ok =
            ok && (each->is_by_row || spread(draft, (void **)&each->values, sizeof(double), empty));
    draft->n_outcomes += ok ? empty : 0;
    for (uint32_t row = draft->n_rows; ok && row > 0; row--) {
        bool is_empty = draft->first[row - 1] == draft->first[row];
        draft->first[row] += empty;
        empty -= is_empty;
    }
    return ok;
}

/* A jump to the same state that pays nothing changes nothing, at any rate. */
static void stay_for_ever(model_draft *draft, uint32_t row) {
    uint32_t first = draft->first[row];
    draft->next[first] = draft->state[row];
    draft->probability[first] = 1;
    if (draft->reward)
        draft->reward[first] = 0;
    if (draft->row_reward)
        draft->row_reward[row] = 0;
    for (further_column *each = draft->further; each != draft_further_end(draft); each++)
        if (!is_paid_by_time(each))
            each->values[each->is_by_row ? row : first] = 0;
}

/* The diagonal of a generator says nothing new, and is dropped. */
static bool add_up_rates(build *work, uint32_t row, double *total) {
    model_draft *draft = work->draft;
    exact_sum sum = {0};
    double *diagonal = NULL;
    for (uint32_t i = draft->first[row]; i < draft->first[row + 1]; i++) {
        double rate = draft->probability[i];
        if (rate >= 0 && rate < INFINITY) {
            exact_add(&sum, rate);
        } else if (rate < 0 && !diagonal && draft->next[i] == draft->state[row]) {
            diagonal = &draft->probability[i];
        } else {
            build_fault(work, DRAFT_PROBABILITY, row, i,
                        isnan(rate) ? "a rate is missing or NaN"
                                    : "the rate %g is not a finite number from 0 up",
                        rate);
            return false;
        }
    }
    *total = exact_value(sum);
    if (diagonal && !(fabs(*diagonal + *total) <= LIMIT_GENERATOR_ERROR * *total)) {
        build_fault(work, DRAFT_PROBABILITY, row, diagonal - draft->probability,
                    "the rate to the same state is %g, but the others sum to %g; a negative rate "
                    "is allowed only as the diagonal of a generator, whose rows sum to 0",
                    *diagonal, *total);
        return false;
    }
    if (diagonal)
        *diagonal = 0;
    if (!is_usable_time(*total))
        build_fault(work, DRAFT_DISTRIBUTION, row, draft->first[row],
                    "the rates sum to %g, but must sum to 0 or to between %g and %g", *total,
                    1 / LIMIT_TIME, LIMIT_TIME);
    return is_usable_time(*total);
}

/* A power of two brings the sum near 1, exactly, so that its products with rewards stay finite. */
static void scale_rates(model_draft *draft, uint32_t row, double total) {
    if (total >= 1 && total <= LIMIT_COUNT_SUM)
        return;
    double scale = ldexp(1, -ilogb(total));
    for (uint32_t i = draft->first[row]; i < draft->first[row + 1]; i++)
        if (draft->probability[i] > 0)
            draft->probability[i] = fmax(scale * draft->probability[i], 0x1p-1074);
}

/* The builder then divides each row by its sum, as it does with counts. */
static bool keep_rates(build *work) {
    model_draft *draft = work->draft;
    double *rate = work->model->clock.rate = mem_new(double, draft->n_rows);
    if (!rate || !fill_empty_rows(draft))
        return fail_memory(work->error);
    for (uint32_t row = 0; row < draft->n_rows; row++) {
        if (!row_counts(draft, row))
            continue;
        if (!add_up_rates(work, row, rate))
            return false;
        if (*rate == 0) {
            stay_for_ever(draft, row);
            *rate = 1;
        }
        scale_rates(draft, row, *rate++);
    }
    return true;
}

/* ---- Columns that may be given once for a pair */

/* Where the rows of a pair that have a number all agree, the blank ones get it too. Returns the
 * first that differs, or the end of the row. */
static uint32_t share_in_row(const model_draft *draft, const further_column *column, uint32_t row,
                             double *shared) {
    uint32_t first = draft->first[row], end = draft->first[row + 1];
    *shared = column->is_by_row ? column->values[row] : NAN;
    for (uint32_t i = first; !column->is_by_row && i < end; i++) {
        if (!isnan(*shared) && !isnan(column->values[i]) && column->values[i] != *shared)
            return i;
        *shared = isnan(*shared) ? column->values[i] : *shared;
    }
    for (uint32_t i = first; !column->is_by_row && i < end; i++)
        column->values[i] = *shared;
    return end;
}

static bool check_duration(build *work, uint32_t row, uint32_t outcome, double duration) {
    if (isnan(duration))
        build_fault(work, DRAFT_PAIR, row, outcome, "the duration is missing or NaN");
    else if (!is_usable_time(duration))
        build_fault(work, DRAFT_PAIR, row, outcome,
                    "the duration is %g, but must be 0 or between %g and %g", duration,
                    1 / LIMIT_TIME, LIMIT_TIME);
    return is_usable_time(duration);
}

static bool find_mean_duration(build *work, double *durations, uint32_t row, double *mean) {
    const model_draft *draft = work->draft;
    uint32_t first = draft->first[row], end = draft->first[row + 1];
    exact_sum sum = {0};
    for (uint32_t i = first; i < end; i++) {
        if (draft->probability[i] != 0 && !check_duration(work, row, i, durations[i]))
            return false;
        exact_add(&sum, draft->probability[i]);
    }
    row_view view = {NULL, draft->probability + first, durations + first, end - first};
    *mean = row_expected_reward(view, exact_value(sum)).value;
    return true;
}

static bool keep_durations(build *work, const further_column *column) {
    model_draft *draft = work->draft;
    double *mean = work->model->clock.duration = mem_new(double, draft->n_rows);
    if (!mean)
        return fail_memory(work->error);
    for (uint32_t row = 0; row < draft->n_rows; row++) {
        if (!row_counts(draft, row))
            continue;
        bool differ = share_in_row(draft, column, row, mean) < draft->first[row + 1];
        if (differ ? !find_mean_duration(work, column->values, row, mean)
                   : !check_duration(work, row, draft->first[row], *mean))
            return false;
        work->varied_durations = differ ? column->values : work->varied_durations;
        mean++;
    }
    return true;
}

/* The column joins the model's own rewards with this sign, and becomes a measure as well. */
static bool keep_reward_rate(build *work, further_column *column, double sign) {
    model_draft *draft = work->draft;
    const char *name = further_names[column->role];
    model_clock *clock = &work->model->clock;
    model_measure *measure = model_add_measure(work->model, name, work->error);
    if (!measure || !(measure->paid.amount = mem_new(double, draft->n_rows)) ||
        !(clock->reward_rate || (clock->reward_rate = mem_new_zero(double, draft->n_rows))))
        return fail_memory(work->error);
    for (uint32_t row = 0, pair = 0; row < draft->n_rows; row++) {
        if (!row_counts(draft, row))
            continue;
        double rate;
        uint32_t other = share_in_row(draft, column, row, &rate);
        if (other < draft->first[row + 1]) {
            build_fault(work, DRAFT_PAIR, row, other,
                        "%s is %g in one row and %g in another, but it is paid while in the state "
                        "and action; give the same in each, or in one alone",
                        name, rate, column->values[other]);
            return false;
        }
        rate = isnan(rate) && !column->is_by_row ? 0 : rate;
        if (!is_usable_reward_rate(rate)) {
            build_fault(work, DRAFT_PAIR, row, draft->first[row],
                        "%s is %g; give a number within %g", name, rate, LIMIT_VALUE / LIMIT_TIME);
            return false;
        }
        measure->paid.amount[pair] = rate;
        clock->reward_rate[pair++] += sign * rate;
    }
    return true;
}

/* A mean over outcomes that take different times would be wrong, so that measure is unusable. */
static void share_measure(const model_draft *draft, const further_column *column) {
    double shared;
    for (uint32_t row = 0; row < draft->n_rows; row++)
        if (share_in_row(draft, column, row, &shared) < draft->first[row + 1])
            for (uint32_t i = draft->first[row]; i < draft->first[row + 1]; i++)
                column->values[i] = NAN;
}

bool build_keep_clock(build *work) {
    model_draft *draft = work->draft;
    const further_column *durations = draft_column(draft, FURTHER_DURATION);
    if (!draft->holds_rates && !durations)
        return true;
    bool ok = durations ? keep_durations(work, durations) : keep_rates(work);
    for (further_column *each = draft->further; ok && each != draft_further_end(draft); each++) {
        bool is_cost = each->role == FURTHER_COST_RATE;
        if (is_cost || each->role == FURTHER_REWARD_RATE)
            ok = keep_reward_rate(work, each, is_cost == draft->holds_costs ? 1 : -1);
        else if (is_paid_by_time(each))
            share_measure(draft, each);
    }
    return ok;
}
