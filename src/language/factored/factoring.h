/* The work of turning a program into factors. Private to this folder.
 *
 * The variables are eliminated one at a time, actions first. At each, cut.c decides which values
 * are carried past it, edges.c lists the factor, and split.c makes axes of what its edges lead to.
 * All memory is the pool's, unless it says otherwise. */
#ifndef LANGUAGE_FACTORED_FACTORING_H
#define LANGUAGE_FACTORED_FACTORING_H

#include "base/buffer.h"
#include "language/flat/flat.h"
#include "language/kernel.h"
#include "model/factors.h"

typedef struct node_list {
    expr_id *items;
    uint32_t count;
} node_list;

/* An axis with the value that each of its coordinates gives to some nodes. */
typedef struct live_axis {
    uint32_t id, extent;
    node_list nodes;
    double *values; /* [node][coordinate] */
} live_axis;

/* The cells of some axes, the first slowest. One more than the live axes is room for a counter. */
typedef struct grid {
    uint32_t count;
    const live_axis *axes[MOST_AXES + 1];
} grid;

/* A variable's turn. */
typedef struct turn {
    const program_variable *variable;
    node_list arguments;    /* of its law; or the ends of an action's domain */
    expr_id allowed, digit; /* of an action */
    uint32_t digit_stride, n_digits;
} turn;

/* A value that edges carry, as one digit of their keys: `code - low`, or `range` for a fault. */
typedef struct carried {
    expr_id node, code;
    double low;
    uint32_t range, radix;
    const double *values; /* of each digit; NULL where they are the code's own */
    uint32_t reader;      /* the turn that first needs it */
    int32_t place;        /* as in factor_axis */
    bool is_new;          /* it uses this turn's variable */
} carried;

typedef struct factor_plan {
    factor_kind kind;
    const turn *turn; /* NULL for a factor with one edge a row, which only recodes its axes */
    grid rows;
    node_list terms;
    carried *columns;
    uint32_t n_columns;
} factor_plan;

typedef struct factoring {
    const program *model;
    const flat_space *space;
    const watch *limits;
    mdpd_error *error;
    expr_graph graph; /* a copy, to add nodes to */
    arena pool;

    turn *turns; /* from 1: the actions, and then the draws that are needed */
    uint32_t n_turns, n_actions;
    uint32_t turn_of_variable[LIMIT_VARIABLES]; /* 0 for a state variable */
    node_list outcome;                          /* each next position, and `done` */
    node_list terms;                            /* of the reward, that are still to be paid */

    grid live;
    buffer axes, chain; /* of factor_axis and factor, which outlast the pool */
    reward_bounds rewards;
    bool may_fail;
    bool has_faulty_guard; /* a domain or a `require` fails somewhere */

    /* In multiplications of a sweep: what the factors so far take to build and to solve with;
     * and how often a solve applies a choice and a chance. */
    double work, backups, sweeps;
    bool is_discounted;
    const factor_plan *listed; /* the factor that is not yet in the chain, or NULL */
    double listed_edges;
    double flat_work; /* from a sample of the states; 0 until that is needed */
    double too_many;  /* the entries of a table or factor that does not fit, or 0 */
    bool declines;    /* it failed with no error, since the flat model is the better or only one */
} factoring;

/* Each step below returns false after setting the error or `declines`. */

static inline bool decline(factoring *job) {
    job->declines = true;
    return false;
}

/* Of a state variable. */
static inline double first_counter(const program *model, uint32_t variable) {
    return expr_at(&model->graph, model->variables[variable].first)->constant;
}

/* Of an action variable, whose values in all states are `domain`. */
static inline double counter_of_first_digit(const program_variable *of, const expr_table *domain) {
    return of->value == of->counter ? domain->low : 0;
}

/* ---- schedule.c: sets the turns, the outcome, the terms and the first live axes. */
bool schedule_turns(factoring *job);
/* Gives this turn to a later draw, if that keeps the table much smaller. */
bool reconsider_turn(factoring *job, uint32_t index);
/* 1 where there is no cycle, or it is very long. 0 when out of memory. */
uint32_t find_period(const program *model);

/* ---- turns.c: adds the factors of one turn; after the last, those that pay what is left. */
bool take_turn(factoring *job, uint32_t index);
/* cut.c: about how many times larger the table would be after that turn. */
bool measure_growth(factoring *job, uint32_t index, double *growth);

/* ---- cost.c */

/* Whether this much more is within the budget. If not, it declines. */
bool can_afford(factoring *job, double work);
/* Of a factor with this many cases to evaluate and edges to keep, on the live axes. */
double work_of_factor(factoring *job, const factor_plan *plan, double cases, double edges);
/* Of passing over a table in each backup and sweep. Both are INFINITY for what does not fit. */
double work_of_table(factoring *job, double cells);
void open_budget(factoring *job, double gamma, uint32_t horizon);
/* Once the chain is whole: declines if the flat model is better after all. */
bool settle_cost(factoring *job, model_factors *made);
/* Whether the flat model is so small that nothing could be gained. */
bool is_surely_small(const program *model, const flat_space *space);

/* ---- grid.c */

double grid_cells(const grid *over);
axis_list grid_axes(const grid *over);
/* The nodes of all its axes, in order. Its items are NULL when out of memory. */
node_list grid_nodes(factoring *job, const grid *over);
/* Fills a column for each of those, with padded lanes. */
void grid_fill(const grid *over, size_t first, size_t count, double *const *columns);
/* The sum of the terms in every cell, which the caller frees. `bounds` may be NULL. */
double *grid_evaluate(factoring *job, const grid *over, node_list terms, reward_bounds *bounds);
/* Adds the other columns to the first, and raises each term's gain and loss in `extremes`. */
void add_up_terms(double *const *columns, uint32_t n_terms, size_t count, double *extremes);
void add_extremes(reward_bounds *bounds, const double *extremes, uint32_t n_terms);

/* ---- edges.c */

#define FAULTY_KEY UINT32_MAX

/* Fills the factor's rows. Its targets are keys: the columns' digits, the first slowest. */
bool list_edges(factoring *job, const factor_plan *plan, factor *made);

/* ---- split.c: turns those keys into cells of new axes, which take the place of those read. */
bool split_targets(factoring *job, const factor_plan *plan, factor *made);
/* Gives the axis its id. */
bool add_axis(factoring *job, live_axis *axis, int32_t place);

/* ---- sampler.c */
step_sampler *open_program_sampler(const program *model, const flat_space *space);

#endif
