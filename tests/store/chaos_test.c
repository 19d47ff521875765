/* Seeded faults under a stream of jobs. A client sends each job, under its own key, until some
 * server accepts it, and notes the first result that it sees. At the end every job must be in the
 * store once, with that same result, which must be the closed form's. */
#include "client.h"

#include "base/limits.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    MOST_JOBS = 20000,
    MOST_SERVERS = 3
};

typedef struct trial {
    site *place;
    const char *const *flags;
    unsigned short seed[3];
    int n_servers;
    service *_Atomic servers[MOST_SERVERS]; /* NULL while it is dead */

    double pace;    /* seconds between jobs */
    int most_ahead; /* of the results, so that a slow machine is not buried */
    atomic_int wanted, accepted, read;
    pthread_t submitter, reader;
    const char *ids[MOST_JOBS], *results[MOST_JOBS];
} trial;

/* From microseconds to a tenth of a second, so that faults find jobs at every step. */
static double gamma_of(int job) {
    return (double[]){0.5, 0.9, 0.99, 0.5, 0.999, 0.9, 0.5, 0.99, 0.5, 0.9, 0.9999}[job % 11];
}

static const char *request_of(int job) {
    return padded(cycle_request(job + 1, gamma_of(job)), job % 50 == 49 ? LARGE_BYTES : 0);
}

/* Tries each server in turn, as a load balancer would. */
static response insist(trial *run, int turn, request_setup request, long status) {
    response reply = {0};
    for (double give_up = clock_seconds() + PATIENCE; clock_seconds() < give_up; turn++) {
        const service *mdpd = run->servers[turn % run->n_servers];
        reply = mdpd ? service_request(mdpd, request) : (response){.body = "no server"};
        if (reply.status == status || (reply.status && reply.status != 503 && reply.status != 409))
            break;
        alarm_sleep(0.01);
    }
    return reply;
}

static void *submit_jobs(void *context) {
    trial *run = context;
    for (int job = 0; job < run->wanted; job++) {
        WAIT_UNTIL(job < run->read + run->most_ahead || job >= run->wanted);
        const char *const *key = LIST(scratch_format("Idempotency-Key: %d", job));
        response reply = insist(
            run, job, (request_setup){"/jobs", .body = request_of(job), .headers = key}, 202);
        assert_status(reply, 202);
        run->ids[job] = string_at(reply.json, "id");
        run->accepted++;
        alarm_sleep(run->pace);
    }
    return NULL;
}

static response result_of(trial *run, int job, int turn) {
    return insist(run, turn, (request_setup){.path = job_path(run->ids[job], "/result")}, 200);
}

static void *read_results(void *context) {
    trial *run = context;
    for (int job = 0; job < run->wanted;) {
        if (job < run->accepted) {
            run->results[job] = result_of(run, job, job + 1).body;
            run->read = ++job;
        } else {
            alarm_sleep(0.01);
        }
    }
    return NULL;
}

static void start_server(trial *run, int index) {
    run->servers[index] = start_on(run->place, .args = run->flags);
}

static void kill_server(trial *run, int index) {
    service_kill(atomic_exchange(&run->servers[index], NULL));
}

static void begin(trial *run) {
    for (int i = 0; i < run->n_servers; i++)
        start_server(run, i);
    pthread_create(&run->submitter, NULL, submit_jobs, run);
    pthread_create(&run->reader, NULL, read_results, run);
}

static void sleep_up_to(trial *run, double seconds) {
    alarm_sleep(erand48(run->seed) * seconds);
}

/* A job that is cut short three times fails by design, so faults wait for the second attempts. */
static void spare_the_unlucky(trial *run) {
    WAIT_UNTIL(site_count(run->place, "mdpd_jobs WHERE state = 'queued' AND attempts >= 1"
                                      " OR state = 'running' AND attempts >= 2") == 0 ||
               (alarm_sleep(0.02), false));
}

static void audit(trial *run) {
    pthread_join(run->submitter, NULL);
    pthread_join(run->reader, NULL);
    for (int job = 0; job < run->accepted; job++) {
        response answer = result_of(run, job, job + 2);
        assert_cycle_answer(answer, job + 1, gamma_of(job));
        cr_assert_str_eq(string_at(answer.json, "status"), "optimal");
        cr_assert_str_eq(run->results[job], answer.body, "job %d has had two results", job);
    }
    cr_assert_eq(site_count(run->place, "mdpd_jobs"), run->accepted);
    /* Uploads that were cut short would otherwise be kept for an hour. */
    if (run->place->url)
        site_sql(run->place, "UPDATE mdpd_loose SET sweep_at = 0");
    await_tidy_store(run->place);
    for (int i = 0; i < run->n_servers; i++)
        service_stop(run->servers[i]);
    printf("%d jobs, each with one right result; %ld ran more than once\n", run->accepted,
           site_count(run->place, "mdpd_jobs WHERE attempts > 1"));
}

static void kill_while_starting(trial *run) {
    service starting = {
        .process = program_start((program_setup){.args = LIST("serve", "--listen", "127.0.0.1:0"),
                                                 .env = site_environment(run->place)})};
    sleep_up_to(run, 0.05);
    service_kill(&starting);
}

Test(sqlite, fifty_kills_lose_nothing) {
    static trial run = {
        .seed = {1, 2, 3}, .n_servers = 1, .pace = 0.002, .most_ahead = 15, .wanted = MOST_JOBS};
    run.place = sqlite_site();
    begin(&run);
    for (int kills = 0; kills < 50; kills++) {
        spare_the_unlucky(&run);
        sleep_up_to(&run, 0.1);
        kill_server(&run, 0);
        if (kills % 5 == 0)
            kill_while_starting(&run);
        start_server(&run, 0);
    }
    run.wanted = run.accepted + 10;
    audit(&run);
    cr_assert_str_eq(site_sql(run.place, "PRAGMA integrity_check"), "ok");
}

static bool is_at_work(const service *mdpd) {
    return service_metric(mdpd, "mdpd_workers_busy") &&
           (alarm_sleep(0.02), service_metric(mdpd, "mdpd_workers_busy"));
}

/* A replica that is in the middle of a job, unless the jobs have run out. */
static int pick_victim(trial *run) {
    int index = (int)(erand48(run->seed) * run->n_servers);
    WAIT_UNTIL(is_at_work(run->servers[index = (index + 1) % run->n_servers]) ||
               run->accepted == run->wanted);
    return index;
}

/* Clients that are talking to it wait, and the rest go elsewhere. */
static void pause_server(trial *run, int index, double seconds) {
    service *mdpd = atomic_exchange(&run->servers[index], NULL);
    kill(mdpd->process.pid, SIGSTOP);
    alarm_sleep(seconds);
    kill(mdpd->process.pid, SIGCONT);
    run->servers[index] = mdpd;
}

static void strike(trial *run, int fault, double lease) {
    spare_the_unlucky(run);
    int victim = pick_victim(run);
    if (fault % 3 == 0) {
        kill_server(run, victim);
        sleep_up_to(run, 1);
        start_server(run, victim);
    } else if (fault % 3 == 1) {
        pause_server(run, victim, 1.5 * lease);
    } else {
        stop_postgres(run->place, fault % 2 ? SIGINT : SIGQUIT);
        sleep_up_to(run, 1);
        start_postgres(run->place);
    }
}

/* The faults, in turn a kill, a pause and a restart of the database, are spread over the jobs. */
static void try_three_replicas(int jobs, int faults, double lease) {
    static trial run = {.seed = {4, 5, 6}, .n_servers = 3, .most_ahead = 200};
    run.place = private_postgres_site();
    run.flags = LIST("--lease", scratch_format("%gs", lease));
    run.wanted = jobs;
    run.pace = faults * lease * 0.8 / jobs;
    start_postgres(run.place);
    begin(&run);
    for (int fault = 0; fault < faults; fault++) {
        WAIT_UNTIL(run.accepted > (fault + 0.5) * jobs / (faults + 2));
        strike(&run, fault, lease);
    }
    printf("%d faults, the last by job %d\n", faults, run.accepted);
    audit(&run);
    stop_postgres(run.place, SIGQUIT);
}

Test(replicas, faults_lose_nothing) {
    try_three_replicas(150, 3, 2);
}

Test(chaos, a_thousand_jobs_on_three_replicas) {
    try_three_replicas(1000, 18, DEFAULT_LEASE);
}
