#include "api/scenario.h"

#include "base/clock.h"
#include "base/memory.h"
#include "formats/json/body.h"
#include "formats/npz/npz.h"
#include "formats/values.h"
#include "model/column.h"
#include "report/problem.h"
#include "report/text.h"

/* ---- Reading. */

/* From a JSON body a scenario is still text (json_take_texts); from a query it is an object. */
static bool read_changes(const json_t *given, document *changes) {
    mdpd_error *error = changes->job.error;
    span text = value_span(given);
    if (!json_is_object(given) && !(text.data && span_starts_with(text, "{")))
        return fail(error, MDPD_INVALID, "a scenario is an object, such as {\"gamma\": 0.9}");
    buffer bytes = {0};
    bool ok = ((text.data ? buffer_append(&bytes, text.data, text.length)
                          : text_append_json(&bytes, json_incref((json_t *)given))) ||
               fail_memory(error)) &&
              document_read_json(changes, &bytes);
    buffer_free(&bytes);
    return ok;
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

bool scenario_read(const scenario_base *base, uint32_t index, const api_request *request,
                   api_input *input, mdpd_error *error) {
    bool ok = input_open(input, base->operation, request, error);
    input->body.expects_rows = base->model && strcmp(base->model->form, rows_form.name) == 0;
    document *changes = &input->body;
    /* With no members of its own it would use the very object that the other threads do. */
    return ok &&
           (!json_is_array(base->scenarios) ||
            read_changes(json_array_get(base->scenarios, index), changes)) &&
           stacks_read(base->stacks, index, changes) && check_changes(changes) &&
           (changes->members || (changes->members = json_object()) || fail_memory(error));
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

void scenario_memory_free(scenario_memory *last) {
    scenario_forget_expansion(last);
    mem_free(take(last->values));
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

/* A variation's rewards and bounds are a little rougher than those of an expansion of its own. */
static bool needs_own_expansion(const trial *run) {
    const mdpd_options *options = &run->input.options.solver;
    return !options->horizon && (options->criterion != MDPD_DISCOUNTED || options->gamma == 1);
}

/* Constraints that can only just be met may be refused, too. */
static bool may_be_too_rough(const scenario_outcome *outcome) {
    return outcome->status == MDPD_PRECISION_LIMIT || outcome->fault == MDPD_INVALID;
}

/* False, with nothing written, where a variation has not sufficed. */
static bool try_scenario(trial *run, uint32_t index, const char *skipped, scenario_memory *last,
                         scenario_output *out) {
    const scenario_base *base = run->base;
    const scenario_changes *known = scenario_read_already(last, index);
    size_t text_before = out->text.bytes.length, arrays_before = out->arrays.bytes.length;
    api_input *input = &run->input;
    mdpd_error error;
    run->request.max_solve_time = fmax(0, base->deadline - run->began);
    bool ok = known ? input_open(input, base->operation, &run->request, &error)
                    : scenario_read(base, index, &run->request, input, &error);
    if (known) {
        input->body.members = json_incref(known->members);
        input->body.keys_given = known->keys_given;
    }
    run->own = json_incref(input->body.members);
    ok = ok && input_inherit(input, base->members) &&
         (!skipped || fail(&error, MDPD_ABANDONED, "%s", skipped)) &&
         scenario_find_model(base, index, input, last) &&
         input_read_options(input, base->operation);
    bool is_variation = ok && last->varied && index != last->first_ahead;
    bool suffices = !is_variation || !needs_own_expansion(run);
    if (suffices && !(ok && find_initial_values(base, input, run->own) && operate(run, last, out)))
        report(run, index, &out->text);
    if (is_variation && may_be_too_rough(&run->outcome)) {
        suffices = false;
        out->text.bytes.length = text_before;
        out->arrays.bytes.length = arrays_before;
    }
    json_decref(run->own);
    input_close(input, false);
    return suffices;
}

scenario_outcome scenario_run(const scenario_base *base, uint32_t index, const char *skipped,
                              scenario_memory *last, scenario_output *out) {
    for (trial run;; scenario_forget_expansion(last), last->varies_in_vain = true) {
        run.base = base; /* not zeroed: its input is large */
        run.request = base->request;
        run.began = clock_seconds();
        run.outcome = (scenario_outcome){0};
        if (try_scenario(&run, index, skipped, last, out))
            return run.outcome;
    }
}
