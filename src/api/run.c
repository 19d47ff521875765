/* The steps that every operation shares: read the request, and run. */
#include "api/batch.h"
#include "api/input.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/team.h"
#include "formats/body.h"
#include "model/column.h"

static bool run(const api_operation *operation, const api_input *input, double began,
                api_reply *reply, mdpd_error *error) {
    api_call call = call_open(operation, input);
    call.reply = reply;
    call.read_seconds = clock_seconds() - began;
    bool ok = operation->run(&call, error);
    answer_free(&call.answer);
    return ok;
}

void request_begin(const api_request *request) {
    size_t held = request->body.capacity;
    for (size_t i = 0; i < request->n_parts; i++)
        held += request->parts[i].bytes.capacity;
    mem_begin_request(held);
}

static double begin(const api_request *request, api_reply *reply) {
    if (reply)
        *reply = (api_reply){0};
    request_begin(request);
    mem_open_credit();
    team_enter();
    return clock_seconds();
}

static void end(api_request *request, api_input *input, bool ok) {
    buffer_free(&request->body);
    input_close(input, !ok);
    team_leave();
    mem_close_credit();
}

static bool run_batch(api_request *request, api_reply *reply, mdpd_error *error) {
    *reply = (api_reply){0};
    team_enter();
    api_batch *batch = api_batch_open(request, error);
    bool ok = batch && api_batch_reply(batch, reply, error);
    api_batch_close(batch);
    team_leave();
    return ok;
}

bool api_run(const api_operation *operation, api_request *request, api_reply *reply,
             mdpd_error *error) {
    if (operation == &batch_operation)
        return run_batch(request, reply, error);
    double start = begin(request, reply);
    api_input input;
    reply_format format;
    bool ok = input_open(&input, operation, request, error) &&
              reply_choose(request->accept, operation->has_table ? NULL : reply_not_by_state,
                           &format, error) &&
              input_read(&input, operation, &request->body, INPUT_TO_RUN) &&
              input_warm_start(&input) && run(operation, &input, start, reply, error);
    end(request, &input, ok);
    return ok;
}

static api_model *keep(api_input *input, mdpd_error *error) {
    api_model *kept = mem_new(api_model, 1);
    if (!kept) {
        mem_explain_failure(error);
        return NULL;
    }
    document *body = &input->body;
    *kept = (api_model){input->own, take(body->members), body->job.reserved};
    input->own = (loaded_model){0};
    body->job.reserved = 0;
    json_object_del(kept->members, "operation");
    /* Other parameters may give other defaults, so each request finds them anew. */
    const char *key;
    json_t *given;
    json_object_foreach (kept->loaded.extras.options, key, given)
        if (json_object_get(kept->members, key) == given)
            json_object_del(kept->members, key);
    return kept;
}

api_model *api_model_read(api_request *request, api_reply *summary, mdpd_error *error) {
    double start = begin(request, summary);
    request->accept = request->accept_encoding = NULL; /* the summary is stored as plain JSON */
    api_input input;
    bool ok = input_open(&input, &validate_operation, request, error) &&
              input_read(&input, &validate_operation, &request->body, INPUT_TO_STORE) &&
              (!input.stored || fail_at(error, "/model", "this model is stored already")) &&
              (!summary || run(&validate_operation, &input, start, summary, error));
    api_model *kept = ok ? keep(&input, error) : NULL;
    if (!kept && summary)
        buffer_free(&summary->body);
    end(request, &input, kept != NULL);
    return kept;
}

size_t api_model_bytes(const api_model *model) {
    return model_bytes(model->loaded.model) + model->reserved;
}

void api_model_free(api_model *model) {
    if (!model)
        return;
    loaded_model_free(&model->loaded);
    json_decref(model->members);
    mem_unreserve(model->reserved);
    mem_free(model);
}
