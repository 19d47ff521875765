/* What a request may not ask together, since it has no meaning or no proof. docs/questions.md has
 * the same table. */
#ifndef FORMATS_PAIRINGS_H
#define FORMATS_PAIRINGS_H

#include "model/model.h"

#include <jansson.h>
#include <mdpd/solve.h>

typedef enum feature {
    FEATURE_WEIGHTS,
    FEATURE_MEASURES, /* their values, as `include` or `measures` asks */
    FEATURE_OCCUPANCY,
    FEATURE_STATIONARY,
    FEATURE_DISTRIBUTION,
    FEATURE_OPTIMAL_ACTIONS,
    FEATURE_MORE_VALUES, /* q_values or values_by_stage */
    FEATURE_Q_BY_STAGE,
    FEATURE_LEARNING,
    FEATURE_NATURE_ROWS,
    FEATURE_CONSTRAINTS,
    FEATURE_TEMPERATURE,
    FEATURE_UNCERTAINTY,  /* intervals, l1_radius or confidence */
    FEATURE_CLOCK,        /* rates or durations */
    FEATURE_STAGES,       /* data that varies by stage */
    FEATURE_INFINITE_END, /* some final value is infinite */

    FEATURE_DISCOUNTED,
    FEATURE_TOTAL,
    FEATURE_AVERAGE,
    FEATURE_REACH,
    FEATURE_GOAL,
    FEATURE_HORIZON,
    FEATURE_NO_HORIZON,
    FEATURE_NO_START,

    FEATURE_EVALUATE,
    FEATURE_SIMULATE,
    FEATURE_SWEEP,
    FEATURE_FRONTIER,
    FEATURE_COUNT
} feature;

typedef struct pairing_facts {
    const json_t *members;
    const mdpd_model *model;
    const mdpd_options *options;
    const char *operation; /* may be NULL */
    /* A stored model's and a definition's, which `members` shares; each may be NULL. */
    const json_t *defaults[2];
} pairing_facts;

/* Refuses the first pairing in the table that the request has, and says what does work. */
bool check_pairings(const pairing_facts *facts, mdpd_error *error);
/* Whether it could be added to the request. */
bool pairing_is_allowed(feature added, const pairing_facts *facts);

#endif
