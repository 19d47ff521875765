/* A measure is a named amount that each step pays, as it does the reward. Any weighted sum of them
 * can be the reward of a model that shares the rows. */
#ifndef MODEL_MEASURES_H
#define MODEL_MEASURES_H

#include "model/model.h"

/* Each part means what its like does for the reward of a model. An amount may be NaN or infinite,
 * which is a fault only once the measure is used. */
typedef struct pair_amounts {
    double *amount; /* n_pairs */
    bool *is_noise;
    double slack;
    double *worth;
    double *by_outcome; /* of model_outcomes_of; NULL where each pays the amount of its pair */
} pair_amounts;

typedef struct model_measure {
    char *name;
    pair_amounts paid;    /* empty where the request has no use for it */
    double *final_values; /* n_states, or NULL */
    bool is_reward;       /* it is the model's own reward or cost, so `paid` is empty */
    bool is_cost;         /* and of those two, the second */
    bool is_incidental;   /* a column such as `id`, which is reported only if it is named */
} model_measure;

struct measure_set {
    const mdpd_model *owner; /* whose pairs these are by; a derived model may have fewer */
    model_measure *list;
    uint32_t count;
    /* For an owner that has no amounts by pair, as one with `stages` has not: does the work of
     * model_weighted. The result is freed by mdpd_model_free. */
    mdpd_model *(*weigh)(const mdpd_model *owner, double own, const double *weights,
                         mdpd_error *error);
    void *context; /* for that: one block from base/memory.h, or NULL */
};

/* The result lasts until the next call. Its `paid` is for the caller to fill. */
model_measure *model_add_measure(mdpd_model *model, const char *name, mdpd_error *error);
void measure_set_free(measure_set *measures);
size_t measure_set_bytes(const measure_set *measures);

static inline uint32_t model_count_measures(const mdpd_model *model) {
    return model->measures ? model->measures->count : 0;
}

static inline const char *model_measure_name(const mdpd_model *model, uint32_t measure) {
    return model->measures->list[measure].name;
}

/* LABEL_MISSING if there is none. Letter case matters only between two that differ in it alone. */
uint32_t model_find_measure(const mdpd_model *model, const char *name, size_t length);
/* Whether it is the model's reward, or a part of that which is paid by unit of time. */
bool model_measure_is_own(const mdpd_model *model, uint32_t measure);
/* Whether all its amounts are numbers. */
bool model_measure_is_usable(const mdpd_model *model, uint32_t measure);

/* The model whose reward and worth are `own` times those of `model`, plus the measures times
 * `weights`, which has one for each. It takes time by the pairs, and its `reward_slack` counts the
 * rounding. It is not for simulation. Free it with mdpd_model_free, before `model`. */
mdpd_model *model_weighted(const mdpd_model *model, double own, const double *weights,
                           mdpd_error *error);
/* The same for one measure alone. */
mdpd_model *model_of_measure(const mdpd_model *model, uint32_t measure, mdpd_error *error);
/* The model for a request's `weights`, in which each outcome pays its own weighted sum. Where the
 * reward is no measure, the worths of terminal states are the objective's, and stay. */
mdpd_model *model_with_objective(const mdpd_model *model, const double *weights, mdpd_error *error);

#endif
