/* The rows of one policy: those of the same program, with its action as the only choice. */
#include "base/error.h"
#include "base/memory.h"
#include "language/flat/space.h"

static expr_id code_of_state(const flat_space *space, expr_graph *graph) {
    const program *model = space->model;
    expr_id code = EXPR_ZERO;
    for (uint32_t i = model->first_state; i < model->first_action; i++) {
        const program_variable *of = &model->variables[i];
        code = expr_binary(graph, OP_MULTIPLY, code, expr_number(graph, of->domain->count));
        code = expr_binary(graph, OP_ADD, code,
                           expr_binary(graph, OP_SUBTRACT, of->counter, of->first));
    }
    return code;
}

/* Narrows each variable's range to one value, so that no other pair is ever listed. */
static void pin_actions(flat_space *space, program *model, const double *by_code) {
    expr_graph *graph = &space->graph;
    expr_id action = expr_lookup(graph, expr_list(graph, TYPE_WHOLE, by_code, space->n_codes),
                                 code_of_state(space, graph));
    expr_id is_free = expr_binary(graph, OP_LESS, action, EXPR_ZERO);
    double stride = space->n_actions;
    for (uint32_t i = model->first_action; i < model->first_draw; i++) {
        program_variable *of = &model->variables[i];
        const expr_table *domain = space->action_domains[i];
        expr_id digit = expr_binary(graph, OP_FLOOR_DIVIDE, action,
                                    expr_number(graph, stride /= domain->count));
        digit = expr_binary(graph, OP_MODULO, digit, expr_number(graph, domain->count));
        expr_id counter = of->domain ? expr_binary(graph, OP_ADD, of->first, digit)
                                     : expr_lookup(graph, domain, digit);
        of->first =
            expr_select(graph, is_free, of->first, expr_binary(graph, OP_MAX, of->first, counter));
        of->last =
            expr_select(graph, is_free, of->last, expr_binary(graph, OP_MIN, of->last, counter));
    }
}

mdpd_model *flat_expand_under(const flat_space *space, const uint32_t *actions, const watch *limits,
                              mdpd_error *error) {
    flat_space pinned = *space;
    program model = *space->model;
    program_variable copies[LIMIT_VARIABLES];
    for (uint32_t i = 0; i < model.n_variables; i++)
        copies[i] = model.variables[i];
    model.variables = copies;
    pinned.model = &model;
    double *by_code = mem_new_zero(double, space->n_codes);
    mdpd_model *made = NULL;
    if (expr_graph_copy(&pinned.graph, &space->graph, error) && (by_code || fail_memory(error))) {
        for (uint32_t state = 0; state < space->n_states; state++)
            by_code[run_code(all_states(space), state)] =
                actions[state] == MDPD_NO_ACTION ? -1.0 : actions[state];
        pin_actions(&pinned, &model, by_code);
        model.graph = pinned.graph;
        made = expr_check(&pinned.graph, error) ? flat_expand(&pinned, 0, limits, error) : NULL;
    }
    expr_graph_free(&pinned.graph);
    mem_free(by_code);
    return made;
}
