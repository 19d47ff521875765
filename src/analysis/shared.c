#include "analysis/shared.h"

#include "base/clock.h"
#include "model/column.h"
#include "solve/solve.h"

#include <math.h>

allowance allowance_of(const mdpd_options *options) {
    return (allowance){options->monitor, clock_seconds() + options->time_limit};
}

mdpd_status allowance_status(const allowance *left) {
    if (left->monitor.cancelled && left->monitor.cancelled(left->monitor.context))
        return MDPD_CANCELLED;
    return clock_seconds() > left->deadline ? MDPD_TIME_LIMIT : MDPD_OPTIMAL;
}

double allowance_seconds(const allowance *left) {
    return fmax(0, left->deadline - clock_seconds());
}

mdpd_solution *solve_within(const allowance *left, const mdpd_model *model, mdpd_options options,
                            bool each_policy, mdpd_error *error) {
    options.time_limit = allowance_seconds(left);
    return (each_policy ? mdpd_solve : solve_for_first_stage)(model, &options, error);
}

mdpd_solution *evaluate_within(const allowance *left, const mdpd_model *model, mdpd_options options,
                               const mdpd_policy *policy, mdpd_error *error) {
    options.time_limit = allowance_seconds(left);
    mdpd_evaluation *evaluation = mdpd_evaluate(model, &options, policy, false, error);
    mdpd_solution *earned = evaluation ? take(evaluation->earned) : NULL;
    mdpd_evaluation_free(evaluation);
    return earned;
}

mdpd_status status_of_both(mdpd_status first, mdpd_status second) {
    return first == MDPD_OPTIMAL || is_interruption(second) ? second : first;
}

mdpd_options side_options(const mdpd_options *options) {
    mdpd_options side = mdpd_default_options(options->gamma);
    side.criterion = options->criterion;
    side.discount_rate = options->discount_rate;
    side.minimize = options->minimize;
    side.horizon = options->horizon;
    side.final_values = options->final_values;
    side.temperature = options->temperature;
    side.l1_radius = options->l1_radius;
    side.confidence = options->confidence;
    side.nature_helps = options->nature_helps;
    side.monitor = options->monitor;
    return side;
}
