/* Between a request's JSON and the compiler's values. */
#include "language/fault.h"
#include "language/formulas/compiler.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static void point_to_parameter(compiler *c, const char *name) {
    snprintf(c->error->pointer, sizeof c->error->pointer, "/parameters/%s",
             strpbrk(name, "~/") ? "" : name);
}

static void refuse_parameter(compiler *c, const char *name) {
    suggestion meant = suggestion_start(name);
    char known[256] = "";
    for (const statement *line = c->source->statements; line; line = line->next) {
        if (line->kind == STATEMENT_OPTION && strcmp(line->target->text, name) == 0)
            snprintf(meant.text, sizeof meant.text, "; it is an option, so give it beside them");
        if (line->kind != STATEMENT_PARAM)
            continue;
        suggestion_try(&meant, line->target->text);
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s %s",
                 *known ? "," : "; they have", line->target->text);
    }
    uint32_t other = find_symbol(c->source, name);
    if (other != LABEL_MISSING)
        snprintf(meant.text, sizeof meant.text, "; line %u defines it, but not with \"param\"",
                 c->source->symbols[other].defined_by->place.line);
    refuse(c, (source_place){0}, "the formulas have no parameter \"%.60s\"%s", name,
           *meant.text ? meant.text : known);
    point_to_parameter(c, name);
}

void check_parameters(compiler *c, const json_t *parameters) {
    const char *name;
    json_t *given;
    json_object_foreach ((json_t *)parameters, name, given) {
        uint32_t index = find_symbol(c->source, name);
        if (!c->failed && (index == LABEL_MISSING ||
                           c->source->symbols[index].defined_by->kind != STATEMENT_PARAM))
            refuse_parameter(c, name);
    }
}

/* The first scalar of the parameter's default, as written; NULL if it has none. */
static const syntax *default_scalar(const compiler *c) {
    const syntax *written = c->line->value;
    while (written && written->kind == SYNTAX_LIST)
        written = written->first;
    return written;
}

/* A query holds every value as text. So text is a number or a truth value where it spells one,
 * unless the parameter's default is a name. False for anything but a scalar. */
static bool read_scalar(compiler *c, const json_t *given, expr_type *type, double *number) {
    const char *text = json_string_value(given);
    *type = json_is_boolean(given) ? TYPE_TRUTH : TYPE_REAL;
    *number = json_is_true(given) ? 1 : json_number_value(given);
    if (!text)
        return json_is_number(given) || json_is_boolean(given);
    if (!default_scalar(c) || default_scalar(c)->kind != SYNTAX_STRING) {
        char *end;
        *number = strtod(text, &end);
        if (end > text && !*end)
            return !isnan(*number);
        *type = TYPE_TRUTH;
        *number = strcasecmp(text, "true") == 0;
        if (*number || strcasecmp(text, "false") == 0)
            return true;
    }
    *type = TYPE_NAME;
    expr_id name = expr_name(c->graph, text, strlen(text));
    *number = node_of(c, name)->constant;
    return true;
}

typedef struct filling {
    double *first, *next;
    expr_type type;
} filling;

/* With no room yet, it only checks the shape. */
static bool fill_array(compiler *c, const json_t *given, const uint32_t *shape, uint32_t depth,
                       filling *into) {
    if (depth == 0 && into->next) {
        expr_type type;
        bool fits = read_scalar(c, given, &type, into->next) &&
                    (into->next == into->first || (type == TYPE_NAME) == (into->type == TYPE_NAME));
        into->next++;
        into->type = MAX(into->type, type);
        return fits;
    }
    if (depth && (!json_is_array(given) || json_array_size(given) != *shape))
        return false;
    for (uint32_t i = 0; depth > !into->next && i < *shape; i++)
        if (!fill_array(c, json_array_get(given, i), shape + 1, depth - 1, into))
            return false;
    return true;
}

/* A rectangle of scalars of one sort goes straight into a table, with no node for each. */
static bool read_array(compiler *c, const json_t *given, value *array) {
    uint32_t *shape = arena_new(&c->graph->pool, uint32_t, LIMIT_NESTING), depth = 0;
    if (!compiler_has_room(c, shape))
        return false;
    double count = 1;
    for (const json_t *at = given; json_is_array(at) && depth < LIMIT_NESTING;
         at = json_array_get(at, 0))
        count *= shape[depth++] = json_array_size(at);
    filling into = {0};
    if (count == 0 || !fill_array(c, given, shape, depth, &into))
        return false;
    into.first = into.next = arena_new(&c->graph->pool, double, count);
    if (!compiler_has_room(c, into.first) || !fill_array(c, given, shape, depth, &into))
        return false;
    *array = array_of(c, into.type, into.first, shape, depth);
    return true;
}

static value value_of_json(compiler *c, const json_t *given, const char *name) {
    source_place place = c->line->target->place;
    value found = scalar(EXPR_FALSE);
    if (json_is_array(given) && !read_array(c, given, &found)) {
        found = list_start(c, json_array_size(given), place);
        for (uint32_t i = 0; i < found.count && !c->failed; i++)
            found.items[i] = value_of_json(c, json_array_get(given, i), name);
        return list_finish(c, found, place);
    }
    expr_type type;
    double number;
    if (json_is_array(given) || c->failed)
        return found;
    if (read_scalar(c, given, &type, &number))
        return scalar(expr_constant(c->graph, type, number));
    refuse(c, (source_place){0},
           "the parameter %.60s holds %s; give a number, true, false, a name or a list of them",
           name,
           json_is_object(given) ? "an object"
           : json_is_null(given) ? "null"
                                 : "NaN");
    point_to_parameter(c, name);
    return found;
}

value value_of_parameter(compiler *c, const json_t *given, const char *name) {
    value found = value_of_json(c, given, name);
    /* A query cannot tell a list of one from its item. */
    if (is_list(found) || !c->line->value || c->line->value->kind != SYNTAX_LIST)
        return found;
    value list = list_start(c, 1, c->line->place);
    if (list.count)
        list.items[0] = found;
    return list_finish(c, list, c->line->place);
}

/* ---- Scenarios. */

static const json_t *given_in(const compiler *c, uint32_t scenario) {
    const char *name = c->line->target->text;
    const json_t *own = json_object_get(c->scenarios.each[scenario], name);
    const json_t *given = own ? own : json_object_get(c->scenarios.common, name);
    return json_is_null(given) ? NULL : given;
}

bool parameter_varies(const compiler *c, const json_t **given) {
    *given = given_in(c, 0);
    for (uint32_t i = 1; i < c->scenarios.count; i++)
        if (given_in(c, i) != *given && !json_equal(given_in(c, i), *given))
            return true;
    return false;
}

value value_by_scenario(compiler *c) {
    uint32_t count = c->scenarios.count;
    double *numbers = arena_new(&c->graph->pool, double, 2 * (size_t)count);
    if (!compiler_has_room(c, numbers))
        return scalar(EXPR_FALSE);
    double *is_given = numbers + count;
    const syntax *usual = c->line->value;
    bool are_all_given = true, fits = !usual || usual->kind != SYNTAX_LIST;
    for (uint32_t i = 0; i < count; i++) {
        const json_t *given = given_in(c, i);
        numbers[i] = json_number_value(given) + 0.0;
        is_given[i] = given != NULL;
        are_all_given &= given != NULL;
        fits &= given ? json_is_number(given) : usual != NULL;
    }
    const expr_table *tables[] = {expr_list(c->graph, TYPE_REAL, numbers, count),
                                  expr_list(c->graph, TYPE_TRUTH, is_given, count)};
    if (!fits || !tables[0] || !tables[1])
        return refuse(c, c->line->place, "only numbers can vary");
    expr_id scenario = variable_at(c, STAGE_VARIABLE)->made.value;
    expr_id found = expr_lookup(c->graph, tables[0], scenario);
    if (are_all_given)
        return scalar(found);
    expr_id otherwise = compile_number(c, usual, "a parameter that varies");
    if (node_of(c, otherwise)->type == TYPE_TRUTH)
        return refuse(c, c->line->place, "only numbers can vary");
    return scalar(
        expr_select(c->graph, expr_lookup(c->graph, tables[1], scenario), found, otherwise));
}

/* ---- Back to JSON. */

json_t *formulas_json_of_number(double number, bool is_truth) {
    return is_truth                                           ? json_boolean(number != 0)
           : number == floor(number) && fabs(number) < 0x1p63 ? json_integer(number)
                                                              : json_real(number);
}

static json_t *json_of_scalar(compiler *c, expr_id node, source_place place) {
    double number = need_constant(c, node, place, "an option");
    if (node_of(c, node)->type == TYPE_NAME) {
        label name = labels_at(c->graph->names, number);
        return json_stringn_nocheck(name.name, name.length);
    }
    if (isinf(number))
        return json_string(number > 0 ? "Infinity" : "-Infinity");
    return formulas_json_of_number(number, node_of(c, node)->type == TYPE_TRUTH);
}

json_t *json_of_value(compiler *c, value item, source_place place) {
    json_t *made = is_list(item) ? json_array() : json_of_scalar(c, item.node, place);
    double count = is_list(item) ? value_count(c, item, place, "an option") : 0;
    /* jansson allocates outside the memory budget, so a list is dear. */
    compiler_spend(c, 10 * count, place);
    for (uint32_t i = 0; compiler_has_room(c, made) && i < count; i++)
        compiler_has_room(
            c, json_array_append_new(made, json_of_value(c, value_item(c, item, i), place)) == 0);
    if (!c->failed)
        return made;
    json_decref(made);
    return NULL;
}
