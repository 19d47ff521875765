/* An answer, described once for every format that it can be written in.
 *
 * Its outline is JSON, and small members are written straight into that. The members of the table
 * below are kept as the arrays or numbers that they are, and stand in the outline as null. These
 * are the ones that a format lays out in its own way, and that `at` cuts down to some states. */
#ifndef FORMATS_ANSWER_H
#define FORMATS_ANSWER_H

#include "formats/answer/datum.h"
#include "formats/label_input.h"
#include "formats/reading.h"

/* A table's columns are in this order. */
typedef enum member_id {
    MEMBER_GAMMA,
    MEMBER_PRICE,
    MEMBER_STATES,
    MEMBER_VALUES,
    MEMBER_POLICY,
    MEMBER_POLICY_PROBABILITIES,
    MEMBER_GAIN,
    MEMBER_REGRET,
    MEMBER_Q_VALUES,
    MEMBER_OPTIMAL_ACTIONS,
    MEMBER_MEASURES,
    MEMBER_OCCUPANCY,
    MEMBER_STATIONARY,
    MEMBER_DISTRIBUTION_BY_STAGE,
    MEMBER_START_VALUE,
    MEMBER_START_MEASURES,
    MEMBER_SHADOW_PRICES,
    MEMBER_ERROR_BOUND,
    MEMBER_HORIZON,
    MEMBER_VALUES_BY_STAGE,
    MEMBER_POLICY_BY_STAGE,
    MEMBER_POLICY_PROBABILITIES_BY_STAGE,
    MEMBER_Q_VALUES_BY_STAGE,
    MEMBER_OPTIMAL_VALUES,
    MEMBER_OPTIMAL_GAIN,
    MEMBER_OPTIMAL_POLICY,
    MEMBER_ACTIONS,
    MEMBER_STATE_VARIABLES,
    MEMBER_ACTION_VARIABLES,
    MEMBER_COUNT
} member_id;

typedef enum member_shape {
    SHAPE_SCALAR,      /* one number */
    SHAPE_ALL_ACTIONS, /* the labels of the actions */
    SHAPE_VARIABLES,   /* the name and values of each */
    /* From here on, an entry for each state: */
    SHAPE_STATE,      /* its label */
    SHAPE_NUMBER,     /* from doubles */
    SHAPE_ACTION,     /* from uint32_t, each an action or MDPD_NO_ACTION */
    SHAPE_BY_ACTION,  /* a number for each action, from a double a pair */
    SHAPE_ACTION_SET, /* some actions, from a bool a pair; NULL is all of its pairs */
} member_shape;

typedef struct member_kind {
    const char *key;
    member_shape shape;
    bool is_named;       /* it is an object, and each of its entries is a member with a `name` */
    bool is_list;        /* it is named, but by position */
    bool is_probability; /* so an action that is not available has 0 */
    bool by_stage;       /* it repeats the member `stages_of` for each stage */
    member_id stages_of;
    const char *heading; /* of its column; NULL where a table leaves it out */
} member_kind;

extern const member_kind member_kinds[MEMBER_COUNT];

/* A member's content, which is borrowed until the answer has been written. */
typedef struct member_data {
    member_id id;
    uint32_t stages;
    const char *name;
    double scalar;
    const void *array;
    /* The pairs of each state and their actions. Without them, each state has every action. */
    const uint32_t *first_pair, *pair_action;

    size_t offset;   /* of its null in the outline */
    uint32_t result; /* the item of `results` that it is in, from 1; or 0 */
} member_data;

typedef struct answer_parts {
    writer outline; /* its limit is that of the whole answer */
    buffer members; /* member_data, in the order of the outline */
    label_space states, actions;
    const uint32_t *at; /* the states to write, in order; NULL is all */
    uint32_t n_at;

    bool omits_history; /* so that it is an empty list */

    mdpd_status status;
    bool has_results;
    uint32_t n_results, open_result;
} answer_parts;

/* Writes its key into the object that is open. */
void answer_add(answer_parts *whole, member_data data);
void answer_add_scalar(answer_parts *whole, member_id id, double number);
/* Does nothing if `array` is NULL. */
void answer_add_array(answer_parts *whole, member_id id, const void *array);
/* `states`, `actions` and their variables, where they say anything. */
void answer_add_labels(answer_parts *whole);

/* `results` is a list of objects, each of which may hold every member. */
void answer_open_results(answer_parts *whole);
void answer_open_result(answer_parts *whole);
void answer_close_result(answer_parts *whole);

bool answer_has(const answer_parts *whole, member_id id);
void answer_free(answer_parts *whole);

/* ---- The formats. `out` starts empty, and its failures are for the caller to check. */

void answer_to_json(const answer_parts *whole, writer *out);
/* A row for each result, stage and state. */
void answer_to_csv(const answer_parts *whole, writer *out);
bool answer_to_npz(const answer_parts *whole, writer *out, mdpd_error *error);

/* For one npz file of many answers, which may outlast their models: appends the answer to `outline`
 * as JSON with marks in it, and the arrays that those stand for to `arrays`. */
void answer_detach(const answer_parts *whole, writer *outline, writer *arrays);
/* Of an object that holds such answers, in the order of their arrays. */
bool detached_to_npz(buffer *outline, const buffer *arrays, writer *out, mdpd_error *error);

static inline size_t answer_member_count(const answer_parts *whole) {
    return whole->members.length / sizeof(member_data);
}

static inline const member_data *answer_member(const answer_parts *whole, size_t index) {
    return (const member_data *)whole->members.data + index;
}

static inline uint32_t answer_state_count(const answer_parts *whole) {
    return whole->at ? whole->n_at : whole->states.count;
}

static inline uint32_t answer_state(const answer_parts *whole, size_t row) {
    return whole->at ? whole->at[row] : (uint32_t)row;
}

static inline double member_number(const answer_parts *whole, const member_data *data, size_t stage,
                                   uint32_t state) {
    return ((const double *)data->array)[stage * whole->states.count + state];
}

static inline uint32_t member_action(const answer_parts *whole, const member_data *data,
                                     size_t stage, uint32_t state) {
    return ((const uint32_t *)data->array)[stage * whole->states.count + state];
}

static inline const variables *member_variables(const answer_parts *whole, member_id id) {
    return labels_variables(id == MEMBER_STATE_VARIABLES ? whole->states.set : whole->actions.set);
}

/* The pairs of one state, taken in the order of their actions. */
typedef struct pair_cursor {
    const member_data *data;
    size_t first, next, end;
    size_t before; /* the pairs of earlier stages */
} pair_cursor;

pair_cursor pairs_of(const answer_parts *whole, const member_data *data, size_t stage,
                     uint32_t state);
/* For SHAPE_BY_ACTION: call it for each action in turn. NaN or 0 where that is not available. */
double pairs_next_number(pair_cursor *pairs, uint32_t action);
/* For SHAPE_ACTION_SET: MDPD_NO_ACTION after the last. */
uint32_t pairs_next_action(pair_cursor *pairs);

/* One state's entry of a member, as JSON. */
void write_entry(writer *out, const answer_parts *whole, const member_data *data, size_t stage,
                 uint32_t state);

#endif
