/* What a temperature and uncertain probabilities need. A request has met formats/pairings.c before,
 * which names the clash; a caller of the library has not. */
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
    if (has_clock(model) ||
        (options->criterion != MDPD_DISCOUNTED && options->criterion != MDPD_FINITE_HORIZON))
        return fail_at(
            error, "/temperature",
            "a temperature needs a gamma below 1 or a horizon, in steps of equal length");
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
    return (options->criterion != MDPD_TOTAL && options->criterion != MDPD_AVERAGE &&
            !model->stages && !has_clock(model)) ||
           fail_at(error, options->criterion == MDPD_TOTAL ? "/gamma" : key,
                   "uncertain probabilities need a gamma below 1, a horizon or the criterion "
                   "\"reach\", in steps of equal length that do not vary by stage");
}

bool check_general(const mdpd_model *model, const mdpd_options *given, mdpd_error *error) {
    const mdpd_options options = with_implied_options(*given);
    return check_temperature(model, &options, error) && check_sets(model, &options, error);
}
