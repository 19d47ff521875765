/* What is carried past one variable, and which axes its factor must read for that.
 *
 * Carried are the last values that can be computed so far on the way to what is still to come: a
 * running sum and not its items, the stock after ordering and not the order. Then four rules keep
 * the tables small. Nothing is carried that the rest can compute. A value that does not use the
 * variable waits, unless its axes are read anyway or it is much smaller than they are. A term
 * of the reward waits while the carried values can compute it. Many values of few variables, as in
 * a network whose nodes each read their neighbours, give way to those variables. */
#include "base/error.h"
#include "base/memory.h"
#include "base/sort.h"
#include "language/factored/factoring.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* A value that is no small whole number is carried by its rank among all that it can be, if there
 * are no more cells than this to try. Otherwise its operands are carried. */
#define MOST_RANKED_CELLS 65536
#define WIDEST_RANGE 0x1p24
/* Where the values would have more combinations than this for each case, they say less than the
 * variables they come from. */
#define MOST_KEYS_A_CASE 64
#define NEVER UINT32_MAX

typedef uint64_t axis_mask; /* a bit for each live axis */

typedef struct node_facts {
    uint32_t turn;   /* of its last variable */
    uint32_t reader; /* the first turn that needs it, or NEVER */
    int32_t place;   /* as in factor_axis */
    axis_mask axes;  /* that it is computed from, besides the variable */
    bool is_live, is_new, is_kept;
    bool follows; /* from other kept values */
} node_facts;

typedef struct cut {
    factoring *job;
    uint32_t index;   /* the turns up to this are done, once the factor is */
    const turn *turn; /* NULL if the factor has no variable */
    bool is_raw;      /* it carries the variable and what is live, and computes nothing from them */
    expr_id forced;   /* to be carried whatever the rules say, or NO_EXPR */
    node_facts *of;
    uint32_t n_nodes;
    axis_mask reads;
} cut;

static const expr_node *node_at(const cut *c, expr_id id) {
    return expr_at(&c->job->graph, id);
}

static grid axes_in(const cut *c, axis_mask axes) {
    grid found = {0};
    for (uint32_t i = 0; i < c->job->live.count; i++)
        if (axes >> i & 1)
            found.axes[found.count++] = c->job->live.axes[i];
    return found;
}

static double cells_in(const cut *c, axis_mask axes) {
    double cells = 1;
    for (; axes; axes &= axes - 1)
        cells *= c->job->live.axes[__builtin_ctzll(axes)]->extent;
    return cells;
}

/* ---- Facts. */

static void find_places(const cut *c) {
    node_list outcome = c->job->outcome;
    for (expr_id id = 0; id < c->n_nodes; id++)
        c->of[id].place = INT32_MAX;
    for (uint32_t i = outcome.count - 1; i-- > 0;)
        c->of[outcome.items[i]].place = (int32_t)i;
    for (expr_id id = c->n_nodes; id-- > 0;)
        for (int i = 0; i < op_arity(node_at(c, id)->op); i++) {
            node_facts *operand = &c->of[node_at(c, id)->operands[i]];
            operand->place = MIN(operand->place, c->of[id].place);
        }
}

static bool open_cut(cut *c) {
    const factoring *job = c->job;
    c->n_nodes = job->graph.count;
    if (!(c->of = mem_new_zero(node_facts, c->n_nodes)))
        return fail_memory(job->error);
    for (uint32_t i = 0; i < job->live.count; i++)
        for (uint32_t j = 0; j < job->live.axes[i]->nodes.count; j++)
            c->of[job->live.axes[i]->nodes.items[j]] =
                (node_facts){.axes = (axis_mask)1 << i, .is_live = true};
    for (expr_id id = 0; id < c->n_nodes; id++) {
        const expr_node *node = node_at(c, id);
        node_facts *facts = &c->of[id];
        facts->turn = node->op == OP_VARIABLE ? job->turn_of_variable[node->variable] : 0;
        for (int i = 0; i < op_arity(node->op); i++) {
            facts->turn = MAX(facts->turn, c->of[node->operands[i]].turn);
            facts->axes |= facts->is_live ? 0 : c->of[node->operands[i]].axes;
        }
        facts->is_new = c->turn && facts->turn == c->index;
    }
    find_places(c);
    return true;
}

static double range_of(const expr_node *node) {
    return node->type == TYPE_REAL ? INFINITY : fmax(floor(node->high) - ceil(node->low) + 1, 1);
}

static double cells_to_rank(const cut *c, expr_id id) {
    const expr_node *counter = c->of[id].is_new ? node_at(c, c->turn->variable->counter) : NULL;
    return cells_in(c, c->of[id].axes) * (counter ? range_of(counter) + counter->can_fail : 1);
}

static bool can_carry(const cut *c, expr_id id) {
    if (c->of[id].is_live || node_at(c, id)->op == OP_VARIABLE)
        return true;
    return !c->is_raw &&
           (range_of(node_at(c, id)) <= WIDEST_RANGE || cells_to_rank(c, id) <= MOST_RANKED_CELLS);
}

/* ---- The values to keep. */

static void need(const cut *c, expr_id id, uint32_t reader) {
    c->of[id].reader = MIN(c->of[id].reader, reader);
}

static void need_all(const cut *c, node_list nodes, uint32_t reader) {
    for (uint32_t i = 0; i < nodes.count; i++)
        need(c, nodes.items[i], reader);
}

static void need_what_is_to_come(const cut *c) {
    const factoring *job = c->job;
    for (expr_id id = 0; id < c->n_nodes; id++)
        c->of[id].reader = NEVER;
    for (uint32_t later = c->index + 1; later <= job->n_turns; later++) {
        need_all(c, job->turns[later].arguments, later);
        need(c, job->turns[later].allowed, later);
        need(c, job->turns[later].digit, later);
    }
    need_all(c, job->outcome, job->n_turns + 1);
    for (uint32_t i = 0; i < job->terms.count; i++)
        if (c->of[job->terms.items[i]].turn > c->index)
            need(c, job->terms.items[i], job->n_turns + 1);
}

static bool is_fixed(const cut *c, expr_id id) {
    return set_is_empty(node_at(c, id)->uses);
}

static bool is_at_hand(const cut *c, expr_id id) {
    return c->of[id].is_kept || c->of[id].follows || is_fixed(c, id);
}

/* With `all_may_move`, a value may be computed now whatever axes that reads. */
static void choose_kept(const cut *c, bool all_may_move) {
    need_what_is_to_come(c);
    for (expr_id id = c->n_nodes; id-- > 0;) {
        const expr_node *node = node_at(c, id);
        node_facts *facts = &c->of[id];
        bool is_known = facts->turn <= c->index;
        facts->is_kept =
            facts->reader != NEVER && is_known && !is_fixed(c, id) && can_carry(c, id) &&
            (all_may_move || facts->is_live || facts->is_new || !(facts->axes & ~c->reads));
        for (int i = 0; facts->reader != NEVER && !facts->is_kept && i < op_arity(node->op); i++)
            need(c, node->operands[i], is_known ? facts->reader : facts->turn);
    }
    for (expr_id id = 0; id < c->n_nodes; id++) {
        const expr_node *node = node_at(c, id);
        bool follows = op_arity(node->op) > 0;
        for (int i = 0; i < op_arity(node->op); i++)
            follows &= is_at_hand(c, node->operands[i]);
        c->of[id].follows = follows;
        c->of[id].is_kept = (c->of[id].is_kept && !follows) || id == c->forced;
    }
}

/* The axes on which some kept value lies as it is. */
static axis_mask axes_kept(const cut *c) {
    axis_mask axes = 0;
    for (expr_id id = 0; id < c->n_nodes; id++)
        axes |= c->of[id].is_kept && c->of[id].is_live ? c->of[id].axes : 0;
    return axes;
}

static void read_for_variable(cut *c) {
    for (uint32_t i = 0; i < c->turn->arguments.count; i++)
        c->reads |= c->of[c->turn->arguments.items[i]].axes;
    c->reads |= c->of[c->turn->allowed].axes | c->of[c->turn->digit].axes;
    for (expr_id id = 0; id < c->n_nodes; id++)
        c->reads |= c->of[id].is_kept && c->of[id].is_new ? c->of[id].axes : 0;
    for (uint32_t i = 0; i < c->job->terms.count; i++) {
        const node_facts *term = &c->of[c->job->terms.items[i]];
        c->reads |= term->is_new && !is_at_hand(c, c->job->terms.items[i]) ? term->axes : 0;
    }
}

static bool is_made(const cut *c, expr_id id) {
    return c->of[id].is_kept && !(c->of[id].axes & ~c->reads);
}

/* Settles what a variable's factor reads. Returns about how many times larger it makes the table.
 */
static double choose_reads(cut *c) {
    c->reads = 0;
    choose_kept(c, true);
    read_for_variable(c);
    choose_kept(c, false);
    double rows = cells_in(c, c->reads), keys = 1;
    double cases = rows * range_of(node_at(c, c->turn->variable->counter));
    for (expr_id id = 0; id < c->n_nodes; id++)
        keys *= is_made(c, id) ? fmin(range_of(node_at(c, id)), cells_to_rank(c, id)) : 1;
    if (c->is_raw || keys <= MOST_KEYS_A_CASE * cases)
        return fmin(keys, cases) / rows;
    c->is_raw = true;
    return choose_reads(c);
}

/* One that would keep alive, by waiting, axes of at least twice its size. */
static expr_id find_summary(const cut *c) {
    axis_mask others = axes_kept(c) | (c->turn ? 0 : c->reads);
    for (expr_id id = 0; id < c->n_nodes; id++) {
        const node_facts *facts = &c->of[id];
        if (facts->is_kept && !facts->is_live && !facts->is_new && facts->axes & ~c->reads &&
            cells_in(c, facts->axes & ~others) >= 2 * range_of(node_at(c, id)))
            return id;
    }
    return NO_EXPR;
}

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

bool measure_growth(factoring *job, uint32_t index, double *growth) {
    cut c = {.job = job, .index = index, .turn = &job->turns[index], .forced = NO_EXPR};
    if (!open_cut(&c))
        return false;
    *growth = choose_reads(&c);
    mem_free(c.of);
    return true;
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
