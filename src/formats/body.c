/* Choosing a body's reader. Plain curl calls everything a form, and fetch calls it text, so the
 * bytes decide unless the type or the file's name is one of ours. */
#include "formats/body.h"

#include "base/error.h"
#include "base/memory.h"
#include "formats/csv/csv.h"
#include "formats/forms/explicit.h"
#include "formats/forms/formulas.h"
#include "formats/forms/networks.h"
#include "formats/gzip.h"
#include "formats/json/body.h"
#include "formats/npz/npz.h"
#include "formats/xz.h"

#include <stdio.h>
#include <strings.h>

/* Binary kinds come first. Languages stand before CSV, which takes any text with a separator. */
static const body_kind kinds[] = {
    {"npz", "npz", "application/x-npz application/zip", npz_recognises, document_read_npz},
    {"npy", "npy", "application/x-npy", npy_recognises, document_read_npy},
    {"umb", "umb", "application/x-umb", umb_recognises, NULL},
    {"jani", "jani", "application/x-jani", jani_recognises, NULL},
    {"json", "json", "application/json", json_recognises, document_read_json},
    {"drn", "drn", "text/x-drn", drn_recognises, NULL},
    {"cassandra", "pomdp", "text/x-cassandra", cassandra_recognises, NULL},
    {"tra", "tra", "", NULL, NULL},
    {"lab", "lab", "", NULL, NULL},
    {"srew", "srew rews", "", NULL, NULL},
    {"trew", "trew rewt", "", NULL, NULL},
    {"prism", "prism nm pm sm", "text/x-prism", prism_recognises, NULL},
    {"properties", "props pctl prctl csl", "", properties_recognises, NULL},
    {"formulas", "mdpd", "text/x-mdpd", formulas_recognises, NULL},
    {"csv", "csv tsv",
     "text/csv application/csv text/tab-separated-values application/vnd.ms-excel", csv_recognises,
     document_read_csv},
};

enum {
    N_KINDS = sizeof kinds / sizeof *kinds,
    JSON_KIND = 4 /* after the binary kinds, and JANI, which is JSON too */
};

/* What clients send when they have not been told the type. */
static const char vague_types[] = "application/x-www-form-urlencoded text/plain text/json "
                                  "application/octet-stream application/gzip application/x-gzip "
                                  "application/x-xz application/x-tar";

static bool is_among(span word, const char *words) {
    for (size_t length; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (length == word.length && strncasecmp(words, word.data, length) == 0)
            return true;
    }
    return false;
}

static span bare_type(const char *content_type) {
    return span_trim((span){content_type, strcspn(content_type, ";")});
}

static const body_kind *kind_of_type(span type) {
    for (const body_kind *kind = kinds; kind < kinds + N_KINDS; kind++)
        if (is_among(type, kind->types))
            return kind;
    return NULL;
}

static const body_kind *kind_named(span name) {
    for (const body_kind *kind = kinds; kind < kinds + N_KINDS; kind++)
        if (span_is_any_case(name, kind->name) || is_among(name, kind->extensions))
            return kind;
    return NULL;
}

static const body_kind *kind_of_file(const char *file) {
    span name = span_of(file);
    if (name.length > 3 && is_among(span_after(name, name.length - 3), ".gz .xz"))
        name.length -= 3;
    const char *dot = memrchr(name.data, '.', name.length);
    return dot ? kind_named(span_after(name, dot + 1 - name.data)) : NULL;
}

bool body_is_kind(const char *name) {
    return kind_named(span_of(name)) != NULL;
}

bool body_is_language(const char *key) {
    const body_kind *kind = kind_named(span_of(key));
    return kind && !kind->read && strcmp(kind->name, key) == 0;
}

const body_kind *body_kind_of(const document *request, body_part *part) {
    const body_kind *stated = body_is_language(part->field) ? kind_named(span_of(part->field))
                                                            : kind_of_type(bare_type(part->type));
    stated = stated ? stated : kind_of_file(part->file);
    for (const body_kind *kind = kinds; kind < kinds + N_KINDS; kind++) {
        /* Many clients call every body JSON, so that name settles nothing. */
        if (kind == kinds + JSON_KIND && stated && stated != kind)
            return stated;
        if ((kind->read || request->job.edition >= EDITION_2) && kind->recognises &&
            kind->recognises(request, &part->bytes))
            return kind;
    }
    return kinds + JSON_KIND;
}

static bool read_language(document *request, const char *name, span text) {
    request_key key;
    if (span_starts_with(text, "\uFEFF"))
        text = span_after(text, strlen("\uFEFF"));
    return request->skim ||
           ((strcmp(name, "umb") == 0 || text_check_utf8(text, request->job.error)) &&
            document_admit(request, span_of(name), &key) &&
            document_set(request, &key, reading_string(&request->job, text.data, text.length)));
}

bool body_read_as(document *request, const body_kind *kind, buffer *bytes) {
    return kind->read ? kind->read(request, bytes)
                      : read_language(request, kind->name, (span){bytes->data, bytes->length});
}

bool body_is_packed(span bytes) {
    return gzip_starts(bytes) || xz_starts(bytes);
}

static bool expand(document *request, buffer *bytes, size_t most) {
    span packed = {bytes->data, bytes->length};
    if (!body_is_packed(packed))
        return true;
    buffer plain = {0};
    bool ok = (xz_starts(packed) ? xz_expand : gzip_expand)(packed, most, &plain, &request->job);
    buffer_free(bytes);
    *bytes = plain;
    return ok;
}

bool body_unpack(document *request, buffer *bytes, size_t most) {
    return expand(request, bytes, most) &&
           (buffer_reserve(bytes, 0) || fail_memory(request->job.error));
}

static bool check_type(span type, mdpd_error *error) {
    return type.length == 0 || is_among(type, vague_types) || kind_of_type(type) ||
           span_is_any_case(type, "multipart/form-data") ||
           fail(error, MDPD_UNSUPPORTED,
                "the content type %s is not read; send the file itself as the body (curl "
                "--data-binary @FILE), as application/json, text/csv or application/x-npz",
                span_quoted(type).text);
}

static bool check_encoding(const char *content_encoding, span body, mdpd_error *error) {
    span encoding = span_trim(span_of(content_encoding));
    if (is_among(encoding, "gzip x-gzip"))
        return gzip_starts(body) ||
               fail(error, MDPD_MALFORMED, "Content-Encoding says gzip, but the body is not gzip");
    return encoding.length == 0 || span_is_any_case(encoding, "identity") ||
           fail(error, MDPD_UNSUPPORTED, "the content encoding %s is not read; use gzip",
                span_quoted(encoding).text);
}

bool body_read_alone(document *request, body_part *part) {
    span bytes = {part->bytes.data, part->bytes.length};
    if (span_trim(bytes).length)
        return body_check_not_foreign(bytes, request->job.error) &&
               body_read_as(request, body_kind_of(request, part), &part->bytes);
    error_set(request->job.error, MDPD_MALFORMED, "",
              "the body is empty; send a model as formulas, JSON, CSV or npz");
    text_locate(bytes, bytes.data, request->job.error);
    return false;
}

static bool read_form_data(document *request, buffer *body, const char *content_type) {
    buffer list = {0};
    bool ok =
        multipart_split((span){body->data, body->length}, content_type, &list, request->job.error);
    body_part *parts = (body_part *)list.data;
    size_t count = list.length / sizeof *parts;
    bool is_needed = request->skim;
    for (size_t i = 0; i < count; i++)
        is_needed |= parts[i].is_borrowed;
    if (!is_needed)
        buffer_free(body);
    ok = ok && document_read_parts(request, parts, count);
    for (size_t i = 0; i < count; i++)
        body_part_free(&parts[i]);
    buffer_free(&list);
    return ok;
}

bool document_read(document *request, buffer *body, const char *content_type,
                   const char *content_encoding) {
    mdpd_error *error = request->job.error;
    span bytes = {body->data, body->length};
    span type = bare_type(content_type ? content_type : "");
    if (!check_type(type, error) ||
        !check_encoding(content_encoding ? content_encoding : "", bytes, error))
        return false;
    /* The part holds the body meanwhile, or a copy where expanding would spoil a skimmed one. */
    body_part whole = {0};
    bool copies = request->skim && body_is_packed(bytes);
    if (!copies)
        whole.bytes = *body;
    else if (!buffer_append(&whole.bytes, bytes.data, bytes.length))
        return fail_memory(error);
    snprintf(whole.type, sizeof whole.type, "%.*s", (int)type.length, type.data);
    bool ok = body_unpack(request, &whole.bytes, request->job.max_body) &&
              (span_is_any_case(type, "multipart/form-data")
                   ? read_form_data(request, &whole.bytes, content_type)
                   : body_read_alone(request, &whole));
    if (copies)
        buffer_free(&whole.bytes);
    else
        *body = whole.bytes;
    return ok;
}
