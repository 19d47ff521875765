#include "solver/row_sets.h"

#include "solver/kernel.h"

static bool drop_zeros(problem *fixed, const problem *p, const double *chosen) {
    size_t room = p->n_entries + (size_t)ENTRY_PADDING;
    uint32_t *first = scratch_new(&fixed->owned, uint32_t, p->n_pairs + (size_t)1);
    uint32_t *next = scratch_new(&fixed->owned, uint32_t, room), kept = 0;
    double *probability = scratch_new(&fixed->owned, double, room);
    if (fixed->owned.failed)
        return false;
    bool ends = false;
    for (uint32_t pair = first[0] = 0; pair < p->n_pairs; first[++pair] = kept)
        FOR_EACH_ENTRY (entry, p, pair) {
            next[kept] = p->next[entry];
            probability[kept] = chosen[entry];
            ends |= (chosen[entry] > 0) & (p->next[entry] == p->n_states);
            kept += chosen[entry] > 0;
        }
    for (uint32_t state = 0; p->ends && state < p->n_states; state++)
        ends |= is_terminal(p, state);
    memset(next + kept, 0, ENTRY_PADDING * sizeof *next);
    memset(probability + kept, 0, ENTRY_PADDING * sizeof *probability);
    fixed->n_entries = kept;
    fixed->first_entry = first;
    fixed->next = next;
    fixed->probability = probability;
    fixed->ends = ends;
    return true;
}

bool fix_rows(problem *fixed, const row_sets *s, const double *chosen) {
    const problem *p = &s->rows;
    *fixed = problem_borrow(p);
    fixed->probability = chosen;
    double *reward = s->pay ? scratch_new(&fixed->owned, double, p->n_pairs) : NULL;
    for (uint32_t pair = 0; reward && pair < p->n_pairs; pair++) {
        uint32_t first = p->first_entry[pair];
        reward[pair] =
            p->reward[pair] + dot_contiguous(chosen + first, s->pay + first, row_length(p, pair));
    }
    fixed->reward = reward ? reward : p->reward;
    uint32_t positive = 0;
    while (positive < p->n_entries && chosen[positive] > 0)
        positive++;
    return !fixed->owned.failed && (positive == p->n_entries || drop_zeros(fixed, p, chosen));
}

/* ---- Derived sets */

bool sets_writer_open(sets_writer *out, const row_sets *like, sets_size room, bool pays) {
    *out = (sets_writer){.sets = {problem_borrow(&like->rows), .favour = like->favour}};
    row_sets *s = &out->sets;
    problem *p = &s->rows;
    scratch *owner = &p->owned;
    size_t entries = room.entries + (size_t)ENTRY_PADDING;
    p->n_states = p->n_pairs = p->n_entries = 0;
    p->rows_sorted = false;
    p->first_pair = out->first_pair = scratch_zero(owner, uint32_t, room.states + (size_t)1);
    p->worth = out->worth = scratch_new(owner, double, room.states);
    p->first_entry = out->first_entry = scratch_zero(owner, uint32_t, room.pairs + (size_t)1);
    p->reward = scratch_zero(owner, double, room.pairs);
    p->next = out->next = scratch_zero(owner, uint32_t, entries);
    p->probability = out->probability = scratch_zero(owner, double, entries);
    out->origin = scratch_new(owner, uint32_t, room.pairs);
    s->lower = out->lower = like->lower ? scratch_new(owner, double, entries) : NULL;
    s->upper = out->upper = like->lower ? scratch_new(owner, double, entries) : NULL;
    s->shift = out->shift = like->shift ? scratch_zero(owner, double, room.pairs) : NULL;
    s->pay = out->pay = pays ? scratch_zero(owner, double, entries) : NULL;
    return !owner->failed;
}

static void add_entry(sets_writer *out, uint32_t next, double probability, interval allowed) {
    uint32_t at = out->sets.rows.n_entries++;
    out->next[at] = next;
    out->probability[at] = probability;
    if (out->lower) {
        out->lower[at] = allowed.low;
        out->upper[at] = allowed.high;
    }
}

static void end_pair(sets_writer *out, uint32_t origin) {
    problem *p = &out->sets.rows;
    uint32_t pair = p->n_pairs++;
    out->origin[pair] = origin;
    out->first_entry[pair + 1] = p->n_entries;
    p->longest_row = row_length(p, pair) > p->longest_row ? row_length(p, pair) : p->longest_row;
}

uint32_t sets_copy_pair(sets_writer *out, const row_sets *from, uint32_t pair,
                        const uint32_t *index) {
    const problem *p = &from->rows;
    uint32_t first = out->sets.rows.n_entries;
    FOR_EACH_ENTRY (entry, p, pair)
        add_entry(out, index[p->next[entry]], p->probability[entry],
                  from->lower ? (interval){from->lower[entry], from->upper[entry]} : (interval){0});
    if (from->shift)
        out->shift[out->sets.rows.n_pairs] = from->shift[pair];
    end_pair(out, pair);
    return first;
}

void sets_end_state(sets_writer *out, double worth) {
    problem *p = &out->sets.rows;
    out->worth[p->n_states] = worth;
    out->first_pair[++p->n_states] = p->n_pairs;
}

/* ---- The sets of a policy */

typedef struct taken_pairs {
    const problem *p;
    const uint32_t *choice;
    const double *weights;
} taken_pairs;

static bool is_taken(taken_pairs policy, uint32_t state, uint32_t pair) {
    return policy.choice ? pair == policy.choice[state] : policy.weights[pair] > 0;
}

/* The number of pairs that the state draws among; 0 if it takes one for certain. */
static uint32_t count_drawn(taken_pairs policy, uint32_t state) {
    uint32_t count = 0;
    FOR_EACH_PAIR (pair, policy.p, state)
        count += is_taken(policy, state, pair);
    return count > 1 ? count : 0;
}

static void add_draw(sets_writer *out, taken_pairs policy, uint32_t state, uint32_t *new_state) {
    FOR_EACH_PAIR (pair, policy.p, state) {
        double weight = policy.weights[pair];
        if (weight > 0)
            add_entry(out, (*new_state)++, weight, (interval){weight, weight});
    }
    end_pair(out, NONE);
}

static sets_size size_of_policy(taken_pairs policy) {
    sets_size size = {policy.p->n_states, 0, 0};
    for (uint32_t state = 0; state < policy.p->n_states; state++) {
        uint32_t drawn = count_drawn(policy, state);
        size = (sets_size){size.states + drawn, size.pairs + 1 + drawn, size.entries + drawn};
        FOR_EACH_PAIR (pair, policy.p, state)
            size.entries += is_taken(policy, state, pair) ? row_length(policy.p, pair) : 0;
    }
    return size;
}

bool sets_of_policy(sets_writer *out, const row_sets *from, const uint32_t *choice,
                    const double *weights) {
    const problem *p = &from->rows;
    taken_pairs policy = {p, choice, weights};
    sets_size size = size_of_policy(policy);
    uint32_t n = p->n_states, new_state = n;
    bool ready = sets_writer_open(out, from, size, false);
    uint32_t *index = scratch_new(&out->sets.rows.owned, uint32_t, n + (size_t)1);
    if (!ready || !index)
        return false;
    for (uint32_t state = 0; state <= n; state++)
        index[state] = state < n ? state : size.states;
    for (uint32_t state = 0; state < n; sets_end_state(out, worth_of(p, state++))) {
        if (count_drawn(policy, state)) {
            add_draw(out, policy, state, &new_state);
            continue;
        }
        FOR_EACH_PAIR (pair, p, state)
            if (is_taken(policy, state, pair))
                sets_copy_pair(out, from, pair, index);
    }
    for (uint32_t state = 0; state < n && out->sets.rows.n_states < size.states; state++) {
        bool draws = count_drawn(policy, state);
        FOR_EACH_PAIR (pair, p, state)
            if (draws && is_taken(policy, state, pair)) {
                sets_copy_pair(out, from, pair, index);
                sets_end_state(out, 0);
            }
    }
    return true;
}

void copy_chosen_back(const sets_writer *derived, const double *chosen, const row_sets *from,
                      double *of_origins) {
    const problem *p = &derived->sets.rows;
    for (uint32_t pair = 0; pair < p->n_pairs; pair++)
        if (derived->origin[pair] != NONE)
            memcpy(of_origins + from->rows.first_entry[derived->origin[pair]],
                   chosen + p->first_entry[pair], row_length(p, pair) * sizeof *chosen);
}

void copy_chosen_forth(const sets_writer *derived, double *chosen, const row_sets *from,
                       const double *of_origins) {
    const problem *p = &derived->sets.rows;
    for (uint32_t pair = 0; pair < p->n_pairs; pair++)
        if (derived->origin[pair] != NONE)
            memcpy(chosen + p->first_entry[pair],
                   of_origins + from->rows.first_entry[derived->origin[pair]],
                   row_length(p, pair) * sizeof *chosen);
}
