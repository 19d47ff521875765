#include "model/clock.h"

#include "base/limits.h"
#include "base/memory.h"

#include <string.h>
#include <strings.h>

bool names_a_rate(const char *name) {
    size_t length = strlen(name), suffix = strlen("_rate");
    return length > suffix && strcasecmp(name + length - suffix, "_rate") == 0;
}

bool is_usable_time(double duration_or_rate) {
    return duration_or_rate == 0 ||
           (duration_or_rate >= 1 / LIMIT_TIME && duration_or_rate <= LIMIT_TIME);
}

bool model_has_losses(const mdpd_model *model) {
    const model_clock *clock = &model->clock;
    bool found = !clock->reward_rate && model->reward_min < 0;
    for (uint32_t pair = 0; clock->reward_rate && pair < model->n_pairs; pair++)
        found |= model->reward[pair] + clock->reward_rate[pair] * mean_time_of(clock, pair) < 0;
    return found;
}

static bool keep_pairs(const mdpd_model *model, const mdpd_model *base, double **column) {
    const double *all = *column;
    if (!all)
        return true;
    double *kept = *column = mem_new(double, model->n_pairs);
    for (uint32_t state = 0; kept && state < model->n_states; state++)
        for (uint32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++)
            kept[pair] = all[model_find_pair(base, state, model->action[pair])];
    return kept;
}

bool clock_keep_pairs(mdpd_model *model, const mdpd_model *base) {
    return keep_pairs(model, base, &model->clock.rate) &&
           keep_pairs(model, base, &model->clock.duration) &&
           keep_pairs(model, base, &model->clock.reward_rate);
}

void clock_free(const model_clock *clock, const model_clock *lent) {
    mem_free(clock->rate == lent->rate ? NULL : clock->rate);
    mem_free(clock->duration == lent->duration ? NULL : clock->duration);
    mem_free(clock->reward_rate == lent->reward_rate ? NULL : clock->reward_rate);
}

size_t clock_bytes(const mdpd_model *model) {
    size_t by_pair = has_clock(model) + (model->clock.reward_rate != NULL);
    return sizeof(double) *
           (by_pair * model->n_pairs + (model->outcomes.duration ? model->n_transitions : 0));
}
