#include "base/error.h"
#include "language/flat/step.h"

#include <float.h>
#include <stdlib.h>
#include <sys/param.h>

/* Past this many, terms of the reward share the last part. */
#define MOST_PARTS (2 * LIMIT_VARIABLES)

/* A table should be read several times for each entry, and stay in the cache. */
#define LEAST_TABLE_USES 4
#define LARGEST_TABLE 65536

typedef enum piece_kind {
    PIECE_OFFSET,
    PIECE_DONE,
    PIECE_DURATION,
    PIECE_TERM
} piece_kind;

/* One summand of the next state's code or of the reward; or `done`; or a random duration. */
typedef struct piece {
    piece_kind kind;
    expr_id node;
    variable_set draws; /* with those that their laws need */
    int last_draw;      /* of its own; -1 if it has none */
    uint32_t order, part;
} piece;

typedef struct pieces {
    piece *items;
    uint32_t count;
} pieces;

/* A draw rounds a weight where its law is rescaled (twice), in a product, and in a merge. */
#define ROUNDINGS_A_DRAW 4

static void add_piece(const step_plan *plan, pieces *all, piece_kind kind, expr_id node) {
    const program *model = plan->space->model;
    variable_set own = set_common(expr_at(&plan->graph, node)->uses, model->draws);
    all->items[all->count] =
        (piece){kind,          node,       set_common(program_closure(model, own), model->draws),
                set_last(own), all->count, 0};
    all->count++;
}

static bool list_pieces(step_plan *plan, pieces *all, uint32_t *roundings) {
    const program *model = plan->space->model;
    expr_graph *graph = &plan->graph;
    expr_terms terms;
    variable_set apart = plan->times_outcomes ? (variable_set){0} : model->draws;
    if (expr_split_sum(graph, model->reward, apart, &terms))
        all->items = mem_new(piece, model->first_action + terms.count + 1);
    for (uint32_t i = model->first_state; all->items && i < model->first_action; i++) {
        expr_id stride = expr_number(graph, plan->space->strides[i]);
        add_piece(plan, all, PIECE_OFFSET,
                  expr_binary(graph, OP_MULTIPLY, model->variables[i].next, stride));
    }
    if (all->items)
        add_piece(plan, all, PIECE_DONE, model->done);
    for (uint32_t i = 0; all->items && i < terms.count; i++)
        add_piece(plan, all, PIECE_TERM, terms.items[i]);
    if (all->items && plan->times_outcomes) {
        add_piece(plan, all, PIECE_DURATION, model->clock.time);
        piece *duration = &all->items[all->count - 1];
        for (const piece *other = all->items; other < duration; other++)
            duration->draws = set_union(duration->draws, other->draws);
    }
    *roundings = terms.roundings;
    mem_free(terms.items);
    return all->items != NULL;
}

/* ---- Which draws go together. */

/* Joins all parts that share a draw with `draws` into the first of them. */
static void join_parts(step_plan *plan, variable_set draws) {
    uint32_t kept = 0, into = UINT32_MAX;
    for (uint32_t i = 0; i < plan->n_parts; i++) {
        bool shares = sets_meet(plan->parts[i].draws, draws);
        if (shares)
            draws = set_union(draws, plan->parts[i].draws);
        if (shares && into != UINT32_MAX)
            continue;
        into = shares ? kept : into;
        plan->parts[kept++].draws = plan->parts[i].draws;
    }
    plan->parts[into == UINT32_MAX ? kept++ : into].draws = draws;
    plan->n_parts = kept;
}

static uint32_t find_part(step_plan *plan, variable_set draws) {
    for (uint32_t i = 0; i < plan->n_parts; i++)
        if (set_is_within(draws, plan->parts[i].draws))
            return i;
    if (plan->n_parts < MOST_PARTS)
        plan->parts[plan->n_parts++].draws = draws;
    step_part *last = &plan->parts[plan->n_parts - 1];
    last->draws = set_union(last->draws, draws);
    return plan->n_parts - 1;
}

static int by_part_and_draw(const void *a, const void *b) {
    const piece *x = a, *y = b;
    return x->part != y->part             ? (x->part > y->part) - (x->part < y->part)
           : x->last_draw != y->last_draw ? x->last_draw - y->last_draw
                                          : (x->order > y->order) - (x->order < y->order);
}

/* Pieces with no draw get the part `n_parts`. */
static void assign_parts(step_plan *plan, pieces all) {
    piece *end = all.items + all.count;
    for (const piece *one = all.items; one < end; one++)
        if (one->last_draw >= 0 && (one->kind != PIECE_TERM || plan->detail == STEP_OUTCOMES))
            join_parts(plan, one->draws);
    plan->n_moving = plan->n_parts;
    for (piece *one = all.items; one < end; one++)
        one->part = one->last_draw >= 0 ? find_part(plan, one->draws) : UINT32_MAX;
    for (piece *one = all.items; one < end; one++)
        one->part = MIN(one->part, plan->n_parts);
    qsort(all.items, all.count, sizeof(piece), by_part_and_draw);
}

/* Pieces come in the order of their draws, so the sum is a running total, and rows whose totals
 * agree can be merged as they go. With `draw` below 0 it takes all of this kind. */
static expr_id add_up(step_plan *plan, pieces own, piece_kind kind, int draw) {
    expr_id sum = EXPR_ZERO;
    for (const piece *one = own.items; one < own.items + own.count; one++)
        if (one->kind == kind && (draw < 0 || one->last_draw == draw))
            sum =
                kind == PIECE_DONE ? one->node : expr_binary(&plan->graph, OP_ADD, sum, one->node);
    return sum;
}

/* The sizes tell how much cancels within the sum. A lone term stands for its own. */
static bool demand_terms(step_plan *plan, pieces own, int draw, demand how, reward_terms *found,
                         buffer *wanted) {
    expr_graph *graph = &plan->graph;
    expr_id sum = add_up(plan, own, PIECE_TERM, draw), size = EXPR_ZERO;
    for (const piece *one = own.items; one < own.items + own.count; one++)
        if (one->kind == PIECE_TERM && one->last_draw == draw)
            size = size == EXPR_ZERO ? one->node
                                     : expr_binary(graph, OP_ADD, expr_unary(graph, OP_ABS, size),
                                                   expr_unary(graph, OP_ABS, one->node));
    return add_demand(wanted, (demand){sum, how.level, how.is_brief, &found->sum}) &&
           add_demand(wanted, (demand){size, how.level, how.is_brief, &found->size});
}

/* ---- One part. */

static bool demand_draw(step_plan *plan, pieces own, uint32_t index, uint32_t level,
                        draw_level *draw, buffer *wanted) {
    draw->law = &plan->space->model->variables[index].law;
    draw->arguments = arena_new(&plan->pool, nest_source, draw->law->n_arguments);
    draw->has_fixed_law = true;
    bool ok = draw->arguments;
    for (uint32_t i = 0; ok && i < draw->law->n_arguments; i++) {
        expr_id argument = draw->law->arguments[i];
        draw->has_fixed_law &= expr_is_constant(&plan->graph, argument);
        ok = add_demand(wanted, (demand){argument, level - 1, false, &draw->arguments[i]});
    }
    own.count = plan->detail == STEP_ROWS ? own.count : 0;
    return ok && demand_terms(plan, own, index, (demand){.level = level, .is_brief = true},
                              &draw->terms, wanted);
}

static bool find_telling_slots(step_plan *plan, step_part *part, uint32_t index) {
    const nest_level *level = &part->loops.levels[index];
    draw_level *draw = &part->levels[index];
    if (!(draw->telling = arena_new(&plan->pool, uint32_t, level->n_kept)))
        return false;
    uint32_t counters = 0;
    for (uint32_t slot = 0; slot < level->n_kept; slot++) {
        const expr_node *node = expr_at(&plan->graph, level->columns[slot]);
        if (sets_meet(node->uses, part->draws)) {
            draw->telling[draw->n_telling++] = slot;
            counters += node->op == OP_VARIABLE;
        }
    }
    draw->merges = counters < index;
    return true;
}

static bool plan_part(step_plan *plan, step_part *part, pieces own) {
    const program *model = plan->space->model;
    uint32_t depth = nest_level_of(part->draws, part->draws);
    part->levels = arena_new(&plan->pool, draw_level, depth + 1);
    expr_id paid = plan->detail == STEP_OUTCOMES ? add_up(plan, own, PIECE_TERM, -1) : EXPR_ZERO;
    buffer wanted = {0};
    bool ok =
        part->levels &&
        add_demand(&wanted,
                   (demand){add_up(plan, own, PIECE_OFFSET, -1), depth, false, &part->offset}) &&
        add_demand(&wanted,
                   (demand){add_up(plan, own, PIECE_DONE, -1), depth, false, &part->done}) &&
        add_demand(&wanted, (demand){paid, depth, false, &part->paid}) &&
        add_demand(&wanted,
                   (demand){add_up(plan, own, PIECE_DURATION, -1), depth, false, &part->duration});
    for (uint32_t i = model->first_draw, level = 1; ok && level <= depth; i++) {
        if (set_has(part->draws, i)) {
            ok = demand_draw(plan, own, i, level, &part->levels[level], &wanted);
            level++;
        }
    }
    ok = ok && !plan->graph.condition &&
         nest_plan(&part->loops, model, &plan->graph, part->draws, false, (demand *)wanted.data,
                   wanted.length / sizeof(demand), &plan->pool);
    buffer_free(&wanted);
    for (uint32_t level = 1; ok && level <= depth; level++)
        ok = find_telling_slots(plan, part, level);
    part->n_keys = ok ? part->loops.levels[0].width : 0;
    return ok && (part->keys = arena_new(&plan->pool, nest_source, part->n_keys));
}

/* ---- The whole. */

static bool plan_pairs(step_plan *plan, pieces own, bool keeps_counters) {
    const program *model = plan->space->model;
    uint32_t depth = model->first_draw - model->first_action;
    buffer wanted = {0};
    nest_source unread;
    bool ok = add_demand(&wanted, (demand){add_up(plan, own, PIECE_OFFSET, -1), depth, false,
                                           &plan->base}) &&
              add_demand(&wanted,
                         (demand){add_up(plan, own, PIECE_DONE, -1), depth, false, &plan->done}) &&
              demand_terms(plan, own, -1, (demand){.level = depth}, &plan->reward, &wanted);
    expr_id time = program_draws_duration(model) ? EXPR_ONE : model->clock.time;
    ok = ok && add_demand(&wanted, (demand){time, depth, false, &plan->time}) &&
         add_demand(&wanted, (demand){model->clock.reward_rate, depth, false, &plan->reward_rate});
    for (step_part *part = plan->parts; part < plan->parts + plan->n_parts; part++)
        for (uint32_t i = 0; ok && i < part->n_keys; i++)
            ok = add_demand(
                &wanted, (demand){part->loops.levels[0].columns[i], depth, false, &part->keys[i]});
    for (uint32_t i = model->first_action; ok && keeps_counters && i < model->first_draw; i++)
        ok = add_demand(&wanted, (demand){model->variables[i].counter, depth, false, &unread});
    ok = ok && !plan->graph.condition &&
         pair_plan_make(&plan->pairs, plan->space, &plan->graph, model->first_draw, &wanted,
                        &plan->pool);
    buffer_free(&wanted);
    return ok;
}

static bool plan_all(step_plan *plan, pieces all, bool keeps_counters) {
    if (!(plan->parts = arena_new(&plan->pool, step_part, MIN(all.count, MOST_PARTS))))
        return false;
    assign_parts(plan, all);
    pieces own = {all.items, 0};
    for (uint32_t part = 0; part <= plan->n_parts; part++) {
        own = (pieces){own.items + own.count, 0};
        while (own.items + own.count < all.items + all.count && own.items[own.count].part == part)
            own.count++;
        if (part < plan->n_parts && !plan_part(plan, &plan->parts[part], own))
            return false;
    }
    return plan_pairs(plan, own, keeps_counters);
}

static bool tabulate(step_plan *plan) {
    const flat_space *space = plan->space;
    const program *model = space->model;
    double pairs =
        space->n_states ? (double)space->n_states * space->n_actions : (double)space->n_codes;
    return expr_tabulate(&plan->graph, set_union(model->states, model->actions), model->draws,
                         MIN(pairs / LEAST_TABLE_USES, LARGEST_TABLE));
}

/* docs/theory.md, "Formulas". Beyond the terms' and the weights' own roundings there is one for the
 * sum over outcomes, and one to spare. */
static double find_reward_error(const step_plan *plan, uint32_t of_terms) {
    uint32_t draws = 0;
    for (uint32_t i = 0; i < plan->n_parts; i++)
        draws = MAX(draws, plan->parts[i].loops.depth);
    return (of_terms + ROUNDINGS_A_DRAW * draws + 2) * (DBL_EPSILON / 2);
}

bool step_plan_make(step_plan *plan, const flat_space *space, step_detail detail,
                    bool keeps_counters, mdpd_error *error) {
    *plan = (step_plan){.space = space, .detail = detail};
    plan->times_outcomes = detail == STEP_OUTCOMES && program_draws_duration(space->model);
    pieces all = {0};
    uint32_t roundings;
    if (!expr_graph_copy(&plan->graph, &space->graph, error))
        return false;
    plan->graph.place = space->model->reward_place;
    /* Messages need the graph as it was. */
    bool ok = list_pieces(plan, &all, &roundings) && (keeps_counters || tabulate(plan)) &&
              plan_all(plan, all, keeps_counters);
    plan->reward_error = find_reward_error(plan, roundings);
    mem_free(all.items);
    return expr_check(&plan->graph, error) && (ok || fail_memory(error));
}

void step_plan_free(step_plan *plan) {
    for (uint32_t i = 0; i < plan->n_parts; i++)
        nest_free(&plan->parts[i].loops);
    nest_free(&plan->pairs.loops);
    arena_free(&plan->pool);
    expr_graph_free(&plan->graph);
}
