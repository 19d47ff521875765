/* The requests in the JSON files of tests/cases. tests/http/cases_test.c gives their format. */
#ifndef SUPPORT_CASES_H
#define SUPPORT_CASES_H

#include "support/service.h"

/* An array of the cases of every file. */
json_t *cases_load(void);
request_setup case_request(json_t *example);

#endif
