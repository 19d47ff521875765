#include "solve/stencil.h"

#include "base/parallel.h"
#include "solve/terms.h"

#include <sys/param.h>

enum {
    QUADS = STENCIL_TILE / 4,
    MOST_SLOTS = 64,
    MOST_EDGES = 32,       /* of a node */
    LONGEST_RUN = 2048,    /* so that a long one is shared among the cores */
    LEAST_MEAN_RUN = 8,    /* a shorter one leaves most of a tile idle */
    MOST_PAIRS_A_NODE = 2, /* with more, the layer saves more by summing each node once */
    CELLS_A_UNIT = 16      /* of parallel_range's work: a term in a state */
};

typedef struct state_run {
    uint32_t first_state, n_states;
    uint32_t first_slot, n_slots; /* a terminal state has none */
} state_run;

/* The k-th pair of each state of a run. Its terms and parts end where the next slot's begin. */
typedef struct run_slot {
    uint32_t action, first_term, first_part;
    double constant;
} run_slot;

typedef struct column_term {
    size_t column; /* its entry for the run's first state: a landing, or in `rewards` */
    bool is_reward;
    double coefficient;
} column_term;

#define SURE UINT32_MAX /* in place of a weight: a pair's own reward */

/* What one weight adds to its slot. */
typedef struct weight_part {
    uint32_t weight;
    enum {
        ADDS_TO_TERM,
        ADDS_LANDING, /* one for the whole run, as after a breakdown */
        ADDS_REWARD
    } kind;
    uint32_t index; /* the term or the landing */
    double reward;
} weight_part;

#define COUNT_OF(list, type) ((uint32_t)((list).length / sizeof(type)))

/* ---- Finding the runs. */

typedef struct finder {
    stencil *found;
    const model_stage *stage;
    const stage_layer *layer;
    state_run run;
    uint32_t most_parts; /* of a slot */
    bool out_of_memory;
} finder;

static uint32_t pair_count(const finder *job, uint32_t state) {
    return job->stage->choices.first_pair[state + 1] - job->stage->choices.first_pair[state];
}

static uint32_t pair_in(const finder *job, uint32_t state, uint32_t slot) {
    return job->stage->choices.first_pair[state] + slot;
}

static uint32_t node_in(const finder *job, uint32_t state, uint32_t slot) {
    return job->stage->pairs.target[pair_in(job, state, slot)];
}

static uint32_t edge_in(const finder *job, uint32_t state, uint32_t slot) {
    return job->layer->first_edge[node_in(job, state, slot)];
}

static uint32_t edge_count(const finder *job, uint32_t node) {
    return job->layer->first_edge[node + 1] - job->layer->first_edge[node];
}

/* Each edge of a run leads one further in each state, or else always to the same landing. */
static bool extends_run(const finder *job, uint32_t state) {
    uint32_t first = job->run.first_state;
    const uint32_t *action = job->stage->choices.action, *target = job->layer->edges.target;
    bool extends = pair_count(job, state) == job->run.n_slots;
    for (uint32_t slot = 0; extends && slot < job->run.n_slots; slot++) {
        uint32_t node = node_in(job, state, slot), model = node_in(job, first, slot);
        extends = action[pair_in(job, state, slot)] == action[pair_in(job, first, slot)] &&
                  edge_count(job, node) == edge_count(job, model) &&
                  weights_of_node(job->layer, node) == weights_of_node(job->layer, model);
        const uint32_t *from = target + edge_in(job, first, slot);
        const uint32_t *second = target + edge_in(job, first + 1, slot);
        const uint32_t *own = target + edge_in(job, state, slot);
        for (uint32_t i = 0; extends && i < edge_count(job, node); i++)
            extends = own[i] == from[i] + (second[i] == from[i] ? 0 : state - first);
    }
    return extends;
}

static void append(finder *job, buffer *list, const void *item, size_t size) {
    job->out_of_memory = job->out_of_memory || !buffer_append(list, item, size);
}

static void add_part(finder *job, weight_part part) {
    append(job, &job->found->parts, &part, sizeof part);
}

/* Edges with one target share a term. */
static void add_column(finder *job, uint32_t first_term, uint32_t weight, column_term wanted) {
    const column_term *terms = (const column_term *)job->found->terms.data;
    uint32_t index = first_term, count = COUNT_OF(job->found->terms, column_term);
    while (index < count &&
           (terms[index].column != wanted.column || terms[index].is_reward != wanted.is_reward))
        index++;
    if (index == count)
        append(job, &job->found->terms, &wanted, sizeof wanted);
    add_part(job, (weight_part){weight, ADDS_TO_TERM, .index = index});
}

/* Of the slot's edge, or of its pair if the weight is SURE. */
static void add_reward(finder *job, uint32_t slot, uint32_t edge, uint32_t weight) {
    buffer *rewards = &job->found->rewards;
    const double *given = weight == SURE ? job->stage->pairs.reward : job->layer->edges.reward;
    if (!given || (job->out_of_memory |= !buffer_reserve(
                       rewards, (job->run.n_states + (size_t)STENCIL_TILE) * sizeof(double))))
        return;
    double *column = (double *)(rewards->data + rewards->length);
    bool differs = false;
    for (uint32_t i = 0, state = job->run.first_state; i < job->run.n_states; i++, state++) {
        column[i] =
            given[weight == SURE ? pair_in(job, state, slot) : edge_in(job, state, slot) + edge];
        differs |= column[i] != column[0];
    }
    memset(column + job->run.n_states, 0, STENCIL_TILE * sizeof *column);
    if (differs) {
        add_column(job, COUNT_OF(job->found->terms, column_term), weight,
                   (column_term){rewards->length / sizeof *column, .is_reward = true});
        rewards->length += job->run.n_states * sizeof *column;
    } else if (column[0] != 0) {
        add_part(job, (weight_part){weight, ADDS_REWARD, .reward = column[0]});
    }
}

static run_slot next_slot(const finder *job, uint32_t action) {
    return (run_slot){action, COUNT_OF(job->found->terms, column_term),
                      COUNT_OF(job->found->parts, weight_part), 0};
}

static void add_slot(finder *job, uint32_t slot) {
    uint32_t first = job->run.first_state, node = node_in(job, first, slot);
    const uint32_t *target = job->layer->edges.target + edge_in(job, first, slot);
    const uint32_t *last =
        job->layer->edges.target + edge_in(job, first + job->run.n_states - 1, slot);
    run_slot added = next_slot(job, job->stage->choices.action[pair_in(job, first, slot)]);
    append(job, &job->found->slots, &added, sizeof added);
    add_reward(job, slot, 0, SURE);
    for (uint32_t i = 0; i < edge_count(job, node); i++) {
        uint32_t weight = weights_of_node(job->layer, node) - job->layer->weight + i;
        if (last[i] == target[i])
            add_part(job, (weight_part){weight, ADDS_LANDING, .index = target[i]});
        else
            add_column(job, added.first_term, weight, (column_term){.column = target[i]});
        add_reward(job, slot, i, weight);
    }
    job->most_parts =
        MAX(job->most_parts, COUNT_OF(job->found->parts, weight_part) - added.first_part);
}

/* False where the runs are too many, or a state has too many pairs. */
static bool find_runs(finder *job) {
    uint32_t n = job->stage->choices.n_states;
    for (uint32_t state = 0, runs = 1; state < n && !job->out_of_memory; runs++) {
        job->run =
            (state_run){state, 1, COUNT_OF(job->found->slots, run_slot), pair_count(job, state)};
        if (runs > n / LEAST_MEAN_RUN || job->run.n_slots > MOST_SLOTS)
            return false;
        while (++state < n && job->run.n_states < LONGEST_RUN && extends_run(job, state))
            job->run.n_states++;
        append(job, &job->found->runs, &job->run, sizeof job->run);
        for (uint32_t slot = 0; slot < job->run.n_slots; slot++)
            add_slot(job, slot);
    }
    run_slot end = next_slot(job, NONE);
    append(job, &job->found->slots, &end, sizeof end);
    return true;
}

bool stencil_find(stencil *found, const model_stage *stage) {
    finder job = {found, stage, .layer = stage->layers};
    stencil_free(found);
    bool suits = stage->n_layers == 1 && stage->layers->longest <= MOST_EDGES &&
                 stage->choices.n_pairs / MOST_PAIRS_A_NODE <= stage->layers->n_nodes &&
                 find_runs(&job);
    if (!suits || job.out_of_memory)
        stencil_free(found);
    /* A part meets one product, and at most one sum for each part of its slot. Scaling the
     * landings and taking the change add three roundings, as they do in the layers. */
    found->share = (job.most_parts + 4.0) * ROUNDOFF + DATA_ERROR;
    return !job.out_of_memory;
}

void stencil_free(stencil *found) {
    buffer *lists[] = {&found->runs, &found->slots, &found->terms, &found->parts, &found->rewards};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        buffer_free(lists[i]);
}

/* ---- The backup. */

typedef struct stencil_pass {
    const stencil *shape;
    const model_stage *stage;
    const double *landings;
    double sign;
    const iterate *at;
    backup parts[MOST_RANGES];
} stencil_pass;

ALWAYS_INLINE void set_coefficients(const stencil_pass *job, run_slot *slot) {
    column_term *terms = (column_term *)job->shape->terms.data;
    const weight_part *parts = (const weight_part *)job->shape->parts.data;
    const double *weights = job->stage->layers->weight;
    double constant = 0;
    for (uint32_t i = slot->first_term; i < slot[1].first_term; i++)
        terms[i].coefficient = 0;
    for (uint32_t i = slot->first_part; i < slot[1].first_part; i++) {
        weight_part part = parts[i];
        double weight = job->sign * (part.weight == SURE ? 1 : weights[part.weight]);
        if (part.kind == ADDS_TO_TERM)
            terms[part.index].coefficient += weight;
        else
            constant +=
                weight * (part.kind == ADDS_REWARD ? part.reward : job->landings[part.index]);
    }
    slot->constant = constant;
}

/* The Q-values of a tile that begins `offset` states into its run. */
ALWAYS_INLINE void sum_terms(const stencil_pass *job, const run_slot *slot, size_t offset,
                             quad *q) {
    const column_term *terms = (const column_term *)job->shape->terms.data;
    const double *rewards = (const double *)job->shape->rewards.data;
    quad sums[QUADS] = {0};
#pragma GCC unroll 4
    for (size_t k = 0; k < QUADS; k++)
        sums[k] += slot->constant;
    for (uint32_t i = slot->first_term; i < slot[1].first_term; i++) {
        const quad *column = (const quad *)((terms[i].is_reward ? rewards : job->landings) +
                                            terms[i].column + offset);
#pragma GCC unroll 4
        for (size_t k = 0; k < QUADS; k++)
            sums[k] += terms[i].coefficient * column[k];
    }
#pragma GCC unroll 4
    for (size_t k = 0; k < QUADS; k++)
        q[k] = sums[k];
}

/* Of eight states, each in a lane. */
typedef struct lane_choice {
    quad best[2], lost[2]; /* the latter by taking a slot that only ties */
    index_quad name[2];
} lane_choice;

/* From `q + slot * QUADS` on, two vectors hold that slot's Q-values. Each state gets the `name` of
 * its first slot that ties with the best. */
ALWAYS_INLINE void choose_in_lanes(const quad *q, size_t n_slots, const double *name,
                                   lane_choice *made) {
    const quad *last = q + (n_slots - 1) * QUADS;
    quad front = last[0], back = last[1], front_q = front, back_q = back;
#pragma GCC unroll 4
    for (const quad *some = q; some < last; some += QUADS) {
        raise_lanes(&front, some);
        raise_lanes(&back, some + 1);
    }
    quad front_tied = front - STAGE_TIE_WIDTH * SIZE_OF(front);
    quad back_tied = back - STAGE_TIE_WIDTH * SIZE_OF(back);
    quad front_name = name[n_slots - 1] - (quad){0}, back_name = front_name;
#pragma GCC unroll 4
    for (size_t slot = n_slots - 1; slot > 0; slot--) {
        const quad *some = q + (slot - 1) * QUADS;
        quad own = name[slot - 1] - (quad){0};
        lane_mask front_ties = some[0] >= front_tied, back_ties = some[1] >= back_tied;
        front_q = BLEND(front_ties, some[0], front_q);
        back_q = BLEND(back_ties, some[1], back_q);
        front_name = BLEND(front_ties, own, front_name);
        back_name = BLEND(back_ties, own, back_name);
    }
    *made = (lane_choice){{front, back},
                          {front - front_q, back - back_q},
                          {__builtin_convertvector(front_name, index_quad),
                           __builtin_convertvector(back_name, index_quad)}};
}

typedef struct lane_tallies {
    quad loss;
    index_quad changes;
} lane_tallies;

/* Only the first `count` lanes are states of the run. */
ALWAYS_INLINE void keep_four(const iterate *at, size_t first, size_t count, const lane_choice *made,
                             size_t half, lane_tallies *found) {
    if (count >= 4) {
        found->changes -= made->name[half] != *(index_quad *)(at->choice + first);
        raise_lanes(&found->loss, &made->lost[half]);
        *(index_quad *)(at->choice + first) = made->name[half];
        *(quad *)(at->improved + first) = made->best[half];
        return;
    }
#pragma GCC unroll 3
    for (size_t i = 0; i < 3; i++) {
        if (i >= count)
            continue;
        found->changes[i] += at->choice[first + i] != (uint32_t)made->name[half][i];
        found->loss[i] = larger(found->loss[i], made->lost[half][i]);
        at->choice[first + i] = made->name[half][i];
        at->improved[first + i] = made->best[half][i];
    }
}

ALWAYS_INLINE void back_up_run(const stencil_pass *job, state_run run, backup *found,
                               size_t n_slots) {
    run_slot *slots = (run_slot *)job->shape->slots.data + run.first_slot;
    const iterate at = {.improved = job->at->improved, .choice = job->at->choice};
    double actions[MOST_SLOTS];
    for (size_t slot = 0; slot < n_slots; slot++) {
        set_coefficients(job, &slots[slot]);
        actions[slot] = slots[slot].action;
    }
    lane_tallies tallies = {0};
    for (size_t offset = 0; offset < run.n_states; offset += STENCIL_TILE) {
        quad q[MOST_SLOTS * QUADS];
        for (size_t slot = 0; slot < n_slots; slot++)
            sum_terms(job, &slots[slot], offset, q + slot * QUADS);
        for (size_t i = offset; i < MIN(offset + STENCIL_TILE, run.n_states); i += 8) {
            lane_choice made;
            choose_in_lanes(q + (i - offset) / 4, n_slots, actions, &made);
            keep_four(&at, run.first_state + i, run.n_states - i, &made, 0, &tallies);
            if (run.n_states > i + 4)
                keep_four(&at, run.first_state + i + 4, run.n_states - i - 4, &made, 1, &tallies);
        }
    }
    found->loss = larger(found->loss, greatest_lane(&tallies.loss));
    for (size_t i = 0; i < 4; i++)
        found->policy_changes += tallies.changes[i];
}

static void pay_worths(const stencil_pass *job, state_run run) {
    const double *worth = job->stage->choices.worth;
    for (uint32_t state = run.first_state; state < run.first_state + run.n_states; state++) {
        job->at->improved[state] = worth ? job->sign * worth[state] : 0;
        job->at->choice[state] = NONE;
    }
}

VECTORISED static void back_up_runs(void *context, range part) {
    stencil_pass *job = context;
    const state_run *runs = (const state_run *)job->shape->runs.data;
    backup found = {0};
    range states = {0};
    states.begin = states.end = runs[part.begin].first_state;
    for (const state_run *run = runs + part.begin; run < runs + part.end; run++) {
        states.end += run->n_states;
        switch (run->n_slots) {
        case 0:
            pay_worths(job, *run);
            break;
            FOR_SMALL_WIDTHS(back_up_run, job, *run, &found)
        default:
            back_up_run(job, *run, &found, run->n_slots);
        }
    }
    measure_changes(job->at, states, &found);
    job->parts[part.slot] = found;
}

void stencil_back_up(stencil *shape, const model_stage *stage, const double *landings, double sign,
                     iterate *at) {
    stencil_pass job; /* not zeroed: most of `parts` is never used */
    job.shape = shape;
    job.stage = stage;
    job.landings = landings;
    job.sign = sign;
    job.at = at;
    size_t cells = (size_t)stage->choices.n_pairs * (stage->layers->longest + 2);
    uint32_t ranges =
        parallel_range(COUNT_OF(shape->runs, state_run), cells / CELLS_A_UNIT, back_up_runs, &job);
    at->last = job.parts[0];
    for (uint32_t slot = 1; slot < ranges; slot++)
        at->last = backup_join(at->last, job.parts[slot]);
}
