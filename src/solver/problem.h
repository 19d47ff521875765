/* A Markov decision process as the solver takes it: rows in compressed form, always to be
 * maximised. A pair is a state with one of its actions. */
#ifndef SOLVER_PROBLEM_H
#define SOLVER_PROBLEM_H

#include "base/parallel.h"
#include "solver/scratch.h"

/* No state, pair or component. */
#define NONE UINT32_MAX

/* A stored probability or reward is within this relative distance of the true one. */
#define DATA_ERROR 0x1.4p-51

/* Values are kept within this, so that their sums and differences are finite too. */
#define LARGEST_VALUE 1e300
#define ANY_VALUE ((interval){-LARGEST_VALUE, LARGEST_VALUE})

/* Arrays of entries can be read, though not used, this far past their end. */
#define ENTRY_PADDING 8

typedef struct interval {
    double low, high;
} interval;

typedef struct problem {
    uint32_t n_states, n_pairs, n_entries, longest_row;
    const uint32_t *first_pair;  /* n_states + 1; a terminal state has no pairs */
    const uint32_t *first_entry; /* n_pairs + 1; no row is empty */
    const uint32_t *next;        /* n_entries; n_states is the sink, which is worth 0 */
    const double *probability;   /* n_entries, positive; the true ones of a row sum to 1 */
    const double *reward;        /* n_pairs */
    const double *worth;         /* n_states: of each terminal state; NULL if all are 0 */
    double gamma;
    interval possible; /* no policy's values lie outside it; only the search relies on that */
    bool ends;         /* some row leads to the sink, or some state is terminal */
    bool rows_sorted;  /* if not, a row may also repeat a state */
    const struct row_sharing *sharing; /* mostly NULL: base/sharing.h */

    /* Besides DATA_ERROR: the absolute error of any reward but an exact 0, and the relative error
     * of any subnormal probability. */
    double reward_slack, subnormal_error;
    double added_error;          /* what a reduction has added to DATA_ERROR */
    const bool *reward_is_noise; /* n_pairs, or NULL: its terms cancel to within their rounding */

    scratch owned; /* the arrays that are not borrowed */
} problem;

/* The relative error of a probability or reward. Of the probability of staying in the same state,
 * `added_error` is an absolute error instead. */
static inline double data_error(const problem *p) {
    return DATA_ERROR + p->added_error;
}

/* A copy of `parent` that owns nothing. */
problem problem_borrow(const problem *parent);
void problem_free(problem *p);

/* Covers the states on all cores, in ranges with equal numbers of entries. Returns their number. */
uint32_t parallel_states(const problem *p, range_task *task, void *context);

/* The values that any policy can have, given the range of the rewards. */
interval possible_values(const problem *p, interval rewards);

/* A problem with the rows of `parent`, no worths, and the returned rewards for the caller to fill.
 * NULL when out of memory. Free it either way. */
double *problem_with_new_rewards(problem *p, const problem *parent);

static inline bool is_terminal(const problem *p, uint32_t state) {
    return p->first_pair[state] == p->first_pair[state + 1];
}

/* Whether no state has a choice, as when a policy is evaluated. */
bool is_chain(const problem *p);

/* A state's entries, over all its pairs, end where the next state's begin. */
static inline uint32_t first_entry_of(const problem *p, uint32_t state) {
    return p->first_entry[p->first_pair[state]];
}

static inline uint32_t row_length(const problem *p, uint32_t pair) {
    return p->first_entry[pair + 1] - p->first_entry[pair];
}

static inline double worth_of(const problem *p, uint32_t state) {
    return p->worth ? p->worth[state] : 0;
}

/* Whether `pair` counts as earning nothing when it is repeated for ever. */
static inline bool earns_nothing(const problem *p, uint32_t pair) {
    return p->reward[pair] == 0 || (p->reward_is_noise && p->reward_is_noise[pair]);
}

static inline double slack_of(const problem *p, uint32_t pair) {
    bool exact = p->reward[pair] == 0 && !(p->reward_is_noise && p->reward_is_noise[pair]);
    return exact ? 0 : p->reward_slack;
}

#define FOR_EACH_PAIR(pair, p, state)                                                              \
    for (uint32_t pair = (p)->first_pair[state]; (pair) < (p)->first_pair[(state) + 1]; (pair)++)
#define FOR_EACH_ENTRY(entry, p, pair)                                                             \
    for (uint32_t entry = (p)->first_entry[pair]; (entry) < (p)->first_entry[(pair) + 1]; (entry)++)

#endif
