#include "language/staged/plan.h"

#include "base/memory.h"

#include <string.h>
#include <sys/param.h>

/* Each of these takes a column. */
enum {
    MOST_TERMS = 64, /* a reward with more stays whole */
    MOST_STORED = 32 /* fixed values that varying ones read; more are computed at each stage */
};

typedef struct planner {
    factor_plan *plan;
    const program *model;
    expr_graph graph; /* a copy, with the terms of the reward */
    uint32_t link_of_variable[LIMIT_VARIABLES];
    expr_terms terms;
    expr_id screen;   /* the last action's `allowed` if it uses the stage, or else EXPR_TRUE */
    index_list clock; /* nodes */
    bool out_of_memory;

    /* One a node. */
    bool *moves; /* the next state needs it */
    bool *marks, *stops;
} planner;

/* ---- Lists. They live in the plan's pool. After a failure they stay as they are. */

static uint32_t position_in(index_list list, uint32_t item) {
    uint32_t at = 0;
    while (at < list.count && list.items[at] != item)
        at++;
    return at;
}

static void append(planner *job, index_list *list, uint32_t item) {
    if ((list->count & (list->count - 1)) == 0) { /* its room is a power of two */
        uint32_t *larger = arena_new(&job->plan->pool, uint32_t, MAX(2 * list->count, 1));
        if (!larger) {
            job->out_of_memory = true;
            return;
        }
        if (list->count)
            memcpy(larger, list->items, list->count * sizeof(uint32_t));
        list->items = larger;
    }
    list->items[list->count++] = item;
}

/* Adds the item unless it is there, and returns its position. */
static uint32_t include(planner *job, index_list *list, uint32_t item) {
    uint32_t at = position_in(*list, item);
    if (at == list->count)
        append(job, list, item);
    return at;
}

static index_list include_all(planner *job, index_list *list, index_list items) {
    index_list positions = {0};
    for (uint32_t i = 0; i < items.count; i++)
        append(job, &positions, include(job, list, items.items[i]));
    return positions;
}

static index_list joined(planner *job, index_list first, index_list second) {
    index_list both = {0};
    for (uint32_t i = 0; i < first.count + second.count; i++)
        append(job, &both, i < first.count ? first.items[i] : second.items[i - first.count]);
    return both;
}

/* ---- Nodes. */

static bool uses_stage(const planner *job, expr_id id) {
    return set_has(expr_at(&job->graph, id)->uses, STAGE_VARIABLE);
}

static int last_variable(const planner *job, expr_id id) {
    return set_last(expr_at(&job->graph, id)->uses);
}

static bool is_clock(const planner *job, expr_id id) {
    return last_variable(job, id) == STAGE_VARIABLE;
}

/* Of a state, an action or a draw, and so no constant. */
static bool is_of_a_case(const planner *job, expr_id id) {
    return last_variable(job, id) > STAGE_VARIABLE;
}

static uint32_t link_of(const planner *job, expr_id id) {
    return job->link_of_variable[MAX(last_variable(job, id), 0)];
}

static void mark_needed(planner *job, bool *marks, index_list roots, const bool *stops) {
    memset(marks, 0, job->graph.count * sizeof(bool));
    for (uint32_t i = 0; i < roots.count; i++)
        marks[roots.items[i]] = true;
    expr_mark_needed(&job->graph, marks, stops);
}

/* The nodes among `stops` that a search from the roots comes to first. */
static index_list frontier(planner *job, index_list roots) {
    index_list found = {0};
    mark_needed(job, job->marks, roots, job->stops);
    for (expr_id id = 0; id < job->graph.count; id++)
        if (job->marks[id] && job->stops[id])
            append(job, &found, id);
    return found;
}

/* What the roots need of the links before `link`. */
static index_list carried_into(planner *job, uint32_t link, index_list roots) {
    for (expr_id id = 0; id < job->graph.count; id++)
        job->stops[id] = is_of_a_case(job, id) && link_of(job, id) < link &&
                         (job->moves[id] || !uses_stage(job, id));
    return frontier(job, roots);
}

/* ---- Frames. */

static kernel *compile(planner *job, index_list inputs, index_list outputs) {
    if (!outputs.count || job->out_of_memory)
        return NULL;
    kernel *code =
        kernel_new(&job->graph, inputs.items, inputs.count, outputs.items, outputs.count);
    job->out_of_memory = !code;
    return code;
}

static routine plan_routine(planner *job, index_list *columns, index_list inputs, index_list clock,
                            index_list outputs) {
    routine made = {.code = compile(job, joined(job, inputs, clock), outputs)};
    made.columns = include_all(job, columns, inputs);
    made.outputs = include_all(job, columns, outputs);
    made.clock = include_all(job, &job->clock, clock);
    return made;
}

/* What a routine reads: the clock, given columns and, if it `stores` them, fixed values. */
static index_list inputs_of(planner *job, index_list outputs, index_list given, bool stores) {
    for (expr_id id = 0; id < job->graph.count; id++)
        job->stops[id] =
            is_clock(job, id) || (stores && is_of_a_case(job, id) && !uses_stage(job, id));
    for (uint32_t i = 0; i < given.count; i++)
        job->stops[given.items[i]] = true;
    return frontier(job, outputs);
}

/* Returns the column of each wanted node. */
static index_list plan_frame(planner *job, frame_plan *frame, index_list given, index_list wanted) {
    index_list fixed = {0}, varying = {0}, stored = {0}, clock = {0};
    for (uint32_t i = 0; i < wanted.count; i++)
        if (position_in(given, wanted.items[i]) == given.count)
            include(job, uses_stage(job, wanted.items[i]) ? &varying : &fixed, wanted.items[i]);
    index_list inputs = inputs_of(job, varying, given, true);
    uint32_t n_stored = 0;
    for (uint32_t i = 0; i < inputs.count; i++)
        n_stored += !is_clock(job, inputs.items[i]);
    if (n_stored > given.count + MOST_STORED)
        inputs = inputs_of(job, varying, given, false);
    for (uint32_t i = 0; i < inputs.count; i++) {
        expr_id id = inputs.items[i];
        append(job, is_clock(job, id) ? &clock : &stored, id);
        if (!is_clock(job, id) && position_in(given, id) == given.count)
            include(job, &fixed, id);
    }
    index_list columns = {0};
    include_all(job, &columns, given);
    frame->fixed = plan_routine(job, &columns, given, (index_list){0}, fixed);
    frame->varying = plan_routine(job, &columns, stored, clock, varying);
    frame->n_columns = columns.count;
    return include_all(job, &columns, wanted);
}

static bool any_varies(const frame_plan *frame, index_list columns) {
    for (uint32_t i = 0; i < columns.count; i++)
        if (position_in(frame->varying.outputs, columns.items[i]) < frame->varying.outputs.count)
            return true;
    return false;
}

/* ---- Links. */

static index_list counters_of_pair(planner *job, link_plan *link, index_list wanted) {
    variable_set used = {0};
    for (uint32_t i = 0; i < wanted.count; i++)
        used = set_union(used, expr_at(&job->graph, wanted.items[i])->uses);
    index_list counters = {0};
    for (uint32_t i = job->model->first_state; i < job->model->first_draw; i++) {
        if (set_has(used, i)) {
            append(job, &link->carried, i);
            append(job, &counters, job->model->variables[i].counter);
        }
    }
    return counters;
}

/* Returns the nodes that the link before must keep. */
static index_list plan_link(planner *job, uint32_t index, index_list kept) {
    link_plan *link = &job->plan->links[index];
    index_list terms = {0}, before = {0};
    for (uint32_t i = 0; i < job->terms.count; i++)
        if (link_of(job, job->terms.items[i]) == index)
            append(job, &terms, job->terms.items[i]);
    index_list wanted = joined(job, kept, terms);
    bool screens = index == 0 && job->screen != EXPR_TRUE;
    if (screens)
        append(job, &wanted, job->screen);
    index_list given =
        link->draw ? carried_into(job, index, wanted) : counters_of_pair(job, link, wanted);
    if (link->draw) {
        const law *of = &link->draw->law;
        index_list arguments = {(expr_id *)of->arguments, of->n_arguments};
        index_list keys = carried_into(job, index, arguments);
        link->arguments = plan_frame(job, &link->laws, keys, arguments);
        link->law_keys = include_all(job, &before, keys);
        link->carried = include_all(job, &before, given);
        append(job, &given, link->draw->counter);
    }
    index_list columns = plan_frame(job, &link->cases, given, wanted);
    if (screens && !job->out_of_memory)
        job->plan->allowed = columns.items[--columns.count];
    for (uint32_t i = 0; i < columns.count; i++)
        append(job, i < kept.count ? &link->kept : &link->terms, columns.items[i]);
    link->terms_vary = any_varies(&link->cases, link->terms);
    link->kept_vary = any_varies(&link->cases, link->kept);
    return before;
}

static bool find_links(planner *job, index_list outcome) {
    const program *model = job->model;
    factor_plan *plan = job->plan;
    variable_set used = expr_at(&job->graph, model->reward)->uses;
    for (uint32_t i = 0; i < outcome.count; i++)
        used = set_union(used, expr_at(&job->graph, outcome.items[i])->uses);
    used = program_closure(model, used);
    plan->links = arena_new(&plan->pool, link_plan, 1 + model->n_variables - model->first_draw);
    if (!plan->links)
        return false;
    plan->n_links = 1;
    for (uint32_t i = model->first_draw; i < model->n_variables; i++) {
        job->link_of_variable[i] = plan->n_links;
        if (set_has(used, i))
            plan->links[plan->n_links++].draw = &model->variables[i];
    }
    return true;
}

/* ---- The reward. */

/* Terms that all fall in one link gain nothing from being apart. */
static void settle_terms(planner *job) {
    expr_terms *terms = &job->terms;
    bool are_apart = false;
    for (uint32_t i = 1; i < terms->count; i++)
        are_apart |= link_of(job, terms->items[i]) != link_of(job, terms->items[0]);
    if (are_apart && terms->count <= MOST_TERMS) {
        job->plan->reward_roundings = terms->roundings;
    } else if (terms->count) {
        terms->items[0] = job->model->reward;
        terms->count = 1;
    }
}

/* ---- The whole. */

/* A forbidden pair pays nothing, and where no draw follows it leads nowhere, so it cannot fail. */
static void plan_screen(planner *job, expr_id *done) {
    const program *model = job->model;
    expr_id allowed = model->variables[model->first_draw - 1].allowed;
    job->screen =
        model->first_action < model->first_draw && uses_stage(job, allowed) ? allowed : EXPR_TRUE;
    if (job->screen == EXPR_TRUE)
        return;
    for (expr_id *term = job->terms.items; term < job->terms.items + job->terms.count; term++)
        if (link_of(job, *term) == 0)
            *term = expr_select(&job->graph, allowed, *term, EXPR_ZERO);
    if (job->plan->n_links == 1)
        *done = expr_select(&job->graph, allowed, *done, EXPR_TRUE);
}

static void plan_clock(planner *job) {
    const program *model = job->model;
    index_list roots = {0};
    append(job, &roots, model->terminal);
    append(job, &roots, model->worth);
    for (uint32_t i = model->first_action; i < model->first_draw; i++) {
        const program_variable *action = &model->variables[i];
        expr_id parts[] = {action->first, action->last, action->value,
                           i + 1 == model->first_draw ? EXPR_TRUE : action->allowed};
        include_all(job, &roots, (index_list){parts, sizeof parts / sizeof *parts});
    }
    for (expr_id id = 0; id < job->graph.count; id++)
        job->stops[id] = is_clock(job, id);
    job->plan->choice_clock = include_all(job, &job->clock, frontier(job, roots));
    job->plan->screen_clock =
        include_all(job, &job->clock, frontier(job, (index_list){&job->screen, 1}));
    expr_id stage = model->variables[STAGE_VARIABLE].counter;
    job->plan->clock = compile(job, (index_list){&stage, 1}, job->clock);
    job->plan->n_clock = job->clock.count;
}

static bool plan_step(planner *job) {
    const program *model = job->model;
    index_list kept = {0};
    append(job, &kept, model->done);
    for (uint32_t i = model->first_state; i < model->first_action; i++)
        append(job, &kept, model->variables[i].next);
    if (job->out_of_memory || !find_links(job, kept))
        return false;
    settle_terms(job);
    plan_screen(job, &kept.items[0]);
    size_t nodes = job->graph.count;
    if (job->graph.condition || !(job->moves = mem_new(bool, 3 * nodes)))
        return false;
    job->marks = job->moves + nodes;
    job->stops = job->marks + nodes;
    mark_needed(job, job->moves, kept, NULL);
    for (uint32_t link = job->plan->n_links; link-- > 0;)
        kept = plan_link(job, link, kept);
    plan_clock(job);
    return !job->out_of_memory;
}

bool factor_plan_make(factor_plan *plan, const program *model, mdpd_error *error) {
    *plan = (factor_plan){0};
    planner job = {.plan = plan, .model = model};
    bool made =
        expr_graph_copy(&job.graph, &model->graph, error) &&
        ((expr_split_sum(&job.graph, model->reward, model->draws, &job.terms) && plan_step(&job)) ||
         (expr_check(&job.graph, error) && fail_memory(error)));
    mem_free(job.moves);
    mem_free(job.terms.items);
    expr_graph_free(&job.graph);
    return made;
}

void factor_plan_free(factor_plan *plan) {
    for (link_plan *link = plan->links; link && link < plan->links + plan->n_links; link++) {
        kernel_free(link->laws.fixed.code);
        kernel_free(link->laws.varying.code);
        kernel_free(link->cases.fixed.code);
        kernel_free(link->cases.varying.code);
    }
    kernel_free(plan->clock);
    arena_free(&plan->pool);
}
