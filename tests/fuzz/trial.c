#include "fuzz/trial.h"

#include "base/memory.h"
#include "base/team.h"
#include "formats/slices.h"
#include "formats/text.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BUDGET = 64 << 20,
    MAX_BODY = 1 << 20,
    MAX_ANSWER = 1 << 20,
    POLLS_BEFORE_CANCELLING = 150 /* rather than a clock, so that a finding can be repeated */
};

static void require(bool holds, const char *claim) {
    if (!holds) {
        fprintf(stderr, "not so: %s\n", claim);
        abort();
    }
}

static bool has_run_long(void *polls) {
    return ++*(unsigned *)polls > POLLS_BEFORE_CANCELLING;
}

/* As when it is a job's result. */
static void check_rewritten(const api_reply *reply, const char *accept) {
    api_request request = {.accept = accept, .max_answer = MAX_ANSWER};
    api_reply again;
    mdpd_error error;
    require(buffer_append(&request.body, reply->body.data, reply->body.length), "the answer fits");
    require(api_reply_with_stored(&request, &again, &error) || error.code == MDPD_TOO_LARGE ||
                error.code == MDPD_NOT_ACCEPTABLE,
            "an answer can be read back");
    buffer_free(&again.body);
}

static void check_answer(const api_reply *reply) {
    if (reply->content_encoding || strcmp(reply->content_type, "application/json") != 0)
        return;
    int flags = JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES;
    json_t *answer = json_loadb(reply->body.data, reply->body.length, flags, NULL);
    require(answer != NULL, "the answer is JSON");
    const json_t *values = json_object_get(answer, "values");
    bool may_lack_policy = json_object_get(answer, "shadow_prices") &&
                           json_is_false(json_object_get(answer, "converged")) &&
                           json_is_null(json_object_get(answer, "error_bound"));
    for (size_t i = 0; !may_lack_policy && i < json_array_size(values); i++)
        require(!json_is_null(json_array_get(values, i)), "no value is NaN");
    json_decref(answer);
    check_rewritten(reply, "text/csv");
    check_rewritten(reply, "application/x-npz");
}

static void check_refusal(const mdpd_error *error) {
    require(error->code != MDPD_OK && error->code != MDPD_INTERNAL, "the fault is the request's");
    require(error->code != MDPD_BUSY, "a request that is alone is never told to try again");
    require(*error->detail, "a refusal has words");
    require(!*error->pointer || *error->pointer == '/', "a pointer starts with a slash");
}

typedef struct outcome {
    api_reply reply;
    mdpd_error error;
    unsigned polls;
} outcome;

static void run(const char *operation, api_request request, span body, outcome *result) {
    request.max_body = MAX_BODY;
    request.max_answer = MAX_ANSWER;
    request.max_solve_time = 10;
    request.monitor = (mdpd_monitor){.cancelled = has_run_long, .context = &result->polls};
    require(buffer_append(&request.body, body.data, body.length), "the body fits");
    const api_operation *chosen = operation ? api_find_operation(operation)
                                            : api_requested_operation(&request, &result->error);
    if (chosen && api_run(chosen, &request, &result->reply, &result->error))
        check_answer(&result->reply);
    else
        check_refusal(&result->error);
    buffer_free(&request.body);
}

static span before_timing(const api_reply *reply) {
    span text = {reply->body.data, reply->body.length};
    return trial_cut(&text, "\"timing\"");
}

/* Reading ahead may come to a bad index before an earlier fault, and nests one level less. */
static bool may_differ(const outcome *result, span body) {
    return result->polls > POLLS_BEFORE_CANCELLING || result->error.code == MDPD_TOO_LARGE ||
           strstr(result->error.detail, "an index is") || result->reply.content_encoding ||
           memmem(body.data, body.length, "time_limit", strlen("time_limit"));
}

static bool agree(const outcome *a, const outcome *b) {
    if (!a->reply.body.data || !b->reply.body.data)
        return a->error.code == b->error.code && a->error.line == b->error.line &&
               !strcmp(a->error.detail, b->error.detail) &&
               !strcmp(a->error.pointer, b->error.pointer);
    span first = before_timing(&a->reply), second = before_timing(&b->reply);
    return first.length == second.length && !memcmp(first.data, second.data, first.length);
}

static void compare_with_slices(const char *operation, api_request request, span body,
                                const outcome *whole) {
    outcome sliced = {0};
    slices_set_size(1 + body.length % 48);
    run(operation, request, body, &sliced);
    slices_set_size(0);
    require(may_differ(whole, body) || may_differ(&sliced, body) || agree(whole, &sliced),
            "a body reads the same in slices");
    buffer_free(&sliced.reply.body);
}

void trial_run(const char *operation, api_request request, span body) {
    mem_set_budget(BUDGET);
    team_set_cores(1);
    size_t held = mem_used();
    outcome whole = {0};
    run(operation, request, body, &whole);
    if (operation && !span_starts_with(body, "PK"))
        compare_with_slices(operation, request, body, &whole);
    buffer_free(&whole.reply.body);
    require(mem_used() == held, "all memory returns to the budget");
}

span trial_cut(span *text, const char *mark) {
    const char *found = memmem(text->data, text->length, mark, strlen(mark));
    span before = {text->data, found ? (size_t)(found - text->data) : text->length};
    *text = span_after(*text, before.length + (found ? strlen(mark) : 0));
    return before;
}
