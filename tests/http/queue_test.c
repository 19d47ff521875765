/* The queue and the workers, as clients see them. */
#include "support/service.h"

#include <unistd.h>

Test(queue, a_client_that_leaves_frees_its_worker) {
    service *mdpd = start_service(.args = LIST("--workers", "1"));
    int client = begin_request(mdpd, "/solve", .body = SLOW_REQUEST);
    WAIT_UNTIL(service_metric(mdpd, "mdpd_workers_busy") == 1);
    close(client);
    WAIT_UNTIL(service_metric(mdpd, "mdpd_workers_busy") == 0);
    response reply = send_request(mdpd, "/solve", .body = TINY_REQUEST);
    assert_status(reply, 200);
    cr_assert_float_eq(number_at(reply.json, "values/0"), 4, 1e-6);
    service_stop(mdpd);
}

Test(queue, a_time_limit_returns_the_best_answer_so_far) {
    service *mdpd = start_service();
    response reply =
        raw_response(begin_request(mdpd, "/solve?time_limit=0.3", .body = SLOW_REQUEST));
    assert_status(reply, 200);
    cr_assert_str_eq(string_at(reply.json, "status"), "time_limit");
    service_stop(mdpd);
}
