/* Steps of many episodes, drawn from the program itself: the factors have summed out what each
 * outcome pays. */
#include "base/memory.h"
#include "base/random.h"
#include "language/factored/factoring.h"

#include <math.h>
#include <sys/param.h>

#define LANES 256

typedef struct program_sampler {
    step_sampler base;
    const program *model;
    const flat_space *space;
    variable_set draws; /* that are needed */
    /* For each draw, its law's arguments; and last the reward, `done` and each next position. All
     * take every counter. */
    kernel *code[LIMIT_VARIABLES + 1];
    law_cache caches[LIMIT_VARIABLES];
    double **counters, **outputs, *arguments, *scratch;
    arena pool;
} program_sampler;

static void set_counters(const program_sampler *self, size_t lane, uint32_t state,
                         uint32_t action) {
    const program *model = self->model;
    uint64_t code = flat_state_codes(self->space) ? flat_state_codes(self->space)[state] : state;
    for (uint32_t i = model->first_action; i-- > model->first_state;) {
        uint32_t count = model->variables[i].domain->count;
        self->counters[i][lane] = first_counter(model, i) + (double)(code % count);
        code /= count;
    }
    for (uint32_t i = model->first_draw; i-- > model->first_action;) {
        const expr_table *domain = flat_action_domain(self->space, i);
        self->counters[i][lane] =
            counter_of_first_digit(&model->variables[i], domain) + action % domain->count;
        action /= domain->count;
    }
}

static void run(const program_sampler *self, uint32_t which, size_t count) {
    kernel_run(self->code[which], (const double *const *)self->counters, self->outputs, count,
               self->scratch);
}

static bool draw(program_sampler *self, uint32_t variable, uint64_t *stream, size_t count) {
    const law *of = &self->model->variables[variable].law;
    law_outcomes found = {0};
    run(self, variable, count);
    for (size_t lane = 0; lane < count; lane++) {
        bool is_same = true;
        for (uint32_t i = 0; i < of->n_arguments; i++) {
            is_same &= self->arguments[i] == self->outputs[i][lane];
            self->arguments[i] = self->outputs[i][lane];
        }
        if ((!lane || !is_same) &&
            !law_find_outcomes(of, self->arguments, &self->caches[variable], &found))
            return false;
        self->counters[variable][lane] =
            found.first +
            draw_by_inversion(found.probability, found.count, stream_next_unit(&stream[lane]));
    }
    return true;
}

/* NO_STATE if there is none, which only an episode that is done can have. */
static uint32_t next_state(const program_sampler *self, size_t lane) {
    const program *model = self->model;
    double code = 0;
    for (uint32_t i = model->first_state; i < model->first_action; i++)
        code = code * model->variables[i].domain->count +
               self->outputs[2 + i - model->first_state][lane];
    return isnan(code) ? NO_STATE : flat_find_state(self->space, (uint64_t)code);
}

static bool sample(step_sampler *base, sampled_steps steps) {
    program_sampler *self = (program_sampler *)base;
    const program *model = self->model;
    for (size_t first = 0; first < steps.count; first += LANES) {
        size_t count = MIN(LANES, steps.count - first);
        for (size_t lane = 0; lane < count; lane++)
            set_counters(self, lane, steps.state[first + lane], steps.action[first + lane]);
        for (uint32_t i = model->first_draw; i < model->n_variables; i++)
            if (set_has(self->draws, i) && !draw(self, i, steps.stream + first, count))
                return false;
        run(self, model->n_variables, count);
        for (size_t lane = 0; lane < count; lane++) {
            uint32_t next = next_state(self, lane);
            steps.reward[first + lane] = self->outputs[0][lane];
            steps.done[first + lane] = self->outputs[1][lane] != 0;
            steps.state[first + lane] = next == NO_STATE ? steps.state[first + lane] : next;
        }
    }
    return true;
}

static void close_sampler(step_sampler *base) {
    program_sampler *self = (program_sampler *)base;
    for (uint32_t i = self->model->first_draw; i < self->model->n_variables; i++) {
        kernel_free(self->code[i]);
        law_cache_free(&self->caches[i]);
    }
    kernel_free(self->code[self->model->n_variables]);
    arena_free(&self->pool);
    mem_free(self);
}

static double **new_columns(arena *pool, size_t count) {
    double **columns = arena_new(pool, double *, count),
           *cells = arena_new(pool, double, count *LANES);
    for (size_t i = 0; columns && cells && i < count; i++)
        columns[i] = cells + i * LANES;
    return cells ? columns : NULL;
}

static bool prepare(program_sampler *self) {
    const program *model = self->model;
    expr_id counters[LIMIT_VARIABLES], results[LIMIT_VARIABLES + 2] = {model->reward, model->done};
    uint32_t n_results = 2;
    for (uint32_t i = 0; i < model->n_variables; i++)
        counters[i] = model->variables[i].counter;
    for (uint32_t i = model->first_state; i < model->first_action; i++)
        results[n_results++] = model->variables[i].next;
    for (uint32_t i = 0; i < n_results; i++)
        self->draws = set_union(self->draws, expr_at(&model->graph, results[i])->uses);
    self->draws = program_closure(model, self->draws);
    size_t widest = 0, scratch = 0;
    for (uint32_t i = model->first_draw; i <= model->n_variables; i++) {
        bool is_last = i == model->n_variables;
        uint32_t count = is_last ? n_results : model->variables[i].law.n_arguments;
        self->code[i] = kernel_new(&model->graph, counters, model->n_variables,
                                   is_last ? results : model->variables[i].law.arguments, count);
        if (!self->code[i])
            return false;
        widest = MAX(widest, count);
        scratch = MAX(scratch, kernel_scratch(self->code[i]));
    }
    return (self->counters = new_columns(&self->pool, model->n_variables)) &&
           (self->outputs = new_columns(&self->pool, widest)) &&
           (self->arguments = arena_new(&self->pool, double, widest)) &&
           (self->scratch = arena_new(&self->pool, double, scratch));
}

step_sampler *open_program_sampler(const program *model, const flat_space *space) {
    program_sampler *self = mem_new_zero(program_sampler, 1);
    if (!self)
        return NULL;
    self->base = (step_sampler){sample, close_sampler};
    self->model = model;
    self->space = space;
    if (prepare(self))
        return &self->base;
    close_sampler(&self->base);
    return NULL;
}
