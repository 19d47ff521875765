/* What the algorithms work on: a model, or something derived from one, always to be maximised.
 * The arrays are laid out as in model/model.h. */
#ifndef SOLVER_PROBLEM_H
#define SOLVER_PROBLEM_H

#include "model/model.h"
#include "solver/scratch.h"

/* No state, pair or component. */
#define NONE UINT32_MAX

typedef struct problem {
    uint32_t n_states, n_pairs, n_entries, longest_row;
    const uint32_t *first_pair, *first_entry, *next;
    const double *probability, *reward, *worth;
    double gamma;
    bool ends;        /* value can leak to the sink or to a state with no pairs */
    bool rows_sorted; /* if not, a row may also repeat a state */

    double reward_slack;     /* any reward may be off by this much, besides its relative error */
    const double *shortfall; /* NULL, or one a pair: its true reward may also be this much lower */

    scratch owned; /* the arrays that are not borrowed from the model or a parent problem */
} problem;

/* All of these return false when out of memory, and the problem is to be freed either way. */

/* `sign` is -1 to minimise. */
bool problem_from_model(problem *p, const mdpd_model *model, double gamma, double sign);

/* The problem whose values are those of `parent` less `base`: each reward becomes that pair's
 * advantage, rounded up. It is summed from differences between neighbours, so its error follows
 * those and not the values, which are larger by as much as the number of steps that count.
 * `base` has a 0 for the sink, and the worth of each state with no pairs; `parent` has no
 * shortfall. */
bool problem_rebase(problem *p, const problem *parent, const double *base);

/* What `pair` earns over one step if values are `base`, less its state's value. */
typedef struct advantage {
    double estimate, error; /* the error leaves out the problem's slack and shortfall */
} advantage;

advantage advantage_of(const problem *p, uint32_t state, uint32_t pair, const double *base);

/* A copy of `parent` that owns nothing. */
problem problem_borrow(const problem *parent);

void problem_free(problem *p);

static inline bool is_terminal(const problem *p, uint32_t state) {
    return p->first_pair[state] == p->first_pair[state + 1];
}

/* A state's entries, over all its pairs, end where the next state's begin. */
static inline uint32_t first_entry_of(const problem *p, uint32_t state) {
    return p->first_entry[p->first_pair[state]];
}

static inline double worth_of(const problem *p, uint32_t state) {
    return p->worth ? p->worth[state] : 0;
}

#define FOR_EACH_PAIR(pair, p, state)                                                              \
    for (uint32_t pair = (p)->first_pair[state]; (pair) < (p)->first_pair[(state) + 1]; (pair)++)
#define FOR_EACH_ENTRY(entry, p, pair)                                                             \
    for (uint32_t entry = (p)->first_entry[pair]; (entry) < (p)->first_entry[(pair) + 1]; (entry)++)

#endif
