/* What is carried past one variable, and which axes its factor must read for that.
 *
 * Carried are the last values that can be computed so far on the way to what is still to come: a
 * running sum and not its items, the stock after ordering and not the order. Then four rules keep
 * the tables small. Nothing is carried that the rest can compute. A value that does not use the
 * variable waits, unless its axes are read anyway or it is much smaller than they are. A term
 * of the reward waits while the carried values can compute it. Many values of few variables, as in
 * a network whose nodes each read their neighbours, give way to those variables. */
#include "language/factored/cut.h"

#include "base/error.h"
#include "base/memory.h"

#include <sys/param.h>

/* Where the values would have more combinations than this for each case, they say less than the
 * variables they come from. */
#define MOST_KEYS_A_CASE 64
#define NEVER UINT32_MAX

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

bool open_cut(cut *c) {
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

void choose_kept(const cut *c, bool all_may_move) {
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

axis_mask axes_kept(const cut *c) {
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

double choose_reads(cut *c) {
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

expr_id find_summary(const cut *c) {
    axis_mask others = axes_kept(c) | (c->turn ? 0 : c->reads);
    for (expr_id id = 0; id < c->n_nodes; id++) {
        const node_facts *facts = &c->of[id];
        if (facts->is_kept && !facts->is_live && !facts->is_new && facts->axes & ~c->reads &&
            cells_in(c, facts->axes & ~others) >= 2 * range_of(node_at(c, id)))
            return id;
    }
    return NO_EXPR;
}

bool measure_growth(factoring *job, uint32_t index, double *growth) {
    cut c = {.job = job, .index = index, .turn = &job->turns[index], .forced = NO_EXPR};
    if (!open_cut(&c))
        return false;
    *growth = choose_reads(&c);
    mem_free(c.of);
    return true;
}
