#include "language/fault.h"
#include "language/formulas/compiler.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

expr_id compile_number(compiler *c, const syntax *expression, const char *what) {
    return need_number(c, compile_expression(c, expression), expression->place, what);
}

expr_id as_truth(compiler *c, expr_id number) {
    return expr_binary(c->graph, OP_NOT_EQUAL, number, EXPR_ZERO);
}

static expr_id need_condition(compiler *c, value item, source_place place, const char *what) {
    if (!is_list(item) && node_of(c, item.node)->type != TYPE_NAME)
        return item.node;
    return refuse(c, place, "%s must be true or false, but this is %s; %s", what,
                  describe_value(c, item).text,
                  is_list(item) ? "use any( ) or all( )" : "compare it, with == or !=")
        .node;
}

expr_id compile_condition(compiler *c, const syntax *expression, const char *what) {
    return as_truth(c,
                    need_condition(c, compile_expression(c, expression), expression->place, what));
}

/* ---- Arithmetic. */

/* `times` copies of `head`, and then `tail`. */
static value join_lists(compiler *c, value head, double times, value tail, source_place place) {
    double length = value_count(c, head, place, "this"), joined = length * times;
    value list = list_start(c, joined + value_count(c, tail, place, "this"), place);
    for (uint32_t i = 0; i < list.count && !c->failed; i++)
        list.items[i] = i < joined ? value_item(c, head, i % (uint32_t)length)
                                   : value_item(c, tail, i - joined);
    return list_finish(c, list, place);
}

static bool is_drawn(const compiler *c, expr_id id) {
    return sets_meet(node_of(c, id)->uses, c->roles[ROLE_DRAW]);
}

static bool adds_exactly(const expr_node *node) {
    return node->type == TYPE_WHOLE && fmax(-node->low, node->high) < 0x1p50;
}

/* Reads `demand - stock - order` as `demand - (stock + order)`. That is the same whole number, and
 * shows that the draw meets only the total. */
static expr_id extend_sum(compiler *c, expr_id sum, expr_op op, expr_id term) {
    const expr_node so_far = *node_of(c, sum);
    bool may_regroup = (so_far.op == OP_ADD || so_far.op == OP_SUBTRACT) &&
                       adds_exactly(node_of(c, so_far.operands[0])) &&
                       adds_exactly(node_of(c, so_far.operands[1])) &&
                       adds_exactly(node_of(c, term)) && !is_drawn(c, term);
    expr_id x = so_far.operands[0], y = so_far.operands[1];
    if (!may_regroup || is_drawn(c, x) == is_drawn(c, y))
        return expr_binary(c->graph, op, sum, term);
    if (is_drawn(c, y))
        return expr_binary(c->graph, so_far.op, expr_binary(c->graph, op, x, term), y);
    expr_id together = expr_binary(c->graph, op == so_far.op ? OP_ADD : OP_SUBTRACT, y, term);
    return expr_binary(c->graph, so_far.op, x, together);
}

static value apply_joint(compiler *c, value left, const syntax *first, const syntax *operand) {
    expr_op op = operand->joint->op;
    source_place place = operand->joint_place;
    value right = compile_expression(c, operand);
    c->graph->place = place;
    if (op == OP_ADD && is_list(left) && is_list(right))
        return join_lists(c, left, 1, right, place);
    if (op == OP_MULTIPLY && is_list(left) != is_list(right)) {
        double times = need_count(c, is_list(left) ? right : left, place,
                                  "* repeats a list, as in Python (to scale one, write [2 * x for "
                                  "x in LIST]), so the other side");
        return join_lists(c, is_list(left) ? left : right, times, list_start(c, 0, place), place);
    }
    char what[32];
    snprintf(what, sizeof what, "each side of %s", operand->joint->sign);
    __auto_type need = op == OP_AND || op == OP_OR ? need_condition : need_number;
    expr_id a = need(c, left, first->place, what);
    expr_id b = need(c, right, operand->place, what);
    bool extends = (op == OP_ADD || op == OP_SUBTRACT) && operand != first->next;
    return scalar(extends ? extend_sum(c, a, op, b) : expr_binary(c->graph, op, a, b));
}

static bool is_decided(const compiler *c, value so_far, expr_op op) {
    return (op == OP_AND || op == OP_OR) && !is_list(so_far) &&
           expr_is_constant(c->graph, so_far.node) && node_of(c, so_far.node)->type != TYPE_NAME &&
           (node_of(c, so_far.node)->constant != 0) == (op == OP_OR);
}

static value compile_arithmetic(compiler *c, const syntax *chain) {
    value result = compile_expression(c, chain->first);
    for (const syntax *operand = chain->first->next;
         operand && !c->failed && !is_decided(c, result, operand->joint->op);
         operand = operand->next)
        result = apply_joint(c, result, chain->first, operand);
    return result;
}

/* ---- Comparisons. */

/* `season == "wett"` would be false in every state, and nothing else would show the slip. */
static void check_spelling(compiler *c, expr_id variable, expr_id name, source_place place) {
    const expr_node *of = node_of(c, variable), *given = node_of(c, name);
    if (of->op != OP_LOOKUP || given->op != OP_CONSTANT || given->type != TYPE_NAME ||
        node_of(c, of->operands[0])->op != OP_VARIABLE ||
        !compiler_spend(c, of->table->count, place))
        return;
    label word = labels_at(c->graph->names, given->constant), meant = {0};
    spelling search = spelling_start(word.name, word.length);
    for (uint32_t i = 0; i < of->table->count; i++) {
        if (of->table->values[i] == given->constant)
            return;
        label member = labels_at(c->graph->names, of->table->values[i]);
        meant = spelling_is_nearer(&search, member.name, member.length) ? member : meant;
    }
    if (meant.name)
        refuse(c, place, "this is never %s; did you mean %s?", label_to_text(word).text,
               label_to_text(meant).text);
}

static expr_id compile_equality(compiler *c, value a, value b, source_place place) {
    if (is_list(a) && is_list(b)) {
        double count = value_count(c, a, place, "this");
        expr_id same = count == value_count(c, b, place, "this") ? EXPR_TRUE : EXPR_FALSE;
        for (uint32_t i = 0; i < count && same != EXPR_FALSE && compiler_spend(c, 1, place); i++)
            same =
                expr_binary(c->graph, OP_AND, same,
                            compile_equality(c, value_item(c, a, i), value_item(c, b, i), place));
        return same;
    }
    if (is_list(a) || is_list(b) || types_clash(c, a.node, b.node))
        return refuse(c, place, "this compares %s with %s, which are never equal",
                      describe_value(c, a).text, describe_value(c, b).text)
            .node;
    check_spelling(c, a.node, b.node, place);
    check_spelling(c, b.node, a.node, place);
    return expr_binary(c->graph, OP_EQUAL, a.node, b.node);
}

static expr_id compile_membership(compiler *c, value item, value list, source_place place) {
    expr_graph *graph = c->graph;
    if (list.kind == VALUE_RANGE) {
        expr_id x = need_number(c, item, place, "what is sought in a range");
        expr_id from = expr_binary(graph, OP_LESS_EQUAL, list.node, x);
        expr_id inside =
            expr_binary(graph, OP_AND, from, expr_binary(graph, OP_LESS_EQUAL, x, list.last));
        return expr_binary(graph, OP_AND, inside,
                           expr_binary(graph, OP_EQUAL, x, expr_unary(graph, OP_FLOOR, x)));
    }
    double count = value_count(c, list, place, "what follows \"in\"");
    expr_id found = EXPR_FALSE;
    for (uint32_t i = 0; i < count && compiler_spend(c, 1, place); i++)
        found = expr_binary(graph, OP_OR, found,
                            compile_equality(c, item, value_item(c, list, i), place));
    return found;
}

static expr_id compare(compiler *c, value left, value right, const joint *how, source_place place) {
    if (how->op == OP_LESS || how->op == OP_LESS_EQUAL) {
        const char *what = "each side of a comparison by size";
        expr_id a = need_number(c, left, place, what), b = need_number(c, right, place, what);
        return expr_binary(c->graph, how->op, how->is_swapped ? b : a, how->is_swapped ? a : b);
    }
    expr_id holds =
        (how->is_membership ? compile_membership : compile_equality)(c, left, right, place);
    if (how->op == OP_EQUAL)
        return holds;
    const expr_node *node = node_of(c, holds);
    return node->op == OP_EQUAL
               ? expr_binary(c->graph, OP_NOT_EQUAL, node->operands[0], node->operands[1])
               : expr_binary(c->graph, OP_EQUAL, holds, EXPR_ZERO);
}

static value compile_comparison(compiler *c, const syntax *chain) {
    value left = compile_expression(c, chain->first);
    expr_id holds = EXPR_TRUE;
    for (const syntax *operand = chain->first->next; operand && holds != EXPR_FALSE && !c->failed;
         operand = operand->next) {
        value right = compile_expression(c, operand);
        holds = expr_binary(c->graph, OP_AND, holds,
                            compare(c, left, right, operand->joint, operand->joint_place));
        left = right;
    }
    return scalar(holds);
}

static value compile_conditional(compiler *c, const syntax *choice) {
    const syntax *then = choice->first, *otherwise = then->next->next;
    expr_id condition = compile_condition(c, then->next, "what follows \"if\"");
    if (expr_is_constant(c->graph, condition))
        return compile_expression(c, node_of(c, condition)->constant ? then : otherwise);
    value taken = compile_expression(c, then);
    return value_select(c, condition, taken, compile_expression(c, otherwise), choice->place);
}

/* ---- Lists. */

static expr_id compile_range_end(compiler *c, const syntax *end) {
    expr_id number = compile_number(c, end, "each end of a range");
    c->graph->place = end->place;
    return expr_unary(c->graph, OP_WHOLE, number);
}

void run_clauses(compiler *c, const syntax *clause, bool guards, expr_id guard, loop_turn *turn,
                 const void *context) {
    if (!clause) {
        turn(c, context, guard);
    } else if (clause->kind == SYNTAX_IF) {
        expr_id condition = compile_condition(c, clause->first, "what follows \"if\"");
        if (!guards)
            need_constant(c, condition, clause->place,
                          "outside sum, prod, min, max, any and all, the \"if\" of a loop");
        if (condition != EXPR_FALSE)
            run_clauses(c, clause->next, guards, expr_binary(c->graph, OP_AND, guard, condition),
                        turn, context);
    } else {
        value domain = compile_expression(c, clause->first);
        if (domain.kind == VALUE_RANGE &&
            !(expr_is_constant(c->graph, domain.node) && expr_is_constant(c->graph, domain.last)))
            need_constant(c, expr_binary(c->graph, OP_SUBTRACT, domain.last, domain.node),
                          clause->first->place,
                          "the range of a loop (which \"if\" can narrow, as in sum(x[i] for i in "
                          "0..9 if i < n))");
        double count = value_count(c, domain, clause->first->place, "what a loop runs over");
        compiler_spend(c, count, clause->first->place);
        for (uint32_t i = 0; i < count && !c->failed; i++) {
            c->locals[clause->index] = value_item(c, domain, i);
            run_clauses(c, clause->next, guards, guard, turn, context);
        }
    }
}

typedef struct collection {
    const syntax *item;
    buffer *found;
} collection;

static void collect_item(compiler *c, const void *context, expr_id guard) {
    (void)guard;
    const collection *of = context;
    value item = compile_expression(c, of->item);
    compiler_has_room(c, buffer_append(of->found, &item, sizeof item));
}

static value compile_list(compiler *c, const syntax *written) {
    buffer found = {0};
    if (written->kind == SYNTAX_COMPREHENSION)
        run_clauses(c, written->first->next, false, EXPR_TRUE, collect_item,
                    &(collection){written->first, &found});
    else
        for (const syntax *item = written->first; item && !c->failed; item = item->next)
            collect_item(c, &(collection){item, &found}, EXPR_TRUE);
    size_t count = found.length / sizeof(value);
    value list = list_start(c, count, written->place);
    if (list.count && found.data)
        memcpy(list.items, found.data, found.length);
    buffer_free(&found);
    return list_finish(c, list, written->place);
}

/* The name that a chain of indices starts from, for messages. */
static const char *name_of_list(compiler *c, const syntax *list) {
    const syntax *base = list;
    while (base->kind == SYNTAX_INDEX)
        base = base->first;
    if (base->kind != SYNTAX_NAME && base->kind != SYNTAX_LOCAL)
        return "this list";
    return compiler_text(c, "%s%.60s%s", base == list ? "" : "a row of ", base->text,
                         base->is_primed ? "'" : "");
}

static value compile_index(compiler *c, const syntax *indexed) {
    value list = compile_expression(c, indexed->first);
    if (!is_list(list) && node_of(c, list.node)->op == OP_FAULT)
        return list;
    if (!is_list(list))
        return refuse(c, indexed->place, "%s is %s, so it has no items to index",
                      indexed->first->kind == SYNTAX_NAME ? indexed->first->text : "this",
                      describe_value(c, list).text);
    double count = fmin(value_count(c, list, indexed->place, "this"), UINT32_MAX);
    expr_id index = compile_number(c, indexed->first->next, "an index");
    const expr_node *node = node_of(c, index);
    bool is_safe = node->type <= TYPE_WHOLE && node->low >= 0 && node->high < count;
    c->graph->place = indexed->place;
    if (!is_safe)
        index = expr_index(c->graph, index, count, name_of_list(c, indexed->first));
    if (list.kind == VALUE_ITEMS && expr_is_constant(c->graph, index) && !c->failed) {
        uint32_t at = node_of(c, index)->constant;
        if (list.items[at].kind == VALUE_UNSET)
            return value_settle(c, list.items[at], name_of_list(c, indexed->first), at);
    }
    return value_pick(c, list, index, indexed->place);
}

static double compile_slice_end(compiler *c, const syntax *end, double omitted, double count) {
    if (end->kind == SYNTAX_OMITTED)
        return omitted;
    return fmin(need_count(c, compile_expression(c, end), end->place, "each end of a slice"),
                count);
}

static value compile_slice(compiler *c, const syntax *slice) {
    value whole = compile_expression(c, slice->first);
    double count = fmin(value_count(c, whole, slice->place, "what is sliced"), UINT32_MAX);
    double start = compile_slice_end(c, slice->first->next, 0, count);
    double stop = compile_slice_end(c, slice->first->next->next, count, count);
    value list = list_start(c, fmax(stop - start, 0), slice->place);
    for (uint32_t i = 0; i < list.count && !c->failed; i++)
        list.items[i] = value_item(c, whole, start + i);
    return list_finish(c, list, slice->place);
}

value compile_expression(compiler *c, const syntax *expression) {
    expr_graph *graph = c->graph;
    const syntax *first = expression->first;
    if (!compiler_spend(c, 1, expression->place))
        return scalar(EXPR_FALSE);
    graph->place = expression->place;
    switch (expression->kind) {
    case SYNTAX_NUMBER:
        return scalar(expr_number(graph, expression->number));
    case SYNTAX_TRUTH:
        return scalar(expression->number ? EXPR_TRUE : EXPR_FALSE);
    case SYNTAX_STRING:
        return scalar(expr_name(graph, expression->text, strlen(expression->text)));
    case SYNTAX_NAME: {
        const binding *bound = &c->bindings[expression->index];
        return value_settle(c, expression->is_primed ? bound->next : bound->now, expression->text,
                            0);
    }
    case SYNTAX_LOCAL:
        return c->locals[expression->index];
    case SYNTAX_STAGE:
        c->stage_place = c->stage_place.line ? c->stage_place : expression->place;
        return scalar(variable_at(c, STAGE_VARIABLE)->made.value);
    case SYNTAX_NEGATE:
        return scalar(expr_unary(graph, OP_NEGATE, compile_number(c, first, "what follows -")));
    case SYNTAX_NOT:
        return scalar(expr_binary(graph, OP_EQUAL,
                                  compile_condition(c, first, "what follows \"not\""), EXPR_ZERO));
    case SYNTAX_ARITHMETIC:
        return compile_arithmetic(c, expression);
    case SYNTAX_COMPARISON:
        return compile_comparison(c, expression);
    case SYNTAX_CONDITIONAL:
        return compile_conditional(c, expression);
    case SYNTAX_RANGE: {
        expr_id from = compile_range_end(c, first);
        return (value){VALUE_RANGE, from, compile_range_end(c, first->next), .depth = 1};
    }
    case SYNTAX_INDEX:
        return compile_index(c, expression);
    case SYNTAX_SLICE:
        return compile_slice(c, expression);
    case SYNTAX_CALL:
        return builtins[expression->index].compile(c, expression,
                                                   builtins[expression->index].variant);
    default:
        return compile_list(c, expression);
    }
}
