/* Further columns of numbers, beside the probability and the reward. Every reader brings them to
 * the draft in the same way, and only their role tells them apart. */
#ifndef MODEL_FURTHER_H
#define MODEL_FURTHER_H

#include <stdbool.h>
#include <stdint.h>

typedef enum further_role {
    FURTHER_STAGE,
    FURTHER_DURATION,
    FURTHER_RATE,
    FURTHER_REWARD_RATE,
    FURTHER_COST_RATE,
    FURTHER_LOWER,
    FURTHER_UPPER,
    FURTHER_MEASURE /* any number of them, under the caller's names: measures.h */
} further_role;

extern const char *const further_names[FURTHER_MEASURE];

static inline bool further_replaces_probability(further_role role) {
    return role == FURTHER_RATE || role == FURTHER_LOWER || role == FURTHER_UPPER;
}

/* Of a draft. Its arrays are from base/memory.h. */
typedef struct further_column {
    further_role role;
    char *name;     /* as the caller spells it */
    double *values; /* one an outcome */

    /* While it is read, it may be shorter than the draft. `blank` fills the gaps. */
    uint32_t length, capacity;
    double blank;

    /* Of a measure. */
    bool is_by_row;     /* `values` has one a row; needs `unique_rows` */
    bool is_incidental; /* as in model_measure */
    double *worth;      /* n_states, or NULL */
} further_column;

#endif
