/* Episodes that advance in step, so that one's wait for memory is spent on the others. Each draws
 * from its own stream, so it comes out the same in any batch. */
#ifndef ANALYSIS_BATCH_H
#define ANALYSIS_BATCH_H

#include "analysis/wheels.h"

enum {
    BATCH_LANES = 128
};

/* What all the episodes of a simulation share. */
typedef struct course {
    wheels wheels;
    uint64_t seed;
    double gamma;
    uint32_t steps;
    uint32_t horizon;                   /* 0 if there is none */
    const double *worth, *final_values; /* one a state, or NULL for zeros */

    double *returns;               /* out: one an episode */
    mdpd_trajectory *trajectories; /* out: the first episodes' `length` and `cut_short` */
    uint32_t n_trajectories;
} course;

typedef struct lane {
    uint64_t stream;
    double earned;
    uint32_t state, episode;
    spin drawn;
} lane;

typedef struct batch {
    uint32_t active; /* the first so many lanes */
    uint32_t step;
    double discount;
    uint32_t cut_short; /* these two count the episodes that are over */
    uint64_t total_length;
    lane lanes[BATCH_LANES];
} batch;

void batch_start(batch *group, const course *plan, uint32_t first_episode, uint32_t count);
/* By this many steps, or until no lane is active. */
void batch_advance(batch *group, const course *plan, uint32_t steps);

/* Runs an episode again, to write down its first `n_moves`. */
void replay_episode(const course *plan, const mdpd_model *model, uint32_t episode,
                    mdpd_trajectory *out);

#endif
