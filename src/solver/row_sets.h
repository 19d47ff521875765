/* A problem whose probabilities may be uncertain: each pair has a set of rows, from which nature
 * picks one, whatever it picks for the others. */
#ifndef SOLVER_ROW_SETS_H
#define SOLVER_ROW_SETS_H

#include "solver/problem.h"

/* Bounds that sum to 1 as decimals can miss it by this much as doubles. So what is left of a row's
 * probability counts as none if it is no more. */
#define LEAST_SHARE 0x1p-52

typedef struct row_sets {
    problem rows; /* each is a member of its set; its `owned` serves the arrays below too */

    /* At most one kind of set. With neither, the rows are certain. */
    const double *lower, *upper; /* n_entries: intervals */
    const double *shift;         /* n_pairs: L1 balls; the probability that may move, radius / 2 */

    const double *pay;  /* n_entries: earned besides the pair's reward; NULL if there is none */
    double largest_pay; /* in size */
    double favour;      /* 1 if nature maximises too, and -1 if it minimises */
} row_sets;

static inline bool is_uncertain(const row_sets *s) {
    return s->lower || s->shift;
}

/* The ordinary problem with the probabilities `chosen`, which has an entry for each of the rows'
 * and their padding, and may hold zeros. It borrows. False when out of memory; free it either way.
 */
bool fix_rows(problem *fixed, const row_sets *s, const double *chosen);

/* ---- Sets that are put together from the pairs of others, a state at a time. Nothing is earned
 * in them but `pay`, which starts as zeros, and `worth`. */

typedef struct sets_writer {
    row_sets sets;
    uint32_t *first_pair, *first_entry, *next;
    uint32_t *origin; /* one a pair: which it is a copy of, or NONE */
    double *probability, *lower, *upper, *shift, *pay, *worth;
} sets_writer;

typedef struct sets_size {
    uint32_t states, pairs, entries;
} sets_size;

/* False when out of memory. Free `sets.rows` either way. */
bool sets_writer_open(sets_writer *out, const row_sets *like, sets_size room, bool pays);
/* Each next state `s` becomes `index[s]`, the sink too. Returns the copy's first entry. */
uint32_t sets_copy_pair(sets_writer *out, const row_sets *from, uint32_t pair,
                        const uint32_t *index);
void sets_end_state(sets_writer *out, double worth);

/* The sets of a policy, for a problem with no rewards or discount. It takes `choice` or, if that is
 * NULL, draws by `weights`: then a state with several pairs moves to a new state for each, numbered
 * after the others. False when out of memory; free `sets.rows` either way. */
bool sets_of_policy(sets_writer *out, const row_sets *from, const uint32_t *choice,
                    const double *weights);

/* Copies the rows of derived sets to those of their origins, or back. */
void copy_chosen_back(const sets_writer *derived, const double *chosen, const row_sets *from,
                      double *of_origins);
void copy_chosen_forth(const sets_writer *derived, double *chosen, const row_sets *from,
                       const double *of_origins);

#endif
