/* Several servers on one PostgreSQL. */
#include "client.h"

#include <libpq-fe.h>
#include <signal.h>
#include <stdlib.h>

#define BUSY_WORKERS "mdpd_workers_busy"

Test(replicas, any_replica_does_anything) {
    site *place = postgres_site();
    service *runner = start_on(place, ONE_WORKER);
    const char *id = submit(runner, SLOW_REQUEST);
    await_state(runner, id, "running");
    service *watcher = start_on(place), *canceller = start_on(place);

    int stream = open_events(raw_connect(watcher), id, NULL);
    await_event(stream, "progress");
    await_event(stream, "progress");
    response accepted = submit_with_key(runner, cycle_request(2, 0.5), "key");
    const char *other = string_at(accepted.json, "id");
    assert_cycle_answer(await_result(runner, other), 2, 0.5); /* though its own worker is taken */
    cr_assert_str_eq(string_at(submit_with_key(watcher, cycle_request(2, 0.5), "key").json, "id"),
                     other);

    cancel_job(canceller, id);
    cr_assert_str_eq(string_at(await_event(stream, "end").data, "state"), "cancelled");
    assert_cycle_answer(await_result(watcher, id), 1, SLOW_GAMMA);
    service_stop(runner);
    service_stop(watcher);
    service_stop(canceller);
}

Test(replicas, a_large_model_is_seen_and_deleted_everywhere) {
    site *place = postgres_site();
    service *first = start_on(place), *second = start_on(place);
    WAIT_UNTIL(site_count(place, "pg_stat_activity WHERE datname = current_database()"
                                 " AND query = 'LISTEN mdpd' AND state = 'idle'") == 2);
    const char *id = upload(first, padded(ring_request(200000, "\"gamma\":0.5"), 40 << 20));
    assert_ring_answer(solve_stored(second, id, 0.25), 200000, 0.25);
    assert_status(send_request(second, model_path(id), .method = "DELETE"), 204);
    WAIT_UNTIL(service_metric(first, "mdpd_cached_model_bytes") == 0);
    assert_status(solve_stored(first, id, 0.25), 404);
    await_tidy_store(place);
    service_stop(first);
    service_stop(second);
}

Test(replicas, a_locked_job_is_skipped) {
    site *place = postgres_site();
    service *mdpd = start_on(place, ONE_WORKER);
    const char *running = submit(mdpd, SLOW_REQUEST);
    await_state(mdpd, running, "running");
    const char *locked = submit(mdpd, TINY_REQUEST), *next = submit(mdpd, TINY_REQUEST);
    PGconn *holder = PQconnectdb(place->url);
    PQclear(PQexec(
        holder, scratch_format("BEGIN; SELECT FROM mdpd_jobs WHERE id = '%s' FOR UPDATE", locked)));
    cancel_job(mdpd, running);
    await_state(mdpd, next, "done");
    await_state(mdpd, locked, "queued");
    PQfinish(holder);
    await_state(mdpd, locked, "done");
    service_stop(mdpd);
}

/* The paused replica's time limit passes meanwhile, so it wakes with an answer to give. */
Test(replicas, a_paused_replica_cannot_overwrite_a_result) {
    site *place = postgres_site();
    const char *const *flags = LIST("--lease", "2s");
    service *paused = start_on(place, .args = flags);
    const char *id =
        string_at(send_request(paused, "/jobs?time_limit=3", .body = SLOW_REQUEST).json, "id");
    await_progress(paused, id);
    kill(paused->process.pid, SIGSTOP);

    service *other = start_on(place, .args = flags);
    response answer = await_result(other, id);
    json_t *job = get_job(other, id);
    cr_assert_eq(number_at(job, "attempts"), 2);
    kill(paused->process.pid, SIGCONT);
    WAIT_UNTIL(service_metric(paused, BUSY_WORKERS) == 0);
    cr_assert_str_eq(await_result(paused, id).body, answer.body);
    service_stop(paused);
    cr_assert(json_equal(get_job(other, id), job));
    await_tidy_store(place);
    service_stop(other);
}

Test(replicas, a_replica_that_was_replaced_stops_and_leaves_the_job_alone) {
    site *place = postgres_site();
    const char *const *flags = LIST("--lease", "2s", "--workers", "1");
    service *paused = start_on(place, .args = flags);
    const char *id = submit(paused, SLOW_REQUEST);
    await_progress(paused, id);
    kill(paused->process.pid, SIGSTOP);
    service *other = start_on(place, .args = flags);
    WAIT_UNTIL(number_at(get_job(other, id), "attempts") == 2 || (alarm_sleep(0.05), false));
    kill(paused->process.pid, SIGCONT);
    WAIT_UNTIL(service_metric(paused, BUSY_WORKERS) == 0);
    service_stop(paused);
    cr_assert_eq(number_at(await_state(other, id, "running"), "attempts"), 2);
    cancel_job(other, id);
    service_stop(other);
}

static long long database_time(const site *place, const char *expression) {
    return strtoll(site_sql(place, scratch_format("SELECT %s FROM mdpd_jobs", expression)), NULL,
                   10);
}

Test(replicas, a_dead_replicas_job_runs_again_within_15_seconds) {
    site *place = postgres_site();
    service *doomed = start_on(place);
    const char *id = submit(doomed, SLOW_REQUEST);
    await_progress(doomed, id);
    service *survivor = start_on(place);
    service_kill(doomed);
    long long died_at = database_time(place, "mdpd_now()");
    WAIT_UNTIL(number_at(get_job(survivor, id), "attempts") == 2 || (alarm_sleep(0.2), false));
    cr_assert_leq(database_time(place, "started_at") - died_at, 15000);
    cancel_job(survivor, id);
    service_stop(survivor);
}

Test(replicas, many_start_together_on_an_empty_database) {
    site *place = postgres_site();
    program replicas[8];
    for (int i = 0; i < 8; i++)
        replicas[i] = program_start((program_setup){
            .args = LIST("serve", "--listen", "127.0.0.1:0"), .env = site_environment(place)});
    for (int i = 0; i < 8; i++) {
        WAIT_UNTIL(strstr(program_last_words(&replicas[i]), "listening on"));
        kill(replicas[i].pid, SIGTERM);
        cr_assert_eq(program_wait(&replicas[i]), 0);
        cr_assert(!strstr(replicas[i].err, "are off"), "%s", replicas[i].err);
    }
    cr_assert_eq(site_count(place, "mdpd_schema"), 1);
}

static void assert_store_is_away(const service *mdpd) {
    assert_problem(send_request(mdpd, "/jobs", .body = TINY_REQUEST), 503, "is away");
    assert_problem(send_request(mdpd, "/jobs"), 503, "is away");
    assert_problem(send_request(mdpd, "/models", .body = TINY_REQUEST), 503, "is away");
    assert_status(send_request(mdpd, "/solve", .body = TINY_REQUEST), 200);
    assert_status(send_request(mdpd, "/readyz"), 200);
    cr_assert_eq(service_metric(mdpd, "mdpd_store_up"), 0);
}

Test(replicas, solving_goes_on_while_the_database_is_away) {
    site *place = private_postgres_site();
    service *mdpd = start_on(place, .args = LIST("--lease", "2s"));
    assert_store_is_away(mdpd);
    start_postgres(place);
    await_store(mdpd);
    const char *model = upload(mdpd, cycle_request(2, 0.5));
    const char *id =
        string_at(send_request(mdpd, "/jobs?time_limit=3", .body = SLOW_REQUEST).json, "id");
    int stream = open_events(raw_connect(mdpd), id, NULL);
    await_event(stream, "progress");

    stop_postgres(place, SIGINT);
    WAIT_UNTIL(service_metric(mdpd, "mdpd_store_up") == 0);
    assert_store_is_away(mdpd);
    assert_cycle_answer(solve_stored(mdpd, model, 0.9), 2, 0.9);
    WAIT_UNTIL(service_metric(mdpd, BUSY_WORKERS) == 0);

    start_postgres(place);
    cr_assert_eq(number_at(await_event(stream, "end").data, "attempts"), 1);
    assert_cycle_answer(await_result(mdpd, id), 1, SLOW_GAMMA);
    service_stop(mdpd);
    stop_postgres(place, SIGQUIT);
}

static void crash_postgres(site *place) {
    stop_postgres(place, SIGQUIT);
    start_postgres(place);
}

Test(replicas, what_was_accepted_outlives_a_crash_of_the_database) {
    site *place = private_postgres_site();
    start_postgres(place);
    service *mdpd = start_on(place, .args = LIST("--lease", "2s"));
    const char *model = upload(mdpd, padded(cycle_request(2, 0.5), LARGE_BYTES));
    service_kill(mdpd);
    crash_postgres(place);

    mdpd = start_on(place, .args = LIST("--lease", "2s"));
    assert_cycle_answer(solve_stored(mdpd, model, 0.5), 2, 0.5);
    const char *id = submit(mdpd, SLOW_REQUEST);
    crash_postgres(place);
    await_progress(mdpd, id);
    service_kill(mdpd);
    stop_postgres(place, SIGQUIT);
}

/* A lock on the whole table makes it as silent as a database beyond a broken link. */
Test(replicas, a_database_that_stalls_gives_503_and_holds_up_no_solve) {
    site *place = postgres_site();
    service *mdpd = start_on(place, ONE_WORKER);
    PGconn *holder = PQconnectdb(place->url);
    PQclear(PQexec(holder, "BEGIN; LOCK mdpd_jobs"));
    int client = begin_request(mdpd, "/jobs", .body = TINY_REQUEST);
    assert_status(send_request(mdpd, "/solve", .body = TINY_REQUEST), 200);
    assert_status(raw_response(client), 503);
    PQfinish(holder);
    await_store(mdpd);
    await_state(mdpd, submit(mdpd, TINY_REQUEST), "done");
    service_stop(mdpd);
}

Test(replicas, the_password_is_never_shown) {
    site *place = postgres_site();
    place->url = scratch_format("postgresql://mdpd:sesame@/absent?host=%s", place->directory);
    service *mdpd = start_on(place);
    cr_assert(!strstr(send_request(mdpd, "/jobs").body, "sesame"));
    service_stop(mdpd);
    assert_contains(mdpd->process.err, "does not exist");
    cr_assert(!strstr(mdpd->process.err, "sesame"));

    place->url = "postgresql://mdpd:sesame%zz@/absent";
    const char *complaint = fail_to_start(place).err;
    cr_assert(strstr(complaint, "percent-encode") && !strstr(complaint, "sesame"), "%s", complaint);
}
