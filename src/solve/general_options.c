/* What a temperature and uncertain probabilities go with. docs/questions.md has the table. */
#include "base/error.h"
#include "base/limits.h"
#include "model/clock.h"
#include "solve/options.h"

#include <math.h>

static bool check_temperature(const mdpd_model *model, const mdpd_options *options,
                              mdpd_error *error) {
    if (!(options->temperature >= 0 && options->temperature <= LIMIT_VALUE))
        return fail_at(error, "/temperature", "temperature must be from 0 to %g", LIMIT_VALUE);
    if (options->temperature == 0)
        return true;
    if (options->criterion != MDPD_DISCOUNTED && options->criterion != MDPD_FINITE_HORIZON)
        return fail_at(error, "/temperature",
                       "a temperature does not go with the criterion \"%s\"; use a gamma below 1, "
                       "or a horizon",
                       mdpd_criterion_names[options->criterion]);
    if (has_clock(model))
        return fail_at(error, "/temperature",
                       "a temperature does not go with rates or durations; leave it out, or give "
                       "the model in steps of equal length");
    return check_size_of_reward(options, options->temperature * log(model->n_actions + 1.0),
                                "/temperature", error);
}

static bool check_sets(const mdpd_model *model, const mdpd_options *options, mdpd_error *error) {
    if (!(options->l1_radius >= 0 && options->l1_radius <= 2))
        return fail_at(error, "/l1_radius", "l1_radius must be from 0 to 2");
    if (!(options->confidence >= 0 && options->confidence < 1))
        return fail_at(error, "/confidence", "confidence must be below 1, such as 0.95");
    const char *key = options->confidence > 0  ? "/confidence"
                      : options->l1_radius > 0 ? "/l1_radius"
                                               : "";
    if (has_intervals(model) + (options->l1_radius > 0) + (options->confidence > 0) > 1)
        return fail_at(error, key,
                       "give only one of l1_radius, confidence, and the columns lower and upper");
    if (!is_robust(model, options))
        return true;
    if (options->confidence > 0 && !was_counted(model))
        return fail_at(error, key,
                       "confidence needs observations: a count column, or one row for each; with "
                       "probabilities, give l1_radius");
    if (options->criterion == MDPD_TOTAL || options->criterion == MDPD_AVERAGE)
        return fail_at(error, options->criterion == MDPD_TOTAL ? "/gamma" : "/criterion",
                       "uncertain probabilities do not go with the criterion \"%s\"; use a gamma "
                       "below 1, a horizon, or the criterion \"reach\"",
                       mdpd_criterion_names[options->criterion]);
    return !(model->stages || has_clock(model)) ||
           fail_at(error, key,
                   "uncertain probabilities do not go with %s; give the model in steps of equal "
                   "length, with any stage as a part of the state",
                   model->stages ? "data that varies by stage" : "rates or durations");
}

bool check_general(const mdpd_model *model, const mdpd_options *given, mdpd_error *error) {
    const mdpd_options options = with_implied_options(*given);
    return check_temperature(model, &options, error) && check_sets(model, &options, error);
}
