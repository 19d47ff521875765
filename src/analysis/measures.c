#include "analysis/measures.h"

#include "base/clock.h"
#include "base/error.h"
#include "model/column.h"
#include "model/measures.h"

#include <math.h>
#include <string.h>

const double *measure_final_values(const mdpd_model *model, const mdpd_options *options,
                                   uint32_t measure) {
    const model_measure *of = &model->measures->list[measure];
    return of->is_reward && !model->unweighted ? options->final_values : of->final_values;
}

static mdpd_options options_for(const allowance *left, const mdpd_model *model,
                                const mdpd_options *options, uint32_t measure) {
    mdpd_options side = side_options(options);
    side.tolerance = options->tolerance;
    side.time_limit = fmax(0, left->deadline - clock_seconds());
    side.monitor.progress = NULL;
    side.temperature = 0; /* a measure holds no entropy */
    side.final_values = measure_final_values(model, options, measure);
    /* A given policy has no use for a direction, but it says which infinity is allowed. */
    for (uint32_t state = 0; side.final_values && state < model->n_states; state++)
        if (isinf(side.final_values[state]))
            side.minimize = side.final_values[state] > 0;
    if (side.criterion == MDPD_REACH) {
        side.criterion = side.horizon ? MDPD_FINITE_HORIZON : MDPD_TOTAL;
        side.gamma = 1;
    }
    return side;
}

mdpd_solution *policy_measure(const allowance *left, const mdpd_model *model,
                              const mdpd_options *options, const mdpd_policy *policy,
                              uint32_t measure, const double *guess, mdpd_error *error) {
    mdpd_model *paid = model_of_measure(model, measure, error);
    if (!paid)
        return NULL;
    mdpd_model view = *paid;
    if (options->criterion == MDPD_REACH)
        view.goal = (model_goal){0};
    mdpd_options side = options_for(left, model, options, measure);
    side.initial_values = guess;
    mdpd_evaluation *evaluation = mdpd_evaluate(&view, &side, policy, false, error);
    mdpd_solution *earned = evaluation ? take(evaluation->earned) : NULL;
    if (!earned && error->code == MDPD_INVALID && !error->line) {
        const char *name = model_measure_name(model, measure);
        error_set(error, error->code, "/measures", "the measure %s: %s",
                  label_to_text(label_of_name(name, strlen(name))).text, error->detail);
    }
    mdpd_evaluation_free(evaluation);
    mdpd_model_free(paid);
    return earned;
}

mdpd_policy policy_of_solution(const mdpd_solution *solution) {
    if (solution->policy_probabilities_by_stage)
        return (mdpd_policy){NULL, solution->policy_probabilities_by_stage, true};
    if (solution->policy_probabilities)
        return (mdpd_policy){NULL, solution->policy_probabilities, false};
    return (mdpd_policy){solution->policy_by_stage ? solution->policy_by_stage : solution->policy,
                         NULL, solution->policy_by_stage != NULL};
}
