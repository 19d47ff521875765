/* POST /solve and the other operations, and the progress of those that are in hand. */
#include "base/error.h"
#include "http/endpoints/endpoints.h"
#include "jobs/stored.h"

#include <math.h>
#include <string.h>

static bool should_stop(void *call) {
    return task_should_stop(&((exchange *)call)->work);
}

/* By the first iteration the body has been freed. */
static void note_progress(void *context, const mdpd_step *step, double target) {
    exchange *call = context;
    call->progress.error_bound = step->error_bound;
    call->progress.target = target;
    call->progress.iteration = step->iteration;
    if (!call->work.on_trial)
        upload_return_share(&call->body, call->host);
}

static void note_expansion(void *call, double share) {
    ((exchange *)call)->progress.expanded = share;
}

static void note_scenarios(void *call, uint32_t done, uint32_t count) {
    ((exchange *)call)->progress.scenarios_done = done;
    ((exchange *)call)->progress.scenarios = count;
}

bool handle_operation(exchange *call) {
    api_request request;
    api_reply answer = {0};
    bool answered = exchange_request(call, &request);
    request.monitor = (mdpd_monitor){should_stop, note_progress, call};
    request.expanding = note_expansion;
    request.counting = note_scenarios;
    request.fails_if_cancelled = true;
    answered = answered && stored_run(call->host->models, &call->work, call->operation, &request,
                                      &answer, &call->error);
    request_free(&request);
    call->reply.body = answer.body;
    call->reply.content_type = answer.content_type;
    call->reply.content_encoding = answer.content_encoding;
    return answered;
}

static json_t *bound_or_null(double bound) {
    return isfinite(bound) ? json_real(bound) : json_null();
}

static json_t *describe(const operation_progress *now) {
    if (now->scenarios)
        return json_pack("{sIsI}", "scenarios_done", (json_int_t)now->scenarios_done, "scenarios",
                         (json_int_t)now->scenarios);
    if (now->iteration)
        return json_pack("{sIsoso}", "iteration", (json_int_t)now->iteration, "error_bound",
                         bound_or_null(now->error_bound), "tolerance", bound_or_null(now->target));
    return now->expanded ? json_pack("{sf}", "expanded", (double)now->expanded) : json_object();
}

bool handle_progress(exchange *call) {
    const exchange *other;
    LIST_FOREACH(other, &call->host->operations, link) {
        if (strcmp(other->request_id, call->argument) == 0)
            return reply_json(call, describe(&other->progress));
    }
    return fail(&call->error, MDPD_NOT_FOUND,
                "this server has no operation in hand with that X-Request-Id");
}
