#include "solve/sets.h"

#include "base/error.h"
#include "base/limits.h"
#include "base/memory.h"
#include "model/row.h"
#include "model/uncertainty.h"
#include "solve/options.h"
#include "solver/operator/nature.h"

static bool find_outcomes(posed_sets *posed, const mdpd_model *model, mdpd_error *error) {
    const outcome_source *source = model->outcome_source;
    posed->outcomes = model_outcomes_of(model);
    if (!source)
        return true;
    bool *all = mem_new(bool, model->n_pairs);
    bool listed =
        all ? source->list(source, model, memset(all, true, model->n_pairs), &posed->listed, error)
            : fail_memory(error);
    mem_free(all);
    posed->outcomes = posed->listed;
    return listed;
}

typedef struct posing {
    posed_sets *posed;
    const call *job;
    const double *paid; /* by outcome; NULL if rewards are by pair, or do not count */
    uint32_t *first_entry, *next;
    double *probability, *lower, *upper, *pay, *reward;

    /* To merge a row's outcomes. The first is by next state, and then by state that is done in. */
    uint32_t *entry_at;
    exact_sum *sums; /* by entry of the row: its probability, then that times its reward */
} posing;

static uint32_t next_of(const posing *work, uint32_t outcome) {
    uint32_t next = work->posed->outcomes.next[outcome];
    return next & OUTCOME_DONE ? work->job->model->n_states : next;
}

/* Returns the end of the row. */
static uint32_t copy_intervals(const posing *work, uint32_t pair, uint32_t owners_pair) {
    const model_outcomes *all = &work->posed->outcomes;
    const model_uncertainty *given = work->job->model->uncertainty;
    uint32_t from = given->owner->outcomes.first[owners_pair], end = all->first[pair + 1];
    exact_sum total = {0};
    for (uint32_t at = all->first[pair]; at < end; at++)
        exact_add(&total, all->probability[at]);
    for (uint32_t at = all->first[pair]; at < end; at++, from++) {
        work->next[at] = next_of(work, at);
        work->lower[at] = given->lower[from];
        work->upper[at] = given->upper[from];
        work->probability[at] = clamped(all->probability[at] / exact_value(total),
                                        (interval){work->lower[at], work->upper[at]});
        if (work->paid)
            work->pay[at] = work->paid[at];
    }
    return end;
}

static uint32_t merge_outcomes(const posing *work, uint32_t pair) {
    const model_outcomes *all = &work->posed->outcomes;
    uint32_t begin = work->first_entry[pair], end = begin, n = work->job->model->n_states;
    exact_sum total = {0};
    for (uint32_t i = all->first[pair]; i < all->first[pair + 1]; i++) {
        uint32_t next = all->next[i];
        uint32_t *at = &work->entry_at[next & OUTCOME_DONE ? n + (next & ~OUTCOME_DONE) : next];
        if (*at < begin || *at == NONE) {
            work->next[ *at = end++] = next_of(work, i);
            memset(work->sums + 2 * (size_t)(*at - begin), 0, 2 * sizeof *work->sums);
            if (work->paid)
                work->pay[*at] = work->paid[i];
        }
        exact_sum *sums = work->sums + 2 * (size_t)((work->posed->entry_of[i] = *at) - begin);
        exact_add(&total, all->probability[i]);
        exact_add(&sums[0], all->probability[i]);
        exact_add(&sums[1],
                  work->paid ? all->probability[i] * (work->paid[i] - work->pay[*at]) : 0);
    }
    for (uint32_t at = begin; at < end; at++) {
        const exact_sum *sums = work->sums + 2 * (size_t)(at - begin);
        work->probability[at] = exact_quotient(sums[0], total);
        if (work->paid)
            work->pay[at] += exact_value(sums[1]) / exact_value(sums[0]);
    }
    return end;
}

/* A reward that all outcomes share is the pair's, where its size does not add to the rounding. */
static void split_reward(const posing *work, uint32_t pair, interval *rewards) {
    row_sets *s = &work->posed->sets;
    const model_outcomes *all = &work->posed->outcomes;
    interval paid = {INFINITY, -INFINITY};
    for (uint32_t i = all->first[pair]; i < all->first[pair + 1]; i++)
        paid = widened(paid, work->job->sign * work->paid[i]);
    bool is_shared = paid.low == paid.high;
    work->reward[pair] = is_shared ? work->job->problem.reward[pair] : 0;
    FOR_EACH_ENTRY (entry, &s->rows, pair)
        work->pay[entry] *= is_shared ? 0 : work->job->sign;
    s->largest_pay = larger(s->largest_pay, is_shared ? 0 : larger(paid.high, -paid.low));
    *rewards = widened(widened(*rewards, paid.low), paid.high);
}

static bool allocate(posing *work) {
    posed_sets *posed = work->posed;
    const mdpd_model *model = work->job->model;
    row_sets *s = &posed->sets;
    problem *p = &s->rows;
    size_t room = posed->outcomes.first[p->n_pairs] + (size_t)ENTRY_PADDING, longest = 0;
    p->first_entry = work->first_entry = scratch_zero(&p->owned, uint32_t, p->n_pairs + (size_t)1);
    p->next = work->next = scratch_zero(&p->owned, uint32_t, room);
    p->probability = work->probability = scratch_zero(&p->owned, double, room);
    if (work->paid) {
        s->pay = work->pay = scratch_new(&p->owned, double, room);
        p->reward = work->reward = scratch_new(&p->owned, double, p->n_pairs);
    }
    if (has_intervals(model)) {
        s->lower = work->lower = scratch_new(&p->owned, double, room);
        s->upper = work->upper = scratch_new(&p->owned, double, room);
        return !p->owned.failed;
    }
    for (uint32_t pair = 0; pair < p->n_pairs; pair++) {
        size_t length = posed->outcomes.first[pair + 1] - posed->outcomes.first[pair];
        longest = length > longest ? length : longest;
    }
    posed->entry_of = scratch_new(&p->owned, uint32_t, room);
    work->sums = scratch_new(&p->owned, exact_sum, 2 * longest);
    if ((work->entry_at = scratch_new(&p->owned, uint32_t, 2 * (size_t)p->n_states)))
        memset(work->entry_at, 0xff, 2 * sizeof(uint32_t) * p->n_states);
    return !p->owned.failed;
}

static uint32_t owners_pair(const mdpd_model *model, uint32_t state, uint32_t pair) {
    const mdpd_model *owner = model->uncertainty->owner;
    return owner->first_pair == model->first_pair
               ? pair
               : model_find_pair(owner, state, model->action[pair]);
}

static bool pose_outcomes(posed_sets *posed, const call *job) {
    const mdpd_model *model = job->model;
    problem *p = &posed->sets.rows;
    posing work = {.posed = posed,
                   .job = job,
                   .paid = job->options->criterion == MDPD_REACH ? NULL : posed->outcomes.reward};
    if (!allocate(&work))
        return false;
    interval rewards = {0};
    for (uint32_t state = 0; state < p->n_states; state++)
        FOR_EACH_PAIR (pair, p, state) {
            work.first_entry[pair + 1] =
                has_intervals(model) ? copy_intervals(&work, pair, owners_pair(model, state, pair))
                                     : merge_outcomes(&work, pair);
            if (row_length(p, pair) > p->longest_row)
                p->longest_row = row_length(p, pair);
            if (work.paid)
                split_reward(&work, pair, &rewards);
        }
    p->n_entries = work.first_entry[p->n_pairs];
    p->rows_sorted = true;
    for (uint32_t pair = 0; pair < p->n_pairs; pair++)
        for (uint32_t at = p->first_entry[pair] + 1; at < p->first_entry[pair + 1]; at++)
            p->rows_sorted &= p->next[at - 1] < p->next[at];
    p->possible = work.paid ? possible_values(p, rewards) : p->possible;
    p->reward_slack += 4 * DATA_ERROR * posed->sets.largest_pay;
    posed->sets.pay = posed->sets.largest_pay > 0 ? posed->sets.pay : NULL;
    return true;
}

/* Weissman and others: the shares of `count` draws among k outcomes are further than r from their
 * probabilities with a chance of at most (2^k - 2) exp(-count r^2 / 2). */
static double weissman_radius(uint32_t k, double count, double chance) {
    double log_of_splits = k * M_LN2 + log1p(-ldexp(2, -(int)smaller(k, 64)));
    return sqrt(2 * (log_of_splits - log(chance)) / count);
}

/* The rows with more than one outcome share the chance of a miss equally. */
static bool set_radii(row_sets *s, const call *job) {
    const mdpd_model *model = job->model;
    const problem *p = &s->rows;
    double *shift = scratch_zero(&s->rows.owned, double, p->n_pairs), rows = 0;
    for (uint32_t pair = 0; pair < p->n_pairs; pair++)
        rows += row_length(p, pair) > 1;
    for (uint32_t state = 0; shift && state < p->n_states; state++)
        FOR_EACH_PAIR (pair, p, state) {
            double radius = job->options->l1_radius;
            if (job->options->confidence > 0 && row_length(p, pair) > 1)
                radius = weissman_radius(
                    row_length(p, pair),
                    model->uncertainty->observations[owners_pair(model, state, pair)],
                    (1 - job->options->confidence) / rows);
            shift[pair] = smaller(radius / 2, 1);
        }
    return (s->shift = shift);
}

bool pose_sets(posed_sets *posed, const call *job) {
    const mdpd_model *model = job->model;
    row_sets *s = &posed->sets;
    *posed = (posed_sets){
        .sets = {problem_borrow(&job->problem), .favour = job->options->nature_helps ? 1 : -1}};
    if (!is_robust(model, job->options))
        return true;
    s->rows.added_error += CHOSEN_ROW_ERROR;
    return find_outcomes(posed, model, job->error) &&
           (posed->outcomes.next == model->next && !posed->outcomes.reward
                ? true
                : pose_outcomes(posed, job)) &&
           (s->lower || set_radii(s, job)) &&
           check_size_of_reward(job->options, s->largest_pay, "/rewards", job->error);
}

void posed_sets_free(posed_sets *posed) {
    problem_free(&posed->sets.rows);
    model_outcomes_free(&posed->listed);
}

bool sets_keep_their_graph(const row_sets *s) {
    bool keep = true;
    for (uint32_t pair = 0; pair < s->rows.n_pairs; pair++)
        FOR_EACH_ENTRY (entry, &s->rows, pair)
            keep &= row_length(&s->rows, pair) == 1 ||
                    (s->lower ? s->lower[entry] > 0
                              : s->rows.probability[entry] > s->shift[pair] * (1 + 0x1p-9));
    return keep;
}
