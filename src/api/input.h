/* From a request's bytes to its model and options. Private to this folder. */
#ifndef API_INPUT_H
#define API_INPUT_H

#include "api/operation.h"
#include "formats/options.h"

struct api_model {
    loaded_model loaded;
    json_t *members; /* the defaults of every request that uses it */
    size_t reserved; /* of the memory budget, for the members */
};

/* Options come in three layers: a stored model's, then the body's, then the query's. */
typedef struct api_input {
    const api_request *request;
    document query, body;
    const api_model *stored;
    const loaded_model *lent; /* the stored one, or a batch's */
    loaded_model own;         /* where none is lent, or that one is expanded or has new rewards */
    bool is_only_kept;        /* for later requests, as a stored model is */
    solve_options options;
    mdpd_model *weighted;  /* where the request has weights */
    mdpd_model *with_goal; /* where it has a goal */
} api_input;

/* Reads the query. Close the input even on failure. */
bool input_open(api_input *input, const api_operation *operation, const api_request *request,
                mdpd_error *error);
typedef enum input_purpose {
    INPUT_TO_RUN,
    INPUT_TO_STORE, /* for any later operation */
    INPUT_TO_CHECK, /* quickly, before it waits as a job */
    INPUT_TO_VARY   /* by the scenarios of a batch */
} input_purpose;

/* Reads and frees `body`, and leaves every option in `input->body.members`. */
bool input_read(api_input *input, const api_operation *operation, buffer *body,
                input_purpose purpose);

/* The steps of input_read, for a batch to take apart. */
bool input_read_body(api_input *input, buffer *body);
/* Acquires the stored model that the request names, if any. */
bool input_acquire_model(api_input *input);
/* Lays the request's members over these. */
bool input_inherit(api_input *input, const json_t *members);
/* Builds its own model, or varies the one that it is lent. `memo` may be NULL. */
bool input_make_model(api_input *input, const api_operation *operation, input_purpose purpose,
                      const expansion_memo *memo);
bool input_read_options(api_input *input, const api_operation *operation);

/* Follows a job's id in `initial_values`. */
bool input_warm_start(api_input *input);
/* What an operation is given, once the input is read. The caller frees its `answer`. */
api_call call_open(const api_operation *operation, const api_input *input);
/* Also points an error to the caller's own name for a key. */
void input_close(api_input *input, bool failed);

static inline const loaded_model *input_model(const api_input *input) {
    return input->own.form || !input->lent ? &input->own : input->lent;
}

/* What the operation works on. */
static inline const mdpd_model *input_posed_model(const api_input *input) {
    return input->with_goal  ? input->with_goal
           : input->weighted ? input->weighted
                             : input_model(input)->model;
}

/* Starts the thread's tally of memory. */
void request_begin(const api_request *request);
void write_timing(writer *out, double queue, double read, double solve);
bool fail_shutting_down(mdpd_error *error);

/* As api_batch_open, with the body apart. The purpose is INPUT_TO_VARY or INPUT_TO_CHECK. */
struct api_batch *batch_read(const api_request *request, buffer *body, input_purpose purpose,
                             mdpd_error *error);

#endif
