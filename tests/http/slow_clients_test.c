/* Clients that hold a connection without using it. */
#include "support/service.h"

#include <poll.h>
#include <unistd.h>

static bool is_closed(int client) {
    return poll(&(struct pollfd){client, POLLRDHUP, 0}, 1, 0) > 0;
}

static void drip_until_cut_off(const char *start) {
    service *mdpd = start_service(.args = LIST("--client-timeout", "2"));
    int client = raw_connect(mdpd);
    raw_send(client, start);
    for (int sent = 0; !is_closed(client); sent++, alarm_sleep(0.1)) {
        cr_assert_lt(sent, 10 * PATIENCE, "a dripping client was never cut off");
        raw_send(client, "x");
    }
    cr_assert_geq(service_metric(mdpd, "mdpd_connections_cut_total"), 1);
    service_stop(mdpd);
}

Test(slow_clients, dripped_headers_are_cut_off) {
    drip_until_cut_off("GET /healthz HTTP/1.1\r\nX-Padding: ");
}

Test(slow_clients, a_dripped_body_is_cut_off) {
    drip_until_cut_off("POST /solve HTTP/1.1\r\nHost: localhost\r\nContent-Length: 50000\r\n\r\n");
}

Test(slow_clients, idle_connections_are_cut_off_but_waiting_for_an_answer_is_not_idling) {
    service *mdpd = start_service(.args = LIST("--client-timeout", "1"));
    int silent = raw_connect(mdpd);
    int patient = begin_request(mdpd, "/solve?time_limit=2.5", .body = SLOW_REQUEST);
    assert_status(raw_response(patient), 200);
    WAIT_UNTIL(is_closed(silent) && is_closed(patient));
    service_stop(mdpd);
}

Test(slow_clients, a_steady_upload_may_outlast_the_timeout) {
    service *mdpd = start_service(.args = LIST("--client-timeout", "2"));
    int client = raw_connect(mdpd);
    raw_send(client, "POST /solve HTTP/1.1\r\nHost: localhost\r\nContent-Length: 3100000\r\n\r\n");
    for (int piece = 0; piece < 30; piece++, alarm_sleep(0.1))
        raw_send(client, scratch_format("%100000s", ""));
    raw_send(client, scratch_format("%100000s", TINY_REQUEST));
    assert_status(raw_response(client), 200);
    service_stop(mdpd);
}

Test(slow_clients, a_slow_upload_gives_up_its_memory_when_others_need_it) {
    service *mdpd = start_service(.args = LIST("--memory", "256MiB", "--client-timeout", "2"));
    const char *head = "POST /solve HTTP/1.1\r\nHost: localhost\r\nContent-Length: 70000000\r\n"
                       "Expect: 100-continue\r\n\r\n";
    const char *piece = scratch_format("%3000s", "");
    int holder = raw_connect(mdpd);
    raw_send(holder, scratch_format("%s%5000000s", head, ""));
    WAIT_UNTIL(service_metric(mdpd, "mdpd_memory_used_bytes") > 70e6);
    for (int tries = 0, status = 503; status != 100; tries++, alarm_sleep(0.1)) {
        cr_assert(status == 503 && tries < 200, "status %d after %d tries", status, tries);
        raw_send(holder, piece);
        int other = raw_connect(mdpd);
        raw_send(other, head);
        status = (int)raw_response(other).status;
        close(other);
    }
    cr_assert(is_closed(holder));
    service_stop(mdpd);
}

Test(slow_clients, one_that_never_reads_is_cut_off_and_its_answer_freed) {
    service *mdpd = start_service(.args = LIST("--client-timeout", "1"));

    const char *long_answer =
        scratch_format("{\"transitions\":[[0,\"a%04000d\",0,1,1]],\"horizon\":8000}", 0);
    int client = begin_request(mdpd, "/solve", .body = long_answer);
    WAIT_UNTIL(service_metric(mdpd, "mdpd_http_requests_total{method=\"POST\",route=\"/solve\","
                                    "status=\"499\"}") == 1);
    WAIT_UNTIL(service_metric(mdpd, "mdpd_memory_used_bytes") < 1e6);
    response cut_short = raw_response(client);
    assert_contains(cut_short.head, "200 OK");
    cr_assert_eq(cut_short.status, 0);
    service_stop(mdpd);
}

Test(slow_clients, a_crowd_of_them_makes_way_for_others) {
    service *mdpd = start_service(.args = LIST("--max-connections", "16", "--client-timeout", "1h",
                                               "--drain-timeout", "0"));
    int working = begin_request(mdpd, "/solve", .body = SLOW_REQUEST), first = -1;
    WAIT_UNTIL(service_metric(mdpd, "mdpd_workers_busy") == 1);
    for (int i = 0; i < 200; i++) {
        int client = raw_connect(mdpd);
        first = i ? first : client;
        raw_send(client, i % 2 ? "GET /" : "POST /solve HTTP/1.1\r\nContent-Length: 9\r\n\r\n");
    }
    assert_status(send_request(mdpd, "/solve", .body = TINY_REQUEST), 200);
    cr_assert(is_closed(first) && !is_closed(working));
    service_stop(mdpd);
}
