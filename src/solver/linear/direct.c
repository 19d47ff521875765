#include "solver/linear/direct.h"

#include "base/memory.h"
#include "solver/graph/strong_components.h"
#include "solver/kernel.h"
#include "solver/linear/dense.h"
#include "solver/linear/fill_order.h"
#include "solver/tuning.h"

#include <float.h>
#include <sys/param.h>

/* A link of the chain within a block, listed under the earlier of its two positions. */
typedef struct given_link {
    uint32_t later;
    bool backward;
    double weight;
} given_link;

/* Crout's form: each position gathers the updates of the earlier ones that are linked with it. */
typedef struct factoring {
    direct *s;
    const equation *e;
    uint32_t *position; /* one a state */
    double *leak; /* by position: the weight that leaves the block; once eliminated, its share */
    uint32_t *first_given;
    given_link *given;

    /* An eliminated position waits in the list of the next one that it is linked with. */
    uint32_t *waiting, *next_waiting;
    size_t *cursor;
    /* By position: the first of a run whose patterns are the same beyond it (a supernode). */
    uint32_t *supernode;

    link_pair *sums;      /* by position: of the one being eliminated; else zero */
    uint32_t *listed_for; /* by position: the last one whose pattern holds it */
    bool knows_fill;      /* `first` and `later` are filled already */
    scratch owned;
} factoring;

static uint32_t block_end(const direct *s, uint32_t begin, uint32_t n_states) {
    uint32_t end = begin + 1;
    while (end < n_states && s->root[s->state_at[end]] == s->root[s->state_at[begin]])
        end++;
    return end;
}

/* ---- Analysis */

static bool make_room(direct *s, size_t wanted) {
    if (wanted <= s->capacity)
        return true;
    size_t capacity = MAX(wanted, s->capacity + s->capacity / 2);
    uint32_t *later = mem_resize(s->later, capacity, sizeof *later);
    s->later = later ? later : s->later;
    link_pair *links = later ? mem_resize(s->links, capacity, sizeof *links) : NULL;
    s->links = links ? links : s->links;
    s->capacity = links ? capacity : 0;
    return links;
}

static update_outcome order_blocks(factoring *job) {
    direct *s = job->s;
    const chain *c = job->e->chain;
    uint32_t n = c->problem->n_states;
    fill_estimate all = {0};
    double most_fill = smaller(FREE_FILL + EXACT_FILL_A_LINK * (double)c->n_links,
                               (double)mem_budget() / 4 / (sizeof(link_pair) + sizeof(uint32_t)));
    for (uint32_t begin = 0, end; begin < n; begin = end) {
        end = block_end(s, begin, n);
        if (!order_for_little_fill(c, s->root, s->state_at + begin, end - begin, job->position,
                                   &all))
            return UPDATE_NO_MEMORY;
    }
    s->solver.update_work =
        all.fill > most_fill ? INFINITY : direct_analysis_work(c) + all.multiplications;
    if (!(s->solver.update_work <= job->e->work_limit) || all.fill > most_fill)
        return UPDATE_ABANDONED;
    for (uint32_t at = 0; at < n; at++)
        job->position[s->state_at[at]] = at;
    return make_room(s, (size_t)all.fill + n) ? UPDATED : UPDATE_NO_MEMORY;
}

/* With `given` NULL it only counts. Probabilities are read in full precision, from the problem. */
static void list_links(factoring *job, given_link *given) {
    const chain *c = job->e->chain;
    const problem p = *c->problem;
    const uint32_t *root = job->s->root;
    double discount = job->e->discount;
    for (uint32_t state = 0; state < p.n_states; state++) {
        uint32_t from = job->position[state];
        double leak = 1 - discount;
        if (c->pair[state] == NONE) {
            job->leak[from] = 1;
            continue;
        }
        FOR_EACH_ENTRY (entry, &p, c->pair[state]) {
            uint32_t next = p.next[entry];
            double weight = discount * p.probability[entry];
            if (next == p.n_states || root[next] != root[state]) {
                leak += weight;
            } else if (next != state) {
                uint32_t to = job->position[next], earlier = to < from ? to : from;
                if (given)
                    given[--job->first_given[earlier]] =
                        (given_link){to < from ? from : to, to < from, weight};
                else
                    job->first_given[earlier]++;
            }
        }
        job->leak[from] = leak;
    }
}

static bool gather_links(factoring *job) {
    size_t n = job->e->chain->problem->n_states;
    job->leak = scratch_new(&job->owned, double, n);
    job->first_given = scratch_zero(&job->owned, uint32_t, n + 1);
    job->waiting = scratch_new(&job->owned, uint32_t, n);
    job->next_waiting = scratch_new(&job->owned, uint32_t, n);
    job->cursor = scratch_new(&job->owned, size_t, n);
    job->supernode = scratch_new(&job->owned, uint32_t, n);
    job->sums = scratch_zero(&job->owned, link_pair, n);
    job->listed_for = scratch_new(&job->owned, uint32_t, n);
    if (job->owned.failed)
        return false;
    memset(job->waiting, 0xff, n * sizeof *job->waiting);
    memset(job->listed_for, 0xff, n * sizeof *job->listed_for);
    list_links(job, NULL);
    for (size_t at = 0; at < n; at++)
        job->first_given[at + 1] += job->first_given[at];
    if ((job->given = scratch_new(&job->owned, given_link, job->first_given[n])))
        list_links(job, job->given);
    return job->given;
}

/* ---- Elimination */

/* Keeps the pattern of `at` sorted. That costs no more than its arithmetic will. */
ALWAYS_INLINE void add_to_pattern(const factoring *job, uint32_t at, uint32_t later, size_t *end) {
    uint32_t *pattern = job->s->later;
    if (job->listed_for[later] == at)
        return;
    job->listed_for[later] = at;
    size_t place = (*end)++;
    for (; place > job->s->first[at] && pattern[place - 1] > later; place--)
        pattern[place] = pattern[place - 1];
    pattern[place] = later;
}

ALWAYS_INLINE void wait_for_next_link(const factoring *job, uint32_t at, size_t cursor) {
    if (cursor == job->s->first[at + 1])
        return;
    uint32_t next = job->s->later[cursor];
    job->cursor[at] = cursor;
    job->next_waiting[at] = job->waiting[next];
    job->waiting[next] = at;
}

/* Adds the paths through `via` between `at` and the later positions. */
ALWAYS_INLINE void add_paths(const factoring *job, uint32_t at, uint32_t via) {
    const direct *s = job->s;
    size_t i = job->cursor[via] + 1, end = s->first[via + 1];
    const link_pair *links = s->links, factor = {links[i - 1][1], links[i - 1][0]};
    const uint32_t *later = s->later;
    link_pair *sums = job->sums;
    job->leak[at] += factor[0] * job->leak[via];
    if (end - i >= 8 && later[end - 1] - later[i] == end - 1 - i) {
        quad twice = {factor[0], factor[1], factor[0], factor[1]};
        for (link_pair *sum = sums + later[i]; i + 2 <= end; i += 2, sum += 2)
            *(quad *)sum += twice * *(const quad *)(links + i);
    }
    for (; i < end; i++)
        sums[later[i]] += factor * links[i];
}

/* The same for four of one supernode, which share their indices and the stores. */
ALWAYS_INLINE void add_four_paths(const factoring *job, uint32_t at, const uint32_t *vias) {
    const direct *s = job->s;
    const uint32_t *later = s->later + job->cursor[vias[0]] + 1;
    size_t count = s->first[vias[0] + 1] - job->cursor[vias[0]] - 1, i = 0;
    const link_pair *links[4];
    quad factors[4];
    link_pair *sums = job->sums;
    for (int k = 0; k < 4; k++) {
        const link_pair *own = s->links + job->cursor[vias[k]];
        links[k] = own + 1;
        factors[k] = (quad){own[0][1], own[0][0], own[0][1], own[0][0]};
        job->leak[at] += own[0][1] * job->leak[vias[k]];
    }
    for (; i + 2 <= count; i += 2) {
        quad sum = (factors[0] * *(const quad *)(links[0] + i) +
                    factors[1] * *(const quad *)(links[1] + i)) +
                   (factors[2] * *(const quad *)(links[2] + i) +
                    factors[3] * *(const quad *)(links[3] + i));
        sums[later[i]] += (link_pair){sum[0], sum[1]};
        sums[later[i + 1]] += (link_pair){sum[2], sum[3]};
    }
    for (int k = 0; i < count && k < 4; k++)
        sums[later[i]] += (link_pair){factors[k][0], factors[k][1]} * links[k][i];
}

/* Takes one or four from a waiting list into `vias`, and returns how many. */
ALWAYS_INLINE unsigned take_waiting(const factoring *job, uint32_t *list, uint32_t *vias) {
    unsigned count = 1;
    vias[0] = *list;
    for (uint32_t via = job->next_waiting[*list];
         count < 4 && via != NONE && job->supernode[via] == job->supernode[*list];
         via = job->next_waiting[via])
        vias[count++] = via;
    count = count == 4 ? 4 : 1;
    *list = job->next_waiting[vias[count - 1]];
    return count;
}

/* Returns the work. There is room for the pattern. */
VECTORISED static size_t eliminate(const factoring *job, uint32_t at) {
    direct *s = job->s;
    bool finds_fill = !job->knows_fill;
    size_t end = s->first[finds_fill ? at : at + 1], work = 0;
    for (uint32_t list = job->waiting[at], vias[4]; list != NONE;) {
        unsigned count = take_waiting(job, &list, vias);
        if (count == 4)
            add_four_paths(job, at, vias);
        else
            add_paths(job, at, vias[0]);
        for (unsigned k = 0; k < count; k++) {
            size_t cursor = job->cursor[vias[k]], last = s->first[vias[k] + 1];
            /* The pattern of any other lies within that of one that is linked first with `at`. */
            if (finds_fill && cursor == s->first[vias[k]])
                for (size_t i = cursor + 1; i < last; i++)
                    add_to_pattern(job, at, s->later[i], &end);
            work += last - cursor;
            wait_for_next_link(job, vias[k], cursor + 1);
        }
    }
    for (uint32_t i = job->first_given[at + 1]; i-- > job->first_given[at];) {
        if (finds_fill)
            add_to_pattern(job, at, job->given[i].later, &end);
        job->sums[job->given[i].later][job->given[i].backward] += job->given[i].weight;
    }
    double pivot = job->leak[at];
    for (size_t i = s->first[at]; i < end; i++)
        pivot += job->sums[s->later[i]][0];
    s->pivot[at] = pivot = larger(pivot, DBL_TRUE_MIN);
    job->leak[at] /= pivot;
    for (size_t i = s->first[at]; i < end; i++) {
        s->links[i] = job->sums[s->later[i]] / (link_pair){pivot, 1};
        job->sums[s->later[i]] = (link_pair){0, 0};
    }
    s->first[at + 1] = end;
    bool goes_on = at && s->first[at] - s->first[at - 1] == end - s->first[at] + 1 &&
                   s->later[s->first[at - 1]] == at;
    job->supernode[at] = goes_on ? job->supernode[at - 1] : at;
    wait_for_next_link(job, at, s->first[at]);
    return work + 8;
}

static bool is_closed(const factoring *job, uint32_t begin, uint32_t end) {
    while (begin < end && job->leak[begin] == 0)
        begin++;
    return begin == end;
}

static update_outcome eliminate_all(factoring *job) {
    direct *s = job->s;
    uint32_t n = job->e->chain->problem->n_states;
    size_t work = 0;
    s->first[0] = 0;
    for (uint32_t at = 0, end = 0; at < n; at++) {
        if (at == end)
            s->has_closed_class |= is_closed(job, at, end = block_end(s, at, n));
        if (!job->knows_fill && !make_room(s, s->first[at] + (end - at)))
            return UPDATE_NO_MEMORY;
        if ((work += eliminate(job, at)) < WORK_BETWEEN_CHECKS)
            continue;
        if (control_interrupted(job->e->control))
            return UPDATE_ABANDONED;
        work = 0;
    }
    return UPDATED;
}

static update_outcome factorise(factoring *job) {
    direct *s = job->s;
    const chain *c = job->e->chain;
    size_t n = c->problem->n_states;
    s->state_at = scratch_new(&s->owned, uint32_t, n);
    s->root = scratch_new(&s->owned, uint32_t, n);
    s->pivot = scratch_new(&s->owned, double, n);
    s->first = scratch_new(&s->owned, size_t, n + 1);
    job->position = scratch_new(&job->owned, uint32_t, n);
    subgraph policy = {.problem = c->problem, .policy = c->pair};
    if (s->owned.failed || job->owned.failed ||
        !find_strong_components(job->e->control, policy, s->root, s->state_at))
        return job->e->control->interrupted ? UPDATE_ABANDONED : UPDATE_NO_MEMORY;
    update_outcome outcome = order_blocks(job);
    if (outcome != UPDATED)
        return outcome;
    return gather_links(job) ? eliminate_all(job) : UPDATE_NO_MEMORY;
}

/* list_links fills each position's links from their end, which is where the next one's begin. */
static update_outcome factorise_again(factoring *job, const equation *e) {
    size_t n = e->chain->problem->n_states;
    job->e = e;
    job->knows_fill = true;
    job->s->has_closed_class = false;
    job->s->most_steps = 0;
    memset(job->waiting, 0xff, n * sizeof *job->waiting);
    memmove(job->first_given, job->first_given + 1, n * sizeof *job->first_given);
    list_links(job, job->given);
    return eliminate_all(job);
}

static update_outcome factorise_anew(direct *s, const equation *e) {
    direct_discard(s);
    factoring job = {.s = s, .e = e};
    update_outcome outcome = factorise(&job);
    if (outcome == UPDATED && e->chain->pattern) {
        if ((s->kept = scratch_new(&s->owned, factoring, 1))) {
            *s->kept = job;
            s->pattern = e->chain->pattern;
            return UPDATED;
        }
        outcome = UPDATE_NO_MEMORY;
    }
    scratch_free(&job.owned);
    return outcome;
}

static update_outcome factorise_densely(direct *s, const equation *e) {
    uint32_t n = e->chain->problem->n_states;
    if (!s->dense)
        direct_discard(s);
    if (!s->dense && !(s->dense = scratch_new(&s->owned, double, dense_size(n))))
        return UPDATE_NO_MEMORY;
    dense_factorise(e, s->dense);
    s->most_steps = 0;
    s->solver.update_work = (double)n * n * n / 3;
    return UPDATED;
}

static update_outcome update(linear_solver *self, const equation *e) {
    direct *s = (direct *)self;
    update_outcome outcome =
        suits_dense(e->chain->problem->n_states, e->discount) ? factorise_densely(s, e)
        : s->kept && s->pattern == e->chain->pattern          ? factorise_again(s->kept, e)
                                                              : factorise_anew(s, e);
    s->discount = e->discount;
    s->rows_changed = e->chain->rows_changed;
    if (!(s->ready = outcome == UPDATED))
        direct_discard(s);
    return outcome;
}

/* ---- Solving */

/* `x` is by state: solved downstream of the block, and 0 elsewhere. `y` is by position, and 0. */
ALWAYS_INLINE void solve_block(const direct *s, const equation *e, uint32_t begin, uint32_t end,
                               double *x, double *y) {
    const chain *c = e->chain;
    for (uint32_t at = begin; at < end; at++) {
        uint32_t state = s->state_at[at], pair = c->pair[state];
        double outside = pair == NONE ? 0 : e->discount * expected(c->problem, pair, x);
        double sum = y[at] + (e->vector[state] + outside), inverse = 1 / s->pivot[at];
        y[at] = clamped(isinf(inverse) ? sum / s->pivot[at] : sum * inverse, ANY_VALUE);
        for (size_t i = s->first[at]; i < s->first[at + 1]; i++)
            y[s->later[i]] += s->links[i][1] * y[at];
    }
    for (uint32_t at = end; at-- > begin;) {
        double sum = 0;
        for (size_t i = s->first[at]; i < s->first[at + 1]; i++)
            sum += s->links[i][0] * y[s->later[i]];
        x[s->state_at[at]] = clamped(y[at] += sum, ANY_VALUE);
    }
}

VECTORISED static bool solve(linear_solver *self, equation *e) {
    const direct *s = (const direct *)self;
    uint32_t n = e->chain->problem->n_states;
    e->left = 0;
    if (s->dense) {
        dense_solve(e, s->dense);
        e->work = (double)n * n;
        return true;
    }
    double *x = mem_new_zero(double, 2 * (size_t)n + 1);
    if (!x)
        return false;
    for (uint32_t begin = 0, end; begin < n; begin = end)
        solve_block(s, e, begin, end = block_end(s, begin, n), x, x + n + 1);
    memcpy(e->vector, x, n * sizeof *x);
    mem_free(x);
    e->work = 4.0 * (double)(chain_work(e->chain) + 2 * s->first[n]);
    return true;
}

static bool is_stale(const linear_solver *self, const equation *e) {
    const direct *s = (const direct *)self;
    return !s->ready || s->discount != e->discount || s->rows_changed != e->chain->rows_changed;
}

direct direct_solver(void) {
    return (direct){.solver = {MDPD_METHOD_SPARSE_LU, is_stale, update, 0, solve}};
}

void direct_discard(direct *s) {
    mem_free(s->later);
    mem_free(s->links);
    if (s->kept)
        scratch_free(&s->kept->owned);
    scratch_free(&s->owned);
    *s = (direct){.solver = s->solver};
}
