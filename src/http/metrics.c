/* The probes, and /metrics in Prometheus' text format. */
#include "base/error.h"
#include "base/memory.h"
#include "base/team.h"
#include "http/routes.h"
#include "http/streams.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const double bucket_ends[METRICS_BUCKETS] = {0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03,
                                                    0.1,    1,      10,    100,   1000, INFINITY};

static bool reply_text(exchange *call, const char *json) {
    return reply_constant(call, "application/json", json, strlen(json));
}

bool handle_health(exchange *call) {
    return reply_text(call, "{\"status\":\"ok\",\"version\":\"" MDPD_VERSION "\"}\n");
}

/* A server whose store is away still solves, so it stays ready. */
bool handle_readiness(exchange *call) {
    if (call->host->draining)
        return fail(&call->error, MDPD_BUSY, "the server is shutting down");
    return reply_text(call, store_is_away(call->host->db)
                                ? "{\"status\":\"ready\",\"store\":\"away\"}\n"
                                : "{\"status\":\"ready\",\"store\":\"ok\"}\n");
}

static route_metrics *find_route(metrics *counts, const log_exchange *request) {
    for (route_metrics *slot = counts->routes; slot < counts->routes + METRICS_ROUTES; slot++) {
        if (!*slot->route) {
            snprintf(slot->method, sizeof slot->method, "%s", request->method);
            snprintf(slot->route, sizeof slot->route, "%s", request->route);
        }
        if (strcmp(slot->route, request->route) == 0 && strcmp(slot->method, request->method) == 0)
            return slot;
    }
    return NULL;
}

void metrics_record(metrics *counts, const log_exchange *request) {
    counts->bytes_in += request->bytes_in;
    counts->bytes_out += request->bytes_out;
    route_metrics *slot = find_route(counts, request);
    if (!slot)
        return;
    size_t i = 0, bucket = 0;
    while (i + 1 < METRICS_STATUSES && slot->replies[i].count &&
           slot->replies[i].status != request->status)
        i++;
    slot->replies[i].status = request->status;
    slot->replies[i].count++;
    while (request->seconds > bucket_ends[bucket])
        bucket++;
    slot->buckets[bucket]++;
    slot->seconds += request->seconds;
}

static void declare(FILE *out, const char *name, const char *type, const char *help) {
    fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_one(FILE *out, const char *name, double value, const char *help) {
    declare(out, name, strstr(name, "_total") ? "counter" : "gauge", help);
    fprintf(out, "%s %.15g\n", name, value);
}

static void begin_sample(FILE *out, const char *name, const route_metrics *slot) {
    fprintf(out, "mdpd_http_%s{method=\"%s\",route=\"%s\"", name, slot->method, slot->route);
}

static void write_replies(FILE *out, const route_metrics *slot) {
    for (size_t i = 0; i < METRICS_STATUSES && slot->replies[i].count; i++) {
        begin_sample(out, "requests_total", slot);
        fprintf(out, ",status=\"%u\"} %" PRIu64 "\n", slot->replies[i].status,
                slot->replies[i].count);
    }
}

static void write_durations(FILE *out, const route_metrics *slot) {
    uint64_t count = 0;
    for (size_t i = 0; i < METRICS_BUCKETS; i++) {
        begin_sample(out, "request_duration_seconds_bucket", slot);
        if (isinf(bucket_ends[i]))
            fputs(",le=\"+Inf\"}", out);
        else
            fprintf(out, ",le=\"%g\"}", bucket_ends[i]);
        fprintf(out, " %" PRIu64 "\n", count += slot->buckets[i]);
    }
    begin_sample(out, "request_duration_seconds_sum", slot);
    fprintf(out, "} %.9g\n", slot->seconds);
    begin_sample(out, "request_duration_seconds_count", slot);
    fprintf(out, "} %" PRIu64 "\n", count);
}

static void write_requests(FILE *out, const metrics *counts) {
    declare(out, "mdpd_http_requests_total", "counter",
            "Requests; status 499 is a client that left.");
    for (size_t i = 0; i < METRICS_ROUTES && *counts->routes[i].route; i++)
        write_replies(out, &counts->routes[i]);
    declare(out, "mdpd_http_request_duration_seconds", "histogram",
            "From a request's headers to the end of its reply.");
    for (size_t i = 0; i < METRICS_ROUTES && *counts->routes[i].route; i++)
        write_durations(out, &counts->routes[i]);
    write_one(out, "mdpd_http_received_bytes_total", counts->bytes_in, "Bytes of bodies received.");
    write_one(out, "mdpd_http_sent_bytes_total", counts->bytes_out, "Bytes of replies sent.");
}

static void write_load(FILE *out, server *host) {
    clients_tally peers = clients_count(host->clients);
    pool_load load = pool_measure(host->workers);
    write_one(out, "mdpd_connections", peers.open, "Open connections.");
    write_one(out, "mdpd_connections_cut_total", peers.cut_off, "Idle or slow clients cut off.");
    write_one(out, "mdpd_event_streams", streams_count(host->streams), "Open event streams.");
    write_one(out, "mdpd_cores", team_cores(), "Cores that solves may use.");
    write_one(out, "mdpd_workers", host->settings.workers, "Workers.");
    write_one(out, "mdpd_workers_busy", load.running, "Requests and jobs being worked on.");
    write_one(out, "mdpd_queue_length", load.waiting, "Requests waiting for a worker.");
    write_one(out, "mdpd_memory_budget_bytes", mem_budget(), "The memory that requests may use.");
    write_one(out, "mdpd_memory_used_bytes", mem_used(), "The part of the budget in use.");
    write_one(out, "mdpd_cached_model_bytes", library_cached_bytes(host->models),
              "The part of the budget that holds stored models.");
    write_one(out, "mdpd_log_dropped_lines_total", log_dropped_lines(),
              "Log lines lost because nothing read them in time.");
}

static void write_store(FILE *out, server *host) {
    store_totals totals = store_recent_totals(host->db);
    jobs_tally tally = jobs_count(host->runner);
    write_one(out, "mdpd_store_up", !store_is_away(host->db), "Whether the store can be reached.");
    write_one(out, "mdpd_store_queued_jobs", totals.queued, "Queued jobs, over all replicas.");
    write_one(out, "mdpd_store_running_jobs", totals.running, "Running jobs, over all replicas.");
    write_one(out, "mdpd_store_models", totals.models, "Stored models.");
    write_one(out, "mdpd_store_bytes", totals.bytes, "Bytes of stored models and unfinished jobs.");
    declare(out, "mdpd_jobs_finished_total", "counter", "Jobs that this replica ran to their end.");
    const char *name = "mdpd_jobs_finished_total";
    fprintf(out, "%s{state=\"done\"} %" PRIu64 "\n", name, tally.done);
    fprintf(out, "%s{state=\"failed\"} %" PRIu64 "\n", name, tally.failed);
    fprintf(out, "%s{state=\"cancelled\"} %" PRIu64 "\n", name, tally.cancelled);
}

static void write_process(FILE *out) {
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    write_one(out, "process_cpu_seconds_total", (double)used.tv_sec + 1e-9 * (double)used.tv_nsec,
              "Processor time used.");
    char line[128];
    FILE *statm = fopen("/proc/self/statm", "re");
    if (statm && fgets(line, sizeof line, statm))
        write_one(out, "process_resident_memory_bytes",
                  strtod(line + strcspn(line, " "), NULL) * getpagesize(), "Resident memory.");
    if (statm)
        fclose(statm);
    declare(out, "mdpd_build_info", "gauge", "Always 1.");
    fputs("mdpd_build_info{version=\"" MDPD_VERSION "\"} 1\n", out);
}

/* Written outside the memory budget, since it is most wanted when that is spent. */
bool handle_metrics(exchange *call) {
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return fail_memory(&call->error);
    write_requests(out, &call->host->metrics);
    write_load(out, call->host);
    write_store(out, call->host);
    write_process(out);
    if (fclose(out) == 0)
        call->reply.ready = MHD_create_response_from_buffer(length, text, MHD_RESPMEM_MUST_COPY);
    free(text);
    call->bytes_out = length;
    call->reply.content_type = "text/plain; version=0.0.4; charset=utf-8";
    return call->reply.ready || fail_memory(&call->error);
}
