/* The model as the solver and the writers see it: states, their pairs, and each pair's row. */
#ifndef MODEL_MODEL_H
#define MODEL_MODEL_H

#include "model/further.h"
#include "model/labels.h"

#include <mdpd/model.h>

/* A stored probability or expected reward is within this relative distance of the true one, which
 * is what the caller's doubles give in exact arithmetic, each row divided by its sum. The solver's
 * proofs rest on it. Of these five roundings, the builder may use four; the last is for mixing the
 * rows of a random policy. */
#define MODEL_RELATIVE_ERROR 0x1.4p-51

/* Arrays of entries can be read, though not used, this far past their end, by vector loads. */
#define MODEL_ENTRY_PADDING 8

/* Set in an outcome's next state when the outcome ends the episode. */
#define OUTCOME_DONE 0x80000000u

/* What can happen in each pair, before outcomes that share a next state are merged. */
typedef struct model_outcomes {
    uint32_t *first;     /* n_pairs + 1 */
    uint32_t *next;      /* a state, perhaps with OUTCOME_DONE; never the sink */
    double *probability; /* positive; those of a pair sum to 1 within rounding */
    double *reward;      /* NULL where each outcome pays the reward of its pair */
    double *duration; /* NULL where each outcome takes as long as its pair, or there is no clock */
} model_outcomes;

/* Accepts a zeroed struct. */
void model_outcomes_free(model_outcomes *outcomes);

/* Works outcomes out when they are wanted, for a model that would have too many to keep. */
typedef struct outcome_source outcome_source;
struct outcome_source {
    /* Pairs that are not `wanted` get none. The caller frees `outcomes`, even on failure. */
    bool (*list)(const outcome_source *self, const mdpd_model *model, const bool *wanted,
                 model_outcomes *outcomes, mdpd_error *error);
    void (*free)(outcome_source *self);
};

typedef struct stage_source stage_source;
typedef struct model_factors model_factors;
typedef struct model_schedule model_schedule;
typedef struct state_set state_set;
typedef struct measure_set measure_set;
typedef struct model_uncertainty model_uncertainty;

/* Set by mdpd_model_with_goal, and passed on to the chain that a policy induces. */
typedef struct model_goal {
    bool *states;     /* n_states, all terminal; NULL if there is no goal */
    bool may_be_done; /* some row leads to the sink, which is no goal */
    bool has_losses;  /* some reward is negative */
} model_goal;

/* How long steps take: clock.h. Each array has n_pairs entries, and all are NULL where every step
 * takes one unit of time. */
typedef struct model_clock {
    double *rate;        /* positive: a step takes an exponential time, and pays at its end */
    double *duration;    /* in place of that: the mean of a time that is paid for at its start */
    double *reward_rate; /* also paid, by unit of time, with the sign of `reward`; may be NULL */
    double rate_slack;   /* its absolute error, beyond MODEL_RELATIVE_ERROR */
} model_clock;

struct mdpd_model {
    uint32_t n_states, n_actions, n_pairs, n_entries;

    uint32_t *first_pair; /* n_states + 1; a terminal state has no pairs */
    double *worth;        /* n_states: the value of each state with no pairs; NULL if all are 0 */

    uint32_t *action;      /* n_pairs, rising within a state */
    double *reward;        /* n_pairs: finite, expected, with the caller's sign (a cost as given) */
    uint32_t *first_entry; /* n_pairs + 1; no row is empty */

    /* Within a row, `next` rises strictly and every probability is positive. All `done` outcomes
     * are one entry that leads to the sink, index n_states, worth 0; so every row sums to 1. */
    uint32_t *next;      /* n_entries */
    double *probability; /* n_entries */

    bool ends;                         /* some row leads to the sink, or some state has no pairs */
    uint32_t longest_row;              /* in entries */
    const struct row_sharing *sharing; /* borrowed, and mostly NULL: base/sharing.h */
    double reward_min, reward_max;

    /* Outcome rewards of both signs can cancel. `reward_slack` bounds the absolute error that this
     * adds to any reward but a 0 that is not noise. `reward_is_noise` (n_pairs, or NULL if none)
     * marks each reward that is within the rounding of its terms of zero but may not be zero, such
     * as 0.1 x 9 - 0.9 x 1. */
    double reward_slack;
    bool *reward_is_noise;
    double
        subnormal_error; /* what rescaling adds to the relative error of a subnormal probability */
    double added_error;  /* of a reduced model, as in solver/problem.h */

    model_clock clock;

    labels *state_labels, *action_labels; /* NULL where they are 0, 1, 2, ... */
    uint32_t n_transitions;               /* possible outcomes, counted before merging */
    model_outcomes outcomes;              /* read it through model_outcomes_of */
    outcome_source *outcome_source;       /* in their place; may be NULL */

    stage_source
        *stages; /* NULL, unless the data varies by stage and there are no rows: stages.h */

    const model_factors *factors; /* NULL, unless there are neither pairs nor rows: factors.h */

    model_schedule *schedule; /* NULL, unless these are the rows of all stages: schedule.h */

    state_set *state_sets; /* a list, or NULL: state_sets.h */
    model_goal goal;
    measure_set *measures;          /* may be NULL: measures.h */
    model_uncertainty *uncertainty; /* may be NULL: uncertainty.h */
    const mdpd_model *unweighted;   /* where weights made the reward: the model before them */
    const mdpd_model *lender; /* with a goal or weights: what is equal in both is the lender's */
};

label_text model_state_text(const mdpd_model *model, uint32_t state);
label_text model_action_text(const mdpd_model *model, uint32_t action);

/* Borrowed from the model, which must have been built with `keep_outcomes`. */
model_outcomes model_outcomes_of(const mdpd_model *model);

/* For a goal under a criterion that takes none. Always false. */
bool refuse_goal(mdpd_error *error);

#define MODEL_NO_PAIR UINT32_MAX

/* MODEL_NO_PAIR where the action is not available in the state. */
uint32_t model_find_pair(const mdpd_model *model, uint32_t state, uint32_t action);

/* The memory that the model holds. */
size_t model_bytes(const mdpd_model *model);

#endif
