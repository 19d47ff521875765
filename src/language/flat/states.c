/* From codes to columns of counters, and formulas of the state. */
#include "base/error.h"
#include "language/fault.h"
#include "language/flat/space.h"

#include <math.h>

/* States evaluated at once. */
#define BATCH 2048

static void fill_counters(const flat_space *space, uint32_t index, state_run states,
                          double *counters) {
    const program_variable *of = &space->model->variables[index];
    double first = expr_at(&space->graph, of->first)->constant;
    uint64_t stride = space->strides[index], count = of->domain->count;
    if (states.listed) {
        for (size_t i = 0; i < states.count; i++)
            counters[i] = first + (int64_t)(states.listed[states.first + i] / stride % count);
        return;
    }
    uint64_t position = states.first / stride % count, left = stride - states.first % stride;
    for (size_t i = 0; i < states.count; i++) {
        counters[i] = first + (int64_t)position;
        if (--left == 0) {
            left = stride;
            position = position + 1 == count ? 0 : position + 1;
        }
    }
}

bool start_from_states(const flat_space *space, const nest *loops, state_run states, uint32_t stage,
                       nest_work *work) {
    const nest_level *top = &loops->levels[0];
    if (!nest_start(work, loops, states.count))
        return false;
    double *stages = sheet_column(&work->rows, top->inputs[STAGE_VARIABLE]);
    for (size_t i = 0; i < states.count; i++)
        stages[i] = stage;
    for (uint32_t i = space->model->first_state; i < space->model->first_action; i++)
        fill_counters(space, i, states, sheet_column(&work->rows, top->inputs[i]));
    return nest_compute(work, top);
}

void counters_of_state(const flat_space *space, uint64_t code, uint32_t stage,
                       double counters[LIMIT_VARIABLES]) {
    for (uint32_t i = 0; i < LIMIT_VARIABLES; i++)
        counters[i] = i == STAGE_VARIABLE ? stage : NAN;
    for (uint32_t i = space->model->first_state; i < space->model->first_action; i++)
        fill_counters(space, i, (state_run){NULL, code, 1}, &counters[i]);
}

/* ---- Formulas of the state. */

bool state_formula_plan(state_formula *formula, const flat_space *space, expr_id node,
                        mdpd_error *error) {
    *formula = (state_formula){.space = space, .node = node};
    return nest_plan(&formula->loops, space->model, &space->graph, (variable_set){0}, true,
                     &(demand){node, 0, false, &formula->value}, 1, &formula->pool) ||
           fail_memory(error);
}

bool state_formula_run(const state_formula *formula, state_run states, uint32_t stage,
                       nest_work *work, operand *values, mdpd_error *error) {
    const flat_space *space = formula->space;
    if (!start_from_states(space, &formula->loops, states, stage, work))
        return fail_memory(error);
    *values = sheet_read(&work->rows, &formula->value);
    bool can_fail = !formula->passes_faults && expr_at(&space->graph, formula->node)->can_fail;
    for (size_t i = 0; can_fail && i < states.count; i++) {
        if (!isnan(lane_of(*values, i)))
            continue;
        double counters[LIMIT_VARIABLES];
        counters_of_state(space, run_code(states, i), stage, counters);
        case_explain((program_case){space->model, &space->graph, counters}, formula->node, error);
        return false;
    }
    return true;
}

void state_formula_free(state_formula *formula) {
    nest_free(&formula->loops);
    arena_free(&formula->pool);
}

bool flat_evaluate(const flat_space *space, expr_id node, uint32_t stage, double *values,
                   mdpd_error *error) {
    state_formula formula;
    nest_work work = {0};
    bool ok = state_formula_plan(&formula, space, node, error);
    for (size_t first = 0; ok && first < space->n_states; first += BATCH) {
        state_run states = run_part(all_states(space), first, BATCH);
        operand found;
        ok = state_formula_run(&formula, states, stage, &work, &found, error);
        for (size_t i = 0; ok && i < states.count; i++)
            values[first + i] = lane_of(found, i);
    }
    nest_work_free(&work);
    state_formula_free(&formula);
    return ok;
}

bool flat_final_values(const flat_space *space, uint32_t horizon, double *values,
                       mdpd_error *error) {
    const program *model = space->model;
    if (!flat_evaluate(space, model->final, horizon, values, error))
        return false;
    for (uint32_t state = 0; state < space->n_states; state++) {
        if (fabs(values[state]) <= LIMIT_VALUE || isinf(values[state]))
            continue;
        double counters[LIMIT_VARIABLES];
        counters_of_state(space, run_code(all_states(space), state), horizon, counters);
        case_fault((program_case){model, &space->graph, counters}, model->final_place, error,
                   "final is %g, past the limit of %g", values[state], LIMIT_VALUE);
        return false;
    }
    return true;
}

bool flat_rule_uses_stage(const flat_space *space) {
    return set_has(expr_at(&space->graph, space->rule)->uses, STAGE_VARIABLE);
}

bool flat_follow_rule(const flat_space *space, uint32_t stage, uint32_t *actions,
                      mdpd_error *error) {
    double *numbers = mem_new(double, space->n_states);
    bool ok =
        numbers ? flat_evaluate(space, space->rule, stage, numbers, error) : fail_memory(error);
    for (uint32_t state = 0; ok && state < space->n_states; state++)
        actions[state] = numbers[state] < 0 ? MDPD_NO_ACTION : (uint32_t)numbers[state];
    mem_free(numbers);
    return ok;
}
