/* `lock` guards the list and its entries' counts. An entry's first user reads its model outside the
 * lock, while later ones wait for `loaded`. The allocator calls back to evict, so nothing is taken
 * from the budget under the lock. */
#include "jobs/library.h"

#include "base/alarm.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/memory.h"
#include "jobs/envelope.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* How often a request that waits for another's read asks whether it is still wanted. */
#define WAITING_SECONDS 0.02

typedef struct entry {
    random_id id; /* empty once it must not be found again */
    api_model *model;
    size_t bytes;
    unsigned users;
    TAILQ_ENTRY(entry) link;
} entry;

struct library {
    store *db;
    request_limits limits;
    pthread_mutex_t lock;
    pthread_cond_t loaded;
    TAILQ_HEAD(, entry) entries; /* least recently used first */
    unsigned n_entries;
    atomic_size_t bytes;
};

/* One request's view of the library. */
typedef struct borrower {
    library *models;
    task *work;
    mdpd_monitor monitor;
} borrower;

api_request request_within(const request_limits *limits) {
    return (api_request){.max_body = limits->max_body,
                         .max_answer = limits->max_answer,
                         .max_solve_time = limits->max_solve_time};
}

void request_free(api_request *request) {
    buffer_free(&request->body);
    mem_free((void *)request->parameters);
}

static void remove_entry(library *models, entry *cached) {
    TAILQ_REMOVE(&models->entries, cached, link);
    models->n_entries--;
    models->bytes -= cached->bytes;
    api_model_free(cached->model);
    free(cached);
}

/* With the lock held: frees the idle entries that are deleted, and those needed to leave `room`
 * bytes of the budget free and the cache within its limits. */
static void evict(library *models, size_t room) {
    size_t budget = mem_budget();
    for (entry *cached = TAILQ_FIRST(&models->entries), *next; cached; cached = next) {
        next = TAILQ_NEXT(cached, link);
        bool crowded = mem_used() + room > budget || models->n_entries > LIMIT_CACHED_MODELS ||
                       (next && (double)models->bytes > (double)budget * LIMIT_CACHED_MODELS_SHARE);
        if (!cached->users && (crowded || !*cached->id.text))
            remove_entry(models, cached);
    }
}

static bool make_room(void *context, size_t bytes) {
    library *models = context;
    pthread_mutex_lock(&models->lock);
    evict(models, bytes);
    pthread_mutex_unlock(&models->lock);
    return mem_used() + bytes <= mem_budget();
}

library *library_new(store *db, const request_limits *limits) {
    library *models = mem_new_zero(library, 1);
    if (!models)
        return NULL;
    models->db = db;
    models->limits = *limits;
    pthread_mutex_init(&models->lock, NULL);
    alarm_init(&models->loaded);
    TAILQ_INIT(&models->entries);
    mem_set_reclaimer(make_room, models);
    return models;
}

void library_free(library *models) {
    mem_set_reclaimer(NULL, NULL);
    for (entry *cached = models ? TAILQ_FIRST(&models->entries) : NULL, *next; cached;
         cached = next) {
        next = TAILQ_NEXT(cached, link);
        remove_entry(models, cached);
    }
    mem_free(models);
}

size_t library_cached_bytes(library *models) {
    return models->bytes;
}

static entry *find(library *models, const char *id) {
    entry *cached;
    TAILQ_FOREACH(cached, &models->entries, link) {
        if (*id && strcmp(cached->id.text, id) == 0)
            break;
    }
    return cached;
}

/* With the lock held. The caller is its one user, and must settle it. */
static entry *add_entry(library *models, const char *id) {
    entry *cached = calloc(1, sizeof *cached);
    if (!cached)
        return NULL;
    snprintf(cached->id.text, sizeof cached->id.text, "%s", id);
    cached->users = 1;
    TAILQ_INSERT_TAIL(&models->entries, cached, link);
    models->n_entries++;
    return cached;
}

/* With the lock held, on the thread that has just read the model and holds little else: its tally
 * has the pages that the arrays were rounded up to. Without a model the entry is given up. */
static void settle(library *models, entry *cached, api_model *model) {
    cached->model = model;
    cached->bytes = model ? MAX(api_model_bytes(model), mem_request_bytes()) : 0;
    models->bytes += cached->bytes;
    if (!model) {
        cached->id = (random_id){""};
        cached->users--;
    }
    evict(models, 0);
    pthread_cond_broadcast(&models->loaded);
}

void library_forget(library *models, const char *id) {
    pthread_mutex_lock(&models->lock);
    entry *cached = find(models, id);
    if (cached)
        cached->id = (random_id){""};
    evict(models, 0);
    pthread_mutex_unlock(&models->lock);
}

typedef struct stored_model {
    store_blob body;
    buffer envelope;
} stored_model;

static bool copy_record(void *context, const model_record *record) {
    stored_model *stored = context;
    stored->body = record->body;
    return buffer_append(&stored->envelope, record->envelope, record->envelope_length);
}

static api_model *load(borrower *user, const stored_model *stored, mdpd_error *error) {
    if (user->work && (size_t)stored->body.bytes > LIMIT_TRIAL_BYTES && task_end_trial(user->work))
        return (void)fail(error, MDPD_ABANDONED, "the model is too large to read on trial"), NULL;
    api_request request = request_within(&user->models->limits);
    request.monitor.cancelled = user->monitor.cancelled;
    request.monitor.context = user->monitor.context;
    api_model *model = NULL;
    if (envelope_read(&stored->envelope, &request, error) &&
        store_read(user->models->db, &stored->body, &request.body, error))
        model = api_model_read(&request, NULL, error);
    request_free(&request);
    return model;
}

/* With the lock held. NULL if it is not cached; one with no model if the wait was cancelled. */
static entry *await_entry(borrower *user, const char *id) {
    library *models = user->models;
    entry *cached;
    while ((cached = find(models, id)) && !cached->model &&
           !(user->work && task_end_trial(user->work)) &&
           !user->monitor.cancelled(user->monitor.context))
        alarm_wait(&models->loaded, &models->lock, clock_seconds() + WAITING_SECONDS);
    return cached;
}

/* Without `stored`, only the cache will do, and `error` already says why. */
static const api_model *share(borrower *user, const char *id, const stored_model *stored,
                              mdpd_error *error) {
    library *models = user->models;
    pthread_mutex_lock(&models->lock);
    entry *cached = await_entry(user, id);
    api_model *model = cached ? cached->model : NULL;
    if (model) {
        cached->users++;
        TAILQ_REMOVE(&models->entries, cached, link);
        TAILQ_INSERT_TAIL(&models->entries, cached, link);
        mem_begin_request(cached->bytes);
    } else if (cached) {
        error_set(error, MDPD_ABANDONED, "", "cancelled while the model was being read");
    } else if (stored && (cached = add_entry(models, id))) {
        pthread_mutex_unlock(&models->lock);
        model = load(user, stored, error);
        pthread_mutex_lock(&models->lock);
        settle(models, cached, model);
    } else if (stored) {
        mem_explain_failure(error);
    }
    pthread_mutex_unlock(&models->lock);
    return model;
}

/* The store is asked even about a cached model, since another replica may have deleted it. */
static const api_model *acquire_model(void *context, const char *id, mdpd_error *error) {
    borrower *user = context;
    stored_model stored = {0};
    bool found = store_get_model(user->models->db, id, false, copy_record, &stored, error);
    if (!found && error->code == MDPD_NOT_FOUND)
        library_forget(user->models, id);
    const api_model *model = share(user, id, found ? &stored : NULL, error);
    buffer_free(&stored.envelope);
    return model;
}

static void release_model(void *context, const api_model *model) {
    library *models = ((borrower *)context)->models;
    pthread_mutex_lock(&models->lock);
    entry *cached;
    TAILQ_FOREACH(cached, &models->entries, link) {
        cached->users -= cached->model == model;
    }
    evict(models, 0);
    pthread_mutex_unlock(&models->lock);
}

static bool find_answer(void *blob, const job_record *job) {
    if (*job->answer_status)
        *(store_blob *)blob = job->blob;
    return true;
}

static bool read_answer(void *context, const char *id, buffer *answer, mdpd_error *error) {
    store *db = ((borrower *)context)->models->db;
    store_blob blob = {0};
    if (!store_get_job(db, id, find_answer, &blob, error))
        return false;
    if (!blob.bytes)
        return fail(error, MDPD_CONFLICT,
                    "job %s has no answer to start from: name one that has finished", id);
    return store_read(db, &blob, answer, error);
}

bool library_run(library *models, task *work, const api_operation *operation, api_request *request,
                 api_reply *reply, mdpd_error *error) {
    borrower user = {models, work, request->monitor};
    api_library shelf = {acquire_model, release_model, read_answer, &user};
    mem_begin_request(request->body.capacity);
    request->library = &shelf;
    bool answered = api_run(operation, request, reply, error);
    request->library = NULL;
    return answered;
}

static void cache_new_model(library *models, const char *id, api_model *model) {
    pthread_mutex_lock(&models->lock);
    entry *cached = find(models, id) ? NULL : add_entry(models, id);
    if (cached) {
        cached->users = 0;
        settle(models, cached, model);
    }
    pthread_mutex_unlock(&models->lock);
    if (!cached)
        api_model_free(model);
}

static bool add_staged(library *models, api_request *request, const store_blob *staged,
                       model_reader *read, void *context, mdpd_error *error) {
    buffer envelope = {0};
    api_reply summary = {0};
    api_model *model =
        envelope_write(request, &envelope, error) ? api_model_read(request, &summary, error) : NULL;
    bool added =
        model && (buffer_append(&summary.body, "", 1) || fail_memory(error)) &&
        store_add_model(models->db, staged, &envelope, summary.body.data, read, context, error);
    buffer_free(&summary.body);
    if (added)
        cache_new_model(models, staged->name.text, model);
    else
        api_model_free(model);
    buffer_free(&envelope);
    return added;
}

static const api_model *refuse_model(void *context, const char *id, mdpd_error *error) {
    (void)context, (void)id;
    error_set(error, MDPD_INVALID, "/model", "this names a model that is stored already");
    return NULL;
}

bool library_add_model(library *models, api_request *request, model_reader *read, void *context,
                       mdpd_error *error) {
    mem_begin_request(request->body.capacity);
    static const api_library closed_shelf = {.acquire_model = refuse_model};
    request->library = &closed_shelf;
    store_blob staged;
    if (!store_stage_model(models->db, &request->body, &staged, error))
        return false;
    bool added = add_staged(models, request, &staged, read, context, error);
    store_end_staging(models->db, &staged);
    return added;
}
