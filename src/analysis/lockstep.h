/* Episodes that advance in lockstep, so that one's wait for memory is spent on the others. Each
 * draws from its own stream, so it comes out the same in any group. */
#ifndef ANALYSIS_LOCKSTEP_H
#define ANALYSIS_LOCKSTEP_H

#include "analysis/alias.h"

#include <float.h>
#include <math.h>

enum {
    GROUP_LANES = 128
};

/* What all the episodes of a simulation share. */
typedef struct episode_plan {
    alias_tables tables;
    uint64_t seed;
    double gamma;
    uint32_t steps;
    uint32_t horizon;                   /* 0 if there is none */
    const double *worth, *final_values; /* one a state, or NULL for zeros */

    const model_clock *clock; /* NULL if the model has none */
    double discount_rate;     /* by unit of its time */
    double last_discount;     /* below this, its episodes are cut short */
    double *times;            /* out: one an episode */

    const bool *goal;       /* one a state, or NULL */
    bool only_arrival_pays; /* the return is 1 or 0 */
    double miss;            /* else, that of an episode that ends outside the goal */

    bool is_average;               /* a return is by step, or by unit of time */
    double *returns;               /* out: one an episode */
    mdpd_trajectory *trajectories; /* out: the first episodes' `length` and `cut_short` */
    uint32_t n_trajectories;
} episode_plan;

/* Rounding would hold a discount at the least subnormal for ever, and those are slow. */
static inline double discount_after(double discount, double gamma) {
    return discount < DBL_MIN ? 0 : discount * gamma;
}

/* An infinite loss counts, however late it comes. */
static inline double discounted(double discount, double value) {
    return isinf(value) ? value : discount * value;
}

typedef struct lane {
    uint64_t stream;
    double earned;
    uint32_t state, episode;
    alias_draw drawn;
    double time, discount; /* where there is a clock */
} lane;

typedef struct lane_group {
    uint32_t active; /* the first so many lanes */
    uint32_t step;
    double discount;
    uint32_t cut_short; /* these two count the episodes that are over */
    uint64_t total_length;
    lane lanes[GROUP_LANES];
} lane_group;

void group_start(lane_group *group, const episode_plan *plan, uint32_t first_episode,
                 uint32_t count);
/* By this many steps, or until no lane is active. */
void group_advance(lane_group *group, const episode_plan *plan, uint32_t steps);

/* Runs an episode again, to write down its first `n_moves`. */
void replay_episode(const episode_plan *plan, const mdpd_model *model, uint32_t episode,
                    mdpd_trajectory *out);

#endif
