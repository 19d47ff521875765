#include "api/reply.h"

#include "api/operation.h"
#include "formats/answer/batch.h"
#include "formats/answer/solution.h"
#include "formats/answer/stored.h"
#include "formats/document.h"
#include "formats/gzip.h"
#include "formats/values.h"

#include <stdio.h>

/* Below this, an answer fits in a few packets anyway. */
#define SMALLEST_COMPRESSED 4096
#define NOT_NAMED (-1.0)

static const struct {
    const char *type, *family, *content_type;
} formats[] = {
    [REPLY_JSON] = {"application/json", "application/*", "application/json"},
    [REPLY_CSV] = {"text/csv", "text/*", "text/csv; charset=utf-8"},
    [REPLY_NPZ] = {"application/x-npz", "application/*", "application/x-npz"},
};

const char reply_not_by_state[] = "it has no values by state to make rows of";

/* The weight that an Accept header gives to exactly this word. */
static double weight_of(const char *header, const char *word) {
    for (const char *item = header; item && *item; item += *item == ',') {
        size_t length = strcspn(item, ",");
        const char *given = memmem(item, length, "q=", 2);
        double weight = 1;
        if (span_is_any_case(span_trim((span){item, strcspn(item, ",;")}), word)) {
            if (given)
                text_to_number((span){given + 2, strcspn(given + 2, ",; ")}, &weight);
            return fmin(fmax(weight, 0), 1);
        }
        item += length;
    }
    return NOT_NAMED;
}

/* The narrowest range that covers a type gives its weight (RFC 9110, 12.5.1). A type that is named
 * outranks any that is only covered. 0 is not acceptable. */
static double rank_of(const char *accept, reply_format format) {
    if (!accept || !span_trim(span_of(accept)).length)
        return 1;
    double weight = weight_of(accept, formats[format].type);
    if (weight != NOT_NAMED)
        return weight > 0 ? 1 + weight : 0;
    weight = weight_of(accept, formats[format].family);
    return fmax(0, weight != NOT_NAMED ? weight : weight_of(accept, "*/*"));
}

bool reply_choose(const char *accept, const char *no_table, reply_format *format,
                  mdpd_error *error) {
    double best = 0;
    for (reply_format each = REPLY_JSON; each <= REPLY_NPZ; each++) {
        double rank = each == REPLY_CSV && no_table ? 0 : rank_of(accept, each);
        if (rank > best) {
            best = rank;
            *format = each;
        }
    }
    if (best > 0)
        return true;
    if (rank_of(accept, REPLY_CSV) > 0)
        return fail(error, MDPD_NOT_ACCEPTABLE,
                    "this answer cannot be CSV, as %s; JSON and npz can hold it", no_table);
    return fail(error, MDPD_NOT_ACCEPTABLE,
                "Accept allows none of the types of an answer: application/json, text/csv and "
                "application/x-npz");
}

typedef struct reason {
    char text[320];
} reason;

/* Whoever asked for no stop will not look for a column that tells of one. */
static reason why_unproven(const answer_parts *whole) {
    static const char *const advice[MDPD_STATUS_COUNT] = {
        [MDPD_ITERATION_LIMIT] = "give max_iterations to accept a stop there",
        [MDPD_TIME_LIMIT] = "raise --max-solve-time, or give a lower time_limit to accept a stop",
        [MDPD_PRECISION_LIMIT] = "raise the tolerance",
        [MDPD_CANCELLED] = "try again"};
    double bound = 0;
    for (size_t i = 0; i < answer_member_count(whole); i++) {
        const member_data *data = answer_member(whole, i);
        if (data->id == MEMBER_ERROR_BOUND)
            bound = fmax(bound, isnan(data->scalar) ? INFINITY : data->scalar);
    }
    reason why;
    snprintf(why.text, sizeof why.text,
             "it is not proven: the status is %s, with an error_bound of %.3g (%s)",
             mdpd_status_names[whole->status], bound, advice[whole->status]);
    return why;
}

/* Without the memory to compress it, the answer goes as it is. */
static void compress(api_reply *reply, const char *accept_encoding) {
    buffer packed = {0};
    if (reply->body.length < SMALLEST_COMPRESSED || weight_of(accept_encoding, "gzip") <= 0 ||
        !gzip_compress((span){reply->body.data, reply->body.length}, &packed)) {
        buffer_free(&packed);
        return;
    }
    buffer_free(&reply->body);
    reply->body = packed;
    reply->content_encoding = "gzip";
}

/* Makes what was written the reply's body, or frees it after a failure. */
static bool hand_over(bool is_written, writer *out, reply_format format, const api_request *request,
                      api_reply *reply, mdpd_error *error) {
    if (!is_written || !writer_check(out, error)) {
        buffer_free(&out->bytes);
        return false;
    }
    reply->body = out->bytes;
    reply->content_type = formats[format].content_type;
    if (format != REPLY_NPZ) /* doubles hardly compress */
        compress(reply, request->accept_encoding);
    return true;
}

bool reply_write(answer_parts *whole, const char *no_table, const api_request *request,
                 api_reply *reply, mdpd_error *error) {
    reply->status = whole->status;
    write_raw(&whole->outline, span_of("}\n"));
    reason why;
    if (!no_table && api_is_unproven(reply)) {
        why = why_unproven(whole);
        no_table = why.text;
    }
    reply_format format = REPLY_JSON;
    if (!writer_check(&whole->outline, error) ||
        !reply_choose(request->accept, no_table, &format, error))
        return false;
    writer out = {.limit = whole->outline.limit};
    if (format != REPLY_NPZ)
        (format == REPLY_CSV ? answer_to_csv : answer_to_json)(whole, &out);
    bool ok = format != REPLY_NPZ || answer_to_npz(whole, &out, error);
    return hand_over(ok, &out, format, request, reply, error);
}

static bool read_query(const api_request *request, document *query) {
    for (size_t i = 0; i < request->n_parameters; i++) {
        const api_parameter *given = &request->parameters[i];
        if ((strcmp(given->name, "at") == 0 || span_starts_with(span_of(given->name), "at.")) &&
            !document_read_parameter(query, given->name, given->value))
            return false;
    }
    return true;
}

static bool rewrite(api_request *request, const json_t *at, api_reply *reply, mdpd_error *error) {
    stored_answer stored;
    answer_parts *whole = &stored.whole;
    bool ok = stored_answer_read(&stored, &request->body, request->max_answer, at, error);
    buffer_free(&request->body);
    reply->is_stop_requested = stored.is_stop_requested;
    bool has_table = whole->has_results || answer_has(whole, MEMBER_VALUES);
    ok = ok && reply_write(whole, has_table ? NULL : reply_not_by_state, request, reply, error);
    stored_answer_free(&stored);
    return ok;
}

static bool batch_has_table(const buffer *json) {
    for (size_t i = 0; api_operation_at(i); i++)
        if (span_is(batch_operation_name(json), api_operation_at(i)->name))
            return api_operation_at(i)->has_table;
    return false;
}

bool reply_with_batch(buffer *json, const json_t *at, const api_request *request, api_reply *reply,
                      mdpd_error *error) {
    reply_format format = REPLY_JSON;
    if (!reply_choose(request->accept, batch_has_table(json) ? NULL : reply_not_by_state, &format,
                      error))
        return false;
    writer out = {.limit = request->max_answer};
    bool ok = true;
    if (format == REPLY_JSON && !at) {
        out.bytes = *json;
        *json = (buffer){0};
    } else {
        ok = (format == REPLY_CSV   ? batch_to_csv
              : format == REPLY_NPZ ? batch_to_npz
                                    : batch_to_json)(json, at, &out, error);
        buffer_free(json);
    }
    return hand_over(ok, &out, format, request, reply, error);
}

bool reply_with_detached(buffer *outline, const buffer *arrays, const api_request *request,
                         api_reply *reply, mdpd_error *error) {
    writer out = {.limit = request->max_answer};
    return hand_over(detached_to_npz(outline, arrays, &out, error), &out, REPLY_NPZ, request, reply,
                     error);
}

bool api_reply_with_stored(api_request *request, api_reply *reply, mdpd_error *error) {
    document query = {.job = {.error = error, .edition = EDITION_LATEST}};
    reply_format format = REPLY_JSON;
    *reply = (api_reply){.content_type = formats[REPLY_JSON].content_type};
    bool ok = reply_choose(request->accept, NULL, &format, error) && read_query(request, &query);
    const json_t *at = member(query.members, "at");
    if (ok && answer_is_of_batch(&request->body)) {
        ok = reply_with_batch(&request->body, at, request, reply, error);
    } else if (ok && (at || format != REPLY_JSON)) {
        ok = rewrite(request, at, reply, error);
    } else if (ok) {
        reply->body = request->body;
        request->body = (buffer){0};
        compress(reply, request->accept_encoding);
    }
    buffer_free(&request->body);
    document_free(&query);
    return ok;
}

bool api_write_progress(const mdpd_step *step, double target, double expanded, buffer *json) {
    writer out = {.limit = SIZE_MAX - 1};
    write_step(&out, step);
    out.bytes.length -= !out.out_of_memory; /* reopens the object */
    write_bound(write_key(&out, "tolerance"), target);
    if (!isnan(expanded))
        write_number(write_key(&out, "expanded"), expanded);
    write_close(&out, '}');
    bool ok = !out.out_of_memory && buffer_append(json, out.bytes.data, out.bytes.length);
    buffer_free(&out.bytes);
    return ok;
}
