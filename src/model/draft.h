/* A model as a reader collects it: columns in any order, not yet checked. Building turns those
 * same columns into the model, so a large model that comes sorted is never copied. */
#ifndef MODEL_DRAFT_H
#define MODEL_DRAFT_H

#include "model/schedule.h"

/* A row is a run of outcomes of one state and action. A zeroed struct is an empty draft. Fill it
 * with draft_add, or hand over whole columns from base/memory.h. */
typedef struct model_draft {
    uint32_t n_states, n_actions; /* above every entry of `state` and `action` */
    uint32_t n_rows, n_outcomes;
    uint32_t row_capacity, outcome_capacity; /* for draft_add */

    uint32_t *state, *action; /* n_rows */
    uint32_t *stage;          /* n_rows, or NULL; building makes it of a column with that role */
    uint32_t *first;          /* n_rows + 1, rising from 0 to n_outcomes */
    double *row_reward;       /* n_rows, or NULL; needs `unique_rows` */
    bool *unavailable;        /* n_rows, or NULL; needs `unique_rows` */

    uint32_t *next;      /* n_outcomes, each perhaps with OUTCOME_DONE */
    double *probability; /* n_outcomes */
    double *reward;      /* n_outcomes; NULL where there is `row_reward`, or no reward at all */

    stage_rewards stage_rewards; /* needs `unique_rows` */

    further_column *further;
    uint32_t n_further;

    bool *terminal; /* n_states, or NULL */
    double *worth;  /* n_states, or NULL */
    labels *state_labels, *action_labels;

    bool unique_rows;   /* two rows of one pair are refused, rather than joined */
    bool minimize;      /* +Infinity marks an unavailable action, rather than -Infinity */
    bool holds_counts;  /* of observations, in place of probabilities; a pair with none is
                           unavailable */
    bool holds_rates;   /* in continuous time, in place of probabilities */
    bool holds_costs;   /* in place of rewards, which gives a `reward_rate` the other sign */
    bool keep_outcomes; /* for model_outcomes_of */
} model_draft;

typedef enum draft_field {
    DRAFT_NOWHERE,
    DRAFT_PAIR,         /* a row's state and action */
    DRAFT_DISTRIBUTION, /* a row's probabilities as a whole */
    DRAFT_PROBABILITY,
    DRAFT_NEXT,
    DRAFT_REWARD
} draft_field;

/* Where a fault is, for the reader to turn into a pointer or a line. */
typedef struct draft_place {
    draft_field field;
    uint32_t state, action, next, stage;
    uint32_t row, outcome; /* as they were given, before any sorting */
    uint32_t position;     /* of the outcome in its row */
} draft_place;

/* These fail when out of memory or past LIMIT_TRANSITIONS. */
bool draft_reserve(model_draft *draft, uint32_t rows, uint32_t outcomes, mdpd_error *error);
bool draft_start_row(model_draft *draft, uint32_t state, uint32_t action, mdpd_error *error);
bool draft_grow_outcomes(model_draft *draft, mdpd_error *error);
/* After the last row. */
bool draft_set_unavailable(model_draft *draft, uint32_t row, mdpd_error *error);
/* After n_states is known. */
bool draft_set_terminal(model_draft *draft, uint32_t state, double worth, mdpd_error *error);

/* ---- further.c */

/* An empty column, which lasts until the next is added or dropped. NULL on failure. */
further_column *draft_add_further(model_draft *draft, further_role role, label name,
                                  mdpd_error *error);
void draft_drop_further(model_draft *draft, uint32_t index);
/* Cuts it, or fills it up with blanks. It then has room for one more. */
bool further_set_length(further_column *column, uint32_t length, mdpd_error *error);
/* Gives each column one value an outcome. */
bool draft_fit_further(model_draft *draft, mdpd_error *error);
/* The column with this role, and its values; or NULL. */
further_column *draft_column(const model_draft *draft, further_role role);
double *draft_further(const model_draft *draft, further_role role);

/* For loops over the columns. With none the list is NULL, to which C forbids adding even 0. */
static inline further_column *draft_further_end(const model_draft *draft) {
    return draft->n_further ? draft->further + draft->n_further : draft->further;
}

static inline bool further_set(further_column *column, uint32_t outcome, double value,
                               mdpd_error *error) {
    if ((column->length != outcome || outcome == column->capacity) &&
        !further_set_length(column, outcome, error))
        return false;
    column->values[column->length++] = value;
    return true;
}

/* ---- Adding outcomes, and building. */

/* Adds to the last row. */
static inline bool draft_add_outcome(model_draft *draft, uint32_t next, double probability,
                                     double reward, mdpd_error *error) {
    if (draft->n_outcomes == draft->outcome_capacity && !draft_grow_outcomes(draft, error))
        return false;
    draft->next[draft->n_outcomes] = next;
    draft->probability[draft->n_outcomes] = probability;
    draft->reward[draft->n_outcomes] = reward;
    draft->first[draft->n_rows] = ++draft->n_outcomes;
    return true;
}

static inline bool draft_ends_with(const model_draft *draft, uint32_t state, uint32_t action) {
    uint32_t rows = draft->n_rows;
    return rows && draft->state[rows - 1] == state && draft->action[rows - 1] == action;
}

/* Starts a row unless the last one is of the same pair. */
static inline bool draft_add(model_draft *draft, mdpd_outcome outcome, mdpd_error *error) {
    bool continues = draft_ends_with(draft, outcome.state, outcome.action);
    return (continues || draft_start_row(draft, outcome.state, outcome.action, error)) &&
           draft_add_outcome(draft, outcome.next | (outcome.done ? OUTCOME_DONE : 0),
                             outcome.probability, outcome.reward, error);
}

/* Checks the draft and makes the model of it. Either way, draft_free is all that is left to do;
 * after a failure the draft still has its labels. */
mdpd_model *draft_build(model_draft *draft, draft_place *place, mdpd_error *error);

void draft_free(model_draft *draft);

#endif
