/* A state that draws its action gets the weighted mean of its pairs' rows. The means are taken in
 * twice the precision and rounded once, which MODEL_RELATIVE_ERROR leaves room for. */
#include "analysis/induce.h"

#include "base/memory.h"
#include "model/row.h"

#include <float.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>

/* The rows are scattered over the model, so they are fetched this many states ahead. */
enum {
    LOOK_AHEAD = 16
};

/* What mixing adds to the model's `reward_slack` and `subnormal_error`. */
typedef struct row_errors {
    double slack, subnormal;
} row_errors;

typedef struct induction {
    const mdpd_model *model;
    const rule *followed;
    mdpd_model *induced;
    uint32_t *length;   /* one a row: a mixed one may not fill the room that it was given */
    row_errors *errors; /* one a row; NULL if none is mixed */
    atomic_bool out_of_memory;
} induction;

typedef struct term {
    exact_sum weight;
    uint32_t next;
} term;

static uint32_t row_length(const mdpd_model *model, uint32_t pair) {
    return model->first_entry[pair + 1] - model->first_entry[pair];
}

static uint32_t entries_drawn_from(const induction *job, uint32_t state) {
    const mdpd_model *model = job->model;
    uint32_t entries = 0;
    for (uint32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++)
        entries += job->followed->weights[pair] > 0 ? row_length(model, pair) : 0;
    return entries;
}

static exact_sum exact_product(double a, double b) {
    return (exact_sum){a * b, fma(a, b, -(a * b))};
}

static exact_sum exact_plus(exact_sum sum, exact_sum more) {
    exact_add(&sum, more.high);
    sum.low += more.low;
    return sum;
}

static uint32_t merge_terms(const term *a, const term *b, const term *end, term *out) {
    const term *a_end = b, *start = out;
    for (; a < a_end && b < end; out++) {
        bool from_a = a->next <= b->next, from_b = b->next <= a->next;
        *out = *(from_a ? a : b);
        if (a->next == b->next)
            out->weight = exact_plus(a->weight, b->weight);
        a += from_a;
        b += from_b;
    }
    while (a < a_end)
        *out++ = *a++;
    while (b < end)
        *out++ = *b++;
    return out - start;
}

/* Adds up the weighted rows of a run of pairs, by merge sort. Returns the length. */
static uint32_t add_rows(const induction *job, uint32_t first, uint32_t end, term *out,
                         term *spare) {
    if (end - first > 1) {
        uint32_t middle = first + (end - first) / 2;
        term *second = spare + add_rows(job, first, middle, spare, out);
        return merge_terms(spare, second, second + add_rows(job, middle, end, second, out), out);
    }
    const mdpd_model *model = job->model;
    double weight = job->followed->weights[first];
    uint32_t length = weight > 0 ? row_length(model, first) : 0, at = model->first_entry[first];
    for (uint32_t i = 0; i < length; i++)
        out[i] = (term){exact_product(weight, model->probability[at + i]), model->next[at + i]};
    return length;
}

static bool is_noise(const mdpd_model *model, uint32_t pair) {
    return model->reward_is_noise && model->reward_is_noise[pair];
}

typedef struct weighted_sum {
    exact_sum sum;
    double gains, losses;
    double added_error; /* the model's */
} weighted_sum;

static void add_weighted(weighted_sum *total, double weight, double reward) {
    exact_sum part = exact_product(weight, reward);
    total->sum = exact_plus(total->sum, part);
    *(part.high > 0 ? &total->gains : &total->losses) += fabs(part.high);
}

/* Where signs differ, the errors of the terms can be large beside their sum. */
static double doubt_of(weighted_sum total) {
    return 2 * (MODEL_RELATIVE_ERROR + total.added_error) * (total.gains + total.losses);
}

static bool is_zero_within_rounding(weighted_sum total) {
    return fabs(exact_value(total.sum)) <= doubt_of(total);
}

/* The row gets the true mean. It is noise if it is within rounding of zero, with or without the
 * rewards that are noise themselves. */
static void mix_reward(induction *job, uint32_t state, exact_sum total_weight) {
    const mdpd_model *model = job->model;
    weighted_sum all = {.added_error = model->added_error}, signal = all;
    double underflow = 0;
    bool has_noise = false;
    for (uint32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
        double weight = job->followed->weights[pair], reward = model->reward[pair];
        add_weighted(&all, weight, reward);
        has_noise |= weight > 0 && is_noise(model, pair);
        if (!is_noise(model, pair))
            add_weighted(&signal, weight, reward);
        if (weight > 0 && reward != 0 && fabs(weight * reward) < 0x1p-900)
            underflow += 2 * DBL_TRUE_MIN;
    }
    uint32_t row = job->induced->first_pair[state];
    double mean = job->induced->reward[row] = exact_quotient(all.sum, total_weight);
    job->errors[row].slack = underflow + (all.gains > 0 && all.losses > 0 ? doubt_of(all) : 0);
    job->induced->reward_is_noise[row] =
        (mean != 0 || has_noise || job->errors[row].slack > 0) &&
        (is_zero_within_rounding(all) || is_zero_within_rounding(signal));
}

/* The relative error of a mean of `count` products, each of which may have underflowed. Past a
 * small share, the true probability may be smaller by any factor. */
static double underflow_error(double probability, uint32_t count) {
    double share = probability < 0x1p-900 ? (count + 1.0) * (DBL_TRUE_MIN / probability) : 0;
    return share <= 0.125 ? share : DBL_MAX / 4;
}

static void mix_rows(induction *job, uint32_t state, term *terms, term *spare) {
    uint32_t first = job->model->first_pair[state], end = job->model->first_pair[state + 1];
    mdpd_model *induced = job->induced;
    uint32_t row = induced->first_pair[state], at = induced->first_entry[row];
    exact_sum total_weight = {0};
    for (uint32_t pair = first; pair < end; pair++)
        exact_add(&total_weight, job->followed->weights[pair]);
    uint32_t length = job->length[row] = add_rows(job, first, end, terms, spare);
    double least = 1;
    for (uint32_t i = 0; i < length; i++) {
        /* What is possible stays possible, though its product underflows. */
        double probability = exact_quotient(terms[i].weight, total_weight);
        induced->probability[at + i] = MAX(probability, DBL_TRUE_MIN);
        induced->next[at + i] = terms[i].next;
        least = MIN(least, induced->probability[at + i]);
    }
    job->errors[row].subnormal = underflow_error(least, end - first);
    induced->action[row] = job->model->action[first];
    mix_reward(job, state, total_weight);
}

static void copy_row(induction *job, uint32_t state) {
    const mdpd_model *model = job->model;
    mdpd_model *induced = job->induced;
    uint32_t pair = job->followed->pair[state], row = induced->first_pair[state];
    uint32_t from = model->first_entry[pair], to = induced->first_entry[row];
    uint32_t length = job->length[row] = row_length(model, pair);
    memcpy(induced->next + to, model->next + from, length * sizeof(uint32_t));
    memcpy(induced->probability + to, model->probability + from, length * sizeof(double));
    induced->action[row] = model->action[pair];
    induced->reward[row] = model->reward[pair];
    induced->reward_is_noise[row] = is_noise(model, pair);
}

static void fetch_row(const mdpd_model *model, uint32_t pair) {
    if (pair == MODEL_NO_PAIR)
        return;
    __builtin_prefetch(model->next + model->first_entry[pair]);
    __builtin_prefetch(model->probability + model->first_entry[pair]);
    __builtin_prefetch(model->probability + model->first_entry[pair + 1] - 1);
}

static void fill_rows(void *context, range part) {
    induction *job = context;
    size_t room = 0;
    for (uint32_t state = part.begin; job->followed->weights && state < part.end; state++)
        if (rule_draws(job->followed, job->model, state))
            room = MAX(room, entries_drawn_from(job, state));
    term *terms = mem_new(term, 2 * room);
    if (!terms)
        job->out_of_memory = true;
    for (uint32_t state = part.begin; terms && state < part.end; state++) {
        if (state + LOOK_AHEAD < part.end)
            fetch_row(job->model, job->followed->pair[state + LOOK_AHEAD]);
        if (job->followed->pair[state] != MODEL_NO_PAIR)
            copy_row(job, state);
        else if (job->followed->weights && has_actions(job->model, state))
            mix_rows(job, state, terms, terms + room);
    }
    mem_free(terms);
}

/* Gives each row the room that it may need. */
static bool lay_out(induction *job) {
    const mdpd_model *model = job->model;
    mdpd_model *induced = job->induced;
    uint32_t n = model->n_states, rows = 0, entries = 0;
    if (!(induced->first_pair = mem_new(uint32_t, n + 1)) ||
        !(induced->first_entry = mem_new(uint32_t, n + 1)))
        return false;
    for (uint32_t state = 0; state < n; state++) {
        induced->first_pair[state] = rows;
        if (!has_actions(model, state))
            continue;
        uint32_t pair = job->followed->pair[state];
        induced->first_entry[rows++] = entries;
        entries += pair != MODEL_NO_PAIR ? row_length(model, pair)
                                         : MIN(entries_drawn_from(job, state), n + 1);
    }
    induced->n_pairs = induced->first_pair[n] = rows;
    induced->n_entries = entries;
    return (induced->action = mem_new(uint32_t, rows)) &&
           (induced->reward = mem_new(double, rows)) &&
           (induced->reward_is_noise = mem_new(bool, rows)) &&
           (induced->next = mem_new(uint32_t, entries + MODEL_ENTRY_PADDING)) &&
           (induced->probability = mem_new(double, entries + MODEL_ENTRY_PADDING)) &&
           (job->length = mem_new(uint32_t, rows)) &&
           (!job->followed->weights || (job->errors = mem_new_zero(row_errors, rows)));
}

static void close_gaps(const induction *job) {
    mdpd_model *induced = job->induced;
    uint32_t entries = job->followed->weights ? 0 : induced->n_entries;
    for (uint32_t row = 0; job->followed->weights && row < induced->n_pairs; row++) {
        uint32_t from = induced->first_entry[row], length = job->length[row];
        memmove(induced->next + entries, induced->next + from, length * sizeof(uint32_t));
        memmove(induced->probability + entries, induced->probability + from,
                length * sizeof(double));
        induced->first_entry[row] = entries;
        entries += length;
    }
    induced->n_entries = induced->n_transitions = induced->first_entry[induced->n_pairs] = entries;
    memset(induced->next + entries, 0, MODEL_ENTRY_PADDING * sizeof(uint32_t));
    memset(induced->probability + entries, 0, MODEL_ENTRY_PADDING * sizeof(double));
}

static void summarize(const induction *job) {
    mdpd_model *induced = job->induced;
    double least = induced->n_pairs ? induced->reward[0] : 0, most = least;
    row_errors worst = {0};
    bool ends = induced->n_pairs < induced->n_states, has_noise = false;
    uint32_t longest = 0;
    for (uint32_t row = 0; row < induced->n_pairs; row++) {
        least = MIN(least, induced->reward[row]);
        most = MAX(most, induced->reward[row]);
        if (job->errors)
            worst = (row_errors){MAX(worst.slack, job->errors[row].slack),
                                 MAX(worst.subnormal, job->errors[row].subnormal)};
        longest = MAX(longest, job->length[row]);
        has_noise |= induced->reward_is_noise[row];
        ends |= job->model->ends &&
                induced->next[induced->first_entry[row + 1] - 1] == induced->n_states;
    }
    induced->reward_min = least;
    induced->reward_max = most;
    induced->reward_slack = job->model->reward_slack + worst.slack;
    induced->subnormal_error = job->model->subnormal_error + worst.subnormal;
    induced->added_error = job->model->added_error;
    induced->longest_row = longest;
    induced->ends = ends;
    if (!has_noise) {
        mem_free(induced->reward_is_noise);
        induced->reward_is_noise = NULL;
    }
}

mdpd_model *induce_model(const mdpd_model *model, const rule *followed) {
    mdpd_model *induced = mem_new(mdpd_model, 1);
    if (!induced)
        return NULL;
    *induced = (mdpd_model){.n_states = model->n_states,
                            .n_actions = model->n_actions,
                            .worth = model->worth,
                            .goal = model->goal,
                            .state_labels = model->state_labels,
                            .action_labels = model->action_labels};
    induction job = {model, followed, induced, NULL, NULL, false};
    bool built = lay_out(&job);
    if (built)
        parallel_range(model->n_states, induced->n_entries, fill_rows, &job);
    if ((built = built && !job.out_of_memory)) {
        close_gaps(&job);
        summarize(&job);
    } else {
        induced_model_free(induced);
    }
    mem_free(job.length);
    mem_free(job.errors);
    return built ? induced : NULL;
}

void induced_model_free(mdpd_model *induced) {
    if (!induced)
        return;
    induced->worth = NULL;
    induced->goal.states = NULL;
    induced->state_labels = induced->action_labels = NULL;
    mdpd_model_free(induced);
}
