#include "language/fault.h"
#include "language/formulas/compiler.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

uint32_t compile_target(compiler *c, uint32_t indices[LIMIT_NESTING]) {
    const syntax *target = c->line->target;
    bool are_sizes = !gives_one_piece(c->line);
    char name[FAULT_TEXT];
    size_t length =
        snprintf(name, sizeof name, "%.200s%s", target->text, target->is_primed ? "'" : "");
    uint32_t depth = 0;
    for (const syntax *index = target->first; index && !c->failed; index = index->next) {
        double at =
            need_count(c, compile_expression(c, index), index->place,
                       are_sizes ? "the size of an array" : "the index of what a line gives");
        if (depth == LIMIT_NESTING) {
            refuse(c, index->place, "lists may be nested at most %d deep", LIMIT_NESTING);
            break;
        }
        indices[depth++] = fmin(at, UINT32_MAX - 1);
        if (length < sizeof name)
            length += snprintf(name + length, sizeof name - length, "[%.0f]", at);
    }
    c->target_name = compiler_text(c, "%s", name);
    return depth;
}

/* New items are VALUE_UNSET. Room doubles, so that a loop of n pieces copies O(n) items. */
static void grow_array(compiler *c, value *array, uint32_t count, source_place place) {
    if (count > array->room) {
        value larger = list_start(c, fmax(count, 2.0 * array->room), place);
        if (c->failed)
            return;
        if (array->count)
            memcpy(larger.items, array->items, array->count * sizeof(value));
        array->items = larger.items;
        array->room = larger.room;
    }
    array->count = MAX(array->count, count);
}

void set_piece(compiler *c, value *array, const uint32_t *indices, uint32_t count, value item) {
    source_place place = c->line->target->place;
    if (item.depth + count > LIMIT_NESTING)
        refuse(c, place, "lists may be nested at most %d deep", LIMIT_NESTING);
    for (uint32_t i = 0; i < count && !c->failed; i++) {
        if (array->kind == VALUE_UNSET)
            *array = (value){.kind = VALUE_ITEMS, .is_open = true};
        if (!array->is_open)
            break;
        array->depth = MAX(array->depth, item.depth + count - i);
        grow_array(c, array, indices[i] + 1, place);
        array = c->failed ? array : &array->items[indices[i]];
    }
    if (array->kind != VALUE_UNSET)
        refuse(c, place, "%s is already defined; each item is defined once", c->target_name);
    if (c->failed)
        return;
    *array = item;
    array->is_open = false;
}

/* ---- Parameters and options. */

static bool is_by_scenario(const compiler *c, value item) {
    return c->scenarios.count && item.kind == VALUE_SCALAR &&
           node_of(c, item.node)->type != TYPE_NAME &&
           set_last(node_of(c, item.node)->uses) == STAGE_VARIABLE;
}

static void check_constant(compiler *c, value item, source_place place, const char *what) {
    if (item.kind == VALUE_ITEMS) {
        for (uint32_t i = 0; i < item.count && compiler_spend(c, 1, place); i++)
            check_constant(c, value_item(c, item, i), place, what);
        return;
    }
    if (!is_by_scenario(c, item))
        need_constant(c, item.node, place, what);
    if (item.kind == VALUE_RANGE || item.kind == VALUE_SPACED)
        need_constant(c, item.last, place, what);
}

static void compile_param(compiler *c) {
    const syntax *name = c->line->target;
    const json_t *given = json_object_get(c->parameters, name->text);
    value *bound = &c->bindings[name->index].now;
    if (c->scenarios.count && parameter_varies(c, &given)) {
        *bound = value_by_scenario(c);
    } else if (given && !json_is_null(given)) {
        *bound = value_of_parameter(c, given, name->text);
    } else if (c->line->value) {
        *bound = compile_expression(c, c->line->value);
        check_constant(c, *bound, c->line->value->place, "a parameter");
    } else {
        refuse(c, name->place,
               "the parameter %.60s has no default, so the request must give it: in "
               "\"parameters\", or in the query as parameters.%.60s=...",
               name->text, name->text);
    }
    if (is_by_scenario(c, *bound)) {
        formulas_varied one = {name->text, bound->node,
                               node_of(c, bound->node)->type == TYPE_TRUTH};
        compiler_has_room(c, buffer_append(&c->varied, &one, sizeof one));
    } else if (!c->failed && !is_list(*bound))
        compiler_has_room(c,
                          json_object_set_new_nocheck(c->settings, name->text,
                                                      json_of_value(c, *bound, name->place)) == 0);
}

static void compile_option(compiler *c) {
    const syntax *name = c->line->target;
    const formulas_option *earlier = (const formulas_option *)c->options.data;
    size_t count = c->options.length / sizeof *earlier;
    compiler_spend(c, count, name->place);
    for (size_t i = 0; i < count; i++)
        if (strcmp(earlier[i].name, name->text) == 0)
            refuse(c, name->place, "the option %.60s is already given, on line %u", name->text,
                   earlier[i].place.line);
    value given = compile_expression(c, c->line->value);
    formulas_option option = {compiler_text(c, "%s", name->text),
                              json_of_value(c, given, c->line->value->place), name->place};
    if (c->failed || !buffer_append(&c->options, &option, sizeof option)) {
        json_decref(option.value);
        compiler_has_room(c, c->failed);
    }
}

/* ---- Conditions. */

static void compile_require(compiler *c) {
    const syntax *written = c->line->value;
    expr_id holds = compile_condition(c, written, "what is required");
    int action = set_last(c->roles[ROLE_ACTION]);
    need_roles(c, holds, ROLE_ACTION, written->place, "require");
    if (action < 0 && set_has(node_of(c, holds)->uses, STAGE_VARIABLE))
        refuse(c, written->place,
               "a require before the first action drops states, which are the same at every stage, "
               "so it cannot use stage");
    if (action < 0)
        c->model->exists_place = c->line->place;
    expr_id *all = action < 0 ? &c->model->exists : &variable_at(c, action)->made.allowed;
    *all = expr_binary(c->graph, OP_AND, *all, holds);
}

/* The first line that holds gives the worth. */
static void compile_terminal(compiler *c) {
    const statement *line = c->line;
    program *model = c->model;
    expr_id ends = compile_condition(c, line->value, "what follows \"terminal\"");
    need_roles(c, ends, ROLE_STATE, line->value->place,
               "terminal is about the state (\"done = ...\" ends an episode after a step), so it");
    expr_id worth = EXPR_ZERO;
    if (line->worth) {
        worth = compile_number(c, line->worth, "a worth");
        need_roles(c, worth, ROLE_STATE, line->worth->place, "a worth");
        model->worth_place = line->worth->place;
    }
    model->worth = expr_select(c->graph, model->terminal, model->worth, worth);
    model->terminal = expr_binary(c->graph, OP_OR, model->terminal, ends);
}

/* ---- Definitions. */

static bool is_named(const syntax *target, const char *name) {
    return strcmp(target->text, name) == 0;
}

static void note_reward(compiler *c, value given) {
    program *model = c->model;
    const syntax *target = c->line->target;
    if (model->reward_place.line)
        refuse(c, target->place,
               "give either reward or cost, but line %u has the other; rename the one that is "
               "only a part of the total",
               model->reward_place.line);
    model->is_cost = is_named(target, "cost");
    model->reward =
        need_number(c, given, c->line->value->place, model->is_cost ? "the cost" : "the reward");
    model->reward_place = target->place;
}

/* The names that mean something to the model. */
static void note_meaning(compiler *c, value given) {
    const syntax *target = c->line->target;
    source_place place = c->line->value->place;
    if (is_named(target, "reward") || is_named(target, "cost")) {
        note_reward(c, given);
    } else if (is_named(target, "done")) {
        c->model->done = as_truth(c, need_number(c, given, place, "done"));
    } else if (is_named(target, "final")) {
        c->model->final = need_number(c, given, place, "final");
        c->model->final_place = target->place;
        need_roles(c, c->model->final, ROLE_STATE, place, "final is the value of a state, so it");
    } else if (is_named(target, "duration")) {
        note_duration(c, given);
    } else if (is_named(target, "reward_rate") || is_named(target, "cost_rate")) {
        note_reward_rate(c, given, is_named(target, "cost_rate"));
    }
}

static void compile_definition(compiler *c) {
    const statement *line = c->line;
    uint32_t indices[LIMIT_NESTING], depth = compile_target(c, indices);
    value given = compile_expression(c, line->value);
    set_piece(c, &c->bindings[line->target->index].now, indices, depth, given);
    if (line->kind == STATEMENT_MEASURE) {
        program_measure measure = {
            c->target_name,      need_number(c, given, line->value->place, "a measure"),
            line->target->place, false,
            EXPR_ZERO,           NO_EXPR};
        compiler_has_room(c, buffer_append(&c->measures, &measure, sizeof measure));
    } else if (depth == 0) {
        note_meaning(c, given);
    }
    if (c->measures.length > LIMIT_MEASURES * sizeof(program_measure))
        refuse(c, line->place, "a model may have at most %d measures", LIMIT_MEASURES);
}

static void compile_turn(compiler *c, const void *context, expr_id guard) {
    (void)context, (void)guard;
    static void (*const compilers[])(compiler *) = {
        [STATEMENT_PARAM] = compile_param,           [STATEMENT_OPTION] = compile_option,
        [STATEMENT_STATE] = compile_declaration,     [STATEMENT_ACTION] = compile_declaration,
        [STATEMENT_REQUIRE] = compile_require,       [STATEMENT_TERMINAL] = compile_terminal,
        [STATEMENT_START] = compile_start,           [STATEMENT_MEASURE] = compile_definition,
        [STATEMENT_DEFINITION] = compile_definition, [STATEMENT_NEXT] = compile_next};
    compilers[c->line->kind](c);
}

void compile_statement(compiler *c, const statement *line) {
    c->line = line;
    /* A loop with no turns still defines its array, as an empty one. */
    if (defines_a_name(line) && gives_one_piece(line) &&
        !c->bindings[line->target->index].now.kind) {
        value empty = {.kind = VALUE_ITEMS, .depth = 1, .is_open = true};
        c->bindings[line->target->index] = (binding){empty, empty, empty};
    }
    run_clauses(c, line->loops, false, EXPR_TRUE, compile_turn, NULL);
}
