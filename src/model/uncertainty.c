#include "model/uncertainty.h"

#include "base/error.h"
#include "base/limits.h"
#include "model/build.h"
#include "model/row.h"

#include <float.h>

/* The solver's LEAST_SHARE: bounds that sum to 1 as decimals can miss it by this much. */
#define NO_ROOM 0x1p-52

void uncertainty_free(model_uncertainty *uncertainty) {
    if (!uncertainty)
        return;
    mem_free(uncertainty->lower);
    mem_free(uncertainty->upper);
    mem_free(uncertainty->observations);
    mem_free(uncertainty);
}

size_t uncertainty_bytes(const model_uncertainty *uncertainty) {
    if (!uncertainty)
        return 0;
    const mdpd_model *owner = uncertainty->owner;
    return sizeof(double) *
           (uncertainty->lower ? 2 * (size_t)owner->n_transitions : owner->n_pairs);
}

/* ---- Intervals */

typedef struct bounds {
    double *lower, *upper;
} bounds;

static bounds bounds_of(const model_draft *draft) {
    return (bounds){draft_further(draft, FURTHER_LOWER), draft_further(draft, FURTHER_UPPER)};
}

bool build_read_intervals(build *work) {
    model_draft *draft = work->draft;
    bounds given = bounds_of(draft);
    if (!given.lower != !given.upper)
        return fail(work->error, MDPD_INVALID,
                    "there is a column \"%s\" but no \"%s\"; intervals need both",
                    given.lower ? "lower" : "upper", given.lower ? "upper" : "lower");
    for (uint32_t row = 0; given.lower && row < draft->n_rows; row++)
        for (uint32_t i = draft->first[row]; i < draft->first[row + 1]; i++) {
            /* Blank bounds stand for the probability. Where none was given, that is 1. */
            bool is_alone = draft->first[row + 1] - draft->first[row] == 1;
            double known = draft->holds_counts ? 1 : draft->probability[i];
            if (isnan(given.lower[i]) && isnan(given.upper[i]) && (is_alone || known < 1))
                given.lower[i] = given.upper[i] = known;
            draft->probability[i] = given.upper[i] != 0;
        }
    return true;
}

static bool check_interval(build *work, bounds given, uint32_t row, uint32_t outcome) {
    double lower = given.lower[outcome], upper = given.upper[outcome];
    if (lower >= 0 && lower <= upper && upper <= 1 + LIMIT_PROBABILITY_SUM_ERROR)
        return true;
    if (isnan(lower) || isnan(upper))
        build_fault(work, DRAFT_DISTRIBUTION, row, outcome, "%s is missing or NaN",
                    isnan(lower) ? "lower" : "upper");
    else
        build_fault(work, DRAFT_DISTRIBUTION, row, outcome,
                    "lower is %.9g and upper is %.9g, but 0 <= lower <= upper <= 1 must hold",
                    lower, upper);
    return false;
}

/* Where one kind of bound sums to about 1, it is the only row, and is rescaled as any row is. */
static bool take_only_row(build *work, bounds given, uint32_t row, const double *side, double sum) {
    model_draft *draft = work->draft;
    uint32_t first = draft->first[row], end = draft->first[row + 1];
    row_view view = {NULL, (double *)side + first, NULL, end - first};
    if (fabs(sum - 1) > LIMIT_PROBABILITY_SUM_ERROR * (1 + 1e-9) && !row_was_rounded(view, sum)) {
        build_fault(work, DRAFT_DISTRIBUTION, row, first,
                    "the %s bounds sum to %.9g, so no probabilities within them sum to 1",
                    side == given.lower ? "lower" : "upper", sum);
        return false;
    }
    for (uint32_t i = first; i < end; i++)
        draft->probability[i] = given.lower[i] = given.upper[i] = side[i] / sum;
    return true;
}

static bool take_inner_row(build *work, bounds given, uint32_t row) {
    model_draft *draft = work->draft;
    exact_sum spare = {1, 0}, excess = {-1, 0};
    for (uint32_t i = draft->first[row]; i < draft->first[row + 1]; i++) {
        if (!check_interval(work, given, row, i))
            return false;
        exact_add(&spare, -given.lower[i]);
        exact_add(&excess, given.upper[i]);
    }
    double below = exact_value(spare), above = exact_value(excess);
    if (below <= NO_ROOM)
        return take_only_row(work, given, row, given.lower, 1 - below);
    if (above <= NO_ROOM)
        return take_only_row(work, given, row, given.upper, 1 + above);
    for (uint32_t i = draft->first[row]; i < draft->first[row + 1]; i++) {
        double inner = given.lower[i] + below / (below + above) * (given.upper[i] - given.lower[i]);
        draft->probability[i] = fmin(fmax(inner, DBL_TRUE_MIN), given.upper[i]);
    }
    return true;
}

static bool keep_intervals(build *work, model_uncertainty *kept) {
    model_draft *draft = work->draft;
    bounds given = bounds_of(draft);
    for (uint32_t row = 0; row < draft->n_rows; row++)
        if (row_counts(draft, row) && !take_inner_row(work, given, row))
            return false;
    return ((kept->lower = draft_copy_possible(draft, given.lower)) &&
            (kept->upper = draft_copy_possible(draft, given.upper))) ||
           fail_memory(work->error);
}

/* ---- Counts */

static bool keep_observations(build *work, model_uncertainty *kept) {
    const model_draft *draft = work->draft;
    if (!(kept->observations = mem_new_zero(double, draft->n_rows)))
        return fail_memory(work->error);
    for (uint32_t row = 0, pair = 0; row < draft->n_rows; pair += row_counts(draft, row++))
        for (uint32_t i = draft->first[row]; row_counts(draft, row) && i < draft->first[row + 1];
             i++)
            kept->observations[pair] += draft->probability[i];
    return true;
}

bool build_keep_uncertainty(build *work) {
    bool has_bounds = bounds_of(work->draft).lower;
    if (!has_bounds && !work->draft->holds_counts)
        return true;
    model_uncertainty *kept = work->model->uncertainty = mem_new_zero(model_uncertainty, 1);
    if (!kept)
        return fail_memory(work->error);
    kept->owner = work->model;
    return has_bounds ? keep_intervals(work, kept) : keep_observations(work, kept);
}
