#include "fuzz/trial.h"

#include "base/memory.h"
#include "base/team.h"
#include "formats/text.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BUDGET = 64 << 20,
    MAX_BODY = 1 << 20,
    MAX_ANSWER = 1 << 20,
    POLLS_BEFORE_CANCELLING = 100 /* rather than a clock, so that a finding can be repeated */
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

static void check_answer(const api_reply *reply) {
    if (reply->content_encoding || strcmp(reply->content_type, "application/json") != 0)
        return;
    int flags = JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES;
    json_t *answer = json_loadb(reply->body.data, reply->body.length, flags, NULL);
    require(answer != NULL, "the answer is JSON");
    const json_t *values = json_object_get(answer, "values");
    for (size_t i = 0; i < json_array_size(values); i++)
        require(!json_is_null(json_array_get(values, i)), "no value is NaN");
    json_decref(answer);
}

static void check_refusal(const mdpd_error *error) {
    require(error->code != MDPD_OK && error->code != MDPD_INTERNAL, "the fault is the request's");
    require(error->code != MDPD_BUSY, "a request that is alone is never told to try again");
    require(*error->detail, "a refusal has words");
    require(!*error->pointer || *error->pointer == '/', "a pointer starts with a slash");
}

void trial_run(const char *operation, api_request request, span body) {
    mem_set_budget(BUDGET);
    team_set_cores(1);
    unsigned polls = 0;
    request.max_body = MAX_BODY;
    request.max_answer = MAX_ANSWER;
    request.max_solve_time = 1;
    request.monitor = (mdpd_monitor){.cancelled = has_run_long, .context = &polls};
    size_t held = mem_used();
    require(buffer_append(&request.body, body.data, body.length), "the body fits");

    api_reply reply;
    mdpd_error error = {0};
    const api_operation *chosen =
        operation ? api_find_operation(operation) : api_requested_operation(&request, &error);
    if (chosen && api_run(chosen, &request, &reply, &error)) {
        check_answer(&reply);
        buffer_free(&reply.body);
    } else {
        check_refusal(&error);
    }
    buffer_free(&request.body);
    require(mem_used() == held, "all memory returns to the budget");
}

span trial_cut(span *text, const char *mark) {
    const char *found = memmem(text->data, text->length, mark, strlen(mark));
    span before = {text->data, found ? (size_t)(found - text->data) : text->length};
    *text = span_after(*text, before.length + (found ? strlen(mark) : 0));
    return before;
}
