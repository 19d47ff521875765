#include "base/memory.h"
#include "solver/flow/jumps.h"
#include "solver/kernel.h"
#include "solver/tuning.h"

#include <sys/param.h>

/* The more of the chain its jumps span, the longer an order takes to find. */
static double ordering_work(const jump_chain *of) {
    double span = MIN(of->shape.back, of->shape.on) / (double)of->shape.count;
    return (DIRECT_WORK_A_LINK * (double)of->n_jumps + DIRECT_WORK_A_STATE * of->shape.count) *
           (1 + WIDE_ORDERING_COST * span);
}

/* A band's work is counted in vector code with no indices, and it cannot be interrupted. */
bool suits_band(const jump_chain *of) {
    return band_work(of->shape) <= smaller(BAND_LEAD * ordering_work(of), MOST_BAND_WORK);
}

double least_factoring_work(const jump_chain *of) {
    return suits_band(of) ? band_work(of->shape) / BAND_LEAD : ordering_work(of);
}

static bool factor_band(band *b, const jump_chain *of, const bool *is_cut) {
    if (!band_open(b, of->shape))
        return false;
    band_clear(b);
    for (uint32_t at = 0; at < of->shape.count; at++)
        b->leak[at] = is_cut[at] ? 1 : of->leak[at];
    FOR_EACH_JUMP (each, of)
        band_row(b, each->from)[each->to] += is_cut[each->from] ? 0 : each->chance;
    band_eliminate(b);
    return true;
}

/* One pair a position. Each row is filled from its end. */
static bool write_rows(problem *p, const jump_chain *of, const bool *is_cut) {
    size_t n = of->shape.count, room = of->n_jumps + n + ENTRY_PADDING;
    *p = (problem){.n_states = n, .n_pairs = n, .gamma = 1, .possible = ANY_VALUE, .ends = true};
    uint32_t *first_pair = scratch_new(&p->owned, uint32_t, n + 1);
    uint32_t *first_entry = scratch_zero(&p->owned, uint32_t, n + 1);
    uint32_t *next = scratch_zero(&p->owned, uint32_t, room);
    double *probability = scratch_zero(&p->owned, double, room);
    if (p->owned.failed)
        return false;
    FOR_EACH_JUMP (each, of)
        first_entry[each->from] += !is_cut[each->from];
    for (uint32_t at = 0; at < n; at++) {
        uint32_t length = first_entry[at];
        first_pair[at] = at;
        first_entry[at] = p->n_entries += length;
        if (is_cut[at] || of->leak[at] > 0) {
            next[p->n_entries] = n;
            probability[p->n_entries++] = is_cut[at] ? 1 : of->leak[at];
            length++;
        }
        p->longest_row = MAX(p->longest_row, length);
    }
    FOR_EACH_JUMP (each, of) {
        if (is_cut[each->from])
            continue;
        uint32_t entry = --first_entry[each->from];
        next[entry] = each->to;
        probability[entry] = each->chance;
    }
    first_pair[n] = n;
    first_entry[n] = p->n_entries;
    p->first_pair = first_pair;
    p->first_entry = first_entry;
    p->next = next;
    p->probability = probability;
    return true;
}

update_outcome jump_factors_build(jump_factors *factors, const jump_chain *of, const bool *is_cut,
                                  double work_limit, control *c) {
    jump_factors_free(factors);
    if (suits_band(of))
        return (factors->ready = factor_band(&factors->narrow, of, is_cut)) ? UPDATED
                                                                            : UPDATE_NO_MEMORY;
    factors->lu = direct_solver();
    if (!write_rows(&factors->rows, of, is_cut) ||
        !chain_follow(&factors->links, &factors->rows, factors->rows.first_pair))
        return UPDATE_NO_MEMORY;
    equation e = {.chain = &factors->links, .discount = 1, .work_limit = work_limit, .control = c};
    update_outcome outcome = factors->lu.solver.update(&factors->lu.solver, &e);
    factors->ready = outcome == UPDATED;
    return outcome;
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

static bool solve_band(const band *b, direction way, double *vector) {
    if (way == WITH_THE_FLOW) {
        band_solve_transposed(b, vector);
        return true;
    }
    quad *lanes = mem_new(quad, b->shape.count);
    if (!lanes)
        return false;
    for (uint32_t at = 0; at < b->shape.count; at++)
        lanes[at] = (quad){vector[at]};
    band_solve(b, lanes);
    for (uint32_t at = 0; at < b->shape.count; at++)
        vector[at] = lanes[at][0];
    mem_free(lanes);
    return true;
}

bool jump_factors_solve(jump_factors *factors, direction way, double *vector) {
    if (factors->narrow.cells)
        return solve_band(&factors->narrow, way, vector);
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
    scratch_free(&factors->narrow.owned);
    direct_discard(&factors->lu);
    chain_close(&factors->links);
    problem_free(&factors->rows);
    *factors = (jump_factors){0};
}
