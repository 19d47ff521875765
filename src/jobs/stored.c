#include "jobs/stored.h"

#include "base/error.h"
#include "base/memory.h"
#include "jobs/envelope.h"

#include <math.h>

static const api_model *acquire_model(void *user, const char *id, mdpd_error *error) {
    return model_cache_acquire(user, id, error);
}

static void release_model(void *user, const api_model *model) {
    model_cache_release(((model_borrower *)user)->models, model);
}

typedef struct stored_answer {
    bool exists, damaged;
    store_blob blob;
} stored_answer;

static bool find_answer(void *found, const job_record *job) {
    *(stored_answer *)found = (stored_answer){*job->answer_status, job->damaged, job->blob};
    return true;
}

static bool read_answer(void *context, const char *id, buffer *answer, mdpd_error *error) {
    store *db = model_cache_store(((model_borrower *)context)->models);
    stored_answer found;
    if (!store_get_job(db, id, find_answer, &found, error))
        return false;
    if (found.exists)
        return store_read(db, &found.blob, answer, error);
    return found.damaged ? store_fail_damaged(error)
                         : fail(error, MDPD_CONFLICT,
                                "job %s has no answer yet: name one that has finished", id);
}

api_library stored_library(model_borrower *user) {
    return (api_library){acquire_model, release_model, read_answer, user};
}

bool stored_run(model_cache *models, task *work, const api_operation *operation,
                api_request *request, api_reply *reply, mdpd_error *error) {
    model_borrower user = {models, work, request->monitor};
    api_library shelf = stored_library(&user);
    mem_begin_request(request->body.capacity);
    request->library = &shelf;
    bool answered = api_run(operation, request, reply, error);
    request->library = NULL;
    return answered;
}

static double models_time_limit(model_cache *models, api_request *request) {
    json_t *id = api_requested_option(request, "model");
    const api_model *model =
        json_is_string(id) ? model_cache_acquire_cached(models, json_string_value(id)) : NULL;
    json_decref(id);
    if (!model)
        return INFINITY;
    double seconds = api_time_limit(api_model_option(model, "time_limit"));
    model_cache_release(models, model);
    return seconds;
}

double stored_time_limit(model_cache *models, api_request *request) {
    mem_begin_request(request->body.capacity);
    json_t *option = api_requested_option(request, "time_limit");
    double seconds = option ? api_time_limit(option) : models_time_limit(models, request);
    json_decref(option);
    return seconds;
}

static bool add_staged(model_cache *models, api_request *request, const store_blob *staged,
                       model_reader *read, void *context, mdpd_error *error) {
    buffer envelope = {0};
    api_reply summary = {0};
    api_model *model =
        envelope_write(request, &envelope, error) ? api_model_read(request, &summary, error) : NULL;
    store_title title = envelope_title(model ? api_model_option(model, "title") : NULL);
    store_request stored = envelope_to_store(&envelope, &title);
    bool added = model && (buffer_append(&summary.body, "", 1) || fail_memory(error)) &&
                 store_add_model(model_cache_store(models), staged, &stored, summary.body.data,
                                 read, context, error);
    buffer_free(&summary.body);
    if (added)
        model_cache_add(models, staged->name.text, model);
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

bool stored_add_model(model_cache *models, api_request *request, model_reader *read, void *context,
                      mdpd_error *error) {
    mem_begin_request(request->body.capacity);
    static const api_library closed_shelf = {.acquire_model = refuse_model};
    request->library = &closed_shelf;
    store_blob staged;
    if (!store_stage_model(model_cache_store(models), &request->body, &staged, error))
        return false;
    bool added = add_staged(models, request, &staged, read, context, error);
    store_end_staging(model_cache_store(models), &staged);
    return added;
}
