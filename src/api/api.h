/* Operations: a request's bytes in, an answer's bytes out. The server, its jobs and the command
 * line all come through here. Nothing in this layer knows of sockets, queues or the store. */
#ifndef API_API_H
#define API_API_H

#include "base/buffer.h"
#include "formats/edition.h"

#include <jansson.h>
#include <mdpd/solve.h>

/* A model as it was read, with its labels and the options that came with it. Immutable. */
typedef struct api_model api_model;

/* Where ids in a request lead. Each fails with MDPD_NOT_FOUND for an unknown id. */
typedef struct api_library {
    /* For "model": id. The model stays valid until it is released. */
    const api_model *(*acquire_model)(void *context, const char *id, mdpd_error *error);
    void (*release_model)(void *context, const api_model *model);
    /* For "initial_values" or "policy": id. Appends that finished job's answer, as plain JSON. */
    bool (*read_answer)(void *context, const char *id, buffer *answer, mdpd_error *error);
    void *context;
} api_library;

/* An option from the query string or the command line, decoded. It wins over the body. */
typedef struct api_parameter {
    const char *name, *value;
} api_parameter;

typedef struct api_request {
    buffer body; /* the call takes it, and frees it as soon as it has been read */
    const char *content_type, *content_encoding; /* as in HTTP; any of these four may be NULL */
    const char *accept, *accept_encoding;
    struct body_part *parts; /* files in place of a body (formats/body.h); freed as it would be */
    size_t n_parts;
    const api_parameter *parameters;
    size_t n_parameters;
    edition edition; /* of a request from the store; 0 is the latest */

    size_t max_body;       /* bytes, once decompressed */
    size_t max_answer;     /* bytes */
    double max_solve_time; /* seconds */
    double queue_seconds;  /* reported as timing.queue */
    /* The clock_seconds at which `time_limit` began to run; 0 is when solving does. */
    double timed_from;
    mdpd_monitor monitor;
    /* Hears the share of its states that formulas have expanded, with the monitor's context. */
    void (*expanding)(void *context, double share); /* may be NULL */
    /* Hears, from any thread, how many scenarios of a batch are done, with that context too. */
    void (*counting)(void *context, uint32_t done, uint32_t count); /* may be NULL */
    bool fails_if_cancelled;    /* with MDPD_ABANDONED, since it is not the caller who cancels */
    const api_library *library; /* NULL where there is no store */
} api_request;

typedef struct api_reply {
    buffer body;                                 /* the caller frees it */
    const char *content_type, *content_encoding; /* static text; the second may be NULL */
    mdpd_status status;                          /* MDPD_OPTIMAL unless the work was cut short */
    bool is_stop_requested; /* by the caller: max_iterations, time_limit or cancelling */
    uint32_t n_failed;      /* scenarios of a batch */
    char doubt[256];        /* about the model, for a person to read; mostly empty */
} api_reply;

/* The work fell short of what the caller asked for. This holds also after the MDPD_NOT_ACCEPTABLE
 * with which such an answer is refused as CSV. */
static inline bool api_is_unproven(const api_reply *reply) {
    return reply->status != MDPD_OPTIMAL && !reply->is_stop_requested;
}

typedef struct api_operation api_operation;

/* By name, such as "solve": NULL if there is none. */
const api_operation *api_find_operation(const char *name);
/* For listing them: NULL past the last. */
const api_operation *api_operation_at(size_t index);
const char *api_operation_name(const api_operation *operation);

bool api_run(const api_operation *operation, api_request *request, api_reply *reply,
             mdpd_error *error);

/* The operation that a job's request names with `operation`, in the query or else in the body;
 * solve if it names none, and batch if it has `scenarios`. The body stays as it is. Quick, unless
 * the body is compressed. */
const api_operation *api_requested_operation(api_request *request, mdpd_error *error);

/* Another option, found in the same way. NULL if it is not given or the request cannot be read;
 * otherwise for json_decref. */
json_t *api_requested_option(api_request *request, const char *key);
/* An option that came with a model, or NULL. It lasts as long as the model. */
const json_t *api_model_option(const api_model *model, const char *key);
/* The seconds in a `time_limit` option: INFINITY if it is NULL or wrong. */
double api_time_limit(const json_t *option);

/* Finds the faults that are cheap to find, so that a job can be refused rather than accepted and
 * failed: for a small body those that reading it shows, else those of the query. It stops, with no
 * fault, where the request's library answers MDPD_BUSY. The body stays as it is. */
bool api_check(const api_operation *operation, const api_request *request, mdpd_error *error);

/* Replies with an answer that was kept as plain JSON, which is the request's body: in the format
 * and encoding that it accepts, and for the states of its parameter `at`. */
bool api_reply_with_stored(api_request *request, api_reply *reply, mdpd_error *error);

/* Appends a history entry as JSON, with `target` as its tolerance, and `expanded` unless it is NaN.
 * False when out of memory. */
bool api_write_progress(const mdpd_step *step, double target, double expanded, buffer *json);

/* Reads and checks a model to keep, for use in any operation. `summary`, unless NULL, gets what the
 * validate operation would answer. */
api_model *api_model_read(api_request *request, api_reply *summary, mdpd_error *error);
size_t api_model_bytes(const api_model *model);
void api_model_free(api_model *model);

#endif
