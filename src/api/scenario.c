#include "api/scenario.h"

#include "base/clock.h"
#include "base/memory.h"
#include "formats/json/body.h"
#include "formats/values.h"
#include "model/column.h"
#include "report/problem.h"

/* ---- Reading. */

static int append_dumped(const char *text, size_t length, void *bytes) {
    return buffer_append(bytes, text, length) ? 0 : -1;
}

/* From a JSON body a scenario is still text (json_take_texts); from a query it is an object. */
static bool read_changes(const json_t *given, document *changes) {
    mdpd_error *error = changes->job.error;
    span text = value_span(given);
    if (!json_is_object(given) && !(text.data && span_starts_with(text, "{")))
        return fail(error, MDPD_INVALID, "a scenario is an object, such as {\"gamma\": 0.9}");
    buffer bytes = {0};
    bool ok = ((text.data ? buffer_append(&bytes, text.data, text.length)
                          : json_dump_callback(given, append_dumped, &bytes, 0) == 0) ||
               fail_memory(error)) &&
              document_read_json(changes, &bytes);
    buffer_free(&bytes);
    /* With none of its own it would use the very object that the other threads do. */
    return ok && (changes->members || (changes->members = json_object()) || fail_memory(error));
}

static bool check_changes(const document *changes) {
    static const char *const of_the_batch[] = {"model", "operation", "scenarios", NULL};
    const char *key = key_of_a_fixed_part(changes->keys_given);
    for (const char *const *other = of_the_batch; !key && *other; other++)
        key = key_as_given(changes->keys_given, *other);
    return !key || fail_in(changes->job.error, PATH(key),
                           "a scenario cannot change \"%s\"; it may give options, \"parameters\" "
                           "and \"rewards\"",
                           key);
}

/* ---- Writing. */

/* The lists that the scenario itself gives, and every other parameter. */
static void write_parameters(writer *out, const json_t *given, const json_t *all) {
    const char *name;
    json_t *value;
    write_open(out, '{');
    json_object_foreach ((json_t *)all, name, value)
        if (!json_is_array(value) && !json_is_array(json_object_get(given, name)))
            write_tree(write_any_key(out, span_of(name)), value);
    json_object_foreach ((json_t *)given, name, value)
        if (json_is_array(value))
            write_tree(write_any_key(out, span_of(name)), value);
    write_close(out, '}');
}

/* What tells it from the others, so that its answer can stand alone as rows of a table. */
static void write_scenario(writer *out, const json_t *own, const api_input *input) {
    const json_t *parameters = input_model(input)->extras.parameters;
    const char *key;
    json_t *value;
    parameters = parameters ? parameters : member(input->body.members, "parameters");
    write_open(write_key(out, "scenario"), '{');
    if (json_object_size(parameters) || json_is_object(member(own, "parameters")))
        write_parameters(write_key(out, "parameters"), member(own, "parameters"), parameters);
    json_object_foreach ((json_t *)own, key, value)
        if (!json_is_array(value) && strcmp(key, "parameters") != 0 && strcmp(key, "include") != 0)
            write_tree(write_key(out, key), value);
    write_close(out, '}');
}

/* A fault in what the scenario itself gave lies below it. */
static void point_below(const document *changes, const json_t *own, uint32_t index,
                        mdpd_error *error) {
    char key[sizeof error->pointer], inner[sizeof error->pointer];
    const char *rest = error->pointer + (*error->pointer == '/');
    snprintf(key, sizeof key, "%.*s", (int)strcspn(rest, "/"), rest);
    request_key known;
    if (*key && key_find(span_of(key), changes->operation_keys, &known) &&
        !(changes->keys_given & known.bit) && !json_object_get(own, known.meaning))
        return;
    memcpy(inner, error->pointer, sizeof inner);
    snprintf(error->pointer, sizeof error->pointer, "/scenarios/%u%.200s", index, inner);
}

static void write_problem(writer *out, const mdpd_error *error, const json_t *own,
                          const api_input *input) {
    json_t *problem = problem_to_json(problem_status(error->code), error), *value;
    const char *key;
    out->out_of_memory |= !problem;
    write_open(out, '{');
    write_scenario(out, own, input);
    json_object_foreach (problem, key, value)
        write_tree(write_key(out, key), value);
    write_close(out, '}');
    json_decref(problem);
}

/* ---- Running. */

/* Only where the start changes nothing but the time taken: the textbook algorithms and a cap on the
 * iterations show the way to the answer, and without a discount the values may be infinite. */
static bool may_start_warm(const mdpd_options *options) {
    return options->algorithm == MDPD_AUTO && options->criterion == MDPD_DISCOUNTED &&
           options->gamma < 1 && !options->max_iterations && !options->initial_values;
}

static bool find_initial_values(const scenario_base *base, api_input *input, const json_t *own) {
    if (!base->initial_values || json_object_get(own, "initial_values"))
        return input_warm_start(input);
    input->options.solver.initial_values = base->initial_values;
    return true;
}

/* Whether `one` has nothing that could change an expansion, parameters aside, that `other` lacks.
 */
static bool expands_within(const json_t *one, const json_t *other) {
    static const char *const harmless[] = {
        "parameters",     "gamma",      "discount_rate",  "tolerance", "algorithm",
        "max_iterations", "time_limit", "initial_values", "at",        "include",
        "track",          "seed",       "description",    "title",     NULL};
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)one, key, value) {
        const char *const *word = harmless;
        while (*word && strcmp(*word, key) != 0)
            word++;
        if (!*word && !json_equal(value, json_object_get(other, key)))
            return false;
    }
    return true;
}

static void forget_expansion(scenario_memory *last) {
    loaded_model_free(&last->expanded);
    json_decref(take(last->members));
}

void scenario_memory_free(scenario_memory *last) {
    forget_expansion(last);
    mem_free(take(last->values));
}

static bool find_model(const scenario_base *base, api_input *input, scenario_memory *last) {
    json_t *members = input->body.members;
    if ((input->lent = base->model))
        return input_make_model(input, base->operation, INPUT_TO_RUN, NULL);
    expansion_memo memo = {.parsed = base->parsed.syntax,
                           .parameters = member(last->members, "parameters")};
    const json_t *parameters = member(members, "parameters");
    if (last->members && expands_within(members, last->members) &&
        expands_within(last->members, members) && !key_as_given(input->body.keys_given, "rewards"))
        memo.model = &last->expanded.model;
    if (memo.model && (parameters == memo.parameters || json_equal(parameters, memo.parameters))) {
        input->lent = &last->expanded;
        return input_inherit(input, last->expanded.extras.options);
    }
    json_incref(members);
    bool ok = input_make_model(input, base->operation, INPUT_TO_RUN, &memo);
    forget_expansion(last);
    /* One with no rows holds the state of its own solve, and a property may depend on any option.
     */
    if (ok && input->own.model->next && base->parsed.form == &formulas_form) {
        last->members = take(members);
        last->expanded = input->own;
        input->own = (loaded_model){0};
        input->lent = &last->expanded;
    }
    json_decref(members);
    return ok;
}

typedef struct trial {
    const scenario_base *base;
    api_request request;
    api_input input;
    json_t *own; /* the members that the scenario itself gives */
    double began;
    scenario_outcome outcome;
} trial;

bool scenario_deliver(api_call *call, mdpd_error *error) {
    scenario_output *out = call->output;
    writer *outline = &call->answer.outline;
    call->reply->status = call->answer.status;
    write_close(outline, '}');
    if (!writer_check(outline, error))
        return false;
    write_raw(&out->text, span_of(","));
    if (out->detaches)
        answer_detach(&call->answer, &out->text, &out->arrays);
    else
        answer_to_json(&call->answer, &out->text);
    return true;
}

static bool operate(trial *run, scenario_memory *last, scenario_output *out) {
    const scenario_base *base = run->base;
    api_reply reply = {0};
    double now = clock_seconds(), *found = NULL;
    /* call_finish tells the caller's own limit from the server's by this. */
    run->request.max_solve_time = base->is_own_deadline ? INFINITY : fmax(0, base->deadline - now);
    api_call call = call_open(base->operation, &run->input);
    call.reply = &reply;
    call.output = out;
    call.read_seconds = now - run->began;
    call.options.time_limit = fmin(call.options.time_limit, fmax(0, base->deadline - now));
    if (may_start_warm(&call.options)) {
        call.found_values = &found;
        call.options.initial_values = last->n_values == call.model->n_states ? last->values : NULL;
    }
    call.answer.omits_history = !member(call.members, "track");
    write_scenario(&call.answer.outline, run->own, &run->input);
    bool ok = base->operation->run(&call, run->input.body.job.error);
    run->outcome =
        (scenario_outcome){MDPD_OK, reply.status, reply.is_stop_requested, call.solve_seconds};
    mem_free(last->values);
    last->values = found;
    last->n_values = found && reply.status == MDPD_OPTIMAL ? call.model->n_states : 0;
    answer_free(&call.answer);
    return ok;
}

static void report(trial *run, uint32_t index, writer *out) {
    const document *changes = &run->input.body;
    mdpd_error *error = changes->job.error;
    run->outcome.fault = error->code;
    loaded_locate_option(input_model(&run->input), changes->members, error);
    key_respell_pointer(member(run->own, "gamma") ? changes->keys_given : run->base->keys_given,
                        error);
    point_below(changes, run->own, index, error);
    write_problem(out, error, run->own, &run->input);
}

scenario_outcome scenario_run(const scenario_base *base, uint32_t index, const char *skipped,
                              scenario_memory *last, scenario_output *out) {
    trial run = {base, base->request, .began = clock_seconds()};
    api_input *input = &run.input;
    mdpd_error error;
    run.request.max_solve_time = fmax(0, base->deadline - run.began);
    bool ok = input_open(input, base->operation, &run.request, &error);
    input->body.expects_rows = base->model && strcmp(base->model->form, rows_form.name) == 0;
    ok = ok && read_changes(json_array_get(base->scenarios, index), &input->body) &&
         check_changes(&input->body);
    run.own = json_incref(input->body.members);
    if (!(ok && input_inherit(input, base->members) &&
          (!skipped || fail(&error, MDPD_ABANDONED, "%s", skipped)) &&
          find_model(base, input, last) && input_read_options(input, base->operation) &&
          find_initial_values(base, input, run.own) && operate(&run, last, out)))
        report(&run, index, &out->text);
    json_decref(run.own);
    input_close(input, false);
    return run.outcome;
}
