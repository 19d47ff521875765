/* A model whose steps take time: a semi-Markov decision process or, where those times are
 * exponential, one in continuous time. Its rows are the chances of the next jump, and its
 * `model_clock` says how long that takes. */
#ifndef MODEL_CLOCK_H
#define MODEL_CLOCK_H

#include "base/limits.h"
#include "model/model.h"

#include <math.h>

static inline bool has_clock(const mdpd_model *model) {
    return model->clock.rate || model->clock.duration;
}

static inline double mean_time_of(const model_clock *clock, uint32_t pair) {
    return clock->rate ? 1 / clock->rate[pair] : clock->duration[pair];
}

static inline double reward_rate_of(const model_clock *clock, uint32_t pair) {
    return clock->reward_rate ? clock->reward_rate[pair] : 0;
}

/* Whether a measure of this name is paid by unit of time, where there is a clock: `queue_rate`,
 * "Holding rate (EUR)", `cost_per_hour`, "Fuel (l/h)". */
bool names_a_rate(const char *name);

/* Whether the clock can take it: 0, or within LIMIT_TIME and its inverse. */
bool is_usable_time(double duration_or_rate);

static inline bool is_usable_reward_rate(double amount) {
    return fabs(amount) <= LIMIT_VALUE / LIMIT_TIME;
}

/* Whether some step has a negative reward, with what it earns over its time. */
bool model_has_losses(const mdpd_model *model);

/* For a model that has only some of the pairs of `base`, and so far its clock. False when out of
 * memory. */
bool clock_keep_pairs(mdpd_model *model, const mdpd_model *base);

/* Frees the arrays that are not `lent`. */
void clock_free(const model_clock *clock, const model_clock *lent);

size_t clock_bytes(const mdpd_model *model);

#endif
