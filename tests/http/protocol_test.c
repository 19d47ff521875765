/* HTTP itself: routes, framing, and the limits on a request. */
#include "support/service.h"

#include <stdio.h>
#include <unistd.h>

#define POST "POST /solve HTTP/1.1\r\nHost: localhost\r\n"
#define PROBE "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"

static int connect_and_send(const service *mdpd, const char *text) {
    int client = raw_connect(mdpd);
    cr_assert(raw_send(client, text));
    return client;
}

Test(protocol, each_kind_of_error_has_its_status) {
    service *mdpd = start_service();
    response reply = send_request(mdpd, "/solve", .body = "{\n \"gamma\": oops}");
    assert_status(reply, 400);
    cr_assert_eq(number_at(reply.json, "line"), 2);
    assert_problem(send_request(mdpd, "/solve", .body = ""), 400, "empty");
    assert_problem(send_request(mdpd, "/solve?gamma=0%00", .body = TINY_REQUEST), 400, "NUL");
    assert_problem(send_request(mdpd, "/nothing%ff%22"), 404, "/openapi.yaml");
    reply = send_request(mdpd, "/solve");
    assert_problem(reply, 405, "POST");
    cr_assert_str_eq(response_header(reply, "Allow"), "POST, OPTIONS");
    assert_problem(send_request(mdpd, "/jobs/1", .method = "PUT"), 405, "GET, HEAD, DELETE");
    assert_problem(
        send_request(mdpd, "/solve", .body = TINY_REQUEST, .headers = LIST("Content-Encoding: br")),
        415, "gzip");
    reply = send_request(mdpd, "/solve", .body = "{" TINY_MODEL ",\"gama\":0.5}");
    assert_problem(reply, 422, "gamma");
    cr_assert_str_eq(string_at(reply.json, "pointer"), "/gama");
    assert_status(send_request(mdpd, "/solve", .body = TINY_REQUEST), 200);
    service_stop(mdpd);
}

Test(protocol, serves_its_description_and_examples) {
    service *mdpd = start_service();
    cr_assert_str_eq(send_request(mdpd, "/openapi.yaml").body, scratch_read("openapi.yaml", NULL));
    cr_assert_str_eq(string_at(send_request(mdpd, "/openapi.json").json, "info/version"),
                     MDPD_VERSION);
    assert_status(send_request(mdpd, "/openapi.yaml", .method = "HEAD"), 200);
    json_t *examples = send_request(mdpd, "/examples").json;
    cr_assert_geq(json_array_size(examples), 2);
    for (size_t i = 0; i < json_array_size(examples); i++) {
        response example = send_request(mdpd, string_at(json_array_get(examples, i), "url"));
        /* tests/formulas solves those, and some take seconds. */
        bool is_formulas = json_object_get(example.json, "formulas");
        assert_status(
            send_request(mdpd, is_formulas ? "/validate" : "/solve", .body = example.body), 200);
        assert_status(send_request(mdpd, string_at(json_array_get(examples, i), "file_url")), 200);
    }
    cr_assert_str_eq(send_request(mdpd, "/examples/pig.mdpd").body,
                     scratch_read("docs/examples/pig.mdpd", NULL));
    cr_assert_str_eq(string_at(send_request(mdpd, "/examples/car-rental-formulas").json, "title"),
                     "Car rental");
    cr_assert(json_object_get(send_request(mdpd, "/examples/inventory").json, "transitions"));
    assert_problem(send_request(mdpd, "/examples/none"), 404, "GET /examples");
    assert_status(send_request(mdpd, "/web/../openapi.yaml"), 404);
    service_stop(mdpd);
}

Test(protocol, takes_chunks_and_pipelined_requests) {
    service *mdpd = start_service();
    response reply = send_request(mdpd, "/solve", .body = scratch_format("%3000000s", TINY_REQUEST),
                                  .headers = LIST("Transfer-Encoding: chunked"));
    cr_assert_eq(number_at(reply.json, "policy/0"), 1);
    const char *one =
        scratch_format(POST "Content-Length: %zu\r\n\r\n" TINY_REQUEST, strlen(TINY_REQUEST));
    int client = connect_and_send(
        mdpd, scratch_format("%s" POST "Content-Length: 1\r\n\r\n{%s" PROBE, one, one));
    for (const long *status = (long[]){200, 400, 200, 200, 0}; *status; status++)
        assert_status(raw_response(client), *status);
    service_stop(mdpd);
}

Test(protocol, head_of_an_event_stream_has_no_body) {
    service *mdpd = start_service();
    const char *url =
        string_at(send_request(mdpd, "/jobs", .body = TINY_REQUEST).json, "events_url");
    int client =
        connect_and_send(mdpd, scratch_format("HEAD %s HTTP/1.1\r\nHost: localhost\r\n\r\n", url));
    const char *head = raw_read_until(client, "\r\n\r\n");
    assert_contains(head, "200 OK");
    assert_contains(head, "text/event-stream");
    cr_assert_str_empty(raw_read_until(client, NULL));
    WAIT_UNTIL(service_metric(mdpd, "mdpd_event_streams") == 0);
    service_stop(mdpd);
}

/* Each is followed by a request that must not be answered: a proxy might take it for a body. */
Test(protocol, refuses_ambiguous_framing_and_closes) {
    service *mdpd = start_service();
    for (const char *const *head = LIST(
             POST "Content-Length: 0\r\nContent-Length: 42\r\n",
             POST "Content-Length: 0\r\nTransfer-Encoding: chunked\r\n",
             POST "Transfer-Encoding: chunked\r\nTransfer-Encoding: identity\r\n",
             POST "Transfer-Encoding: gzip, chunked\r\n", POST "Content-Length : 42\r\n",
             POST "Transfer-Encoding\t: chunked\r\nContent-Length: 0\r\n",
             POST "Content-Length: 4\r\n 2\r\n", POST "Content-Length: -1\r\n",
             "GET /healthz HTTP/1.1\r\nHost: localhost\r\nX-Note: one\r\n two\r\n",
             POST "Host: other.example\r\n",
             "POST /solve HTTP/1.0\r\nConnection: keep-alive\r\nTransfer-Encoding: chunked\r\n");
         *head; head++) {
        int client = connect_and_send(mdpd, scratch_format("%s\r\n" PROBE, *head));
        const char *replies = raw_read_until(client, NULL);
        cr_expect(strstr(replies, " 400 ") || strstr(replies, " 501 "), "%s: %s", *head, replies);
        cr_expect(!strstr(replies, "200 OK"), "%s", *head);
        close(client);
    }
    service_stop(mdpd);
}

Test(protocol, a_body_past_the_limit_gets_413_however_it_is_sent) {
    service *mdpd = start_service(.args = LIST("--max-body", "1000"));
    assert_status(send_request(mdpd, "/solve", .body = scratch_format("%1000s", TINY_REQUEST)),
                  200);
    for (const int *size = (int[]){1001, 20000000, 0}; *size; size++) {
        const char *body = scratch_format("%*s", *size, TINY_REQUEST);
        for (const char *const *way =
                 LIST("Expect: 100-continue", "Expect:", "Transfer-Encoding: chunked");
             *way; way++)
            assert_problem(send_request(mdpd, "/solve", .body = body, .headers = LIST(*way)), 413,
                           "--max-body");
        assert_problem(raw_response(begin_request(mdpd, "/solve", .body = body)), 413,
                       "1000 bytes");
    }
    for (const char *const *length = LIST("3000000000", "18446744073709551615"); *length; length++)
        assert_status(raw_response(connect_and_send(
                          mdpd, scratch_format(POST "Content-Length: %s\r\n\r\n", *length))),
                      413);
    assert_problem(
        send_request(mdpd, "/healthz", .method = "GET", .body = scratch_format("%99999s", "")), 413,
        "takes no body");
    service_stop(mdpd);
}

/* Wherever it runs out: on another core, or within a page of the budget. */
Test(protocol, an_idle_server_never_asks_for_a_retry_that_cannot_succeed) {
    service *mdpd = start_service(.args = LIST("--memory", "48MiB"));
    static char body[8 << 20];
    size_t length = (size_t)sprintf(body, "{\"gamma\":0.5,\"transitions\":[[0,0,0,1,1]");
    long status = 0;
    for (int state = 1; state < 350000; state++) {
        length += (size_t)sprintf(body + length, ",[%d,0,%d,1,1]", state, state - 1);
        if (state % 23000)
            continue;
        memcpy(body + length, "]}", sizeof "]}");
        WAIT_UNTIL(service_metric(mdpd, "mdpd_memory_used_bytes") < 1e5);
        status = send_request(mdpd, "/solve", .body = body).status;
        cr_assert(status == 200 || status == 413, "%d states: %ld", state, status);
    }
    cr_assert_eq(status, 413);
    service_stop(mdpd);
}

Test(protocol, the_memory_budget_limits_bodies_models_and_answers) {
    service *mdpd = start_service(.args = LIST("--memory", "64MiB", "--max-answer", "1MB"));
    cr_assert_lt(service_metric(mdpd, "mdpd_memory_budget_bytes"), 64 << 20);
    assert_problem(send_request(mdpd, "/solve", .body = scratch_format("%20000000s", "")), 413,
                   "--memory");
    assert_problem(send_request(mdpd, "/solve", .body = open_grid_request(1000)), 413, "--memory");
    assert_problem(send_request(mdpd, "/solve?horizon=1000000", .body = TINY_REQUEST), 413,
                   "--max-answer");
    assert_status(send_request(mdpd, "/solve", .body = TINY_REQUEST), 200);
    service_stop(mdpd);
}

Test(protocol, uploads_that_fill_the_budget_hold_up_only_other_large_ones) {
    service *mdpd = start_service(.args = LIST("--memory", "64MiB", "--client-timeout", "5m"));
    const char *start = scratch_format(POST "Content-Length: 15000000\r\n\r\n%2000000s", "");
    int holder = connect_and_send(mdpd, start);
    WAIT_UNTIL(service_metric(mdpd, "mdpd_memory_used_bytes") > 15e6);
    assert_problem(raw_response(connect_and_send(mdpd, start)), 503, "memory budget");
    assert_status(send_request(mdpd, "/solve", .body = TINY_REQUEST), 200);
    close(holder);
    WAIT_UNTIL(service_metric(mdpd, "mdpd_memory_used_bytes") < 1e6);
    service_stop(mdpd);
}
