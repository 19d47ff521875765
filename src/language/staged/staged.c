#include "language/staged/staged.h"

#include "base/error.h"
#include "base/memory.h"
#include "language/fault.h"
#include "language/staged/reader.h"
#include "model/column.h"

#include <math.h>

/* Up to this many, listing the pairs is as quick as estimating their number. */
#define SURELY_FEW_PAIRS 1e6

static void free_source(stage_source *source) {
    staged_program *self = (staged_program *)source;
    factor_plan_free(&self->plan);
    flat_space_free(self->space);
    program_free(self->code);
    mem_free(self);
}

static bool check_size(const staged_program *self, mdpd_error *error) {
    flat_size size = {0};
    if ((double)flat_states(self->space) * flat_actions(self->space) > SURELY_FEW_PAIRS &&
        !flat_estimate(self->space, 0, &self->limits, &size, error))
        return false;
    /* A pair has its counters, a row in the first link, its reward and its Q-value. */
    double columns = self->code->first_draw + self->plan.links->cases.n_columns + 2;
    double most = fmin(LIMIT_TRANSITIONS, (double)mem_budget() / (columns * sizeof(double)));
    if (size.pairs <= most)
        return true;
    fault_set(error, MDPD_TOO_LARGE, self->code->stage_place,
              "one stage has about %.3g pairs of a state and an action, and the limit, with this "
              "much memory, is %.3g; use fewer states or actions",
              size.pairs, most);
    return false;
}

static bool add_first_pairs(const staged_program *self, mdpd_model *model, mdpd_error *error) {
    flat_pairs pairs;
    bool listed = flat_list_pairs(self->space, 0, false, &self->limits, &pairs, error);
    model->n_pairs = pairs.count;
    model->first_pair = take(pairs.first_pair);
    model->action = take(pairs.action);
    model->worth = take(pairs.worth);
    flat_pairs_free(&pairs);
    return listed;
}

mdpd_model *staged_model(program *code, flat_space *space, const watch *limits, mdpd_error *error) {
    staged_program *self = mem_new(staged_program, 1);
    mdpd_model *model = self ? mem_new(mdpd_model, 1) : NULL;
    if (!model) {
        mem_explain_failure(error);
        mem_free(self);
        flat_space_free(space);
        program_free(code);
        return NULL;
    }
    *self = (staged_program){.source = {.open = program_reader_open, .free = free_source},
                             .code = code,
                             .space = space,
                             .limits = *limits,
                             .model = model};
    *model = (mdpd_model){
        .n_states = flat_states(space), .n_actions = flat_actions(space), .stages = &self->source};
    if (!factor_plan_make(&self->plan, code, error) || !check_size(self, error) ||
        !add_first_pairs(self, model, error) ||
        !flat_labels(space, &model->state_labels, &model->action_labels, error)) {
        mdpd_model_free(model);
        return NULL;
    }
    self->source.pairs_vary = self->plan.choice_clock.count || self->plan.screen_clock.count;
    return model;
}
