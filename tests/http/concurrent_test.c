/* Many clients at once. Suites whose names begin with "concurrent" also run against a server under
 * ThreadSanitizer. */
#include "support/service.h"

#include <math.h>
#include <unistd.h>

enum {
    ROUNDS = 12,
    MAP_SIDE = 110 /* enough states for a solve to share its sweeps between cores */
};

/* Returns the reply that it did not expect, or NULL. */
typedef const char *client_round(const service *mdpd, int round);

static const char *unless_worth(response reply, double value) {
    bool right = fabs(json_number_value(json_at(reply.json, "values/0")) - value) < 1e-6;
    return reply.status == 200 && right ? NULL : reply.body;
}

static const char *url_in(response reply, const char *key) {
    const char *url = json_string_value(json_object_get(reply.json, key));
    return url ? url : "/missing";
}

static const char *solve_small(const service *mdpd, int round) {
    double gamma = round / 16.0;
    const char *fault = NULL, *path = scratch_format("/solve?gamma=%g", gamma);
    for (int i = 0; i < 5 && !fault; i++)
        fault = unless_worth(send_request(mdpd, path, .body = TINY_REQUEST), 2 / (1 - gamma));
    return fault;
}

static const char *solve_large(const service *mdpd, int round) {
    if (round % 4)
        return NULL;
    return unless_worth(send_request(mdpd, "/solve", .body = open_grid_request(MAP_SIDE)), -2);
}

static const char *watch_a_job(const service *mdpd, int round) {
    response job =
        send_request(mdpd, "/jobs?time_limit=0.2", .body = round % 3 ? TINY_REQUEST : SLOW_REQUEST);
    response events = send_request(mdpd, url_in(job, "events_url"));
    if (!strstr(events.body, "event: end"))
        return scratch_format("%s %s", job.body, events.body);
    response result = send_request(mdpd, url_in(job, "result_url"));
    return round % 3 ? unless_worth(result, 4) : result.status == 200 ? NULL : result.body;
}

static const char *cancel_a_job(const service *mdpd, int round) {
    const char *job =
        scratch_format("/jobs/%s", url_in(send_request(mdpd, "/jobs", .body = SLOW_REQUEST), "id"));
    int listener = begin_request(mdpd, scratch_format("%s/events", job));
    alarm_sleep(0.005 * round);
    response reply = round % 2 ? send_request(mdpd, job, .method = "DELETE")
                               : send_request(mdpd, scratch_format("%s/cancel", job), .body = "");
    close(listener);
    return reply.status / 100 == 2 ? NULL : reply.body;
}

static const char *use_a_model(const service *mdpd, int round) {
    const char *id = url_in(send_request(mdpd, "/models", .body = TINY_REQUEST), "id");
    const char *body = scratch_format("{\"model\":\"%s\",\"gamma\":0.75}", id);
    const char *fault = unless_worth(send_request(mdpd, "/solve", .body = body), 8);
    int racing = begin_request(mdpd, round % 2 ? "/solve" : "/jobs", .body = body);
    send_request(mdpd, scratch_format("/models/%s", id), .method = "DELETE");
    close(racing);
    return fault;
}

static const char *leave_and_look(const service *mdpd, int round) {
    int client = begin_request(mdpd, "/solve", .body = SLOW_REQUEST);
    alarm_sleep(0.01 * round);
    response metrics = send_request(mdpd, "/metrics");
    close(client);
    response refusal = send_request(mdpd, "/solve", .body = "{");
    return metrics.status == 200 && refusal.status == 400 ? NULL : refusal.body;
}

typedef struct client {
    client_round *play;
    const service *mdpd;
    pthread_t thread;
} client;

static void *play_rounds(void *context) {
    const client *self = context;
    const char *fault = NULL;
    for (int round = 0; round < ROUNDS && !fault; round++)
        fault = self->play(self->mdpd, round);
    return (void *)fault;
}

Test(concurrent, solves_jobs_streams_and_models_get_right_answers) {
    service *mdpd = start_service(.args = LIST("--workers", "3", "--cores", "6"));
    client clients[] = {{.play = solve_small}, {.play = solve_small},   {.play = solve_large},
                        {.play = watch_a_job}, {.play = watch_a_job},   {.play = cancel_a_job},
                        {.play = use_a_model}, {.play = leave_and_look}};
    client *end = clients + sizeof clients / sizeof *clients;
    for (client *each = clients; each < end; each++) {
        each->mdpd = mdpd;
        pthread_create(&each->thread, NULL, play_rounds, each);
    }
    for (client *each = clients; each < end; each++) {
        void *fault;
        pthread_join(each->thread, &fault);
        cr_expect(!fault, "client %d: %.500s", (int)(each - clients), (const char *)fault);
    }
    service_stop(mdpd);
}

static void *ask_until_it_has_gone(void *mdpd) {
    for (int i = 0;; i++) {
        response reply = send_request(mdpd, i % 4 ? "/solve" : "/jobs", .body = TINY_REQUEST);
        if (reply.status / 100 != 2 && reply.status != 503)
            return reply.status ? (void *)reply.body : NULL;
    }
}

Test(concurrent, the_server_stops_cleanly_under_load) {
    service *mdpd = start_service(.args = LIST("--drain-timeout", "0.1"));
    response job = send_request(mdpd, "/jobs", .body = SLOW_REQUEST);
    raw_read_until(begin_request(mdpd, string_at(job.json, "events_url")), "event: progress");
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, ask_until_it_has_gone, mdpd);
    WAIT_UNTIL(service_metric(mdpd, "mdpd_http_received_bytes_total") > 10000);
    service_stop(mdpd);
    for (size_t i = 0; i < 4; i++) {
        void *fault;
        pthread_join(threads[i], &fault);
        cr_expect(!fault, "%s", (const char *)fault);
    }
}
