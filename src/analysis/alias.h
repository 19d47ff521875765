/* Everything that an episode draws at random, as alias tables (Walker 1977): a draw takes the same
 * time and touches one or two slots, however many outcomes there are. */
#ifndef ANALYSIS_ALIAS_H
#define ANALYSIS_ALIAS_H

#include "analysis/policy.h"
#include "base/limits.h"

/* Set beside OUTCOME_DONE in a state that has no actions. */
#define TARGET_TERMINAL 0x40000000u
#define TARGET_ENDS (OUTCOME_DONE | TARGET_TERMINAL)
_Static_assert(LIMIT_STATES < TARGET_TERMINAL, "a state leaves two bits free");

typedef struct alias_slot {
    union {
        double share;       /* while the table is being balanced */
        uint64_t threshold; /* a draw that lands here moves on, unless its fraction is below this */
    };
    int32_t to_alias; /* the distance that it then moves */
    uint32_t target;  /* a state with its flags, or a pair */
    double reward;
} alias_slot;

typedef struct alias_table {
    uint32_t first, count; /* slots */
} alias_table;

typedef struct alias_tables {
    alias_slot *slots;
    double *durations; /* one a slot of the pairs' tables; NULL unless outcomes have their own */
    alias_table start;
    alias_table *of_pair;  /* its outcomes; empty for a pair that is never taken */
    alias_table *of_state; /* stages x states: its pairs if `draws`, else its pair's outcomes */
    uint32_t *pair;        /* stages x states, as in a rule */
    size_t stride;         /* from one stage to the next; 0 if all are alike */
    bool draws;
} alias_tables;

/* Free them even on failure. */
bool alias_tables_build(alias_tables *built, const mdpd_model *model, const mdpd_episodes *episodes,
                        uint32_t horizon, mdpd_error *error);
/* Only `start`, whose states have no flags. False when out of memory. */
bool alias_tables_build_start(alias_tables *built, const mdpd_model *model,
                              const mdpd_episodes *episodes);
void alias_tables_free(alias_tables *built);

/* A draw in two halves, so that the slot can be fetched in between. */
typedef struct alias_draw {
    const alias_slot *landed;
    uint64_t fraction;
} alias_draw;

static inline alias_draw alias_draw_begin(const alias_slot *slots, alias_table which,
                                          uint64_t random) {
    unsigned __int128 position = (unsigned __int128)random * which.count;
    return (alias_draw){slots + which.first + (uint64_t)(position >> 64), (uint64_t)position};
}

/* A mask, since a branch here cannot be predicted. */
static inline const alias_slot *alias_draw_result(alias_draw drawn) {
    return drawn.landed + (drawn.landed->to_alias & -(drawn.fraction >= drawn.landed->threshold));
}

#endif
