/* Each call of a law is a new draw. */
#include "language/formulas/compiler.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct draw {
    law of;
    buffer arguments; /* expr_id */
    value members;    /* what the counter is a position in; VALUE_UNSET if it is the value itself */
    char what[64];
} draw;

static void add_argument(compiler *c, draw *made, expr_id number) {
    compiler_has_room(c, buffer_append(&made->arguments, &number, sizeof number));
}

/* Returns their number. */
static double add_items(compiler *c, draw *made, value list, source_place place, const char *what) {
    double count = value_count(c, list, place, what);
    compiler_spend(c, count, place);
    for (uint32_t i = 0; i < count && !c->failed; i++)
        add_argument(c, made, need_number(c, value_item(c, list, i), place, made->what));
    if (count == 0)
        refuse(c, place, "%s must not be empty", what);
    return count;
}

static void read_uniform(compiler *c, draw *made, const syntax *written) {
    value domain = compile_expression(c, written);
    if (domain.kind != VALUE_RANGE) {
        made->members = domain;
        double count = value_count(c, domain, written->place, "the argument of uniform");
        domain = (value){VALUE_RANGE, EXPR_ZERO, expr_number(c->graph, count - 1), .depth = 1};
        if (count == 0)
            refuse(c, written->place, "uniform has nothing to choose from: its list is empty");
    }
    add_argument(c, made, domain.node);
    add_argument(c, made, domain.last);
}

static void read_categorical(compiler *c, draw *made, const syntax *chances) {
    double count = add_items(c, made, compile_expression(c, chances), chances->place,
                             "the probabilities of categorical");
    if (!chances->next)
        return;
    made->members = compile_expression(c, chances->next);
    double n_values =
        value_count(c, made->members, chances->next->place, "the values of categorical");
    if (n_values != count)
        refuse(c, chances->next->place, "categorical has %.0f probabilities, but %.0f values",
               count, n_values);
}

static void read_grid(compiler *c, draw *made, const syntax *written) {
    value grid = compile_expression(c, written);
    if (grid.kind == VALUE_RANGE) {
        made->of.grid_kind = GRID_RANGE;
        add_argument(c, made, grid.node);
        add_argument(c, made, grid.last);
        return;
    }
    made->members = grid;
    const expr_table *table = made->of.grid = list_as_domain(c, grid, written->place);
    made->of.grid_kind = table ? GRID_TABLE : GRID_POINTS;
    if (!table)
        add_items(c, made, grid, written->place, "a grid");
    else if (table->type == TYPE_NAME || !isfinite(table->high - table->low))
        refuse(c, written->place, "a grid must hold finite numbers");
    for (uint32_t i = 1; table && i < table->count; i++)
        if (table->values[i] <= table->values[i - 1] && !c->failed)
            refuse(c, written->place, "a grid must rise, but %.12g follows %.12g", table->values[i],
                   table->values[i - 1]);
}

static void read_arguments(compiler *c, draw *made, const syntax *argument) {
    if (made->of.kind == LAW_UNIFORM) {
        read_uniform(c, made, argument);
    } else if (made->of.kind == LAW_CATEGORICAL) {
        read_categorical(c, made, argument);
    } else {
        for (; argument; argument = argument->next)
            if (made->of.kind >= LAW_NORMAL && !argument->next)
                read_grid(c, made, argument);
            else
                add_argument(c, made, compile_number(c, argument, made->what));
    }
}

static value add_draw(compiler *c, draw *made, const syntax *call) {
    made->of.n_arguments = made->arguments.length / sizeof(expr_id);
    expr_id *arguments = arena_new(&c->graph->pool, expr_id, made->of.n_arguments);
    if (!compiler_has_room(c, arguments))
        return scalar(EXPR_FALSE);
    for (uint32_t i = 0; i < made->of.n_arguments; i++)
        arguments[i] = ((const expr_id *)made->arguments.data)[i];
    made->of.arguments = arguments;
    double low, high;
    law_bounds(&made->of, c->graph, &low, &high);
    const char *name = call == c->line->value
                           ? c->target_name
                           : compiler_text(c, "%s in %s", call->text, c->target_name);
    declared_variable *added = add_variable(c, ROLE_DRAW, name, call->place, low, high);
    if (!added)
        return scalar(EXPR_FALSE);
    added->made.law = made->of;
    value drawn = scalar(added->made.counter);
    if (made->members.kind)
        drawn = value_pick(c, made->members, drawn.node, call->place);
    if (!is_list(drawn))
        added->made.value = drawn.node;
    return drawn;
}

value compile_law(compiler *c, const syntax *call, int kind) {
    draw made = {.of.kind = kind};
    snprintf(made.what, sizeof made.what, "each argument of %s", call->text);
    read_arguments(c, &made, call->first);
    value drawn = add_draw(c, &made, call);
    buffer_free(&made.arguments);
    return drawn;
}

value compile_race(compiler *c, const syntax *call, int unused) {
    (void)unused;
    draw made = {.of.kind = LAW_CATEGORICAL, .what = "each rate of a race"};
    add_items(c, &made, compile_expression(c, call->first), call->first->place,
              "the rates of a race");
    note_race(c, call, (expr_id *)made.arguments.data, made.arguments.length / sizeof(expr_id));
    value drawn = add_draw(c, &made, call);
    buffer_free(&made.arguments);
    return drawn;
}
