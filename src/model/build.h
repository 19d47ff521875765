/* The stages of draft_build, in order. Private to this folder. */
#ifndef MODEL_BUILD_H
#define MODEL_BUILD_H

#include "model/column.h"
#include "model/draft.h"

/* Rows are worked on in chunks of about this many outcomes. */
#define BUILD_CHUNK 16384u

typedef struct build {
    model_draft *draft;
    mdpd_model *model;
    draft_place *place;
    mdpd_error *error;

    /* Kept if the rows had to be sorted: the given rows in sorted order, and their outcomes. */
    uint32_t *order, *given_first;
    uint32_t given_rows;

    const double *varied_durations; /* the draft's, if they differ within some row */
} build;

/* build_schedule.c: the first splits the rows by their stages, before they are sorted. */
bool build_take_stages(build *work);
bool build_keep_schedule(build *work);

/* order.c: leaves one row a pair and stage, sorted by state, action and stage. */
bool build_sort_rows(build *work);

/* available.c: marks the rows that do not count, and refuses a state that has no way on. */
bool build_mark_unavailable(build *work);
bool build_check_dead_ends(build *work);

/* uncertainty.c: the first finds the outcomes that intervals rule out. The second checks the
 * intervals and makes a row of each set; or it keeps each row's number of observations. */
bool build_read_intervals(build *work);
bool build_keep_uncertainty(build *work);

/* build_clock.c: the first puts rates in the place of the probabilities, before all else. */
bool build_take_rates(build *work);
bool build_keep_clock(build *work);

/* outcomes.c: copies the outcomes, unless merging will lose nothing. */
bool build_keep_outcomes(build *work);
/* Of `values`, one an outcome: whether they differ in some row; and a copy for the outcomes that
 * are kept, or NULL when out of memory. */
bool draft_varies_in_a_row(const model_draft *draft, const double *values);
double *draft_copy_possible(const model_draft *draft, const double *values);

/* further.c: gives the model its measures. */
bool build_keep_further(build *work);

/* normalize.c: checks, merges and rescales each row, finds its reward, and drops unavailable rows.
 */
bool build_normalize_rows(build *work);

/* Reports a fault in an outcome of a row, after the names of the row's state and action. */
__attribute__((format(printf, 5, 6))) void build_fault(build *work, draft_field field, uint32_t row,
                                                       uint32_t outcome, const char *format, ...);

label_text draft_state_text(const model_draft *draft, uint32_t state);

static inline uint32_t row_stage(const model_draft *draft, uint32_t row) {
    return draft->stage ? draft->stage[row] : ANY_STAGE;
}

static inline bool row_counts(const model_draft *draft, uint32_t row) {
    return !draft->unavailable || !draft->unavailable[row];
}

#endif
