#include "formats/forms/program_measures.h"

#include "formats/goal.h"
#include "formats/measures.h"
#include "formats/options.h"
#include "language/fault.h"
#include "model/column.h"

#include <math.h>

static bool add_names(const program *model, bool is_weighted, mdpd_model *to, mdpd_error *error) {
    for (uint32_t i = 0; i < model->n_measures; i++) {
        model_measure *added = model_add_measure(to, model->measures[i].name, error);
        if (!added)
            return false;
        added->is_reward = model->measures[i].is_reward && !is_weighted;
    }
    return true;
}

static bool check_without_reward(const program *model, const json_t *members,
                                 const model_need *need, mdpd_error *error) {
    if (model->clock.reward_rate_place.line || need->awaits_weights || asks_to_reach(members))
        return true;
    if (!model->n_measures)
        return fail_in_source(
            error, model->end_place,
            "the model ends with no reward; add a line \"reward = ...\" or \"cost = ...\"");
    return need->is_about_measures ||
           fail_in_source(error, model->measures[0].place,
                          "the model has measures but no reward; add a line \"reward = ...\" "
                          "or \"cost = ...\", or give \"weights\", as in weights.%.60s=1",
                          model->measures[0].name);
}

/* An infinite final value forbids a last state, whatever weight the reward has. */
static bool keep_forbidden_ends(program *model, double forbidden, const json_t *members,
                                mdpd_error *error) {
    expr_graph *graph = &model->graph;
    expr_id own = model->measures[0].final;
    bool minimize;
    if (own == NO_EXPR || !(isinf(expr_at(graph, own)->low) || isinf(expr_at(graph, own)->high)))
        return true;
    if (!read_objective(members, false, &minimize, error))
        return false;
    model->final =
        expr_select(graph, expr_binary(graph, OP_EQUAL, own, expr_number(graph, forbidden)),
                    expr_number(graph, minimize ? INFINITY : -INFINITY),
                    model->final == NO_EXPR ? EXPR_ZERO : model->final);
    return expr_check(graph, error);
}

bool program_take_weights(program *model, const json_t *members, const model_need *need,
                          mdpd_error *error) {
    bool has_reward = model->n_measures && model->measures[0].is_reward;
    if (!member(members, "weights"))
        return has_reward || check_without_reward(model, members, need, error);
    double forbidden = model->is_cost ? INFINITY : -INFINITY;
    mdpd_model names = {0};
    double weights[LIMIT_MEASURES + 1] = {0};
    model->clock.reward_rate = EXPR_ZERO; /* its lines are among the measures */
    /* With no reward to belong to, worths and final values are the objective's. */
    bool ok = add_names(model, true, &names, error) &&
              read_weights(members, &names, weights, error) &&
              program_weigh(model, !has_reward, weights, error) &&
              (!has_reward || keep_forbidden_ends(model, forbidden, members, error));
    measure_set_free(names.measures);
    return ok;
}

/* ---- Without rows. */

typedef struct expansion_recipe {
    const program *model;
    program_expander *expand;
    factoring_request how;
    watch limits;
    flat_scope scope;
    uint64_t starts[];
} expansion_recipe;

static mdpd_model *expand_again(const mdpd_model *owner, double own, const double *weights,
                                mdpd_error *error) {
    const expansion_recipe *recipe = owner->measures->context;
    program *copy = program_copy(recipe->model, error);
    flat_space *space = copy && program_weigh(copy, own, weights, error)
                            ? flat_space_new(copy, recipe->scope, &recipe->limits, error)
                            : NULL;
    factoring_request how = recipe->how;
    mdpd_model *weighted = space ? recipe->expand(&copy, &space, &how, error) : NULL;
    flat_space_free(space);
    program_free(copy);
    return weighted;
}

static bool keep_recipe(const program_expansion *from, measure_set *measures, mdpd_error *error) {
    size_t bytes = from->scope.n_starts * sizeof(uint64_t);
    expansion_recipe *recipe = measures->context = mem_alloc(1, sizeof *recipe + bytes);
    if (!recipe)
        return fail_memory(error);
    *recipe =
        (expansion_recipe){from->model, from->expand, from->how, *from->how.limits, from->scope};
    recipe->how.limits = &recipe->limits;
    /* The solve that follows says by itself that it is out of time. */
    recipe->limits.time_limit = INFINITY;
    recipe->limits.listener = NULL;
    if (bytes)
        recipe->scope.starts = memcpy(recipe->starts, from->scope.starts, bytes);
    measures->weigh = expand_again;
    return true;
}

/* ---- With rows. The program poses as one that pays the measure. */

static bool find_amounts(const program_expansion *from, const mdpd_model *expanded,
                         pair_amounts *paid, mdpd_error *error) {
    program *model = from->model;
    expr_id next[LIMIT_VARIABLES];
    for (uint32_t i = model->first_state; i < model->first_action; i++)
        next[i] = model->variables[i].next;
    mdpd_model pairs = {.n_pairs = expanded->n_pairs, .reward = mem_new(double, expanded->n_pairs)};
    bool ok = (pairs.reward || fail_memory(error)) &&
              flat_renew_rewards(&pairs, model, from->space, from->how.limits, error);
    *paid = (pair_amounts){pairs.reward, pairs.reward_is_noise, pairs.reward_slack, NULL, NULL};
    for (uint32_t i = model->first_state; i < model->first_action; i++)
        model->variables[i].next = next[i];
    return ok &&
           (model->worth == EXPR_ZERO ||
            (((paid->worth = mem_new_zero(double, expanded->n_states)) || fail_memory(error)) &&
             flat_read_worth(from->space, 0, paid->worth, error)));
}

static bool work_out(const program_expansion *from, uint32_t index, mdpd_model *expanded,
                     mdpd_error *error) {
    program *model = from->model, kept = *model;
    const program_measure *source = &model->measures[index];
    model_measure *measure = &expanded->measures->list[index];
    model->reward = source->amount;
    model->reward_place = source->place;
    model->worth = source->worth;
    model->final = source->final;
    bool ok =
        (!from->scope.horizon || source->final == NO_EXPR ||
         (((measure->final_values = mem_new(double, expanded->n_states)) || fail_memory(error)) &&
          flat_final_values(from->space, from->scope.horizon, measure->final_values, error))) &&
        (!expanded->next || find_amounts(from, expanded, &measure->paid, error));
    *model = kept;
    return ok;
}

bool program_add_measures(const program_expansion *from, const json_t *members,
                          mdpd_model *expanded, mdpd_error *error) {
    measure_set_free(take(expanded->measures));
    if (!add_names(from->model, member(members, "weights"), expanded, error))
        return false;
    if (isfinite(from->need->most_built))
        return true;
    bool reports = request_uses_measures(members);
    for (uint32_t i = 0; i < from->model->n_measures; i++)
        reports |= !model_measure_is_own(expanded, i);
    reports &= !from->need->keep_outcomes; /* a simulation's start asks for none */
    for (uint32_t i = 0; i < from->model->n_measures; i++) {
        const model_measure *measure = &expanded->measures->list[i];
        if (!measure->is_reward &&
            request_needs_amounts(members, span_of(measure->name), reports) &&
            !work_out(from, i, expanded, error))
            return false;
    }
    return expanded->next || !expanded->measures || keep_recipe(from, expanded->measures, error);
}
