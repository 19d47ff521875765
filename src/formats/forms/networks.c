#include "formats/forms/networks.h"

#include "formats/forms/formulas.h"
#include "formats/forms/property.h"
#include "formats/forms/reward_structures.h"
#include "formats/goal.h"
#include "formats/json/jani_tree.h"
#include "formats/options.h"
#include "formats/values.h"
#include "language/explore/explore.h"
#include "language/prism/prism.h"
#include "model/column.h"
#include "model/state_sets.h"

#include <math.h>

/* ---- Recognising. */

static bool contains(span text, const char *words) {
    return memmem(text.data, text.length, words, strlen(words));
}

static bool starts_with_any(span text, const char *const *words) {
    while (*words && !span_starts_with(text, *words))
        words++;
    return *words;
}

/* A look at the start spares a large table the search. */
bool prism_recognises(const document *request, buffer *bytes) {
    (void)request;
    static const char *const openings[] = {"//",
                                           "/*",
                                           "mdp",
                                           "dtmc",
                                           "ctmc",
                                           "pomdp",
                                           "pta",
                                           "smg",
                                           "ma",
                                           "const",
                                           "module",
                                           "global",
                                           "formula",
                                           "label",
                                           "rewards",
                                           "init",
                                           "nondeterministic",
                                           "probabilistic",
                                           "stochastic",
                                           NULL};
    span text = span_trim((span){bytes->data, bytes->length});
    return starts_with_any(text, openings) && contains(text, "endmodule");
}

bool jani_recognises(const document *request, buffer *bytes) {
    (void)request;
    static const char *const first_keys[] = {"\"jani-version\"",
                                             "\"name\"",
                                             "\"metadata\"",
                                             "\"type\"",
                                             "\"features\"",
                                             "\"actions\"",
                                             "\"constants\"",
                                             "\"variables\"",
                                             "\"properties\"",
                                             "\"automata\"",
                                             "\"system\"",
                                             "\"functions\"",
                                             "\"restrict-initial\"",
                                             "\"x-",
                                             NULL};
    span text = span_trim((span){bytes->data, bytes->length});
    return span_starts_with(text, "{") &&
           starts_with_any(span_trim(span_after(text, 1)), first_keys) &&
           contains(text, "\"jani-version\"") && !contains(text, "\"jani\":");
}

/* The first line that is no comment and defines nothing holds a query, such as `Pmax=? [`. */
bool properties_recognises(const document *request, buffer *bytes) {
    (void)request;
    for (span rest = {bytes->data, bytes->length}; rest.length;) {
        span line = span_take_line(&rest);
        if (!line.length || span_starts_with(line, "//") || span_starts_with(line, "const ") ||
            span_starts_with(line, "label "))
            continue;
        const char *bracket = memchr(line.data, '[', line.length);
        span head = span_trim((span){line.data, bracket ? bracket - line.data : 0});
        bool has_comma = memchr(head.data, ',', head.length) && !contains(head, "filter");
        return head.length && !has_comma &&
               (contains(head, "=?") || contains(head, "P>") || contains(head, "P<"));
    }
    return false;
}

/* ---- Compiling. */

typedef struct compilation {
    const json_t *members;
    const model_need *need;
    definition_extras *extras;
    reading *source;
    jani_tree tree;
    question asked;
    const explore_plan *plan;
    const explore_plan *of_measure[LIMIT_MEASURES]; /* NULL where it is not needed */
    const network *net;
} compilation;

static jani_model *compile_jani(network *net, compilation *job) {
    const json_t *given = member(job->members, "jani");
    if (json_is_object(given))
        return jani_compile(net, given);
    span text = network_source(net, job->members, "jani");
    if (!jani_tree_read(text, job->source, &job->tree))
        network_leave(net);
    return jani_compile(net, job->tree.root);
}

static bool wants_labels(const compilation *job) {
    return !job->asked.kind && member(job->members, "goal");
}

static void compile(network *net, void *context) {
    compilation *job = context;
    static const char *const unused[] = {"states", "actions", "terminal", "policy_formula"};
    for (size_t i = 0; i < sizeof unused / sizeof *unused; i++)
        if (member(job->members, unused[i]))
            refuse(net, (source_place){.source = unused[i]},
                   "\"%s\" does not go with a PRISM or JANI model", unused[i]);
    network_read_settings(net, job->members);
    jani_model *jani = member(job->members, "jani") ? compile_jani(net, job) : NULL;
    if (!jani) {
        span text = network_source(net, job->members, "prism");
        prism_compile(net, text.data, text.length);
    }
    question *asked = &job->asked;
    *asked = property_choose(net, jani, job->members, job->need, job->extras);
    if (!asked->kind && !net->rewards.count && !job->need->counts_exactly &&
        !asks_to_reach(job->members))
        refuse(net, (source_place){.source = "property"},
               "the model has no rewards, so it needs a \"property\", such as Pmax=? [F \"done\"]");
    expr_id stop = expr_binary(&net->graph, OP_OR, asked->goal, asked->avoid);
    job->net = net;
    for (uint32_t i = 0; i < structure_count(net); i++)
        if (structure_is_needed(net, i, job->members))
            job->of_measure[i] = explore_prepare(net, stop, net->rewards.items[i], &asked->goal, 1);
    job->plan = wants_labels(job)
                    ? explore_prepare(net, stop, asked->reward, net->labels.values.items,
                                      net->labels.values.count)
                    : explore_prepare(net, stop, asked->reward, &asked->goal, 1);
}

/* ---- The model. */

/* By variable. */
static json_t *first_state(const variables *by) {
    json_t *start = json_object();
    for (uint32_t i = 0; start && i < variables_count(by); i++) {
        const variable *one = variables_at(by, i);
        uint32_t position = variables_position(by, 0, one);
        label name = one->kind == VARIABLE_NAME ? variable_name(one, position) : (label){0};
        json_t *value = name.name ? json_stringn_nocheck(name.name, name.length)
                                  : json_real(variable_number(one, position));
        if (json_object_set_new_nocheck(start, one->name, value) != 0)
            json_decref(take(start));
    }
    return start;
}

static bool add_set(mdpd_model *sets, const char *name, const exploration *found, expr_id condition,
                    const bool *among, mdpd_error *error) {
    bool *members = explore_mark(found, condition, among, error);
    return members && model_add_state_set(sets, name, members, error);
}

/* The states to avoid need no set: they are terminal, and no goal. */
static bool mark_sets(const compilation *job, const exploration *found, const model_draft *draft,
                      mdpd_model *sets, mdpd_error *error) {
    if (question_has_goal(&job->asked))
        return add_set(sets, PROPERTY_GOAL, found, job->asked.goal, draft->terminal, error);
    const named_expressions *named = &job->net->labels;
    bool ok = true;
    for (uint32_t i = named->values.count; ok && wants_labels(job) && i-- > 0;)
        ok = add_set(sets, named->table.names.items[i], found, named->values.items[i], NULL, error);
    return ok;
}

/* Each takes a search of its own, which finds the same rows in the same order. */
static bool add_measures(const compilation *job, const watch *limits, model_draft *draft,
                         mdpd_error *error) {
    bool ok = true;
    for (uint32_t i = 0; ok && i < structure_count(job->net); i++) {
        if (!job->of_measure[i])
            continue;
        model_draft rows = {0};
        exploration found = {0};
        further_column *column = structure_add_column(job->net, i, draft, error);
        if ((ok = column && explore(job->of_measure[i], limits, &rows, &found, error))) {
            column->is_by_row = !rows.reward;
            column->values = rows.reward ? take(rows.reward) : take(rows.row_reward);
        }
        exploration_free(&found);
        draft_free(&rows);
    }
    return ok;
}

/* Only its sizes and labels. */
static mdpd_model *make_outline(model_draft *draft, mdpd_error *error) {
    mdpd_model *model = mem_new(mdpd_model, 1);
    if (model)
        *model = (mdpd_model){draft->n_states, draft->n_actions,
                              .state_labels = take(draft->state_labels),
                              .action_labels = take(draft->action_labels)};
    else
        mem_explain_failure(error);
    return model;
}

static bool build(document *request, const compilation *job, loaded_model *loaded) {
    mdpd_error *error = request->job.error;
    model_draft *draft = &request->draft;
    const model_need *need = job->need;
    solve_options options; /* a fault in one should not wait for the search */
    bool ok = options_read(request->members, NULL, false, true, &options, error);
    watch limits = definition_limits(need, options.solver.time_limit);
    draft->minimize = options.solver.minimize;
    draft->keep_outcomes = need->keep_outcomes;
    options_free(&options);

    exploration found = {0};
    mdpd_model sets = {0}; /* holds them until there is a model */
    ok = ok && add_measures(job, &limits, draft, error) &&
         explore(job->plan, &limits, draft, &found, error) &&
         mark_sets(job, &found, draft, &sets, error) && explore_name(&found, draft, error);
    loaded->extras.asked.n_initial = found.n_initial;
    exploration_free(&found);
    loaded->size = (model_size){draft->n_rows, draft->n_outcomes, false};
    if (ok)
        loaded->model = draft->n_outcomes > need->most_built
                            ? make_outline(draft, error)
                            : draft_build(draft, &(draft_place){0}, error);
    if (loaded->model)
        loaded->model->state_sets = take(sets.state_sets);
    state_sets_free(sets.state_sets);
    return loaded->model && structures_add_names(job->net, job->members, loaded->model, error);
}

static bool add_start(document *request, loaded_model *loaded) {
    if (loaded->extras.asked.n_initial > 1)
        return true;
    json_t *start = first_state(labels_variables(loaded->model->state_labels));
    return (json_object_set_new(loaded->extras.options, "start", start) == 0 ||
            fail_memory(request->job.error)) &&
           definition_lay_defaults(request, &loaded->extras);
}

static bool expand_network(document *request, const model_need *need, loaded_model *loaded) {
    mdpd_error *error = request->job.error;
    definition_extras *extras = &loaded->extras;
    loaded->is_expanded = true;
    if (!(extras->options = json_object()))
        return fail_memory(error);
    /* The network borrows their texts, and laying defaults under them makes new members. */
    json_t *members = json_incref(request->members);
    compilation job = {members, need, extras, .source = &request->job};
    network net;
    bool ok = network_compile(&net, compile, &job, error) &&
              property_set_options(&job.asked, members, extras, error) &&
              property_impose_options(request, extras) && build(request, &job, loaded) &&
              add_start(request, loaded);
    network_free(&net);
    jani_tree_free(&job.tree);
    json_decref(members);
    document_free_model(request);
    if (!ok && !*error->pointer && (error->code == MDPD_INVALID || error->line))
        snprintf(error->pointer, sizeof error->pointer, "/%s", loaded->form);
    return ok;
}

const model_form prism_form = {
    .name = "prism",
    .keys = (const char *const[]){"prism", "parameters", "property", "properties", NULL},
    .expand = expand_network};

const model_form jani_form = {
    .name = "jani",
    .keys = (const char *const[]){"jani", "parameters", "property", "properties", NULL},
    .expand = expand_network};
