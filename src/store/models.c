/* Stored models, kept as the bytes that were uploaded. */
#include "store/blobs.h"

#define NO_SUCH_MODEL "there is no stored model with this id: upload it with POST /models"

typedef struct model_visit {
    model_reader *read;
    void *context;
} model_visit;

static bool visit_model(void *context, const db_value *row) {
    model_visit *visit = context;
    model_record model = {
        .sequence = row[0].integer,
        .id = row[1].text,
        .created_at = row[2].integer,
        .summary = row[3].text,
        .envelope = row[4].text,
        .envelope_length = row[4].length,
    };
    session_read_blob(&model.body, (db_value[]){row[1], row[5]});
    return visit->read(visit->context, &model);
}

bool store_stage_model(store *db, const buffer *body, store_blob *staged, mdpd_error *error) {
    intake model = {.bytes = body->length};
    if (!admission_begin(db, model, error))
        return false;
    if (blobs_stage(db, body, staged, error))
        return true;
    admission_end(db, model);
    return false;
}

void store_end_staging(store *db, const store_blob *staged) {
    blobs_discard(db, staged);
    admission_end(db, (intake){.bytes = staged->bytes});
}

bool store_add_model(store *db, const store_blob *staged, const buffer *envelope,
                     const char *summary, model_reader *read, void *context, mdpd_error *error) {
    model_visit visit = {read, context};
    session s = session_open(db, error);
    session_begin(&s);
    blobs_adopt(&s, staged);
    session_read(&s, SQL_ADD_MODEL, visit_model, &visit, TEXT(staged->name.text),
                 INTEGER(staged->bytes), BYTES(envelope->data, envelope->length), TEXT(summary));
    return session_close(&s);
}

bool store_get_model(store *db, const char *id, bool with_summary, model_reader *read,
                     void *context, mdpd_error *error) {
    model_visit visit = {read, context};
    session s = session_open(db, error);
    size_t found =
        session_read(&s, SQL_GET_MODEL, visit_model, &visit, session_id(id), INTEGER(with_summary));
    session_require(&s, found, MDPD_NOT_FOUND, NO_SUCH_MODEL);
    return session_close(&s);
}

bool store_list_models(store *db, store_page page, model_reader *read, void *context,
                       mdpd_error *error) {
    model_visit visit = {read, context};
    session s = session_open(db, error);
    session_read(&s, SQL_LIST_MODELS, visit_model, &visit, INTEGER(page.before),
                 INTEGER(page.limit));
    return session_close(&s);
}

bool store_delete_model(store *db, const char *id, mdpd_error *error) {
    return blobs_delete_owner(db, SQL_DELETE_MODEL, id, NOTICE_MODEL_GONE, NO_SUCH_MODEL, error);
}
