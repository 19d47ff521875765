/* The store's format. The fixtures are dumps of stores that mdpd 0.1.0 wrote, and must never be
 * edited: every later release has to open them. A new schema version adds its own. */
#include "client.h"

#include "store/sql.h"

static const char *job_of(const service *mdpd, const char *request, const char *key) {
    response reply = submit_with_key(mdpd, request, key);
    assert_status(reply, 202);
    return string_at(reply.json, "id");
}

static void check_models(const service *mdpd) {
    json_t *models = json_at(send_request(mdpd, "/models").json, "models");
    cr_assert_eq(json_array_size(models), 2);
    const char *with_options = scratch_format("/solve?model=%s", string_at(models, "1/id"));
    assert_cycle_answer(send_request(mdpd, with_options, .body = ""), 3, 0.5);

    const char *gzipped_csv = string_at(models, "0/id");
    cr_assert_str_eq(string_at(send_request(mdpd, model_path(gzipped_csv)).json, "states/0"),
                     "thé");
    response answer =
        send_request(mdpd, scratch_format("/solve?model=%s", gzipped_csv), .body = "");
    assert_cycle_answer(answer, 4, 0.25);
}

static void check_jobs(const service *mdpd) {
    json_t *jobs = json_at(send_request(mdpd, "/jobs").json, "jobs");
    cr_assert_eq(json_array_size(jobs), 7);
    const char *done = string_at(jobs, "6/id"), *stopped = string_at(jobs, "4/id");
    assert_cycle_answer(await_result(mdpd, done), 1, 0.5);
    cr_assert_str_eq(job_of(mdpd, cycle_request(1, 0.5), "first"), done);
    assert_contains(send_request(mdpd, string_at(jobs, "6/events_url")).body, "event: progress");
    assert_problem(await_result(mdpd, string_at(jobs, "5/id")), 404, "no stored model");
    await_state(mdpd, stopped, "cancelled");
    assert_cycle_answer(await_result(mdpd, stopped), 1, SLOW_GAMMA);

    const char *was_running = string_at(jobs, "3/id");
    assert_cycle_answer(await_result(mdpd, was_running), 1, SLOW_GAMMA);
    cr_assert_eq(number_at(get_job(mdpd, was_running), "attempts"), 2);
    assert_cycle_answer(await_result(mdpd, string_at(jobs, "2/id")), 4, 0.75);
    assert_cycle_answer(await_result(mdpd, string_at(jobs, "1/id")), 3, 0.9);
    assert_problem(send_request(mdpd, string_at(jobs, "0/result_url")), 409, "cancelled");
}

TEST_ON_BOTH(a_store_of_version_1_opens_whole) {
    const char *fixture =
        scratch_format("tests/store/fixtures/version-1.%s.sql", place->url ? "postgres" : "sqlite");
    site_sql(place, scratch_read(fixture, NULL));
    site_sql(place, "UPDATE mdpd_jobs SET held_until = 0"); /* whatever today's date is */
    service *mdpd = start_on(place, .args = LIST("--keep-for", "10000d", "--lease", "2s"));
    check_models(mdpd);
    check_jobs(mdpd);
    assert_cycle_answer(await_result(mdpd, submit(mdpd, cycle_request(5, 0.5))), 5, 0.5);
    await_tidy_store(place);
    service_stop(mdpd);
}

/* Any write to a row changes its xmin. */
static const char *snapshot(const site *place) {
    if (place->url)
        return site_sql(place, "SELECT string_agg(concat(xmin, j), ',') FROM mdpd_jobs j");
    return program_run((program_setup){.path = "cksum",
                                       .args = LIST(sqlite_file(place),
                                                    scratch_format("%s-wal", sqlite_file(place)))})
        .out;
}

TEST_ON_BOTH(a_newer_store_is_refused_untouched) {
    service *mdpd = start_on(place);
    await_state(mdpd, submit(mdpd, SLOW_REQUEST), "running");
    site_sql(place,
             scratch_format("%s = %d",
                            place->url ? "UPDATE mdpd_schema SET version" : "PRAGMA user_version",
                            SCHEMA_VERSION + 1));
    service_kill(mdpd);
    if (place->url)
        WAIT_UNTIL(site_count(place, "pg_stat_activity WHERE datname = current_database()"
                                     " AND application_name = 'mdpd'") == 0);
    const char *before = snapshot(place), *complaint = fail_to_start(place).err;
    assert_contains(complaint, "newer than this mdpd's");
    cr_assert(*before);
    cr_assert_str_eq(snapshot(place), before);
}
