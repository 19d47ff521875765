/* Which linear solver a search uses. It starts with Richardson iteration, which needs no
 * preparation. Where that proves slow, it turns to substitution if the model runs in stages, and
 * else to incomplete LU. After any setback it turns to the direct solver, once that costs no more
 * than has been spent in vain. Progress is counted in work, never by the clock, so answers repeat.
 */
#ifndef SOLVER_SEARCH_STRATEGY_H
#define SOLVER_SEARCH_STRATEGY_H

#include "solver/linear/direct.h"
#include "solver/linear/ilut.h"

/* What is known of an order in which the chain flows. */
typedef enum flow_order {
    ORDER_UNKNOWN,
    ORDER_NOT_NUMBERED, /* the states' own numbers are none */
    ORDER_BY_VALUE,     /* nor are there stages, so the values must serve */
    ORDER_BY_STAGE
} flow_order;

typedef struct strategy {
    const iterate *at;  /* its last backup led to the equation */
    const double *base; /* that its values are corrections to, or NULL */
    bool is_chain;      /* the problem leaves nothing to choose */
    chain chain;

    linear_solver *method; /* one of these four */
    linear_solver richardson, substitution;
    ilut incomplete;
    direct exact;

    uint32_t *order; /* NULL until needed: the states, upstream first */
    flow_order flow;

    double spent;   /* on all equations, with the backups between */
    double granted; /* to the direct solver from the start */
    double first_residual, diameter;
    double richardson_until; /* if set: incomplete LU failed, and waits until this much is spent */
    unsigned ilut_failures;
    scratch owned;
} strategy;

/* It allocates nothing yet, and must not be moved. */
void strategy_open(strategy *s, const iterate *at);
void strategy_close(strategy *s);

/* Before the first step. */
void strategy_choose_first(strategy *s, const control *c);

/* After that, where every step will have the same links, and so needs no order of its own. */
void strategy_expect_one_pattern(strategy *s);

/* The next three return false when out of memory. */

/* Makes the method ready for the chain. It may have to pick another, which with `exact_only` it
 * leaves unprepared. */
bool strategy_prepare(strategy *s, equation *e, bool exact_only);

/* Solves a prepared equation, and picks the method for the next. A solution that cannot be trusted
 * is replaced by zeros. */
bool strategy_solve(strategy *s, equation *e);

/* Allocates `order`. With `by_value`, fills it from the values, unless it is that of the stages. */
bool strategy_have_order(strategy *s, bool by_value);

/* Only exact steps can bring the bound down, so they are worth several times what was spent. */
void strategy_insist_on_direct(strategy *s);

/* The search is going round in circles, which exact steps cannot do. */
void strategy_note_setback(strategy *s);

static inline bool strategy_uses(const strategy *s, mdpd_method method) {
    return s->method->name == method;
}

/* The problem is so small that nothing is quicker than exact steps. */
bool is_always_direct(const problem *p);

/* Of building incomplete factors and using them once. */
double factored_step_work(const strategy *s);

/* The share of states whose action the last backup changed. A first backup counts them all. */
static inline double share_changed(const strategy *s) {
    return s->is_chain ? 0 : (double)s->at->last.policy_changes / s->at->op->n_states;
}

bool policy_is_steady(const strategy *s);

#endif
