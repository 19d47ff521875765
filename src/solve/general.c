/* A call with a temperature or with uncertain probabilities, for the best policy or a given one. */
#include "solver/criteria/general.h"
#include "base/error.h"
#include "model/column.h"
#include "model/row.h"
#include "solve/layered.h"
#include "solve/options.h"
#include "solve/sets.h"

typedef struct general_call {
    call *job;
    const soft_operator *soft;       /* NULL under the plain maximum */
    const q_table *table;            /* of the last backup */
    const layered_operator *layered; /* NULL where the model has rows */
} general_call;

/* The pairs of the last backup. */
static const mdpd_model *choices_of(const general_call *work) {
    return work->layered ? &work->layered->stage->choices : work->job->model;
}

static bool weigh_given(void *context, uint32_t stage, double *weights) {
    const general_call *work = context;
    const given_policy *given = work->job->given;
    const mdpd_model *choices = choices_of(work);
    if (!given->weigh(given->context, choices, stage, weights, work->job->error))
        return false;
    for (uint32_t state = 0; state < choices->n_states; state++) {
        exact_sum sum = {0};
        FOR_EACH_PAIR (pair, choices, state)
            exact_add(&sum, weights[pair]);
        FOR_EACH_PAIR (pair, choices, state)
            weights[pair] /= exact_value(sum);
    }
    return true;
}

static policy_source source_of(general_call *work) {
    return (policy_source){work->job->given ? weigh_given : NULL, work};
}

/* ---- The probabilities of logit choice */

static bool draws_actions(const call *job) {
    return job->options->temperature > 0 && !job->given;
}

/* Of one stage of an mdpd_policy. */
static size_t weight_count(const mdpd_model *model) {
    return pairs_vary(model) ? (size_t)model->n_states * model->n_actions : model->n_pairs;
}

static void copy_probabilities(const general_call *work, bool by_action, double *out) {
    const mdpd_model *choices = choices_of(work);
    const double *weights = (const double *)work->soft->weights.data;
    size_t actions = work->job->model->n_actions;
    if (!by_action) {
        memcpy(out, weights, choices->n_pairs * sizeof *out);
        return;
    }
    memset(out, 0, weight_count(work->job->model) * sizeof *out);
    for (uint32_t state = 0; state < choices->n_states; state++)
        FOR_EACH_PAIR (pair, choices, state)
            out[state * actions + choices->action[pair]] = weights[pair];
}

static bool allocate_probabilities(const call *job) {
    mdpd_solution *s = job->solution;
    size_t stages = job->keeps_each_policy ? horizon_of(job->options) : 0;
    return !draws_actions(job) ||
           ((s->policy_probabilities = mem_new(double, job->model->n_pairs)) &&
            (!stages || (s->policy_probabilities_by_stage =
                             mem_alloc(stages, weight_count(job->model) * sizeof(double)))));
}

/* A solution has room only for the pairs of stage 0. */
static void keep_last_backup(const general_call *work, uint32_t stage) {
    mdpd_solution *s = work->job->solution;
    if (stage && pairs_vary(work->job->model)) {
        mem_free(take(s->q_values));
        mem_free(take(s->optimal_actions));
        mem_free(take(s->policy_probabilities));
    }
    if (s->q_values)
        memcpy(s->q_values, work->table->q_values, work->job->model->n_pairs * sizeof(double));
    if (s->policy_probabilities)
        copy_probabilities(work, false, s->policy_probabilities);
}

/* ---- Under a horizon */

static void keep_general_stage(void *context, const iterate *at, bool is_last_solved) {
    const general_call *work = context;
    const mdpd_model *model = work->job->model;
    double *by_stage = work->job->solution->policy_probabilities_by_stage;
    keep_stage(work->job, at, false);
    if (work->job->solution->q_values_by_stage)
        keep_q_values_at(work->job, at->stage, choices_of(work), work->table->q_values);
    if (by_stage)
        copy_probabilities(work, pairs_vary(model), by_stage + at->stage * weight_count(model));
    if (!is_last_solved)
        return;
    keep_last_backup(work, at->stage);
    if (by_stage && at->stage)
        memmove(by_stage, by_stage + at->stage * weight_count(model),
                work->job->solution->stages * weight_count(model) * sizeof *by_stage);
}

static bool solve_by_layers(general_call *work) {
    layered_operator layered = {0};
    soft_operator soft = {0};
    const double *last = open_layers(work->job, &layered);
    if (last)
        soft = soft_operator_over(&layered.op, &layered.table, work->job->options->temperature,
                                  source_of(work));
    *work = (general_call){work->job, &soft, &layered.table, &layered};
    bool solved = last && solve_stages_by(work->job, &soft.op, last, keep_general_stage, work);
    buffer_free(&soft.weights);
    layered_operator_close(&layered);
    return solved;
}

/* ---- With rows */

static bool run_criterion(general_call *work, general_operator *t, settings how) {
    call *job = work->job;
    if (horizon_of(job->options)) {
        const double *last = as_maximised(job, job->options->final_values, job->model->n_states);
        return !job->owned.failed && solve_stages_by(job, t->op, last, keep_general_stage, work);
    }
    bool solved = job->options->criterion == MDPD_REACH
                      ? solve_robust_reach(&job->control, t, job->sign, how, &job->result)
                      : solve_general_discounted(&job->control, t, how, &job->result);
    if (solved)
        keep_last_backup(work, 0);
    return solved;
}

static bool solve_by_rows(general_call *work, posed_sets *posed, settings how) {
    call *job = work->job;
    const mdpd_options *options = job->options;
    problem *rows = &posed->sets.rows;
    double most_bonus = options->temperature * log(job->model->n_actions);
    rows->possible.high += most_bonus > 0 && rows->gamma < 1 ? most_bonus / (1 - rows->gamma) : 0;
    general_operator t;
    bool solved = general_operator_open(&t, &posed->sets, options->temperature, source_of(work));
    *work = (general_call){job, &t.soft, &t.robust.table, NULL};
    solved = solved && run_criterion(work, &t, how) &&
             (!options->nature_model || !t.robust.chosen ||
              (job->solution->nature_model =
                   model_under_nature(job->model, posed, t.robust.chosen, job->error)));
    general_operator_close(&t);
    return solved;
}

bool solve_generally(call *job, settings how) {
    general_call work = {.job = job};
    if (!allocate_probabilities(job))
        return false;
    if (job->model->stages)
        return solve_by_layers(&work);
    posed_sets posed;
    bool solved = pose_sets(&posed, job) && solve_by_rows(&work, &posed, how);
    if (solved && job->options->criterion == MDPD_REACH)
        job->only_clamps =
            !job->options->horizon || job->given || !sets_keep_their_graph(&posed.sets);
    posed_sets_free(&posed);
    return solved;
}
