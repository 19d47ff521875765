/* The order in which variables are eliminated, and what is known before the first. */
#include "base/error.h"
#include "base/memory.h"
#include "language/factored/factoring.h"

#include <string.h>
#include <sys/param.h>

/* A reward with more terms stays whole, since each takes a column. */
#define MOST_TERMS 256
/* Each turn takes a few passes over the graph. */
#define MOST_NODES 50000
#define LOOK_AHEAD 8
/* A week of hours, a year of days; a window of sweeps any longer would not pay. */
#define LONGEST_PERIOD 1000

static variable_set uses_of(const factoring *job, expr_id id) {
    return expr_at(&job->graph, id)->uses;
}

static bool new_list(factoring *job, node_list *list, size_t room) {
    *list = (node_list){arena_new(&job->pool, expr_id, room), 0};
    return list->items;
}

/* ---- The reward. */

/* A factor that uses no draw can be taken out of a sum of draws, but would tie up a sum of actions
 * or states. So each kind of variable has its round. */
static bool split_reward(factoring *job) {
    const program *model = job->model;
    const variable_set kinds[] = {model->draws, model->actions, model->states};
    node_list *terms = &job->terms;
    if (!new_list(job, terms, MOST_TERMS))
        return false;
    terms->items[terms->count++] = model->reward;
    variable_set done = {0};
    for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++) {
        for (uint32_t i = terms->count; i-- > 0;) {
            expr_terms parts;
            if (sets_meet(uses_of(job, terms->items[i]), done))
                continue;
            bool split = expr_split_sum(&job->graph, terms->items[i], kinds[kind], &parts);
            if (split && parts.count > 1 && terms->count + parts.count <= MOST_TERMS) {
                terms->items[i] = parts.items[0];
                memcpy(terms->items + terms->count, parts.items + 1,
                       (parts.count - 1) * sizeof(expr_id));
                terms->count += parts.count - 1;
                job->rewards.relative += parts.roundings * 0x1p-53;
            }
            mem_free(parts.items);
        }
        done = set_union(done, kinds[kind]);
    }
    return true;
}

/* ---- The turns. */

static turn *add_turn(factoring *job, uint32_t variable) {
    job->turn_of_variable[variable] = ++job->n_turns;
    job->turns[job->n_turns].variable = &job->model->variables[variable];
    return &job->turns[job->n_turns];
}

static bool add_actions(factoring *job) {
    const program *model = job->model;
    uint32_t stride = flat_actions(job->space);
    for (uint32_t i = model->first_action; i < model->first_draw; i++) {
        const program_variable *of = &model->variables[i];
        const expr_table *domain = flat_action_domain(job->space, i);
        turn *made = add_turn(job, i);
        if (!new_list(job, &made->arguments, 2))
            return false;
        made->arguments.items[made->arguments.count++] = of->first;
        made->arguments.items[made->arguments.count++] = of->last;
        made->allowed = of->allowed;
        made->digit = expr_binary(&job->graph, OP_SUBTRACT, of->counter,
                                  expr_number(&job->graph, counter_of_first_digit(of, domain)));
        made->n_digits = domain->count;
        made->digit_stride = stride /= domain->count;
    }
    job->n_actions = job->n_turns;
    return true;
}

static void add_draws(factoring *job, variable_set uses) {
    const program *model = job->model;
    uses = program_closure(model, uses);
    for (uint32_t i = model->first_draw; i < model->n_variables; i++) {
        const law *of = &model->variables[i].law;
        if (set_has(uses, i) && !job->turn_of_variable[i])
            add_turn(job, i)->arguments = (node_list){(expr_id *)of->arguments, of->n_arguments};
    }
}

/* The draws of one next value come together, so that what lies between them is soon forgotten.
 * Those that only the reward needs come first, before what it reads has been replaced. */
static void order_draws(factoring *job) {
    variable_set moving = {0};
    for (uint32_t i = 0; i < job->outcome.count; i++)
        moving = set_union(moving, uses_of(job, job->outcome.items[i]));
    moving = set_common(program_closure(job->model, moving), job->model->draws);
    for (uint32_t i = 0; i < job->terms.count; i++)
        if (!sets_meet(program_closure(job->model, uses_of(job, job->terms.items[i])), moving))
            add_draws(job, uses_of(job, job->terms.items[i]));
    for (uint32_t i = 0; i < job->outcome.count; i++)
        add_draws(job, uses_of(job, job->outcome.items[i]));
    add_draws(job, uses_of(job, job->model->reward));
}

/* The others keep their order. */
static void move_turn(factoring *job, uint32_t from, uint32_t to) {
    turn moved = job->turns[from];
    for (uint32_t at = from; at != to; at = at < to ? at + 1 : at - 1)
        job->turns[at] = job->turns[at < to ? at + 1 : at - 1];
    job->turns[to] = moved;
    for (uint32_t at = MIN(from, to); at <= MAX(from, to); at++)
        job->turn_of_variable[job->turns[at].variable - job->model->variables] = at;
}

static bool can_move_up(const factoring *job, uint32_t from, uint32_t to) {
    for (uint32_t at = to; at < from; at++)
        if (set_has(job->turns[from].variable->given,
                    job->turns[at].variable - job->model->variables))
            return false;
    return true;
}

/* The greedy rule of least weight (Kjaerulff, 1990), among the next few. */
bool reconsider_turn(factoring *job, uint32_t index) {
    double least = 0, growth;
    uint32_t best = index;
    if (index > job->n_actions && index < job->n_turns && !measure_growth(job, index, &least))
        return false;
    for (uint32_t other = index + 1; least >= 2 && other <= MIN(index + LOOK_AHEAD, job->n_turns);
         other++) {
        if (!can_move_up(job, other, index))
            continue;
        move_turn(job, other, index);
        if (!measure_growth(job, index, &growth))
            return false;
        move_turn(job, index, other);
        best = 2 * growth <= least ? other : best;
        least = best == other ? growth : least;
    }
    if (best != index)
        move_turn(job, best, index);
    return true;
}

/* ---- The states. */

static bool add_state_axis(factoring *job, uint32_t variable) {
    const program_variable *of = &job->model->variables[variable];
    live_axis *axis = arena_new(&job->pool, live_axis, 1);
    double *values = arena_new(&job->pool, double, of->domain->count);
    if (!axis || !values)
        return false;
    for (uint32_t i = 0; i < of->domain->count; i++)
        values[i] = first_counter(job->model, variable) + i;
    *axis = (live_axis){
        .extent = of->domain->count, .nodes = {(expr_id *)&of->counter, 1}, .values = values};
    job->live.axes[job->live.count++] = axis;
    job->outcome.items[job->outcome.count++] = of->next;
    return add_axis(job, axis, (int32_t)(variable - job->model->first_state));
}

bool schedule_turns(factoring *job) {
    const program *model = job->model;
    double cells = 1;
    for (uint32_t i = model->first_state; i < model->first_action; i++)
        cells *= model->variables[i].domain->count;
    bool has_loose_list = false; /* of actions, whose counter then does not tell the action */
    for (const program_variable *of = model->variables + model->first_action;
         of < model->variables + model->first_draw; of++)
        has_loose_list |= !of->domain && of->value != of->counter;
    if (model->first_action - model->first_state >= MOST_AXES || cells > LIMIT_STATES ||
        has_loose_list || model->graph.count > MOST_NODES)
        return decline(job);
    if (!can_afford(job, work_of_table(job, cells)))
        return false;
    bool ok = (job->turns = arena_new(&job->pool, turn, model->n_variables + 1)) &&
              new_list(job, &job->outcome, model->first_action) && split_reward(job) &&
              add_actions(job);
    for (uint32_t i = model->first_state; ok && i < model->first_action; i++)
        ok = add_state_axis(job, i);
    if (!ok)
        return fail_memory(job->error);
    job->outcome.items[job->outcome.count++] = model->done;
    order_draws(job);
    return expr_check(&job->graph, job->error);
}

/* ---- The period. */

/* The state variables whose next values depend on these alone. */
static variable_set find_clocks(const program *model) {
    variable_set clocks = model->states;
    for (bool shrank = true; shrank;) {
        shrank = false;
        for (uint32_t i = model->first_state; i < model->first_action; i++) {
            if (set_has(clocks, i) &&
                !set_is_within(expr_at(&model->graph, model->variables[i].next)->uses, clocks)) {
                clocks = set_without(clocks, set_with((variable_set){0}, i));
                shrank = true;
            }
        }
    }
    return clocks;
}

/* By Brent's method: the clocks are compared with where they were at the last power of two. */
uint32_t find_period(const program *model) {
    variable_set clocks = find_clocks(model);
    expr_id counters[MOST_AXES], nexts[MOST_AXES];
    double first[MOST_AXES], marked[MOST_AXES], now[MOST_AXES][LANE_GROUP] = {0};
    double next[MOST_AXES][LANE_GROUP], *inputs[MOST_AXES], *outputs[MOST_AXES];
    uint32_t count = 0, period = 1;
    for (uint32_t i = model->first_state; i < model->first_action; i++) {
        if (!set_has(clocks, i))
            continue;
        counters[count] = model->variables[i].counter;
        nexts[count] = model->variables[i].next;
        now[count][0] = marked[count] = first[count] = first_counter(model, i);
        inputs[count] = now[count];
        outputs[count] = next[count];
        count++;
    }
    if (!count)
        return 1;
    kernel *code = kernel_new(&model->graph, counters, count, nexts, count);
    double *scratch = code ? mem_new(double, kernel_scratch(code)) : NULL;
    for (uint32_t step = 1, since = 1; scratch && step <= 4 * LONGEST_PERIOD; step++, since++) {
        kernel_run(code, (const double *const *)inputs, outputs, 1, scratch);
        bool is_back = true;
        for (uint32_t i = 0; i < count; i++)
            is_back &= (now[i][0] = first[i] + next[i][0]) == marked[i];
        if (is_back) {
            period = since <= LONGEST_PERIOD ? since : 1;
            break;
        }
        for (uint32_t i = 0; (step & (step - 1)) == 0 && i < count; i++, since = 0)
            marked[i] = now[i][0];
    }
    period = scratch ? period : 0;
    mem_free(scratch);
    kernel_free(code);
    return period;
}
