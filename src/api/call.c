/* What comes before and after each operation's own work. */
#include "api/outlook.h"
#include "api/scenario.h"
#include "base/clock.h"
#include "formats/measures.h"

#include <stdio.h>

api_call call_open(const api_operation *operation, const api_input *input) {
    const api_request *request = input->request;
    const loaded_model *loaded = input_model(input);
    api_call call = {.operation = operation->name,
                     .model = input_posed_model(input),
                     .loaded = loaded,
                     .members = input->body.members,
                     .options = input->options.solver,
                     .start = &input->options.start,
                     .answer = {.outline.limit = request->max_answer,
                                .states = states_of(loaded->model),
                                .actions = actions_of(loaded->model),
                                .at = input->options.at,
                                .n_at = input->options.n_at},
                     .no_table = operation->has_table ? NULL : reply_not_by_state,
                     .input = input};
    if (!call.no_table && call.options.nature_model)
        call.no_table = "a table by state has no place for nature_rows";
    call.options.monitor = request->monitor;
    double spent = request->timed_from ? clock_seconds() - request->timed_from : 0;
    call.options.time_limit =
        fmin(fmax(0, call.options.time_limit - spent), request->max_solve_time);
    write_open(&call.answer.outline, '{');
    return call;
}

bool call_expect(const api_call *call, double bytes, mdpd_error *error) {
    reply_format format;
    return (call->only_checks ||
            reply_choose(call->input->request->accept, call->no_table, &format, error)) &&
           writer_expect(&call->answer.outline, bytes, error);
}

static bool is_stop_requested(const api_call *call, mdpd_status status) {
    const mdpd_options *asked = &call->input->options.solver;
    const api_request *request = call->input->request;
    bool is_own_time =
        call->options.time_limit < request->max_solve_time ||
        (isfinite(asked->time_limit) && asked->time_limit <= request->max_solve_time);
    return status == MDPD_CANCELLED || (status == MDPD_TIME_LIMIT && is_own_time) ||
           (status == MDPD_ITERATION_LIMIT && asked->max_iterations);
}

/* To the nanosecond, as the clock is. */
static void write_seconds(writer *out, const char *key, double seconds) {
    write_number(write_key(out, key), round(seconds * 1e9) / 1e9);
}

void write_timing(writer *out, double queue, double read, double solve) {
    write_open(write_key(out, "timing"), '{');
    write_seconds(out, "queue", queue);
    write_seconds(out, "read", read);
    write_seconds(out, "solve", solve);
    write_close(out, '}');
}

static void write_suspects(writer *out, const loaded_model *loaded, api_reply *reply) {
    const labels *states = loaded->model->state_labels;
    snprintf(reply->doubt, sizeof reply->doubt, "nothing leads to state %s; is it %s, misspelt?",
             labels_text(states, loaded->suspects.list->state).text,
             labels_text(states, loaded->suspects.list->resembles).text);
    write_open(out, '[');
    for (uint32_t i = 0; i < loaded->suspects.count; i++) {
        write_open(out, '{');
        write_label_at(write_key(out, "state"), states, loaded->suspects.list[i].state);
        write_label_at(write_key(out, "resembles"), states, loaded->suspects.list[i].resembles);
        write_close(out, '}');
    }
    write_close(out, ']');
}

static bool is_ignored(const api_call *call, label name) {
    span text = {name.name, name.length};
    uint32_t measure = model_find_measure(call->model, name.name, name.length);
    return measure == LABEL_MISSING ||
           (!outlook_reports(call, measure) && !request_names_measure(call->members, text));
}

static void write_ignored_columns(writer *out, const api_call *call) {
    const labels *names = call->loaded->ignored_columns;
    bool any = false;
    for (uint32_t i = 0; i < labels_count(names); i++) {
        if (!is_ignored(call, labels_at(names, i)))
            continue;
        if (!any)
            write_open(write_key(out, "ignored_columns"), '[');
        any = true;
        write_label_at(out, names, i);
    }
    if (any)
        write_close(out, ']');
}

bool fail_shutting_down(mdpd_error *error) {
    return fail(error, MDPD_ABANDONED,
                "the server is shutting down, and stopped before it had the answer: try again");
}

bool call_finish(api_call *call, mdpd_status status, mdpd_error *error) {
    const api_request *request = call->input->request;
    const loaded_model *loaded = input_model(call->input);
    writer *out = &call->answer.outline;
    if (status == MDPD_CANCELLED && request->fails_if_cancelled)
        return fail_shutting_down(error);
    call->answer.status = status;
    call->reply->is_stop_requested = is_stop_requested(call, status);
    if (status != MDPD_OPTIMAL)
        write_bool(write_key(out, "stop_requested"), call->reply->is_stop_requested);
    answer_add_labels(&call->answer);
    if (loaded->ignored_columns)
        write_ignored_columns(out, call);
    if (loaded->suspects.count)
        write_suspects(write_key(out, "suspect_states"), loaded, call->reply);
    write_timing(out, request->queue_seconds, call->read_seconds, call->solve_seconds);
    if (call->output)
        return scenario_deliver(call, error);
    return reply_write(&call->answer, call->no_table, request, call->reply, error);
}
