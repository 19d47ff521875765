#include "client.h"

#include <math.h>
#include <stdlib.h>

const char *cycle_request(double reward, double gamma) {
    return scratch_format("{\"transitions\":[[0,0,1,1,%.17g],[1,0,0,1,0]],\"gamma\":%.17g,"
                          "\"algorithm\":\"value_iteration\"}",
                          reward, gamma);
}

static void assert_within_bound(response answer, const char *path, double exact) {
    double slack = number_at(answer.json, "error_bound") + 1e-15 * exact;
    cr_assert_leq(fabs(number_at(answer.json, path) - exact), slack, "%s is not %.17g in %.300s",
                  path, exact, answer.body);
}

void assert_cycle_answer(response answer, double reward, double gamma) {
    assert_status(answer, 200);
    double first = reward / ((1 - gamma) * (1 + gamma));
    assert_within_bound(answer, "values/0", first);
    assert_within_bound(answer, "values/1", gamma * first);
}

const char *ring_request(unsigned states, const char *more) {
    char *text;
    FILE *file = open_memstream(&text, &(size_t){0});
    fputs("{\"transitions\":[", file);
    for (unsigned state = 0; state < states; state++)
        fprintf(file, "%s[%u,0,%u,1,1]", state ? "," : "", state, (state + 1) % states);
    fprintf(file, "],%s}", more);
    fclose(file);
    return scratch_keep(text);
}

void assert_ring_answer(response answer, unsigned states, double gamma) {
    assert_status(answer, 200);
    json_t *values = json_at(answer.json, "values");
    cr_assert_eq(json_array_size(values), states);
    double worst = 0, exact = 1 / (1 - gamma);
    for (unsigned state = 0; state < states; state++)
        worst = fmax(worst, fabs(json_number_value(json_array_get(values, state)) - exact));
    cr_assert_leq(worst, number_at(answer.json, "error_bound") + 1e-15 * exact);
}

const char *padded(const char *request, size_t length) {
    return scratch_format("%-*s", (int)length, request);
}

static const char *create(const service *mdpd, const char *path, const char *body, long status) {
    response reply = send_request(mdpd, path, .body = body);
    assert_status(reply, status);
    const char *id = string_at(reply.json, "id");
    cr_assert_str_eq(response_header(reply, "Location"), scratch_format("%s/%s", path, id));
    return id;
}

const char *submit(const service *mdpd, const char *request) {
    return create(mdpd, "/jobs", request, 202);
}

const char *upload(const service *mdpd, const char *model) {
    return create(mdpd, "/models", model, 201);
}

response submit_with_key(const service *mdpd, const char *request, const char *key) {
    return send_request(mdpd, "/jobs", .body = request,
                        .headers = LIST(scratch_format("Idempotency-Key: %s", key)));
}

const char *job_path(const char *id, const char *suffix) {
    return scratch_format("/jobs/%s%s", id, suffix);
}

const char *model_path(const char *id) {
    return scratch_format("/models/%s", id);
}

/* Slower than WAIT_UNTIL's own pace, which would take a core from the job that is awaited. */
static response poll_path(const service *mdpd, const char *path, long not_yet) {
    response reply;
    WAIT_UNTIL((reply = send_request(mdpd, path), reply.status != 503 && reply.status != not_yet) ||
               (alarm_sleep(0.02), false));
    return reply;
}

json_t *get_job(const service *mdpd, const char *id) {
    response reply = poll_path(mdpd, job_path(id, ""), 503);
    assert_status(reply, 200);
    return reply.json;
}

json_t *cancel_job(const service *mdpd, const char *id) {
    response reply = send_request(mdpd, job_path(id, "/cancel"), .method = "POST");
    assert_status(reply, 200);
    return reply.json;
}

json_t *await_state(const service *mdpd, const char *id, const char *state) {
    json_t *job;
    WAIT_UNTIL(strcmp(string_at(job = get_job(mdpd, id), "state"), state) == 0 ||
               json_is_string(json_at(job, "finished_at")) || (alarm_sleep(0.02), false));
    cr_assert_str_eq(string_at(job, "state"), state, "not %s: %s", state, json_dumps(job, 0));
    return job;
}

json_t *await_progress(const service *mdpd, const char *id) {
    json_t *job;
    WAIT_UNTIL(json_at(job = get_job(mdpd, id), "progress/iteration") ||
               (alarm_sleep(0.02), false));
    return job;
}

response await_result(const service *mdpd, const char *id) {
    return poll_path(mdpd, job_path(id, "/result"), 409);
}

void await_store(const service *mdpd) {
    assert_status(poll_path(mdpd, "/jobs?limit=1", 503), 200);
}

response solve_stored(const service *mdpd, const char *model, double gamma) {
    return send_request(mdpd, "/solve",
                        .body = scratch_format("{\"model\":\"%s\",\"gamma\":%.17g}", model, gamma));
}

/* In HTTP/1.0 the stream is not cut into chunks. */
int open_events(int socket, const char *id, const char *last_id) {
    const char *header = last_id ? scratch_format("Last-Event-ID: %s\r\n", last_id) : "";
    raw_send(socket, scratch_format("GET /jobs/%s/events HTTP/1.0\r\nHost: localhost\r\n%s\r\n", id,
                                    header));
    const char *head = raw_read_until(socket, "\r\n\r\n");
    assert_contains(head, "Content-Type: text/event-stream");
    return socket;
}

static const char *field(const char *lines, const char *name) {
    const char *start = strstr(lines, name);
    start = start ? start + strlen(name) : "";
    return scratch_format("%.*s", (int)strcspn(start, "\n"), start);
}

event next_event(int socket) {
    const char *lines = raw_read_until(socket, "\n\n");
    return (event){*lines == ':' ? ":" : field(lines, "event: "), field(lines, "\nid: "),
                   scratch_keep_json(json_loads(field(lines, "\ndata: "), 0, NULL))};
}

event await_event(int socket, const char *name) {
    event next;
    WAIT_UNTIL(strcmp((next = next_event(socket)).name, name) == 0 || !*next.name);
    cr_assert_str_eq(next.name, name, "the stream closed before any \"%s\"", name);
    return next;
}
