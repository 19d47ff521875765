#include "language/program.h"

#include "base/error.h"
#include "base/memory.h"
#include "model/clock.h"

/* Variables, measures and the start are in the graph's pool. */
void program_free(program *model) {
    if (model)
        expr_graph_free(&model->graph);
    mem_free(model);
}

program *program_copy(const program *original, mdpd_error *error) {
    program *copy = mem_new(program, 1);
    if (!copy) {
        mem_explain_failure(error);
        return NULL;
    }
    *copy = *original;
    if (expr_graph_copy(&copy->graph, &original->graph, error))
        return copy;
    program_free(copy);
    return NULL;
}

/* `sum` may be NO_EXPR, for none so far; and so may `term`. */
static expr_id add_weighted(expr_graph *graph, expr_id sum, double weight, expr_id term) {
    if (weight == 0 || term == NO_EXPR)
        return sum;
    expr_id product = expr_binary(graph, OP_MULTIPLY, expr_number(graph, weight), term);
    return sum == NO_EXPR ? product : expr_binary(graph, OP_ADD, sum, product);
}

bool program_weigh(program *model, double own, const double *weights, mdpd_error *error) {
    expr_graph *graph = &model->graph;
    model->reward = add_weighted(graph, EXPR_ZERO, own, model->reward);
    model->clock.reward_rate = add_weighted(graph, EXPR_ZERO, own, model->clock.reward_rate);
    model->worth = add_weighted(graph, EXPR_ZERO, own, model->worth);
    model->final = add_weighted(graph, NO_EXPR, own, model->final);
    for (uint32_t i = 0; i < model->n_measures; i++) {
        const program_measure *each = &model->measures[i];
        expr_id *sum = model->clock.kind && names_a_rate(each->name) ? &model->clock.reward_rate
                                                                     : &model->reward;
        *sum = add_weighted(graph, *sum, weights[i], each->amount);
        model->worth = add_weighted(graph, model->worth, weights[i], each->worth);
        model->final = add_weighted(graph, model->final, weights[i], each->final);
        if (!model->reward_place.line)
            model->reward_place = each->place;
    }
    model->is_cost = false;
    return expr_check(graph, error);
}

size_t program_bytes(const program *model) {
    return sizeof *model + expr_graph_bytes(&model->graph);
}

variable_set program_closure(const program *model, variable_set uses) {
    for (uint32_t i = model->first_draw; i < model->n_variables; i++)
        if (set_has(uses, i))
            uses = set_union(uses, model->variables[i].given);
    return uses;
}
