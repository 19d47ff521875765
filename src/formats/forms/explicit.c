/* A property is compiled against a network that has a truth variable for each label and no
 * commands, and its conditions are then evaluated in each state that the file lists. */
#include "formats/forms/explicit.h"

#include "formats/explicit/explicit.h"
#include "formats/forms/formulas.h"
#include "formats/forms/property.h"
#include "formats/forms/reward_structures.h"
#include "formats/goal.h"
#include "formats/options.h"
#include "formats/values.h"
#include "language/kernel.h"
#include "model/column.h"
#include "model/state_sets.h"

#include <math.h>
#include <sys/param.h>

bool drn_recognises(const document *request, buffer *bytes) {
    (void)request;
    return drn_starts((span){bytes->data, bytes->length});
}

bool umb_recognises(const document *request, buffer *bytes) {
    (void)request;
    return umb_starts((span){bytes->data, bytes->length});
}

bool cassandra_recognises(const document *request, buffer *bytes) {
    (void)request;
    return cassandra_starts((span){bytes->data, bytes->length});
}

typedef struct posing {
    document *request;
    const model_need *need;
    loaded_model *loaded;
    listed_model listed;
    network net;
    question asked;
    const listed_rewards *rewards; /* those that are asked about; may be NULL */
    bool *goal;
} posing;

static bool **members_in(const listed_model *m) {
    return (bool **)m->members.data;
}

static uint32_t count_labels(const listed_model *m) {
    return m->members.length / sizeof(bool *);
}

/* ---- The question */

static void compile(network *net, void *context) {
    posing *job = context;
    const listed_model *m = &job->listed;
    const json_t *members = job->request->members;
    network_read_settings(net, members);
    net->is_chain = m->is_chain;
    for (uint32_t i = 0; i < count_labels(m); i++) {
        label name = labels_at(m->label_names, i);
        network_variable holds = {.name = network_text(net, "%.*s", (int)name.length, name.name),
                                  .kind = VARIABLE_TRUTH,
                                  .high = 1};
        uint32_t index = network_add_variable(net, holds);
        network_add_label(net, holds.name, net->variables.items[index].value, holds.place);
    }
    if (names_find(&net->labels.table, "deadlock") == LABEL_MISSING)
        network_add_label(net, "deadlock", EXPR_FALSE, (source_place){0});
    for (size_t i = 0; i < count_rewards(m); i++) {
        span name = rewards_at(m, i)->name;
        reward_structure named = reward_of_state(EXPR_ZERO);
        named.name = network_text(net, "%.*s", (int)name.length, name.data);
        list_add(net, net->rewards, named);
    }
    job->asked = property_choose(net, NULL, members, job->need, &job->loaded->extras);
    for (size_t i = 0; i < count_rewards(m); i++)
        if (job->asked.reward.name == net->rewards.items[i].name)
            job->rewards = rewards_at(m, i);
}

enum {
    LANES = 256,
    GOAL = 0,
    AVOID,
    PAID,
    OUTPUTS
};

static bool take_lanes(posing *job, double *const *found, uint32_t first, uint32_t count,
                       buffer *paid) {
    listed_model *m = &job->listed;
    for (uint32_t lane = 0, state = first; lane < count; lane++, state++) {
        if (isnan(found[GOAL][lane] + found[AVOID][lane] + found[PAID][lane]))
            return fail_at(m->error, "/property", "the property has no value in state %u", state);
        job->goal[state] = found[GOAL][lane] != 0;
        if (((job->goal[state] || found[AVOID][lane] != 0) &&
             !draft_set_terminal(m->draft, state, 0, m->error)) ||
            !add_amount(m, paid, state, found[PAID][lane]))
            return false;
    }
    return true;
}

/* Marks the goal, ends runs where the question is settled, and lists what it pays by state. */
static bool evaluate_conditions(posing *job, buffer *paid) {
    const listed_model *m = &job->listed;
    uint32_t n_labels = count_labels(m), n_states = m->draft->n_states;
    expr_id inputs[LIMIT_VARIABLES];
    const expr_id outputs[] = {job->asked.goal, job->asked.avoid, job->asked.reward.by_state};
    for (uint32_t i = 0; i < n_labels; i++)
        inputs[i] = job->net.variables.items[i].value;
    kernel *code = kernel_new(&job->net.graph, inputs, n_labels, outputs, OUTPUTS);
    size_t cells = (size_t)(n_labels + OUTPUTS) * LANES;
    double *room = code ? mem_new_zero(double, cells + kernel_scratch(code)) : NULL;
    double *columns[OUTPUTS + LIMIT_VARIABLES];
    for (size_t i = 0; room && i < OUTPUTS + n_labels; i++)
        columns[i] = room + i * LANES;
    bool ok = (room && (job->goal = mem_new(bool, n_states))) || fail_memory(m->error);
    for (uint32_t first = 0; ok && first < n_states; first += LANES) {
        uint32_t count = MIN(LANES, n_states - first);
        for (uint32_t i = 0; i < n_labels; i++)
            for (uint32_t lane = 0; lane < count; lane++)
                columns[OUTPUTS + i][lane] = members_in(m)[i][first + lane];
        kernel_run(code, (const double *const *)columns + OUTPUTS, columns, count, room + cells);
        ok = take_lanes(job, columns, first, count, paid);
    }
    mem_free(room);
    kernel_free(code);
    return ok;
}

static void pay(const model_draft *draft, const listed_rewards *rewards, double *by_outcome) {
    for (uint32_t row = 0; row < draft->n_rows; row++) {
        double each =
            amount_at(&rewards->by_state, draft->state[row]) + amount_at(&rewards->by_row, row);
        for (uint32_t i = draft->first[row]; i < draft->first[row + 1]; i++)
            by_outcome[i] = each + amount_at(&rewards->by_outcome, i);
    }
}

static bool add_measures(const posing *job) {
    const listed_model *m = &job->listed;
    for (uint32_t i = 0; i < structure_count(&job->net); i++) {
        if (!structure_is_needed(&job->net, i, job->request->members))
            continue;
        further_column *column = structure_add_column(&job->net, i, m->draft, m->error);
        if (!column || !further_set_length(column, m->draft->n_outcomes, m->error))
            return false;
        pay(m->draft, rewards_at(m, i), column->values);
    }
    return true;
}

static bool find_initial_states(posing *job) {
    listed_model *m = &job->listed;
    verdict *asked = &job->loaded->extras.asked;
    const state_set *initial = model_find_state_set(job->loaded->model, "init");
    uint32_t only = 0;
    for (uint32_t state = 0; state < job->loaded->model->n_states; state++) {
        asked->n_initial += initial->members[state];
        only = initial->members[state] ? state : only;
    }
    asked->initial = initial->members;
    return asked->n_initial > 1 ||
           json_object_set_new(m->defaults, "start", json_integer(only)) == 0 ||
           fail_memory(m->error);
}

/* Where none is marked, it is state 0. */
static bool mark_default_start(listed_model *m) {
    bool *initial = members_of_label(&(line_reader){.model = m}, span_of("init"));
    if (initial && !memchr(initial, true, m->draft->n_states))
        initial[0] = true;
    return initial;
}

static bool pose_question(posing *job) {
    listed_model *m = &job->listed;
    const json_t *members = job->request->members;
    listed_rewards own = {0};
    bool ok = mark_default_start(m) && network_compile(&job->net, compile, job, m->error) &&
              property_set_options(&job->asked, members, &job->loaded->extras, m->error) &&
              property_impose_options(job->request, &job->loaded->extras) &&
              (!job->asked.kind || evaluate_conditions(job, &own.by_state));
    if (ok)
        pay(m->draft, job->rewards ? job->rewards : &own, m->draft->reward);
    buffer_free(&own.by_state);
    return ok && (job->asked.kind || job->rewards || job->need->counts_exactly ||
                  asks_to_reach(job->request->members) ||
                  fail_at(m->error, "/property",
                          "the model has no rewards, so it needs a \"property\", such as Pmax=? [F "
                          "\"done\"]"));
}

static bool add_state_sets(posing *job) {
    const listed_model *m = &job->listed;
    mdpd_model *model = job->loaded->model;
    bool ok = !job->goal || model_add_state_set(model, PROPERTY_GOAL, take(job->goal), m->error);
    for (uint32_t i = count_labels(m); ok && i-- > 0;)
        ok = model_add_state_set(model, job->net.variables.items[i].name, take(members_in(m)[i]),
                                 m->error);
    return ok;
}

/* ---- The model */

static bool build(posing *job) {
    const listed_model *m = &job->listed;
    loaded_model *loaded = job->loaded;
    m->draft->unique_rows = true;
    m->draft->keep_outcomes = job->need->keep_outcomes;
    loaded->has_costs = m->has_costs;
    draft_place place = {0};
    if ((loaded->model = draft_build(m->draft, &place, m->error))) {
        loaded->size = (model_size){loaded->model->n_pairs, loaded->model->n_transitions, false};
    } else if (place.field != DRAFT_NOWHERE && place.row < m->row_lines.length / sizeof(uint32_t)) {
        mdpd_error plain = *m->error;
        source_place line = {((const uint32_t *)m->row_lines.data)[place.row], 1, loaded->form};
        fault_set(m->error, plain.code, line, "%s", plain.detail);
    }
    return loaded->model;
}

static bool check_members(const json_t *members, const char *form, mdpd_error *error) {
    static const char *const unused[] = {"states", "actions", "terminal"};
    for (size_t i = 0; i < sizeof unused / sizeof *unused; i++)
        if (member(members, unused[i]))
            return fail_in(error, PATH(unused[i]), "\"%s\" does not go with the %s form", unused[i],
                           form);
    return true;
}

static bool expand(document *request, const model_need *need, loaded_model *loaded,
                   explicit_reader *read, bool has_properties) {
    mdpd_error *error = request->job.error;
    loaded->is_expanded = true; /* the model depends on the property, and the file gives defaults */
    if (!(loaded->extras.options = json_object()))
        return fail_memory(error);
    posing job = {request, need, loaded,
                  .listed = {&request->draft, &need->limits, error, loaded->extras.options,
                             .is_chain = false}};
    bool ok = check_members(request->members, loaded->form, error) &&
              read(&job.listed, request->members) &&
              (has_properties
                   ? pose_question(&job) && add_measures(&job) && build(&job) &&
                         structures_add_names(&job.net, request->members, loaded->model, error) &&
                         add_state_sets(&job) && find_initial_states(&job)
                   : build(&job)) &&
              definition_lay_defaults(request, &loaded->extras);
    mem_free(job.goal);
    network_free(&job.net);
    listed_model_free(&job.listed);
    document_free_model(request);
    if (!ok && !*error->pointer && error->code == MDPD_INVALID)
        error_point_to(error, PATH(loaded->form));
    return ok;
}

static bool expand_drn(document *request, const model_need *need, loaded_model *loaded) {
    return expand(request, need, loaded, read_drn, true);
}

static bool expand_umb(document *request, const model_need *need, loaded_model *loaded) {
    return expand(request, need, loaded, read_umb, true);
}

static bool expand_tra(document *request, const model_need *need, loaded_model *loaded) {
    return expand(request, need, loaded, read_tra, true);
}

static bool expand_cassandra(document *request, const model_need *need, loaded_model *loaded) {
    return expand(request, need, loaded, read_cassandra, false);
}

const model_form drn_form = {
    .name = "drn",
    .keys = (const char *const[]){"drn", "parameters", "property", "properties", NULL},
    .expand = expand_drn};

const model_form umb_form = {
    .name = "umb",
    .keys = (const char *const[]){"umb", "parameters", "property", "properties", NULL},
    .expand = expand_umb};

const model_form tra_form = {.name = "tra",
                             .keys =
                                 (const char *const[]){"tra", "lab", "srew", "trew", "parameters",
                                                       "property", "properties", NULL},
                             .expand = expand_tra};

const model_form cassandra_form = {.name = "cassandra",
                                   .keys = (const char *const[]){"cassandra", NULL},
                                   .expand = expand_cassandra};
