/* An answer in the form that the client asked for. */
#include "api/operation.h"
#include "base/memory.h"
#include "formats/gzip.h"

/* Below this, an answer fits in a few packets anyway. */
#define SMALLEST_COMPRESSED 4096

/* The weight that an Accept header gives to exactly this word, or 0. */
static double weight_of(const char *header, const char *word) {
    for (const char *item = header; item && *item; item += *item == ',') {
        size_t length = strcspn(item, ",");
        const char *given = memmem(item, length, "q=", 2);
        double weight = 1;
        if (span_is_any_case(span_trim((span){item, strcspn(item, ",;")}), word)) {
            if (given)
                text_to_number((span){given + 2, strcspn(given + 2, ",; ")}, &weight);
            return weight;
        }
        item += length;
    }
    return 0;
}

static void replace_body(api_reply *reply, buffer *body) {
    buffer_free(&reply->body);
    reply->body = *body;
    *body = (buffer){0};
}

static bool make_table(api_reply *reply, mdpd_error *error) {
    writer rows = {.limit = SIZE_MAX - 1};
    bool ok = answer_to_csv(&reply->body, &rows, error);
    if (ok && rows.bytes.length) {
        replace_body(reply, &rows.bytes);
        reply->content_type = "text/csv; charset=utf-8";
    }
    buffer_free(&rows.bytes);
    return ok;
}

/* Without the memory to compress it, the answer goes as it is. */
static void compress(api_reply *reply) {
    buffer packed = {0};
    if (gzip_compress((span){reply->body.data, reply->body.length}, &packed)) {
        replace_body(reply, &packed);
        reply->content_encoding = "gzip";
    }
    buffer_free(&packed);
}

bool api_encode_reply(api_reply *reply, const char *accept, const char *accept_encoding,
                      mdpd_error *error) {
    reply->content_type = "application/json";
    reply->content_encoding = NULL;
    if (weight_of(accept, "text/csv") > weight_of(accept, "application/json") &&
        !make_table(reply, error)) {
        buffer_free(&reply->body);
        return false;
    }
    if (reply->body.length >= SMALLEST_COMPRESSED && weight_of(accept_encoding, "gzip") > 0)
        compress(reply);
    return true;
}

bool api_write_progress(const mdpd_step *step, double target, buffer *json) {
    writer out = {.limit = SIZE_MAX - 1};
    write_step(&out, step);
    out.bytes.length -= !out.out_of_memory; /* reopens the object */
    write_bound(write_key(&out, "tolerance"), target);
    write_close(&out, '}');
    bool ok = !out.out_of_memory && buffer_append(json, out.bytes.data, out.bytes.length);
    buffer_free(&out.bytes);
    return ok;
}
