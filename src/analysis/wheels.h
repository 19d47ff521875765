/* Everything that an episode draws at random, as alias tables (Walker 1977): a draw takes the same
 * time and touches one or two slots, however many outcomes there are. */
#ifndef ANALYSIS_WHEELS_H
#define ANALYSIS_WHEELS_H

#include "analysis/policy.h"
#include "base/limits.h"

/* Set beside OUTCOME_DONE in a state that has no actions. */
#define TARGET_TERMINAL 0x40000000u
#define TARGET_ENDS (OUTCOME_DONE | TARGET_TERMINAL)
_Static_assert(LIMIT_STATES < TARGET_TERMINAL, "a state leaves two bits free");

typedef struct slot {
    union {
        double share;       /* while the wheel is being balanced */
        uint64_t threshold; /* a draw that lands here moves on, unless its fraction is below this */
    };
    int32_t to_alias; /* the distance that it then moves */
    uint32_t target;  /* a state with its flags, or a pair */
    double reward;
} slot;

typedef struct wheel {
    uint32_t first, count; /* slots */
} wheel;

typedef struct wheels {
    slot *slots;
    wheel start;
    wheel *of_pair;  /* its outcomes; empty for a pair that is never taken */
    wheel *of_state; /* stages x states: its pairs if `draws`, else the outcomes of its one pair */
    uint32_t *pair;  /* stages x states, as in a rule */
    size_t stride;   /* from one stage to the next; 0 if all are alike */
    bool draws;
} wheels;

/* Free them even on failure. */
bool wheels_build(wheels *built, const mdpd_model *model, const mdpd_episodes *episodes,
                  uint32_t horizon, mdpd_error *error);
void wheels_free(wheels *built);

/* A draw in two halves, so that the slot can be fetched in between. */
typedef struct spin {
    const slot *landed;
    uint64_t fraction;
} spin;

static inline spin spin_wheel(const slot *slots, wheel which, uint64_t random) {
    unsigned __int128 position = (unsigned __int128)random * which.count;
    return (spin){slots + which.first + (uint64_t)(position >> 64), (uint64_t)position};
}

/* A mask, since a branch here cannot be predicted. */
static inline const slot *spin_result(spin drawn) {
    return drawn.landed + (drawn.landed->to_alias & -(drawn.fraction >= drawn.landed->threshold));
}

#endif
