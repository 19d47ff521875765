/* Connections to PostgreSQL that go stale, and hosts that stop taking writes. */
#include "client.h"

#include <signal.h>

#define OURS "pg_stat_activity WHERE datname = current_database() AND application_name = 'mdpd'"

enum {
    AT_ONCE = 12
};

/* Many at once, so that they use every pooled connection. */
static void submit_many(const service *mdpd) {
    int clients[AT_ONCE];
    for (int i = 0; i < AT_ONCE; i++)
        clients[i] = i % 2 ? begin_request(mdpd, "/jobs", .body = TINY_REQUEST)
                           : begin_request(mdpd, "/jobs");
    for (int i = 0; i < AT_ONCE; i++)
        assert_status(raw_response(clients[i]), i % 2 ? 202 : 200);
}

Test(connections, those_closed_for_being_idle_cost_no_request) {
    site *place = postgres_site();
    place->url = scratch_format("%s&options=-cidle_session_timeout%%3D200", place->url);
    service *mdpd = start_on(place);
    for (int round = 0; round < 3; round++) {
        submit_many(mdpd);
        WAIT_UNTIL(site_count(place, OURS) == 0);
    }
    service_stop(mdpd);
    cr_assert_eq(site_count(place, "mdpd_jobs"), 3 * AT_ONCE / 2);
    cr_assert(!strstr(mdpd->process.err, "reconnecting"), "%s", mdpd->process.err);
}

static void forbid_writes(const site *place) {
    site_sql(place, "ALTER SYSTEM SET default_transaction_read_only = on");
    site_sql(place, "SELECT pg_reload_conf()");
}

static bool store_is(const service *mdpd, const char *state) {
    return strcmp(string_at(send_request(mdpd, "/readyz").json, "store"), state) == 0;
}

/* The second host is a streaming standby of the first, and is promoted. */
Test(connections, a_host_that_turns_read_only_is_left_for_another) {
    site *first = private_postgres_site(), *second = private_postgres_site();
    start_postgres(first);
    start_standby(second, first);
    site both = {.url = scratch_format("%s,%s", first->url, second->directory)};
    service *mdpd = start_on(&both);
    const char *before = submit(mdpd, cycle_request(1, 0.5));
    WAIT_UNTIL(site_count(second, "pg_tables WHERE tablename = 'mdpd_jobs'") &&
               site_count(second, "mdpd_jobs WHERE state = 'done'"));

    forbid_writes(first);
    WAIT_UNTIL(store_is(mdpd, "away"));
    WAIT_UNTIL(strstr(service_log(mdpd), "read-only"));
    cr_assert_eq(service_metric(mdpd, "mdpd_store_up"), 0);
    assert_problem(send_request(mdpd, "/jobs", .body = TINY_REQUEST), 503, "is away");

    site_sql(second, "SELECT pg_promote()");
    WAIT_UNTIL(store_is(mdpd, "ok"));
    assert_cycle_answer(await_result(mdpd, before), 1, 0.5);
    assert_cycle_answer(await_result(mdpd, submit(mdpd, cycle_request(2, 0.5))), 2, 0.5);
    cr_assert_eq(site_count(second, "mdpd_jobs"), 2);
    WAIT_UNTIL(site_count(first, OURS) == 0);
    WAIT_UNTIL(site_count(second, OURS " AND query = 'LISTEN mdpd'") == 1);
    service_stop(mdpd);
    stop_postgres(first, SIGQUIT);
    stop_postgres(second, SIGQUIT);
}
