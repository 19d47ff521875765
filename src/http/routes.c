#include "http/routes.h"

#include "base/error.h"

#include <string.h>

static bool handle_preflight(exchange *call) {
    call->reply.status = MHD_HTTP_NO_CONTENT;
    return true;
}

static const route operations = {"POST", NULL, handle_operation, ON_WORKER, FOR_TOKEN, true, false};
static const route preflight = {"OPTIONS", "*", handle_preflight, ON_NETWORK, FOR_ANYONE,
                                false,     true};

// clang-format off
static const route routes[] = {
    /* method  path                 handler               thread      access      body   routine */
    {"GET",    "/progress/{id}",    handle_progress,      ON_NETWORK, FOR_TOKEN,  false, true},
    {"POST",   "/jobs",             handle_add_job,       ON_CLERK,   FOR_TOKEN,  true,  false},
    {"GET",    "/jobs",             handle_list_jobs,     ON_CLERK,   FOR_TOKEN,  false, false},
    {"GET",    "/jobs/{id}",        handle_get_job,       ON_CLERK,   FOR_TOKEN,  false, false},
    {"DELETE", "/jobs/{id}",        handle_delete_job,    ON_CLERK,   FOR_TOKEN,  false, false},
    {"GET",    "/jobs/{id}/result", handle_get_result,    ON_CLERK,   FOR_TOKEN,  false, false},
    {"GET",    "/jobs/{id}/events", handle_job_events,    ON_CLERK,   FOR_KEY,    false, false},
    {"POST",   "/jobs/{id}/cancel", handle_cancel_job,    ON_CLERK,   FOR_TOKEN,  false, false},
    {"POST",   "/models",           handle_add_model,     ON_WORKER,  FOR_TOKEN,  true,  false},
    {"GET",    "/models",           handle_list_models,   ON_CLERK,   FOR_TOKEN,  false, false},
    {"GET",    "/models/{id}",      handle_get_model,     ON_CLERK,   FOR_TOKEN,  false, false},
    {"DELETE", "/models/{id}",      handle_delete_model,  ON_CLERK,   FOR_TOKEN,  false, false},
    {"GET",    "/metrics",          handle_metrics,       ON_NETWORK, FOR_TOKEN,  false, true},
    {"GET",    "/healthz",          handle_health,        ON_NETWORK, FOR_ANYONE, false, true},
    {"GET",    "/readyz",           handle_readiness,     ON_NETWORK, FOR_ANYONE, false, true},
    {"GET",    "/",                 handle_index,         ON_NETWORK, FOR_ANYONE, false, true},
    {"GET",    "/web/{path}",       handle_web_file,      ON_NETWORK, FOR_ANYONE, false, true},
    {"GET",    "/openapi.yaml",     handle_description,   ON_NETWORK, FOR_ANYONE, false, true},
    {"GET",    "/openapi.json",     handle_description,   ON_NETWORK, FOR_ANYONE, false, true},
    {"GET",    "/examples",         handle_list_examples, ON_NETWORK, FOR_ANYONE, false, true},
    {"GET",    "/examples/{name}",  handle_example,       ON_NETWORK, FOR_ANYONE, false, true},
};
// clang-format on

enum {
    N_ROUTES = sizeof routes / sizeof *routes
};

static bool matches(const char *pattern, exchange *call) {
    size_t fixed = strcspn(pattern, "{");
    if (!pattern[fixed])
        return strcmp(pattern, call->path) == 0;
    if (strncmp(pattern, call->path, fixed) != 0)
        return false;
    const char *argument = call->path + fixed;
    size_t length = strcspn(argument, strcmp(pattern + fixed, "{path}") == 0 ? "" : "/");
    if (!length || strcmp(strchr(pattern, '}') + 1, argument + length) != 0)
        return false;
    snprintf(call->argument, sizeof call->argument, "%.*s", (int)length, argument);
    return true;
}

static void allow(exchange *call, const char *method) {
    size_t length = strlen(call->reply.allow);
    snprintf(call->reply.allow + length, sizeof call->reply.allow - length, "%s%s%s",
             length ? ", " : "", method, strcmp(method, "GET") == 0 ? ", HEAD" : "");
}

/* Lists the path's methods in the reply. False if it has none. */
static bool list_methods(exchange *call) {
    if (call->operation)
        allow(call, operations.method);
    for (size_t i = 0; i < N_ROUTES; i++)
        if (matches(routes[i].path, call))
            allow(call, routes[i].method);
    if (!*call->reply.allow)
        return false;
    allow(call, preflight.method);
    return true;
}

void route_find(exchange *call) {
    const char *method = strcmp(call->method, "HEAD") == 0 ? "GET" : call->method;
    call->operation = *call->path == '/' ? api_find_operation(call->path + 1) : NULL;
    if (call->operation && strcmp(method, operations.method) == 0) {
        call->route = &operations;
        snprintf(call->argument, sizeof call->argument, "/%s", api_operation_name(call->operation));
    }
    for (size_t i = 0; !call->route && i < N_ROUTES; i++)
        if (strcmp(method, routes[i].method) == 0 && matches(routes[i].path, call))
            call->route = &routes[i];
    if (strcmp(method, preflight.method) == 0) {
        list_methods(call);
        call->route = &preflight;
    }
}

bool route_explain_absence(exchange *call) {
    if (list_methods(call))
        return exchange_refuse(call, MHD_HTTP_METHOD_NOT_ALLOWED, "%.200s takes %s, not %.20s",
                               call->path, call->reply.allow, call->method);
    return fail(
        &call->error, MDPD_NOT_FOUND,
        "there is nothing at %.200s: /openapi.yaml lists the endpoints, such as POST /solve",
        call->path);
}

const char *route_name(const exchange *call) {
    return !call->route ? "none" : call->route == &operations ? call->argument : call->route->path;
}

const char *route_method_name(const exchange *call) {
    return call->route ? call->route->method : "none";
}
