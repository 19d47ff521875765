/* A request as it was read, whatever its encoding. Keys come in any order, so the large parts are
 * collected in the shape that a draft needs, and a form (form.h) puts them together afterwards. */
#ifndef FORMATS_DOCUMENT_H
#define FORMATS_DOCUMENT_H

#include "formats/keys.h"
#include "formats/reading.h"
#include "formats/rows/listing.h"
#include "formats/table.h"

/* An entry of `amounts`. */
typedef struct named_table {
    struct named_table *next;
    table numbers;
    char key[]; /* such as "amounts.cost" */
} named_table;

typedef struct document {
    reading job;
    const char *const *operation_keys; /* further keys to accept, ending with NULL; may be NULL */
    const char *skim;                  /* unless NULL: find this key alone, and leave the body be */

    json_t *members; /* all but the large parts, under their main names */
    key_set keys_given;
    table tables[TABLE_COUNT];
    named_table *amounts;
    listing rows;
    model_draft draft;

    /* Rewards that come by label, apart from the rows, are read as a document of their own. */
    struct document *rewards;
    bool calls_them_costs; /* of such a one: by its key or its file's name */

    /* What must be known before a table is read, though it may come after it. */
    json_t *columns;
    bool expects_rows; /* so that a list under `rewards` is of rows too */

    buffer stacks; /* arrays by scenario: formats/npz/npz.h */

    json_t *renamed; /* the entries of `columns` that have named an array */
} document;

/* Accepts a top-level key once. `*key` gets its entry. */
bool document_admit(document *request, span name, request_key *key);
/* Takes `value`, which may be NULL after a failure. */
bool document_set(document *request, const request_key *key, json_t *value);
/* The same for one entry of the object under the key `name`, which need not be admitted first. */
bool document_set_entry(document *request, span name, span entry, json_t *value);
table *document_table(document *request, const request_key *key);
/* For a new entry of `amounts`, which need not be admitted first. NULL on failure. */
table *document_add_amounts(document *request, span name);

/* Adds to `columns`, where an earlier source wins. Accepts NULL. */
bool document_adopt_columns(document *request, const json_t *option);
/* Refuses a name in `columns` that no column or array had. */
bool document_check_columns_were_found(const document *request);
column_naming document_naming(const document *request);

/* Refuses a second. */
bool document_start_listing(document *request, listing_kind kind, size_t body_length);
/* The document for the rewards that `key` has admitted; NULL on failure. */
document *document_start_rewards(document *request, const request_key *key);
bool document_has_costs(const document *request);
/* Adds the listing of `part`. Unless `first_state` is 0, the part's rows know their states only by
 * position, and count from there. */
bool document_join(document *request, const document *part, size_t first_state);
/* document_free_model, for a slicer. */
void document_free_part(void *part);

/* Frees all but the members. */
void document_free_model(document *request);
/* Leaves it as it was before its body was read. */
void document_start_over(document *request);
void document_free(document *request);

/* One option as text: JSON, or items with commas between them. A repeated one makes a list, and
 * one named as in `weights.cost` is a member of an object. */
bool document_read_parameter(document *request, const char *name, const char *value);

#endif
