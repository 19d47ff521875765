#include "base/memory.h"
#include "language/formulas/compiler.h"

#include <string.h>

formulas *formulas_parse(const char *text, size_t length, mdpd_error *error) {
    formulas *source = mem_new_zero(formulas, 1);
    if ((source || fail_memory(error)) &&
        parse_statements(text, length, &source->pool, &source->statements, error) &&
        resolve_statements(source, error) && find_what_shapes_moves(source, error))
        return source;
    formulas_free(source);
    return NULL;
}

void formulas_free(formulas *source) {
    if (!source)
        return;
    arena_free(&source->pool);
    labels_free(source->names);
    mem_free(source);
}

size_t formulas_bytes(const formulas *source) {
    return sizeof *source + source->pool.bytes + labels_bytes(source->names);
}

/* ---- What the whole model needs. */

static source_place last_line(const compiler *c) {
    return c->line ? c->line->place : (source_place){1, 1, NULL};
}

/* Whether it needs one at all depends on the request. */
static void check_reward(compiler *c) {
    c->model->end_place = last_line(c);
    if (c->model->reward_place.line)
        return;
    for (const statement *line = c->source->statements; line; line = line->next) {
        if (line->kind != STATEMENT_DEFINITION && line->kind != STATEMENT_MEASURE)
            continue;
        suggestion meant = suggestion_start(line->target->text);
        suggestion_try(&meant, "reward");
        suggestion_try(&meant, "cost");
        if (*meant.text && line->kind == STATEMENT_DEFINITION && !line->target->first)
            refuse(c, line->place, "the model has no reward or cost, and this line defines %.60s%s",
                   line->target->text, meant.text);
    }
}

static void collect_start(compiler *c) {
    uint32_t line = 0, count = 0;
    for (uint32_t i = 0; i < count_variables(c); i++)
        line = line ? line : variable_at(c, i)->start_line;
    if (!line)
        return;
    c->model->start_place = (source_place){line, 1, NULL};
    c->model->start = arena_new(&c->graph->pool, uint32_t, count_variables(c));
    if (!compiler_has_room(c, c->model->start))
        return;
    for (uint32_t i = 0; i < count_variables(c); i++) {
        const declared_variable *state = variable_at(c, i);
        if (state->role != ROLE_STATE)
            continue;
        if (!state->start_line && state->made.domain->count > 1)
            refuse(c, c->model->start_place,
                   "the start has no value for %s; give one for every state variable",
                   state->made.name);
        c->model->start[count++] = state->start;
    }
}

static void collect_rule(compiler *c, value given, source_place place, buffer *found) {
    double count = is_list(given) ? value_count(c, given, place, "this") : 0;
    compiler_spend(c, count, place);
    for (uint32_t i = 0; i < count && !c->failed; i++)
        collect_rule(c, value_item(c, given, i), place, found);
    if (is_list(given))
        return;
    need_roles(c, given.node, ROLE_STATE, place, "a policy");
    compiler_has_room(c, buffer_append(found, &given.node, sizeof given.node));
}

static void compile_rule(compiler *c, const char *text) {
    syntax *written = parse_lone_expression(text, "policy_formula", &c->scratch, c->error);
    if (!written || !resolve_lone_expression(c->source, written, c->error)) {
        c->failed = true;
        return;
    }
    buffer found = {0};
    collect_rule(c, compile_expression(c, written), written->place, &found);
    size_t count = found.length / sizeof(expr_id), n_actions = 0;
    expr_id *rule = c->model->rule = arena_new(&c->graph->pool, expr_id, count);
    c->model->rule_place = written->place;
    if (compiler_has_room(c, rule) && count)
        memcpy(rule, found.data, found.length);
    buffer_free(&found);
    if (c->failed)
        return;
    for (uint32_t i = 0; i < count_variables(c); i++) {
        const program_variable *action = &variable_at(c, i)->made;
        if (variable_at(c, i)->role != ROLE_ACTION || n_actions++ >= count)
            continue;
        if (types_clash(c, action->value, rule[n_actions - 1]))
            refuse(c, written->place, "the action %s must be %s, but this gives %s", action->name,
                   describe_value(c, scalar(action->value)).text,
                   describe_value(c, scalar(rule[n_actions - 1])).text);
    }
    if (count != n_actions)
        refuse(c, written->place,
               "this gives %zu value%s, but the model has %zu action variable%s%s", count,
               count == 1 ? "" : "s", n_actions, n_actions == 1 ? "" : "s",
               n_actions > 1 ? "; give a list with a value for each, in their order" : "");
}

/* Sorts the variables by role. */
static void collect_variables(compiler *c) {
    program *model = c->model;
    model->variables = arena_new(&c->graph->pool, program_variable, count_variables(c));
    if (!compiler_has_room(c, model->variables))
        return;
    uint32_t *const firsts[] = {NULL, &model->first_state, &model->first_action,
                                &model->first_draw};
    variable_set stage = {0}, *const sets[] = {&stage, &model->states, &model->actions,
                                               &model->draws};
    uint32_t new_index[LIMIT_VARIABLES];
    bool has_moved = false;
    for (variable_role role = ROLE_STAGE; role < ROLE_COUNT; role++) {
        if (firsts[role])
            *firsts[role] = model->n_variables;
        for (uint32_t i = 0; i < count_variables(c); i++) {
            if (variable_at(c, i)->role != role)
                continue;
            new_index[i] = model->n_variables++;
            has_moved |= new_index[i] != i;
            model->variables[new_index[i]] = variable_at(c, i)->made;
            *sets[role] = set_with(*sets[role], new_index[i]);
        }
    }
    if (has_moved)
        expr_renumber(c->graph, new_index);
}

/* The reward or the cost comes first among them. */
static void collect_measures(compiler *c) {
    program *model = c->model;
    uint32_t own = model->reward_place.line != 0,
             count = c->measures.length / sizeof(program_measure);
    model->measures = arena_new(&c->graph->pool, program_measure, own + count);
    if (!compiler_has_room(c, model->measures))
        return;
    model->n_measures = own + count;
    if (own)
        model->measures[0] = (program_measure){model->is_cost ? "cost" : "reward",
                                               model->reward,
                                               model->reward_place,
                                               true,
                                               model->worth,
                                               model->final};
    if (count)
        memcpy(model->measures + own, c->measures.data, c->measures.length);
}

static variable_set add_uses(const program *model, variable_set uses, expr_id node) {
    return set_union(uses, expr_at(&model->graph, node)->uses);
}

static void find_dependences(compiler *c) {
    program *model = c->model;
    variable_set step = add_uses(model, node_of(c, model->reward)->uses, model->done);
    step = add_uses(model, add_uses(model, step, model->terminal), model->worth);
    step = add_uses(model, step, model->clock.time);
    for (uint32_t i = 0; i < model->n_measures; i++)
        step = add_uses(model, step, model->measures[i].amount);
    for (uint32_t i = model->first_state; i < model->n_variables; i++) {
        program_variable *one = &model->variables[i];
        for (uint32_t k = 0; k < one->law.n_arguments; k++)
            one->given = add_uses(model, one->given, one->law.arguments[k]);
        one->given = program_closure(model, one->given);
        const expr_id parts[] = {one->next, one->first, one->last, one->allowed, one->value};
        for (size_t k = 0; i < model->first_draw && k < sizeof parts / sizeof *parts; k++)
            step = add_uses(model, step, parts[k]);
    }
    if (set_has(program_closure(model, step), STAGE_VARIABLE))
        model->stage_place = c->stage_place;
    if (model->clock.kind && program_uses_stage(model))
        refuse(c, c->stage_place,
               "stage counts the steps of a horizon, which does not go with the race or duration "
               "on line %u; keep the time in the state",
               model->clock.place.line);
}

static void compile_all(compiler *c, const char *rule) {
    c->bindings = arena_new(&c->scratch, binding, labels_count(c->source->names));
    if (!compiler_has_room(c, c->bindings))
        return;
    add_variable(c, ROLE_STAGE, "stage", (source_place){0}, 0,
                 c->scenarios.count ? c->scenarios.count - 1 : LIMIT_HORIZON);
    check_parameters(c, c->parameters);
    for (uint32_t i = 0; i < c->scenarios.count; i++)
        check_parameters(c, c->scenarios.each[i]);
    for (const statement *line = c->source->statements; line && compiler_has_room(c, true);
         line = line->next)
        compile_statement(c, line);
    if (set_is_empty(c->roles[ROLE_STATE]))
        refuse(c, last_line(c),
               "the model has no state variable; declare one, as in: state stock in 0..20");
    check_reward(c);
    finish_clock(c);
    collect_start(c);
    if (c->model->final != NO_EXPR)
        c->model->final =
            expr_select(c->graph, c->model->terminal, c->model->worth, c->model->final);
    if (rule && !c->failed)
        compile_rule(c, rule);
    collect_variables(c);

    collect_measures(c);
    find_dependences(c);
}

/* `c` holds the source, the parameters and the error. */
static bool compile(compiler c, const char *rule, compiled_formulas *compiled) {
    mdpd_error *error = c.error;
    program *model = mem_new(program, 1);
    *compiled = (compiled_formulas){.model = model};
    if (!model)
        return fail_memory(error);
    *model = (program){.exists = EXPR_TRUE,
                       .worth = EXPR_ZERO,
                       .final = NO_EXPR,
                       .clock = {.time = EXPR_ONE, .reward_rate = EXPR_ZERO}};
    if (!expr_graph_init(&model->graph, error))
        return false;
    if (!(compiled->parameters = json_object()))
        return fail_memory(error);
    c.model = model;
    c.graph = &model->graph;
    c.settings = compiled->parameters;
    compile_all(&c, rule);
    if (c.scenarios.count && c.stage_place.line)
        refuse(&c, c.stage_place, "the stage stands for the scenario");
    compiled->varied = (formulas_varied *)c.varied.data;
    compiled->n_varied = c.varied.length / sizeof(formulas_varied);
    compiled->options = (formulas_option *)c.options.data;
    compiled->n_options = c.options.length / sizeof(formulas_option);
    arena_free(&c.scratch);
    buffer_free(&c.variables);
    buffer_free(&c.measures);
    return !c.failed;
}

bool formulas_compile(const formulas *source, const json_t *parameters, const char *rule,
                      compiled_formulas *compiled, mdpd_error *error) {
    return compile((compiler){source, parameters, .error = error}, rule, compiled);
}

bool formulas_compile_varied(const formulas *source, formulas_scenarios scenarios,
                             compiled_formulas *compiled, mdpd_error *error) {
    return compile((compiler){source, .scenarios = scenarios, .error = error}, NULL, compiled);
}

void compiled_formulas_free(compiled_formulas *compiled) {
    for (uint32_t i = 0; i < compiled->n_options; i++)
        json_decref(compiled->options[i].value);
    mem_free(compiled->options);
    mem_free(compiled->varied);
    json_decref(compiled->parameters);
    program_free(compiled->model);
    *compiled = (compiled_formulas){0};
}
