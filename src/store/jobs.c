/* Jobs as their submitters see them. */
#include "base/error.h"
#include "store/blobs.h"

#include <stdio.h>
#include <string.h>

#define NO_SUCH_JOB "there is no job with this id: it may have been deleted, or have expired"

typedef struct job_visit {
    job_reader *read;
    void *context;
    const char *fingerprint; /* unless NULL, what the job's must be */
    bool differs;
} job_visit;

static bool visit_job(void *context, const db_value *row) {
    job_visit *visit = context;
    job_record job = {
        .sequence = row[0].integer,
        .id = row[1].text,
        .events_key = row[2].text,
        .operation = row[3].text,
        .fingerprint = row[4].text,
        .state = row[5].text,
        .attempts = row[6].integer,
        .created_at = row[7].integer,
        .started_at = row[8].integer,
        .finished_at = row[9].integer,
        .progress = row[10].text,
        .progress_number = row[11].integer,
        .problem = row[12].text,
        .answer_status = row[13].text,
    };
    session_read_blob(&job.blob, &row[14]);
    visit->differs = visit->fingerprint && strcmp(visit->fingerprint, job.fingerprint) != 0;
    return visit->differs || visit->read(visit->context, &job);
}

/* A transaction, so that the job is on disk even if its first submitter is still syncing it. */
static bool find_by_key(store *db, const job_submission *job, job_visit visit, bool *found,
                        mdpd_error *error) {
    visit.fingerprint = job->fingerprint;
    session s = session_open(db, error);
    *found = session_read(&s, SQL_GET_JOB_BY_KEY, visit_job, &visit, TEXT(job->idempotency_key));
    session_require(&s, !visit.differs, MDPD_CONFLICT,
                    "this Idempotency-Key was used for a different request: choose a new key");
    if (*found)
        session_begin(&s);
    return session_close(&s);
}

/* MDPD_CONFLICT if the key has been taken meanwhile. */
static bool insert_job(store *db, const job_submission *job, job_visit visit, mdpd_error *error) {
    store_blob body;
    if (!blobs_prepare(db, job->body, &body, error))
        return false;
    random_id id = text_random_id(), events_key = text_random_id();
    session s = session_open(db, error);
    session_begin(&s);
    blobs_attach(&s, job->body, &body);
    size_t added =
        session_read(&s, SQL_ADD_JOB, visit_job, &visit, TEXT(id.text), TEXT(events_key.text),
                     TEXT(job->operation), TEXT(job->idempotency_key), TEXT(job->fingerprint),
                     BYTES(job->envelope->data, job->envelope->length), TEXT(body.name.text),
                     INTEGER(body.bytes));
    session_require(&s, added, MDPD_CONFLICT, "this Idempotency-Key is in use: try again");
    session_announce(&s, NOTICE_QUEUED, id.text);
    if (session_close(&s))
        return true;
    blobs_abandon(db, &body);
    return false;
}

static bool ignore_model(void *context, const model_record *model) {
    (void)context, (void)model;
    return true;
}

static bool check_model(store *db, const char *id, mdpd_error *error) {
    bool found = !id || store_get_model(db, id, false, ignore_model, NULL, error);
    if (!found && error->code == MDPD_NOT_FOUND)
        snprintf(error->pointer, sizeof error->pointer, "/model");
    return found;
}

bool store_add_job(store *db, const job_submission *job, job_reader *read, void *context,
                   mdpd_error *error) {
    job_visit visit = {.read = read, .context = context};
    bool found = false;
    if (job->idempotency_key && !find_by_key(db, job, visit, &found, error))
        return false;
    intake one = {1, job->body->length};
    if (found || !check_model(db, job->model, error) || !admission_begin(db, one, error))
        return found;
    bool added = insert_job(db, job, visit, error);
    admission_end(db, one);
    if (added)
        return true;
    return error->code == MDPD_CONFLICT && find_by_key(db, job, visit, &found, error) && found;
}

bool store_get_job(store *db, const char *id, job_reader *read, void *context, mdpd_error *error) {
    job_visit visit = {.read = read, .context = context};
    session s = session_open(db, error);
    size_t found = session_read(&s, SQL_GET_JOB, visit_job, &visit, session_id(id));
    session_require(&s, found, MDPD_NOT_FOUND, NO_SUCH_JOB);
    return session_close(&s);
}

bool store_list_jobs(store *db, store_page page, job_reader *read, void *context,
                     mdpd_error *error) {
    job_visit visit = {.read = read, .context = context};
    session s = session_open(db, error);
    if (page.state)
        session_read(&s, SQL_LIST_JOBS_IN_STATE, visit_job, &visit, INTEGER(page.before),
                     INTEGER(page.limit), TEXT(page.state));
    else
        session_read(&s, SQL_LIST_JOBS, visit_job, &visit, INTEGER(page.before),
                     INTEGER(page.limit));
    return session_close(&s);
}

bool store_cancel_job(store *db, const char *id, mdpd_error *error) {
    store_blob unwanted_body = {0};
    session s = session_open(db, error);
    session_begin(&s);
    size_t found =
        session_read(&s, SQL_CANCEL_JOB, session_read_blob, &unwanted_body, session_id(id));
    session_require(&s, found, MDPD_NOT_FOUND, NO_SUCH_JOB);
    if (unwanted_body.bytes) {
        blobs_drop(&s, &unwanted_body);
        session_run(&s, SQL_FORGET_BODY, TEXT(id));
    }
    session_announce(&s, NOTICE_STOP, id);
    return session_close(&s);
}

bool store_delete_job(store *db, const char *id, mdpd_error *error) {
    return blobs_delete_owner(db, SQL_DELETE_JOB, id, NOTICE_STOP, NO_SUCH_JOB, error);
}
