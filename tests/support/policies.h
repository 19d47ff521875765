/* Random policies for toy models, and what they truly earn over a number of stages. */
#ifndef SUPPORT_POLICIES_H
#define SUPPORT_POLICIES_H

#include "support/oracle.h"

#include <mdpd/analysis.h>

enum {
    TOY_STAGES = 7
};

typedef struct toy_policy {
    toy_chances stages[TOY_STAGES]; /* the first alone counts, unless it is by stage */
    uint32_t actions[TOY_STAGES * TOY_STATES];
    double weights[TOY_STAGES * TOY_STATES * TOY_ACTIONS];
    mdpd_policy policy; /* points into the above */
} toy_policy;

/* A third of the seeds give fixed actions alone; in the rest, most states draw theirs. */
void toy_policy_random(toy_policy *made, const toy *model, const mdpd_model *built, uint64_t seed,
                       bool by_stage);

/* `values` comes in as those after the last stage. A NULL policy is the optimal one. */
void toy_earn_stages(const toy *model, const mdpd_options *options, const toy_policy *followed,
                     uint32_t stages, exact *values);

/* These fail the test unless the model is valid. */
mdpd_model *model_finish(mdpd_builder *builder);
mdpd_model *model_of(const mdpd_outcome *outcomes, size_t count);
#define MODEL_OF(...)                                                                              \
    model_of((mdpd_outcome[]){__VA_ARGS__},                                                        \
             sizeof((mdpd_outcome[]){__VA_ARGS__}) / sizeof(mdpd_outcome))

/* Rows of `width` random outcomes with random rewards, large enough to be split between cores. */
mdpd_model *scattered_model(uint32_t states, uint32_t actions, uint32_t width);

/* A monitor that cancels once it has been asked `*calls_left` times. */
mdpd_monitor cancel_after(int *calls_left);

#endif
