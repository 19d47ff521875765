/* A program written out as an mdpd_model, on all cores and the same on any number of them. */
#ifndef LANGUAGE_FLAT_FLAT_H
#define LANGUAGE_FLAT_FLAT_H

#include "language/program.h"
#include "language/watch.h"
#include "model/model.h"

/* A program's states and actions, numbered: the same at every stage. It borrows the program.
 *
 * A state's code is its place in the whole product of the domains, the first variable slowest.
 * States are numbered in the order of their codes. */
typedef struct flat_space flat_space;

typedef struct flat_scope {
    uint32_t horizon; /* the stages, where the program uses `stage` */
    /* Unless NULL, only the states that these codes can reach, at any stage. */
    const uint64_t *starts;
    size_t n_starts;
} flat_scope;

/* This is quick where no `require` drops states and action domains are constant. */
flat_space *flat_space_new(const program *model, flat_scope scope, const watch *limits,
                           mdpd_error *error);
void flat_space_free(flat_space *space);

uint32_t flat_states(const flat_space *space);
/* Rising; NULL where the states are the whole product. */
const uint64_t *flat_state_codes(const flat_space *space);
/* NO_STATE if there is none. */
uint32_t flat_find_state(const flat_space *space, uint64_t code);
#define NO_STATE UINT32_MAX
/* Actions are the whole product of these, which hold all that any state allows. A chain has one. */
uint32_t flat_actions(const flat_space *space);
const expr_table *flat_action_domain(const flat_space *space, uint32_t variable);
/* The state variables alone, for reading a start. NULL when out of memory. */
variables *flat_state_variables(const program *model);
/* New labels by variable, for the caller to free. A chain's actions get NULL. */
bool flat_labels(const flat_space *space, labels **states, labels **actions, mdpd_error *error);

/* An expression of the stage and the state, such as `final`, for each state. A fault is refused. */
bool flat_evaluate(const flat_space *space, expr_id node, uint32_t stage, double *values,
                   mdpd_error *error);

/* `final`, at this horizon, for each state. */
bool flat_final_values(const flat_space *space, uint32_t horizon, double *values,
                       mdpd_error *error);

/* Of a program with a rule: whether it differs by stage, and its action in each state, or
 * MDPD_NO_ACTION. Whether the state allows that action is not checked. */
bool flat_rule_uses_stage(const flat_space *space);
bool flat_follow_rule(const flat_space *space, uint32_t stage, uint32_t *actions,
                      mdpd_error *error);

/* Sets the worth of the states that are terminal at this stage, and leaves the other entries. */
bool flat_read_worth(const flat_space *space, uint32_t stage, double *values, mdpd_error *error);

typedef struct flat_pairs {
    uint32_t count;
    uint32_t *first_pair; /* states + 1 */
    uint32_t *action;     /* rising within a state */
    double *worth;        /* of each state; NULL if the program has no terminal ones */
    /* A column with padded lanes for each state and action variable; the first is at index 0. */
    double *counters[LIMIT_VARIABLES];
} flat_pairs;

/* With `keeps_forbidden`, the last action's `allowed` is not applied. Free them even on failure. */
bool flat_list_pairs(const flat_space *space, uint32_t stage, bool keeps_forbidden,
                     const watch *limits, flat_pairs *pairs, mdpd_error *error);
void flat_pairs_free(flat_pairs *pairs);

/* Expands this one state. False, with the message, if it has a fault. */
bool flat_check_state(const flat_space *space, uint32_t stage, uint32_t state, mdpd_error *error);
/* The same at stage 0 for one action, or for all if it is MDPD_NO_ACTION. */
bool flat_check_pair(const flat_space *space, uint32_t state, uint32_t action, const watch *limits,
                     mdpd_error *error);

typedef struct flat_size {
    double pairs, transitions; /* of the model, after outcomes with one next state are merged */
    double operations;         /* of the evaluator, to expand it */
    bool is_exact;             /* or else scaled up from a sample of the states */
} flat_size;

/* From a sample of the states, in about a millisecond. Faults there are reported. */
bool flat_estimate(const flat_space *space, uint32_t stage, const watch *limits, flat_size *size,
                   mdpd_error *error);

/* Exactly, with every fault found, where that takes about a second; or else the estimate. */
bool flat_measure(const flat_space *space, uint32_t stage, const watch *limits, flat_size *size,
                  mdpd_error *error);

/* The model of one stage, or 0. One that is too large is refused from its estimate. */
mdpd_model *flat_expand(const flat_space *space, uint32_t stage, const watch *limits,
                        mdpd_error *error);
/* With only the pair of each state's action; or all, where that is MDPD_NO_ACTION. No action
 * variable may range over a list that varies. */
mdpd_model *flat_expand_under(const flat_space *space, const uint32_t *actions, const watch *limits,
                              mdpd_error *error);
/* Whether a model of this size is within the limits. */
bool flat_may_fit(const flat_space *space, flat_size size);
/* Gives this program's rewards to the model of one that differs in nothing else. `model` is the
 * space's, and is of no use afterwards. */
bool flat_renew_rewards(mdpd_model *expanded, program *model, const flat_space *space,
                        const watch *limits, mdpd_error *error);

/* Lets the model of stage 0 be simulated, while the watch's monitor lasts. Where that needs the
 * program and its space, it takes them and leaves NULL. */
bool flat_offer_outcomes(mdpd_model *expanded, program **model, flat_space **space,
                         const watch *limits, mdpd_error *error);

#endif
