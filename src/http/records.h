/* The store's records as JSON, one at a time or in pages. */
#ifndef HTTP_RECORDS_H
#define HTTP_RECORDS_H

#include "http/exchange.h"

/* These append to `text`. False means no memory. */
bool records_write_job(buffer *text, const job_record *job);
bool records_write_model(buffer *text, const model_record *model);

/* A list on its way into a reply. */
typedef struct listing {
    exchange *call;
    const char *name; /* of its member and its path */
    store_page page;  /* asks for one more than is shown, to learn whether there is a next */
    int64_t count, last_sequence;
    bool refused; /* for a parameter that it does not take */
} listing;

bool listing_begin(listing *list, exchange *call, const char *name);
job_reader listing_add_job;
model_reader listing_add_model;
bool listing_end(listing *list);

#endif
