#include "language/staged/reader.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/sort.h"
#include "language/fault.h"
#include "language/hash.h"
#include "language/staged/link.h"
#include "language/staged/screen.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Seconds. Callers stop between stages, and keep what they have. Only a stage that takes longer
 * than this is given up halfway, which leaves no answer. */
#define GRACE_OF_A_STAGE 1.0

/* Keeping the forbidden pairs pays while at least one in this many is allowed. */
#define MOST_PAIRS_TO_ONE_ALLOWED 8

typedef struct program_reader {
    stage_reader reader;
    const staged_program *of;
    bool is_loaded;
    watch limits;      /* the request's, put off until `grace_ends` */
    double grace_ends; /* by clock_seconds */

    double *clock; /* its values at the stage that is loaded */
    bool *changed; /* one for each: it differs from the stage before */
    double *lanes; /* of the clock's kernel: its outputs, and then its scratch */
    double **outputs;

    flat_pairs pairs;
    bool screens; /* the pairs include forbidden ones, and the stage has those of `allowed` */
    screen allowed;
    step_link *links;
    stage_layer *layers; /* one a link but the first */
    model_stage stage;
} program_reader;

static void set_clock(program_reader *self, uint32_t stage) {
    const factor_plan *plan = &self->of->plan;
    const double now[LANE_GROUP] = {stage, stage, stage, stage};
    if (plan->clock)
        kernel_run(plan->clock, (const double *[]){now}, self->outputs, 1,
                   self->lanes + (size_t)plan->n_clock * LANE_GROUP);
    for (uint32_t i = 0; i < plan->n_clock; i++) {
        self->changed[i] = bits_of(self->clock[i]) != bits_of(*self->outputs[i]);
        self->clock[i] = *self->outputs[i];
    }
}

static bool any_changed(const program_reader *self, index_list clock) {
    for (uint32_t i = 0; i < clock.count; i++)
        if (self->changed[clock.items[i]])
            return true;
    return false;
}

/* ---- The cases of each link. `*is_new` says, going in, whether the nodes before it are new, and
 * coming out, whether its cases are. */

static bool have_same_cases(const program_reader *self, const flat_pairs *pairs) {
    index_list used = self->links->plan->carried;
    if (pairs->count != self->links->cases.rows)
        return false;
    for (uint32_t i = 0; i < used.count; i++)
        if (memcmp(pairs->counters[used.items[i] - self->of->code->first_state],
                   frame_column(&self->links->cases, i), pairs->count * sizeof(double)) != 0)
            return false;
    return true;
}

static bool update_pairs(program_reader *self, uint32_t stage, bool *is_new, mdpd_error *error) {
    const factor_plan *plan = &self->of->plan;
    if (!*is_new && !any_changed(self, plan->choice_clock) &&
        (self->screens || !any_changed(self, plan->screen_clock)))
        return true;
    self->stage.only_weights_are_new = false;
    flat_pairs *pairs = &self->pairs;
    flat_pairs_free(pairs);
    if (!flat_list_pairs(self->of->space, stage, self->screens, &self->limits, pairs, error))
        return false;
    mdpd_model *choices = &self->stage.choices;
    choices->n_pairs = pairs->count;
    choices->first_pair = pairs->first_pair;
    choices->action = pairs->action;
    choices->worth = pairs->worth;
    if (!(*is_new = *is_new || !have_same_cases(self, pairs)))
        return true;
    step_link *link = self->links;
    if (!frame_resize(&link->cases, pairs->count, link->plan->cases.n_columns))
        return fail_memory(error);
    for (uint32_t i = 0; i < link->plan->carried.count; i++) {
        memcpy(frame_column(&link->cases, i),
               pairs->counters[link->plan->carried.items[i] - self->of->code->first_state],
               pairs->count * sizeof(double));
        frame_pad(&link->cases, i);
    }
    return true;
}

static bool update_draw(program_reader *self, uint32_t index, bool *is_new, mdpd_error *error) {
    step_link *link = &self->links[index];
    const link_plan *plan = link->plan;
    const frame *nodes = &link[-1].nodes;
    if (!*is_new && !any_changed(self, plan->laws.varying.clock))
        return true;
    bool fits = !*is_new;
    if ((*is_new && !draw_find_laws(&link->draw, plan, nodes, error)) ||
        !frame_compute(&link->draw.laws, &plan->laws.varying, self->clock, &self->limits, error) ||
        (fits && !draw_reweigh(&link->draw, plan, &fits, error)))
        return false;
    *is_new = !fits;
    return fits ||
           draw_branch(&link->draw, plan, nodes, &link->cases, &self->layers[index - 1], error);
}

/* Computes the cases. Coming out, `*is_new` says whether the nodes after them are new. */
static bool update_edges(program_reader *self, uint32_t index, bool *is_new, mdpd_error *error) {
    step_link *link = &self->links[index];
    const link_plan *plan = link->plan;
    if (!*is_new && !any_changed(self, plan->cases.varying.clock))
        return true;
    self->stage.only_weights_are_new = false;
    if ((*is_new &&
         !(watch_goes_on(&self->limits, error) &&
           frame_compute(&link->cases, &plan->cases.fixed, NULL, &self->limits, error))) ||
        !frame_compute(&link->cases, &plan->cases.varying, self->clock, &self->limits, error))
        return false;
    if ((*is_new || plan->terms_vary) && !link_add_up_rewards(link))
        return fail_memory(error);
    if (!(*is_new = *is_new || plan->kept_vary))
        return true;
    bool is_last = index + 1 == self->of->plan.n_links;
    return (is_last ? link_land(link, self->of->code, self->of->space) : link_merge(link)) ||
           fail_memory(error);
}

/* Stops at the first link with a fault, and sets `*faulty` to it. */
static bool update_links(program_reader *self, uint32_t stage, bool is_new, step_link **faulty,
                         mdpd_error *error) {
    const factor_plan *plan = &self->of->plan;
    reward_bounds rewards = {.relative = plan->reward_roundings * (DBL_EPSILON / 2)};
    *faulty = NULL;
    for (uint32_t i = 0; i < plan->n_links && !*faulty; i++) {
        step_link *link = &self->links[i];
        link->faulty = NO_CASE;
        if (!(i ? update_draw(self, i, &is_new, error)
                : update_pairs(self, stage, &is_new, error)) ||
            !update_edges(self, i, &is_new, error))
            return false;
        *(i ? &self->layers[i - 1].edges : &self->stage.pairs) = link_edges(link);
        rewards.gains += link->gains;
        rewards.losses += link->losses;
        *faulty = link->faulty == NO_CASE ? NULL : link;
    }
    self->stage.rewards = rewards;
    return true;
}

/* Edges that are kept from another stage may have no probability now, and cannot fail. So a fault
 * counts only if it is found afresh. */
static bool update_stage(program_reader *self, uint32_t stage, bool afresh, step_link **faulty,
                         mdpd_error *error) {
    return update_links(self, stage, afresh, faulty, error) &&
           (!*faulty || afresh || update_links(self, stage, true, faulty, error));
}

/* Clears `screens` for good after a fault or a size that may be due to forbidden pairs. A passing
 * lack of memory is no such reason, or the bound would depend on the server's load. */
static bool update_screened(program_reader *self, uint32_t stage, bool afresh, mdpd_error *error) {
    step_link *faulty, *first = self->links;
    mdpd_error why;
    bool fits = false;
    if (!update_stage(self, stage, afresh, &faulty, &why)) {
        if (why.code == MDPD_BUSY) {
            *error = why;
            return false;
        }
    } else if (!faulty && !screen_pairs(&self->allowed, &self->pairs,
                                        frame_column(&first->cases, self->of->plan.allowed),
                                        link_edges(first), &self->stage, &fits)) {
        return fail_memory(error);
    }
    self->screens =
        fits && self->pairs.count / MOST_PAIRS_TO_ONE_ALLOWED <= self->stage.choices.n_pairs;
    return true;
}

/* ---- Faults. */

/* Of rows that start at `first`, the one that holds `item`. */
static uint32_t row_holding(const uint32_t *first, uint32_t rows, uint32_t item) {
    return first_at_least(first, rows, item + (uint64_t)1) - 1;
}

/* The first state from which the link's faulty case can arise. */
static uint32_t trace_fault(const program_reader *self, const step_link *link) {
    uint32_t row = link->faulty;
    for (; link > self->links; link--) {
        const stage_layer *layer = &self->layers[link - self->links - 1];
        uint32_t node = row_holding(layer->first_edge, layer->n_nodes, row);
        for (row = 0; link_edges(link - 1).target[row] != node;)
            row++;
    }
    return row_holding(self->pairs.first_pair, self->stage.choices.n_states, row);
}

static void report_fault(const program_reader *self, uint32_t stage, const step_link *link,
                         mdpd_error *error) {
    uint32_t state = trace_fault(self, link);
    /* That finds no fault where huge terms cancel. */
    if (flat_check_state(self->of->space, stage, state, error))
        fault_set(error, MDPD_INVALID, self->of->code->reward_place,
                  "a term of this sum is past %g, at stage %u in state %s; rescale it", LIMIT_VALUE,
                  stage, model_state_text(self->of->model, state).text);
}

/* ---- The reader. */

static bool is_cancelled(void *context) {
    const program_reader *self = context;
    const mdpd_monitor *monitor = &self->of->limits.monitor;
    return monitor->cancelled && clock_seconds() > self->grace_ends &&
           monitor->cancelled(monitor->context);
}

static void start_watch(program_reader *self) {
    const watch *whole = &self->of->limits;
    self->grace_ends = clock_seconds() + GRACE_OF_A_STAGE;
    self->limits = (watch){.monitor = {.cancelled = is_cancelled, .context = self},
                           .time_limit = whole->time_limit,
                           .started = fmax(whole->started, self->grace_ends - whole->time_limit)};
}

static const model_stage *load(stage_reader *reader, uint32_t stage, mdpd_error *error) {
    program_reader *self = (program_reader *)reader;
    bool afresh = !self->is_loaded;
    self->is_loaded = false;
    start_watch(self);
    set_clock(self, stage);
    self->stage.only_weights_are_new = true;
    if (self->screens) {
        if (!update_screened(self, stage, afresh, error))
            return NULL;
        afresh = true;
    }
    step_link *faulty = NULL;
    if (!self->screens && !update_stage(self, stage, afresh, &faulty, error))
        return NULL;
    if (faulty) {
        report_fault(self, stage, faulty, error);
        return NULL;
    }
    self->is_loaded = true;
    return &self->stage;
}

static bool read_worth(stage_reader *reader, uint32_t stage, double *values, mdpd_error *error) {
    return flat_read_worth(((program_reader *)reader)->of->space, stage, values, error);
}

static void close_reader(stage_reader *reader) {
    program_reader *self = (program_reader *)reader;
    for (uint32_t i = 0; self->links && i < self->of->plan.n_links; i++)
        link_free(&self->links[i]);
    flat_pairs_free(&self->pairs);
    screen_free(&self->allowed);
    void *blocks[] = {self->clock, self->changed, self->lanes, self->outputs,
                      self->links, self->layers,  self};
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        mem_free(blocks[i]);
}

static bool allocate(program_reader *self) {
    const factor_plan *plan = &self->of->plan;
    size_t scratch = plan->clock ? kernel_scratch(plan->clock) : 0;
    if (!(self->clock = mem_new_zero(double, plan->n_clock)) ||
        !(self->changed = mem_new(bool, plan->n_clock)) ||
        !(self->lanes = mem_new(double, (size_t)plan->n_clock *LANE_GROUP + scratch)) ||
        !(self->outputs = mem_new(double *, plan->n_clock)) ||
        !(self->links = mem_new_zero(step_link, plan->n_links)) ||
        !(self->layers = mem_new(stage_layer, plan->n_links - 1)))
        return false;
    for (size_t i = 0; i < plan->n_clock; i++)
        self->outputs[i] = self->lanes + i * LANE_GROUP;
    for (uint32_t i = 0; i < plan->n_links; i++)
        self->links[i] = (step_link){.plan = &plan->links[i], .draw.limits = &self->limits};
    self->stage = (model_stage){
        .choices = *self->of->model, .layers = self->layers, .n_layers = plan->n_links - 1};
    self->stage.choices.stages = NULL;
    self->screens = plan->screen_clock.count;
    return true;
}

stage_reader *program_reader_open(const stage_source *source, mdpd_error *error) {
    program_reader *self = mem_new_zero(program_reader, 1);
    if (self) {
        self->reader = (stage_reader){load, read_worth, close_reader};
        self->of = (const staged_program *)source;
        if (allocate(self))
            return &self->reader;
        close_reader(&self->reader);
    }
    mem_explain_failure(error);
    return NULL;
}
