/* A model with no pairs and no rows: one step is a chain of small factors, each of which maximises
 * over one action variable, sums out one draw, or pays a term of the reward.
 *
 * Between two factors, all that is still needed of the state, the action and the draws so far is a
 * coordinate on each of a few axes. A factor reads some of those axes and puts new ones in their
 * place; the others only pass through. So it is a small sparse matrix, times an identity. A list of
 * axes also numbers their combinations, or cells, with the first axis slowest. */
#ifndef MODEL_FACTORS_H
#define MODEL_FACTORS_H

#include "base/memory.h"
#include "model/stages.h"

#define MOST_AXES 64

typedef struct factor_axis {
    uint32_t extent;
    int32_t place; /* the first state variable whose next value needs it, or -1 */
} factor_axis;

typedef struct axis_list {
    uint32_t count, id[MOST_AXES];
} axis_list;

typedef enum factor_kind {
    FACTOR_CHOICE,
    FACTOR_CHANCE,
    FACTOR_PAYMENT /* it has only `reads` and `reward`, and its axes all pass through */
} factor_kind;

/* Not every cell can come about. A fault is a reward of INFINITY, and counts only if a state leads
 * to it. Likewise a choice may have no edge. */
typedef struct factor {
    factor_kind kind;
    axis_list reads, makes;
    uint32_t n_rows, n_targets; /* their cells */
    uint32_t *first_edge;       /* n_rows + 1 */
    uint32_t *target;           /* one an edge */
    bool targets_rise;          /* strictly, in every row */
    double *weight;             /* of a chance: one an edge, positive */
    double *reward; /* with the caller's sign: one an edge of a choice, else one a row; or NULL */

    /* Of a choice. An action's number is the sum over its edges of digit x digit_stride. */
    uint32_t *digit;
    uint32_t digit_stride, n_digits;
} factor;

static inline void factor_free(const factor *one) {
    void *arrays[] = {one->first_edge, one->target, one->weight, one->reward, one->digit};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        mem_free(arrays[i]);
}

#define LANDS_IN_SINK (UINT32_MAX - 1)
#define LANDS_IN_FAULT UINT32_MAX

/* One step of some episodes. */
typedef struct sampled_steps {
    uint32_t count;
    const uint32_t *action;
    uint64_t *stream; /* of base/random.h */
    uint32_t *state;  /* in and out; it stays where an episode is done and has no next state */
    double *reward;
    bool *done;
} sampled_steps;

/* For one thread. */
typedef struct step_sampler step_sampler;
struct step_sampler {
    bool (*sample)(step_sampler *self, sampled_steps steps); /* false when out of memory */
    void (*close)(step_sampler *self);
};

/* What only the model's definition can do. These are for the thread, and the life, of the request
 * that made the model. */
typedef struct factor_source factor_source;
struct factor_source {
    /* The same model with rows, for the caller to free. With `actions`, one a state, it has only
     * their pairs. */
    mdpd_model *(*flatten)(const factor_source *self, const uint32_t *actions, mdpd_error *error);
    step_sampler *(*open_sampler)(const factor_source *self); /* NULL when out of memory */
    void (*free)(factor_source *self);
};

struct model_factors {
    const factor_axis *axes;
    const factor *chain; /* in the order of time: no choice follows a chance */
    uint32_t count;
    axis_list first, last;

    const uint64_t *origin;  /* each state's cell of `first`; NULL if that is its own number */
    const uint32_t *landing; /* the state of each cell of `last`; NULL if that is its own number */
    const bool *terminal;    /* one a state, or NULL */
    bool may_fail;           /* some cell has a fault or no action */
    reward_bounds rewards;   /* `relative` covers the probabilities too */
    uint32_t period;         /* of the state variables that run by themselves, as a weekday does */

    /* About what it takes, in multiplications of a sweep, to flatten the model and solve it; and to
     * make each further step where it is hard. Both are INFINITY if it does not fit. */
    double flat_work, flat_step_work;
    double flat_pairs, flat_transitions; /* guessed from the paths through the factors */
    bool is_small; /* its rows may be few enough for ties to be broken exactly */
    factor_source *source;

    /* Unless NULL, the model is the chain that this policy induces: an action for each state, and
     * for each stage if `follows_stages`. */
    const uint32_t *followed;
    bool follows_stages;
};

typedef struct chain_room {
    mdpd_model model;
    model_factors factors;
} chain_room;

/* The chain that a policy induces. It borrows everything, and is not to be freed. */
static inline const mdpd_model *factored_chain(chain_room *room, const mdpd_model *model,
                                               const uint32_t *actions, bool by_stage) {
    *room = (chain_room){*model, *model->factors};
    room->model.factors = &room->factors;
    room->factors.followed = actions;
    room->factors.follows_stages = by_stage;
    return &room->model;
}

static inline bool axes_have(const axis_list *list, uint32_t id) {
    for (uint32_t i = 0; i < list->count; i++)
        if (list->id[i] == id)
            return true;
    return false;
}

static inline double cells_of(const factor_axis *axes, const axis_list *list) {
    double cells = 1;
    for (uint32_t i = 0; i < list->count; i++)
        cells *= axes[list->id[i]].extent;
    return cells;
}

/* Sorts by `place`, keeping the order of equals. A table so laid out needs no rearranging to be the
 * states' own. */
static inline void sort_by_place(const factor_axis *axes, axis_list *list) {
    for (uint32_t i = 1; i < list->count; i++) {
        uint32_t id = list->id[i], at = i;
        for (; at && axes[list->id[at - 1]].place > axes[id].place; at--)
            list->id[at] = list->id[at - 1];
        list->id[at] = id;
    }
}

#endif
