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

/* Narrows each variable's range to one value, so that no other pair is ever listed. Where `action`
 * is negative, all stay. */
static bool pin_actions(flat_space *space, program *model, expr_id action, mdpd_error *error) {
    expr_graph *graph = &space->graph;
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
    model->graph = *graph;
    return expr_check(graph, error);
}

typedef struct pinned_space {
    flat_space space;
    program model;
    program_variable variables[LIMIT_VARIABLES];
} pinned_space;

/* Free its graph either way. */
static bool copy_space(pinned_space *copy, const flat_space *space, mdpd_error *error) {
    copy->space = *space;
    copy->model = *space->model;
    for (uint32_t i = 0; i < copy->model.n_variables; i++)
        copy->variables[i] = copy->model.variables[i];
    copy->model.variables = copy->variables;
    copy->space.model = &copy->model;
    return expr_graph_copy(&copy->space.graph, &space->graph, error);
}

mdpd_model *flat_expand_under(const flat_space *space, const uint32_t *actions, const watch *limits,
                              mdpd_error *error) {
    pinned_space pinned;
    expr_graph *graph = &pinned.space.graph;
    double *by_code = mem_new_zero(double, space->n_codes);
    mdpd_model *made = NULL;
    if (copy_space(&pinned, space, error) && (by_code || fail_memory(error))) {
        for (uint32_t state = 0; state < space->n_states; state++)
            by_code[run_code(all_states(space), state)] =
                actions[state] == MDPD_NO_ACTION ? -1.0 : actions[state];
        expr_id action = expr_lookup(graph, expr_list(graph, TYPE_WHOLE, by_code, space->n_codes),
                                     code_of_state(space, graph));
        if (pin_actions(&pinned.space, &pinned.model, action, error))
            made = flat_expand(&pinned.space, 0, limits, error);
    }
    expr_graph_free(graph);
    mem_free(by_code);
    return made;
}

bool flat_check_pair(const flat_space *space, uint32_t state, uint32_t action, const watch *limits,
                     mdpd_error *error) {
    pinned_space pinned;
    expr_graph *graph = &pinned.space.graph;
    bool ok = copy_space(&pinned, space, error) &&
              pin_actions(&pinned.space, &pinned.model,
                          expr_number(graph, action == MDPD_NO_ACTION ? -1.0 : action), error) &&
              check_states(&pinned.space, run_part(all_states(space), state, 1), 0, STEP_ROWS,
                           limits, error);
    expr_graph_free(graph);
    return ok;
}
