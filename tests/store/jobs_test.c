/* Submitting, reading, cancelling and listing jobs. */
#include "client.h"

#include "formats/gzip.h"
#include "report/text.h"

TEST_ON_BOTH(a_job_answers_as_solve_does) {
    service *mdpd = start_on(place);
    const char *request = scratch_read("docs/examples/frozenlake.json", NULL);
    const char *id = submit(mdpd, request);
    json_t *answer = await_result(mdpd, id).json, *job = get_job(mdpd, id);
    json_t *direct = send_request(mdpd, "/solve", .body = request).json;
    cr_assert(json_object_del(answer, "timing") == 0 && json_object_del(direct, "timing") == 0);
    cr_assert(json_equal(answer, direct));

    cr_assert(text_is_random_id(id) && strncmp(id, submit(mdpd, request), 16) != 0);
    cr_assert_str_eq(string_at(job, "state"), "done");
    cr_assert_str_eq(string_at(job, "status"), "optimal");
    cr_assert_str_eq(string_at(job, "result_url"), job_path(id, "/result"));
    cr_assert_eq(number_at(job, "attempts"), 1);
    cr_assert(strcmp(string_at(job, "created_at"), string_at(job, "started_at")) <= 0);
    cr_assert(strcmp(string_at(job, "started_at"), string_at(job, "finished_at")) <= 0);
    cr_assert(json_object_del(json_at(job, "progress"), "tolerance") == 0);
    cr_assert(json_equal(json_at(job, "progress"), json_at(answer, "history/-1")));
    service_stop(mdpd);
}

static response run_job(const service *mdpd, request_setup request) {
    response accepted = service_request(mdpd, request);
    assert_status(accepted, 202);
    return await_result(mdpd, string_at(accepted.json, "id"));
}

TEST_ON_BOTH(a_job_keeps_its_headers_query_and_operation) {
    service *mdpd = start_on(place);
    const char *rows = "state,action,next,probability,reward\nthé,operation,thé,1,3\n";
    buffer packed = {0};
    cr_assert(gzip_compress((span){rows, strlen(rows)}, &packed));
    response answer = run_job(
        mdpd, (request_setup){"/jobs?gamma=0.75", .body = packed.data, .length = packed.length,
                              .headers = LIST("Content-Type: text/csv", "Content-Encoding: gzip")});
    buffer_free(&packed);
    cr_assert_float_eq(number_at(answer.json, "values/0"), 12, 1e-6);
    cr_assert_str_eq(string_at(answer.json, "states/0"), "thé");

    answer = run_job(mdpd, (request_setup){"/jobs?operation=validate", .body = rows});
    cr_assert_eq(number_at(answer.json, "n_states"), 1);
    answer = run_job(
        mdpd, (request_setup){"/jobs", .body = "{" TINY_MODEL ",\"operation\":\"validate\"}"});
    cr_assert_eq(number_at(answer.json, "n_actions"), 2);
    service_stop(mdpd);
}

TEST_ON_BOTH(every_operation_runs_as_a_job_on_a_stored_model) {
    service *mdpd = start_on(place);
    const char *model = upload(mdpd, TINY_REQUEST);
    const char *cases[][2] = {{"evaluate", "\"policy\":[0]"},
                              {"simulate", "\"start\":0,\"episodes\":10,\"steps\":5,\"seed\":1"},
                              {"sweep", "\"gammas\":[0.25,0.5]"}};
    const char *figures[] = {"regret/0", "mean", "results/1/values/0"};
    const double exact[] = {2, 3.875, 4};
    for (int i = 0; i < 3; i++) {
        const char *id = submit(mdpd, scratch_format("{\"model\":\"%s\",\"operation\":\"%s\",%s}",
                                                     model, cases[i][0], cases[i][1]));
        cr_assert_float_eq(number_at(await_result(mdpd, id).json, figures[i]), exact[i], 1e-6);
        cr_assert_str_eq(string_at(get_job(mdpd, id), "operation"), cases[i][0]);
    }
    service_stop(mdpd);
}

/* One that passed for done would also be stored half finished when its server stops. */
Test(sqlite, every_operation_that_is_stopped_says_so) {
    service *mdpd = start_service();
    for (const char *const *rest =
             LIST(SLOW_OPTIONS ",\"operation\":\"evaluate\",\"policy\":[0,0]",
                  SLOW_OPTIONS ",\"operation\":\"simulate\",\"start\":0",
                  "\"gamma\":1,\"operation\":\"simulate\",\"start\":0,\"policy\":[0,0],"
                  "\"episodes\":10000,\"steps\":1000000",
                  "\"algorithm\":\"value_iteration\",\"operation\":\"sweep\","
                  "\"gammas\":[0.5,0.9999999999]");
         *rest; rest++) {
        const char *id = submit(mdpd, scratch_format("{" SLOW_MODEL ",%s}", *rest));
        await_state(mdpd, id, "running");
        alarm_sleep(0.1);
        cancel_job(mdpd, id);
        await_state(mdpd, id, "cancelled");
    }
    service_stop(mdpd);
}

TEST_ON_BOTH(a_large_job_comes_back_whole_in_any_encoding) {
    service *mdpd = start_on(place);
    const char *id = submit(mdpd, ring_request(150000, "\"gamma\":0.3"));
    response answer = await_result(mdpd, id);
    cr_assert_gt(answer.length, LARGE_BYTES);
    assert_ring_answer(answer, 150000, 0.3);

    const char *path = job_path(id, "/result");
    assert_contains(send_request(mdpd, path, .headers = LIST("Accept: text/csv")).body,
                    "\n149999,1.42857");
    response packed = send_request(mdpd, path, .headers = LIST("Accept-Encoding: gzip"));
    cr_assert_str_eq(response_header(packed, "Content-Encoding"), "gzip");
    cr_assert_lt(packed.length, answer.length / 2);

    assert_status(send_request(mdpd, job_path(id, ""), .method = "DELETE"), 204);
    await_tidy_store(place);
    cr_assert_eq(site_count(place, "mdpd_parts"), 0);
    service_stop(mdpd);
}

TEST_ON_BOTH(a_fault_is_refused_at_once_or_else_fails_the_job) {
    service *mdpd = start_on(place);
    const char *faulty = "{\"transitions\":[[\"thé\",0,\"thé\",0.9,1]],\"gamma\":0.5}";
    assert_problem(send_request(mdpd, "/jobs", .body = faulty), 422, "sum to 0.9");
    assert_problem(send_request(mdpd, "/jobs", .body = ""), 400, "empty");
    assert_problem(send_request(mdpd, "/jobs?operation=guess", .body = TINY_REQUEST), 422, "guess");
    cr_assert_eq(site_count(place, "mdpd_jobs"), 0);

    const char *id = submit(mdpd, padded(faulty, LARGE_BYTES));
    json_t *job = await_state(mdpd, id, "failed");
    response result = await_result(mdpd, id);
    assert_problem(result, 422, "thé");
    cr_assert(json_equal(result.json, json_at(job, "error")));
    cr_assert(json_equal(result.json, send_request(mdpd, "/solve", .body = faulty).json));
    service_stop(mdpd);
}

Test(sqlite, a_fault_in_an_operations_own_keys_is_refused_at_once) {
    service *mdpd = start_service();
    const char *cases[][2] = {{"evaluate", "policy is missing"},
                              {"evaluate&policy=9", "no action 9"},
                              {"simulate&episodes=0", "episodes must be"},
                              {"sweep", "gammas"},
                              {"sweep&gammas=2", "from 0 to 1"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_problem(send_request(mdpd, scratch_format("/jobs?operation=%s", cases[i][0]),
                                    .body = TINY_REQUEST),
                       422, cases[i][1]);
    service_stop(mdpd);
}

TEST_ON_BOTH(a_new_job_needs_its_stored_model_but_a_retry_does_not) {
    service *mdpd = start_on(place);
    const char *model = upload(mdpd, TINY_REQUEST);
    const char *request = scratch_format("{\"model\":\"%s\"}", model);
    const char *id = string_at(submit_with_key(mdpd, request, "first").json, "id");
    assert_status(send_request(mdpd, model_path(model), .method = "DELETE"), 204);
    response refused = submit_with_key(mdpd, request, "second");
    assert_problem(refused, 404, "no stored model");
    cr_assert_str_eq(string_at(refused.json, "pointer"), "/model");
    cr_assert_str_eq(string_at(submit_with_key(mdpd, request, "first").json, "id"), id);
    cr_assert_eq(site_count(place, "mdpd_jobs"), 1);
    service_stop(mdpd);
}

TEST_ON_BOTH(an_unknown_id_is_not_found) {
    service *mdpd = start_on(place);
    submit(mdpd, TINY_REQUEST);
    upload(mdpd, TINY_REQUEST);
    for (const char *const *id = LIST(text_random_id().text, "1", "%25", "'%20OR%20''='", "%FF");
         *id; id++) {
        for (const char *const *suffix = LIST("", "/result", "/events"); *suffix; suffix++)
            assert_problem(send_request(mdpd, job_path(*id, *suffix)), 404, "no job");
        assert_status(send_request(mdpd, job_path(*id, "/cancel"), .method = "POST"), 404);
        assert_status(send_request(mdpd, job_path(*id, ""), .method = "DELETE"), 404);
        assert_problem(send_request(mdpd, model_path(*id)), 404, "no stored model");
        assert_status(send_request(mdpd, model_path(*id), .method = "DELETE"), 404);
    }
    service_stop(mdpd);
}

TEST_ON_BOTH(cancel_keeps_the_best_answer_so_far) {
    service *mdpd = start_on(place);
    const char *id = submit(mdpd, SLOW_REQUEST);
    json_t *seen = json_at(await_progress(mdpd, id), "progress");
    assert_problem(send_request(mdpd, job_path(id, "/result")), 409, "running");
    cancel_job(mdpd, id);
    cr_assert_str_eq(string_at(await_state(mdpd, id, "cancelled"), "status"), "cancelled");
    response answer = await_result(mdpd, id);
    assert_cycle_answer(answer, 1, SLOW_GAMMA);
    cr_assert_geq(number_at(answer.json, "iterations"), number_at(seen, "iteration"));
    cr_assert(json_is_false(json_at(answer.json, "converged")));

    cancel_job(mdpd, id);
    cr_assert_str_eq(await_result(mdpd, id).body, answer.body);
    service_stop(mdpd);
}

TEST_ON_BOTH(cancel_ends_a_queued_job_and_spares_a_finished_one) {
    service *mdpd = start_on(place, ONE_WORKER);
    const char *finished = submit(mdpd, cycle_request(1, 0.5));
    const char *running = submit(mdpd, SLOW_REQUEST);
    await_state(mdpd, running, "running");
    const char *queued = submit(mdpd, padded(TINY_REQUEST, LARGE_BYTES));
    cr_assert_str_eq(string_at(cancel_job(mdpd, queued), "state"), "cancelled");
    assert_problem(send_request(mdpd, job_path(queued, "/result")), 409, "before it had any");
    cr_assert_str_eq(string_at(cancel_job(mdpd, finished), "state"), "done");
    assert_cycle_answer(await_result(mdpd, finished), 1, 0.5);

    assert_status(send_request(mdpd, job_path(running, ""), .method = "DELETE"), 204);
    assert_status(send_request(mdpd, job_path(running, "")), 404);
    await_state(mdpd, submit(mdpd, TINY_REQUEST), "done");
    cr_assert_eq(number_at(get_job(mdpd, queued), "attempts"), 0);
    await_tidy_store(place);
    cr_assert_eq(site_count(place, "mdpd_parts"), 2, "only the two answers take room");
    service_stop(mdpd);
}

TEST_ON_BOTH(a_key_gives_one_job_to_one_request) {
    service *mdpd = start_on(place);
    const char *key = "order 'n° 1'";
    assert_problem(submit_with_key(mdpd, TINY_REQUEST, key), 400, "ASCII");
    assert_problem(submit_with_key(mdpd, TINY_REQUEST, scratch_format("%0256d", 1)), 400, "255");
    key = "order '1'";
    const char *id = string_at(submit_with_key(mdpd, TINY_REQUEST, key).json, "id");
    service_stop(mdpd);

    mdpd = start_on(place);
    response again = submit_with_key(mdpd, TINY_REQUEST, key);
    assert_status(again, 202);
    cr_assert_str_eq(response_header(again, "Location"), job_path(id, ""));
    assert_problem(submit_with_key(mdpd, SLOW_REQUEST, key), 409, "different request");
    assert_status(send_request(mdpd, "/jobs?gamma=0.1", .body = TINY_REQUEST,
                               .headers = LIST("Idempotency-Key: order '1'")),
                  409);
    cr_assert_eq(site_count(place, "mdpd_jobs"), 1);

    assert_status(send_request(mdpd, job_path(id, ""), .method = "DELETE"), 204);
    assert_status(submit_with_key(mdpd, cycle_request(1, 0.5), key), 202);
    service_stop(mdpd);
}

TEST_ON_BOTH(submissions_that_race_under_one_key_share_a_job) {
    service *mdpd = start_on(place);
    for (int round = 0; round < 6; round++) {
        const char *header = scratch_format("Idempotency-Key: %d", round), *id = NULL;
        const char *request = padded(TINY_REQUEST, round % 3 ? 0 : LARGE_BYTES);
        int clients[6];
        for (int i = 0; i < 6; i++)
            clients[i] = begin_request(mdpd, "/jobs", .body = request, .headers = LIST(header));
        for (int i = 0; i < 6; i++) {
            response reply = raw_response(clients[i]);
            assert_status(reply, 202);
            id = id ? id : string_at(reply.json, "id");
            cr_assert_str_eq(string_at(reply.json, "id"), id);
        }
    }
    cr_assert_eq(site_count(place, "mdpd_jobs"), 6);
    await_tidy_store(place);
    service_stop(mdpd);
}

/* The ids on every page from `path` on, end to end. */
static const char *list_all(const service *mdpd, const char *path, const char *member) {
    response page = send_request(mdpd, path);
    assert_status(page, 200);
    const char *ids = "", *next = json_string_value(json_at(page.json, "next"));
    json_t *entries = json_at(page.json, member);
    cr_assert(json_array_size(entries) == 2 || (!next && json_array_size(entries) == 1));
    for (size_t i = 0; i < json_array_size(entries); i++)
        ids = scratch_format("%s%s", ids, string_at(json_array_get(entries, i), "id"));
    return next ? scratch_format("%s%s", ids, list_all(mdpd, next, member)) : ids;
}

TEST_ON_BOTH(lists_come_in_pages_newest_first) {
    service *mdpd = start_on(place, ONE_WORKER);
    cr_assert_str_eq(send_request(mdpd, "/jobs").body, "{\"jobs\":[],\"next\":null}\n");
    const char *all = submit(mdpd, SLOW_REQUEST), *cancelled = "", *models = "";
    await_state(mdpd, all, "running");
    for (int i = 0; i < 5; i++) {
        const char *id = submit(mdpd, TINY_REQUEST);
        all = scratch_format("%s%s", id, all);
        if (i % 2 == 0)
            cancelled = scratch_format("%s%s", string_at(cancel_job(mdpd, id), "id"), cancelled);
        models = scratch_format("%s%s", upload(mdpd, TINY_REQUEST), models);
    }
    cr_assert_str_eq(list_all(mdpd, "/jobs?limit=2", "jobs"), all);
    cr_assert_str_eq(list_all(mdpd, "/jobs?limit=2&state=cancelled", "jobs"), cancelled);
    cr_assert_str_eq(list_all(mdpd, "/models?limit=2", "models"), models);
    for (const char *const *query = LIST("limit=0", "limit=1001", "limit=", "before=x", "state=up");
         *query; query++)
        assert_problem(send_request(mdpd, scratch_format("/jobs?%s", *query)), 422, "must be");
    for (const char *const *path =
             LIST("/jobs?status=done", "/jobs?page=2&limit=1", "/jobs?%FF", "/models?state=done");
         *path; path++)
        assert_problem(send_request(mdpd, *path), 422, "limit, not");
    service_kill(mdpd);
}

static response start_from(const service *mdpd, const char *request, const char *job) {
    return send_request(mdpd, scratch_format("/solve?initial_values=%s", job), .body = request);
}

TEST_ON_BOTH(a_solve_starts_from_a_finished_job) {
    service *mdpd = start_on(place);
    const char *request = cycle_request(1, 0.99), *id = submit(mdpd, request);
    cr_assert_gt(number_at(await_result(mdpd, id).json, "iterations"), 1000);
    response warm = start_from(mdpd, request, id);
    assert_cycle_answer(warm, 1, 0.99);
    cr_assert_lt(number_at(warm.json, "iterations"), 10);

    const char *as_job = scratch_format("{\"initial_values\":\"%s\",%s", id, request + 1);
    cr_assert_lt(number_at(await_result(mdpd, submit(mdpd, as_job)).json, "iterations"), 10);

    assert_problem(start_from(mdpd, TINY_REQUEST, id), 422, "2 values");
    assert_problem(start_from(mdpd, request, text_random_id().text), 404, "/initial_values");
    const char *unfinished = submit(mdpd, SLOW_REQUEST);
    assert_problem(start_from(mdpd, request, unfinished), 409, "no answer");
    cancel_job(mdpd, unfinished);
    service_stop(mdpd);
}

TEST_ON_BOTH(a_queue_full_of_long_jobs_holds_up_no_small_request) {
    service *mdpd = start_on(place, .args = LIST("--workers", "1", "--max-jobs", "3"));
    const char *model = upload(mdpd, cycle_request(1, 0.5)), *first = submit(mdpd, SLOW_REQUEST);
    await_state(mdpd, first, "running");
    const char *last = NULL;
    for (int i = 0; i < 3; i++)
        last = submit(mdpd, SLOW_REQUEST);
    assert_problem(send_request(mdpd, "/jobs", .body = TINY_REQUEST), 503, "--max-jobs");

    assert_cycle_answer(send_request(mdpd, "/solve", .body = cycle_request(2, 0.5)), 2, 0.5);
    assert_cycle_answer(solve_stored(mdpd, model, 0.9), 1, 0.9);
    assert_status(send_request(mdpd, "/healthz"), 200);
    assert_status(send_request(mdpd, "/readyz"), 200);
    cr_assert_str_eq(string_at(get_job(mdpd, first), "state"), "running");

    cancel_job(mdpd, last);
    submit(mdpd, TINY_REQUEST);
    service_kill(mdpd);
}

TEST_ON_BOTH(a_long_request_takes_turns_with_the_jobs) {
    service *mdpd = start_on(place, ONE_WORKER);
    const char *first = submit(mdpd, SLOW_REQUEST), *second = submit(mdpd, SLOW_REQUEST);
    await_state(mdpd, first, "running");
    int client = begin_request(mdpd, "/solve", .body = padded(TINY_REQUEST, 2 * LARGE_BYTES));
    WAIT_UNTIL(service_metric(mdpd, "mdpd_queue_length") == 1);
    cancel_job(mdpd, first);
    assert_status(raw_response(client), 200);
    cancel_job(mdpd, second);
    service_stop(mdpd);
}
