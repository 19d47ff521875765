/* The log and the metrics. */
#include "support/service.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Fails unless every line is JSON with a time, a level and a message. */
static json_t *find_line(const service *mdpd, const char *request_id) {
    json_t *found = NULL;
    for (const char *text = service_log(mdpd); *text; text = strchr(text, '\n') + 1) {
        json_t *line = scratch_keep_json(json_loadb(text, strcspn(text, "\n"), 0, NULL));
        cr_assert(*string_at(line, "time") && *string_at(line, "level") &&
                  *string_at(line, "message"));
        if (json_at(line, "request_id") && strcmp(string_at(line, "request_id"), request_id) == 0)
            found = line;
    }
    cr_assert(found, "%s is not in the log", request_id);
    return found;
}

Test(log, has_a_json_line_for_each_request) {
    service *mdpd = start_service();
    response own = send_request(mdpd, "/solve", .body = TINY_REQUEST);
    send_request(mdpd, "/nothing", .headers = LIST("X-Request-Id: from-proxy.1"));
    response unsafe = send_request(mdpd, "/jobs", .headers = LIST("X-Request-Id: a\",\"b"));
    service_stop(mdpd);
    json_t *line = find_line(mdpd, response_header(own, "X-Request-Id"));
    cr_assert_str_eq(string_at(line, "route"), "/solve");
    cr_assert_eq(number_at(line, "status"), 200);
    cr_assert_eq(number_at(line, "bytes_in"), strlen(TINY_REQUEST));
    cr_assert_eq(number_at(line, "bytes_out"), own.length);
    cr_assert_eq(number_at(find_line(mdpd, "from-proxy.1"), "status"), 404);
    cr_assert_null(strchr(response_header(unsafe, "X-Request-Id"), '"'));
    find_line(mdpd, response_header(unsafe, "X-Request-Id"));
}

Test(log, holds_no_secret_and_no_model_data) {
    service *mdpd = start_service(.env = LIST("MDPD_TOKEN=private-token"));
    const char *const *bearer = LIST("Authorization: Bearer private-token");
    const char *faulty = "{\"transitions\":[[\"private-label\",0,0,0.5]],\"gamma\":0.5}";
    assert_problem(send_request(mdpd, "/solve", .body = faulty, .headers = bearer), 422, "private");
    send_request(mdpd, "/jobs", .body = scratch_format("%5000000s", faulty), .headers = bearer);
    send_request(mdpd, "/jobs/private-path?private-query", .headers = bearer);
    send_request(mdpd, "/private", .method = "private");
    send_request(mdpd, "/jobs", .headers = LIST("Authorization: Bearer private-guess"));
    response job = send_request(mdpd, "/jobs", .body = TINY_REQUEST, .headers = bearer);
    const char *events_url = string_at(job.json, "events_url");
    assert_status(send_request(mdpd, events_url), 200);
    const char *metrics = send_request(mdpd, "/metrics", .headers = bearer).body;
    service_stop(mdpd);
    assert_contains(service_log(mdpd), string_at(job.json, "id"));
    cr_assert(!strstr(service_log(mdpd), "private") && !strstr(metrics, "private"));
    cr_assert_null(strstr(service_log(mdpd), strchr(events_url, '=') + 1));
}

Test(log, can_be_text_or_quiet) {
    service *text = start_service(.args = LIST("--log-format", "text"));
    service *quiet = start_service(.args = LIST("--log-level", "warning"), .port = free_port());
    send_request(text, "/solve", .body = TINY_REQUEST);
    send_request(quiet, "/solve", .body = TINY_REQUEST);
    service_stop(text);
    service_stop(quiet);
    assert_contains(service_log(text), "Z info: POST /solve 200 in ");
    cr_assert_str_empty(service_log(quiet));
}

Test(log, one_that_nobody_reads_loses_lines_and_not_requests) {
    const char *pipe_path = scratch_path("pipe");
    cr_assert_eq(mkfifo(pipe_path, 0600), 0);
    int unread = open(pipe_path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    service *mdpd = start_service(.error_path = pipe_path, .port = free_port());
    int client = raw_connect(mdpd);
    for (int round = 0; service_metric(mdpd, "mdpd_log_dropped_lines_total") == 0; round++) {
        cr_assert_lt(round, 200);
        for (int i = 0; i < 200; i++)
            raw_send(client, "GET /nothing HTTP/1.1\r\nHost: localhost\r\n\r\n");
        for (int i = 0; i < 200; i++)
            assert_status(raw_response(client), 404);
    }
    close(unread);
    assert_status(send_request(mdpd, "/solve", .body = TINY_REQUEST), 200);
    service_stop(mdpd);
}
