/* Fails the first allocation of a request, then the second, and so on until there is none left.
 * Each time the reply must be a 503 or the usual one, and in the end nothing may have leaked. */
#include "operate/failing.h"
#include "support/cases.h"

#include <sys/socket.h>

static atomic_long *counter;
static service *mdpd;
static long n_failed;

static void start(void) {
    const char *path = scratch_file("counter", &(long){0}, sizeof(long));
    counter = map_counter(path);
    mdpd = start_service(.env = LIST(scratch_format("FAILING_COUNTER=%s", path)));
}

static void stop(void) {
    cr_log_info("%ld allocations were failed", n_failed);
    cr_assert_gt(n_failed, 0);
    service_stop(mdpd);
}

/* False if there were fewer than `nth` allocations. */
static bool send_failing(long nth, request_setup setup, response *reply) {
    /* The server may still be logging the last request, and then the failure comes too early. A
     * connection that was closed leaves nothing to log. */
    int tries = nth == 1 ? 1 : 2;
    do {
        *counter = nth;
        *reply = service_request(mdpd, setup);
    } while (!reply->status && --tries);
    bool failed = atomic_exchange(counter, 0) <= 0;
    n_failed += failed;
    cr_assert(reply->status || nth == 1, "%s, allocation %ld: %s: %s", setup.path, nth, reply->body,
              program_last_words(&mdpd->process));
    return failed;
}

/* The first allocation is the connection's own, without which it is closed. */
static bool is_clean_refusal(response reply) {
    return !reply.status || (reply.status == 503 && json_at(reply.json, "detail") &&
                             response_header(reply, "Retry-After"));
}

static void drop_timing(json_t *answer) {
    json_object_del(answer, "timing");
    json_t *results = json_object_get(answer, "results");
    for (size_t i = 0; i < json_array_size(results); i++)
        drop_timing(json_array_get(results, i));
}

static bool is_same(response got, response usual) {
    drop_timing(got.json);
    drop_timing(usual.json);
    return got.status == usual.status &&
           (usual.json ? json_equal(got.json, usual.json) : strcmp(got.body, usual.body) == 0);
}

static void fail_each(const char *name, request_setup setup) {
    response usual = service_request(mdpd, setup), reply;
    for (long nth = 1; send_failing(nth, setup, &reply); nth++) {
        if (!is_clean_refusal(reply) && !is_same(reply, usual)) {
            cr_expect_fail("%s, allocation %ld: %.700s\nnot %.700s", name, nth, reply.body,
                           usual.body);
            return;
        }
    }
}

/* In two halves, which run side by side. */
static void fail_every_other_case(size_t first) {
    start();
    json_t *cases = cases_load();
    for (size_t i = first; i < json_array_size(cases); i += 2) {
        json_t *example = json_array_get(cases, i);
        fail_each(string_at(example, "name"), case_request(example));
    }
    stop();
}

Test(allocations, of_the_even_cases) {
    fail_every_other_case(0);
}

Test(allocations, of_the_odd_cases) {
    fail_every_other_case(1);
}

Test(allocations, of_reading_jobs_models_and_files) {
    start();
    response job = send_request(mdpd, "/jobs", .body = TINY_REQUEST);
    const char *result = string_at(job.json, "result_url");
    WAIT_UNTIL(send_request(mdpd, result).status == 200);
    response stored = send_request(mdpd, "/models", .body = TINY_REQUEST);
    const char *model = response_header(stored, "Location");
    for (const char *const *path =
             LIST(response_header(job, "Location"), result, "/jobs", model, "/models", "/examples");
         *path; path++)
        fail_each(*path, (request_setup){.path = *path});
    const char *body = scratch_format("{\"model\":\"%s\",\"initial_values\":\"%s\"}",
                                      string_at(stored.json, "id"), string_at(job.json, "id"));
    fail_each("a stored model", (request_setup){"/solve", .body = body});
    fail_each("a job's policy",
              (request_setup){scratch_format("/evaluate?policy=%s", string_at(job.json, "id")),
                              .body = body});
    fail_each("a table",
              (request_setup){"/solve", .body = body, .headers = LIST("Accept: text/csv")});
    const char *const *npz = LIST("Accept: application/x-npz");
    fail_each("arrays", (request_setup){"/solve?start=[1]&at=0&include=optimal_actions",
                                        .body = body, .headers = npz});
    fail_each("a result as arrays",
              (request_setup){scratch_format("%s?at=0", result), .headers = npz});
    assert_status(send_request(mdpd, model, .method = "DELETE"), 204);
    stop();
}

Test(allocations, of_a_batch_as_a_table) {
    start();
    fail_each("a table", (request_setup){"/batch",
                                         .body = "{" TINY_MODEL ",\"horizon\":1,\"scenarios\":["
                                                 "{\"rewards\":{\"0\":{\"1\":\"-Infinity\"}}},"
                                                 "{\"gamma\":7}]}",
                                         .headers = LIST("Accept: text/csv")});
    stop();
}

/* What was refused may have been stored all the same, as when a reply is lost. */
static void delete_all(const char *kind) {
    json_t *list = json_at(send_request(mdpd, scratch_format("/%s", kind)).json, kind);
    for (size_t i = 0; i < json_array_size(list); i++)
        send_request(mdpd, scratch_format("/%s/%s", kind, string_at(json_array_get(list, i), "id")),
                     .method = "DELETE");
}

Test(allocations, of_storing_a_model) {
    start();
    response reply;
    for (long nth = 1; send_failing(nth, (request_setup){"/models", .body = TINY_REQUEST}, &reply);
         nth++) {
        cr_assert(is_clean_refusal(reply) || number_at(reply.json, "n_actions") == 2);
        delete_all("models");
    }
    delete_all("models");
    stop();
}

static bool has_ended(response job) {
    return strstr(service_log(mdpd), scratch_format("job %s is", string_at(job.json, "id")));
}

/* A job that ran short waits a second to run again, so only some of those are waited for. */
static void check_result(response job, bool patiently) {
    response result;
    WAIT_UNTIL((result = send_request(mdpd, string_at(job.json, "result_url"))).status != 409 ||
               !patiently);
    if (result.status != 409)
        cr_assert_float_eq(number_at(result.json, "values/0"), 4, 1e-6);
}

Test(allocations, of_submitting_and_running_a_job) {
    start();
    for (bool failed = true; failed; n_failed += failed) {
        *counter = n_failed + 1;
        response job = send_request(mdpd, "/jobs", .body = TINY_REQUEST);
        WAIT_UNTIL(*counter <= 0 || has_ended(job));
        failed = atomic_exchange(counter, 0) <= 0;
        if (!is_clean_refusal(job))
            check_result(job, n_failed % 32 == 0);
        delete_all("jobs");
    }
    stop();
}

static bool has_sent_end(int stream) {
    char text[8192] = "";
    recv(stream, text, sizeof text - 1, MSG_PEEK | MSG_DONTWAIT);
    return strstr(text, "event: end");
}

/* A stream that runs short closes or tries again later, so this looks only for crashes and leaks.
 */
Test(allocations, of_an_event_stream) {
    start();
    for (bool failed = true; failed; n_failed += failed) {
        response job = send_request(mdpd, "/jobs", .body = TINY_REQUEST);
        WAIT_UNTIL(has_ended(job));
        const char *url = string_at(job.json, "events_url");
        *counter = n_failed + 1;
        int stream = raw_connect(mdpd);
        raw_send(stream, scratch_format("GET %s HTTP/1.1\r\nHost: localhost\r\n\r\n", url));
        WAIT_UNTIL(*counter <= 0 || has_sent_end(stream));
        failed = atomic_exchange(counter, 0) <= 0;
        close(stream);
    }
    stop();
}
