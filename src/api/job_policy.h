/* A finished job's id, standing for the policy in its answer. Private to this folder. */
#ifndef API_JOB_POLICY_H
#define API_JOB_POLICY_H

#include "api/operation.h"

#include <mdpd/analysis.h>

/* "policy" or "policy_by_stage", whichever has the form of an id; or NULL. */
const char *key_naming_a_job(const json_t *members);

/* Whether the request names a job whose policy is random. Any fault is left for read_job_policy. */
bool job_policy_draws(const api_library *library, const json_t *members);

/* The job may be of another model: states and actions are matched by label. Free `policy` even on
 * failure. */
bool read_job_policy(const api_call *call, const char *key, mdpd_policy *policy, mdpd_error *error);

#endif
