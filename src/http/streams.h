/* Server-sent events about jobs, whichever replica runs them. */
#ifndef HTTP_STREAMS_H
#define HTTP_STREAMS_H

#include "store/store.h"

#include <microhttpd.h>

/* The id of the `end` event. A `progress` event's is a rising number. */
#define STREAMS_LAST_ID "end"

typedef struct streams streams;

streams *streams_start(store *db, unsigned most);
/* Closes every stream without an `end`, so that its client reconnects. */
void streams_stop(streams *hub);
/* After the daemon has stopped. Accepts NULL. */
void streams_free(streams *hub);

/* A response that carries the job's events after number `last_seen`. */
struct MHD_Response *streams_open(streams *hub, struct MHD_Connection *connection, const char *id,
                                  int64_t last_seen, mdpd_error *error);
void streams_job_changed(streams *hub, const char *id);
unsigned streams_count(streams *hub);

#endif
