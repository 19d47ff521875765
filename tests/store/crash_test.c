/* What outlives a server that is killed. */
#include "client.h"

#define SHORT_LEASE "--lease", "2s"

TEST_ON_BOTH(what_was_accepted_outlives_kill_9) {
    service *mdpd = start_on(place, .args = LIST(SHORT_LEASE));
    const char *done = submit(mdpd, cycle_request(1, 0.5));
    response answer = await_result(mdpd, done);
    const char *model = upload(mdpd, padded(cycle_request(2, 0.5), LARGE_BYTES));
    const char *job = submit(mdpd, padded(cycle_request(3, 0.9999), LARGE_BYTES));
    service_kill(mdpd);

    mdpd = start_on(place, .args = LIST(SHORT_LEASE));
    cr_assert_str_eq(await_result(mdpd, done).body, answer.body);
    assert_cycle_answer(solve_stored(mdpd, model, 0.5), 2, 0.5);
    assert_cycle_answer(await_result(mdpd, job), 3, 0.9999);
    service_stop(mdpd);
}

static void await_attempt(const service *mdpd, const char *id, int attempt) {
    WAIT_UNTIL(number_at(get_job(mdpd, id), "attempts") == attempt || (alarm_sleep(0.05), false));
}

TEST_ON_BOTH(a_job_fails_after_three_deaths_and_takes_no_other_with_it) {
    const char *const *flags = LIST(SHORT_LEASE, "--workers", "2");
    service *mdpd = start_on(place, .args = flags);
    const char *ids[] = {submit(mdpd, SLOW_REQUEST), submit(mdpd, SLOW_REQUEST)};
    for (int attempt = 1; attempt <= 2; attempt++) {
        await_attempt(mdpd, ids[0], attempt);
        await_attempt(mdpd, ids[1], attempt);
        service_kill(mdpd);
        mdpd = start_on(place, .args = flags);
    }
    WAIT_UNTIL(site_count(place, "mdpd_jobs WHERE attempts = 3") > 0);
    await_state(mdpd, submit(mdpd, TINY_REQUEST), "done");
    int culprit = number_at(get_job(mdpd, ids[1]), "attempts") == 3;
    cr_assert_eq(number_at(get_job(mdpd, ids[!culprit]), "attempts"), 2);
    service_kill(mdpd);

    mdpd = start_on(place, .args = flags);
    cr_assert_eq(number_at(await_state(mdpd, ids[culprit], "failed"), "attempts"), 3);
    assert_problem(await_result(mdpd, ids[culprit]), 500, "three attempts");
    await_state(mdpd, ids[!culprit], "running");
    cancel_job(mdpd, ids[!culprit]);
    service_stop(mdpd);
}

/* From now on every lease has lapsed by the time that anyone looks at it. */
static void make_the_clock_race(const site *place) {
    site_sql(place, place->url ? "CREATE SEQUENCE ticks INCREMENT 100000;"
                                 "CREATE OR REPLACE FUNCTION mdpd_now() RETURNS BIGINT LANGUAGE sql"
                                 " AS $$SELECT nextval('ticks')$$"
                               : "CREATE TRIGGER lapse AFTER UPDATE ON mdpd_jobs"
                                 " BEGIN UPDATE mdpd_jobs SET held_until = 1; END");
}

TEST_ON_BOTH(a_clock_that_jumps_costs_a_server_none_of_its_jobs) {
    service *mdpd = start_on(place, .args = LIST(SHORT_LEASE));
    const char *id = submit(mdpd, SLOW_REQUEST);
    await_state(mdpd, id, "running");
    make_the_clock_race(place);
    alarm_sleep(2); /* several rounds of looking for lapsed leases */
    cr_assert_eq(number_at(await_state(mdpd, id, "running"), "attempts"), 1);
    cancel_job(mdpd, id);
    service_stop(mdpd);
}
