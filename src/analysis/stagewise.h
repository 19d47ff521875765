/* Episodes of a model with no rows. All the episodes of a wave take each step together, so
 * that a stage is read once a wave. Each draws from its own stream, so it comes out the same in any
 * wave. */
#ifndef ANALYSIS_STAGEWISE_H
#define ANALYSIS_STAGEWISE_H

#include "analysis/lockstep.h"

typedef struct stagewise_wave {
    const mdpd_model *model;
    const mdpd_policy *policy;
    const episode_plan *plan; /* of its tables, only `start`; its trajectories have room to fill */
    const allowance *left;
    uint32_t first, count; /* episodes */

    /* Out. The first two are void unless the status is MDPD_OPTIMAL. */
    uint32_t cut_short;
    uint64_t total_length;
    mdpd_status status;
} stagewise_wave;

/* False after a fault of the model or the policy at some stage, or when out of memory. */
bool stagewise_run(stagewise_wave *wave, mdpd_error *error);

#endif
