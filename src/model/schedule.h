/* Rows that vary by stage. They are built as one model, in which a state may have an action several
 * times, and its schedule says which of those pairs hold at each stage. Only model_by_stage makes
 * of that a model to solve. */
#ifndef MODEL_SCHEDULE_H
#define MODEL_SCHEDULE_H

#include "base/buffer.h"
#include "model/model.h"
#include "model/start.h"

/* The stage of a row that holds wherever its state and action have none of their own. */
#define ANY_STAGE UINT32_MAX

typedef struct scheduled_pair {
    uint32_t state, action;
    uint32_t pair; /* MODEL_NO_PAIR where the action is forbidden */
    uint32_t row;  /* as it was given, for `stage_rewards` */
} scheduled_pair;

/* Rewards that vary by stage over rows that need not. An infinite one forbids its pair. */
typedef struct stage_rewards {
    double *amount; /* [stage][row], or NULL */
    uint32_t n_stages, n_rows;
} stage_rewards;

struct model_schedule {
    uint32_t count;
    uint32_t *stage;       /* rising */
    scheduled_pair *pairs; /* by state and action within a stage */
    bool *terminal;        /* n_states, or NULL. Any other state with no pair is absent there. */
    stage_rewards rewards; /* they add to the model's own, which are 0 until it is weighted */
};

void schedule_free(model_schedule *schedule);
size_t schedule_bytes(const mdpd_model *rows);

/* Fills `found` with the scheduled_pair of each action that is available at this stage, in order.
 * A model with no schedule has all its pairs at every stage. False when out of memory. */
bool list_stage(const mdpd_model *rows, uint32_t stage, buffer *found);

bool ends_at_every_stage(const mdpd_model *rows, uint32_t state);

/* Refuses a horizon in which the start, or some step, is in a state that has no row then. */
bool check_schedule(const mdpd_model *rows, uint32_t horizon, const start_states *start,
                    mdpd_error *error);

/* ---- row_stages.c */

/* The model with `stages` (stages.h) that these rows make. It takes `rows`, even on failure. */
mdpd_model *model_by_stage(mdpd_model *rows, mdpd_error *error);
/* The same, where `rows` outlasts the result. */
mdpd_model *model_lent_by_stage(const mdpd_model *rows, mdpd_error *error);
/* model_weighted, for one that those made. It takes `weighted`, the same sum for its rows.
 * `of_reward` is the weight of the measure that is the reward. */
mdpd_model *model_reweighted_by_stage(const mdpd_model *base, double own, double of_reward,
                                      mdpd_model *weighted, mdpd_error *error);

#endif
