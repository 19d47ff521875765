/* What one step of a model with a clock (model/clock.h) is worth under a discount. */
#ifndef SOLVE_TIMED_STEPS_H
#define SOLVE_TIMED_STEPS_H

#include "model/clock.h"
#include "solver/scratch.h"

#include <mdpd/solve.h>

/* With t the time that a step takes, Q = reward + discount x (weight . values), less a gain times
 * `length`. All but `weight` have an entry a pair. */
typedef struct timed_steps {
    const mdpd_model *model;
    double *reward;       /* expected, and discounted to the step's start */
    double *length;       /* 1 - E gamma^t; without a discount, E t */
    double *discount;     /* E gamma^t, or 1 where `weight` holds it */
    const double *weight; /* one an entry: its probability, or that times its own discount */

    double added_error;    /* for any reduction that is made of these: docs/theory.md */
    double reward_slack;   /* this and the next are as in a model */
    bool *reward_is_noise; /* may be NULL */
} timed_steps;

/* The discount by unit of time: -log(gamma), which may be infinite. */
double discount_rate_of(const mdpd_options *options);

/* The arrays are `owner`'s. False when out of memory. */
bool timed_steps_find(timed_steps *steps, scratch *owner, const mdpd_model *model,
                      const mdpd_options *options);

/* One a pair, for the caller to free; NULL when out of memory. `gain` may be NULL. */
double *timed_q_values(const timed_steps *steps, const double *values, const double *gain);

#endif
