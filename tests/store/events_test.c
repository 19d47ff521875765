/* A job's server-sent events. */
#include "client.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

static long number_of(event progress) {
    return strtol(progress.id, NULL, 10);
}

TEST_ON_BOTH(a_stream_has_throttled_progress_and_then_the_end) {
    service *mdpd = start_on(place);
    double start = clock_seconds();
    const char *id = submit(mdpd, SLOW_REQUEST);
    int stream = open_events(raw_connect(mdpd), id, NULL);
    event last = await_event(stream, "progress");
    for (int i = 0; i < 3; i++) {
        event next = await_event(stream, "progress");
        cr_assert_gt(number_of(next), number_of(last));
        cr_assert_gt(number_at(next.data, "iteration"), number_at(last.data, "iteration"));
        cr_assert_gt(number_at(next.data, "error_bound"), number_at(next.data, "tolerance"));
        last = next;
    }
    cr_assert_leq(number_of(last), 1 + 10 * (clock_seconds() - start));
    cancel_job(mdpd, id);
    cr_assert(json_equal(await_event(stream, "end").data, await_state(mdpd, id, "cancelled")));
    cr_assert_str_empty(next_event(stream).name);
    service_stop(mdpd);
}

TEST_ON_BOTH(a_finished_job_replays_what_was_not_seen) {
    service *mdpd = start_on(place);
    const char *id = submit(mdpd, TINY_REQUEST);
    json_t *job = await_state(mdpd, id, "done");
    int stream = open_events(raw_connect(mdpd), id, NULL);
    event progress = await_event(stream, "progress"), end = await_event(stream, "end");
    cr_assert(json_equal(progress.data, json_at(job, "progress")) && json_equal(end.data, job));

    const char *rest = raw_read_until(open_events(raw_connect(mdpd), id, progress.id), NULL);
    cr_assert(strstr(rest, "event: end") && !strstr(rest, "event: progress"), "%s", rest);
    const char *seen_all = scratch_format("Last-Event-ID: %s", end.id);
    assert_status(send_request(mdpd, job_path(id, "/events"), .headers = LIST(seen_all)), 204);
    service_stop(mdpd);
}

TEST_ON_BOTH(a_stream_resumes_after_a_restart) {
    service *mdpd = start_on(place);
    const char *id = submit(mdpd, SLOW_REQUEST);
    int stream = open_events(raw_connect(mdpd), id, NULL);
    event seen = await_event(stream, "progress");
    service_stop(mdpd);
    for (event next; *(next = next_event(stream)).name;) {
        cr_assert_str_neq(next.name, "end");
        seen = next.data ? next : seen;
    }

    mdpd = start_on(place);
    stream = open_events(raw_connect(mdpd), id, seen.id);
    cr_assert_gt(number_of(await_event(stream, "progress")), number_of(seen));
    cr_assert_eq(number_at(await_state(mdpd, id, "running"), "attempts"), 1,
                 "a clean stop costs a job no attempt");
    assert_status(send_request(mdpd, job_path(id, ""), .method = "DELETE"), 204);
    cr_assert_str_eq(string_at(await_event(stream, "end").data, "state"), "deleted");
    service_stop(mdpd);
}

/* Queued for good, and costing no processor time. */
static const char *stuck_job(const site *place, const service *mdpd) {
    const char *id = submit(mdpd, TINY_REQUEST);
    await_state(mdpd, id, "done");
    site_sql(place, "UPDATE mdpd_jobs SET state = 'queued', held_until = 9e18, finished_at = NULL");
    return id;
}

TEST_ON_BOTH(a_quiet_stream_has_heartbeats_until_its_listener_leaves) {
    service *mdpd = start_on(place, .args = LIST("--max-connections", "8"));
    const char *id = stuck_job(place, mdpd);
    int streams[4];
    for (int i = 0; i < 4; i++)
        await_event(streams[i] = open_events(raw_connect(mdpd), id, NULL), "progress");
    assert_problem(send_request(mdpd, job_path(id, "/events")), 503, "--max-connections");
    for (int i = 1; i < 4; i++)
        close(streams[i]);
    cr_assert_str_eq(next_event(streams[0]).name, ":");
    WAIT_UNTIL(service_metric(mdpd, "mdpd_event_streams") == 1);
    service_stop(mdpd);
}

/* With buffers so small that a few events fill them. */
static int narrow_connection(const service *mdpd) {
    struct sockaddr_in address = {AF_INET, htons(mdpd->port), {htonl(INADDR_LOOPBACK)}, {0}};
    int link = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(link, SOL_SOCKET, SO_RCVBUF, &(int){4096}, sizeof(int));
    setsockopt(link, IPPROTO_TCP, TCP_MAXSEG, &(int){536}, sizeof(int));
    cr_assert_eq(connect(link, (struct sockaddr *)&address, sizeof address), 0);
    return link;
}

TEST_ON_BOTH(a_slow_listener_skips_events_and_holds_nobody_up) {
    service *mdpd = start_on(place, .args = LIST("--client-timeout", "90s"));
    const char *states = "0";
    for (int state = 1; state < 1000; state++)
        states = scratch_format("%s,%d", states, state);
    const char *id =
        submit(mdpd, ring_request(1000, scratch_format(SLOW_OPTIONS ",\"track\":[%s]", states)));
    int slow = open_events(narrow_connection(mdpd), id, NULL);
    int quick = open_events(raw_connect(mdpd), id, NULL), heard_quickly = 15, heard_slowly = 0;
    for (int i = 0; i < heard_quickly; i++)
        await_event(quick, "progress");
    cancel_job(mdpd, id);
    await_event(quick, "end");

    const char *text = raw_read_until(slow, NULL);
    assert_contains(text, "event: end");
    while ((text = strstr(text + 1, "event: progress")))
        heard_slowly++;
    cr_assert_lt(heard_slowly, heard_quickly);
    service_stop(mdpd);
}

Test(sqlite, the_key_in_events_url_opens_that_stream_alone) {
    service *mdpd = start_service(.env = LIST("MDPD_TOKEN=sesame"));
    json_t *jobs[2];
    for (int i = 0; i < 2; i++)
        jobs[i] = send_request(mdpd, "/jobs", .body = TINY_REQUEST,
                               .headers = LIST("Authorization: Bearer sesame"))
                      .json;
    const char *url = string_at(jobs[0], "events_url"), *key = strchr(url, '?');
    assert_contains(send_request(mdpd, url).body, "event: end");
    const char *id = string_at(jobs[0], "id"), *events = scratch_format("/events%s", key);
    for (const char *const *path =
             LIST(job_path(id, "/events"), job_path(id, "/events?key="), job_path(id, key),
                  job_path(id, scratch_format("/result%s", key)),
                  job_path(string_at(jobs[1], "id"), events), job_path("unknown", events));
         *path; path++)
        assert_status(send_request(mdpd, *path), 401);
    service_stop(mdpd);
    cr_assert(!strstr(mdpd->process.err, key + strlen("?key=")), "the key is in the log");
}
