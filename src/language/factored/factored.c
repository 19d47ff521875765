#include "language/factored/factored.h"

#include "base/error.h"
#include "base/memory.h"
#include "language/factored/factoring.h"
#include "model/column.h"

#include <math.h>

typedef struct factored_program {
    factor_source source;
    model_factors factors;
    const program *code;
    const flat_space *space;
    bool owns_program;
    watch limits;
} factored_program;

static mdpd_model *flatten(const factor_source *source, const uint32_t *actions,
                           mdpd_error *error) {
    const factored_program *self = (const factored_program *)source;
    return actions ? flat_expand_under(self->space, actions, &self->limits, error)
                   : flat_expand(self->space, 0, &self->limits, error);
}

static step_sampler *open_sampler(const factor_source *source) {
    const factored_program *self = (const factored_program *)source;
    return open_program_sampler(self->code, self->space);
}

static void free_source(factor_source *source) {
    factored_program *self = (factored_program *)source;
    const model_factors *all = &self->factors;
    for (uint32_t i = 0; i < all->count; i++)
        factor_free(&all->chain[i]);
    mem_free((void *)all->chain);
    mem_free((void *)all->axes);
    mem_free((void *)all->landing);
    mem_free((void *)all->terminal);
    if (self->owns_program) {
        flat_space_free((flat_space *)self->space);
        program_free((program *)self->code);
    }
    mem_free(self);
}

/* ---- Where a step ends. */

/* The next state's code, or -1 for the sink. */
static expr_id landing_code(factoring *job) {
    const program *model = job->model;
    expr_graph *graph = &job->graph;
    expr_id code = EXPR_ZERO;
    for (const program_variable *of = model->variables + model->first_state;
         of < model->variables + model->first_action; of++) {
        code = expr_binary(graph, OP_MULTIPLY, code, expr_number(graph, of->domain->count));
        code = expr_binary(graph, OP_ADD, code, of->next);
    }
    return expr_select(graph, model->done, expr_number(graph, -1), code);
}

static bool find_landings(factoring *job, mdpd_model *model, model_factors *made) {
    made->last = grid_axes(&job->live);
    sort_by_place((const factor_axis *)job->axes.data, &made->last);
    grid over = {.count = job->live.count};
    for (uint32_t i = 0; i < over.count; i++)
        for (uint32_t j = 0; j < over.count; j++)
            over.axes[i] =
                job->live.axes[j]->id == made->last.id[i] ? job->live.axes[j] : over.axes[i];
    expr_id code = landing_code(job);
    double *codes = expr_check(&job->graph, job->error)
                        ? grid_evaluate(job, &over, (node_list){&code, 1}, NULL)
                        : NULL;
    if (!codes)
        return false;
    size_t cells = (size_t)grid_cells(&over), same = 0;
    while (!made->origin && same < cells && codes[same] == (double)same)
        same++;
    uint32_t *landing = same < cells ? mem_new(uint32_t, cells) : NULL;
    for (size_t cell = 0; landing && cell < cells; cell++) {
        landing[cell] = codes[cell] >= 0  ? flat_find_state(job->space, (uint64_t)codes[cell])
                        : codes[cell] < 0 ? LANDS_IN_SINK
                                          : LANDS_IN_FAULT;
        model->ends |= landing[cell] == LANDS_IN_SINK;
        job->may_fail |= landing[cell] == LANDS_IN_FAULT;
    }
    _Static_assert(NO_STATE == LANDS_IN_FAULT, "a next state that is dropped is a fault");
    mem_free(codes);
    made->landing = landing;
    return landing || same == cells || fail_memory(job->error);
}

static bool find_terminal_states(factoring *job, mdpd_model *model, model_factors *made) {
    if (job->model->terminal == EXPR_FALSE)
        return true;
    bool *terminal = mem_new(bool, model->n_states);
    made->terminal = terminal;
    if (!terminal || !(model->worth = mem_new(double, model->n_states)))
        return fail_memory(job->error);
    for (uint32_t state = 0; state < model->n_states; state++)
        model->worth[state] = NAN;
    if (!flat_read_worth(job->space, 0, model->worth, job->error))
        return false;
    for (uint32_t state = 0; state < model->n_states; state++) {
        model->ends |= terminal[state] = !isnan(model->worth[state]);
        model->worth[state] = terminal[state] ? model->worth[state] : 0;
    }
    return true;
}

/* ---- The whole. */

static bool take_turns(factoring *job, factoring_request *request, model_factors *made) {
    if (!expr_graph_copy(&job->graph, &job->model->graph, job->error) || !schedule_turns(job))
        return false;
    made->first = grid_axes(&job->live);
    for (uint32_t index = 1; index <= job->n_turns + 1; index++) {
        if (!reconsider_turn(job, index))
            return false;
        request->crowded = index <= job->n_turns ? job->turns[index].variable : request->crowded;
        if (!take_turn(job, index))
            return false;
    }
    return true;
}

static bool fill_model(factoring *job, factoring_request *request, mdpd_model *model) {
    model_factors *made = (model_factors *)model->factors;
    open_budget(job, request->gamma, request->horizon);
    bool ok = take_turns(job, request, made) && settle_cost(job, made) &&
              (made->flat_work >= request->least_flat_work || decline(job)) &&
              find_landings(job, model, made) && find_terminal_states(job, model, made) &&
              ((made->period = find_period(job->model)) || fail_memory(job->error)) &&
              flat_labels(job->space, &model->state_labels, &model->action_labels, job->error);
    made->axes = (const factor_axis *)job->axes.data;
    made->chain = (const factor *)job->chain.data;
    made->count = job->chain.length / sizeof(factor);
    made->may_fail = job->may_fail;
    made->rewards = job->rewards;
    model->reward_max = job->rewards.gains;
    model->reward_min = -job->rewards.losses;
    /* Where infinite terms might cancel, or their sum overflow, the rows can tell. */
    return ok && (job->rewards.gains + job->rewards.losses <= LIMIT_VALUE / 0x1p54 || decline(job));
}

bool factored_model(const program *code, const flat_space *space, factoring_request *request,
                    mdpd_model **made, mdpd_error *error) {
    *made = NULL;
    if (is_surely_small(code, space))
        return true;
    factored_program *self = mem_new(factored_program, 1);
    mdpd_model *model = self ? mem_new(mdpd_model, 1) : NULL;
    if (!model) {
        mem_free(self);
        return fail_memory(error);
    }
    *self =
        (factored_program){.source = {flatten, open_sampler, free_source},
                           .factors = {.origin = flat_state_codes(space), .source = &self->source},
                           .code = code,
                           .space = space,
                           .limits = *request->limits};
    *model = (mdpd_model){.n_states = flat_states(space),
                          .n_actions = flat_actions(space),
                          .factors = &self->factors};
    factoring job = {.model = code, .space = space, .limits = request->limits, .error = error};
    if (fill_model(&job, request, model))
        *made = model;
    else
        mdpd_model_free(model);
    request->too_many = job.too_many;
    expr_graph_free(&job.graph);
    arena_free(&job.pool);
    return *made || job.declines;
}

void factored_take_program(mdpd_model *made, program *code, flat_space *space) {
    factored_program *self = (factored_program *)made->factors->source;
    self->code = code;
    self->space = space;
    self->owns_program = true;
}
