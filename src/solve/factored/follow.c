/* A given policy's way through the choices, forwards from each state. */
#include "base/error.h"
#include "base/memory.h"
#include "base/sort.h"
#include "solve/factored/operator.h"

#include <sys/param.h>

typedef struct following {
    const factored_operator *t;
    const uint32_t *actions;
    uint32_t *taken;
    uint32_t n_factors, n_axes; /* up to the last choice */
    uint32_t *coordinates;      /* for each range, one an axis */
    uint32_t refused[MOST_RANGES];
} following;

static uint32_t cell_at(const factor_axis *axes, const axis_list *list, const uint32_t *at) {
    uint32_t cell = 0;
    for (uint32_t i = 0; i < list->count; i++)
        cell = cell * axes[list->id[i]].extent + at[list->id[i]];
    return cell;
}

static void move_to(const factor_axis *axes, const axis_list *list, uint32_t cell, uint32_t *at) {
    for (uint32_t i = list->count; i-- > 0; cell /= axes[list->id[i]].extent)
        at[list->id[i]] = cell % axes[list->id[i]].extent;
}

/* Returns the action in full, or NONE if it is not available. */
static uint32_t follow_state(const following *job, uint32_t state, uint32_t *at) {
    const model_factors *model = job->t->model->factors;
    uint32_t action = job->actions[state], taken = 0;
    double paid = 0;
    move_to(model->axes, &model->first, model->origin ? model->origin[state] : state, at);
    for (const factor *one = model->chain; one < model->chain + job->n_factors; one++) {
        uint32_t row = cell_at(model->axes, &one->reads, at);
        if (one->kind == FACTOR_PAYMENT) {
            paid += one->reward[row];
            continue;
        }
        uint32_t edge = one->first_edge[row], count = one->first_edge[row + 1] - edge;
        uint32_t digit = action / one->digit_stride % one->n_digits;
        if (action == MDPD_NO_ACTION ? count != 1
                                     : (edge += first_at_least(one->digit + edge, count, digit)) ==
                                               one->first_edge[row + 1] ||
                                           one->digit[edge] != digit)
            return NONE;
        paid += one->reward[edge];
        taken += one->digit[edge] * one->digit_stride;
        move_to(model->axes, &one->makes, one->target[edge], at);
    }
    job->t->paid[state] = paid;
    job->t->after[state] = cell_at(model->axes, &job->t->tables.passes.after_action, at);
    return action == MDPD_NO_ACTION || action == taken ? taken : NONE;
}

static void follow_states(void *context, range states) {
    following *job = context;
    const bool *terminal = job->t->model->factors->terminal;
    job->refused[states.slot] = NONE;
    for (uint32_t state = states.begin; state < states.end; state++) {
        bool acts = !terminal || !terminal[state];
        uint32_t taken =
            acts ? follow_state(job, state, job->coordinates + (size_t)states.slot * job->n_axes)
                 : NONE;
        if (acts && taken == NONE) {
            job->refused[states.slot] = state;
            return;
        }
        job->taken[state] = taken;
    }
}

static bool refuse(const factored_operator *t, uint32_t state, uint32_t action) {
    label_text name = model_state_text(t->model, state);
    if (action == MDPD_NO_ACTION)
        return fail_at(t->error, "/policy", "the policy gives no action for state %s", name.text);
    if (action >= t->model->n_actions)
        return fail_at(t->error, "/policy", "there is no action %u", action);
    return fail_at(t->error, "/policy", "state %s: action %s is not available there", name.text,
                   model_action_text(t->model, action).text);
}

bool follow_rule(factored_operator *t, const uint32_t *actions, uint32_t *taken) {
    const model_factors *model = t->model->factors;
    following job = {.t = t, .actions = actions, .n_axes = model->first.count};
    job.taken = taken;
    for (uint32_t i = 0; i < model->count; i++) {
        job.n_factors = model->chain[i].kind == FACTOR_CHOICE ? i + 1 : job.n_factors;
        job.n_axes += model->chain[i].makes.count;
    }
    job.n_axes = roundup(job.n_axes, 32); /* so that no two cores write one cache line */
    if (!(job.coordinates = mem_new(uint32_t, (size_t)MOST_RANGES * job.n_axes)))
        return fail_memory(t->error);
    uint32_t n = t->model->n_states, first = NONE;
    for (uint32_t ranges =
             parallel_range(n, 16 * (size_t)n * (1 + job.n_factors), follow_states, &job);
         ranges-- > 0;)
        first = MIN(first, job.refused[ranges]);
    mem_free(job.coordinates);
    return first == NONE || refuse(t, first, actions[first]);
}

bool complete_rule(const mdpd_model *model, const uint32_t *actions, uint32_t *taken,
                   mdpd_error *error) {
    chain_room room;
    factored_operator t;
    bool ok =
        factored_operator_open(&t, factored_chain(&room, model, actions, false), 1, 1, error) &&
        follow_rule(&t, actions, taken);
    factored_operator_close(&t);
    return ok;
}
