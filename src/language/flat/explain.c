/* The fast paths only notice that some states have a fault. This goes through them again, one state
 * and then one pair at a time, and narrows each draw by bisection to a case that shows it. */
#include "base/error.h"
#include "language/fault.h"
#include "language/flat/step.h"
#include "model/clock.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct inquiry {
    step_plan plan;
    brake stop;
    step_worker worker;
    step_batch batch;
    double counters[LIMIT_VARIABLES], least[LIMIT_VARIABLES], most[LIMIT_VARIABLES];
    mdpd_error *error;
} inquiry;

static program_case case_of(const inquiry *q) {
    return (program_case){q->plan.space->model, &q->plan.graph, q->counters};
}

static void read_actions(inquiry *q, uint32_t level, size_t row) {
    const nest_level *at = &q->plan.pairs.loops.levels[level];
    for (uint32_t slot = 0; slot < at->n_kept; slot++) {
        const expr_node *node = expr_at(&q->plan.graph, at->columns[slot]);
        if (node->op == OP_VARIABLE)
            q->counters[node->variable] = sheet_column(&q->worker.pairs.rows, slot)[row];
    }
}

static void explain_listing(inquiry *q, const listing_notes *notes) {
    const program *model = q->plan.space->model;
    const program_variable *action = &model->variables[model->first_action + notes->level - 1];
    if (notes->fault == FAULT_IN_NODE) {
        read_actions(q, notes->level, notes->row);
        case_explain(case_of(q), notes->node, q->error);
    } else if (notes->fault == FAULT_IN_WORTH) {
        case_fault(case_of(q), model->worth_place, q->error,
                   "the worth is infinite or too large (the limit is %g)", LIMIT_VALUE);
    } else if (notes->fault == FAULT_NO_ACTION) {
        case_fault(case_of(q), action->place, q->error,
                   "no value of %s is %s; allow one, make the state terminal, or drop the state "
                   "with a require before the first action",
                   action->name, action->allowed == EXPR_TRUE ? "in its domain" : "allowed");
    } else {
        case_fault(case_of(q), action->place, q->error,
                   "the action variables up to %s make %.4g actions in one state, and the limit is "
                   "%.4g",
                   action->name, notes->count,
                   joint_limit(&q->plan.pairs.loops.levels[notes->level]));
        q->error->code = MDPD_TOO_LARGE;
    }
}

/* ---- One pair. */

/* Of the pairs in the sheet, with the draws as narrowed. */
static flat_result try_pairs(inquiry *q) {
    batch_clear(&q->batch);
    worker_forget(&q->worker);
    flat_result result = batch_add_pairs(&q->batch, &q->worker, 0);
    const uint32_t *places = (const uint32_t *)q->batch.places.data;
    for (uint32_t i = 0; q->batch.n_pairs == 1 && i < q->plan.n_parts; i++) {
        const marginal *part = marginal_at(&q->worker, places[i]);
        if (!part->continues && part->ended == 0)
            return FLAT_FINE; /* no outcome is left */
    }
    return result ? result : batch_check_codes(&q->batch);
}

/* Keeps the half of the pairs that has the first fault, until one is left. */
static flat_result narrow_pairs(inquiry *q, state_run state, uint32_t stage) {
    nest_work *work = &q->worker.pairs;
    const nest *loops = &q->plan.pairs.loops;
    for (size_t first = 0, count = work->rows.count;;) {
        bool terminal;
        size_t half = count - count / 2;
        flat_result result =
            list_pairs(&q->plan.pairs, state, stage, work, &(listing_notes){.terminal = &terminal});
        if (result || !nest_reserve_branches(work, half))
            return FLAT_NO_MEMORY;
        for (size_t i = 0; i < half; i++)
            work->parent[work->n_branches++] = first + i;
        if (!nest_keep(work, loops->levels[loops->depth].n_kept))
            return FLAT_NO_MEMORY;
        result = try_pairs(q);
        if (count == 1 || result > FLAT_FAULTY)
            return result;
        first += result ? 0 : half;
        count = result ? half : count - half;
    }
}

static flat_result narrow_draws(inquiry *q) {
    const program *model = q->plan.space->model;
    variable_set used = {0};
    for (uint32_t i = 0; i < q->plan.n_parts; i++)
        used = set_union(used, q->plan.parts[i].draws);
    for (uint32_t i = model->first_draw; i < model->n_variables; i++) {
        const expr_node *counter = expr_at(&q->plan.graph, model->variables[i].counter);
        q->least[i] = fmax(counter->low, -0x1p52);
        q->most[i] = fmin(counter->high, 0x1p52);
    }
    q->worker.least = q->least;
    q->worker.most = q->most;
    for (uint32_t i = model->first_draw; i < model->n_variables; i++) {
        while (set_has(used, i) && q->least[i] < q->most[i]) {
            double most = q->most[i], middle = q->most[i] = floor((q->least[i] + most) / 2);
            flat_result result = try_pairs(q);
            if (result > FLAT_FAULTY)
                return result;
            q->least[i] = result ? q->least[i] : middle + 1;
            q->most[i] = result ? middle : most;
        }
        q->counters[i] = set_has(used, i) ? q->least[i] : NAN;
    }
    return FLAT_FAULTY;
}

static void explain_dropped_state(inquiry *q, const double *values) {
    const program *model = q->plan.space->model;
    char next[sizeof q->error->detail / 2] = "";
    for (uint32_t i = model->first_state; i < model->first_action; i++) {
        const program_variable *state = &model->variables[i];
        double value = table_value(state->domain, values[state->next]);
        snprintf(next + strlen(next), sizeof next - strlen(next), "%s%s = %s", *next ? ", " : "",
                 state->name, value_text(&q->plan.graph, state->domain->type, value).text);
    }
    case_fault(case_of(q), model->exists_place, q->error,
               "require drops the state (%s), but a step leads to it", next);
}

static flat_result explain_case(inquiry *q) {
    const program *model = q->plan.space->model;
    double *values = case_evaluate(case_of(q));
    if (!values)
        return FLAT_NO_MEMORY;
    const program_clock *clock = &model->clock;
    bool has_time = q->plan.times_outcomes || !program_draws_duration(model);
    expr_id failed = has_time && isnan(values[clock->time]) ? clock->time
                     : isnan(values[clock->reward_rate])    ? clock->reward_rate
                     : isnan(values[model->done])           ? model->done
                                                            : NO_EXPR;
    uint64_t code = 0;
    for (uint32_t i = model->first_state; i < model->first_action && values[model->done] == 0;
         i++) {
        expr_id next = model->variables[i].next;
        failed = failed == NO_EXPR && isnan(values[next]) ? next : failed;
        code += isnan(values[next]) ? 0 : (uint64_t)values[next] * q->plan.space->strides[i];
    }
    failed = failed == NO_EXPR && isnan(values[model->reward]) ? model->reward : failed;
    if (failed != NO_EXPR)
        case_explain(case_of(q), failed, q->error);
    else if (!is_usable_reward_rate(values[clock->reward_rate]))
        case_fault(case_of(q),
                   clock->reward_rate_place.line ? clock->reward_rate_place : clock->place,
                   q->error,
                   "the amount by unit of time is infinite, or above the limit of %g; to forbid an "
                   "action, use require",
                   LIMIT_VALUE / LIMIT_TIME);
    else if (values[model->done] == 0 && flat_find_state(q->plan.space, code) == NO_STATE)
        explain_dropped_state(q, values);
    else
        case_fault(case_of(q), model->reward_place, q->error,
                   "the %s or a term of it is infinite, or above the limit of %g; to forbid an "
                   "action, use require",
                   model->is_cost ? "cost" : "reward", LIMIT_VALUE);
    mem_free(values);
    return FLAT_FAULTY;
}

bool report_crowding(const step_worker *worker, uint64_t code, uint32_t stage, mdpd_error *error) {
    const flat_space *space = worker->plan->space;
    const program_variable *draw = &space->model->variables[worker->crowded_draw];
    double counters[LIMIT_VARIABLES];
    counters_of_state(space, code, stage, counters);
    case_fault((program_case){space->model, &space->graph, counters}, draw->place, error,
               "with the draws before it, %s makes more than the limit of %.3g joint outcomes for "
               "one action; use coarser draws, or combine them as they come",
               draw->name, worker->crowded_limit);
    error->code = MDPD_TOO_LARGE;
    return false;
}

static flat_result explain_pairs(inquiry *q, state_run state, uint32_t stage) {
    if (q->worker.crowded_draw) {
        report_crowding(&q->worker, run_code(state, 0), stage, q->error);
        return FLAT_FAULTY;
    }
    flat_result result = narrow_pairs(q, state, stage);
    if (result != FLAT_FAULTY)
        return result;
    read_actions(q, q->plan.pairs.loops.depth, 0);
    result = narrow_draws(q);
    return result == FLAT_FAULTY ? explain_case(q) : result;
}

/* ---- States. */

static flat_result check_state(inquiry *q, state_run state, uint32_t stage, step_detail detail) {
    bool terminal;
    listing_notes notes = {.terminal = &terminal};
    counters_of_state(q->plan.space, run_code(state, 0), stage, q->counters);
    flat_result result = list_pairs(&q->plan.pairs, state, stage, &q->worker.pairs, &notes);
    if (result == FLAT_FAULTY)
        explain_listing(q, &notes);
    if (result || detail == STEP_PAIRS)
        return result;
    result = try_pairs(q);
    return result == FLAT_FAULTY ? explain_pairs(q, state, stage) : result;
}

bool check_states(const flat_space *space, state_run states, uint32_t stage, step_detail detail,
                  const watch *limits, mdpd_error *error) {
    inquiry q = {.stop = {limits, pthread_self(), false, error}, .error = error};
    bool ok =
        step_plan_make(&q.plan, space, detail == STEP_PAIRS ? STEP_ROWS : detail, true, error) &&
        (worker_start(&q.worker, &q.plan, &q.stop, 256) || fail_memory(error));
    for (size_t i = 0; ok && i < states.count; i++) {
        flat_result result = check_state(&q, run_part(states, i, 1), stage, detail);
        ok = result == FLAT_NO_MEMORY ? fail_memory(error) : !result;
    }
    batch_free(&q.batch);
    worker_free(&q.worker);
    step_plan_free(&q.plan);
    return ok;
}

bool report_result(flat_result result, const flat_space *space, state_run states, uint32_t stage,
                   step_detail detail, const watch *limits, mdpd_error *error) {
    if (result == FLAT_NO_MEMORY)
        return fail_memory(error);
    if (result == FLAT_FAULTY && check_states(space, states, stage, detail, limits, error))
        return fail(error, MDPD_INTERNAL, "a fault in the formulas could not be found again");
    return false;
}

bool flat_check_state(const flat_space *space, uint32_t stage, uint32_t state, mdpd_error *error) {
    return check_states(space, run_part(all_states(space), state, 1), stage, STEP_ROWS, NULL,
                        error);
}
