/* Writing an answer in the format that the client asks for. Private to this folder. */
#ifndef API_REPLY_H
#define API_REPLY_H

#include "api/api.h"
#include "formats/answer/answer.h"

typedef enum reply_format {
    REPLY_JSON,
    REPLY_CSV,
    REPLY_NPZ
} reply_format;

/* The best that the Accept header allows, or MDPD_NOT_ACCEPTABLE. `no_table` is NULL, or says why
 * this answer cannot be CSV. */
bool reply_choose(const char *accept, const char *no_table, reply_format *format,
                  mdpd_error *error);

/* Why an answer with no entry for each state is not CSV. */
extern const char reply_not_by_state[];

/* Closes the answer's object and writes it. `reply->is_stop_requested` must be set. */
bool reply_write(answer_parts *whole, const char *no_table, const api_request *request,
                 api_reply *reply, mdpd_error *error);

/* Replies with a batch's answer, which it may take. `at` is NULL, or the states to keep. */
bool reply_with_batch(buffer *json, const json_t *at, const api_request *request, api_reply *reply,
                      mdpd_error *error);
/* As npz, from answers that were detached (formats/answer/answer.h). */
bool reply_with_detached(buffer *outline, const buffer *arrays, const api_request *request,
                         api_reply *reply, mdpd_error *error);

#endif
