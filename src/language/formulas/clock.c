/* The lines that say how long a step takes, and what it pays by unit of that time. */
#include "model/clock.h"
#include "language/formulas/compiler.h"

static expr_id at_most(compiler *c, expr_id a, expr_id b) {
    return expr_binary(c->graph, OP_LESS_EQUAL, a, b);
}

static expr_id or_else_fault(compiler *c, expr_id holds, expr_id number, source_place place,
                             const char *why) {
    c->graph->place = place;
    return expr_select(c->graph, holds, number, expr_fault(c->graph, why));
}

/* As is_usable_time. `what` is the subject of the message. */
static expr_id usable_time(compiler *c, expr_id time, source_place place, const char *what) {
    expr_graph *graph = c->graph;
    expr_id is_within =
        expr_binary(graph, OP_AND, at_most(c, expr_number(graph, 1 / LIMIT_TIME), time),
                    at_most(c, time, expr_number(graph, LIMIT_TIME)));
    expr_id is_zero = expr_binary(graph, OP_EQUAL, time, EXPR_ZERO);
    return or_else_fault(
        c, expr_binary(graph, OP_OR, is_within, is_zero), time, place,
        compiler_text(c, "%s must be 0, or between %g and %g", what, 1 / LIMIT_TIME, LIMIT_TIME));
}

static void start_clock(compiler *c, clock_kind kind, source_place place) {
    program_clock *clock = &c->model->clock;
    if (clock->kind == CLOCK_RACE && kind == CLOCK_RACE)
        refuse(c, place, "line %u already has a race; list the rates of all events in one",
               clock->place.line);
    else if (clock->kind)
        refuse(c, place,
               "a race says how long a step takes, and so does a duration, but line %u has the "
               "other; keep one",
               clock->place.line);
    clock->kind = kind;
    clock->place = place;
}

void note_duration(compiler *c, value given) {
    source_place place = c->line->value->place;
    start_clock(c, CLOCK_DURATION, c->line->target->place);
    c->model->clock.time =
        usable_time(c, need_number(c, given, place, "the duration"), place, "the duration");
}

/* Where no clock runs, the first is given the rate 1, and finish_clock makes its event idle. */
void note_race(compiler *c, const syntax *call, expr_id *rates, uint32_t count) {
    expr_graph *graph = c->graph;
    if (call != c->line->value)
        refuse(c, call->place,
               "a race sets the pace of every step, so it needs a line of its own, as in: event ~ "
               "race([arrival, service]); give the rate 0 to what cannot happen");
    start_clock(c, CLOCK_RACE, call->place);
    expr_id total = EXPR_ZERO, are_rates = EXPR_TRUE;
    for (uint32_t i = 0; i < count && !c->failed; i++) {
        need_roles(c, rates[i], ROLE_ACTION, call->first->place, "a rate of a race");
        total = expr_binary(graph, OP_ADD, total, rates[i]);
        are_rates = expr_binary(graph, OP_AND, are_rates, at_most(c, EXPR_ZERO, rates[i]));
    }
    total = or_else_fault(c, are_rates, usable_time(c, total, call->place, "the sum of the rates"),
                          call->place, "a rate of the race is negative");
    c->is_idle = expr_binary(graph, OP_EQUAL, total, EXPR_ZERO);
    c->model->clock.time = expr_select(graph, c->is_idle, EXPR_ONE, total);
    for (uint32_t i = 0; i < count && !c->failed; i++)
        rates[i] = expr_binary(graph, OP_DIVIDE,
                               i ? rates[i] : expr_select(graph, c->is_idle, EXPR_ONE, rates[i]),
                               c->model->clock.time);
}

void note_reward_rate(compiler *c, value given, bool is_cost) {
    const syntax *target = c->line->target;
    expr_id amount = need_number(c, given, c->line->value->place, target->text);
    c->by_time[is_cost] = (program_measure){
        is_cost ? "cost_rate" : "reward_rate", amount, target->place, false, EXPR_ZERO, NO_EXPR};
    compiler_has_room(c, buffer_append(&c->measures, &c->by_time[is_cost], sizeof *c->by_time));
}

static void add_up_reward_rates(compiler *c) {
    program *model = c->model;
    if (!model->reward_place.line)
        model->is_cost = c->by_time[true].name && !c->by_time[false].name;
    for (int is_cost = 0; is_cost < 2; is_cost++) {
        const program_measure *line = &c->by_time[is_cost];
        if (!line->name)
            continue;
        if (!model->clock.kind)
            refuse(c, line->place,
                   "%s is paid by unit of time, so the model needs a race or a duration; if it is "
                   "a value of your own, give it another name",
                   line->name);
        model->clock.reward_rate_place = line->place;
        model->clock.reward_rate =
            expr_binary(c->graph, is_cost == model->is_cost ? OP_ADD : OP_SUBTRACT,
                        model->clock.reward_rate, line->amount);
    }
}

/* An idle event changes nothing and pays nothing, so its rate does not matter. */
void finish_clock(compiler *c) {
    program *model = c->model;
    expr_graph *graph = c->graph;
    add_up_reward_rates(c);
    if (!model->clock.kind || c->failed)
        return;
    program_measure *measures = (program_measure *)c->measures.data;
    for (size_t i = 0; i < c->measures.length / sizeof *measures; i++) {
        program_measure *each = &measures[i];
        if (!names_a_rate(each->name))
            each->amount = expr_select(graph, c->is_idle, EXPR_ZERO, each->amount);
        else
            need_roles(c, each->amount, ROLE_ACTION, each->place,
                       compiler_text(c, "%.60s is paid while a step lasts, so it", each->name));
    }
    model->reward = expr_select(graph, c->is_idle, EXPR_ZERO, model->reward);
    model->done = expr_select(graph, c->is_idle, EXPR_FALSE, model->done);
    for (uint32_t i = 0; i < count_variables(c); i++) {
        program_variable *state = &variable_at(c, i)->made;
        if (variable_at(c, i)->role == ROLE_STATE)
            state->next = expr_select(graph, c->is_idle,
                                      expr_binary(graph, OP_SUBTRACT, state->counter, state->first),
                                      state->next);
    }
}
