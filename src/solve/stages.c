/* A finite horizon's answer, stage by stage. */
#include "base/extremes.h"
#include "base/memory.h"
#include "model/column.h"
#include "model/row.h"
#include "solve/call.h"
#include "solve/layered.h"
#include "solver/criteria/finite_horizon.h"
#include "solver/operator/interleaved.h"
#include "solver/operator/max.h"
#include "solver/tuning.h"

static void keep_q_values(call *job, const iterate *at) {
    mdpd_solution *s = job->solution;
    if (!job->model->stages) {
        q_values_of(&job->problem, at->values, s->q_values);
    } else if (at->stage == 0 || !pairs_vary(job->model)) {
        memcpy(s->q_values, ((const layered_operator *)at->op)->q_values.data,
               job->model->n_pairs * sizeof(double));
    } else { /* a solution has room only for the pairs of stage 0 */
        mem_free(take(s->q_values));
        mem_free(take(s->optimal_actions));
    }
}

void keep_stage(void *context, const iterate *at, bool is_last_solved) {
    call *job = context;
    mdpd_solution *s = job->solution;
    size_t n = job->model->n_states, stage = at->stage;
    if (s->values_by_stage && !s->stages)
        translate_values(job, at->values, n, s->values_by_stage + (stage + 1) * n);
    if (s->values_by_stage)
        translate_values(job, at->improved, n, s->values_by_stage + stage * n);
    if (s->policy_by_stage)
        translate_choices(job, at->choice, s->policy_by_stage + stage * n);
    s->stages++;
    if (is_last_solved && s->q_values)
        keep_q_values(job, at);
}

static size_t cells_of_a_stage(const call *job) {
    return (size_t)job->model->n_states * job->model->n_actions;
}

void keep_q_values_at(const call *job, size_t stage, const mdpd_model *choices, const double *q) {
    size_t actions = job->model->n_actions;
    double *row = job->solution->q_values_by_stage + stage * cells_of_a_stage(job);
    bool is_chance = job->options->criterion == MDPD_REACH;
    for (uint32_t state = 0; state < choices->n_states; state++, row += actions) {
        for (size_t action = 0; action < actions; action++)
            row[action] = NAN;
        FOR_EACH_PAIR (pair, choices, state) {
            double value = is_chance ? clamped(q[pair], job->problem.possible) : q[pair];
            row[choices->action[pair]] = job->sign * value + 0.0;
        }
    }
}

static void keep_plain_stage(void *context, const iterate *at, bool is_last_solved) {
    call *job = context;
    mdpd_solution *s = job->solution;
    if (s->q_values_by_stage && job->model->stages) {
        const layered_operator *t = (const layered_operator *)at->op;
        keep_q_values_at(job, at->stage, &t->stage->choices, t->table.q_values);
    } else if (s->q_values_by_stage) {
        keep_q_values(job, at);
        keep_q_values_at(job, at->stage, job->model, s->q_values);
    }
    keep_stage(job, at, is_last_solved);
}

/* A stopped run has solved the last stages. They move to the front. */
static void drop_unsolved_stages(const call *job) {
    mdpd_solution *s = job->solution;
    size_t n = job->model->n_states, unsolved = job->options->horizon - s->stages;
    if (!unsolved)
        return;
    if (s->policy_by_stage)
        memmove(s->policy_by_stage, s->policy_by_stage + unsolved * n,
                s->stages * n * sizeof(uint32_t));
    if (s->values_by_stage)
        memmove(s->values_by_stage, s->values_by_stage + unsolved * n,
                (s->stages + (size_t)1) * n * sizeof(double));
    if (s->q_values_by_stage)
        memmove(s->q_values_by_stage, s->q_values_by_stage + unsolved * cells_of_a_stage(job),
                s->stages * cells_of_a_stage(job) * sizeof(double));
}

bool solve_stages_by(call *job, bellman_operator *op, const double *final_values,
                     stage_consumer *consume, void *context) {
    mdpd_solution *s = job->solution;
    size_t n = job->model->n_states, stages = job->options->horizon;
    bool solved =
        (!job->keeps_each_policy || (s->policy_by_stage = mem_new(uint32_t, stages * n))) &&
        (!job->options->values_by_stage ||
         (s->values_by_stage = mem_new(double, (stages + 1) * n))) &&
        (!job->options->q_values_by_stage || !job->keeps_each_policy ||
         (s->q_values_by_stage = mem_alloc(cells_of_a_stage(job), stages * sizeof(double)))) &&
        solve_finite_horizon(&job->control, op, stages, final_values, consume, context,
                             &job->result);
    if (solved)
        drop_unsolved_stages(job);
    return solved;
}

static bool solve_by_rows(call *job) {
    const double *final_values =
        as_maximised(job, job->options->final_values, job->model->n_states);
    interleaved_operator lanes = {0};
    max_operator t = {0};
    bool interleaves = job->options->horizon >= LEAST_STAGES_TO_INTERLEAVE && !job->owned.failed &&
                       interleaved_operator_open(&lanes, &job->problem);
    if (!interleaves)
        scratch_free(&lanes.owned);
    bool solved =
        (interleaves || max_operator_open(&t, &job->problem)) && !job->owned.failed &&
        solve_stages_by(job, interleaves ? &lanes.op : &t.op, final_values, keep_plain_stage, job);
    scratch_free(&lanes.owned);
    max_operator_close(&t);
    return solved;
}

const double *open_layers(call *job, layered_operator *t) {
    size_t n = job->model->n_states;
    if (!layered_operator_open(t, job->model->stages, n, job->options->gamma, job->sign,
                               job->error))
        return NULL;
    double *last = scratch_zero(&job->owned, double, n);
    if (last && job->options->final_values)
        memcpy(last, job->options->final_values, n * sizeof *last);
    if (!last || !t->reader->read_worth(t->reader, job->options->horizon, last, job->error))
        return NULL;
    translate_values(job, last, n, last);
    t->may_be_doomed = any_is_infinite(last, n);
    return last;
}

static bool solve_by_layers(call *job) {
    layered_operator t;
    const double *last = open_layers(job, &t);
    t.needs_no_table = !job->solution->q_values;
    bool solved = last && solve_stages_by(job, &t.op, last, keep_plain_stage, job);
    layered_operator_close(&t);
    return solved;
}

bool solve_stages(call *job) {
    return job->model->stages ? solve_by_layers(job) : solve_by_rows(job);
}
