#include "solver/operator/robust.h"

#include "solver/operator/elimination.h"

#include <float.h>

typedef struct tally {
    backup found;
    double forgone;
    uint32_t rows_changed;
    bool out_of_memory;
} tally;

typedef struct pass {
    const robust_operator *t;
    const iterate *at;
    bool is_at_zero; /* as most searches start, which takes no pass over the rows */
    tally parts[MOST_RANGES];
} pass;

ALWAYS_INLINE double robust_q_value(const pass *job, const nature_room *room, uint32_t pair,
                                    tally *part) {
    const row_sets *s = job->t->sets;
    const problem *p = &s->rows;
    uint32_t first = p->first_entry[pair], length = row_length(p, pair);
    const uint32_t *next = p->next + first;
    const double *values = job->at->values, *pay = s->pay, favour = s->favour;
    const double scale = favour * p->gamma;
    double *merit = room->merit, *row = job->t->chosen + first;
    for (uint32_t i = 0; i < length; i++)
        merit[i] =
            pay ? scale * values[next[i]] + favour * pay[first + i] : scale * values[next[i]];
    if (length > 1)
        part->rows_changed += nature_improve(s, pair, room, job->t->doubt, row, &part->forgone);
    return p->reward[pair] + favour * dot_contiguous(row, merit, length);
}

/* Picks the first pair that ties with the best, and returns the best Q-value. */
ALWAYS_INLINE double choose(const pass *job, const problem *p, uint32_t state, backup *found) {
    const double *q = job->t->table.q_values;
    uint32_t top = p->first_pair[state], chosen = top;
    FOR_EACH_PAIR (pair, p, state)
        top = q[pair] > q[top] ? pair : top;
    for (double tied = q[top] - tie_width(p, top, q[top]); q[chosen] < tied;)
        chosen++;
    found->loss = larger(found->loss, q[top] - q[chosen]);
    found->policy_changes += chosen != job->at->choice[state];
    job->at->choice[state] = chosen;
    return q[top];
}

VECTORISED static void back_up_states(void *context, range states) {
    pass *job = context;
    const problem p = job->t->sets->rows;
    const iterate *at = job->at;
    double *q = job->t->table.q_values;
    nature_room room = {0};
    tally part = {.found = backup_of_no_states(),
                  .out_of_memory = job->t->chosen && !nature_room_open(&room, &p)};
    for (uint32_t state = states.begin; !part.out_of_memory && state < states.end; state++) {
        FOR_EACH_PAIR (pair, &p, state)
            q[pair] = room.merit        ? robust_q_value(job, &room, pair, &part)
                      : job->is_at_zero ? p.reward[pair] + 0.0
                                        : q_value_of(&p, pair, at->values);
        if (is_terminal(&p, state))
            at->choice[state] = NONE;
        backup_take(&part.found, at, state,
                    is_terminal(&p, state) ? worth_of(&p, state)
                                           : choose(job, &p, state, &part.found) - at->step_cost);
    }
    nature_room_close(&room);
    job->parts[states.slot] = part;
}

/* As for the usual operator. Nature's choice is exact for the merits as computed, and its optimum
 * moves no further than they do. */
static double rounding_of(const robust_operator *t, const backup *last, double step_cost) {
    const problem *p = &t->sets->rows;
    double residual = residual_of(last), merits = last->magnitude + residual + t->sets->largest_pay;
    double of_choice = t->chosen ? CHOSEN_ROW_ERROR : 0;
    return (expectation_error(p) + data_error(p) + of_choice) * merits +
           t->table.error_a_gap * (last->magnitude + fabs(step_cost) + last->loss) +
           2 * ROUNDOFF * residual + p->reward_slack + (merits > 0 ? DBL_MIN : 0);
}

static bool apply(bellman_operator *op, iterate *at) {
    robust_operator *t = (robust_operator *)op;
    pass job; /* not zeroed: most of `parts` is never used */
    job.t = t;
    job.at = at;
    job.is_at_zero = true;
    for (uint32_t state = 0; job.is_at_zero && state < op->n_states; state++)
        job.is_at_zero = at->values[state] == 0;
    tally all = {.found = backup_of_no_states()};
    for (uint32_t slot = parallel_states(&t->sets->rows, back_up_states, &job); slot-- > 0;) {
        const tally *part = &job.parts[slot];
        all = (tally){backup_join(all.found, part->found), larger(all.forgone, part->forgone),
                      all.rows_changed + part->rows_changed,
                      all.out_of_memory || part->out_of_memory};
    }
    t->rows_changed = all.rows_changed;
    t->table.error_a_gap = data_error(&t->sets->rows) + 3 * ROUNDOFF;
    at->last = all.found;
    at->last.rounding = rounding_of(t, &at->last, at->step_cost) + rounded_up(all.forgone);
    return !all.out_of_memory;
}

bool robust_operator_open(robust_operator *t, const row_sets *sets) {
    const problem *p = &sets->rows;
    *t = (robust_operator){.op = {.n_states = p->n_states,
                                  .gamma = p->gamma,
                                  .work = 2.0 * p->n_pairs + p->n_entries,
                                  .rows = p,
                                  .apply = apply},
                           .sets = sets};
    t->table = (q_table){p->first_pair, scratch_new(&t->owned, double, p->n_pairs), 0};
    size_t padded = p->n_entries + (size_t)ENTRY_PADDING;
    if (is_uncertain(sets) && (t->chosen = scratch_new(&t->owned, double, padded)))
        memcpy(t->chosen, p->probability, padded * sizeof *t->chosen);
    return !t->owned.failed;
}
