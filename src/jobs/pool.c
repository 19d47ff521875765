/* `lock` guards the queues and counts. A task belongs to whichever thread took it off a queue, and
 * runs, or is told that it is done, outside the lock. */
#include "jobs/pool.h"

#include "base/alarm.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/memory.h"
#include "base/team.h"

#include <math.h>

/* Workers that have started nothing for this long are held up. */
#define HELD_UP_SECONDS 0.002

/* The timekeeper looks this often, and leaves a task alone until it has waited this long. */
#define TIMEKEEPING_SECONDS 0.05

/* What a task waits for. A worker takes the oldest of them all. */
typedef enum stage {
    FIRST_TRIAL,
    FULL_TRIAL,
    WORKER,
    N_STAGES
} stage;

typedef struct queue {
    TAILQ_HEAD(, task) tasks; /* oldest first */
    unsigned length;
} queue;

struct pool {
    pool_settings settings;
    pthread_mutex_t lock;
    pthread_cond_t wake_worker, wake_express, wake_timekeeper;
    queue lines[N_STAGES];
    unsigned idle, running, n_threads;
    double last_start, last_end;
    bool express_asleep, timekeeper_asleep, backlog_offered, backlog_ran_last;
    void (*run_backlog)(void *context);
    void *backlog_context;
    atomic_bool stopping;
    pthread_t threads[];
};

static _Thread_local bool is_express; /* this thread gives the trials */

static double thread_cpu_seconds(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

/* A trial is measured in processor time, so that a loaded machine does not fail it. That clock is
 * a system call, so it is read only once the wall clock allows that the time may be up. */
bool task_should_stop(task *work) {
    if (is_express && work->on_trial && !work->overran && clock_seconds() > work->trial_ends) {
        double left = work->trial_cpu_ends - thread_cpu_seconds();
        work->overran = left <= 0;
        work->trial_ends = clock_seconds() + left;
    }
    return work->overran || *work->abandoned || work->pool->stopping;
}

bool task_end_trial(task *work) {
    work->overran = work->on_trial;
    return work->overran;
}

static void enqueue(queue *line, task *work) {
    TAILQ_INSERT_TAIL(&line->tasks, work, link);
    line->length++;
}

static task *dequeue(queue *line, task *work) {
    TAILQ_REMOVE(&line->tasks, work, link);
    line->length--;
    return work;
}

static bool is_overdue(const task *work, double now) {
    return now - work->queued_at > work->time_limit;
}

static void refuse(task *work) {
    mdpd_error refusal;
    if (work->pool->stopping)
        error_set(&refusal, MDPD_BUSY, "", "the server is shutting down: try again shortly");
    else if (*work->abandoned)
        error_set(&refusal, MDPD_ABANDONED, "", "the client closed its connection");
    else if (is_overdue(work, clock_seconds()))
        error_set(&refusal, MDPD_BUSY, "/time_limit",
                  "the time_limit of %g seconds passed while the request waited for a worker: try "
                  "again shortly, or post it to /jobs, where the wait does not count",
                  work->time_limit);
    else
        error_set(&refusal, MDPD_BUSY, "",
                  "the queue of %u requests is full: try again shortly, or raise --queue",
                  work->pool->settings.capacity);
    work->done(work, &refusal);
}

static unsigned count_waiting(const pool *workers, stage end) {
    unsigned count = 0;
    for (stage each = 0; each < end; each++)
        count += workers->lines[each].length;
    return count;
}

static bool needs_express(const pool *workers) {
    return workers->express_asleep && count_waiting(workers, WORKER) &&
           count_waiting(workers, N_STAGES) + workers->backlog_offered > workers->idle;
}

static bool needs_timekeeper(const pool *workers) {
    return workers->timekeeper_asleep && count_waiting(workers, N_STAGES) > workers->idle;
}

static void admit(pool *workers, task *work, stage next) {
    pthread_mutex_lock(&workers->lock);
    /* Even with no capacity, a trial can be had. */
    unsigned spare = next == WORKER ? workers->idle : workers->settings.workers;
    bool admitted = !workers->stopping && !*work->abandoned &&
                    workers->lines[next].length < workers->settings.capacity + spare;
    if (admitted)
        enqueue(&workers->lines[next], work);
    bool has_idle = workers->idle > 0, wakes_express = needs_express(workers);
    if (needs_timekeeper(workers))
        pthread_cond_signal(&workers->wake_timekeeper);
    pthread_mutex_unlock(&workers->lock);
    if (!admitted)
        refuse(work);
    else if (has_idle)
        pthread_cond_signal(&workers->wake_worker);
    if (wakes_express)
        pthread_cond_signal(&workers->wake_express);
}

void pool_submit(pool *workers, task *work) {
    work->pool = workers;
    work->queued_at = clock_seconds();
    work->time_limit = work->find_time_limit ? NAN : INFINITY;
    admit(workers, work, work->small && workers->settings.computes ? FIRST_TRIAL : WORKER);
}

static void run_task(pool *workers, task *work, stage turn) {
    work->on_trial = turn != WORKER;
    work->overran = false;
    if (work->on_trial) {
        double seconds = turn == FIRST_TRIAL ? LIMIT_FIRST_TRIAL_SECONDS : LIMIT_TRIAL_SECONDS;
        work->trial_ends = clock_seconds() + seconds;
        work->trial_cpu_ends = thread_cpu_seconds() + seconds;
    }
    work->run(work);
    if (work->overran)
        admit(workers, work, turn + 1);
    else
        work->done(work, NULL);
}

/* Enters and leaves with the lock held. A NULL task is one turn of the backlog. */
static void run_unlocked(pool *workers, task *work, stage turn) {
    workers->running++;
    pthread_mutex_unlock(&workers->lock);
    if (workers->settings.computes)
        team_enter();
    if (work)
        run_task(workers, work, turn);
    else
        workers->run_backlog(workers->backlog_context);
    if (workers->settings.computes)
        team_leave();
    double now = clock_seconds();
    pthread_mutex_lock(&workers->lock);
    workers->running--;
    workers->last_end = now;
}

/* Only one task is asked at a time. */
static task *first_in(queue *line) {
    task *first = TAILQ_FIRST(&line->tasks);
    return first && first->being_asked ? TAILQ_NEXT(first, link) : first;
}

static task *take_oldest(pool *workers) {
    queue *oldest = NULL;
    for (queue *line = workers->lines; line < workers->lines + N_STAGES; line++)
        if (first_in(line) && (!oldest || first_in(line)->queued_at < first_in(oldest)->queued_at))
            oldest = line;
    return oldest ? dequeue(oldest, first_in(oldest)) : NULL;
}

/* With the lock held. */
static void wake_helpers(pool *workers) {
    if (needs_express(workers))
        pthread_cond_signal(&workers->wake_express);
    if (needs_timekeeper(workers))
        pthread_cond_signal(&workers->wake_timekeeper);
}

static void *worker_main(void *context) {
    pool *workers = context;
    pthread_mutex_lock(&workers->lock);
    workers->idle--;
    while (!workers->stopping) {
        bool backlogs_turn = workers->backlog_offered && !workers->backlog_ran_last;
        task *work = backlogs_turn ? NULL : take_oldest(workers);
        /* A task that is being asked keeps its turn, or it could wait for a whole job more. */
        bool is_turn_kept = !backlogs_turn && count_waiting(workers, N_STAGES);
        if (!work && (!workers->backlog_offered || is_turn_kept)) {
            workers->idle++;
            pthread_cond_wait(&workers->wake_worker, &workers->lock);
            workers->idle--;
            continue;
        }
        workers->backlog_ran_last = !work;
        workers->backlog_offered = workers->backlog_offered && work;
        workers->last_start = clock_seconds();
        wake_helpers(workers);
        run_unlocked(workers, work, WORKER);
    }
    pthread_mutex_unlock(&workers->lock);
    return NULL;
}

static void *express_main(void *context) {
    pool *workers = context;
    is_express = true;
    pthread_mutex_lock(&workers->lock);
    while (!workers->stopping) {
        stage turn = first_in(&workers->lines[FIRST_TRIAL]) ? FIRST_TRIAL : FULL_TRIAL;
        task *first = first_in(&workers->lines[turn]);
        double now = clock_seconds();
        if (now < workers->last_start + HELD_UP_SECONDS || (first && workers->idle)) {
            alarm_wait(&workers->wake_express, &workers->lock, now + HELD_UP_SECONDS);
        } else if (first) {
            run_unlocked(workers, dequeue(&workers->lines[turn], first), turn);
        } else {
            workers->express_asleep = true;
            pthread_cond_wait(&workers->wake_express, &workers->lock);
            workers->express_asleep = false;
        }
    }
    pthread_mutex_unlock(&workers->lock);
    return NULL;
}

static task *find_unasked(pool *workers, double now) {
    for (queue *line = workers->lines; line < workers->lines + N_STAGES; line++) {
        task *work;
        TAILQ_FOREACH(work, &line->tasks, link) {
            if (isnan(work->time_limit) && now > work->queued_at + TIMEKEEPING_SECONDS)
                return work;
        }
    }
    return NULL;
}

/* Enters and leaves with the lock held. The task keeps its place, but nobody takes it meanwhile. */
static void ask_time_limit(pool *workers, task *work) {
    work->being_asked = true;
    pthread_mutex_unlock(&workers->lock);
    double seconds = work->find_time_limit(work);
    pthread_mutex_lock(&workers->lock);
    work->being_asked = false;
    work->time_limit = seconds;
    pthread_cond_broadcast(&workers->wake_worker);
    wake_helpers(workers);
}

static void *timekeeper_main(void *context) {
    pool *workers = context;
    pthread_mutex_lock(&workers->lock);
    while (!workers->stopping) {
        workers->timekeeper_asleep = !count_waiting(workers, N_STAGES);
        if (workers->timekeeper_asleep)
            pthread_cond_wait(&workers->wake_timekeeper, &workers->lock);
        workers->timekeeper_asleep = false;
        double now = clock_seconds();
        task *work = find_unasked(workers, now);
        if (work)
            ask_time_limit(workers, work);
        else if (!workers->stopping)
            alarm_wait(&workers->wake_timekeeper, &workers->lock, now + TIMEKEEPING_SECONDS);
        pthread_mutex_unlock(&workers->lock);
        pool_purge(workers);
        pthread_mutex_lock(&workers->lock);
    }
    pthread_mutex_unlock(&workers->lock);
    return NULL;
}

pool *pool_start(pool_settings settings) {
    unsigned n_threads = settings.workers + 2 * settings.computes;
    pool *workers = mem_zalloc(1, sizeof(pool) + n_threads * sizeof(pthread_t));
    if (!workers)
        return NULL;
    workers->settings = settings;
    workers->idle = settings.workers;
    pthread_mutex_init(&workers->lock, NULL);
    alarm_init(&workers->wake_worker);
    alarm_init(&workers->wake_express);
    alarm_init(&workers->wake_timekeeper);
    for (stage each = 0; each < N_STAGES; each++)
        TAILQ_INIT(&workers->lines[each].tasks);
    for (unsigned i = 0; i < n_threads; i++, workers->n_threads++) {
        void *(*thread_main)(void *) = i < settings.workers    ? worker_main
                                       : i == settings.workers ? express_main
                                                               : timekeeper_main;
        if (pthread_create(&workers->threads[i], NULL, thread_main, workers)) {
            pool_free(workers);
            return NULL;
        }
    }
    return workers;
}

static void move_unwanted(pool *workers, queue *line, queue *unwanted) {
    double now = clock_seconds();
    for (task *work = TAILQ_FIRST(&line->tasks), *next; work; work = next) {
        next = TAILQ_NEXT(work, link);
        if (!work->being_asked && (workers->stopping || *work->abandoned || is_overdue(work, now)))
            enqueue(unwanted, dequeue(line, work));
    }
}

void pool_purge(pool *workers) {
    queue unwanted = {TAILQ_HEAD_INITIALIZER(unwanted.tasks), 0};
    pthread_mutex_lock(&workers->lock);
    for (stage each = 0; each < N_STAGES; each++)
        move_unwanted(workers, &workers->lines[each], &unwanted);
    pthread_mutex_unlock(&workers->lock);
    for (task *work = TAILQ_FIRST(&unwanted.tasks), *next; work; work = next) {
        next = TAILQ_NEXT(work, link);
        refuse(work);
    }
}

void pool_stop(pool *workers) {
    workers->stopping = true;
    pool_purge(workers);
    pthread_cond_broadcast(&workers->wake_worker);
    pthread_cond_broadcast(&workers->wake_express);
    pthread_cond_broadcast(&workers->wake_timekeeper);
    while (workers->n_threads)
        pthread_join(workers->threads[--workers->n_threads], NULL);
}

void pool_free(pool *workers) {
    if (workers)
        pool_stop(workers);
    mem_free(workers);
}

pool_load pool_measure(pool *workers) {
    pthread_mutex_lock(&workers->lock);
    pool_load load = {count_waiting(workers, N_STAGES), workers->running,
                      workers->running ? 0 : clock_seconds() - workers->last_end};
    pthread_mutex_unlock(&workers->lock);
    return load;
}

void pool_set_backlog(pool *workers, void (*run_one)(void *context), void *context) {
    workers->run_backlog = run_one;
    workers->backlog_context = context;
}

void pool_offer_backlog(pool *workers) {
    pthread_mutex_lock(&workers->lock);
    workers->backlog_offered = true;
    pthread_mutex_unlock(&workers->lock);
    pthread_cond_signal(&workers->wake_worker);
}
