#include "store/blobs.h"

#include "base/memory.h"

#include <stdio.h>

enum {
    /* The drivers copy each part outside the memory budget, so parts are small. */
    PART_BYTES = 1 << 20,
    PARTS_SWEPT_AT_ONCE = 16,
    /* A blob still loose after this long was being written by a process that died. */
    STAGING_SECONDS = 3600
};

static int64_t count_parts(const store_blob *blob) {
    return (blob->bytes + PART_BYTES - 1) / PART_BYTES;
}

static void write_part(session *s, const buffer *bytes, const store_blob *blob, int64_t part) {
    size_t start = (size_t)part * PART_BYTES, left = bytes->length - start;
    session_run(s, SQL_ADD_PART, TEXT(blob->name.text), INTEGER(part),
                BYTES(bytes->data + start, left < PART_BYTES ? left : PART_BYTES));
}

bool blobs_stage(store *db, const buffer *bytes, store_blob *blob, mdpd_error *error) {
    *blob = (store_blob){text_random_id(), (int64_t)bytes->length};
    if (!admission_check_disk(db, bytes->length, error))
        return false;
    session s = session_open(db, error);
    session_run(&s, SQL_ADD_LOOSE, TEXT(blob->name.text), MILLISECONDS(STAGING_SECONDS));
    for (int64_t part = 0; session_close(&s) && part < count_parts(blob); part++) {
        s = session_open(db, error);
        write_part(&s, bytes, blob, part);
    }
    if (s.failed)
        blobs_discard(db, blob);
    return !s.failed;
}

/* The parts are counted since a database that crashed may have lost those not yet synced. */
void blobs_adopt(session *s, const store_blob *staged) {
    int64_t parts = 0;
    bool was_loose = session_run(s, SQL_ADOPT_LOOSE, TEXT(staged->name.text));
    session_read(s, SQL_COUNT_PARTS, session_read_integer, &parts, TEXT(staged->name.text));
    session_require(s, was_loose && parts == count_parts(staged), MDPD_BUSY,
                    "writing to the store was interrupted: try again");
}

bool blobs_prepare(store *db, const buffer *bytes, store_blob *blob, mdpd_error *error) {
    *blob = (store_blob){text_random_id(), (int64_t)bytes->length};
    return count_parts(blob) <= 1 || blobs_stage(db, bytes, blob, error);
}

void blobs_attach(session *s, const buffer *bytes, const store_blob *prepared) {
    if (count_parts(prepared) > 1)
        blobs_adopt(s, prepared);
    else if (count_parts(prepared) == 1)
        write_part(s, bytes, prepared, 0);
}

void blobs_discard(store *db, const store_blob *staged) {
    session s = session_open(db, &(mdpd_error){0});
    session_run(&s, SQL_EXPIRE_LOOSE, TEXT(staged->name.text));
    session_close(&s);
}

void blobs_abandon(store *db, const store_blob *prepared) {
    if (count_parts(prepared) > 1)
        blobs_discard(db, prepared);
}

void blobs_drop(session *s, const store_blob *blob) {
    if (count_parts(blob) > 1)
        session_run(s, SQL_ADD_LOOSE, TEXT(blob->name.text), MILLISECONDS(0));
    else
        session_run(s, SQL_DELETE_PARTS, TEXT(blob->name.text));
}

bool blobs_delete_owner(store *db, sql_statement deletion, const char *id, store_notice notice,
                        const char *if_absent, mdpd_error *error) {
    store_blob blob = {0};
    session s = session_open(db, error);
    session_begin(&s);
    size_t found = session_read(&s, deletion, session_read_blob, &blob, session_id(id));
    session_require(&s, found, MDPD_NOT_FOUND, if_absent);
    blobs_drop(&s, &blob);
    session_announce(&s, notice, id);
    return session_close(&s);
}

static bool read_name(void *context, const db_value *row) {
    random_id *name = context;
    snprintf(name->text, sizeof name->text, "%s", row[0].text);
    return true;
}

bool blobs_sweep_one(session *s, bool all) {
    random_id name;
    if (!session_read(s, SQL_CONDEMN_LOOSE, read_name, &name, INTEGER(all)))
        return false;
    session_run(s, SQL_DELETE_SOME_PARTS, TEXT(name.text), INTEGER(PARTS_SWEPT_AT_ONCE));
    session_run(s, SQL_FORGET_LOOSE, TEXT(name.text));
    return !s->failed;
}

static bool append_part(void *bytes, const db_value *row) {
    return buffer_append(bytes, row[0].text, row[0].length);
}

bool store_read(store *db, const store_blob *blob, buffer *bytes, mdpd_error *error) {
    if (!buffer_reserve(bytes, (size_t)blob->bytes))
        return fail_memory(error);
    for (int64_t part = 0; part < count_parts(blob); part++) {
        session s = session_open(db, error);
        size_t found = session_read(&s, SQL_GET_PART, append_part, bytes, TEXT(blob->name.text),
                                    INTEGER(part));
        session_require(&s, found, MDPD_NOT_FOUND, "it was deleted while it was being read");
        if (!session_close(&s))
            return false;
    }
    return true;
}
