/* What the store drops to make room, and what it refuses instead. */
#include "client.h"

static bool is_gone(const service *mdpd, const char *id) {
    return send_request(mdpd, job_path(id, "")).status == 404;
}

TEST_ON_BOTH(only_finished_jobs_expire) {
    service *mdpd =
        start_on(place, .args = LIST("--workers", "1", "--keep-for", "0.2s", "--keep-bytes", "1"));
    const char *model = upload(mdpd, cycle_request(1, 0.5)), *running = submit(mdpd, SLOW_REQUEST);
    await_state(mdpd, running, "running");
    const char *queued = submit(mdpd, TINY_REQUEST), *finished = submit(mdpd, TINY_REQUEST);
    send_request(mdpd, job_path(finished, "/cancel"), .method = "POST");
    WAIT_UNTIL(is_gone(mdpd, finished));
    await_state(mdpd, running, "running");
    await_state(mdpd, queued, "queued");
    assert_cycle_answer(solve_stored(mdpd, model, 0.5), 1, 0.5);

    send_request(mdpd, job_path(running, "/cancel"), .method = "POST");
    WAIT_UNTIL(is_gone(mdpd, running) && is_gone(mdpd, queued));
    await_tidy_store(place);
    service_stop(mdpd);
}

TEST_ON_BOTH(the_oldest_answers_go_first_and_the_newest_stays) {
    service *mdpd = start_on(place, .args = LIST("--keep-bytes", "250000"));
    const char *ids[5];
    for (int i = 0; i < 5; i++) {
        ids[i] = submit(mdpd, ring_request(5000, "\"gamma\":0.3"));
        size_t length = await_result(mdpd, ids[i]).length;
        cr_assert(2 * length < 240000 && 3 * length > 250000, "two must fit: %zu", length);
    }
    WAIT_UNTIL(is_gone(mdpd, ids[0]) && is_gone(mdpd, ids[1]) && is_gone(mdpd, ids[2]));
    cr_assert(!is_gone(mdpd, ids[3]) && !is_gone(mdpd, ids[4]));

    const char *huge = submit(mdpd, ring_request(60000, "\"gamma\":0.3"));
    WAIT_UNTIL(is_gone(mdpd, ids[4]));
    assert_ring_answer(await_result(mdpd, huge), 60000, 0.3);
    await_tidy_store(place);
    service_stop(mdpd);
}

TEST_ON_BOTH(a_full_store_refuses_more_and_drops_nothing) {
    service *mdpd = start_on(place, .args = LIST("--max-stored", "2500"));
    const char *request = padded(cycle_request(1, 0.5), 1000);
    const char *first = upload(mdpd, request), *second = upload(mdpd, request);
    for (const char *const *path = LIST("/models", "/jobs"); *path; path++) {
        assert_problem(send_request(mdpd, *path, .body = request), 503, "--max-stored");
        assert_problem(send_request(mdpd, *path, .body = padded(request, 3000)), 413,
                       "--max-stored");
    }
    assert_cycle_answer(solve_stored(mdpd, first, 0.5), 1, 0.5);
    assert_status(send_request(mdpd, model_path(second), .method = "DELETE"), 204);
    assert_cycle_answer(await_result(mdpd, submit(mdpd, request)), 1, 0.5);
    service_stop(mdpd);
}
