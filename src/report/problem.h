/* An error as an RFC 9457 problem document. */
#ifndef REPORT_PROBLEM_H
#define REPORT_PROBLEM_H

#include <jansson.h>
#include <mdpd/error.h>

/* The HTTP status that a code means. */
unsigned problem_status(mdpd_code code);

/* NULL without memory. */
json_t *problem_to_json(unsigned status, const mdpd_error *error);

#endif
