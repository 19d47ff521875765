/* Jobs and models that outlive the process, in SQLite or in a PostgreSQL shared by replicas.
 *
 * Any thread may call. Whatever a call accepts from a user is on disk when it returns true. A call
 * fails with MDPD_BUSY while the database is away or full, and MDPD_NOT_FOUND for an unknown id.
 * Times are milliseconds since 1970 on the database's clock, and 0 for "not yet". */
#ifndef STORE_STORE_H
#define STORE_STORE_H

#include "base/buffer.h"
#include "report/text.h"

#include <mdpd/error.h>

typedef struct store store;

typedef struct store_settings {
    const char *url;        /* postgresql://..., or NULL for SQLite */
    const char *directory;  /* SQLite's */
    unsigned max_jobs;      /* that are queued */
    size_t max_stored;      /* bytes of models and unfinished jobs */
    size_t keep_bytes;      /* of finished jobs */
    double keep_for, lease; /* seconds */
} store_settings;

/* ---- The store itself. */

/* It starts out away. */
store *store_new(const store_settings *settings, mdpd_error *error);
/* Creates the tables if need be. Until it succeeds, and again from when the database is lost, every
 * other call fails at once. MDPD_CONFLICT is a schema that this build must not touch. */
bool store_connect(store *db, mdpd_error *error);
bool store_is_away(store *db);
/* Accepts NULL. */
void store_free(store *db);

typedef enum store_notice {
    NOTICE_QUEUED = 'q',  /* some job may be claimed */
    NOTICE_CHANGED = 'c', /* this job has progressed, ended or gone */
    NOTICE_STOP = 's',    /* this job has been cancelled or deleted */
    NOTICE_MODEL_GONE = 'm',
} store_notice;

/* Hears every replica's notices, on any thread. Some may be lost, so listeners also poll. Call it
 * once, before any other thread uses the store. */
typedef void store_listener(void *context, store_notice notice, const char *id);
bool store_listen(store *db, store_listener *listener, void *context);

typedef struct store_totals {
    int64_t queued, running, models;
    int64_t bytes; /* of all three */
} store_totals;

bool store_count(store *db, store_totals *totals, mdpd_error *error);
/* As of the last count. */
store_totals store_recent_totals(store *db);

/* Drops finished jobs past the retention limits, and bytes that belong to nothing. It does a
 * bounded amount, and sets `*more` if that was not all. */
bool store_sweep(store *db, bool *more, mdpd_error *error);

/* ---- Bodies and answers, of any size. */

typedef struct store_blob {
    random_id name;
    int64_t bytes;
} store_blob;

/* Appends it to `bytes`. */
bool store_read(store *db, const store_blob *blob, buffer *bytes, mdpd_error *error);

/* ---- Jobs. */

typedef struct job_record {
    int64_t sequence; /* rises with each job */
    const char *id, *events_key, *operation, *fingerprint;
    const char *state; /* queued, running, done, failed or cancelled */
    int64_t attempts, created_at, started_at, finished_at;
    const char *progress;      /* JSON, or empty */
    int64_t progress_number;   /* rises whenever `progress` changes */
    const char *problem;       /* JSON if it failed, else empty */
    const char *answer_status; /* empty unless `blob` is an answer, which is JSON */
    store_blob blob;
} job_record;

/* The record lasts until it returns. It must not call the store. False means no memory. */
typedef bool job_reader(void *context, const job_record *job);

typedef struct job_submission {
    const char *operation;
    const buffer *envelope, *body;
    const char *idempotency_key; /* may be NULL */
    const char *fingerprint;     /* tells requests apart under one key */
    const char *model;           /* unless NULL, a stored model that must be there for a new job */
} job_submission;

typedef struct store_page {
    int64_t before; /* a sequence; pages run from new to old */
    int64_t limit;
    const char *state; /* of jobs; NULL for any */
} store_page;

/* `read` gets the new job, or the one with this key; MDPD_CONFLICT if that is another request. */
bool store_add_job(store *db, const job_submission *job, job_reader *read, void *context,
                   mdpd_error *error);
bool store_get_job(store *db, const char *id, job_reader *read, void *context, mdpd_error *error);
bool store_list_jobs(store *db, store_page page, job_reader *read, void *context,
                     mdpd_error *error);
/* A queued job ends at once, and a running one when its runner hears of it. */
bool store_cancel_job(store *db, const char *id, mdpd_error *error);
bool store_delete_job(store *db, const char *id, mdpd_error *error);

/* ---- Running a job. A claim lapses unless it is renewed, and its token fences off a runner that
 * has been replaced: the calls that take one then change nothing, and fail with MDPD_CONFLICT. */

typedef struct job_claim {
    random_id id, token;
    char operation[32];
    int64_t attempts; /* this one included */
    double queue_seconds;
    store_blob body;
} job_claim;

typedef struct job_outcome {
    const char *state;
    const char *progress, *problem; /* JSON; may be NULL */
    const char *answer_status;      /* NULL without an answer */
    const buffer *answer;
} job_outcome;

/* Takes the oldest queued job that has had fewer than `attempts`; MDPD_NOT_FOUND if none has. */
bool store_claim(store *db, int attempts, job_claim *claim, buffer *envelope, mdpd_error *error);
/* `progress` may be NULL. */
bool store_renew(store *db, const job_claim *claim, const char *progress, bool *cancelled,
                 mdpd_error *error);
bool store_finish(store *db, const job_claim *claim, const job_outcome *outcome, mdpd_error *error);
/* Queues the job again, to start after `delay` seconds, without counting this attempt. */
bool store_release(store *db, const job_claim *claim, double delay, mdpd_error *error);
/* Queues the jobs whose claims have lapsed, or fails those that have had their last attempt. It
 * spares the tokens in `held`, end to end: a clock that jumps must not cost the caller its jobs. */
bool store_reap(store *db, const char *held, mdpd_error *error);

/* ---- Models. */

typedef struct model_record {
    int64_t sequence;
    const char *id;
    int64_t created_at;
    const char *summary; /* JSON; it may hold millions of labels, so it is empty unless asked for */
    const char *envelope;
    size_t envelope_length;
    store_blob body;
} model_record;

typedef bool model_reader(void *context, const model_record *model);

/* In steps, since reading a model uses up its body. The blob's name becomes the model's id. */
bool store_stage_model(store *db, const buffer *body, store_blob *staged, mdpd_error *error);
bool store_add_model(store *db, const store_blob *staged, const buffer *envelope,
                     const char *summary, model_reader *read, void *context, mdpd_error *error);
/* The last step, whether or not the model was added. */
void store_end_staging(store *db, const store_blob *staged);

bool store_get_model(store *db, const char *id, bool with_summary, model_reader *read,
                     void *context, mdpd_error *error);
bool store_list_models(store *db, store_page page, model_reader *read, void *context,
                       mdpd_error *error);
bool store_delete_model(store *db, const char *id, mdpd_error *error);

#endif
