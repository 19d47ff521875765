/* Who may call: the Host, the Origin and the token. */
#include "support/service.h"

#include <sys/stat.h>

static response solve_with(const service *mdpd, const char *header) {
    return send_request(mdpd, "/solve", .body = TINY_REQUEST, .headers = LIST(header));
}

static void expect_all(const service *mdpd, const char *name, long status,
                       const char *const *values) {
    for (; *values; values++) {
        response reply = solve_with(mdpd, scratch_format("%s: %s", name, *values));
        cr_expect_eq(reply.status, status, "%s: %s gave %ld", name, *values, reply.status);
        const char *allowed = response_header(reply, "Access-Control-Allow-Origin");
        bool is_echoed = allowed && strcmp(allowed, *values) == 0;
        cr_expect(status == 200 && strcmp(name, "Origin") == 0 ? is_echoed : !allowed);
    }
}

Test(access, answers_to_localhost_and_addresses_only) {
    service *mdpd = start_service();
    expect_all(mdpd, "Host", 200,
               LIST("localhost", "LocalHost:81", "127.0.0.1:8080", "192.0.2.1", "[::1]:80"));
    expect_all(mdpd, "Host", 403,
               LIST("other.example", "localhost.other.example", "127.0.0.1.other.example",
                    "localhost:80@other.example", "[::1]x", scratch_format("%0500d", 0)));
    assert_problem(solve_with(mdpd, "Host: other.example"), 403, "--allow-host");
    service_stop(mdpd);
}

Test(access, allows_its_own_origin_and_localhost_only) {
    service *mdpd = start_service();
    expect_all(mdpd, "Origin", 200,
               LIST("http://localhost:3000", "https://localhost", mdpd->url, "http://[::1]:5173"));
    expect_all(mdpd, "Origin", 403,
               LIST("null", "https://other.example", "http://localhost.other.example",
                    "http://192.0.2.1", "http://localhost:1@other.example", "localhost"));
    assert_status(
        send_request(mdpd, "/healthz",
                     .headers = LIST("Host: 192.0.2.1:81", "Origin: https://192.0.2.1:81")),
        200);
    /* A name that has been pointed at this machine is its own origin, but not an allowed Host. */
    response rebound = send_request(
        mdpd, "/jobs", .headers = LIST("Host: other.example", "Origin: http://other.example"));
    assert_problem(rebound, 403, "Host");
    cr_assert_null(response_header(rebound, "Access-Control-Allow-Origin"));
    service_stop(mdpd);
}

Test(access, refuses_an_origin_before_any_work) {
    service *mdpd = start_service();
    assert_problem(send_request(mdpd, "/jobs", .body = TINY_REQUEST,
                                .headers = LIST("Origin: https://other.example")),
                   403, "--allow-origin");
    cr_assert(json_equal(json_at(send_request(mdpd, "/jobs").json, "jobs"),
                         scratch_keep_json(json_array())));
    service_stop(mdpd);
}

Test(access, flags_allow_more) {
    service *mdpd = start_service(.args = LIST("--allow-host", "a.example,b.example",
                                               "--allow-origin", "https://app.example/",
                                               "--allow-origin=https://two.example:8443"));
    expect_all(mdpd, "Host", 200, LIST("a.example", "B.example:8080", "localhost"));
    expect_all(mdpd, "Host", 403, LIST("c.example", "a.example.c.example"));
    expect_all(mdpd, "Origin", 200, LIST("https://app.example", "https://two.example:8443"));
    expect_all(mdpd, "Origin", 403, LIST("http://app.example", "https://two.example"));
    service_stop(mdpd);
}

Test(access, errors_and_preflights_carry_cors_headers) {
    service *mdpd = start_service(.env = LIST("MDPD_TOKEN=secret"));
    const char *origin = "Origin: http://localhost:3000";
    response refusal = solve_with(mdpd, origin);
    assert_status(refusal, 401);
    assert_contains(refusal.head, "Access-Control-Allow-Origin: http://localhost:3000\r");
    assert_contains(refusal.head, "Access-Control-Expose-Headers: Location, Retry-After");
    response preflight = send_request(
        mdpd, "/jobs", .method = "OPTIONS",
        .headers = LIST(origin, "Access-Control-Request-Method: POST",
                        "Access-Control-Request-Headers: authorization,idempotency-key"));
    assert_status(preflight, 204);
    assert_contains(preflight.head, "Access-Control-Allow-Headers: authorization,idempotency-key");
    assert_contains(preflight.head, "Access-Control-Allow-Methods: GET, POST, DELETE");
    service_stop(mdpd);
}

Test(access, a_token_guards_all_but_the_probes_and_files) {
    service *mdpd = start_service(.env = LIST("MDPD_TOKEN=secret \n"));
    expect_all(mdpd, "Authorization", 200, LIST("Bearer secret", "bearer  secret"));
    expect_all(mdpd, "Authorization", 401,
               LIST("Bearer", "Bearer secre", "Bearer secrets", "Bearer SECRET", "Basic secret"));
    for (const char *const *path =
             LIST("/jobs", "/jobs/1", "/jobs/1/result", "/jobs/1/events",
                  "/jobs/1/events?key=", "/jobs?key=a", "/models", "/metrics");
         *path; path++) {
        response reply = send_request(mdpd, *path);
        assert_problem(reply, 401, "Authorization: Bearer");
        assert_contains(reply.head, "WWW-Authenticate: Bearer");
    }
    for (const char *const *path =
             LIST("/healthz", "/readyz", "/", "/web/main.js", "/examples", "/openapi.yaml");
         *path; path++)
        assert_status(send_request(mdpd, *path, .headers = LIST("Host: any.example")), 200);
    service_stop(mdpd);
}

Test(access, reads_the_token_from_a_file) {
    service *mdpd =
        start_service(.args = LIST("--token-file", scratch_file("token", "filed\n", 6)));
    assert_status(solve_with(mdpd, "Authorization: Bearer filed"), 200);
    assert_status(solve_with(mdpd, "Authorization: Bearer other"), 401);
    service_stop(mdpd);
}

Test(access, makes_a_token_for_an_address_beyond_loopback) {
    service *mdpd = start_service(.args = LIST("--listen", "0.0.0.0:0"));
    const char *header =
        strstr(scratch_read(mdpd->process.out_path, NULL), "Authorization: Bearer ");
    cr_assert(header);
    header = scratch_format("%.*s", (int)strcspn(header, "\n"), header);
    assert_status(send_request(mdpd, "/solve", .body = TINY_REQUEST), 401);
    assert_status(solve_with(mdpd, header), 200);
    service_stop(mdpd);
    cr_assert_null(strstr(service_log(mdpd), strrchr(header, ' ') + 1));
}

Test(access, no_auth_opts_out_of_the_token_but_not_of_the_host_rule) {
    service *mdpd = start_service(.args = LIST("--listen", "0.0.0.0:0", "--no-auth"));
    expect_all(mdpd, "Host", 200, LIST("localhost"));
    expect_all(mdpd, "Host", 403, LIST("other.example"));
    service_stop(mdpd);
}

Test(access, keeps_its_default_directory_private) {
    const char *home = scratch_path("home");
    service *mdpd = start_service(.env = LIST("MDPD_DATA_DIR=", "XDG_STATE_HOME=",
                                              scratch_format("HOME=%s", home)));
    assert_status(send_request(mdpd, "/jobs", .body = TINY_REQUEST), 202);
    service_stop(mdpd);
    struct stat status;
    cr_assert_eq(stat(scratch_format("%s/.local/state/mdpd", home), &status), 0);
    cr_assert_eq(status.st_mode & 0777, 0700);
}
