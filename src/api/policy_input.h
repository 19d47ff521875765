/* The keys `policy` and `policy_by_stage`. Private to this folder. */
#ifndef API_POLICY_INPUT_H
#define API_POLICY_INPUT_H

#include "api/operation.h"

#include <mdpd/analysis.h>

/* `policy->actions` stays NULL if neither is given, or the call only checks and one names a job,
 * which may be yet to finish. Free it even on failure. */
bool read_policy(const api_call *call, mdpd_policy *policy, mdpd_error *error);
void policy_free(mdpd_policy *policy);

#endif
