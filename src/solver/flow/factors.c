#include "solver/flow/jumps.h"
#include "solver/kernel.h"

/* One pair a position. */
static bool write_rows(problem *p, const jump_chain *of, const uint32_t *cut, uint32_t n_cut) {
    size_t n = of->count, room = of->back.count + of->on.count + n + ENTRY_PADDING;
    *p = (problem){.n_states = n, .n_pairs = n, .gamma = 1, .possible = ANY_VALUE, .ends = true};
    uint32_t *first_pair = scratch_new(&p->owned, uint32_t, n + 1);
    uint32_t *first_entry = scratch_new(&p->owned, uint32_t, n + 1);
    uint32_t *next = scratch_zero(&p->owned, uint32_t, room), entries = 0;
    double *probability = scratch_zero(&p->owned, double, room);
    if (p->owned.failed)
        return false;
    jump_list lists[] = {of->back, of->on};
    for (uint32_t at = 0; at < n; at++) {
        bool is_cut = n_cut && *cut == at;
        cut += is_cut;
        n_cut -= is_cut;
        first_pair[at] = at;
        first_entry[at] = entries;
        for (jump_list *list = lists; list < lists + 2; list++) {
            for (; list->count && list->jumps->from == at; list->jumps++, list->count--) {
                next[entries] = list->jumps->to;
                probability[entries] = list->jumps->chance;
                entries += !is_cut;
            }
        }
        next[entries] = n;
        probability[entries] = is_cut ? 1 : of->leak[at];
        entries += is_cut || of->leak[at] > 0;
        p->longest_row =
            entries - first_entry[at] > p->longest_row ? entries - first_entry[at] : p->longest_row;
    }
    first_pair[n] = n;
    first_entry[n] = p->n_entries = entries;
    p->first_pair = first_pair;
    p->first_entry = first_entry;
    p->next = next;
    p->probability = probability;
    return true;
}

update_outcome jump_factors_build(jump_factors *factors, const jump_chain *of, const uint32_t *cut,
                                  uint32_t n_cut, double work_limit, control *c) {
    jump_factors_free(factors);
    factors->lu = direct_solver();
    if (!write_rows(&factors->rows, of, cut, n_cut) ||
        !chain_follow(&factors->links, &factors->rows, factors->rows.first_pair))
        return UPDATE_NO_MEMORY;
    equation e = {.chain = &factors->links, .discount = 1, .work_limit = work_limit, .control = c};
    return factors->lu.solver.update(&factors->lu.solver, &e);
}

/* A block is (pivots - links back) (I - links on). `w` is by position. What the block sends on is
 * added to `b`, for the blocks downstream. */
static void solve_block_transposed(const jump_factors *factors, uint32_t begin, uint32_t end,
                                   double *b, double *w) {
    const direct *s = &factors->lu;
    const problem *p = &factors->rows;
    for (uint32_t at = begin; at < end; at++)
        w[at] = b[s->state_at[at]];
    for (uint32_t at = begin; at < end; at++)
        for (size_t i = s->first[at]; w[at] != 0 && i < s->first[at + 1]; i++)
            w[s->later[i]] += s->links[i][0] * w[at];
    for (uint32_t at = end; at-- > begin;) {
        double sum = w[at];
        for (size_t i = s->first[at]; i < s->first[at + 1]; i++)
            sum += s->links[i][1] * w[s->later[i]];
        w[at] = smaller(sum / s->pivot[at], LARGEST_VALUE);
        FOR_EACH_ENTRY (entry, p, s->state_at[at])
            b[p->next[entry]] += p->probability[entry] * w[at];
    }
}

bool jump_factors_solve(jump_factors *factors, direction way, double *vector) {
    direct *s = &factors->lu;
    if (way == AHEAD)
        return s->solver.solve(
            &s->solver, &(equation){.chain = &factors->links, .discount = 1, .vector = vector});
    uint32_t n = factors->rows.n_states;
    scratch arrays = {0};
    double *b = scratch_zero(&arrays, double, n + (size_t)1), *w = scratch_new(&arrays, double, n);
    bool ok = !arrays.failed;
    if (ok)
        memcpy(b, vector, n * sizeof *b);
    for (uint32_t end = n, begin; ok && end > 0; end = begin) {
        for (begin = end - 1;
             begin && s->root[s->state_at[begin - 1]] == s->root[s->state_at[begin]];)
            begin--;
        solve_block_transposed(factors, begin, end, b, w);
    }
    for (uint32_t at = 0; ok && at < n; at++)
        vector[s->state_at[at]] = w[at];
    scratch_free(&arrays);
    return ok;
}

void jump_factors_free(jump_factors *factors) {
    direct_discard(&factors->lu);
    chain_close(&factors->links);
    problem_free(&factors->rows);
    *factors = (jump_factors){0};
}
