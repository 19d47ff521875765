/* One link of a step at one stage: its cases, what each pays, and where each leads. */
#ifndef LANGUAGE_STAGED_LINK_H
#define LANGUAGE_STAGED_LINK_H

#include "language/flat/flat.h"
#include "language/staged/draw.h"

#define NO_CASE UINT32_MAX

/* Starts zeroed, but for `plan` and the draw's `limits`. */
typedef struct step_link {
    const link_plan *plan;
    draw_table draw;
    frame cases;
    frame nodes; /* the distinct values that its cases keep: the nodes of the next layer */
    buffer target, reward;
    double gains, losses; /* as in reward_bounds */
    uint32_t faulty;      /* the first case whose reward or landing is a fault, or NO_CASE */
} step_link;

/* These work on cases that have been computed, and return false when out of memory. */

bool link_add_up_rewards(step_link *link);
/* Makes the nodes of the next layer the targets. */
bool link_merge(step_link *link);
/* For the last link: makes landings the targets. */
bool link_land(step_link *link, const program *model, const flat_space *space);

static inline stage_edges link_edges(const step_link *link) {
    bool pays = link->gains > 0 || link->losses > 0;
    return (stage_edges){(const uint32_t *)link->target.data,
                         pays ? (const double *)link->reward.data : NULL};
}

void link_free(step_link *link);

#endif
