/* Jobs as their submitters see them, and their retention. */
#include "base/error.h"
#include "store/blobs.h"

#include <stdio.h>
#include <string.h>

#define NO_SUCH_JOB "there is no job with this id: it may have been deleted, or have expired"

enum {
    JOBS_SWEPT_AT_ONCE = 100,
    BYTES_OF_A_RECORD = 1024 /* charged to each finished job, beside its answer */
};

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
        .answer_type = row[13].text,
        .answer_status = row[14].text,
    };
    session_read_blob(&job.blob, &row[15]);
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
    if (!store_admit(db, 1, job->body->length, error) ||
        !blobs_prepare(db, job->body, &body, error))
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

bool store_add_job(store *db, const job_submission *job, job_reader *read, void *context,
                   mdpd_error *error) {
    job_visit visit = {.read = read, .context = context};
    bool found = false;
    if (job->idempotency_key && !find_by_key(db, job, visit, &found, error))
        return false;
    if (found || insert_job(db, job, visit, error))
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
    session s = session_open(db, error);
    session_begin(&s);
    session_require(&s, session_run(&s, SQL_CANCEL_JOB, session_id(id)), MDPD_NOT_FOUND,
                    NO_SUCH_JOB);
    session_announce(&s, NOTICE_STOP, id);
    return session_close(&s);
}

static bool delete_job(session *s, const char *id) {
    store_blob blob;
    bool found = session_read(s, SQL_DELETE_JOB, session_read_blob, &blob, session_id(id));
    if (found)
        blobs_drop(s, &blob);
    return found;
}

bool store_delete_job(store *db, const char *id, mdpd_error *error) {
    session s = session_open(db, error);
    session_begin(&s);
    session_require(&s, delete_job(&s, id), MDPD_NOT_FOUND, NO_SUCH_JOB);
    session_announce(&s, NOTICE_STOP, id);
    return session_close(&s);
}

typedef struct retention {
    const store_settings *settings;
    int64_t jobs, bytes; /* finished, and not yet chosen */
    random_id chosen[JOBS_SWEPT_AT_ONCE];
    size_t n_chosen;
} retention;

static bool read_finished_totals(void *context, const db_value *row) {
    retention *kept = context;
    kept->jobs = row[0].integer;
    kept->bytes = row[1].integer + kept->jobs * BYTES_OF_A_RECORD;
    return true;
}

/* The newest job stays whatever its size, or a huge answer would go before it could be fetched. */
static bool choose_if_expired(void *context, const db_value *row) {
    retention *kept = context;
    bool too_old = (double)row[2].integer > kept->settings->keep_for * 1000;
    if (too_old || (kept->jobs > 1 && (size_t)kept->bytes > kept->settings->keep_bytes)) {
        snprintf(kept->chosen[kept->n_chosen++].text, sizeof(random_id), "%s", row[0].text);
        kept->jobs--;
        kept->bytes -= row[1].integer + BYTES_OF_A_RECORD;
    }
    return true;
}

static void drop_expired_jobs(session *s) {
    retention kept = {.settings = &s->db->settings};
    session_read(s, SQL_FINISHED_TOTALS, read_finished_totals, &kept);
    do {
        kept.n_chosen = 0;
        session_read(s, SQL_OLDEST_FINISHED, choose_if_expired, &kept, INTEGER(JOBS_SWEPT_AT_ONCE));
        if (kept.n_chosen)
            session_begin(s);
        for (size_t i = 0; i < kept.n_chosen; i++)
            delete_job(s, kept.chosen[i].text);
        session_commit(s);
    } while (kept.n_chosen == JOBS_SWEPT_AT_ONCE && !s->failed && !s->db->closing);
}

bool store_sweep(store *db, bool *more, mdpd_error *error) {
    session s = session_open(db, error);
    *more = blobs_sweep_one(&s, false);
    if (!*more)
        drop_expired_jobs(&s);
    return session_close(&s);
}
