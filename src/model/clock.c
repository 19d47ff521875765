#include "model/clock.h"

#include "base/limits.h"
#include "base/memory.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* Whether a word of the name, however its words are joined, starts at `at` and is this one. */
static bool is_word(const char *name, const char *at, const char *word) {
    const unsigned char *first = (const unsigned char *)at;
    return at > name && (!isalpha(first[-1]) || (islower(first[-1]) && isupper(*first))) &&
           strncasecmp(at, word, strlen(word)) == 0 &&
           (!isalpha(first[strlen(word)]) ||
            (islower(first[strlen(word) - 1]) && isupper(first[strlen(word)])));
}

static bool is_unit_of_time(const char *name, const char *at) {
    static const char *const units[] = {"s",     "sec",  "second", "min",   "minute", "h",
                                        "hr",    "hour", "d",      "day",   "wk",     "week",
                                        "month", "yr",   "year",   "annum", "time"};
    at += strspn(at, " _-.");
    if (is_word(name, at, "unit") || is_word(name, at, "of"))
        return is_unit_of_time(name, at + (tolower((unsigned char)*at) == 'u' ? 4 : 2));
    for (size_t i = 0; i < sizeof units / sizeof *units; i++)
        if (is_word(name, at, units[i]))
            return true;
    return false;
}

bool names_a_rate(const char *name) {
    for (const char *at = name; *at; at++) {
        if (is_word(name, at, "rate") && strchr("([", at[4 + strspn(at + 4, " ")]))
            return true; /* it is the last word, but for a unit */
        if ((*at == '/' && is_unit_of_time(name, at + 1)) ||
            (is_word(name, at, "per") && is_unit_of_time(name, at + 3)))
            return true;
    }
    return false;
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
