/* What a server is started with. */
#ifndef HTTP_SETTINGS_H
#define HTTP_SETTINGS_H

#include "http/access.h"
#include "jobs/request.h"
#include "store/store.h"

typedef struct server_settings {
    access_rules access;
    request_limits limits;
    store_settings store;
    bool is_private;        /* it serves one program */
    bool store_is_optional; /* serve without jobs for as long as it cannot be opened */
    unsigned workers, queue, max_connections;
    double client_timeout, drain_timeout; /* seconds */
} server_settings;

#endif
