/* What it takes to read a request's body, as bytes that can be stored. */
#ifndef JOBS_ENVELOPE_H
#define JOBS_ENVELOPE_H

#include "api/api.h"

bool envelope_write(const api_request *request, buffer *envelope, mdpd_error *error);

/* The request then points into `envelope`, and is for request_free. */
bool envelope_read(const buffer *envelope, api_request *request, mdpd_error *error);

#endif
