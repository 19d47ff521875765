/* The factors of one variable's turn: what they read, carry and pay. */
#include "base/error.h"
#include "base/memory.h"
#include "base/sort.h"
#include "language/factored/cut.h"

#include <sys/param.h>

/* ---- The plan. */

/* Leaves the distinct finite numbers of `found` in `values`, rising, and returns their count; or -1
 * when out of memory. */
static ptrdiff_t list_distinct(const double *found, size_t cells, double *values) {
    uint64_t *keys = mem_new(uint64_t, cells);
    for (size_t i = 0; keys && i < cells; i++)
        keys[i] = key_of_number(found[i]);
    uint32_t *order = keys ? sort_order(keys, cells) : NULL;
    ptrdiff_t count = order ? 0 : -1;
    for (size_t i = 0; order && i < cells; i++)
        if (isfinite(found[order[i]]) && (!count || found[order[i]] != values[count - 1]))
            values[count++] = found[order[i]];
    mem_free(keys);
    mem_free(order);
    return count;
}

static bool add_counter_axis(const cut *c, grid *over, live_axis *axis) {
    const expr_node *counter = node_at(c, c->turn->variable->counter);
    uint32_t range = (uint32_t)range_of(counter);
    *axis = (live_axis){.extent = range + counter->can_fail,
                        .nodes = {(expr_id *)&c->turn->variable->counter, 1},
                        .values = arena_new(&c->job->pool, double, range + 1)};
    for (uint32_t i = 0; axis->values && i <= range; i++)
        axis->values[i] = i < range ? ceil(counter->low) + i : NAN;
    over->axes[over->count++] = axis;
    return axis->values || fail_memory(c->job->error);
}

static bool rank_values(const cut *c, carried *column) {
    factoring *job = c->job;
    grid over = axes_in(c, c->of[column->node].axes);
    live_axis counter;
    if (c->of[column->node].is_new && !add_counter_axis(c, &over, &counter))
        return false;
    double *found = grid_evaluate(job, &over, (node_list){&column->node, 1}, NULL);
    if (!found)
        return false;
    size_t cells = (size_t)grid_cells(&over);
    double *values = arena_new(&job->pool, double, cells);
    ptrdiff_t count = values ? list_distinct(found, cells, values) : -1;
    bool has_fault = false;
    for (size_t i = 0; i < cells; i++)
        has_fault |= !isfinite(found[i]);
    mem_free(found);
    if (count < 0)
        return fail_memory(job->error);
    column->range = MAX(count, 1);
    column->radix = column->range + has_fault;
    column->values = values;
    column->code = expr_position(
        &job->graph, expr_domain(&job->graph, TYPE_REAL, values, column->range), column->node, "");
    return expr_check(&job->graph, job->error);
}

static bool add_column(const cut *c, factor_plan *plan, expr_id id) {
    const node_facts *facts = &c->of[id];
    const expr_node *node = node_at(c, id);
    carried column = {.node = id,
                      .code = id,
                      .reader = facts->reader,
                      .place = facts->place == INT32_MAX ? -1 : facts->place,
                      .is_new = facts->is_new};
    double range = range_of(node), cells = cells_to_rank(c, id);
    if (range <= WIDEST_RANGE && (range <= 4 * cells || cells > MOST_RANKED_CELLS)) {
        column.low = ceil(node->low);
        column.range = (uint32_t)range;
        column.radix = column.range + node->can_fail;
    } else if (!(facts->is_live || cells <= MOST_RANKED_CELLS ? rank_values(c, &column)
                                                              : decline(c->job))) {
        return false;
    }
    uint32_t at = plan->n_columns++;
    for (; at && plan->columns[at - 1].place > column.place; at--)
        plan->columns[at] = plan->columns[at - 1];
    plan->columns[at] = column;
    return true;
}

/* Takes from those still to be paid the terms that are known by now, and that either need only
 * `within` or, with `that_cannot_wait`, would be lost. */
static node_list take_terms(const cut *c, axis_mask within, bool that_cannot_wait) {
    node_list *left = &c->job->terms, taken = {arena_new(&c->job->pool, expr_id, left->count), 0};
    uint32_t count = 0;
    for (uint32_t i = 0; taken.items && i < left->count; i++) {
        expr_id term = left->items[i];
        bool fits = !(c->of[term].axes & ~within);
        bool is_due = that_cannot_wait ? !fits && !is_at_hand(c, term) : fits;
        if (c->of[term].turn <= c->index && is_due)
            taken.items[taken.count++] = term;
        else
            left->items[count++] = term;
    }
    left->count = taken.items ? count : left->count;
    return taken;
}

static factor *append_factor(factoring *job, factor_kind kind, const grid *rows) {
    factor made = {.kind = kind, .reads = grid_axes(rows), .n_rows = (uint32_t)grid_cells(rows)};
    if (buffer_append(&job->chain, &made, sizeof made))
        return (factor *)(job->chain.data + job->chain.length) - 1;
    mem_explain_failure(job->error);
    return NULL;
}

static bool add_payment(const cut *c, node_list terms) {
    factoring *job = c->job;
    if (!terms.count)
        return terms.items || fail_memory(job->error);
    axis_mask axes = 0;
    for (uint32_t i = 0; i < terms.count; i++)
        axes |= c->of[terms.items[i]].axes;
    factor_plan plan = {.kind = FACTOR_PAYMENT, .rows = axes_in(c, axes)};
    double cells = grid_cells(&plan.rows), work = work_of_factor(job, &plan, cells, cells);
    factor *made = can_afford(job, work) ? append_factor(job, FACTOR_PAYMENT, &plan.rows) : NULL;
    if (!made || !(made->reward = grid_evaluate(job, &plan.rows, terms, &job->rewards)))
        return false;
    job->work += work;
    job->rewards.relative += terms.count * 0x1p-53;
    for (uint32_t row = 0; row < made->n_rows; row++) {
        if (!isfinite(made->reward[row])) {
            made->reward[row] = INFINITY;
            job->may_fail = true;
        }
    }
    return true;
}

/* The axes that a law reads come first, so that rows with one law are neighbours. */
static grid order_rows(const cut *c) {
    axis_mask first = 0;
    for (uint32_t i = 0; c->index > c->job->n_actions && c->turn && i < c->turn->arguments.count;
         i++)
        first |= c->of[c->turn->arguments.items[i]].axes;
    grid rows = axes_in(c, first), rest = axes_in(c, c->reads & ~first);
    for (uint32_t i = 0; i < rest.count; i++)
        rows.axes[rows.count++] = rest.axes[i];
    return rows;
}

static bool add_factor(const cut *c) {
    factoring *job = c->job;
    bool chooses = c->index + !c->turn <= job->n_actions;
    uint32_t count = 0;
    for (expr_id id = 0; id < c->n_nodes; id++)
        count += is_made(c, id);
    factor_plan plan = {.kind = chooses ? FACTOR_CHOICE : FACTOR_CHANCE,
                        .turn = c->turn,
                        .rows = order_rows(c),
                        .terms = take_terms(c, c->reads, false),
                        .columns = arena_new(&job->pool, carried, count)};
    if (!plan.terms.items || !plan.columns)
        return fail_memory(job->error);
    for (expr_id id = 0; id < c->n_nodes; id++)
        if (is_made(c, id) && !add_column(c, &plan, id))
            return false;
    factor *made = append_factor(job, plan.kind, &plan.rows);
    return made && list_edges(job, &plan, made) && split_targets(job, &plan, made);
}

/* ---- Turns. */

/* A factor with no variable, that reads these axes after turn `index`. */
static bool recode(factoring *job, uint32_t index, axis_mask reads, expr_id forced) {
    cut c = {.job = job, .index = index, .forced = forced, .reads = reads};
    bool ok = open_cut(&c);
    if (ok)
        choose_kept(&c, false);
    ok = ok && add_payment(&c, take_terms(&c, reads, true)) && add_factor(&c);
    mem_free(c.of);
    return ok;
}

/* Sets `*again` if it only prepared the axes for the turn. */
static bool try_turn(cut *c, bool *again) {
    factoring *job = c->job;
    if (c->turn)
        choose_reads(c);
    choose_kept(c, true);
    expr_id summary = c->turn ? find_summary(c) : NO_EXPR;
    if ((*again = summary != NO_EXPR))
        return recode(job, c->index - 1, c->of[summary].axes, summary);
    choose_kept(c, false);
    axis_mask all = job->live.count < 64 ? ((axis_mask)1 << job->live.count) - 1 : ~(axis_mask)0;
    axis_mask unused = all & ~c->reads & ~axes_kept(c);
    if ((*again = unused))
        return recode(job, c->index - 1, unused, NO_EXPR);
    if (c->turn)
        return add_payment(c, take_terms(c, c->reads, true)) && add_factor(c);
    return add_payment(c, take_terms(c, all, false));
}

bool take_turn(factoring *job, uint32_t index) {
    bool ok = true;
    for (uint32_t tries = 0, again = true; ok && again; tries++) {
        cut c = {.job = job,
                 .index = index,
                 .turn = index <= job->n_turns ? &job->turns[index] : NULL,
                 .forced = NO_EXPR};
        bool prepared = false;
        ok = (tries < MOST_AXES || decline(job)) && open_cut(&c) && try_turn(&c, &prepared);
        again = prepared;
        mem_free(c.of);
    }
    return ok;
}
