/* The way back from a uniformised model: its values are in ticks under the average criterion, and
 * its Q-values are those of taking an action for one tick alone. */
#include "base/error.h"
#include "base/team.h"
#include "model/column.h"
#include "solve/uniformize.h"
#include "solver/kernel.h"

static bool is_cancelled(void *context) {
    const mdpd_monitor *monitor = &((const uniformized *)context)->given.monitor;
    return monitor->cancelled && monitor->cancelled(monitor->context);
}

static void pass_on_progress(void *context, const mdpd_step *step, double target) {
    const uniformized *made = context;
    mdpd_step shown = *step;
    shown.tracked = made->tracked;
    for (uint32_t i = 0; i < step->n_tracked; i++)
        made->tracked[i] = made->value_unit * step->tracked[i];
    made->given.monitor.progress(made->given.monitor.context, &shown, target);
}

mdpd_monitor uniformized_monitor(uniformized *made) {
    if (made->value_unit == 1 || !made->given.monitor.progress)
        return made->given.monitor;
    made->tracked = scratch_new(&made->owned, double, made->given.n_track);
    return (mdpd_monitor){is_cancelled, pass_on_progress, made};
}

static void scale(double *values, size_t count, double unit) {
    for (size_t i = 0; unit != 1 && i < count; i++)
        values[i] *= unit;
}

/* A gap between Q-values is `length / tick` times that of one tick. */
static void mark_optimal_actions(const uniformized *made, const double *q_values,
                                 const mdpd_solution *solution) {
    const mdpd_model *model = &made->model;
    double sign = made->given.minimize ? -1 : 1;
    for (uint32_t state = 0; state < model->n_states; state++) {
        double best = -INFINITY;
        FOR_EACH_PAIR (pair, model, state)
            best = larger(best, sign * q_values[pair]);
        double doubt = 2 * (solution->error_bound + model->added_error * fabs(best));
        FOR_EACH_PAIR (pair, model, state)
            solution->optimal_actions[pair] = model->action[pair] == solution->policy[state] ||
                                              sign * q_values[pair] >= best - doubt;
    }
}

bool uniformized_lift(const uniformized *made, mdpd_solution *solution, mdpd_error *error) {
    if (!solution)
        return true;
    solution->criterion = made->given.criterion;
    scale(solution->values, made->model.n_states, made->value_unit);
    for (size_t i = 0; i < solution->history_length; i++)
        scale((double *)solution->history[i].tracked, solution->history[i].n_tracked,
              made->value_unit);
    /* Under the average criterion the bound is by unit of time, as the reduced gaps are. */
    bool marks = solution->optimal_actions && !solution->gain;
    if (made->tick == 0 || !(solution->q_values || marks))
        return true;
    double *q_values = timed_q_values(&made->steps, solution->values, solution->gain);
    if (!q_values)
        return fail_memory(error);
    if (marks)
        mark_optimal_actions(made, q_values, solution);
    if (solution->q_values)
        memcpy(solution->q_values, q_values, made->model.n_pairs * sizeof *q_values);
    mem_free(q_values);
    return true;
}

mdpd_solution *solve_in_time(const mdpd_model *model, const mdpd_options *options,
                             mdpd_error *error) {
    uniformized made;
    team_enter();
    mdpd_solution *solution = uniformize(&made, model, options, error)
                                  ? mdpd_solve(&made.model, &made.options, error)
                                  : NULL;
    if (!uniformized_lift(&made, solution, error))
        mdpd_solution_free(take(solution));
    team_leave();
    uniformized_close(&made);
    return solution;
}
