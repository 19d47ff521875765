/* From a pair to its row. Private to this folder.
 *
 * The draws fall into independent parts, each of which moves its own state variables. A part's
 * marginal is the law of what it adds to the next state's code, and a row is the product of the
 * marginals. A marginal depends on the pair only through the part's keys, the values that its
 * formulas read, such as the stock after ordering; so most are found in a cache.
 *
 * Terms of the reward go with a part that has all their draws, or make parts that move nothing. */
#ifndef LANGUAGE_FLAT_STEP_H
#define LANGUAGE_FLAT_STEP_H

#include "language/flat/space.h"

#include <pthread.h>
#include <stdatomic.h>

/* ---- The plan: parts.c */

/* Some terms of the reward. The sign of `size` means nothing. */
typedef struct reward_terms {
    nest_source sum, size;
} reward_terms;

typedef struct draw_level {
    const law *law;
    nest_source *arguments; /* read at the level above */
    bool has_fixed_law;
    reward_terms terms; /* those that this draw completes */
    /* Rows that agree in these slots go on as one. None where no two can. */
    uint32_t *telling, n_telling;
    bool merges;
} draw_level;

typedef struct step_part {
    variable_set draws;
    nest loops;
    draw_level *levels;         /* from 1 */
    nest_source offset, done;   /* at the last level */
    nest_source paid, duration; /* likewise, for STEP_OUTCOMES */
    nest_source *keys;          /* in the pairs' sheet: the columns of level 0 */
    uint32_t n_keys;
} step_part;

typedef struct step_plan {
    const flat_space *space;
    step_detail detail;
    expr_graph graph;
    arena pool;
    pair_plan pairs;
    nest_source base, done;        /* what needs no draw */
    reward_terms reward;           /* likewise */
    nest_source time, reward_rate; /* of the clock, unless the outcomes have the time */
    bool times_outcomes;           /* each has its own duration; the draws are then one part */
    double reward_error; /* of an expected reward, as a share of its terms' expected size */
    step_part *parts;
    uint32_t n_parts, n_moving; /* the first make the row, those with the longest strides first */

    /* Unless NULL, only these pairs of the expanded model are worked out. */
    const bool *wanted;
    const uint32_t *first_pair;
} step_plan;

/* With `keeps_counters`, the pairs' sheet has a column for each. Free it even on failure. */
bool step_plan_make(step_plan *plan, const flat_space *space, step_detail detail,
                    bool keeps_counters, mdpd_error *error);
void step_plan_free(step_plan *plan);

/* ---- Marginals: cache.c */

/* Set in a code, or in what a part adds to one. */
#define CODE_DONE ((uint64_t)1 << 63)
#define CODE_LOST ((uint64_t)1 << 62) /* a next value has failed */
#define CODE_FLAGS (CODE_DONE | CODE_LOST)

/* It stands in a worker's store, which is indexed in words of 8 bytes. */
typedef struct marginal {
    double reward;        /* the expectation of its terms, NaN for a fault */
    double gains, losses; /* of its positive terms, and of the sizes of its negative ones */
    double ended;         /* the probability of `done` */
    uint32_t part;
    /* The store has `count` offsets from `first`, then their probabilities, and for STEP_OUTCOMES
     * their rewards and any durations. For STEP_ROWS the offsets rise, and `done` is left out. */
    uint32_t first, count;
    bool continues, is_lost; /* some outcome is not `done`; and one of those has CODE_LOST */
    double keys[];
} marginal;

/* Lets a long computation be stopped. */
typedef struct brake {
    const watch *limits;
    pthread_t owner;
    atomic_bool is_on;
    mdpd_error *error; /* the owner sets it before `is_on` */
} brake;

/* What one thread needs. Caches change the time that a result takes, never the result. */
typedef struct step_worker {
    const step_plan *plan;
    brake *stop;
    nest_work pairs, draws;
    law_cache *laws; /* by draw */

    buffer store;
    uint32_t *slots, n_slots; /* a direct-mapped cache of places in the store; 0 is none */
    size_t lookups, misses;   /* since the store was emptied */

    buffer missed;                /* uint32_t: places of marginals that are still to compute */
    buffer weights, next_weights; /* double: the probability of each row, and of each branch */
    buffer merging;
    double *arguments;
    size_t argument_room;
    double rows_per_key;
    double polled_at, began_at; /* in operations */

    /* For finding a fault: by variable, the only values that each draw may take; or NULL. */
    const double *least, *most;
    uint32_t crowded_draw; /* the variable that had too many joint values, or 0 */
    double crowded_limit;
} step_worker;

/* Free it even on failure. `pairs` is about how many it will see. */
bool worker_start(step_worker *worker, const step_plan *plan, brake *stop, double pairs);
void worker_free(step_worker *worker);
void worker_forget(step_worker *worker);

static inline marginal *marginal_at(const step_worker *worker, uint32_t place) {
    return (marginal *)((uint64_t *)worker->store.data + place);
}

static inline double worker_operations(const step_worker *worker) {
    return worker->pairs.operations + worker->draws.operations;
}

static inline bool has_room(buffer *bytes, size_t more) {
    return more <= bytes->capacity - bytes->length || buffer_reserve(bytes, more);
}

static inline bool store_has_room(step_worker *worker, size_t words) {
    return worker->store.length / sizeof(uint64_t) + words < UINT32_MAX &&
           has_room(&worker->store, words * sizeof(uint64_t));
}

static inline double *weights_of(const step_worker *worker) {
    return (double *)worker->weights.data;
}

static inline size_t end_of_key(const sheet *rows, size_t row, uint32_t key) {
    while (row < rows->count && rows->origin[row] == key)
        row++;
    return row;
}

/* marginals.c: completes those at these places, whose keys are set. */
flat_result compute_marginals(step_worker *worker, const step_part *part, const uint32_t *places,
                              size_t n_keys);
/* record.c: stores the rows of the last level as their entries. */
bool record_marginals(step_worker *worker, const step_part *part, const uint32_t *places,
                      size_t n_keys);

/* For each row of the pairs' sheet, sets `places[row * stride]` to the part's marginal. A helper
 * thread gives up with FLAT_STOPPED where that takes long, since it cannot see a cancellation. */
flat_result find_marginals(step_worker *worker, uint32_t part, uint32_t *places, size_t stride);

/* explain.c: for a worker with a `crowded_draw` in the state of this code. Returns false. */
bool report_crowding(const step_worker *worker, uint64_t code, uint32_t stage, mdpd_error *error);

/* ---- Rows: rows.c */

typedef struct pair_head {
    uint32_t state : 31; /* within the batch */
    bool is_noise : 1;   /* as in model.h */
    uint32_t action;
    uint64_t base; /* the part of the next code that needs no draw, with flags */
    double reward; /* expected; for STEP_OUTCOMES, the part that needs no draw */
    double length; /* of its row */
} pair_head;

typedef struct pair_clock {
    double time, reward_rate;
} pair_clock;

/* The pairs of some states, ready to be written. */
typedef struct step_batch {
    state_run states;
    const step_worker *worker; /* holds the marginals, until it forgets */
    buffer heads, places;      /* pair_head, and a uint32_t for each part of each */
    buffer clocks;             /* pair_clock, if the program has one */
    buffer terminal, worth;    /* bool and double, for each state */
    size_t n_pairs;
    double n_entries, operations;
    double reward_slack; /* as in model.h */
    bool has_noise;
    flat_result result;
    buffer prefixes; /* scratch for writing */
} step_batch;

/* Sets all of the batch from its `states`. */
void batch_evaluate(step_batch *batch, step_worker *worker, uint32_t stage);
/* Adds the pairs that are in the worker's sheet, whose states count from `first_state`. */
flat_result batch_add_pairs(step_batch *batch, step_worker *worker, size_t first_state);
/* Leaves the plan's wanted pairs in the worker's sheet, whose first state has this number. */
bool keep_wanted_pairs(step_worker *worker, size_t first_state);
void batch_clear(step_batch *batch);
void batch_free(step_batch *batch);

/* Room for the batch's entries, with `rewards` only for STEP_OUTCOMES. */
typedef struct entry_columns {
    uint32_t *next;
    double *probability, *rewards, *durations; /* the last may be NULL even then */
} entry_columns;

/* FLAT_FAULTY if a next state does not exist. */
flat_result batch_write_rows(step_batch *batch, entry_columns into);

/* Calls `visit` for the code of each next state where the episode goes on, until it fails. */
typedef flat_result code_visitor(void *context, uint64_t code);
flat_result batch_visit_codes(step_batch *batch, code_visitor *visit, void *context);
/* FLAT_FAULTY if a next state does not exist. */
flat_result batch_check_codes(step_batch *batch);

/* ---- Waves of batches on all cores: crew.c */

typedef struct crew {
    step_plan plan;
    brake stop;
    double expected_pairs;
    size_t batch_states; /* it adapts, so that a batch takes some 100 microseconds */

    step_batch *batches;
    size_t n_batches, most_batches; /* in this wave, and in any */
    uint32_t stage;

    pthread_mutex_t lock;
    step_worker *workers, **idle;
    size_t n_workers, n_idle;
} crew;

/* Free it even on failure. */
bool crew_start(crew *team, const flat_space *space, step_detail detail, const watch *limits,
                mdpd_error *error);
void crew_free(crew *team);
/* The calling thread's worker, between waves. NULL when out of memory. */
step_worker *crew_own_worker(crew *team);
/* Empties the caches that have grown large. No batch may be read afterwards. */
void crew_trim_stores(crew *team);
/* Sizes the batches for states with this much work each. */
void crew_expect(crew *team, double pairs, double entries, double operations);

/* Evaluates a wave of the first of these states, and returns how many. If a batch fails, it is the
 * last of the wave. */
size_t crew_evaluate(crew *team, state_run states, uint32_t stage);
/* Reports the first batch of the wave that failed, or that the work must stop. */
bool crew_goes_on(crew *team, mdpd_error *error);

/* estimate.c: from at most `most_states`. It also sizes the crew's batches. */
bool crew_estimate(crew *team, uint32_t stage, size_t most_states, flat_size *size,
                   mdpd_error *error);

#endif
