/* Runs operations that may name a stored model or a finished job. Stored models are read once, and
 * shared by the requests that use them. */
#ifndef JOBS_LIBRARY_H
#define JOBS_LIBRARY_H

#include "api/api.h"
#include "jobs/pool.h"
#include "store/store.h"

typedef struct library library;

/* What every request is held to. */
typedef struct request_limits {
    size_t max_body, max_answer;
    double max_solve_time;
} request_limits;

/* A request with nothing but these limits. */
api_request request_within(const request_limits *limits);
/* Frees its body and its array of parameters. */
void request_free(api_request *request);

/* One to a process: its idle models make way whenever the memory budget runs short. */
library *library_new(store *db, const request_limits *limits);
/* Accepts NULL. */
void library_free(library *models);

/* As api_run. `work` is the task that it runs in, if any. */
bool library_run(library *models, task *work, const api_operation *operation, api_request *request,
                 api_reply *reply, mdpd_error *error);

/* Takes the request's body. `read` gets the new record. */
bool library_add_model(library *models, api_request *request, model_reader *read, void *context,
                       mdpd_error *error);
/* For a model that has been deleted. Requests that are using it go on. */
void library_forget(library *models, const char *id);

size_t library_cached_bytes(library *models);

#endif
