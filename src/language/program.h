/* A compiled model: variables, and expressions of them that describe one step. It is immutable, so
 * threads may share it; to add nodes, work on an expr_graph_copy.
 *
 * Every variable is a counter: a whole number that runs over consecutive values. For a domain
 * `a..b` that is the user's value; for a list it is the position, and `value` looks the value up.
 * Variables are numbered: the stage, the states, the actions, and then the draws. Within each role
 * they are in the order declared, and each depends only on those before it. */
#ifndef LANGUAGE_PROGRAM_H
#define LANGUAGE_PROGRAM_H

#include "language/law.h"

#define STAGE_VARIABLE 0

typedef struct program_variable {
    const char *name; /* such as "stock[1]" */
    source_place place;
    expr_id counter; /* its OP_VARIABLE node, whose bounds hold for every state */
    expr_id value;   /* what its name stands for */

    /* ---- States and actions. The counter runs from `first` to `last`, which are whole. For an
     * action they may use the stage, the state and earlier actions, and may fail. */
    expr_id first, last;
    /* The values in the order of the counter. NULL for an action whose domain is not constant; such
     * a list may give one value twice, which is then one action. */
    const expr_table *domain;

    /* ---- States: the position of the next value in `domain`, a fault if it has none. */
    expr_id next;

    /* ---- Actions: the `require` lines between this variable and the next. Where it is false,
     * nothing that comes later is needed. */
    expr_id allowed;

    /* ---- Draws. */
    law law;
    variable_set given; /* all that its law depends on, also through other draws */
} program_variable;

typedef struct program_measure {
    const char *name;
    expr_id amount;
    source_place place;
    bool is_reward;       /* the line for the reward or the cost, which alone has these: */
    expr_id worth, final; /* as in the program */
} program_measure;

typedef enum clock_kind {
    CLOCK_STEPS, /* each takes one unit of time */
    CLOCK_RACE,
    CLOCK_DURATION
} clock_kind;

/* As in model/clock.h. Only a duration may use draws. */
typedef struct program_clock {
    clock_kind kind;
    expr_id time;        /* the positive rate of all events together, or the duration */
    expr_id reward_rate; /* with the sign of the reward */
    source_place place, reward_rate_place;
} program_clock;

typedef struct program {
    expr_graph graph;

    program_variable *variables;
    uint32_t first_state, first_action, first_draw, n_variables; /* first_state is 1 */
    variable_set states, actions, draws;

    /* Of the state alone: where it is false, there is no such state. */
    expr_id exists;
    /* Of the stage and the state. A terminal state has no actions, and only there is `worth`
     * needed. `final` is NO_EXPR if absent; its stage is the horizon. */
    expr_id terminal, worth, final;

    /* Of any variable. Where `done` is true the reward counts, and no next value is needed. */
    expr_id reward, done;
    bool is_cost;
    program_measure *measures;
    uint32_t n_measures;
    source_place exists_place, reward_place, worth_place, final_place, end_place;

    program_clock clock;

    /* The first use of `stage` that matters to the model; line 0 if there is none. */
    source_place stage_place;

    uint32_t *start; /* a position for each state variable, or NULL */
    source_place start_place;

    /* A policy that came with the request: a value for each action variable, from the stage and the
     * state. NULL if there is none. */
    expr_id *rule;
    source_place rule_place;
} program;

/* Makes the reward, the worth and the final value `own` times what they are, plus the measures
 * times `weights`. */
bool program_weigh(program *model, double own, const double *weights, mdpd_error *error);
/* One to be weighed, which borrows all but its nodes from `original`. NULL on failure. */
program *program_copy(const program *original, mdpd_error *error);

void program_free(program *model);
size_t program_bytes(const program *model);

/* `uses`, with all that the laws of its draws depend on. */
variable_set program_closure(const program *model, variable_set uses);

static inline bool program_draws_duration(const program *model) {
    return sets_meet(expr_at(&model->graph, model->clock.time)->uses, model->draws);
}

static inline bool program_uses_stage(const program *model) {
    return model->stage_place.line != 0;
}

#endif
